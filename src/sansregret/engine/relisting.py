"""Carries users' rules over to other assets, at a listing or when an index drops a member.

A rule without a `relist` hook is replaced by a copy that has learnt the history again, with the
assets of today. It is fed stand-ins for a newcomer's past, which are calmer than any real asset.
So a twin learns a stormy past that ends at the same price, and the newcomer gets the smaller of
the two weights. A rule that minds `period.observed` gives both the same. If the two still know
different things after a real close, the rule keeps what was invented, and the run's notes say so.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from sansregret.arrays import Floats, Integers, Mask
from sansregret.display import show_some
from sansregret.engine.context import Timeline
from sansregret.engine.own_rules import OwnRule

# The twin's stand-ins fall and rise by turns. They end on a rise, so that the start of a moving
# window never shows a fall that comes and goes. They miss cancelling by a hair, so that a rule
# that keeps only their product differs from its twin too.
FALL, RISE = 1 / 1.1, 1.1 + 1e-12
WORTH_A_FIGURE = 0.01  # of weight withheld

Rehearse: TypeAlias = Callable[[Timeline, int, Integers, Floats | None], list[Any]]
"""Runs an account up to a close, with its rules shown these columns, and gives their states."""


def changes(timeline: Timeline, start: int, stop: int) -> list[int]:
    """The closes from `start`, which is above 0, at which a user's rule is shown other assets."""
    listed, before = timeline.listed[start:stop], timeline.listed[start - 1 : stop - 1]
    changed = listed > before
    if timeline.priced is not None:
        # A leaver is shown for the last time at the close that sells it.
        earlier = timeline.listed[np.maximum(np.arange(start, stop) - 2, 0)]
        changed |= earlier > before
    return [start + int(row) for row in np.flatnonzero(changed.any(axis=1))]


def carry_over(rules: list[OwnRule], timeline: Timeline, row: int, rehearse: Rehearse) -> None:
    """Make the rules ready for this close, at which the assets change."""
    listed = timeline.listed[: row + 1]
    columns = np.flatnonzero((listed if timeline.priced is None else listed[-2:]).any(axis=0))
    if not len(columns):
        return
    if not all(rule.can_relist for rule in rules):
        past, swings = _only(columns, timeline), _swings(listed[:, columns])
        invented = (swings != 1).any(axis=0)
        states = rehearse(past, row, columns, None)
        twins = rehearse(past, row, columns, swings) if invented.any() else [None] * len(rules)
    for k, rule in enumerate(rules):
        if rule.can_relist:
            rule.relist(columns, (listed[-1] > listed[-2])[columns])
        else:
            rule.take_over(columns, states[k], twins[k], invented)


def stand_in_notes(rules: list[OwnRule], assets: tuple[str, ...]) -> tuple[str, ...]:
    """What to tell the author of a rule that has kept a past that was invented."""
    misled = [name for i, name in enumerate(assets) if any(rule.misled[i] for rule in rules)]
    if not misled:
        return ()
    note = (
        f"Your rule keeps stand-ins for the time before {show_some(misled)} listed, and takes them "
        "for history unless it reads period.observed."
    )
    withheld = max(rule.withheld.max() for rule in rules)
    if withheld > WORTH_A_FIGURE:
        note += f" Up to {withheld:.0%} of wealth rested on them, and went to the other assets."
    advice = "Learn from period.returns, which is NaN where there was no price, or define relist."
    return (f"{note} {advice}",)


def _swings(listed: Mask) -> Floats:
    """Factors for the periods in which an asset is unlisted. Each asset's multiply to 1."""
    unlisted = ~listed
    unlisted[1:] &= ~listed[:-1]
    unlisted[: listed.any(axis=1).argmax() + 1] = False  # no period has ended yet
    count = unlisted.cumsum(axis=0)
    is_paired = unlisted & (count <= count[-1] // 2 * 2)
    return np.ascontiguousarray(np.where(is_paired, np.where(count % 2, FALL, RISE), 1.0))


@dataclass(frozen=True)
class _Past:
    """A timeline on which only some of the assets ever listed."""

    assets: tuple[str, ...]
    index: Any
    relatives: Floats
    tradable: Mask
    listed: Mask
    features: Mapping[str, Floats]
    feature_labels: Mapping[str, Sequence[str]]
    cash: str | None
    priced: Mask | None


def _only(columns: Integers, timeline: Timeline) -> Timeline:
    if timeline.priced is None:
        return timeline  # the others list later
    kept = np.isin(np.arange(len(timeline.assets)), columns)
    tables = {name: getattr(timeline, name) for name in _Past.__annotations__}
    tables["tradable"], tables["listed"] = timeline.tradable & kept, timeline.listed & kept
    return _Past(**tables)
