"""Which column plays which part: as the user names it, or else by its heading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.experts.files.columns import Column, Columns, are_whole, convert_each
from sansregret.experts.files.forecast_table import STEPS_AHEAD, ForecastTable
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.chronology import check_alike
from sansregret.tables import plain

_VAGUE_HORIZONS = ("h", "fh", "lead")  # a model may be called so too


class Choices(NamedTuple):
    """The columns and models that the user has named, as `read_forecasts` takes them."""

    target: str | None = None
    experts: Sequence[str] | None = None
    by: Sequence[str] | None = None
    time: str | None = None
    issued: str | None = None
    tau: str | None = None
    models: str | None = None
    exclude: Sequence[str] = ()
    rival: Sequence[str] = ()


class Memory(NamedTuple):
    """What a daily state knows from its earlier tables."""

    names: frozenset[str] = frozenset()  # columns and models that are settled, and may be absent
    rounds: Mapping[str, int] = MappingProxyType({})
    recent: ForecastTable | None = None

    @property
    def is_running(self) -> bool:
        return bool(self.names)

    def knows(self, name: str) -> bool:
        return plain(name) in self.names


def as_names(names: str | Sequence[str] | None) -> list[str] | None:
    if isinstance(names, str):
        return [names] if names else []
    return None if names is None else list(names)


@dataclass
class Roles:
    outcome: str | None = None
    model: str | None = None  # of a long table, beside `value`
    value: str | None = None
    tau: str | None = None
    time: str | None = None
    issued: str | None = None
    by: list[str] = field(default_factory=list)
    series: list[str] = field(default_factory=list)  # and horizons, whether in `by` or not
    counter: str | None = None  # of rows that have no time
    spare: list[str] = field(default_factory=list)


def find_roles(columns: Columns, choices: Choices, all_are_keys: bool) -> Roles:
    """With `all_are_keys`, as in a hub's submissions, a column that has no other part is a key."""
    roles, free, frame = Roles(), _FreeColumns(columns, choices), columns.frame
    if choices.target or len(free.among(headings.OUTCOME)) == 1:
        roles.outcome = free.take(choices.target, headings.OUTCOME)
    roles.tau = free.take(choices.tau, headings.QUANTILE)
    roles.time, roles.issued = _time_and_issued(free, choices)
    roles.series = free.among(headings.SERIES) + [
        label
        for label in free.among(headings.HORIZON)
        if plain(label) not in _VAGUE_HORIZONS
        or looks_like_key(frame[label], repeats=not roles.issued)
    ]
    free.taken += roles.series
    roles.model, roles.value = _model_and_value(free, choices)
    counters = [x for x in free.labels() if plain(x) in headings.COUNTER and columns.is_numeric(x)]
    if roles.time is None and counters and not frame[counters[0]].hasnans:
        roles.counter = free.take(counters[0])
    roles.spare = free.labels()
    if all_are_keys:
        roles.series += [x for x in roles.spare if not (frame[x].hasnans or columns.is_dated(x))]
    derived = not columns.has(STEPS_AHEAD)
    roles.by = [
        STEPS_AHEAD if derived and plain(name) == STEPS_AHEAD else columns.find(name)
        for name in (roles.series if choices.by is None else choices.by)
    ]
    return roles


class _FreeColumns:
    """The columns that have no part yet, and that the user has not named."""

    def __init__(self, columns: Columns, choices: Choices) -> None:
        named = [choices.target, choices.time, choices.issued, choices.tau, choices.models]
        named += [*(choices.by or ()), *(choices.experts or ()), *choices.rival]
        self.columns, self.taken = columns, columns.among(plain(name) for name in named if name)

    def labels(self) -> list[str]:
        return [label for label in self.columns.frame.columns if label not in self.taken]

    def among(self, known: Sequence[str]) -> list[str]:
        return self.columns.among(known, self.taken)

    def take(
        self, name: str | None, known: Sequence[str] = (), others: Sequence[str] = ()
    ) -> str | None:
        """The column that is named, or else one with a known heading, or else the first other."""
        found = [self.columns.find(name)] if name else self.among(known) or list(others[:1])
        self.taken += found
        return found[0] if found else None


