"""What a study must say of the built-in data sets."""

from collections.abc import Iterable

from sansregret.display import show_some
from sansregret.market import DATASETS, Market


def survivorship(markets: Iterable[Market]) -> list[str]:
    """One note for all the data sets among these markets, or none."""
    # A user's file of prices may have a data set's name, but a data set has only relatives.
    names = [market.name for market in markets if market.name in DATASETS and market.prices is None]
    if not names:
        return []
    return [
        f"Only assets that survived are in {show_some(dict.fromkeys(names))}, which flatters every "
        "strategy."
    ]
