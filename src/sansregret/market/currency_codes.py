"""How currencies are written."""

import re
from collections.abc import Collection

# Some exchanges quote in hundredths of their currency, and Kuwait's in thousandths.
MINOR_UNITS = {
    "GBX": ("GBP", 0.01),
    "ZAC": ("ZAR", 0.01),
    "ILA": ("ILS", 0.01),
    "KWF": ("KWD", 0.001),
}
_YAHOO_SPELLINGS = {"GBp": "GBX", "ZAc": "ZAC"}
CURRENCY_SIGNS = {"$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR", "₩": "KRW"}
_TRADED = (
    "USD EUR GBP JPY CHF CAD AUD NZD SEK NOK DKK ISK PLN CZK HUF RON BGN TRY ILS ZAR "
    "CNY CNH HKD TWD KRW SGD INR IDR MYR PHP THB BRL MXN CLP SAR AED KWD"
)
# Enough to tell a row of currencies from a row of tickers. Any other code works in a column.
KNOWN_CURRENCIES = frozenset([*_TRADED.split(), *MINOR_UNITS, *_YAHOO_SPELLINGS])
# Yahoo's endings for the exchanges that trade in each currency, the largest first.
YAHOO_ENDINGS = {
    "EUR": "DE AS PA MI MC BR HE VI IR LS F",
    "USD": "L",
    "GBP": "L",
    "CHF": "SW",
    "SEK": "ST",
    "NOK": "OL",
    "DKK": "CO",
    "PLN": "WA",
    "CAD": "TO V",
    "AUD": "AX",
    "NZD": "NZ",
    "HKD": "HK",
    "SGD": "SI",
    "JPY": "T",
    "CNY": "SS SZ",
    "KRW": "KS KQ",
    "TWD": "TW TWO",
    "INR": "NS BO",
}
# Yahoo's smaller exchanges, other vendors' endings, and classes of shares, as in BRK.B.
_OTHER_ENDINGS = {
    "USD": "US O OQ N A B C",
    "EUR": "AT BE DU HM HA MU SG TL RG VS",
    "GBP": "UK",
    "CAD": "CN NE",
    "JPY": "JP",
    "CNY": "SH BJ",
    **{"ARS": "BA", "BRL": "SA", "CLP": "SN", "COP": "CL", "MXN": "MX", "CZK": "PR", "HUF": "BD"},
    **{"ISK": "IC", "RON": "RO", "TRY": "IS", "ILS": "TA", "KWD": "KW", "QAR": "QA", "SAR": "SR"},
    **{"AED": "AE", "EGP": "CA", "ZAR": "JO", "IDR": "JK", "MYR": "KL", "PHP": "PS", "THB": "BK"},
    "VND": "VN",
}
_BY_ENDING = {
    ending: code
    for endings in (YAHOO_ENDINGS, _OTHER_ENDINGS)
    for code, own in endings.items()
    for ending in own.split()
}
_AMERICAN_TICKER = re.compile(r"(?!CASH)[A-Z]{1,5}(-[A-Z])?")


def currency_code(text: str) -> str:
    """A currency's code in capitals.

    >>> currency_code("usd"), currency_code("GBp")
    ('USD', 'GBX')
    """
    code = str(text).strip()
    return _YAHOO_SPELLINGS.get(code) or CURRENCY_SIGNS.get(code) or code.upper()


def home_currency(ticker: str) -> str | None:
    """The usual currency where a ticker trades, or None for a name that is no ticker.

    It is good only for asking, since London also quotes in dollars.

    >>> [home_currency(name) for name in ("SAP.DE", "AAPL", "BTC-EUR", "^GDAXI", "Mkt.RF")]
    ['EUR', 'USD', 'EUR', None, None]
    """
    name = ticker.upper()
    if "." in name:
        return _BY_ENDING.get(name.rpartition(".")[2])
    if name[-4:-3] == "-" and name[-3:] in KNOWN_CURRENCIES:
        return name[-3:]
    return "USD" if _AMERICAN_TICKER.fullmatch(name) else None


def one_of_each_currency(names: Collection[str]) -> list[str]:
    """A ticker for each `home_currency` among these names.

    >>> one_of_each_currency(["AAPL", "MSFT", "SAP.DE"]), one_of_each_currency(["SAP.DE", "Gold"])
    (['MSFT', 'SAP.DE'], ['SAP.DE'])
    """
    # Tickers are in capitals, unless nothing is.
    tickers = list(filter(str.isupper, names)) or filter(str.islower, names)
    return list({home: ticker for ticker in tickers if (home := home_currency(ticker))}.values())


def major_unit(code: str) -> tuple[str, float]:
    """The currency that a code is a unit of, and how much of it one unit is."""
    return MINOR_UNITS.get(code, (code, 1.0))
