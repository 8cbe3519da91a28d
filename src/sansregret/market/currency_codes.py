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


def currency_code(text: str) -> str:
    """A currency's code in capitals.

    >>> currency_code("usd"), currency_code("GBp")
    ('USD', 'GBX')
    """
    code = str(text).strip()
    return _YAHOO_SPELLINGS.get(code) or CURRENCY_SIGNS.get(code) or code.upper()


def major_unit(code: str) -> tuple[str, float]:
    """The currency that a code is a unit of, and how much of it one unit is."""
    return MINOR_UNITS.get(code, (code, 1.0))
