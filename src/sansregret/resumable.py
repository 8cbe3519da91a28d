"""Objects that are fed as data arrives, and can be saved, pickled and copied."""

from copy import deepcopy
from importlib import import_module
from operator import attrgetter
from threading import RLock
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from sansregret.errors import InputError

FORMAT = 3
"""Raise it when a setting or an exported array changes its name or meaning. See `_migrated`."""

KINDS = ("Live", "experts.Combiner", "experts.Player", "experts.Logbook")


class Snapshot(NamedTuple):
    """All that an object needs in order to resume."""

    settings: dict[str, Any]
    """What JSON can hold, apart from users' own rules and functions, which stay as they are."""
    arrays: dict[str, np.ndarray]
    """Numeric, and not shared with the object."""


class Resumable:
    """Saving, pickling and copying all go through `_export` and `_restore`.

    Public methods hold `_lock`, so that threads can share one object.
    """

    _kind: ClassVar[str]
    """Its public name, one of `KINDS`."""
    _lock: RLock

    def __new__(cls, *_arguments: Any, **_options: Any) -> Self:
        self = super().__new__(cls)
        self._lock = RLock()
        return self

    def _export(self) -> Snapshot:
        raise NotImplementedError

    def _restore(self, snapshot: Snapshot) -> None:
        """Takes the place of `__init__`."""
        raise NotImplementedError

    @classmethod
    def _migrated(cls, snapshot: Snapshot, number: int) -> Snapshot:
        """A snapshot of the earlier format `number`, as today's `_export` would give it."""
        return snapshot

    def __reduce__(self) -> tuple[Any, ...]:
        kind = self._kind if type(self) is _public_class(self._kind) else type(self)
        return resume, (FORMAT, kind, *snapshot_of(self))

    def __copy__(self) -> Self:
        return deepcopy(self)


def snapshot_of(item: Resumable) -> Snapshot:
    """What an object knows now. Later updates do not change it."""
    with item._lock:
        settings, arrays = item._export()
        return Snapshot(deepcopy(settings), arrays)


def resume(
    number: int, kind: str | type[Resumable], settings: dict[str, Any], arrays: dict[str, Any]
) -> Any:
    """The object that a snapshot describes. Pickles name this function, so it cannot move."""
    if number > FORMAT:
        raise InputError(f"This was saved by a newer sansregret, in format {number}. Upgrade.")
    cls = _public_class(kind) if isinstance(kind, str) else kind
    item, snapshot = cls.__new__(cls), Snapshot(settings, arrays)
    item._restore(cls._migrated(snapshot, number) if number < FORMAT else snapshot)
    return item


def _public_class(kind: str) -> type[Resumable]:
    if kind not in KINDS:
        raise InputError(f"sansregret saves no '{kind}'.")
    found: type[Resumable] = attrgetter(kind)(import_module(__package__))
    return found
