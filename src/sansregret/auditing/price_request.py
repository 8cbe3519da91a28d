"""The prices to download for the audit of an account."""

import pandas as pd

from sansregret.accounts import Account
from sansregret.accounts.schema import TRADES, of_kind
from sansregret.market.downloads import PriceRequest, Wanted

DEFAULT_BENCHMARK = "SPY"
_YEARS_IF_UNDATED = 10
# The prices start this much before the first row, which may fall on a holiday.
_AHEAD = pd.Timedelta(days=7)


def default_start() -> pd.Timestamp:
    """The first day to fetch, where no account and no user gives one."""
    return pd.Timestamp.now().normalize() - pd.DateOffset(years=_YEARS_IF_UNDATED)


def price_request(account: Account, benchmark: str | None = DEFAULT_BENCHMARK) -> PriceRequest:
    """For all that the account ever held, over its whole history."""
    prices = _stated_prices(account)
    by_symbol = dict(list(prices.groupby("symbol")))
    securities = [_wanted(symbol, by_symbol.get(symbol, prices[:0])) for symbol in account.symbols]
    start = default_start() if account.span is None else account.span[0].normalize() - _AHEAD
    return PriceRequest(securities, start, currencies=account.currencies, benchmark=benchmark)


def _stated_prices(account: Account) -> pd.DataFrame:
    """Each row that names a security, with its price if that was a market's."""
    moves, held = account.movements, account.holdings
    moves = moves.assign(price=moves["price"].where(of_kind(moves, *TRADES)))
    held = held.assign(date=held["date"].dt.tz_localize(None))
    words = dict.fromkeys(["asset", "isin", "price_currency", "currency"], str)
    rows = pd.concat([table[["date", "price", *words]].astype(words) for table in (moves, held)])
    return rows.assign(
        symbol=rows["asset"].replace(dict(account.later_names)),
        currency=rows["price_currency"].where(rows["price_currency"] != "", rows["currency"]),
    )


def _wanted(symbol: str, rows: pd.DataFrame) -> Wanted:
    isins = rows["isin"][rows["isin"] != ""]
    priced = rows[(rows["price"] > 0) & rows["date"].notna()]
    currency = str(priced["currency"].mode().iloc[0]) if len(priced) else ""
    trades = priced[priced["currency"] == currency].set_index("date")["price"]
    return Wanted(symbol, isins.iloc[-1] if len(isins) else "", currency, trades)
