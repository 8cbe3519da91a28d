"""What the text of a cell looks like. Python's `re` and Arrow both understand these patterns."""

import re
from enum import Enum, auto
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sansregret.arrays import Integers, Mask

NOT_AVAILABLE = ("na", "n/a", "n.a.", "#n/a", "#n/a n/a", "<na>", "nan", "null", "none")
MISSING = ("", "-", "--", "–", "—", ".", *NOT_AVAILABLE)
CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪₿]|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|kr|zł|Kč)"
# Loose on purpose: a number with a typo in it must still mark its row as data.
NUMBER = rf"^[-+−(]?\s*{CURRENCY}?\s*[-+−]?[.,]?\d"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]{0,6}\.?"
DATE = (
    r"^(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    r"|\d{4}[-/]\d\d|\d\d?/\d{4}|\d{4}-?Q[1-4]|\d{8}[T ]\d\d:?\d\d\S*"
    rf"|(?:[A-Za-z]+,? )?(?:\d\d?\.?[-/ ]?{_MONTH}|{_MONTH}[-/ ]\d\d?,?)[-/ ]?(?:\d{{4}}|\d\d)"
    rf"|{_MONTH}[-/ ]\d{{4}}|\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?)(?:(?:T|,? +)\d\d?:.*)?$"
)
TOTAL = r"^(?i:((account|positions|transactions|grand|sub) ?)?totals?( of .*|:)?)$"
COMPACT_DAY = r"^(1[6-9]|2[01])\d\d(0[1-9]|1[0-2])[0-3]\d$"
SERIAL_DAY = r"^[1-6]\d{4}(\.\d+)?$"
TEXT_DTYPE = pd.StringDtype("pyarrow", na_value=np.nan)
# What pandas calls a column of objects that are all numbers.
_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal")


class Look(Enum):
    EMPTY = auto()
    DATE = auto()
    NUMBER = auto()
    WORD = auto()


def look_of(cell: str) -> Look:
    if cell.lower() in MISSING:
        return Look.EMPTY
    if re.match(DATE, cell):
        return Look.DATE
    # 3M, 7203.T and "5 shares" begin with a digit, but are words.
    wordy = re.search(r"\d[^\W\deE]|[^\W\d]{4}|^\d{4,6}\.[A-Z]+$", cell)
    return Look.NUMBER if re.match(NUMBER, cell) and not wordy else Look.WORD


def matches(cells: pa.Array, pattern: str) -> Mask:
    found = pc.match_substring_regex(cells, pattern).fill_null(False)
    mask: Mask = found.to_numpy(zero_copy_only=False)
    return mask


def matches_few(cells: pa.Array, pattern: str) -> Mask:
    """`matches` for a column with few distinct cells, such as dates. Padding is passed over."""
    spellings, codes = spellings_of(cells)
    found: Mask = matches(pc.utf8_trim_whitespace(spellings.cast(pa.string())), pattern)[codes]
    return found


def spellings_of(cells: pa.Array) -> tuple[pa.Array, Integers]:
    """The distinct cells, with null if there is one, and each row's place among them."""
    encoded = in_one_piece(cells).dictionary_encode()  # at no cost if the reader has done it
    spellings, codes = encoded.dictionary, encoded.indices.cast(pa.int32())
    if len(codes.unique().drop_null()) < len(spellings):  # some are of rows that were dropped
        return spellings_of(spellings.take(codes))
    if codes.null_count:
        codes = codes.fill_null(len(spellings))
        spellings = pa.concat_arrays([spellings, pa.nulls(1, spellings.type)])
    return spellings, codes.to_numpy()


def cells_of(values: "pd.Series[Any] | pd.Index[Any]") -> pa.Array:
    """A column of pandas as numbers, moments or text."""
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype) and dtype.categories.inferred_type == "string":
        return pa.array(values)
    if isinstance(dtype, pd.PeriodDtype):
        values = pd.PeriodIndex(values).to_timestamp(how="end").floor("D")
    elif isinstance(dtype, pd.SparseDtype):
        values = pd.Index(values.to_numpy())
    elif dtype.kind == "O" and pd.api.types.infer_dtype(values) in _NUMBERS:
        values = pd.Index(values.to_numpy("float64", na_value=float("nan")))
    if values.dtype.kind not in "fiuMb":
        values = values.astype(TEXT_DTYPE)
    return in_one_piece(pa.array(values, from_pandas=True))


def in_one_piece(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def is_text(cells: pa.Array) -> bool:
    return cells.type in (pa.string(), pa.large_string()) or pa.types.is_dictionary(cells.type)


def is_blank(cells: pa.Array) -> bool:
    return bool(tidy(cells).null_count == len(cells))


def only_where(kept: Mask, cells: pa.Array) -> pa.Array:
    """With null in the other rows. Arrow 17's `if_else` garbles a slice of text beside a null."""
    return cells.take(pa.array(np.arange(len(cells)), mask=~kept))


def trimmed(cells: pa.Array) -> pa.Array:
    """Without padding, and null where nothing is left."""
    texts = pc.utf8_trim_whitespace(cells)
    empty = pc.equal(pc.binary_length(texts), 0)
    return pc.if_else(empty, None, texts) if pc.any(empty).as_py() else texts


def tidy(cells: pa.Array) -> pa.Array:
    """As text without padding, and null where the text stands for a missing value."""
    texts = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    return pc.if_else(pc.is_in(pc.utf8_lower(texts), pa.array(MISSING)), None, texts)
