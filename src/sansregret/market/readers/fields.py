"""The fields that a price file can hold, by their headings as `plain` spells them.

Each list is in order of preference.
"""

import re
from collections.abc import Iterable

from sansregret.tables import plain

ADJUSTED = (
    *("adjclose", "adjustedclose", "closeadj", "adjusted", "adjprice", "adjustedprice"),
    *("totreturnindexgrossdvds", "totalreturnindexgrossdividends"),
    *("totreturnindexnetdvds", "totalreturnindexnetdividends"),
    *("調整後終値", "adjustmentclose", "adjprcwd"),
)
# These two are patterns, for any part of a heading.
TOTAL_RETURN = "tot(al)?ret"
SEEMS_ADJUSTED = "^adj.*(clos|pri?c|last)|(close|price)adj|ajust|^bereinigt|[前后]复权|[qh]fq"
CLOSES = (
    *("close", "closelast", "closeprice", "closingprice", "pxlast", "prccd", "prccm"),
    *("schlusskurs", "schluss", "clôture", "cierre", "chiusura", "fechamento", "zamkniecie"),
    *("收盘", "收盘价", "收盤價", "收市", "終値", "종가", "clsprc"),
)
_LATEST = (
    *("price", "last", "lastprice", "lastpx", "midprice"),
    *("dernier", "último", "ultimo", "zuletzt", "kurs"),
)
QUOTES = (*CLOSES, *_LATEST, "prc", "dlyprc", "mthprc", "nav", "navpershare")
PRICES = (*ADJUSTED, *QUOTES, "value")
_TOTAL_RETURNS = ("return", "returns", "ret", "dlyret", "mthret", "totalreturn")
RETURNS = (*_TOTAL_RETURNS, "relative", "relatives", "change", "value")
VOLUMES = (
    *("volume", "adjvolume", "totalvolume", "pxvolume", "cshtrd", "cshtrm", "volumen", "wolumen"),
    *("umsatz", "成交量", "交易量", "出来高", "거래량", "dnshrtrd"),
)
# These are tickers too, so they are volumes only among other fields.
SHORT_VOLUMES = ("vol", "dlyvol", "mthvol")
DIVIDENDS = (
    *("dividends", "dividend", "divcash", "dividendamount", "exdividend", "exdividends"),
    *("divd", "dvpsxm"),
)
GAINS = ("capitalgains",)
SPLITS = ("splits", "stocksplits", "split", "splitratio", "splitfactor", "splitcoefficient")
FINAL_RETURNS = ("dlret",)  # what a delisting paid, on top of that row's return
SHARE_FACTORS = ("cfacpr", "dlycumfacpr", "ajexdi", "ajexm")  # the product of all later splits
# Times the close, these give what a holder has. Compustat's leave out splits, and tushare's do not.
DIVIDEND_FACTORS = ("trfd", "trfm")
RETURN_FACTORS = (*DIVIDEND_FACTORS, "adjfactor")
PREVIOUS_CLOSES = ("preclose", "前收盘", "前收盘价")  # as China's exchanges restate them
EXCHANGE_RATES = ("exchangerate",)
CURRENCIES = ("currency", "ccy", "curcd", "curcdd", "curcdm", "währung")
TICKERS = ("ticker", "symbol")
IDENTIFIERS = ("isin", "permno", "cusip", "ncusip", "sedol", *TICKERS, "role")
OPENS = ("open", "pxopen", "开盘", "开盘价", "始値", "시가", "eröffnung", "ouverture", "apertura")
HIGHS = ("high", "pxhigh", "最高", "最高价", "高", "高値", "고가", "hoch", "plushaut", "máximo")
LOWS = ("low", "pxlow", "最低", "最低价", "低", "安値", "저가", "tief", "plusbas", "mínimo")
MARKET_ONLY = (*HIGHS, *VOLUMES, "prc", "nav", "marketcap", "curmktcap")
"""No statement of an account has these."""
_OTHERS = (
    *("openint", "vwap", "turnover", "trades", "repaired", "sharesoutstanding"),
    *("pxbid", "pxask", "pxmid"),
)
_PAYMENTS = (*DIVIDENDS, *GAINS, *SPLITS, *SHARE_FACTORS, *RETURN_FACTORS, *PREVIOUS_CLOSES)
FIELDS = frozenset(
    (*PRICES, *RETURNS, *OPENS, *LOWS, *SHORT_VOLUMES, *_PAYMENTS, *MARKET_ONLY, *_OTHERS)
)


def first_field(fields: Iterable[str], wanted: Iterable[str]) -> str | None:
    """The first of the `wanted` headings that is among the fields, as the file spells it."""
    offered = {plain(field): field for field in fields}
    return next((offered[name] for name in wanted if name in offered), None)


def is_adjusted(field: str) -> bool:
    return plain(field) in ADJUSTED or bool(re.search(f"^adj|{TOTAL_RETURN}", plain(field)))
