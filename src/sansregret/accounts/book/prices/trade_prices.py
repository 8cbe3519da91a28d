"""The prices of an account's own trades, which stand in where the market has none."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import closes_of, in_money, stated_prices, unit_prices
from sansregret.accounts.findings import Findings
from sansregret.accounts.schema import CASH, of_kind
from sansregret.accounts.valuing.repricing import with_prices, with_unpriced_assets
from sansregret.accounts.valuing.securities import (
    are_assets,
    asset_finder,
    find_assets,
    shown_asset,
)
from sansregret.accounts.valuing.valuation import Valuation
from sansregret.arrays import Floats, Integers
from sansregret.display import show_count, show_date, show_some, without_numbers
from sansregret.errors import InputError
from sansregret.market import Market

NO_PRICES = "no prices"
_MOST_ASKED_SINGLY = 10
BY_TRADES = "Value it at the prices of your own trades. It is left out of habits and timing."


class Priced(NamedTuple):
    rows: pd.DataFrame
    valuation: Valuation
    trade_priced: set[int]
    """The columns that have the account's own prices."""


def market_of_cash(first: pd.Timestamp, last: pd.Timestamp) -> Market:
    """Weekdays with no prices, for an account that comes without any."""
    days = pd.bdate_range(first, last + 2 * pd.offsets.BDay())
    market = Market.from_prices(pd.DataFrame({CASH: 1.0}, days), name="the prices given")
    return replace(market, cash=CASH, notes=())


def matched(
    tables: list[pd.DataFrame],
    market: Market,
    later_names: Mapping[str, str],
    answers: Mapping[str, str],
) -> tuple[list[pd.DataFrame], Market]:
    """Each row with its `column`, in a market that has one for every asset that was held."""
    find, names = asset_finder(market), dict(later_names)
    unpriced: dict[str, None] = {}
    tables = [rows.assign(column=find_assets(rows, market, names)) for rows in tables]
    for rows in tables:
        lacking = (rows["column"] < 0) & are_assets(rows) & (rows["shares"] != 0)
        if not lacking.any():
            continue
        for row in rows[lacking].drop_duplicates(["asset", "isin"]).itertuples():
            asset = str(row.asset)
            name = later_names.get(asset) or shown_asset(row)
            answer = answers.get(f"{NO_PRICES} of {name}", "trades")
            if answer in ("trades", "worthless"):
                # A ticker and an ISIN that go together in one row are one asset.
                name = names.setdefault(str(row.isin), name) if row.isin else name
                unpriced[name] = None
            elif find(name := answer) < 0:
                raise InputError(
                    f"The answer to '{NO_PRICES} of {shown_asset(row)}' is '{answer}', but "
                    f"{market.name} has no such asset. Give trades, worthless, or a name there."
                )
            names[asset] = name
    if not unpriced and names == later_names:
        return tables, market
    market = with_unpriced_assets(market, unpriced) if unpriced else market
    return [rows.assign(column=find_assets(rows, market, names)) for rows in tables], market


def with_trade_prices(
    rows: pd.DataFrame, stated: pd.DataFrame, valuation: Valuation, findings: Findings
) -> Priced:
    """Ask about each asset that was held before its first price, or that has none."""
    firsts, last = valuation.first_priced, valuation.market.n_periods
    early = (rows["shares"] != 0) & (np.minimum(rows["close"], last) < firsts[rows["column"]])
    held = stated["column"][stated["column"] >= 0].to_numpy()
    columns = np.union1d(rows["column"][early], held[firsts[held] > last]).astype(np.int64)
    if not len(columns):
        return Priced(rows, valuation, set())
    prices = own_prices(rows, stated, columns, valuation)
    unpriced = _Unpriced(rows, stated, valuation, prices, columns)
    doubts = findings.doubts
    asked_of_all = NO_PRICES in doubts.answers or NO_PRICES in doubts.open
    together = asked_of_all or len(columns) > _MOST_ASKED_SINGLY
    singly = [
        k
        for k, column in enumerate(columns)
        if not together or unpriced.key(column) in findings.doubts.answers
    ]
    for k in singly:
        if unpriced.ask_about_one(k, findings) == "worthless":
            moved = closes_of(rows[(rows["column"] == columns[k]) & (rows["shares"] != 0)])
            prices[min(moved.max(initial=0) + 1, last) :, k] = 0.0
    if len(singly) < len(columns):
        unpriced.ask_about_all(np.setdiff1d(np.arange(len(columns)), singly), findings)
    market = with_prices(valuation.market, columns, prices, firsts[columns])
    return Priced(rows, replace(valuation, market=market), set(columns.tolist()))


