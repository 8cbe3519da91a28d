"""Marks on the arrays that a state carries from step to step, and the one walk over them.

A state marks the arrays that carry over from one step to the next, by annotating their fields.
The marks say which axes run over the *choices*, that is the assets or the experts. Saving,
copying, and admitting or removing a choice are written here once, for every state.

Where only a part of an array is known, a plain method `known_views()` returns a NamedTuple of
marked views, with None for any that the state does not have.

A state built for N choices can run on fewer. Those in use fill the first *slots* of each marked
axis, and the other slots hold the mark's `blank`.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias, get_origin

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, Calls, invoke, jitable
from sansregret.errors import InputError


@dataclass(frozen=True)
class Known:
    """Marks an array. It is exported under its field's name."""

    axes: tuple[int, ...] = ()
    """The axes that run over the choices. Two of them must be the last two."""
    newcomer: float | Literal["mean"] = 0.0
    """What a new choice starts with: a number, or the mean of the others' entries."""
    sums_to_one: bool = False
    """Rescale along the last marked axis whenever the choices change."""
    diagonal: float | None = None
    """With two axes: a newcomer's entry against itself. The diagonal is then left out of means."""
    discount: float = 0.0
    """The share of the mean that a newcomer is denied."""
    blank: float = 0.0
    period_axis: int | None = None
    """An axis with room for the periods to come, of which only the used part is exported."""
    reset: float | None = None
    """With no axes: the value that the array takes whenever the choices change."""
    reset_on_admission: bool = True
    """False if only a removal resets it."""
    exported: bool = True


@dataclass(frozen=True)
class Part:
    """Marks a field that holds other states. Their arrays' names start with the field's."""

    count: str | None = None
    """Where they have choices of their own: the holder's field that says how many."""


Kept: TypeAlias = Annotated[Floats, Known()]
Counter: TypeAlias = Annotated[Integers, Known()]
Weights: TypeAlias = Annotated[Floats, Known((-1,), "mean", sums_to_one=True)]
"""A newcomer gets an equal share, and the others keep their proportions."""
FromZero: TypeAlias = Annotated[Floats, Known((-1,))]
FromOne: TypeAlias = Annotated[Floats, Known((-1,), 1.0)]
FromMean: TypeAlias = Annotated[Floats, Known((-1,), "mean")]
Scratch: TypeAlias = Annotated[Floats, Known((-1,), exported=False)]
"""Rewritten at each step, but its unused slots must stay 0."""
Size: TypeAlias = Annotated[Integers, "size"]
"""[0]: how many slots are in use."""


def known_arrays(state: Any, n: int, periods: int = 0) -> dict[str, np.ndarray]:
    """Unpadded views of what a state with n choices in use knows after so many periods."""
    return {entry.name: entry.used(periods) for entry in _entries(state, n) if entry.exported}


def export(state: Any, n: int, periods: int = 0) -> dict[str, np.ndarray]:
    """Copies of `known_arrays`."""
    return {name: view.copy() for name, view in known_arrays(state, n, periods).items()}


def restore(state: Any, n: int, arrays: Mapping[str, np.ndarray], periods: int = 0) -> None:
    """Make a new state, built for n choices or more, know what `export` gave."""
    for entry in _entries(state, n):
        if entry.mark is None:
            entry.array[0] = entry.n
            continue
        for axis in entry.mark.axes:
            np.moveaxis(entry.array, axis, 0)[entry.n :] = entry.mark.blank
        if entry.exported:
            used, saved = entry.used(periods), arrays.get(entry.name)
            if saved is None or saved.shape != used.shape or saved.dtype.kind != used.dtype.kind:
                raise InputError(f"The saved array '{entry.name}' is missing or does not fit.")
            used[...] = saved


class Resizer(NamedTuple):
    """Admits and removes choices. Python and compiled code use it alike."""

    change: Integers  # the slots in use before, those in use after, and the one that leaves
    steps: Calls

    @classmethod
    def create(cls, state: Any, n: int) -> Self:
        """For a state with n choices in use."""
        change = np.array([n, n, 0])
        steps = (entry.resizing(change) for entry in _entries(state, n) if entry.follows)
        return cls(change, Calls(step for step in steps if step is not None))

    def admit(self, count: int) -> None:
        """Add newcomers, in the next slots. The state must have been built with room for them."""
        self._resize(count)

    def remove(self, slot: int) -> None:
        """Drop one choice. The last one moves into its slot."""
        self.change[2] = slot
        self._resize(-1)

    def _resize(self, more: int) -> None:
        self.change[0] = self.change[1]
        self.change[1] += more
        for step in self.steps:
            invoke(step)


def grow(state: Any, n: int, larger: Any, count: int) -> None:
    """Carry what a state knows of n choices into a new one, built for `count` newcomers more."""
    # A part that only the newcomers have, such as a learner for each choice, starts afresh.
    restore(larger, n, export(larger, n) | export(state, n))
    Call(Resizer.create(larger, n).admit, count)()


