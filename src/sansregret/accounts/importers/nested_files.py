"""Exports in JSON or XML, as the tables that the same brokers write in CSV."""

import json
from collections import defaultdict
from pathlib import Path
from xml.parsers import expat

import numpy as np
import pandas as pd

from sansregret.errors import InputError
from sansregret.tables.rectangle import Rectangle, rectangle_of

SUFFIXES = (".json", ".xml")
# The elements of an Interactive Brokers Flex query that move or state shares or cash.
_FLEX_ROWS = (
    *("Trade", "Order", "CashTransaction", "StatementOfFundsLine", "CorporateAction"),
    *("Transfer", "OpenPosition", "CashReportCurrency"),
)
# Any other attribute is spelt as its heading in CSV is, but for case and punctuation.
_FLEX_HEADINGS = {
    "accountId": "ClientAccountID",
    "currency": "CurrencyPrimary",
    "assetCategory": "AssetClass",
}


def json_table(path: Path) -> pd.DataFrame | None:
    """The file's only list of records, as Schwab writes it. None for any other file."""
    if path.suffix.lower() != ".json":
        return None
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path} cannot be read as JSON: {error}.") from None
    parts = content.values() if isinstance(content, dict) else [content]
    lists = [part for part in parts if isinstance(part, list) and part]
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
    rows, lines = [], []
    for table in tables.values():
        keys = list(dict.fromkeys(key for _, row in table for key in row))
        rows.append([_FLEX_HEADINGS.get(key, key) for key in keys])
        rows += ([row.get(key, "") for key in keys] for _, row in table)
        lines += [table[0][0] - 1, *(line for line, _ in table)]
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
        elif element in _FLEX_ROWS and account:
            tables[element].append((parser.CurrentLineNumber, account | attributes))

    parser.StartElementHandler = add
    try:
        parser.Parse(path.read_bytes(), True)
    except (OSError, ValueError, LookupError, expat.ExpatError) as error:
        raise InputError(f"{path} cannot be read as XML: {error}.") from None
    return tables


def _is_record(item: object) -> bool:
    return isinstance(item, dict) and not any(isinstance(x, dict | list) for x in item.values())
