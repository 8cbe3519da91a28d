"""Dates as people write them. Cells that look alike must all fit one spelling."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from itertools import permutations, product
from typing import Any, cast

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sansregret.arrays import Integers
from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.tables.ambiguity import Ambiguous
from sansregret.tables.cells import (
    COMPACT_DAY,
    DATE,
    MISSING,
    SERIAL_DAY,
    cells_of,
    matches,
    only_where,
    spellings_of,
    tidy,
)
from sansregret.tables.names import DATE_NAMES, plain

_ISO = "ISO8601"
_TIME = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?"
_ZONE = r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|GMT|([-+]\d\d(?::?\d\d)?))$"
_YEAR = r"(1[6-9]|2[01])\d\d"
_COMPACT_MONTH = rf"^{_YEAR}(0[1-9]|1[0-2])$"
# As seconds since 1970 these would lie after May 2030.
_COMPACT_HOUR = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d$"
# The formats that a cell's look settles. Most of these are dates only under a heading that says so.
_KNOWN_BY_LOOK = {
    _COMPACT_MONTH: "%Y%m",
    COMPACT_DAY: "%Y%m%d",
    rf"^{_YEAR}$": "%Y",
    rf"^{_YEAR}(0[1-9]|1[0-2])\d{{8}}$": "%Y%m%d%H%M%S",
    r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d[0-5]\d$": "%Y%m%d%H%M",
    _COMPACT_HOUR: "%Y%m%d%H",
    SERIAL_DAY: "D",
    r"^\d{9,10}(\.\d+)?$": "s",
    r"^\d{12,13}$": "ms",
    r"^\d{15,16}$": "us",
    r"^\d{18,19}$": "ns",
    r"^\d{4}-?Q": "Q",
    rf"^{_YEAR}[.,](0[1-9]|1[012])$": "M",  # Shiller's months
}
# Under such a heading, a spelling that is not known here must be refused, not passed over.
_ROUGHLY = r"\d\D+\d+\D+\d{4}|\d{4}\D+\d+\D+\d|[^\W\d].*\d{4}|^\d{4}-(\d$|[A-Za-z]{3})"
_LIKE_DATES = "|".join([*_KNOWN_BY_LOOK, _ROUGHLY, r"^\d{6}$|^\d{8}$"])
# The ways to write a day that one column can mix, as after a spreadsheet respelled some cells.
_FAMILIES = (
    r"^\d{4}[-/.]\d\d?[-/.]\d",
    SERIAL_DAY,
    COMPACT_DAY,
    *(rf"^\d\d?[{mark}]\d\d?[{mark}]\d" for mark in "/.-"),
    r"^\d\d?\.?[-/ ]?\pL{3}",
    r"^\pL{3,}\.?[-/ ]\d\d?\b",
)
# From 2001 to 2033. No price has 13 digits, but some other figures have 10.
_FINER_EPOCH = r"^1\d{9}(\d{3}){1,3}$"
_STAMP = rf"{_FINER_EPOCH}|^1\d{{9}}$|{_COMPACT_HOUR}"
# By its heading, the other digits that are dates in a table's first column.
_IN_FIRST_COLUMN = {"": f"{_STAMP}|{_COMPACT_MONTH}", "t": _STAMP, "ts": _STAMP}
# For a weekday, a day, a month and a year.
_DIRECTIVES = {"w": ["%a", "%A"], "d": ["%d"], "m": ["%m", "%b", "%B"], "y": ["%Y", "%y"]}
# Dates with no heading that says so stand among this many first or last columns.
_EDGES = 8, 2
_SAMPLE_ROWS = 20


def find_date_column(
    frame: pd.DataFrame, headings: Mapping[int, str], date_format: str | None
) -> int | None:
    """The position of the column that dates the rows, of those that have these `headings`."""
    positions, (first_few, last_few) = list(headings), _EDGES
    named = [position for position in positions if plain(headings[position]) in DATE_NAMES]
    edges = positions[:first_few] + positions[first_few:][-last_few:]
    first = [(k, _IN_FIRST_COLUMN.get(plain(headings[k]), _FINER_EPOCH)) for k in positions[:1]]
    sample_of = cache(lambda position: _sample(frame.iloc[:_SAMPLE_ROWS, position]))
    # The surest sign comes first.
    signs = [*product(named + edges, [DATE]), *product(named, [_LIKE_DATES]), *first]
    for position, pattern in *signs, *product(edges, [COMPACT_DAY]):
        if _mostly(sample_of(position), pattern):
            return position
    likely = named + positions[:1]
    return next((k for k in likely if date_format and _fits_any(sample_of(k), date_format)), None)


def holds_dates(column: "pd.Series[Any]", *, headed: bool = False) -> bool:
    """Whether its first cells are dates. Most digits are so only if it is `headed` like dates."""
    texts = (str(cell).strip().removesuffix(".0") for cell in column.dropna().head(_SAMPLE_ROWS))
    sample = pa.array([text for text in texts if text.lower() not in MISSING], pa.string())
    return _mostly(sample, f"{DATE}|{_LIKE_DATES if headed else COMPACT_DAY}")


def is_time_of_day(column: "pd.Series[Any]") -> bool:
    return column.dtype.kind != "f" and _mostly(_sample(column), rf"^{_TIME}$")


def read_dates(
    cells: pa.Array,
    date_format: str | None,
    place: Callable[[int], str],
    usual_format: str | None = None,
) -> pd.DatetimeIndex:
    """The dates of a column. It raises `Ambiguous` if they could be read in two ways.

    Args:
        cells: Text, numbers or timestamps.
        date_format: The spelling that the user gave, if any.
        place: Names a row in a message.
        usual_format: The spelling that settles an ambiguity, if the file's source is known.
    """
    if pa.types.is_timestamp(cells.type) and not cells.null_count:
        moments = pd.DatetimeIndex(cells.to_pandas())
        return moments.tz_localize(None) if _are_days(moments.tz_localize(None)) else moments
    spellings, codes = spellings_of(cells)
    spellings = _spelled(spellings)
    if spellings.null_count:
        row = int(np.argmax(np.asarray(spellings.is_null())[codes]))
        raise InputError(f"{place(row)}: the date is missing. Fill it in, or remove the row.")

    def quote(spelling: Any) -> str:
        return f"{place(int(np.argmax(codes == spelling)))}: '{spellings[spelling]}'"

    local = pc.replace_substring_regex(spellings, _ZONE, r"\1")
    families, parts = _families(local), []
    for members in families:
        readings = _readings(local.take(members), date_format, usual_format)
        dates, *rivals = readings.values()
        if dates.hasnans:
            raise InputError(
                f"{quote(members[dates.isna().argmax()])} is not a date, or is spelled unlike "
                "the others. Correct it, remove the row, or give the spelling of all the dates, "
                'as in `date_format="%d/%m/%Y"`.'
            )
        if rivals:
            first = int(np.argmax(rivals[0] != dates))
            days = {form: show_date(each[first]) for form, each in readings.items()}
            cell, row = members[first], int(np.argmax(codes == members[first]))
            options = " or ".join(f'`date_format="{form}"` for {days[form]}' for form in days)
            message = f"{quote(cell)} is ambiguous, and no other row settles it. Give {options}."
            raise Ambiguous(message, "date_format", days, row, str(spellings[cell]))
        parts.append(dates)
    dates = pd.DatetimeIndex(parts[0].append(parts[1:]))[np.concatenate(families).argsort()]
    # A spreadsheet that expects the month first turns 02/01 into 1 February, and leaves 13/01.
    parted = any(a.day.max() <= 12 < b.day.min() for a, b in permutations(parts, 2))
    if parted and not (dates.is_monotonic_increasing or dates.is_monotonic_decreasing):
        raise InputError(
            f"{quote(np.argmax(dates.day <= 12))} is spelled unlike the days after the 12th, so a "
            "spreadsheet may have swapped its day and month. Use the file as it was before a "
            "spreadsheet saved it, or spell all the dates alike."
        )
    return _in_zones(dates, spellings, quote).take(codes)


def _in_zones(
    dates: pd.DatetimeIndex, spellings: pa.Array, quote: Callable[[Any], str]
) -> pd.DatetimeIndex:
    """In UTC, if the spellings of these local times end in zones."""
    zoned = matches(spellings, _ZONE)
    if not zoned.any() or _are_days(dates):
        return dates
    if not zoned.all():
        odd = np.argmax(zoned == (zoned.mean() < 0.5))
        verb = "has a" if zoned[odd] else "has no"
        raise InputError(f"{quote(odd)} {verb} time zone, unlike others. Write them alike.")
    midnights = pc.replace_substring_regex(spellings, f".*{_ZONE}", r"2000-01-01T00:00\2")
    return (dates + (_parse(midnights, _ISO) - pd.Timestamp("2000-01-01"))).tz_localize("UTC")


def _are_days(local: pd.DatetimeIndex) -> bool:
    """Daily data keeps its local days, so that files from different exchanges line up."""
    return bool((local == local.normalize()).all())


def _families(spellings: pa.Array) -> list[Integers]:
    """The positions of the cells that look alike. All are one family unless each is a day."""
    families = []
    for pattern in _FAMILIES:
        if len(members := np.flatnonzero(matches(spellings, pattern))):
            families.append(members)
        if sum(map(len, families)) == len(spellings) > 0:
            return families
    return [np.arange(len(spellings))]


def _readings(
    texts: pa.Array, date_format: str | None, usual_format: str | None
) -> dict[str, pd.DatetimeIndex]:
    """The different readings that fit every cell, by format, or else the one that fits most."""
    tried = {form: _parse(texts, form) for form in _forms(texts, date_format)}
    fitting: dict[str, pd.DatetimeIndex] = {}
    for form, dates in tried.items():
        if not dates.hasnans and not any(map(dates.equals, fitting.values())):
            fitting[form] = dates
    if not fitting:
        return dict([min(tried.items(), key=lambda item: np.count_nonzero(item[1].isna()))])
    usual = [form for form in fitting if usual_format and _order(form) == _order(usual_format)]
    return {form: fitting[form] for form in usual or fitting}


def _order(form: str) -> list[str]:
    """The order of day, month and year in a format."""
    return re.findall("%([dmy])", form.replace("%Y", "%y"))


def _fits_any(sample: pa.Array, form: str) -> bool:
    with suppress(ValueError, re.error):
        if "%" in form or form == _ISO:
            return bool(_parse(sample, form).notna().any())
    raise InputError(f"`date_format` takes a spelling like %d/%m/%Y, not '{form}'.")


def _forms(spellings: pa.Array, date_format: str | None) -> list[str]:
    """The formats worth trying, as the first cells suggest them."""
    sample = spellings[:_SAMPLE_ROWS]
    # One option serves all the files of a command, and some cells may not need it.
    if date_format is not None and _fits_any(sample, date_format):
        return [date_format]
    for pattern, form in _KNOWN_BY_LOOK.items():
        if _mostly(sample, pattern):
            return [form]
    if _mostly(sample, r"^\d{4}[-/.]\d\d?[-/.]|^\d{8}[T ]") and not _mostly(sample, "[AP]M$"):
        return [_ISO]
    forms = [form for text in sample[:3].to_pylist() for form in _templates(text)]
    return list(dict.fromkeys(forms)) or [_ISO]


def _templates(text: str) -> list[str]:
    """The formats that fit `text`, of those that have their fields in a customary order."""
    day, ending = text, ""
    if clock := re.search(rf"(T|,? +){_TIME}", text):
        day, (gap, seconds, fraction, half) = text[: clock.start()], clock.groups("")
        ending = gap + ("%I" if half else "%H") + ":%M" + (seconds and ":%S") + (fraction and ".%f")
        ending += half and half[:-2] + "%p"
    opening, *marks = re.split(r"\d+|[A-Za-z]+", day.replace("%", ""))
    orders = ["my", "ym", "dmy", "mdy", "wdmy", "wmdy"]
    if re.search(r"^(\D+ )?\d{4}|^\d\d-\d\d-\d\d$", day):
        orders += ["ymd", "wymd"]
    forms = (
        opening + "".join(map(str.__add__, directives, marks))
        for order in orders
        if len(order) == len(marks)
        for directives in product(*(_DIRECTIVES[field] for field in order))
    )
    return [form + ending for form in forms if _fits_any(pa.array([day]), form)]


def _parse(texts: pa.Array, form: str) -> pd.DatetimeIndex:
    """NaT where a cell does not fit. A month, a quarter or a year stands for its last day."""
    if form in ("D", "s", "ms", "us", "ns"):  # days as a spreadsheet counts them, or since 1970
        counts = pd.to_numeric(texts.to_pandas(), errors="coerce")
        origin, precision = ("1899-12-30", "s") if form == "D" else ("unix", "us")
        moments = pd.to_datetime(counts, unit=cast(Any, form), origin=origin, errors="coerce")
        return pd.DatetimeIndex(moments).round(precision).as_unit("us")
    if form == "Q":
        quarters = only_where(matches(texts, r"^\d{4}-?Q[1-4]$"), texts).to_pylist()
        return pd.PeriodIndex(quarters, freq="Q").to_timestamp(how="end").normalize()
    if form == "M":  # A spreadsheet shows October 2020 as 2020.1.
        octobers = pc.replace_substring_regex(pc.replace_substring(texts, ",", "."), r"\.1$", ".10")
        return _parse(only_where(matches(octobers, r"\.\d\d$"), octobers), "%Y.%m")
    form = re.sub(" ?(%z|Z)$", "", form)  # Zones are taken off beforehand.
    moments = pd.to_datetime(texts.to_pandas(), format=form, errors="coerce", utc=True)
    dates = pd.DatetimeIndex(moments).tz_localize(None)
    if "%y" in form:
        # Python puts 62 in 2062, but a table of history means 1962.
        ahead = dates.year > pd.Timestamp.now().year + 10
        dates = dates.where(~ahead, dates - pd.DateOffset(years=100))
    if form != _ISO and not re.search("%[djwu]", form):
        dates += pd.offsets.MonthEnd(0) if re.search("%[mbB]", form) else pd.offsets.YearEnd(0)
    return dates


def _sample(column: "pd.Series[Any]") -> pa.Array:
    return _spelled(cells_of(column.head(_SAMPLE_ROWS))).drop_null()


def _spelled(cells: pa.Array) -> pa.Array:
    """As tidy text, with long whole numbers as bare digits, since they may be dates."""
    if pa.types.is_floating(cells.type):
        with suppress(pa.ArrowInvalid):
            cells = cells.cast(pa.int64())
    texts = pc.replace_substring_regex(tidy(cells), r"^(\d{8,})[.,]0$", r"\1")
    grouped = matches(texts, r"^\d{1,3}([,. \x{a0}\x{202f}]\d{3}){2,}$")
    if not grouped.any():
        return texts
    return pc.if_else(grouped, pc.replace_substring_regex(texts, r"\D", ""), texts)


def _mostly(sample: pa.Array, pattern: str) -> bool:
    found = [re.search(pattern, text) is not None for text in sample.to_pylist()]
    return 2 * sum(found) >= len(found) > 0