def own_prices(
    rows: pd.DataFrame, stated: pd.DataFrame, columns: Integers, valuation: Valuation
) -> Floats:
    """A row for each close and a column for each of these. NaN where the account gives no price."""
    moves = rows[rows["column"].isin(columns) & (rows["shares"] != 0)]
    prices = unit_prices(moves, valuation)
    unpaid = ~(prices > 0) & (moves["price"] > 0).to_numpy()
    prices[unpaid] = stated_prices(moves[unpaid], valuation)
    for old in np.flatnonzero(~(prices > 0) & of_kind(moves, "merger") & (moves["shares"] < 0)):
        prices[old] = _price_in_merger(moves.iloc[old], rows, valuation)
    positions = stated[stated["column"].isin(columns)]
    worth = positions["value"] * valuation.rate(positions["currency"], closes_of(positions))
    shown = (worth / positions["shares"]).to_numpy(copy=True)
    shown[~(shown > 0)] = stated_prices(positions[~(shown > 0)], valuation)
    known = pd.concat(
        [
            moves[["close", "column"]].assign(price=prices)[~of_kind(moves, "split")],
            positions[["close", "column"]].assign(price=shown),
        ]
    )
    known = known[known["price"].between(0, np.inf, inclusive="neither")]
    table = known.groupby(["close", "column"])["price"].last().unstack()
    table = table.reindex(index=range(len(valuation.days)), columns=columns)
    own = table.to_numpy(float, copy=True)
    first: Any
    for first in moves.drop_duplicates("column").itertuples():
        k, close = int(np.searchsorted(columns, first.column)), min(first.close, len(own) - 1)
        if np.isnan(own[: close + 1, k]).all():
            own[close, k] = _first_price(first, own[close:, k], rows, own, columns, valuation)
    return own


def _price_in_merger(old: Any, rows: pd.DataFrame, valuation: Valuation) -> float:
    """Shares that were given up alone are worth what came for them."""
    same_day = of_kind(rows, "merger") & (rows["date"] == old["date"])
    both = rows[same_day & (rows["owner"] == old["owner"])]
    new = both[both["shares"] >= 0]
    worth = new["shares"] * valuation.price(closes_of(new), new["column"].to_numpy())
    if len(both) > len(new) + 1 or (worth[new["shares"] > 0] == 0).any():
        return np.nan
    return float((worth.sum() + in_money(new, new["amount"], valuation).sum()) / -old["shares"])


def _first_price(
    row: Any,
    later: Floats,
    rows: pd.DataFrame,
    own: Floats,
    columns: Integers,
    valuation: Valuation,
) -> float:
    """Of shares that came with no price: what was given for them, or else their next price."""
    given = rows[of_kind(rows, "merger") & (rows["date"] == row.date) & (rows["shares"] < 0)]
    if row.kind == "merger" and row.shares > 0 and len(given) == 1:
        column, close = given["column"].iloc[0], min(row.close, len(own) - 1)
        earlier = valuation.quotes[: close + 1, column]
        if column in columns:
            earlier = own[: close + 1, np.searchsorted(columns, column)]
        if len(earlier := earlier[earlier > 0]):
            return float(-given["shares"].iloc[0] * earlier[-1] / row.shares)
    quoted = valuation.quotes[:, row.column]
    return float(next(iter([*later[later > 0], *quoted[quoted > 0][:1]]), np.nan))


