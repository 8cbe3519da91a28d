"""Single numbers as people type them into an option or a field."""

import re

from sansregret.errors import InputError


def as_share(text: str) -> float:
    """0.001, or 0.1%."""
    try:
        return float(text[:-1]) / 100 if str(text).endswith("%") else float(text)
    except ValueError:
        raise InputError(f"'{text}' is not a number like 0.001 or 0.1%.") from None


def as_money(text: str) -> float:
    """A sum as it is copied from a broker's screen.

    >>> as_money("$26,238.20"), as_money("26.238,20 €"), as_money("26 238")
    (26238.2, 26238.2, 26238.0)
    """
    digits = re.sub(r"^[A-Z]{3}|[A-Z]{3}$|[\s'’$€£¥]", "", str(text).strip())
    found = re.fullmatch(r"(-?\d+|-?\d{1,3}([.,])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?", digits)
    if found is None or re.fullmatch(r"-?\d{1,3}\.\d{3}", digits):
        raise InputError(f"'{text}' is not plainly a sum. Write it like 26238.20.")
    return float(f"{re.sub('[.,]', '', found[1])}.{found[3] or 0}")
