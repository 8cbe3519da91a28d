"""thinkorswim."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from sansregret.accounts.importers.drafts import draft_rows
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend, within
from sansregret.accounts.schema import of_kind

# Its sign, and the ticker, the expiry, the strike and the type of its first leg.
_FIRST_LEG = re.compile(
    r"([+-])[\d,]+ .*?([A-Z./]+) \d+ (?:\(\w+\) )?(\d+ [A-Z]{3} \d\d)\b"
    r".*? ([\d.]+)[\d./]* (CALL|PUT)"
)


def cash_balance(section: Section) -> pd.DataFrame:
    """An option or a spread reads as in BOT +2 VERTICAL ALFA 100 19 JAN 24 50/55 CALL @1.20."""
    rows = draft_rows(section)
    contracts = within(rows["detail"], r"(?:BOT|SOLD) [+-][\d,]+ ([^@]* (?:CALL|PUT)\b[^@]*) @")
    with_stock = within(contracts, r"((?:CALL|PUT)/(?!CALL|PUT))") != ""  # which never expires
    options = (contracts != "") & ~with_stock
    amend(rows, options, symbol=contracts, asset_class="option")
    closing_legs = _closing_legs(section)
    legs = zip(section.text("date"), map(_FIRST_LEG.search, rows["detail"]), strict=True)
    closing = [leg is not None and (day, *leg.groups()) in closing_legs for day, leg in legs]
    amend(rows, options & np.array(closing, bool), kind="option", word="to close")
    amend(rows, of_kind(rows, "sweep"), cash_balance=np.nan)  # which is off until its twin
    return rows


def _closing_legs(section: Section) -> set[tuple[str, ...]]:
    """Only the statement's trade history tells that a trade closes a position from before it."""
    closing, unopened = set(), Counter[tuple[str, ...]]()
    for table in (table for table in section.siblings if table.headed("Exec Time")):
        headings, day = ("Exec Time", "Pos Effect", "Qty", "Symbol", "Exp", "Strike", "Type"), ""
        for time, effect, count, *contract in zip(*map(table.text_under, headings), strict=True):
            day = time.partition(" ")[0] or day  # a spread's further legs have no time
            contracts = int(re.sub(r"\D", "", count) or 0)
            unopened[tuple(contract)] += contracts if effect == "TO CLOSE" else -contracts
            if effect == "TO CLOSE":
                closing.add((day, "-" if count.startswith("-") else "+", *contract))
    return {leg for leg in closing if unopened[leg[2:]] > 0}
