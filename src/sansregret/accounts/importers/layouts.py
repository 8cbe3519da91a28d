"""A layout: which heading holds what in an export, and what its action words mean."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from sansregret.errors import InputError
from sansregret.tables import Names, plain

LayoutSpec: TypeAlias = str | PathLike[str] | Mapping[str, Any]

OWN = "your mapping's"
"""The name of a user's layout."""
ROLES = {
    "date": "the day of the transaction or of the statement",
    "time": "the time of day, where it tells a split from a trade",
    "account": "tells several accounts apart; never shown",
    "action": "what happened; without it, every row is a trade of signed shares",
    "symbol": "the ticker",
    "isin": "an ISIN or a CUSIP",
    "name": "the security's name, used where it has no symbol",
    "asset_class": "tells cash, currency trades and options from stocks",
    "settles_in": "where it says Shares, the amount is a value and no cash moves",
    "shares": "the number of shares",
    "price": "of one share",
    "amount": "the cash that moved, net of fees",
    "gross": "shares times price, where there is no amount",
    "fee": "commissions; all such columns add up",
    "tax": "taxes on a trade; all such columns add up",
    "exchanged": "in a currency exchange, the sum given",
    "received": "in a currency exchange, the sum received",
    "value": "of a position",
    "weight": "of a position, as a fraction or in percent",
    "currency": "of the row's money",
    "price_currency": "of the price, if it differs",
    "fee_currency": "of the fee, if it differs",
}
ACTIONS = {
    "buy": "shares come in and cash goes out, whatever the signs",
    "sell": "shares go out and cash comes in, whatever the signs",
    "trade": "a purchase or a sale, by the sign of the shares",
    "cancel": "undoes a trade, by the sign of the amount",
    "reinvest": "a purchase, and the dividend that paid for it unless that has its own row",
    "dividend": "income from a holding",
    "interest": "other income",
    "fee": "a charge, or its refund",
    "tax": "a tax, or its refund",
    "deposit": "the owner's cash or shares come in",
    "withdrawal": "the owner's cash or shares go out",
    "transfer": "a deposit or a withdrawal, by its sign",
    "cash": "the same, whatever shares the row names",
    "split": "the shares that a split adds, or below 0 takes away",
    "split_close": "the old shares that a split takes away",
    "merger": "shares or cash from a merger, a spin-off or a change of name",
    "exchange": "one side of a currency exchange",
    "sweep": "cash moves to or from the settlement fund",
    "ignore": "changes nothing",
    "option": "refused",
    "short": "refused",
    "margin": "refused",
}
_CURRENCIES = "USD|EUR|GBP|GBX|CHF|JPY|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RON|BGN|HKD|SGD|INR"
_NAMES_A_CURRENCY = re.compile(rf"(?<=\S)[ (]+({_CURRENCIES})\)?$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Layout:
    """One entry of brokers.toml, or a user's mapping file."""

    name: str
    columns: Mapping[str, Sequence[str]]
    """For each of the `ROLES`, its possible headings, the preferred first."""
    actions: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each of the `ACTIONS`, the words for it. The longest that fits a cell decides."""
    lists_positions: bool = False
    needs: Sequence[str] = ()
    """The roles by which the layout is recognised. "a/b" needs either."""
    unless: Sequence[str] = ()
    """Headings that rule it out."""
    currency: str = ""
    """Of money whose currency the file does not name."""
    date_format: str | None = None
    """Settles dates that could be read two ways."""
    signed: bool = True
    """Whether a charge is sure to be written below 0."""
    trades_alone: bool = False
    """Whether the export leaves out deposits, so that it cannot tell the cash."""
    splits_by_trades: bool = False
    """Whether a split shows as a sale of the old shares and a purchase of the new."""
    stray_commas: bool = False
    """Whether a decimal comma can turn up among decimal points."""
    rewrite: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a role, a regular expression and what replaces it in each cell."""
    overrides: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """A user's action words, which go before the broker's."""

    def find(self, role: str, headings: Sequence[str]) -> list[int]:
        """The positions of the columns that play a role, the preferred first."""
        return _find(self.columns.get(role, ()), headings)

    def fits(self, headings: Sequence[str]) -> bool:
        needs = (need.split("/") for need in self.needs)
        met = all(any(self.find(role, headings) for role in either) for either in needs)
        return met and not _find(self.unless, headings)

    def action(self, cell: str) -> str:
        """Which of the `ACTIONS` a cell names, or "" if none."""
        pattern, actions = self._action_words
        found = pattern.fullmatch(plain(cell))
        return actions[found.lastindex - 1] if found and found.lastindex else ""

    @cached_property
    def _action_words(self) -> tuple[re.Pattern[str], list[str]]:
        pairs = []
        for words in (self.overrides, self.actions, {action: [action] for action in ACTIONS}):
            found = [(word, action) for action in words for word in words[action]]
            pairs += sorted(found, key=lambda pair: -len(pair[0]))
        pattern = "|".join(f"({_pattern(word).pattern})" for word, _ in pairs)
        return re.compile(pattern), [action for _, action in pairs]


def currency_in(heading: str) -> str:
    """The currency that a heading such as "Total (GBP)" ends with, or ""."""
    found = _NAMES_A_CURRENCY.search(heading)
    return found[1].upper() if found else ""


def layouts_with(mapping: LayoutSpec | None) -> tuple[Layout, ...]:
    """The known layouts, after the user's own or with the user's action words added."""
    if mapping is None:
        return _known_layouts()
    source = "`layout`" if isinstance(mapping, Mapping) else str(mapping)
    entry = mapping if isinstance(mapping, Mapping) else _read_toml(Path(mapping).expanduser())
    own = _parse({"name": OWN, "signed": False, **entry}, source)
    known = tuple(replace(layout, overrides=own.actions) for layout in _known_layouts())
    if not own.columns:
        return known
    positions = not own.columns.keys() & {"action", "amount", "fee"} and not own.trades_alone
    return (replace(own, lists_positions=positions, needs=tuple(own.columns)), *known)


@cache
def _known_layouts() -> tuple[Layout, ...]:
    entries = _read_toml(Path(__file__).with_name("brokers.toml"))
    return tuple(
        replace(_parse(entry, "brokers.toml"), lists_positions=kind == "positions")
        for kind in ("transactions", "positions")
        for entry in entries[kind]
    )


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(
            f'{path} is not a mapping file: {error}. It holds lines such as buy = "Kauf" under '
            "[actions], in UTF-8."
        ) from None


def _parse(entry: Mapping[str, Any], source: str) -> Layout:
    types: dict[str, type] = dict.fromkeys(
        ("name", "needs", "unless", "currency", "date_format"), str
    )
    types |= dict.fromkeys(("signed", "trades_alone", "splits_by_trades", "stray_commas"), bool)
    types |= dict.fromkeys(("columns", "actions", "rewrite"), Mapping)
    keys: dict[str, Any] = {"columns": {}} | _checked(entry, types, "key", source)
    for key, value in keys.items():
        if not isinstance(value, types[key]):
            raise InputError(f"{source}: {key} cannot be {value!r}.")
    for key, known, noun in (("columns", ROLES, "column"), ("actions", ACTIONS, "kind of action")):
        given = _checked(keys.get(key, {}), known, noun, source)
        keys[key] = {name: _choices(words) for name, words in given.items()}
    keys |= {key: _choices(keys.get(key, [])) for key in ("needs", "unless")}
    return Layout(**keys)


def _checked(
    given: Mapping[str, Any], known: Iterable[str], noun: str, source: str
) -> dict[str, Any]:
    names = list(known)
    finder = Names(names, noun, f"a mapping file such as {source}")
    return {names[finder.find(key)]: value for key, value in given.items()}


def _choices(words: object) -> list[str]:
    return [
        str(word).strip() for word in (words if isinstance(words, list) else str(words).split("|"))
    ]


def _find(choices: Sequence[str], headings: Sequence[str]) -> list[int]:
    spellings = [_spellings(heading) for heading in headings]
    found = [
        position
        for choice in choices
        for position, forms in enumerate(spellings)
        if any(map(_pattern(choice).fullmatch, forms))
    ]
    return list(dict.fromkeys(found))


@lru_cache(4096)
def _spellings(heading: str) -> set[str]:
    return {plain(heading), plain(_NAMES_A_CURRENCY.sub("", heading))}


@cache
def _pattern(choice: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(plain, choice.split("*"))))