class _Unpriced(NamedTuple):
    """The assets in `columns` lack prices, and `prices` has the account's own."""

    rows: pd.DataFrame
    stated: pd.DataFrame
    valuation: Valuation
    prices: Floats
    columns: Integers

    def key(self, column: int) -> str:
        return f"{NO_PRICES} of {self.valuation.market.assets[column]}"

    def ask_about_one(self, k: int, findings: Findings) -> str | None:
        market, column = self.valuation.market, self.columns[k]
        own, name = self._rows_of([k]), market.assets[column]
        first = self.valuation.first_priced[column]
        if first <= market.n_periods:
            text = (
                f"The account holds {name} on {show_date(own['date'].iloc[0])}, before its first "
                f"price in {market.name}, of {show_date(market.index[first])}. Add its earlier "
                "prices, or go on without them."
            )
            key, choices = f"early prices of {name}", {"trades": BY_TRADES}
            return findings.ask(key, text, choices, "trades", own, self._stake(k))
        priced = market.columns[self.valuation.first_priced <= market.n_periods]
        similar = get_close_matches(name.upper(), priced, n=1, cutoff=0.7)
        described = without_numbers(str(own["name"].iloc[0]))
        text = (
            f"There is no asset '{name}'{f' ({described})' if described not in ('', name) else ''} "
            f"in {market.name}. Add its prices, or go on without them. If it is a money-market "
            "fund, name it cash in `symbols`."
        )
        if market.prices is not None and (market.prices[:, column] > 0).any():
            text = (
                f"{market.name} has only adjusted prices of {name}, and share counts need closes "
                "as they were quoted. Add those, or go on without them."
            )
            similar = []
        choices = {
            "trades": BY_TRADES,
            "worthless": "The same, but what is left is worth nothing.",
        }
        choices |= {other: f"The prices call it {other}." for other in similar}
        typed = "its name in the prices"
        return findings.ask(self.key(column), text, choices, "trades", own, self._stake(k), typed)

    def ask_about_all(self, places: Integers, findings: Findings) -> None:
        market = self.valuation.market
        findings.ask(
            NO_PRICES,
            f"Prices are missing for {show_count(len(places), 'asset')}: "
            f"{show_some(market.columns[self.columns[places]], 30)}. The command `sansregret "
            "prices --for` downloads them. If the prices call them something else, give `symbols`.",
            {"trades": "Value them at the prices of your own trades, for the money only."},
            "trades",
            self._rows_of(places),
            sum(map(self._stake, places)),
        )

    def _rows_of(self, places: Any) -> pd.DataFrame:
        rows = self.rows[self.rows["column"].isin(self.columns[places])]
        rows = rows[rows["shares"] != 0]
        return rows if len(rows) else self.stated[self.stated["column"].isin(self.columns[places])]

    def _stake(self, k: int) -> float:
        """Prices count only for what is left at the end, or comes and goes without a trade."""
        column, n_periods = self.columns[k], self.valuation.market.n_periods
        first = self.valuation.first_priced[column]
        own = self.rows[(self.rows["column"] == column) & (self.rows["close"] < first)]
        shares = abs(own["shares"][of_kind(own, "transfer")]).sum()
        if first > n_periods:
            held = abs(self.stated["shares"][self.stated["column"] == column]).max()
            shares += np.fmax(abs(own["shares"].sum()), held)
        known = self.prices[:, k][self.prices[:, k] > 0]
        # Rights come and go with no price and no money.
        if shares < 1e-6 or (not len(known) and len(own) and abs(own["shares"].sum()) < 1e-6):
            return 0.0
        return float(shares * known[-1]) if len(known) else np.nan
