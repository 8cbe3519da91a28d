"""The exchange rates that an account's own rows show, for currencies that have no others."""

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
    lacking = {code for code in lacking if not rates.links(code, home)}
    if not lacking:
        return rates
    deals = _deals(rows)
    days = pd.date_range(*market.dates[[0, -1]].tz_localize(None).normalize())
    pairs = {}
    for code in sorted(lacking):
        own = deals[(deals["base"] == code) & (deals["quote"] == home)]
        if len(own):
            known = own.groupby("date")["rate"].median()
            pairs[code, home] = known.reindex(days, method="ffill").fillna(known.iloc[0])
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
    worth = trades["shares"] * trades["price"]
    goods = trades.assign(currency=trades["price_currency"], amount=worth)
    # The two sides of an exchange follow each other.
    legs = rows[of_kind(rows, "exchange")].sort_values(["owner", "date", "sequence"])
    seconds = np.flatnonzero(legs.groupby(["owner", "date"]).cumcount() % 2 == 1)
    one = [goods, legs.iloc[seconds - 1]]
    other = [trades.assign(amount=before_charges(trades)), legs.iloc[seconds]]
    base, quote = (_in_major_units(pd.concat(sides)) for sides in (one + other, other + one))
    deals = base.assign(base=base["code"], quote=quote["code"], rate=quote["sum"] / base["sum"])
    return deals[deals["rate"].between(0, np.inf, inclusive="neither")]


def _in_major_units(sides: pd.DataFrame) -> pd.DataFrame:
    units = [major_unit(code) if code else ("", 1.0) for code in sides["currency"]]
    found = pd.DataFrame(units, columns=["code", "unit"])
    sums = found["unit"] * abs(sides["amount"].to_numpy())
    return found.assign(date=sides["date"].to_numpy(), sum=sums)
