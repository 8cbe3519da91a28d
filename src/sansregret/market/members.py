"""An index's members by date: reading the table, and what membership does to a listing."""

import re
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from sansregret.arrays import Mask
from sansregret.display import show_date, show_some
from sansregret.errors import InputError
from sansregret.market.absent import last_rows
from sansregret.market.alignment import rows_at
from sansregret.tables import Ambiguous, Names, Table, holds_dates, plain, read_table
from sansregret.tables.cells import MISSING
from sansregret.tables.dataframes import as_dates, is_frame, to_pandas, with_date_index

_SOURCE = "The table of members"
NAME_HEADINGS = "ticker", "symbol", "asset", "permno", "code", "isin", "member", "constituent"
NAME_HEADINGS += (*(f"{heading}s" for heading in NAME_HEADINGS), "concode")  # type: ignore[assignment]
_CHANGE_HEADING = re.compile(r".*(added|remov|delet)|add$|action|change|event")
_CHANGE_WORD = re.compile(r"in|out|(add|remov|delet|drop|inclu|exclu).*")
_END_HEADING = re.compile(
    r"(date|mbr|opt|valid)?(end|thru|until|exit|remov|delet|(out|to)(date)?$)"
)
_ENOUGH_DATES, _FEW_STAY = 10, 0.1
_YES, _NO = {"true", "yes", "y", "x"}, {"false", "no", "n", ""}
_LAYOUTS = (
    "Give it a column for each asset, with 1 or true for a member. Or list all the members on each "
    "date, under `date` and `ticker`. Or give each stay in the index a row, under `ticker`, "
    "`start` and `end`."
)


def read_members(
    table: Any, closes: "pd.Index[Any]", assets: tuple[str, ...], identifiers: Mapping[str, str]
) -> tuple[Mask, tuple[str, ...]]:
    """The members at each close, and notes. A row holds from its date until the next row."""
    known = Names(assets, "asset", "the market")

    def column_of(name: Any) -> int:
        return known.get(identifiers.get(str(name), str(name)), -1)

    frame = _as_frame(table)
    is_wide = any(column_of(heading) >= 0 for heading in frame.columns) and not _name_columns(frame)
    if is_wide:
        wordy = frame.select_dtypes(exclude=["number", "bool"])
        remarks = [key for key in wordy if column_of(key) < 0 and not _is_flag(wordy[key])]
        flags = frame.drop(columns=remarks).apply(_as_flags)
    else:
        flags = _from_rows(frame)
    columns = np.array([column_of(name) for name in flags.columns])
    by_row = np.zeros((len(flags) + 1, len(assets)), bool)  # the last is for before the first row
    for column, values in zip(columns, flags.to_numpy(bool).T, strict=True):
        if column >= 0:
            by_row[:-1, column] |= values
    rows = rows_at(flags.index, closes, _SOURCE)
    if not by_row[rows].any():
        raise InputError(
            f"{_SOURCE} names no asset of the market from {show_date(closes[0])} to "
            f"{show_date(closes[-1])}. It has {show_some(flags.columns)}, from "
            f"{show_date(flags.index.min())}, and the market has {show_some(assets)}."
        )
    notes = []
    if rows[0] < 0:
        start = show_date(closes[int((rows >= 0).argmax())])
        notes.append(f"No asset is a member before {start}, when the table of members begins.")
    in_use = flags.iloc[np.unique(rows[rows >= 0])].any().to_numpy()
    if len(lacking := flags.columns[(columns < 0) & in_use]):
        notes.append(
            f"The market has no prices for {len(lacking):,} of the members ({show_some(lacking)}). "
            "If they are the ones that failed, results are too good."
        )
    return by_row[rows], tuple(notes)


def among_members(members: Mask, tradable: Mask, listed: Mask) -> tuple[Mask, Mask]:
    """What is tradable and listed, once only members count.

    An asset joins at its first price as a member. It leaves at its first price as a non-member, so
    a leaver that is halted stays frozen until it can be sold at a real price.
    """
    # Before its first price, an asset that is halted at the start goes by the first close.
    was_member = np.take_along_axis(members, last_rows(tradable), axis=0)
    return tradable & members, listed & was_member


