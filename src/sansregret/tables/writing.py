"""Output files: written whole or not at all, and never over an input."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import pandas as pd

from sansregret.errors import InputError
from sansregret.tables.reading import PARQUET, TEXT

AnyPath: TypeAlias = str | os.PathLike[str]


def check_output(path: AnyPath, inputs: Iterable[AnyPath] = ()) -> None:
    """Refuse a place that cannot be written, or a file that is in `inputs` or a folder there."""
    target = _resolved(path)
    try:
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {Path(path).parent}.")
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        if not all(os.access(at, os.W_OK) for at in (target, target.parent) if at.exists()):
            raise InputError(f"Cannot write {path}: permission denied. Choose another place.")
        for source in map(_resolved, inputs) if target.exists() else ():
            if source.exists() and _holds(source, target):
                raise InputError(f"Writing {path} would overwrite an input. Choose another name.")
    except OSError as error:
        raise _unwritable(path, error) from None


def check_table_output(path: AnyPath, inputs: Iterable[AnyPath] = ()) -> None:
    """As `check_output`, and refuse too a suffix that `write_table` does not know."""
    name = Path(path).name.lower()
    if not (name.endswith(PARQUET) or re.search(f"{TEXT}$", name)):
        raise InputError(f"Cannot tell the format of {path}. End it in .csv, .tsv or .parquet.")
    check_output(path, inputs)


@contextmanager
def atomic_output(path: AnyPath, *, inputs: Iterable[AnyPath] = ()) -> Iterator[Path]:
    """Yield a temporary path, of the same name, that replaces `path` if the block succeeds."""
    check_output(path, inputs)
    target = _resolved(path)
    try:
        # Beside the target, because a rename is atomic only within one file system.
        with TemporaryDirectory(prefix=".writing-", dir=target.parent) as folder:
            draft = Path(folder, Path(path).name)
            yield draft
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from None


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
            _without_formulas(flat).to_csv(draft, sep=separator, index=False)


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


def _holds(source: Path, target: Path) -> bool:
    files = source.iterdir() if source.is_dir() else [source]
    return source in target.parents or any(f.exists() and f.samefile(target) for f in files)


def _resolved(path: AnyPath) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


def _unwritable(path: AnyPath, error: OSError) -> InputError:
    return InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.")
