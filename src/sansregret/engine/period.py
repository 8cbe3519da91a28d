"""What a rule is told at each close."""

from typing import Any, NamedTuple

from sansregret.arrays import Floats, Mask
from sansregret.compiled import jitable, read_only


class Period(NamedTuple):
    """All that a rule learns from one period. Read its fields by name, since more may be added.

    The arrays have one entry for each of `assets`. An asset is not among them until it lists.

    Examples:
        >>> class Diary(sr.Strategy):
        ...     def update(self, period):
        ...         print(period.date.date(), dict(zip(period.assets, period.relatives.tolist())))
        >>> prices = pd.DataFrame({"A": [10, 11]}, pd.to_datetime(["2024-01-15", "2024-01-16"]))
        >>> run = sr.backtest(Diary(), sr.Market.from_prices(prices))
        2024-01-16 {'A': 1.1}
    """

    relatives: Floats
    """Each close over the one before. An absent asset gets a stand-in: the rule's own return."""
    held: Floats
    """The weights at the close, before any trade."""
    tradable: Mask
    """What can be bought and sold at this close."""
    fee: Floats
    """The cost of buying or selling one unit of value."""
    observed: Any = None
    """False where `relatives` has a stand-in."""
    date: Any = None
    """The date of this close. It is the close's number in compiled rules, and without dates."""
    assets: Any = None
    """The assets' names. In compiled rules, numbers stand for them."""
    features: Any = None
    """By name, what the market's features are at this close. Compiled rules get a table, with a
    row for each name in the strategy's `reads_features` and a column for each asset."""
    returns: Any = None
    """Each asset's real return since its last price, as 0.02 for 2%. NaN where there is none."""
    ordered: Any = None
    """What `held` would be had the latest order been filled at once. It is `held` if none waits."""


@jitable
def visible(period: Period, n: int, width: int, features: Floats) -> Period:
    """What a built-in rule is handed: read-only views of n assets, the floats padded to `width`."""
    return Period(
        read_only(period.relatives[:width]),
        read_only(period.held[:width]),
        read_only(period.tradable[:n]),
        read_only(period.fee[:width]),
        read_only(period.observed[:n]),
        period.date[0],
        read_only(period.assets[:n]),
        read_only(features),
        0,
        read_only(period.ordered[:width]),
    )
