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
from sansregret.experts.files.forecast_table import STEPS_AHEAD
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.chronology import check_alike
from sansregret.tables import plain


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
    roles, frame = Roles(), columns.frame
    named = [choices.target, choices.time, choices.issued, choices.tau, choices.models]
    named += [*(choices.by or ()), *(choices.experts or ()), *choices.rival]
    taken = columns.among(plain(name) for name in named if name)

    def free() -> list[str]:
        return [label for label in frame.columns if label not in taken]

    def take(name: str | None, known: Sequence[str], otherwise: Sequence[str] = ()) -> str | None:
        found = [columns.find(name)] if name else columns.among(known, taken)
        taken.extend(found or otherwise[:1])
        return next(iter(found or otherwise), None)

    if choices.target or len(columns.among(headings.OUTCOME, taken)) == 1:
        roles.outcome = take(choices.target, headings.OUTCOME)
    roles.tau = take(choices.tau, headings.QUANTILE)
    roles.issued = take(choices.issued, headings.ISSUED)
    dated = list(filter(columns.is_dated, free()))
    # Without `issued`, numbers under the heading time may be the hour of the day.
    numeric = filter(
        columns.is_numeric, columns.among(["time", "date"] if roles.issued else ["date"], taken)
    )
    likely = [*headings.among(dated, ["time", "date"]), *dated, *numeric]
    roles.time = take(choices.time, headings.TIME, list(map(str, likely)))
    if roles.time is None:
        if choices.issued:
            raise InputError("`issued` needs `time` too: the column that says what is forecast.")
        roles.time, roles.issued = roles.issued, None
    is_named = choices.time or plain(roles.time) in headings.TIME
    if len(dated) > 1 and not (is_named or roles.issued):
        raise InputError(
            f"{columns.source} has dates in both {dated[0]} and {dated[1]}. Name the one that is "
            "forecast in `time` and, if the other says when, that one in `issued`."
        )

    if choices.by is not None:
        derived = not columns.has(STEPS_AHEAD)
        roles.by = [
            STEPS_AHEAD if derived and plain(name) == STEPS_AHEAD else columns.find(name)
            for name in choices.by
        ]
    roles.series = columns.among(headings.SERIES, taken) + [
        label
        for label in columns.among(headings.HORIZON, taken)
        if len(label) > 4 or looks_like_key(frame[label], repeats=not roles.issued)
    ]  # a model may be called h or lead
    taken += roles.series

    models = columns.among([*headings.MODEL, "variable"], taken)
    values = columns.among(headings.VALUE, taken)
    listed = choices.experts and all(map(columns.has, choices.experts))
    if choices.models or (models and values and not listed and looks_like_key(frame[models[0]])):
        roles.model = take(choices.models, (), models)
        numeric = list(filter(columns.is_numeric, free()))
        roles.value = take(None, headings.VALUE, numeric if len(numeric) == 1 else ())
        if roles.value is None:
            raise InputError(
                f"Which column of {columns.source} holds the forecasts of each {roles.model}? "
                f"Name it value, or put the others in `exclude`. It has {show_some(frame)}."
            )
    counters = [label for label in free() if plain(label) in headings.COUNTER]
    counters = [label for label in counters if columns.is_numeric(label)]
    if roles.time is None and counters and not frame[counters[0]].hasnans:
        roles.counter = take(counters[0], ())
    if all_are_keys:
        roles.series += [x for x in free() if not (frame[x].hasnans or columns.is_dated(x))]
    if choices.by is None:
        roles.by = list(roles.series)
    roles.spare = free()
    return roles


def read_key_columns(columns: Columns, roles: Roles) -> pd.DataFrame:
    """What each row is about: its group, its time, when it was issued, and its quantile."""
    keys = {label: _group_key(columns, label) for label in roles.by if label in columns.frame}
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
    if (
        plain(label) in headings.HORIZON and key.dtype.kind == "f" and key.hasnans
    ):  # a target may have no horizon
        return key.map("{:g}".format, na_action="ignore").fillna("")
    return key


def _levels(columns: Columns, label: str) -> Column:
    cells = columns.frame[label]

    def read(texts: pd.Index) -> Floats:
        numbers = pd.to_numeric([str(text).replace(",", ".") for text in texts], errors="coerce")
        return np.round(np.asarray(numbers, np.float64), 10)  # teams differ in the last digit

    levels = convert_each(cells, read)
    if not (fits := levels.between(0, 1, "neither")).all():
        raise InputError(
            f"{label} in {columns.source} holds {cells[~fits].iloc[0]}, which is not a quantile: "
            "above 0 and below 1."
        )
    return levels
