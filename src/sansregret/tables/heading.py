"""Find the column names among the first rows, under any title and above any units."""

import re
from collections import Counter
from collections.abc import Sequence

from sansregret.tables.cells import COMPACT_DAY, Look, look_of
from sansregret.tables.names import DATE_NAMES, Label, plain
from sansregret.tables.rectangle import Row

HEAD_ROWS = 100
# What yfinance calls its two heading rows.
_LEVEL_NAMES = {"price", "ticker"}
_JUDGED_AT_EACH_EDGE = 15


def find_heading(head: Sequence[Row]) -> tuple[list[Label], int]:
    """The labels of the columns, or [] if they have none, and the row at which the data starts."""
    fullest = max(map(_filled, head))
    headings: list[int] = []
    undated: tuple[list[int], int] | None = None
    first_number = None
    for position, row in enumerate(head):
        looks = _looks(row)
        dated = looks[Look.DATE] or (re.match(COMPACT_DAY, row[0]) and looks[Look.NUMBER] > 1)
        if position and _name_two_levels(head[position - 1], row):
            headings.append(position)
        elif dated and looks[Look.NUMBER]:
            # A date beside a number is the surest sign of data: it overrules the rest.
            corner = position and not head[position - 1][0] and _filled(head[position - 1]) > 1
            return _choose(head, headings or ([position - 1] if corner else []), position)
        elif looks[Look.NUMBER] and headings and not _starts_with_date_name(row):
            undated = undated or (headings.copy(), position)
            if undated[1] + 5 < position:
                break
        elif 2 * _filled(row) > fullest and (
            _is_heading(head, position, looks)
            or (not headings and _numbers_columns(head, position))
        ):
            headings.append(position)
        elif looks[Look.NUMBER] and first_number is None:
            first_number = position
    if undated:
        return _choose(head, *undated)
    return _choose(head, headings if first_number is None else [], first_number or 0)


def _choose(head: Sequence[Row], headings: list[int], data: int) -> tuple[list[Label], int]:
    if not headings:
        return [], data
    last = headings[-1]
    # An apostrophe keeps a spreadsheet from running a name as a formula, and is no part of it.
    rows = [[re.sub(r"^'(?=[-+=@])", "", cell) for cell in row] for row in head[: last + 1]]
    top, upper, lower = [[], [], *rows][-3:]
    labels: list[Label] = list(lower)
    if upper and _name_two_levels(upper, lower):
        labels = _in_two_levels(upper, lower)
    elif last - 1 in headings and _distinct(upper) and _beats(upper, lower):
        labels = list(upper)
    elif not _distinct(lower) and _filled(upper) > 1:
        labels = _in_two_levels(upper, lower)
        # Bloomberg describes each field on a row between the tickers and the fields.
        if not _distinct(labels) and _filled(top) > 1:
            labels = _in_two_levels(top, lower)
    # Under two levels, pandas names the dates on a row of their own.
    below = head[last + 1] if last < data - 1 else [""]
    if _starts_with_date_name(below) and not any(below[1:]):
        labels[0] = below[0]
    return _over_unnamed_dates(labels, head[data:]), last + 1


def _over_unnamed_dates(labels: list[Label], rows: Sequence[Row]) -> list[Label]:
    """R writes no heading at all, not even an empty one, above its dates."""
    if not rows or len(rows[0]) != len(labels) + 1 or look_of(rows[0][0]) is not Look.DATE:
        return labels
    named = not labels[0] or "dat" in str(labels[0]).lower()
    return labels if named or not any(row[-1] for row in rows) else ["", *labels]


def _name_two_levels(upper: Row, lower: Row) -> bool:
    return {plain(upper[0]), plain(lower[0])} == _LEVEL_NAMES


def _beats(upper: Row, lower: Row) -> bool:
    """Whether the lower of two headings only gives units, or repeats one ticker."""
    merged = any(below and not above for above, below in zip(upper[1:], lower[1:], strict=False))
    return (not _distinct(lower) and not merged) or (_starts_with_date_name(upper) and not lower[0])


def _in_two_levels(upper: Row, lower: Row) -> list[Label]:
    labels: list[Label] = []
    group = ""
    for position, name in enumerate(lower):
        # A merged cell names only the first column of its group.
        group = "".join(upper[position : position + 1]) or group
        labels.append((group, name) if name else "")
    return labels


def _is_heading(head: Sequence[Row], position: int, looks: Counter[Look]) -> bool:
    row = head[position]
    if row[0].startswith("# "):
        return False
    if looks[Look.DATE]:
        # Dates that run across: a heading, so that the table is refused for what it is. A name
        # with a start and an end looks the same, but has other dates around it.
        across = looks[Look.DATE] > 1 and looks[Look.DATE] >= looks.total() - 1
        around = [*head[:position][-1:], *head[position + 1 : position + 6]] if across else []
        near = sum(map(_looks, around), Counter[Look]())
        return near[Look.NUMBER] > 0 and not near[Look.DATE]
    names = row if row[0] else row[1:]
    numbered_by_pandas = len(names) > 1 and names == [str(k) for k in range(len(names))]
    mostly_words = looks[Look.WORD] > looks[Look.NUMBER]
    return mostly_words or numbered_by_pandas or _starts_with_date_name(row)


def _numbers_columns(head: Sequence[Row], position: int) -> bool:
    """Whether a row like "actual,1,2,3" is a heading: a word in it stands above a value."""
    row, below = head[position], next((row for row in head[position + 1 :] if any(row)), [])
    whole = all(cell.isdecimal() for cell in row if look_of(cell) is not Look.WORD and cell)
    pairs = {(look_of(upper), look_of(lower)) for upper, lower in zip(row, below, strict=False)}
    above_value = bool(pairs & {(Look.WORD, Look.NUMBER), (Look.WORD, Look.DATE)})
    return whole and above_value and _distinct(row) and len(row) == len(below)


def _looks(row: Row) -> Counter[Look]:
    cells = [cell for cell in row if cell]
    del cells[_JUDGED_AT_EACH_EDGE:-_JUDGED_AT_EACH_EDGE]
    return Counter(map(look_of, cells))


def _filled(row: Row) -> int:
    """The number of cells in use. An empty corner counts, since dates often go unnamed."""
    count = len(row) - row.count("")
    return count + (count > 0 and not row[0])


def _starts_with_date_name(row: Row) -> bool:
    return plain(row[0]) in DATE_NAMES


def _distinct(row: Sequence[Label]) -> bool:
    names = [cell for cell in row if cell]
    return len(set(names)) == len(names)
