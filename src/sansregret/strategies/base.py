"""What built-in strategies have in common."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

from sansregret.arrays import Floats
from sansregret.compiled import Call, invoke, jitable
from sansregret.engine import Period
from sansregret.engine.strategy import ListedRule
from sansregret.learners import Learner
from sansregret.marks import Scratch, Weights
from sansregret.numerics.vectors import dot, scale
from sansregret.parameters import check_parameters, spell

RUINED = 1e-250  # a growth below this counts as 0, since dividing by it could overflow


@dataclass(frozen=True, repr=False)
class BuiltIn(ListedRule):
    """A frozen dataclass of parameters, with its line in the catalogue."""

    name: ClassVar[str]
    guarantee: ClassVar[str] = ""
    cost: ClassVar[str] = "N"
    """Of one period, for N assets, a window of w and t periods so far."""
    paper: ClassVar[str] = ""
    minds_fees = False

    def __post_init__(self) -> None:
        check_parameters(self)

    def __str__(self) -> str:
        return self._label or spell(self.name, self)


@jitable
def find_gains(weights: Floats, period: Period, gains: Floats) -> bool:
    """Set g = x / (P · x), the gradient of log wealth. False, with nothing set, if P · x is 0."""
    n, relatives = len(period.assets), period.relatives
    growth = dot(weights, relatives, n)
    if growth < RUINED:
        return False
    scale(relatives, 1 / growth, gains, n)
    return True


class OnGains(NamedTuple):
    """A learner as a portfolio rule: each period it is paid the gains g."""

    weights: Weights
    gains: Scratch
    learn: Call
    mixability_gap: Floats

    @classmethod
    def create(cls, learner: Learner) -> Self:
        return cls(learner.weights, learner.gains, learner.update, learner.mixability_gap)

    def update(self, period: Period) -> None:
        if find_gains(self.weights, period, self.gains):
            invoke(self.learn)
