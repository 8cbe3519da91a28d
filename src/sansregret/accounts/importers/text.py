"""Columns of text are categorical. These do what pandas refuses there: bring in a new word."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from sansregret.accounts.schema import repeated_word
from sansregret.arrays import Mask

Text: TypeAlias = "pd.Series[Any]"


def repeated(word: str, count: int) -> Text:
    return pd.Series(repeated_word(word, count), copy=False)


def each(text: Text, test: Callable[[str], object]) -> Mask:
    """Where the text passes a test, which sees each distinct word once."""
    passed: Mask = np.array([bool(test(word)) for word in text.cat.categories.tolist()], bool)
    return passed[text.cat.codes.to_numpy()]


def masked(cells: Text, where: Any, others: Any) -> Text:
    """As `cells.mask(where, others)`. For text, `others` is one word or another column of text."""
    if not np.any(where):
        return cells
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.mask(where, others)
    given = repeated(others, 1) if isinstance(others, str) else others
    both, count = union_categoricals([cells, given]), len(cells)
    codes = np.where(where, both.codes[count:], both.codes[:count])
    return pd.Series(
        pd.Categorical.from_codes(codes, dtype=both.dtype, validate=False), cells.index
    )


def filled(text: Text, others: Any) -> Text:
    """Each row's word, or the other where it has none."""
    return masked(text, text == "", others)


def amend(rows: pd.DataFrame, where: Any, **values: Any) -> None:
    """Set these columns in the rows of a mask. Each value is a whole column, or a single one."""
    where = np.asarray(where)
    if where.any():
        for column, value in values.items():
            rows[column] = masked(rows[column], where, value)


def alike(text: Text, other: Text) -> Mask:
    """Where two columns have the same word."""
    places = text.cat.categories.get_indexer(other.cat.categories)
    same: Mask = text.cat.codes.to_numpy() == places[other.cat.codes.to_numpy()]
    return same


def distinct(table: pd.DataFrame) -> tuple[list[Any], Any]:
    """The different rows of a table as tuples, and each row's place among them."""
    codes = np.zeros(len(table), np.int64)
    for _, cells in table.items():
        if (count := len(cells.cat.categories)) > 1:
            codes = pd.factorize(codes * count + cells.cat.codes.to_numpy())[0]
    firsts = np.empty(codes.max(initial=-1) + 1, np.int64)
    firsts[codes] = np.arange(len(codes))
    columns = (cells.iloc[firsts].tolist() for _, cells in table.items())
    return list(zip(*columns, strict=True)), codes


def spread(words: list[str], codes: Any) -> Text:
    """The word at each of these places."""
    return pd.Series(pd.Categorical(pd.Index(words, dtype=str)).take(codes))


def reworded(text: Text, meaning: Callable[[str], str]) -> Text:
    """As `text.map(meaning)`, but categorical even where two words get one meaning."""
    words = [meaning(word) for word in text.cat.categories.tolist()]
    return spread(words, text.cat.codes.to_numpy()).set_axis(text.index)


def within(text: Text, pattern: str) -> Text:
    """What the pattern's first group holds in each row, and "" where it does not occur."""
    return reworded(text, lambda word: found[1] if (found := re.search(pattern, word)) else "")