def _as_frame(table: Any) -> pd.DataFrame:
    """With its dates, if it has any, as its index."""
    if isinstance(table, str | PathLike):
        table = read_table(table, text=NAME_HEADINGS)
    if isinstance(table, Table):
        table.numbers()  # which refuses a typo, where the frame has an empty cell
        return table.frame
    table = to_pandas(table)
    if isinstance(table, Mapping) and all(re.match(r"\d{4}-\d\d", str(key)) for key in table):
        table = pd.Series(dict(table), dtype=object)
    if isinstance(table, pd.Series):
        table = table.to_frame(table.name or "ticker")
    if not is_frame(table):
        raise InputError(f"{_SOURCE} must be a frame or a file. {_LAYOUTS}")
    frame = pd.DataFrame(table, copy=True)
    if frame.index.nlevels > 1 or plain(frame.index.name) in NAME_HEADINGS:
        frame = frame.reset_index()
    for heading in frame.columns[frame.dtypes == np.dtype(object)]:
        frame[heading] = frame[heading].map(_joined)
    return with_date_index(frame, _SOURCE)


def _joined(cell: Any) -> Any:
    is_collection = isinstance(cell, Iterable) and not isinstance(cell, str)
    return ",".join(map(str, cell)) if is_collection else cell


def _name_columns(frame: pd.DataFrame) -> list[Any]:
    """The columns that are headed as names are, the likeliest first."""
    headings = {plain(heading): heading for heading in frame.columns}
    found = [headings[name] for name in NAME_HEADINGS if name in headings]
    return [heading for heading in found if not _is_flag(frame[heading])]


def _says_changes(cells: "pd.Series[Any]") -> bool:
    words = [plain(cell) for cell in cells.dropna().unique()]
    return len(words) > 1 and all(map(_CHANGE_WORD.fullmatch, words))


def _is_flag(cells: "pd.Series[Any]") -> bool:
    words = {str(cell).strip().lower() for cell in cells.dropna().unique()}
    return words <= {"true", "false", "yes", "no", "0", "1", "0.0", "1.0"}


def _as_flags(cells: "pd.Series[Any]") -> "pd.Series[bool]":
    """An empty cell is no member. A number above 0, such as a weight in the index, is one."""
    if pd.api.types.is_numeric_dtype(cells):
        numbers = cells.astype("Float64").fillna(0.0)
    else:
        words = cells.astype("string").fillna("").str.strip().str.lower()
        numbers = pd.to_numeric(
            words.mask(words.isin(_YES), "1").mask(words.isin(_NO), "0"), "coerce"
        )
    if len(odd := cells[~(numbers >= 0).fillna(False).to_numpy(bool)]):
        raise InputError(
            f"{_SOURCE} has '{odd.iloc[0]}' for {cells.name} on {show_date(odd.index[0])}. "
            "Write 1 or true for a member, and 0, false or nothing for any other asset."
        )
    return (numbers > 0).astype(bool)


def _from_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """From a table that names its assets in a column."""
    others = [key for key in frame if key not in _name_columns(frame)]
    dated = [key for key in others if _END_HEADING.match(plain(key)) or holds_dates(frame[key])]
    if not dated or not isinstance(frame.index, pd.DatetimeIndex):
        return _from_snapshots(frame)
    heading = dated[0]
    if _CHANGE_HEADING.match(plain(heading)) and not holds_dates(frame[heading]):
        return _from_snapshots(frame)  # the names that were removed, which it refuses
    if len(dated) > 1 or not _END_HEADING.match(plain(heading)):
        raise InputError(
            f"{_SOURCE} has dates under {show_some([frame.index.name, *dated])}. Keep only the "
            "date from which each row holds, or name that `start` and put the day of leaving "
            "after it, as `end`."
        )
    return _from_stays(_names(frame.drop(columns=heading)), _ends(frame[heading]))


