"""A strategy that is ready to run: the call that plays a period, and where it answers."""

from typing import Any, NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call
from sansregret.errors import InputError

_ALWAYS = np.ones(1, np.int64)


class DatedError(InputError):
    """It names its own rule and date, which need not be the close at which it is raised."""


class Allocation(NamedTuple):
    """The buffers of a running mix's parent, from which its record is taken."""

    parent: Any  # the strategy
    children: tuple[str, ...]
    state: Any
    relatives: Floats
    weights: Floats
    summary: Floats


class Wiring(NamedTuple):
    step: Call  # plays the period
    target: Floats  # padded: the weights that it wants, for each slot
    state: Any = None
    allocation: Allocation | None = None
    is_order: Integers = _ALWAYS  # [0]: 0 after a step at which the rule only lets things drift
    may_leave_out: bool = False  # whether a weight of 0 on a halted asset means "leave it"
    leaves_halted: bool = False  # whether any weight on one does
