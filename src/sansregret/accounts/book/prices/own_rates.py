"""The exchange rates that an account's own rows show, for currencies that have no others."""

from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import before_charges
from sansregret.accounts.findings import Findings
from sansregret.accounts.records import Records
from sansregret.accounts.schema import TRADES, of_kind
from sansregret.display import show_some
from sansregret.market import Market
from sansregret.market.currencies import Rates
from sansregret.market.currency_codes import currency_code, major_unit


def with_own_rates(
    rates: Rates, account: Records, market: Market, currency: str | None, findings: Findings
) -> Rates:
    """Ask about the currencies that cannot be converted, if the export gives their rates."""
    if len(account.currencies) < 2 or market.dates is None:
        return rates
    home, _ = major_unit(currency_code(currency or account.currencies[0]))
    rows = account.movements
    # A trade's price needs no rate, unless the closes are in its currency too.
    needed = {*rows["currency"].unique(), *filter(None, market.currencies or ())}
    needed |= set(rows["price_currency"][(rows["shares"] != 0) & (rows["amount"] == 0)])
    if market.currencies is None and market.assets != (market.cash,):
        needed |= set(account.currencies)
    lacking = {major_unit(code)[0] for code in needed if code}
    lacking -= {home, *(code for pair in rates.pairs for code in pair)}
    if not lacking:
        return rates
    deals = _deals(rows)
    days = pd.date_range(*market.dates[[0, -1]].tz_localize(None).normalize())
    pairs = {}
    for code in sorted(lacking):
        own = deals[(deals["base"] == code) & (deals["quote"] == home)]
        if len(own):
            known = own.groupby("date")["rate"].median()
            pairs[code, home] = (
                known.reindex(days.union(pd.DatetimeIndex(known.index))).ffill().bfill()
            )
    if pairs:
        findings.ask(
            "no exchange rates",
            f"There is no exchange rate from {show_some(code for code, _ in pairs)} to {home}. "
            "The command `sansregret prices --for` downloads them with the prices, and `rates` "
            "takes the ECB's history file.",
            {"trades": "Use the rates of your own trades and exchanges, each until the next."},
            "trades",
            None,
        )
    return Rates(pairs) | rates


def _deals(rows: pd.DataFrame) -> pd.DataFrame:
    """Each `date` on which one `base` cost `rate` of the `quote`, both ways round."""
    trades = rows[of_kind(rows, *TRADES)]
    sides: list[Any] = [
        (
            trades["date"],
            (trades["price_currency"], trades["shares"] * trades["price"]),
            (trades["currency"], before_charges(trades)),
        )
    ]
    # The two sides of an exchange follow each other.
    legs = rows[of_kind(rows, "exchange")].sort_values(["owner", "date", "sequence"])
    turns = legs.groupby(["owner", "date"]).cumcount()
    seconds = np.flatnonzero(turns % 2 == 1)
    given, received = legs.iloc[seconds - 1], legs.iloc[seconds]
    sides.append(
        (given["date"], *((each["currency"], each["amount"]) for each in (given, received)))
    )
    deals = []
    for dates, *both in sides:
        (base, units), (quote, cost) = (_in_major_units(*side) for side in both)
        table = pd.DataFrame({"date": dates.to_numpy(), "base": base, "quote": quote})
        deals.append(table.assign(rate=cost / units))
        deals.append(table.assign(base=quote, quote=base, rate=units / cost))
    found = pd.concat(deals)
    return found[found["rate"].between(0, np.inf, inclusive="neither")]


def _in_major_units(codes: "pd.Series[str]", amounts: Any) -> "tuple[list[str], pd.Series[float]]":
    units = [major_unit(code) if code else ("", 1.0) for code in codes]
    sums = pd.Series(np.abs(np.asarray(amounts, float))) * [unit for _, unit in units]
    return [code for code, _ in units], sums
