"""Users' tables and rows as checked arrays, matched to each other by their labels."""

from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sansregret.arrays import Floats
from sansregret.errors import InputError
from sansregret.experts.inputs.chronology import dates_in, runs_forward
from sansregret.pool import run_jobs
from sansregret.tables import to_pandas

Data: TypeAlias = ArrayLike | pd.DataFrame | Mapping[Any, Any]
Experts: TypeAlias = int | Iterable[Hashable]

LARGEST = 1e60
"""Learners square the regrets of square losses, and the result must not overflow."""
PIECE = 1 << 16
"""So many numbers fit in the processor's cache."""


class ExpertMatrix(NamedTuple):
    """A row for each round and a column for each expert."""

    values: Floats
    rounds: pd.Index
    experts: pd.Index

    def frame(self, values: Floats) -> pd.DataFrame:
        """Other values under the same labels."""
        return pd.DataFrame(values, self.rounds, self.experts, copy=False)


def as_matrix(data: Data, what: str, *, gaps: bool) -> ExpertMatrix:
    """A private copy of a table whose rows run oldest first. With `gaps`, it may hold NaN."""
    matrix = unordered_matrix(labelled(data, what), what, gaps=gaps)
    oldest_first(matrix.rounds, what)
    return matrix


def labelled(data: Any, what: str) -> Any:
    """Columns by name, or a frame or series of any library, in pandas. Others stay as they are."""
    if isinstance(data, Mapping):
        try:
            return pd.DataFrame(data)
        except ValueError:
            raise InputError(f"The {what} must be columns of one length.") from None
    converted = to_pandas(data)
    # A series of polars or Arrow has no labels to be matched by.
    unlabelled = converted is not data and isinstance(converted, pd.Series)
    return pd.Index(converted) if unlabelled else converted


def unordered_matrix(data: Any, what: str, *, gaps: bool) -> ExpertMatrix:
    """As `as_matrix`, for rows in any order."""
    values = as_numbers(data, what, gaps=gaps)
    if values.ndim != 2 or not values.size:
        message = (
            f"The {what} need a row for each round and a column for each expert, "
            f"but their shape is {values.shape}."
        )
        if values.ndim == 3:
            message += " For probabilities of several outcomes, use combine_probabilities."
        raise InputError(message)
    if not isinstance(data, pd.DataFrame):
        return ExpertMatrix(values, pd.RangeIndex(len(values)), pd.RangeIndex(values.shape[1]))
    return ExpertMatrix(values, data.index, as_experts(data.columns))


def oldest_first(rounds: pd.Index, what: str) -> pd.Index:
    """These labels, unless they are dates out of order."""
    dates = dates_in(rounds)
    if dates is not None and not runs_forward(dates):
        raise InputError(f"The {what} must all be dated and run oldest first. Use .sort_index().")
    return rounds


def as_experts(experts: Experts) -> pd.Index:
    """The experts' names, from those or from their number."""
    names = range(experts) if isinstance(experts, Integral) else experts
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise InputError(f"Give the experts as a list of names or as a number, not {experts!r}.")
    index = names if isinstance(names, pd.Index) else pd.Index(list(names))
    if index.empty:
        raise InputError("There must be at least one expert.")
    if index.has_duplicates:
        raise InputError(f"Two experts are named {index[index.duplicated()][0]}. Rename one.")
    return index


def as_numbers(data: Any, what: str, *, gaps: bool) -> Floats:
    """A new array of finite numbers and, with `gaps`, of NaN."""
    try:
        values, low, high = _copy_with_range(np.asarray(_unlabelled(data), np.float64), gaps)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {what} must be numbers, in rows of one length: {error}.") from None
    if not -LARGEST <= low <= high <= LARGEST:
        faults = np.abs(values) > LARGEST if gaps else ~(np.abs(values) <= LARGEST)
        place = tuple(np.argwhere(faults)[0])
        advice = "Write NaN for a missing one." if gaps else "None may be missing."
        raise InputError(
            f"The {what} hold {values[place]}{_where(data, place)}. "
            f"They must be finite, and within ±{LARGEST:g}. {advice}"
        )
    return values