class _Entry(NamedTuple):
    name: str
    array: np.ndarray
    mark: Known | None  # None for a size
    n: int
    follows: bool  # whether its choices are those of the outermost state

    @property
    def exported(self) -> bool:
        return self.mark is not None and self.mark.exported

    def used(self, periods: int) -> np.ndarray:
        assert self.mark is not None
        cuts = [slice(None)] * self.array.ndim
        for axis in self.mark.axes:
            cuts[axis] = slice(self.n)
        if self.mark.period_axis is not None:
            cuts[self.mark.period_axis] = slice(periods)
        return self.array[tuple(cuts)]

    def resizing(self, change: Integers) -> Call | None:
        mark, array = self.mark, self.array
        if mark is None:
            return Call(_set_size, array, change)
        if not mark.axes:
            if mark.reset is None:
                return None
            return Call(_reset, array, float(mark.reset), mark.reset_on_admission, change)
        if not array.size:
            return None
        axes = [axis % array.ndim for axis in mark.axes]
        over_rows, over_columns = axes[0] < array.ndim - 1, axes[-1] == array.ndim - 1
        stack = math.prod(array.shape[: axes[0]])
        shape = (stack, array.shape[axes[0]], -1) if over_rows else (1, stack, -1)
        slots = _Slots(
            values=array.reshape(shape),
            change=change,
            over_rows=over_rows,
            over_columns=over_columns,
            newcomer=math.nan if mark.newcomer == "mean" else float(mark.newcomer),
            diagonal=math.nan if mark.diagonal is None else float(mark.diagonal),
            discount=float(mark.discount),
            blank=float(mark.blank),
            sums_to_one=mark.sums_to_one,
        )
        return Call(slots.update)


def _entries(state: Any, n: int) -> list[_Entry]:
    entries = list(_walk(state, "", n, True, {}))
    names = [entry.name for entry in entries if entry.exported]
    assert len(set(names)) == len(names), f"Mark a Part: some of {names} share a name."
    return entries


def _walk(value: Any, prefix: str, n: int, follows: bool, seen: dict[int, Any]) -> Iterator[_Entry]:
    """States share arrays and one another, so only the first mention of each counts."""
    if isinstance(value, Calls):
        for number, call in enumerate(value):
            yield from _walk(call, f"{prefix}{number}/", n, follows, seen)
    elif isinstance(value, Call):
        for argument in value.arguments:
            yield from _walk(argument, prefix, n, follows, seen)
    elif isinstance(value, tuple) and id(value) not in seen:
        seen[id(value)] = value
        if hasattr(value, "known_views"):
            yield from _walk(value.known_views(), prefix, n, follows, seen)
        for name, mark in _marks(type(value)):
            field = getattr(value, name)
            if isinstance(mark, Part):
                own = n if mark.count is None else getattr(value, mark.count)
                yield from _walk(field, f"{prefix}{name}/", own, follows and not mark.count, seen)
            elif mark is None:
                yield from _walk(field, prefix, n, follows, seen)
            elif id(field) not in seen and field is not None:
                seen[id(field)] = field
                known = mark if isinstance(mark, Known) else None
                yield _Entry(prefix + name, field, known, n, follows)


@cache
def _marks(kind: type) -> list[tuple[str, Any]]:
    hints = getattr(kind, "__annotations__", {})
    return [
        (name, hint.__metadata__[-1] if get_origin(hint) is Annotated else None)
        for name, hint in hints.items()
    ]


def _set_size(size: Integers, change: Integers) -> None:
    size[0] = change[1]


def _reset(values: Floats, value: float, on_admission: bool, change: Integers) -> None:
    if on_admission or change[1] < change[0]:
        for k in range(len(values)):
            values[k] = value


class _Slots(NamedTuple):
    """One marked array, seen as a stack of tables whose rows, columns or both are slots."""

    values: Floats
    change: Integers
    over_rows: bool
    over_columns: bool
    newcomer: float  # NaN for the mean
    diagonal: float  # NaN if the diagonal is like the rest
    discount: float
    blank: float
    sums_to_one: bool

    def update(self) -> None:
        before, after = self.change[0], self.change[1]
        for table in self.values:
            if self.over_rows:
                self._resize_rows(table, before if self.over_columns else table.shape[1])
            if self.over_columns:
                for k in range(after if self.over_rows else len(table)):
                    self._resize_line(table[k], k)
            elif self.sums_to_one:
                for k in range(table.shape[1]):
                    _rescale(table[:after, k])

    def _resize_rows(self, table: Floats, width: int) -> None:
        before, after = self.change[0], self.change[1]
        if after < before:
            leaving, last = table[self.change[2]], table[after]
            for k in range(width):
                leaving[k] = last[k]
                last[k] = self.blank
            return
        first = table[before]
        for k in range(width):
            first[k] = 0.0
        if math.isnan(self.newcomer):
            for row in table[:before]:
                for k in range(width):
                    first[k] += row[k]
        for k in range(width):
            value = self._start(first[k], table[k, k] if self.over_columns else 0.0, k)
            for row in table[before:after]:
                row[k] = value

    def _resize_line(self, line: Floats, row: int) -> None:
        before, after = self.change[0], self.change[1]
        if after < before:
            line[self.change[2]] = line[after]
            line[after] = self.blank
        else:
            whole = 0.0
            if math.isnan(self.newcomer):
                for slot in range(before):
                    whole += line[slot]
            value = self._start(whole, line[row] if self.over_rows else 0.0, row)
            for slot in range(before, after):
                line[slot] = self.diagonal if slot == row and self._skips_diagonal() else value
        if self.sums_to_one:
            _rescale(line[:after])

    def _start(self, whole: float, own: float, position: int) -> float:
        """A newcomer's entry, from the sum of a line that crosses the diagonal at `own`."""
        if not math.isnan(self.newcomer):
            return self.newcomer
        skipped = self._skips_diagonal() and position < self.change[0]
        others = self.change[0] - skipped
        # One choice alone has no pairs.
        return (1 - self.discount) * (whole - own * skipped) / others if others else 1.0

    def _skips_diagonal(self) -> bool:
        return not math.isnan(self.diagonal)


@jitable
def _rescale(line: Floats) -> None:
    whole = 0.0
    for value in line:
        whole += value
    for slot in range(len(line)):
        line[slot] = line[slot] / whole if whole > 1e-300 else 1 / len(line)
