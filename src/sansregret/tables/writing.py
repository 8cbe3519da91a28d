"""Tables as CSV, TSV or Parquet files."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from sansregret.errors import InputError
from sansregret.output import AnyPath, atomic_output, check_output
from sansregret.tables.reading import TEXT
from sansregret.tables.typed_files import PARQUET


def check_table_output(path: AnyPath, inputs: Iterable[AnyPath] = ()) -> None:
    """As `check_output`, and refuse too a suffix that `write_table` does not know."""
    name = Path(path).name.lower()
    if not (name.endswith(PARQUET) or re.search(f"{TEXT}$", name)):
        raise InputError(f"Cannot tell the format of {path}. End it in .csv, .tsv or .parquet.")
    check_output(path, inputs)


def write_table(frame: pd.DataFrame, path: AnyPath, *, inputs: Iterable[AnyPath] = ()) -> None:
    """Write CSV, TSV or Parquet, by suffix. An index is written unless it only counts the rows."""
    check_table_output(path)
    with_index = not isinstance(frame.index, pd.RangeIndex) or frame.index.name is not None
    with atomic_output(path, inputs=inputs) as draft:
        if draft.suffix.lower() in PARQUET:
            frame.to_parquet(draft, index=with_index)
        else:
            flat = frame.reset_index(allow_duplicates=True) if with_index else frame
            if with_index and frame.index.names == [None]:
                flat = flat.set_axis(["", *frame.columns], axis="columns")
            separator = "\t" if ".tsv" in draft.name.lower() else ","
            compression: Any = "infer"
            if draft.suffix.lower() == ".zip":  # or the file inside would have the draft's name
                compression = {"method": "zip", "archive_name": Path(path).stem}
            text = _without_formulas(flat)
            text.to_csv(draft, sep=separator, index=False, compression=compression)


def _without_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    safe = frame.rename(columns=_as_text)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "fiuMmb":
            safe.isetitem(position, frame.iloc[:, position].map(_as_text).to_numpy())
    return safe


def _as_text(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running the cell."""
    runs = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if runs else cell
