"""Dates as people write them. Cells that look alike must all fit one spelling."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import product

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
    DATE_NAMES,
    SERIAL_DAY,
    TIME,
    matches,
    only_where,
    spellings_of,
    tidy,
)
from sansregret.tables.names import plain

_ISO = "ISO8601"
_OFFSET = r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$"
_MIDNIGHT = r"[T ]0?0:00(:00(\.0+)?)? ?[-+A-Z]"
_YEAR_MONTH = r"(1[6-9]|2[01])\d\d(0[1-9]|1[0-2])"
_COMPACT_MONTH = rf"^{_YEAR_MONTH}$"
# As seconds since 1970 these would lie after May 2030.
_COMPACT_HOUR = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d$"
# Shiller's months: a spreadsheet shows October 2020 as 2020.1.
_DECIMAL_MONTH = r"^(1[6-9]|2[01])\d\d[.,](0[1-9]|1[012]?)$"
# Most of these are dates only under a heading that says so.
_DIGITS_ONLY = {
    _COMPACT_MONTH: "%Y%m",
    COMPACT_DAY: "%Y%m%d",
    r"^(1[6-9]|2[01])\d\d$": "%Y",
    rf"^{_YEAR_MONTH}\d{{8}}$": "%Y%m%d%H%M%S",
    r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d[0-2]\d[0-5]\d$": "%Y%m%d%H%M",
    _COMPACT_HOUR: "%Y%m%d%H",
    SERIAL_DAY: "D",
    r"^\d{9,10}(\.\d+)?$": "s",
    r"^\d{12,13}$": "ms",
    r"^\d{15,16}$": "us",
    r"^\d{18,19}$": "ns",
}
# Under such a heading, a spelling that is not known here must be refused, not passed over.
_LIKE_DATES = "|".join(
    [*_DIGITS_ONLY, r"\d\D+\d+\D+\d{4}|\d{4}\D+\d+\D+\d|\pL.*\d{4}|^\d{6}$|^\d{8}$"]
)
# The ways to write a day that one column can mix, as after a spreadsheet respelled some cells.
_FAMILIES = (
    r"^\d{4}[-/.]\d\d?[-/.]\d",
    SERIAL_DAY,
    COMPACT_DAY,
    *(rf"^\d\d?[{mark}]\d\d?[{mark}]\d" for mark in "/.-"),
    r"^\d\d?\.?[-/ ]?\pL{3}",
    r"^\pL{3,}\.?[-/ ]\d\d?\b",
)
_COUNTED_FROM = {"D": "1899-12-30"} | dict.fromkeys(("s", "ms", "us", "ns"), "1970-01-01")
# From 2001 to 2033. No price has 13 digits, but some other figures have 10.
_EPOCH_SECONDS, _FINER_EPOCH = r"^1\d{9}$", r"^1\d{9}(\d{3}){1,3}$"
# Dates with no heading that says so stand among this many first or last columns.
_EDGES = 8, 2
_SAMPLE_ROWS = 20


def find_date_column(
    labels: Sequence[str], columns: Sequence[pa.Array], date_format: str | None
) -> int | None:
    """The position of the column that dates the rows. Labels are "" where there is none."""
    named = [position for position, label in enumerate(labels) if plain(label) in DATE_NAMES]
    first = named[0] if named else 0
    if columns and pa.types.is_timestamp(columns[first].type) and not columns[first].null_count:
        return first
    if not columns:
        return None
    everywhere, (first_few, last_few) = list(range(len(columns))), _EDGES
    edges = everywhere[:first_few] + everywhere[first_few:][-last_few:]
    unnamed = [COMPACT_DAY, _FINER_EPOCH]
    if plain(labels[0]) in ("", "t", "ts"):
        unnamed += [_EPOCH_SECONDS, _COMPACT_HOUR]
    if not labels[0]:
        unnamed.append(_COMPACT_MONTH)
    # The surest sign comes first.
    signs = (named + edges, DATE), (named, _LIKE_DATES), ([0], "|".join(unnamed))
    for positions, pattern in *signs, (edges, COMPACT_DAY):
        for position in positions:
            if _mostly(_sample(columns[position]), pattern):
                return position
    for position in (*named, 0):
        sample = _sample(columns[position])
        if (position in named and _are_decimal_months(sample)) or _fits_any(sample, date_format):
            return position
    return None


def is_time_of_day(cells: pa.Array) -> bool:
    if pa.types.is_floating(cells.type):
        return False
    return _mostly(_sample(cells), rf"^{TIME}( ?[AaPp][Mm])?$")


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
        return _without_idle_zone(pd.DatetimeIndex(cells.to_pandas()))
    spellings, codes = spellings_of(cells)
    spellings = _spelled(spellings)
    if spellings.null_count:
        row = int(np.argmax(np.asarray(spellings.is_null())[codes]))
        raise InputError(f"{place(row)}: the date is missing. Fill it in, or remove the row.")

    def quote(spelling: int) -> tuple[str, int, str]:
        row, cell = int(np.argmax(codes == spelling)), spellings[spelling].as_py()
        return f"{place(row)}: '{cell}'", row, cell

    def read(members: Integers) -> pd.DatetimeIndex:
        readings = _readings(spellings.take(members), date_format, usual_format)
        dates, *rivals = readings.values()
        if dates.hasnans:
            raise InputError(
                f"{quote(members[dates.isna().argmax()])[0]} is not a date, or is spelled unlike "
                'the others. Correct it, or give the spelling, as in `date_format="%d/%m/%Y"`.'
            )
        if not rivals:
            return dates
        first = int(np.argmax(rivals[0] != dates))
        meanings = {form: show_date(each[first]) for form, each in readings.items()}
        quoted, row, cell = quote(members[first])
        options = " or ".join(f'`date_format="{form}"` for {day}' for form, day in meanings.items())
        message = f"{quoted} is ambiguous, and no other row settles it. Give {options}."
        raise Ambiguous(message, "date_format", meanings, row, cell)

    zoned = matches(spellings, _OFFSET)
    if not zoned.all() and not matches(spellings.filter(zoned), _MIDNIGHT).all():
        odd = int(np.argmax(zoned == (zoned.mean() < 0.5)))
        verb = "has a" if zoned[odd] else "has no"
        raise InputError(f"{quote(odd)[0]} {verb} time zone, unlike others. Write them alike.")
    families = _families(spellings)
    parts = [read(members) for members in families]
    dates = pd.DatetimeIndex(parts[0].append(parts[1:]))[np.concatenate(families).argsort()]
    if (swapped := _swapped_by_spreadsheet(dates, families)) is not None:
        raise InputError(
            f"{quote(swapped)[0]} is spelled unlike the days after the 12th, so a spreadsheet may "
            "have swapped its day and month. Use the file as it was before a spreadsheet saved "
            "it, or spell all the dates alike."
        )
    return dates.take(codes)


def _families(spellings: pa.Array) -> list[Integers]:
    """The positions of the cells that look alike. All are one family unless each is a day."""
    families = []
    for pattern in _FAMILIES:
        if len(members := np.flatnonzero(matches(spellings, pattern))):
            families.append(members)
        if sum(map(len, families)) == len(spellings) > 0:
            return families
    return [np.arange(len(spellings))]


def _swapped_by_spreadsheet(dates: pd.DatetimeIndex, families: list[Integers]) -> int | None:
    """A spreadsheet that expects the month first turns 02/01 into 1 February, and leaves 13/01.

    Its mark is a family with no day after the 12th, beside one with no other, out of order.
    """
    if len(families) != 2 or dates.is_monotonic_increasing or dates.is_monotonic_decreasing:
        return None
    early = np.flatnonzero(dates.day <= 12)
    if not any(np.array_equal(early, members) for members in families):
        return None
    changed = early[(dates.day != dates.month)[early]]
    return int(changed[0]) if len(changed) else None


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


def _are_decimal_months(sample: pa.Array) -> bool:
    """2020.1 alone could be a quarter, so some month must have two digits."""
    return bool(matches(sample, _DECIMAL_MONTH).all() and matches(sample, r"\D\d\d$").any())


def _fits_any(sample: pa.Array, date_format: str | None) -> bool:
    return date_format is not None and bool(_parse(sample, date_format).notna().any())


def _forms(spellings: pa.Array, date_format: str | None) -> list[str]:
    """The formats worth trying, as the first cells suggest them."""
    sample = spellings[:_SAMPLE_ROWS]
    # One option serves all the files of a command, and some cells may not need it.
    if date_format is not None and _fits_any(sample, date_format):
        return [date_format]
    for pattern, form in _DIGITS_ONLY.items():
        if _mostly(sample, pattern):
            return [form]
    if _mostly(sample, r"^\d{4}-?Q"):
        return ["Q"]
    if _are_decimal_months(sample):
        return ["M"]
    if _mostly(sample, r"^\d{4}[-/.]\d\d?[-/.]|^\d{8}[T ]") and not _mostly(sample, "[AP]M$"):
        return [_ISO]
    forms = [form for text in sample[:3].to_pylist() for form in _templates(text)]
    return list(dict.fromkeys(forms)) or [_ISO]


def _templates(text: str) -> list[str]:
    """Every format with the punctuation of `text` that has its fields in a customary order."""
    clock = re.search(rf"(T|,? +){TIME}( ?[AaPp][Mm])?", text)
    ending = ""
    if clock:
        gap, seconds, fraction, half = clock.groups("")
        ending = gap + ("%I" if half else "%H") + ":%M" + (seconds and ":%S") + (fraction and ".%f")
        ending += half and half[:-2] + "%p"
    day = text[: clock.start()] if clock else text
    weekday = re.match(r"(?i)(mon|tue|wed|thu|fri|sat|sun)([a-z]*)(,? )", day)
    opening = ("%A" if weekday[2] else "%a") + weekday[3] if weekday else ""
    pieces = re.split(r"(\d+|[A-Za-z]+)", day[weekday.end() if weekday else 0 :])
    fields, marks = pieces[1::2], pieces[::2]
    orders = {2: ["my", "ym"], 3: ["dmy", "mdy"]}.get(len(fields), [])
    if len(fields) == 3 and (len(fields[0]) == 4 or re.fullmatch(r"\d\d-\d\d-\d\d", day)):
        orders.append("ymd")
    return [
        opening + marks[0] + "".join(map(str.__add__, directives, marks[1:])) + ending
        for order in orders
        for directives in product(*map(_directives, order, fields))
    ]


def _directives(role: str, field: str) -> list[str]:
    if field.isalpha():
        return ["%b", "%B"] if role == "m" else []
    if role == "y":
        return {2: ["%y"], 4: ["%Y"]}.get(len(field), [])
    return [f"%{role}"] if len(field) <= 2 else []


def _parse(texts: pa.Array, form: str) -> pd.DatetimeIndex:
    """NaT where a cell does not fit. A month, a quarter or a year stands for its last day."""
    if form in _COUNTED_FROM:
        return _counted(texts, form)
    if form == "Q":
        quarters = only_where(matches(texts, r"^\d{4}-?Q[1-4]$"), texts).to_pylist()
        return pd.PeriodIndex(quarters, freq="Q").to_timestamp(how="end").normalize()
    if form == "M":
        octobers = pc.replace_substring_regex(pc.replace_substring(texts, ",", "."), r"\.1$", ".10")
        return _parse(only_where(matches(texts, _DECIMAL_MONTH), octobers), "%Y.%m")
    texts = pc.replace_substring_regex(texts, r"(:\d\d) ?(UTC|GMT)$", r"\1Z")
    if "%z" in form:
        form = re.sub(" ?%z", "", form)
    dates = _to_datetime(pc.replace_substring_regex(texts, _OFFSET, r"\1"), form).tz_localize(None)
    zoned = matches(texts, _OFFSET)
    if zoned.any() and (dates.dropna() != dates.dropna().normalize()).any():
        return _to_datetime(only_where(zoned, texts), form if form == _ISO else f"{form}%z")
    if "%y" in form:
        # Python puts 62 in 2062, but a table of history means 1962.
        ahead = dates.year > pd.Timestamp.now().year + 10
        dates = dates.where(~ahead, dates - pd.DateOffset(years=100))
    if form != _ISO and not re.search("%[djwu]", form):
        dates += pd.offsets.MonthEnd(0) if re.search("%[mbB]", form) else pd.offsets.YearEnd(0)
    return dates


def _counted(texts: pa.Array, unit: str) -> pd.DatetimeIndex:
    """Days as a spreadsheet counts them, or the time since 1970."""
    counts = pd.to_numeric(texts.to_pandas(), errors="coerce").astype(np.float64)
    micros = counts * (pd.Timedelta(f"1{unit}") / pd.Timedelta("1us"))
    # A fraction of a day is only good to the second.
    micros = micros.where(micros.abs() < 7e15).round(-6 if unit == "D" else 0)
    moments = np.datetime64(_COUNTED_FROM[unit], "us") + micros.to_numpy().astype("m8[us]")
    return pd.DatetimeIndex(moments)


def _to_datetime(texts: pa.Array, form: str) -> pd.DatetimeIndex:
    refusal = InputError(f"`date_format` takes a spelling like %d/%m/%Y, not '{form}'.")
    if form != _ISO and "%" not in form:
        raise refusal
    if form.endswith("%z"):
        texts = pc.replace_substring_regex(texts, r" ([-+][\d:]+|Z)$", r"\1")
    try:
        dates = pd.to_datetime(texts.to_pandas(), format=form, errors="coerce", utc=True)
    except (ValueError, re.error):
        raise refusal from None
    return pd.DatetimeIndex(dates)


def _without_idle_zone(dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Daily data keeps its local days, so that files from different exchanges line up."""
    if dates.tz is None:
        return dates
    local = dates.tz_localize(None)
    return local if (local == local.normalize()).all() else dates


def _sample(cells: pa.Array) -> pa.Array:
    return _spelled(cells[:_SAMPLE_ROWS]).drop_null()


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
    return len(sample) > 0 and 2 * int(matches(sample, pattern).sum()) >= len(sample)
