"""Columns of text, kept as codes for their distinct words, so that each is looked at once."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from sansregret.arrays import Integers, Mask

Words: TypeAlias = "pd.Categorical[Any]"


def spelled(spellings: Sequence[str], codes: Any) -> Words:
    """The spelling at each of these positions. The same one may stand at several."""
    own, found = pd.factorize(np.array(spellings, object))
    return pd.Categorical.from_codes(own.take(codes), _vocabulary(found), validate=False)


def repeated(word: str, count: int) -> Words:
    """A column of one word, which takes a byte a row: a wide table has millions of positions."""
    return pd.Categorical.from_codes(np.zeros(count, np.int8), dtype=_only(word), validate=False)


def by_word(words: Any, meaning: Callable[[str], Any], dtype: Any) -> Any:
    """An array of what each row's word means."""
    words = _as_words(words)
    return np.array([meaning(word) for word in words.categories], dtype).take(words.codes)


def reworded(words: Any, meaning: Callable[[str], str]) -> Words:
    words = _as_words(words)
    return spelled([meaning(word) for word in words.categories], words.codes)


def either(chosen: Any, these: Any, others: Any) -> Words:
    """`these` in the chosen rows, and `others` in the rest. Either can be a single word."""
    if np.all(chosen) or not np.any(chosen):
        return _as_words(these if np.all(chosen) else others, len(chosen))
    ours, theirs, dtype = _in_common(these, others, len(chosen))
    return pd.Categorical.from_codes(np.where(chosen, ours, theirs), dtype=dtype, validate=False)


def first_filled(words: Any, others: Any) -> Words:
    """Each row's word, or the other where it has none."""
    return either(words != "", words, others)


def alike(these: Any, others: Any) -> Mask:
    ours, theirs, _ = _in_common(these, others, len(these))
    same: Mask = ours == theirs
    return same


def distinct(*columns: Any) -> tuple[Integers, Integers]:
    """Number the different rows as they first appear. Returns each row's number, and the firsts."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        if len(codes) and not (_are_words(column) and len(column.dtype.categories) == 1):
            own, values = pd.factorize(column, use_na_sentinel=False)
            codes = pd.factorize(codes * len(values) + own)[0] if codes.any() else own
    return codes, np.searchsorted(np.maximum.accumulate(codes), range(codes.max(initial=-1) + 1))


def stack(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One table under another. `pandas.concat` alone would spell their words out."""
    if len(tables) < 2:
        return tables[0].reset_index(drop=True) if tables else pd.DataFrame()
    worded = [key for key in tables[0] if any(_are_words(rows[key]) for rows in tables)]
    others = pd.concat([rows.drop(columns=worded) for rows in tables], ignore_index=True)
    for key in worded:
        others[key] = union_categoricals([_as_words(rows[key]) for rows in tables])
    return others


def set_cells(rows: pd.DataFrame, which: Any, **values: Any) -> None:
    """As `rows.loc[which, column] = value`, which alone would refuse a new word."""
    if not len(which) or (which.dtype == bool and not which.any()):
        return
    for column, value in values.items():
        if _are_words(rows[column]):
            value = value if isinstance(value, str) else np.asarray(value, object)
            known = rows[column].cat.categories
            if new := [word for word in dict.fromkeys(np.atleast_1d(value)) if word not in known]:
                rows[column] = rows[column].cat.add_categories(_vocabulary(new))
        rows.loc[which, column] = value


def _are_words(column: Any) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def _as_words(column: Any, count: int = 0) -> Words:
    """A single word is repeated `count` times."""
    if isinstance(column, str):
        return repeated(column, count)
    if _are_words(column):
        return pd.Categorical(column, copy=False)
    codes, found = pd.factorize(column)
    return spelled(list(found), codes)


def _in_common(these: Any, others: Any, count: int) -> tuple[Any, Any, pd.CategoricalDtype]:
    """The codes of two columns, among the words of both."""
    both = union_categoricals([_as_words(these, count), _as_words(others, count)])
    return both.codes[:count], both.codes[count:], both.dtype


def _vocabulary(words: Any) -> "pd.Index[str]":
    """Always of one type, since pandas joins no others."""
    vocabulary: pd.Index[str] = pd.Index(words, dtype=str)
    return vocabulary


@lru_cache
def _only(word: str) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(_vocabulary([word]))
