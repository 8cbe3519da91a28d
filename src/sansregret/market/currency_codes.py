"""How currencies are written."""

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
    "USD EUR GBP JPY CHF CAD AUD NZD SEK NOK DKK ISK PLN CZK HUF RON TRY ILS ZAR "
    "CNY HKD TWD KRW SGD INR IDR MYR PHP THB BRL MXN CLP SAR AED KWD"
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
_BY_ENDING = {ending: code for code, own in YAHOO_ENDINGS.items() for ending in own.split()}
_BY_ENDING |= dict.fromkeys("ABC", "USD")  # classes of shares, as in BRK.B


def currency_code(text: str) -> str:
    """A currency's code in capitals.

    >>> currency_code("usd"), currency_code("GBp")
    ('USD', 'GBX')
    """
    code = str(text).strip()
    return _YAHOO_SPELLINGS.get(code) or CURRENCY_SIGNS.get(code) or code.upper()


def home_currency(ticker: str) -> str | None:
    """The usual currency where one of Yahoo's tickers trades, or else the exchange's ending.

    It is good only for asking, since London also quotes in dollars. An index or a bare
    number has none.

    >>> home_currency("SAP.DE"), home_currency("AAPL"), home_currency("BTC-EUR")
    ('EUR', 'USD', 'EUR')
    """
    if "^" in ticker or "=" in ticker or ticker.isdecimal():
        return None
    stem, _, ending = ticker.upper().partition(".")
    if ending:
        return _BY_ENDING.get(ending, ending)
    return stem[-3:] if stem[-4:-3] == "-" and stem[-3:] in KNOWN_CURRENCIES else "USD"


def major_unit(code: str) -> tuple[str, float]:
    """The currency that a code is a unit of, and how much of it one unit is."""
    return MINOR_UNITS.get(code, (code, 1.0))
