"""What a strategy is wired to: the market's closes, of which it is shown only the latest."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from sansregret.arrays import Floats, Integers, Mask
from sansregret.compiled import Call
from sansregret.engine.terms import Terms
from sansregret.errors import InputError
from sansregret.marks import Scratch, Size
from sansregret.numerics.vectors import filled, zeros


class Timeline(Protocol):
    """The tables of a `Market`, or those that a `Live` fills as prices arrive."""

    @property
    def assets(self) -> tuple[str, ...]: ...
    @property
    def index(self) -> Any: ...
    @property
    def relatives(self) -> Floats: ...
    @property
    def tradable(self) -> Mask: ...
    @property
    def listed(self) -> Mask: ...
    @property
    def priced(self) -> Mask | None: ...
    @property
    def features(self) -> Mapping[str, Floats]: ...
    @property
    def feature_labels(self) -> Mapping[str, Sequence[str]]: ...
    @property
    def cash(self) -> str | None: ...


class Close(NamedTuple):
    """The latest close, which all the ledgers of one account share.

    It holds only the listed assets, in slots 0 to `size[0]`, in the order in which they came.
    """

    number: Integers  # [0]
    size: Size
    columns: Integers  # the market's column for each slot
    relatives: Scratch
    tradable: Mask
    listed: Mask  # False at the close that delists
    fees: Floats
    reopening: int  # the close at which a new account takes over from the warm-up, or −1

    @classmethod
    def create(cls, columns: Integers, fees: Floats, number: Integers, reopening: int = -1) -> Self:
        """With these columns in its slots, and room for an asset for each fee."""
        n, room = len(columns), len(fees)
        slots, (tradable, listed) = np.zeros(room, np.int64), np.ones((2, room), bool)
        slots[:n] = columns
        fees = filled(room, fees[slots])
        return cls(number, np.array([n]), slots, zeros(room), tradable, listed, fees, reopening)


@dataclass
class Context:
    """Handed down while the strategies of one account are wired."""

    close: Close
    timeline: Timeline
    assets: tuple[str, ...]
    """What the close's columns stand for: the market's assets, or the children of a mix."""
    fees: Floats
    """For each of those."""
    terms: Terms
    scheduled: Mask
    """The closes at which an order may be placed, whatever the band."""
    follows_market: bool = True
    """False for the parent of a mix."""
    shown: Integers | None = None
    """In a replay, the columns that users' rules are shown. By default, the listed ones."""
    swings: Floats | None = None
    """In a twin's replay, the factors on the stand-ins of those columns."""
    saved_states: Iterator[Any] | None = None
    """When resuming, the states of users' own rules, in the order of wiring."""
    saved_views: Iterator[dict[str, Any]] | None = None
    """When resuming, the `memory` of each of `own_rules`."""
    own_states: list[Any] = field(default_factory=list)
    own_rules: list[Any] = field(default_factory=list)
    """Those that follow the market's listings."""
    feature_feeds: list[Call] = field(default_factory=list)

    @property
    def periods(self) -> int:
        """How many there is room for."""
        return len(self.timeline.relatives)

    @property
    def columns(self) -> Integers:
        return self.close.columns[: self.close.size[0]]

    @cached_property
    def dates(self) -> list[Any]:
        index = self.timeline.index
        return index if isinstance(index, list) else list(index)

    def feature_table(self, names: Sequence[str]) -> Floats:
        """A row for each of these features, which is kept up with the latest close."""
        table, known = np.empty((len(names), len(self.assets))), self.timeline.features
        for name, row in zip(names, table, strict=True):
            if name not in known:
                raise InputError(unknown_feature(name, known))
            if known[name].shape[1:] not in ((), row.shape):
                raise InputError(f"The feature '{name}' is by asset, so a parent cannot read it.")
            values = np.ascontiguousarray(known[name]).reshape(len(known[name]), -1)
            self.feature_feeds.append(Call(_feed_feature, values, self.close.number, row))
            self.feature_feeds[-1]()
        return table


def unknown_feature(name: str, known: Mapping[str, Floats]) -> str:
    has = f"It has {', '.join(known)}." if known else "Add one with with_features."
    return f"The market has no feature '{name}'. {has}"


def _feed_feature(values: Floats, number: Integers, row: Floats) -> None:
    for column in range(len(row)):
        row[column] = values[number[0], column if values.shape[1] > 1 else 0]
