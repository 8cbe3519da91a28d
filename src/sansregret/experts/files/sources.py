"""The columns of a file, a frame or a forecast hub's folder, before any has a part to play."""

import re
from collections.abc import Collection, Hashable, Iterable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret import progress
from sansregret.errors import InputError
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.arrays import as_numbers, labelled
from sansregret.experts.inputs.chronology import as_moments
from sansregret.tables import Names, Table, plain, read_table, table_stem

_SUBMISSION = re.compile(r"\d{4}-\d\d-\d\d-(.+)")
_TRUTHS = ("oracle-output", "time-series")


class Spelling(NamedTuple):
    """What a file may leave open, as `read_table` takes it."""

    date_format: str | None = None
    decimal: str | None = None
    sheet: str | int | None = None


class Columns(NamedTuple):
    """Every column, the dates too, under a heading that is text."""

    frame: pd.DataFrame
    source: str
    date_format: str | None = None
    table: Table | None = None  # of a file, which knows the lines of its typos

    def find(self, name: Hashable) -> str:
        """The column that a user means, in any letter case."""
        labels = list(self.frame.columns)
        return labels[Names(labels, "column", self.source).find(str(name))]

    def among(self, known: Iterable[str], besides: Collection[str | None] = ()) -> list[str]:
        labels = [label for label in self.frame.columns if label not in besides]
        return [str(label) for label in headings.among(labels, tuple(known))]

    def is_numeric(self, label: str) -> bool:
        column = self.frame[label]
        return (
            column.dtype.kind in "fiu"
            or (self.table is None and column.infer_objects().dtype.kind in "fiu")
            or bool(column.isna().all())
        )

    def numbers(self, labels: list[str]) -> pd.DataFrame:
        if self.table is None:
            values = as_numbers(self.frame[labels], f"values of {self.source}", gaps=True)
        else:
            values = self.table.numbers(labels)[self.frame.index]
        return pd.DataFrame(values, self.frame.index, labels, copy=False)

    def key(self, label: str) -> "pd.Series[Any]":
        """Whole numbers as integers, so that a horizon of 1 is not 1.0."""
        column = self.frame[label]
        whole = column.dtype.kind == "f" and bool((column % 1 == 0).all())
        return column.astype(np.int64) if whole else column

    def moments(self, label: str, counted: bool = False) -> "pd.Series[Any]":
        """Long numbers in text are dates, like 20310301, unless time is known to be `counted`."""
        column, digits = self.frame[label], r"\d+" if counted else r"\d{1,5}"
        if column.dtype.kind == "O" and re.fullmatch(rf"-?{digits}(\.\d+)?", str(column.iloc[0])):
            column = pd.to_numeric(column, errors="coerce")
        found = as_moments(pd.Index(column), f"{label} in {self.source}", self.date_format)
        whole = found.dtype.kind == "f" and bool((found.to_numpy() % 1 == 0).all())
        return pd.Series(found.astype(np.int64) if whole else found, column.index, name=label)


def read_columns(source: Any, what: str, text: Collection[str], spelling: Spelling) -> Columns:
    """`text` are the headings whose cells are names, even if they look like numbers."""
    if not isinstance(source, str | PathLike):
        frame = labelled(source, what)
        if not isinstance(frame, pd.DataFrame) or frame.empty:
            raise InputError(f"Give the {what} as a file, a folder, or a frame with some rows.")
        return Columns(_flat(frame), f"the {what}", spelling.date_format)
    path = Path(source).expanduser()
    if files := _submissions(path):
        return _read_submissions(files, str(path), text, spelling)
    table = read_table(path, text=text, **spelling._asdict())
    return Columns(_flat(table.frame), table.source, spelling.date_format, table)


def outcomes_beside(source: Any) -> Path | None:
    """A hub's own file of outcomes, if this is a hub or its folder model-output."""
    if not isinstance(source, str | PathLike) or not (path := Path(source).expanduser()).is_dir():
        return None
    hub = path.resolve().parent if path.resolve().name == "model-output" else path
    files = (file for name in _TRUTHS for file in sorted(hub.glob(f"target-data/{name}.*")))
    return next(files, None)


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    index = frame.index
    if index.nlevels == 1 and index.name is None and index.dtype.kind == "M":
        frame = frame.rename_axis("date")
    counts = frame.index.names == [None] and index.dtype.kind in "iu"
    kept = not counts and not any(name in frame.columns for name in frame.index.names)
    flat = frame.reset_index(drop=not kept).rename(columns=str)
    if flat.columns.has_duplicates:
        raise InputError(f"Two columns are named {flat.columns[flat.columns.duplicated()][0]}.")
    return flat


def _submissions(folder: Path) -> dict[Path, str]:
    """Each file that is named as a hub names them, DATE-MODEL, with its model."""
    root = folder / "model-output" if (folder / "model-output").is_dir() else folder
    files = sorted([*root.glob("*"), *root.glob("*/*")]) if root.is_dir() else []
    names = {file: _SUBMISSION.fullmatch(table_stem(file) or "") for file in files}
    return {file: found[1] for file, found in names.items() if found}


def _read_submissions(
    files: dict[Path, str], source: str, text: Collection[str], spelling: Spelling
) -> Columns:
    frames = []
    with progress.task("Reading", len(files)) as advance:
        for file, model in files.items():
            # Teams write CSV or Parquet, and their columns in any order.
            own = read_columns(file, "forecasts", text, spelling)
            frame = own.frame.copy()
            for label in own.among(headings.VALUE):
                frame[label] = own.numbers([label])[label]
            for label in own.among(headings.TIME + headings.ISSUED):
                frame[label] = own.moments(label)
            named = any(plain(label) in headings.MODEL for label in frame)
            frames.append(frame if named else frame.assign(model_id=model))
            advance(1)
    return Columns(pd.concat(frames, ignore_index=True), source, spelling.date_format)
