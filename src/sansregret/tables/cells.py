"""What the text of a cell looks like. Python's `re` and Arrow both understand these patterns."""

import re
from enum import Enum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sansregret.arrays import Integers, Mask

NOT_AVAILABLE = ("na", "n/a", "n.a.", "#n/a", "#n/a n/a", "<na>", "nan", "null", "none")
MISSING = ("", "-", "--", "–", "—", ".", *NOT_AVAILABLE)
CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪₿]|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|kr|zł|Kč)"
# Loose on purpose: a number with a typo in it must still mark its row as data.
NUMBER = rf"^[-+−(]?\s*{CURRENCY}?\s*[-+−]?[.,]?\d"
TIME = r"\d{1,2}:\d\d(:\d\d(\.\d+)?)?"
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
DATE_NAMES = frozenset(
    {"date", "dates", "datetime", "timestamp", "time", "month", "year", "tradedate", "asof"}
    | {"datum", "fecha", "data", "yyyymm", "datadate", "日期", "交易日期", "日付", "날짜"}
    | {"unix", "unixtime", "epoch", "opentime", "caldt", "dlycaldt", "mthcaldt"}
)
# Under these headings even digits are names: 7203 is Toyota.
CODE_NAMES = (
    *("ticker", "symbol", "permno", "isin", "cusip", "ncusip", "sedol"),
    *("tscode", "股票代码", "stkcd", "securitiescode"),
)
CODED_TEXT = pa.dictionary(pa.int32(), pa.string())
"""Text that is kept as codes for its distinct cells.

Before cells are dropped it must be `spelled_out`, or their spellings would still be read.
"""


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
    encoded = cells.dictionary_encode()  # which does nothing if the reader has done it
    spellings, codes = encoded.dictionary, encoded.indices
    if codes.null_count:
        codes = codes.fill_null(len(spellings))
        spellings = pa.concat_arrays([spellings, pa.nulls(1, spellings.type)])
    return spellings, codes.to_numpy()


def spelled_out(cells: pa.Array) -> pa.Array:
    return cells.dictionary_decode() if cells.type == CODED_TEXT else cells


def is_text(cells: pa.Array) -> bool:
    return cells.type in (pa.string(), pa.large_string(), CODED_TEXT)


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
