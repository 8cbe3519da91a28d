"""No output shows an account number."""

import re


def without_numbers(text: str) -> str:
    """Text to quote, less the long runs of digits that could be an account's number.

    >>> without_numbers("History_for_Account_Z12345678_20240630.csv")
    'History_for_Account_Z…_20240630.csv'
    """
    dates = r"(?:19|20)\d\d-?[01]\d-?[0-3]\d(?!\d)|(?:19|20)\d\d-(?:19|20)?\d\d(?!\d)"
    numbers = r"(?<=XXX)\d+|\d[\d-]{4,}\d"
    return re.sub(rf"({dates})|{numbers}", lambda found: found[1] or "…", text)
