"""The page's fields. Each stands for one of the library's keywords, and has its name."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from sansregret.accounts.valuing.position_units import UNITS
from sansregret.errors import InputError
from sansregret.typed_numbers import as_money, as_share


class Field(NamedTuple):
    keyword: str
    label: str
    hint: str = ""
    choices: tuple[str, ...] = ()
    parse: Callable[[str], Any] = str
    input_type: str = "text"


def _whole(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10):
        raise InputError(f"'{text}' is not a whole number.")
    return int(text)


def _sheet(text: str) -> str | int:
    return _whole(text) if text.isdecimal() else text


FOR_EXPORTS = (
    Field("date_format", "Date format", "like %d/%m/%Y"),
    Field("decimal", "Decimal mark", choices=(".", ",")),
    Field("sheet", "Sheet", "its name or number", parse=_sheet),
)
FOR_PRICES = (
    Field("column", "Column of prices", "like Close"),
    Field("kind", "Kind of numbers", choices=("prices", "relatives", "returns", "percent")),
    Field("adjusted_for", "Adjusted for", choices=("nothing", "splits", "both")),
    Field("jumps", "Jumps are", choices=("splits", "real")),
    Field("zeros", "Zeros are", choices=("missing", "loss")),
    Field("max_gap", "Longest halt", "in closes", parse=_whole),
    *FOR_EXPORTS,
)
TOTAL = Field("value", "Your broker’s total", "like 26238.20", parse=as_money)
FOR_AUDIT = (
    Field("benchmark", "Benchmark"),
    Field("currency", "Currency"),
    Field("start", "From", input_type="date"),
    Field("end", "To", input_type="date"),
)
FOR_RARE_AUDITS = (
    Field("units", "Units of positions", choices=tuple(UNITS)),
    Field("price_tolerance", "Price tolerance", "30%", parse=as_share),
)
TRUST = Field("trust", "Keep, even if they seem wrong", "tickers, with commas between")

_LABELS = {
    field.keyword: field.label
    for field in (*FOR_PRICES, TOTAL, *FOR_AUDIT, *FOR_RARE_AUDITS, TRUST)
} | {
    "rates": "Exchange rates",
    "symbols": "Other names",
    "layout": "answers.toml",
    "sansregret prices": "Get prices",
    "sansregret prices --for": "Get prices",
}


def typed_in(form: Mapping[str, str], fields: Iterable[Field]) -> dict[str, str]:
    """The text of those fields that the form has."""
    return {field.keyword: form[field.keyword].strip() for field in fields if field.keyword in form}


def keywords(texts: Mapping[str, str], fields: Iterable[Field]) -> dict[str, Any]:
    """The library's arguments, for the fields that were filled in."""
    found = {}
    for field in fields:
        if text := texts.get(field.keyword):
            try:
                found[field.keyword] = field.parse(text)
            except InputError as error:
                raise InputError(f"{field.label}: {error}") from None
    return found


def with_labels(message: str) -> str:
    """The library's messages name keywords. The page calls them by their fields' labels.

    >>> with_labels('Give `zeros="missing"`, or `start`.')
    'Give “Zeros are: missing”, or “From”.'
    """

    def respell(match: re.Match[str]) -> str:
        keyword, value = match.groups()
        if keyword not in _LABELS:
            return str(keyword if value is None else match[0])
        setting = ": " + value.strip("\"'") if value else ""
        return f"“{_LABELS[keyword]}{setting}”"

    return re.sub(r"`([\w -]+)(?:=([^`]*))?`", respell, message)
