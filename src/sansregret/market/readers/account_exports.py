"""A broker's export that was given in place of prices."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sansregret.display import without_numbers
from sansregret.errors import InputError
from sansregret.market.readers import fields
from sansregret.tables import plain, read_rectangle, table_stem
from sansregret.tables.heading import HEAD_ROWS
from sansregret.tables.long import ASSET_NAMES

_QUANTITY = re.compile(
    r"(total)?(quantity|qty)(\w*)|(noof|numberof)?(shares|units)"
    r"|anzahl|stück|aantal|antall?|quantité|quantità|cantidad|quantidade"
)
_ACTION = re.compile(r"action|side|(transaction|activity|trans)(type|code)|type?|description")
_SUM = re.compile(r"(net|gross|total)?amount\w{0,3}|proceeds|betrag|belopp|commission|fees?")
_OWNERS_OWN = re.compile(r"(account|client|order)(number|no|id)|idordine|saldo|costbasis\w*")
# Files of prices are often named by a code: 600519, sh600519, 7203.T.
_CODE = re.compile(r"[A-Za-z]{0,2}\.?\d{4,6}([._][A-Za-z]+)?")


def refuse_export(file: Path, headings: Iterable[object]) -> None:
    """Refuse the headings of trades or holdings, unless a close is among them."""
    names = {plain(heading) for heading in headings}
    if names & {*fields.CLOSES, *fields.ADJUSTED, *fields.MARKET_ONLY}:
        return
    if names.isdisjoint((*ASSET_NAMES, *fields.PRICES)):
        names.discard("shares")  # as in a table of shares, bonds and gold
    quantity, action, money, own = (
        any(map(pattern.fullmatch, names)) for pattern in (_QUANTITY, _ACTION, _SUM, _OWNERS_OWN)
    )
    if quantity or own or (action and money):
        raise InputError(
            f"{without_numbers(file.name)} looks like an account's transactions or holdings, and "
            "not like prices. To audit the account, give it to `sansregret audit` before the "
            'prices. If it does hold prices, give `kind="prices"`.'
        ) from None


def refuse_unread_export(file: Path, sheet: str | int | None) -> None:
    """The same for a file in which no table was found: any of its first rows may be a heading."""
    rows: list[list[str]] = []
    if not file.is_file():  # a pipe can be read only once
        return
    with suppress(InputError):
        rows = read_rectangle(file, sheet).rows(range(HEAD_ROWS))
    for row in rows:
        if sum(map(bool, row)) > 1 and not any(re.match(r"\W?\d", cell) for cell in row):
            refuse_export(file, row[1:])  # The first cell of a row of units says "Units".


def without_account_number(message: str, file: Path) -> str:
    """A refusal of a file that may be an export in an unknown layout, named after its account."""
    if _CODE.fullmatch(table_stem(file) or file.stem):
        return message
    return message.replace(file.name, without_numbers(file.name))
