"""The trades that take an account from what it holds to target weights."""

import numpy as np

from sansregret.arrays import Floats
from sansregret.engine.account import simulate
from sansregret.engine.ledger import KEPT
from sansregret.engine.replay import Replay
from sansregret.market import Market


def rebalance(values: Floats, target: Floats, fees: Floats) -> Floats:
    """The value to buy of each asset, or below 0 to sell, so that the fees are exactly paid.

    The last asset is cash. The ledger does the work, over one period in which nothing moves.
    """
    still = Market.from_relatives(np.ones((1, len(values))))
    record = simulate(Replay(np.array([values / values.sum(), target])), still, fees)
    return np.asarray(record.weights[1] * record.summaries[1, KEPT] * values.sum() - values)


def cash_left(cash: float, trades: Floats, fees: Floats) -> float:
    return cash - float(trades.sum() + fees @ abs(trades))


def in_whole_shares(
    wanted: Floats, held: Floats, prices: Floats, fees: Floats, cash: float
) -> Floats:
    """Round orders for shares, then cut the most overshot ones until the cash covers them."""
    fewest = -np.floor(held + 1e-9)
    orders = np.maximum(wanted.round(), fewest)
    while (missing := -cash_left(cash, orders * prices, fees)) > 0:
        # Rounding down is always enough, unless a fraction of a share cannot be sold.
        overshoot = np.where(orders > fewest, (orders - wanted) * prices, -np.inf)
        asset = overshoot.argmax()
        cut = (
            1.0 if overshoot[asset] > 0 else np.ceil(missing / (prices[asset] * (1 + fees[asset])))
        )
        orders[asset] = max(orders[asset] - cut, fewest[asset])
    return orders + 0.0  # no negative zeros
