"""The closes at which a run could not keep its limits."""

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers, Mask
from sansregret.engine import Record
from sansregret.engine.ledger import TRADED
from sansregret.engine.limits import Limits
from sansregret.engine.terms import Terms
from sansregret.market import Market

ROUNDING = 1e-9


def find_breaches(record: Record, market: Market, terms: Terms) -> pd.DataFrame:
    """A row for each limit exceeded at each close: limit, subject, value, cap and cause."""
    limits, weights = terms.limits or Limits(), record.weights
    allowed = limits.allowed(market.assets, market.cash)
    drifts = ~trading_closes(record, terms)

    closes, assets = np.nonzero(weights > allowed.ceilings + ROUNDING)
    names, stuck = np.array(market.assets)[assets], ~market.tradable[closes, assets]
    values, caps = weights[closes, assets], allowed.ceilings[assets]
    parts = [_rows(closes, "max_weight", names, values, caps, _cause(stuck, drifts[closes]))]

    for name, members, cap in zip(limits.groups, allowed.groups, allowed.caps, strict=True):
        values = weights @ members
        closes = np.flatnonzero(values > cap + ROUNDING)
        stuck = (weights[closes] * ~market.tradable[closes]) @ members > cap
        causes = _cause(stuck, drifts[closes])
        parts.append(_rows(closes, "group", name, values[closes], cap, causes))

    if (most := limits.max_turnover) is not None:
        traded, invested = record.summaries[1:, TRADED], weights[:-1].any(axis=1)
        before = np.flatnonzero(invested & (traded > most + ROUNDING))
        delisted = (weights[before] * market.relatives[before] > 0) & ~market.listed[before + 1]
        causes = np.where(delisted.any(axis=1), "delisting", "limits on weights")
        parts.append(_rows(before + 1, "max_turnover", "portfolio", traded[before], most, causes))

    table = pd.concat([part for part in parts if len(part)] or parts[:1]).sort_index(kind="stable")
    return table.set_axis(market.index[table.index.to_numpy()])


def trading_closes(record: Record, terms: Terms) -> Mask:
    """Every close or, under `rebalance` or `band`, those at which the account traded."""
    return (record.summaries[:, TRADED] > ROUNDING) | (not terms.is_selective)


def _cause(stuck: Mask, drifts: Mask) -> np.ndarray:
    return np.select([stuck, drifts], ["halt", "drift"], "too few assets")


def _rows(
    closes: Integers,
    limit: str,
    subjects: np.ndarray | str,
    values: Floats,
    caps: Floats | float,
    causes: np.ndarray,
) -> pd.DataFrame:
    columns = {"limit": limit, "subject": subjects, "value": values, "cap": caps, "cause": causes}
    return pd.DataFrame(columns, closes)