def as_rows(data: Data, experts: pd.Index, what: str, *, gaps: bool) -> Floats:
    """A row, or a block of rows, in the order of `experts`. Names count where there are any."""
    data = pd.Series(data, dtype=object) if isinstance(data, Mapping) else labelled(data, what)
    if isinstance(data, pd.Series | pd.DataFrame) and _names_others(data.axes[-1], experts):
        names = as_experts(data.axes[-1])
        if len(unknown := names.difference(experts, sort=False)):
            known = ", ".join(map(str, experts))
            raise InputError(f"The {what} name {unknown[0]}, but the experts are {known}.")
        data = data.T.reindex(experts).T
    values = as_numbers(data, what, gaps=gaps)
    if values.ndim not in (1, 2) or values.shape[-1] != len(experts):
        raise InputError(
            f"The {what} need a value for each of {len(experts)} experts, "
            f"but their shape is {values.shape}."
        )
    return values


def aligned(data: Any, rounds: pd.Index, what: str, partner: str) -> Any:
    """Labelled data in the order of `rounds`, with NaN where it has no row."""
    if not isinstance(data, pd.Series | pd.DataFrame) or data.index.equals(rounds):
        return data
    labels = data.index
    if labels.is_unique and rounds.is_unique:
        shared = labels.isin(rounds)
        # A date means the same in any table, but row numbers that stray have been renumbered.
        dated = dates_in(labels) is not None
        if shared.all() or (dated and shared.any()):
            return data.reindex(rounds)
    raise InputError(
        f"The rows of the {what} cannot be matched to those of the {partner}. "
        "Give both the same index, or pass .to_numpy() to match them by position."
    )


def as_prior(prior: Data | None, experts: pd.Index) -> Floats | None:
    """A positive weight for each expert, in order or by name."""
    if prior is None:
        return None
    weights = as_rows(prior, experts, "prior weights", gaps=False)
    if weights.ndim != 1 or weights.min() <= 1e-100 * weights.max():
        raise InputError("`prior` needs a weight above 0 for each expert. Leave out one with none.")
    return weights


def _copy_with_range(source: Floats, gaps: bool) -> tuple[Floats, float, float]:
    """A copy in rows, and its least and greatest value. Without `gaps`, a NaN makes both NaN."""
    least, greatest = (np.fmin, np.fmax) if gaps else (np.minimum, np.maximum)
    if source.size < 32 * PIECE:
        values = np.array(source, order="C")
        return (
            values,
            least.reduce(values, None, initial=0),
            greatest.reduce(values, None, initial=0),
        )
    values, step = np.empty(source.shape), max(PIECE * len(source) // source.size, 1)
    ends: list[float] = []

    def copy(start: int) -> list[float]:
        found = []
        for row in range(start, min(start + 16 * step, len(source)), step):
            piece = values[row : row + step]
            piece[:] = source[row : row + step]
            found += [least.reduce(piece, None), greatest.reduce(piece, None)]
        return found

    jobs = ((start, partial(copy, start)) for start in range(0, len(source), 16 * step))
    run_jobs(jobs, lambda _, found: ends.extend(found), None, None)
    return values, least.reduce(ends, initial=0), greatest.reduce(ends, initial=0)


def _names_others(labels: pd.Index, experts: pd.Index) -> bool:
    """False for the same names in the same order, and for labels that only count positions."""
    counts = isinstance(labels, pd.RangeIndex) and experts.dtype.kind != "i"
    return not counts and not labels.equals(experts)


def _unlabelled(data: Any) -> Any:
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(np.float64), np.nan)
    if not isinstance(data, pd.Series | pd.DataFrame):
        return data
    # NumPy would turn dates into numbers without a word.
    columns = data.dtypes.items() if isinstance(data, pd.DataFrame) else [(data.name, data.dtype)]
    for name, dtype in columns:
        if dtype.kind in "Mm":
            raise TypeError(f"{name} holds dates, which belong in the index or in `time`")
    return data.to_numpy(np.float64, na_value=np.nan)


def _where(data: Any, place: tuple[int, ...]) -> str:
    if isinstance(data, pd.Series | pd.DataFrame):
        place = tuple(axis[position] for axis, position in zip(data.axes, place, strict=True))
    if len(place) == 2:
        return f" in row {place[0]}, column {place[1]}"
    return f" at {place[0]}" if place else ""