def _time_and_issued(free: _FreeColumns, choices: Choices) -> tuple[str | None, str | None]:
    columns, issued = free.columns, free.take(choices.issued, headings.ISSUED)
    dated = list(filter(columns.is_dated, free.labels()))
    # Without `issued`, numbers under the heading time may be the hour of the day.
    numeric = filter(columns.is_numeric, free.among(["time", "date"] if issued else ["date"]))
    likely = [label for label in free.among(["time", "date"]) if label in dated]
    time = free.take(choices.time, headings.TIME, [*likely, *dated, *numeric])
    if time is None and choices.issued:
        raise InputError("`issued` needs `time` too: the column that says what is forecast.")
    return (time, issued) if time else (issued, None)


def _model_and_value(free: _FreeColumns, choices: Choices) -> tuple[str | None, str | None]:
    """Of a long table. A wide one may have experts that are called model and forecast."""
    columns, models = free.columns, free.among([*headings.MODEL, "variable"])  # as melt has it
    is_wide = choices.experts and all(map(columns.has, choices.experts))
    is_long = models and free.among(headings.VALUE) and looks_like_key(columns.frame[models[0]])
    if not choices.models and (is_wide or not is_long):
        return None, None
    model = free.take(choices.models, (), models)
    numeric = list(filter(columns.is_numeric, free.labels()))
    value = free.take(None, headings.VALUE, numeric if len(numeric) == 1 else ())
    if value is None:
        raise InputError(
            f"Which column of {columns.source} holds the forecasts of each {model}? Name it value, "
            f"or put the others in `exclude`. It has {show_some(columns.frame)}."
        )
    return model, value


def read_key_columns(columns: Columns, roles: Roles) -> pd.DataFrame:
    """What each row is about: its group, its time, when it was issued, and its quantile."""
    keys = {label: _group_key(columns, label) for label in roles.by if label in columns.frame}
    for name, key in keys.items():
        if key.hasnans and (columns.table or columns.file_ends is not None):
            raise InputError(
                f"{columns.place(key.isna().idxmax())} has no {name}. Add it there or, if it tells "
                "no forecasts apart, put it in `exclude` and not in `by`."
            )
    if roles.time:
        keys[roles.time] = time = columns.moments(roles.time)
        if roles.issued:
            keys[roles.issued] = columns.moments(roles.issued, counted=time.dtype.kind != "M")
            check_alike(time, keys[roles.issued])
    if roles.tau:
        keys[roles.tau] = _levels(columns, roles.tau)
    for label in *roles.series, roles.counter:
        if label and label not in keys:
            keys[label] = _group_key(columns, label)
    return pd.DataFrame(keys, columns.frame.index, copy=False)


def looks_like_key(column: Column, repeats: bool = True) -> bool:
    """Words, or whole numbers. With `repeats`, each number must come twice on average."""
    if column.dtype.kind not in "fiu":
        return True
    return are_whole(column) and (not repeats or column.nunique() <= max(len(column) / 2, 1))


def _group_key(columns: Columns, label: str) -> Column:
    key = columns.key(label)
    # A target may have no horizon.
    if plain(label) in headings.HORIZON and key.dtype.kind == "f" and key.hasnans:
        return key.map("{:g}".format, na_action="ignore").fillna("")
    return key


def _levels(columns: Columns, label: str) -> Column:
    cells = columns.frame[label]

    def read(texts: pd.Index) -> Floats:
        numbers = pd.to_numeric([str(text).replace(",", ".") for text in texts], errors="coerce")
        return np.asarray(numbers, np.float64).round(10)  # teams differ in the last digit

    levels = convert_each(cells, read)
    if not (fits := levels.between(0, 1, "neither")).all():
        raise InputError(
            f"{label} in {columns.source} holds {cells[~fits].iloc[0]}, which is not a quantile: "
            "above 0 and below 1."
        )
    return levels
