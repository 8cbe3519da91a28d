"""Markets with some of their prices mended, as an account's own rows show them to have been."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from sansregret.accounts.valuing.valuation import quoted_closes
from sansregret.arrays import Floats, Integers
from sansregret.market import Market
from sansregret.market.absent import moves_of_prices

_IF_UNPRICED = {"relatives": 1, "missed": 1, "tradable": False, "listed": False}
_IF_UNPRICED |= {"priced": False, "dividends": 0, "splits": 1}


def with_unpriced_assets(market: Market, names: Collection[str]) -> Market:
    """With a column for each of these assets, which has no price."""

    def widened(table: Any, blank: float) -> Any:
        return np.pad(table, ((0, 0), (0, len(names))), constant_values=blank)

    blanks: dict[str, float] = {"prices": np.nan, "quoted": np.nan, **_IF_UNPRICED}
    return replace(
        market,
        assets=(*market.assets, *names),
        currencies=market.currencies and (*market.currencies, *(None for _ in names)),
        features={
            name: widened(values, np.nan) if values.ndim == 2 else values
            for name, values in market.features.items()
        },
        **{name: widened(table, blanks[name]) for name, table in market._arrays(blanks).items()},
    )


def with_prices(market: Market, columns: Integers, prices: Floats, until: Integers) -> Market:
    """With these prices for each column before its close `until`. Each stands until the next."""
    early = np.arange(len(prices))[:, None] < until
    quoted = np.where(early, prices, quoted_closes(market)[:, columns])
    moves = moves_of_prices(quoted, None, len(prices))
    own: dict[str, Any] = {**_IF_UNPRICED, "prices": prices, "quoted": prices}
    own |= {"relatives": moves.relatives, "tradable": moves.tradable, "listed": moves.listed}
    tables: dict[str, Any] = {}
    for name, table in market._arrays(own).items():
        tables[name] = table.copy()
        tables[name][:, columns] = np.where(early[: len(table)], own[name], table[:, columns])
    ends = {market.assets[column]: end for column, end in zip(columns, until, strict=True)}
    jumps = [jump for jump in market.jumps if jump.close > ends.get(jump.asset, 0)]
    return replace(market, **tables, **market._with_only(jumps))


def with_prices_times(market: Market, column: int, factors: Any) -> Market:
    """With one asset's prices and dividends rescaled, and its relatives as they were."""
    names = ["quoted", "dividends"] if market.adjusted else ["quoted", "dividends", "prices"]
    tables: dict[str, Any] = {name: table.copy() for name, table in market._arrays(names).items()}
    for table in tables.values():
        table[:, column] *= factors
    return replace(market, **tables)


def with_earlier_prices_times(market: Market, column: int, close: int, ratio: float) -> Market:
    """With the jump put back that a vendor's adjustment for a split took out."""
    factors = np.where(np.arange(market.n_periods + 1) < close, ratio, 1.0)
    market = with_prices_times(market, column, factors)
    return _with_relatives_times(market, [column], [close], [1 / ratio])


def with_splits(market: Market, columns: Any, closes: Any, ratios: Any) -> Market:
    """With splits that the prices showed only as jumps."""
    splits = np.ones(market.tradable.shape) if market.splits is None else market.splits.copy()
    splits[closes, columns] *= ratios
    return with_jumps_undone(replace(market, splits=splits), columns, closes, ratios)


def with_jumps_undone(market: Market, columns: Any, closes: Any, ratios: Any) -> Market:
    """With no loss and no gain at these splits."""
    return without_jumps(_with_relatives_times(market, columns, closes, ratios), columns, closes)


def without_jumps(market: Market, columns: Any, closes: Any) -> Market:
    """The market's notes no longer suspect these moves."""
    settled = {(market.assets[k], close) for k, close in zip(columns, closes, strict=True)}
    others = [jump for jump in market.jumps if (jump.asset, jump.close) not in settled]
    return replace(market, **market._with_only(others))


def _with_relatives_times(market: Market, columns: Any, closes: Any, factors: Any) -> Market:
    """A move shows at the asset's next price. An adjusted price allows for it already."""
    relatives = market.relatives.copy()
    for column, close, factor in zip(columns, closes, factors, strict=True):
        later = np.flatnonzero(market.tradable[close:, column])
        if len(later) and not _is_adjusted(market, column):
            relatives[close + later[0] - 1, column] *= factor
    return replace(market, relatives=relatives)


def _is_adjusted(market: Market, column: int) -> bool:
    if not market.adjusted or market.prices is None or market.quoted is None:
        return bool(market.adjusted)
    return not np.array_equal(market.prices[:, column], market.quoted[:, column], equal_nan=True)
