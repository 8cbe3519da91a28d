"""Numbers as people write them: decimal commas, thousands, currency and percent signs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sansregret.arrays import Floats, Mask
from sansregret.errors import InputError
from sansregret.tables.ambiguity import Ambiguous
from sansregret.tables.cells import CURRENCY, is_text, matches, only_where, spellings_of, tidy

_SPACES = " \u00a0\u202f"
_THOUSANDS = {".": f"[,'’{_SPACES}]", ",": f"[.'’{_SPACES}]"}
_VALID = {
    mark: rf"^[-+]?(([1-9]\d{{0,2}}((,\d\d)*|({group}\d{{3}})*){group}\d{{3}}|\d+)([{mark}]\d*)?"
    rf"|[{mark}]\d+)([eE][-+]?\d+)?$"
    for mark, group in _THOUSANDS.items()
}
_EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_DECORATIONS = (
    (rf"^([-+−(]?){CURRENCY}[{_SPACES}]*", r"\1"),
    (rf"[{_SPACES}]*({CURRENCY}|%)(\)?)$", r"\2"),
    (r"^\((.*)\)$|^−(.*)$|^([\d.,]*\d)-$", r"-\1\2\3"),
)
_DOLLARS = r"\$([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d+)?"
_UNDECIDED = 'could have decimals or thousands. Give `decimal="."` or `decimal=","`.'
_SAMPLE_ROWS = 50


class Reading(NamedTuple):
    """A column read as numbers. `values` is None if it is a column of words."""

    values: Floats | None
    fault: tuple[int, str] | None = None
    percent: bool = False


def find_decimal(columns: Sequence[pa.Array]) -> str | None:
    """The decimal mark that most cells call for, or None if no cell settles it."""
    texts = [cells.cast(pa.large_string()) for cells in columns if is_text(cells)]
    for length in (_SAMPLE_ROWS, None) if texts else ():
        bare = _undecorated(tidy(pa.concat_arrays([cells[:length] for cells in texts]).unique()))
        lead = int(matches(bare, _VALID["."]).sum() - matches(bare, _VALID[","]).sum())
        if lead:
            return "." if lead > 0 else ","
    return None


def read_numbers(cells: pa.Array, decimal: str | None) -> Reading:
    """Read one column. With no `decimal`, a cell such as 1.234 is a fault."""
    if pa.types.is_temporal(cells.type) or pa.types.is_boolean(cells.type):
        cells = cells.cast(pa.string())
    if not is_text(cells):
        return Reading(_floats(cells))
    if decimal == ".":
        # A failed conversion is slow, so the top of the column goes first.
        with suppress(pa.ArrowInvalid):
            _floats(cells[:_SAMPLE_ROWS])
            return Reading(_floats(cells))
    spellings, codes = spellings_of(cells)
    if decimal == "." and matches(spellings.drop_null(), rf"^(-?{_DOLLARS}|\({_DOLLARS}\))$").all():
        return Reading(_dollars(spellings).take(codes))
    return _read_spellings(tidy(spellings), codes, decimal)


def numbers_in(cells: pa.Array, decimal: str | None, place: Callable[[int], str]) -> Floats:
    """A column as numbers, NaN where missing. `place` names a row in a message."""
    reading = read_numbers(cells, decimal or find_decimal([cells]))
    if reading.fault is None:
        return np.array(reading.values, np.float64)
    row, cause = reading.fault
    if not cause.endswith(_UNDECIDED):
        raise InputError(f"{place(row)}: {cause}")
    cell = tidy(cells[row : row + 1])
    readings = {mark: f"{numbers_in(cell, mark, place)[0]:g}" for mark in ".,"}
    raise Ambiguous(f"{place(row)}: {cause}", "decimal", readings, row, cell[0].as_py())


def _dollars(cells: pa.Array) -> Floats:
    """As in -$1,234.50 or ($1,234.50): the commonest decorations, which are quick to remove."""
    sizes = _floats(pc.replace_substring(pc.ascii_trim(cells, "-($)"), ",", ""))
    above_zero = pc.starts_with(cells, "$").fill_null(True).to_numpy(zero_copy_only=False)
    return np.where(above_zero, sizes, -sizes)


def _read_spellings(spellings: pa.Array, codes: np.ndarray, decimal: str | None) -> Reading:
    """Read each distinct cell once. `codes` gives each row's place among the `spellings`."""
    mark = decimal or "."
    bare = _undecorated(spellings)
    valid = matches(bare, _VALID[mark])
    digits = pc.replace_substring_regex(only_where(valid, bare), _THOUSANDS[mark], "")
    values = _floats(pc.replace_substring(digits, ",", "."))
    wrong = ~valid & matches(spellings, ".")
    other_mark = wrong & matches(bare, _VALID["," if mark == "." else "."])
    percent = valid & matches(spellings, "%")

    def fault(spelled: Mask, cause: str) -> tuple[int, str] | None:
        if not spelled.any():
            return None
        row = int(spelled[codes].argmax())
        return row, f"'{spellings[codes[row]].as_py()}' {cause}"

    typo = fault(wrong & ~other_mark, "is not a number. Correct it, or leave the cell empty.")
    if np.count_nonzero((valid | other_mark)[codes]) < (wrong & ~other_mark).sum():
        return Reading(None, typo)
    undecided = matches(bare, _EITHER_WAY) & (decimal is None)
    unsigned = valid & ~percent & (values != 0) & percent.any()
    first_fault = (
        typo
        or fault(other_mark, f"does not have '{mark}' as its decimal mark. See `decimal`.")
        or fault(undecided, _UNDECIDED)
        or fault(unsigned, "has no % sign, unlike other cells of the column. Write them alike.")
    )
    return Reading(values[codes], first_fault, bool(percent.any()))


def _undecorated(cells: pa.Array) -> pa.Array:
    for pattern, replacement in _DECORATIONS:
        cells = pc.replace_substring_regex(cells, pattern, replacement, max_replacements=1)
    return cells


def _floats(cells: pa.Array) -> Floats:
    values: Floats = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return values
