"""Exports in JSON or XML, as the tables that the same brokers write in CSV."""

import json
import re
from collections import defaultdict
from operator import itemgetter
from pathlib import Path
from xml.parsers import expat

import numpy as np
import pandas as pd

from sansregret.accounts.importers.brokers import declared_layouts
from sansregret.errors import InputError
from sansregret.tables.rectangle import Rectangle, rectangle_of

_MARKS = {".xml": rb"<FlexQueryResponse", ".json": rb'"BrokerageTransactions"|^[^{]*\[\s*\{'}
# The elements of an Interactive Brokers Flex query that move shares or cash, or state them.
_FUNDS, _POSITIONS = "StatementOfFundsLine", "OpenPosition"
_MOVING = ("Trade", "Order", "CashTransaction", _FUNDS, "CorporateAction", "Transfer")
_STATING = (_POSITIONS, "CashReportCurrency")
# Others that move them too are not read, and count only by way of one of those.
_COVERED_BY = {
    **dict.fromkeys(("Cash Settlement", "SalesTax", "DebitCardActivity"), _FUNDS),
    "StockGrantActivity": _POSITIONS,
}
# Without these, a table would lose its cash, or pass for another.
_NEEDED = {"CorporateAction": {"actionDescription", "proceeds"}, "Transfer": {"cashTransfer"}}
# Any other attribute is spelt as its heading in CSV is, but for case and punctuation.
_FLEX_HEADINGS = {
    "accountId": "ClientAccountID",
    "currency": "CurrencyPrimary",
    "assetCategory": "AssetClass",
}


class EmptyExport(Exception):
    """It lists nothing, as that of a quiet year does."""


def is_export(path: Path) -> bool:
    """Whether a file in a folder is one of these, and not some other JSON or XML."""
    if (mark := _MARKS.get(path.suffix.lower())) is None or not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.search(mark, file.read(2000).replace(b"\0", b"")))  # as UTF-16 has them


def json_table(path: Path) -> pd.DataFrame | None:
    """The file's only list of records, as Schwab writes it. None for any other file."""
    if path.suffix.lower() != ".json":
        return None
    try:
        content = json.loads(Path(path).read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as JSON: {error}.") from None
    parts = content.values() if isinstance(content, dict) else [content]
    lists = [part for part in parts if isinstance(part, list)]
    if lists and not any(lists):
        raise EmptyExport
    lists = list(filter(None, lists))
    if len(lists) != 1 or not all(map(_is_record, lists[0])):
        return None
    return pd.DataFrame(lists[0], dtype=object).replace("", None)


def flex_tables(path: Path) -> Rectangle | None:
    """The tables of a Flex query in XML, one under another. None for any other file."""
    if path.suffix.lower() != ".xml":
        return None
    tables = _flex_rows(path)
    if "Trade" in tables:
        tables.pop("Order", None)  # which are the same trades, added up
    for element, cover in _COVERED_BY.items():
        if tables.pop(element, None) and cover not in tables:
            section = "Statement of Funds" if cover == _FUNDS else "Open Positions"
            raise InputError(f"{path} has rows of {element}. Add {section} to the query for them.")
    rows, lines = [], []
    for element, table in filter(itemgetter(1), tables.items()):
        keys = list(dict.fromkeys(key for _, row in table for key in row))
        headings = [_FLEX_HEADINGS.get(key, key) for key in keys]
        needed = element in _MOVING and not (element == _FUNDS and "CashTransaction" in tables)
        if needed and not (_NEEDED.get(element, set()) <= set(keys) and _is_readable(headings)):
            raise InputError(
                f"{path}, line {table[0][0]}: the rows of {element} lack a field that is needed. "
                "Select all of its fields in the query."
            )
        rows.append(headings)
        rows += ([row.get(key, "") for key in keys] for _, row in table)
        lines += [table[0][0] - 1, *(line for line, _ in table)]
    if not rows and is_export(Path(path)):
        raise EmptyExport
    if not rows:
        return None
    cells = rectangle_of(rows, str(path))
    # Where rows share a line, as in a file with no line breaks, they keep their own count.
    return cells._replace(lines=np.array(lines)) if len(set(lines)) == len(lines) else cells


def _flex_rows(path: Path) -> dict[str, list[tuple[int, dict[str, str]]]]:
    """For each kind of element, the line and the attributes of each one."""
    parser, tables, account = expat.ParserCreate(), defaultdict(list), dict[str, str]()

    def add(element: str, attributes: dict[str, str]) -> None:
        if element == "FlexStatement":
            account["accountId"] = attributes.get("accountId", "")
        if element == "OptionEAE":
            element = attributes.get("transactionType", "")
        if account and element in (*_MOVING, *_STATING, *_COVERED_BY):
            tables[element].append((parser.CurrentLineNumber, account | attributes))
        elif element == "OpenPositions":
            tables.setdefault(_POSITIONS, [])  # even with no rows, it says what is held

    parser.StartElementHandler = add
    try:
        parser.Parse(Path(path).read_bytes(), True)
    except (OSError, ValueError, LookupError, expat.ExpatError) as error:
        raise InputError(f"{path} cannot be read as XML: {error}.") from None
    return tables


def _is_readable(headings: list[str]) -> bool:
    own = (layout for layout in declared_layouts() if layout.name == "Interactive Brokers")
    return any(layout.lists == "transactions" and layout.fits(headings) for layout in own)


def _is_record(item: object) -> bool:
    return isinstance(item, dict) and not any(isinstance(x, dict | list) for x in item.values())
