"""Single trades in hindsight, and whether gains are sold more readily than losses."""

import math
from typing import NamedTuple

import numpy as np

from sansregret.analysis.decisions import DUST, YEAR, Decisions
from sansregret.analysis.paths import NOTHING
from sansregret.arrays import Floats, Integers, Mask

FEWEST_SALES = 10  # fewer are too few to tell


class TradeOutcomes(NamedTuple):
    """An entry for each statement and asset that was traded. Amounts are in money."""

    rows: Integers
    columns: Integers
    amounts: Floats
    """Above 0 for a purchase, and below for a sale."""
    until: Integers
    gains: Floats


class Disposition(NamedTuple):
    """How many holdings stood at a gain or at a loss, and how many of each were sold.

    Only days with a choice count: there were both kinds, and some but not all were sold.
    Trimming a holding back to its earlier weight is no sale.
    """

    gains_sold: int
    gains_held: int
    losses_sold: int
    losses_held: int
    p_value: float
    """Two-sided, for sales that pay no heed to gain or loss. NaN with too few sales to tell."""

    @property
    def gain_rate(self) -> float:
        return self.gains_sold / self.gains_held if self.gains_held else math.nan

    @property
    def loss_rate(self) -> float:
        return self.losses_sold / self.losses_held if self.losses_held else math.nan


@np.errstate(over="ignore", invalid="ignore")
def trade_outcomes(past: Decisions, values: Floats) -> TradeOutcomes:
    """What each trade gained in the next year, against the same money in the whole portfolio.

    `values` is the money at each statement. A trade is judged only while its asset is listed.
    """
    periods = past.periods
    net = (past.bought - past.sold)[:periods] * _risky(past)
    rows, columns = np.nonzero(np.abs(net) > NOTHING)
    known = past.market.listed if past.unknown is None else past.market.listed & ~past.unknown
    statements = np.arange(periods + 1)[:, None]
    # The period that starts at the last listed statement still counts.
    ends = np.minimum.accumulate(np.where(known[: periods + 1], periods, statements)[::-1])[::-1]
    a_year_on = past.days.searchsorted(past.days[rows] + YEAR + NOTHING, side="right") - 1
    until = np.minimum(np.maximum(a_year_on, rows + 1), ends[rows, columns])
    assets, whole = _logs(past.market.relatives[:periods]), _logs(past.growths[:periods])
    lead = np.exp(assets[until, columns] - assets[rows, columns]) - np.exp(
        whole[until] - whole[rows]
    )
    amounts = net[rows, columns] * values[rows]
    return TradeOutcomes(rows, columns, amounts, until, amounts * lead)


@np.errstate(over="ignore", invalid="ignore")
def disposition(past: Decisions, other_tests: int = 1) -> Disposition:
    """Odean's proportions of gains and of losses realised, with the Mantel-Haenszel test.

    A holding stands at a gain if it is worth more than its average cost, dividends included.
    One of unknown cost is left out. A day on which a holding is trimmed back to its earlier weight
    is one of rebalancing, so only its complete sales count. The p-value is multiplied by
    `other_tests`.
    """
    risky, targets = _risky(past), past.weights[0]  # each weight after its latest trade
    returns = np.ones(len(risky)) if past.opening_returns is None else past.opening_returns
    days = []
    for k in range(1, past.periods + 1):
        returns, weights = returns * past.market.relatives[k - 1], past.weights[k]
        held, bought = (past.weights[k - 1] > DUST) & risky, past.bought[k]
        if (sold := past.sold[k] > NOTHING).any():
            judged = held & past.priced[k]
            gain, loss = judged & (returns > 1 + NOTHING), judged & (returns < 1 - NOTHING)
            had_choice = gain.any() and loss.any() and not sold[gain | loss].all()
            if (sold & (weights > DUST) & (weights >= targets - past.sold[k] / 2)).any():
                sold &= weights <= DUST
            if had_choice and sold[gain | loss].any():
                days.append([(gain & sold).sum(), gain.sum(), (loss & sold).sum(), loss.sum()])
        targets = np.where((bought + past.sold[k] > NOTHING) | ~held, weights, targets)
        kept = np.maximum(weights - bought, 0.0) * held
        cost = np.where(kept > DUST, kept / np.maximum(returns, 1e-300), 0.0) + bought
        # Shares that arrive without a purchase, as in a transfer, have no known cost.
        returns = np.divide(kept + bought, cost, out=np.full(len(cost), np.nan), where=cost > 0)
    counts = np.array(days, np.int64).reshape(-1, 4)
    p_value = float(np.minimum(other_tests * _mantel_haenszel(counts), 1.0))
    gains_sold, gains, losses_sold, losses = counts.sum(axis=0).tolist()
    return Disposition(gains_sold, gains, losses_sold, losses, p_value)


def _mantel_haenszel(counts: Integers) -> float:
    """Each day is its own comparison."""
    gains_sold, gains, losses_sold, losses = counts.T.astype(float)
    sold, held = gains_sold + losses_sold, gains + losses
    variance = (gains * losses * sold * (held - sold) / (held**2 * (held - 1))).sum()
    if sold.sum() < FEWEST_SALES:
        return math.nan
    excess = max(abs((gains_sold - sold * gains / held).sum()) - 0.5, 0.0)
    return math.erfc(excess / math.sqrt(2 * variance))


def _risky(past: Decisions) -> Mask:
    return np.asarray(np.arange(past.market.n_assets) != past.cash_column)


def _logs(growths: Floats) -> Floats:
    """Of the growth from the first statement to each. Ruin is a very large fall."""
    return np.insert(np.log(np.maximum(growths, 1e-300)).cumsum(axis=0), 0, 0.0, axis=0)
