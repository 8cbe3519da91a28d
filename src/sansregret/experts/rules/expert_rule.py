"""What a rule for experts is: a recipe for a learner or a blender, and its guarantees."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeAlias

from sansregret.arrays import Floats
from sansregret.experts.kernels.blender import Blender, CurrentRow, weighted
from sansregret.experts.losses import LossFunction
from sansregret.learners import Learner
from sansregret.parameters import check_parameters, spell


class Guarantees(NamedTuple):
    """A rule's bounds on regret. None where it has none."""

    external: float | None = None
    internal: float | None = None
    swap: float | None = None


class PlayedGame(NamedTuple):
    """A finished game, as far as bounds depend on it."""

    weights: Floats
    spreads: Floats  # each round's largest loss less its least
    mixability_gap: Floats  # the learner's


@dataclass(frozen=True)
class ExpertRule:
    """A rule's name and parameters. It keeps no state, so it can serve any number of runs."""

    name: ClassVar[str]
    needs_forecasts: ClassVar[bool] = False
    """Whether it only blends forecasts, and cannot play against a table of losses."""
    takes_prior: ClassVar[bool] = True
    on_simplex: ClassVar[bool] = True
    pools_quantiles: ClassVar[bool] = False
    """Whether several quantiles learn together, across series. If not, each learns alone."""

    def __post_init__(self) -> None:
        check_parameters(self)

    def __str__(self) -> str:
        return spell(self.name, self)

    def learner(self, n: int) -> Learner:
        """A new learner over n experts."""
        raise NotImplementedError

    def blender(self, current: CurrentRow, loss: LossFunction) -> Blender:
        """A new blender. By default the learner is paid the regrets of the linearised loss."""
        return weighted(current, loss, self.learner(current.n))

    def bounds(self, game: PlayedGame) -> Guarantees:
        return Guarantees()


AnyRule: TypeAlias = str | ExpertRule