def _ends(cells: "pd.Series[Any]") -> pd.DatetimeIndex:
    """NaT for a stay that has not ended."""
    words = cells.astype("string").fillna("").str.strip().str.lower()
    ended = ~(words.isin([*MISSING, "present", "current"]) | words.str.startswith("9999"))
    if not ended.any():
        return pd.DatetimeIndex([pd.NaT] * len(cells))
    source = f"{_SOURCE}, column {cells.name}"
    try:
        dates = as_dates(cells[ended.to_numpy(bool)], source)
    except Ambiguous as error:
        raise InputError(
            f"{source}: '{error.cell}' is ambiguous. Write it like 2024-01-31."
        ) from None
    return pd.DatetimeIndex(pd.Series(dates, np.flatnonzero(ended)).reindex(range(len(cells))))


def _names(frame: pd.DataFrame) -> "pd.Series[str]":
    """The cells of the column of names."""
    candidates = _name_columns(frame) or [key for key in frame if not _is_flag(frame[key])]
    if not _name_columns(frame) and len(candidates) != 1:
        raise InputError(
            f"{_SOURCE} has the columns {show_some(frame.columns)}, and none is an asset of the "
            f"market. {_LAYOUTS}"
        )
    names: pd.Series[str] = frame[candidates[0]].convert_dtypes().astype("string")
    return names


def _from_stays(names: "pd.Series[str]", ends: pd.DatetimeIndex) -> pd.DataFrame:
    """From a row for each stay, indexed by its start. The asset is sold at the close of its end."""
    starts = pd.DatetimeIndex(names.index).tz_localize(None)
    stays = pd.DataFrame({"name": names.array, "start": starts, "end": ends.tz_localize(None)})
    if len(backwards := stays[stays["end"] < stays["start"]]):
        name, start, end = backwards.iloc[0]
        raise InputError(
            f"In the table of members, {name} leaves on {show_date(end)}, before it joins on "
            f"{show_date(start)}. Correct the row."
        )
    # Where no end is left open, the last is only the day on which the table was made.
    if not ends.hasnans:
        stays["end"] = stays["end"].mask(ends == ends.max())
    stays = stays.dropna(subset="name").sort_values("start")
    # A stay that the next weekday takes up again was never broken.
    following = stays.groupby("name")["start"].shift(-1)
    goes_on = (stays["end"] < following) & (following - pd.offsets.BDay() <= stays["end"])
    stays["end"] = stays["end"].mask(goes_on, following)
    changes = stays.melt("name", var_name="edge", value_name="date").dropna()
    changes["step"] = np.where(changes["edge"] == "start", 1, -1)
    return changes.groupby(["date", "name"])["step"].sum().unstack(fill_value=0).cumsum() > 0


def _from_snapshots(frame: pd.DataFrame) -> pd.DataFrame:
    """From rows of a date and one name, or several with commas between them."""
    headings = [str(heading) for heading in (frame.index.name, *frame.columns)]
    changes = [heading for heading in headings if _CHANGE_HEADING.match(plain(heading))]
    changes += [
        str(key) for key in frame if key not in _name_columns(frame) and _says_changes(frame[key])
    ]
    if changes:
        raise InputError(
            f"{_SOURCE} has the column '{changes[0]}', so it seems to list changes, and not who "
            f"the members are. {_LAYOUTS}"
        )
    cells = _names(frame)
    flags = [key for key in frame if frame[key].notna().any() and _is_flag(frame[key])]
    if len(flags) > 1:
        raise InputError(f"In the table of members, keep only one of {show_some(flags)}.")
    if flags:
        cells = cells[_as_flags(frame[flags[0]]).to_numpy()]
    names = cells.dropna().str.split(r"\s*[,;|]\s*", regex=True).explode().str.strip(" []'\"")
    names = names[names != ""]
    dates, (codes, distinct) = frame.index.unique().sort_values(), pd.factorize(names)
    members = np.zeros((len(dates), len(distinct)), bool)
    members[dates.get_indexer(names.index), codes] = True
    once = len(dates) > 2 and members.sum(axis=0).max(initial=0) == 1
    staying = (members[1:] & members[:-1]).sum()
    if once or (len(dates) > _ENOUGH_DATES and staying < _FEW_STAY * members[:-1].sum()):
        raise InputError(
            f"{_SOURCE} names hardly any asset on two dates in a row, so it seems to say when they "
            f"joined or left, and not who the members are. {_LAYOUTS}"
        )
    return pd.DataFrame(members, dates, distinct)
