"""The rules that have bounds on their regret. They play games, and blend forecasts too."""

import math
from dataclasses import dataclass
from functools import partial

from sansregret.errors import InputError
from sansregret.experts.kernels.blender import Blender, CurrentRow
from sansregret.experts.kernels.stacking import stack_of_rates
from sansregret.experts.losses import LossFunction
from sansregret.experts.rules.expert_rule import ExpertRule, Guarantees, PlayedGame
from sansregret.learners import Learner, Polynomial, external, internal
from sansregret.learners.banks import rate_grid
from sansregret.learners.blum_mansour import blum_mansour
from sansregret.learners.fixed_share import complexity, fixed_share
from sansregret.learners.tuning import Tuning
from sansregret.parameters import choice, parameter

HEDGE_RATES = [2 ** (step / 2) for step in range(-4, 12)]
SHARING_RATES = [2 ** (step / 2) for step in range(-12, 4)]
SHARES = [1e-4, 1e-3, 1e-2, 1e-1]
GRID_BOLDNESS = 2.0
SHARING_MEMORY = 0.97


@dataclass(frozen=True)
class _Rated(ExpertRule):
    """η is a number, or sets itself, or is the theorem's for `horizon` losses in a range."""

    eta: float | str = parameter("auto", above=True, words=("auto", "adahedge"))
    horizon: int | None = parameter(None, 1, whole=True)
    low: float | None = parameter(None, -1e60, 1e60)
    high: float | None = parameter(None, -1e60, 1e60)

    def __post_init__(self) -> None:
        super().__post_init__()
        stated = [value is not None for value in (self.horizon, self.low, self.high)]
        if any(stated) and not (all(stated) and self.eta == "auto"):
            raise InputError("Give either eta, or all of horizon, low and high for the theorem's.")
        if self.horizon and self.spread <= 0:
            raise InputError("low and high bound the losses, so low must be below high.")

    @property
    def spread(self) -> float:
        return (self.high or 0.0) - (self.low or 0.0)

    def tuning(self, n: int, over_pairs: bool = False, share: float = 1.0) -> Tuning:
        """For a learner that is charged this share of the losses."""
        if self.horizon:
            return Tuning.from_theorem(n, over_pairs, self.horizon, self.spread * share)
        return Tuning(n, over_pairs, None if isinstance(self.eta, str) else self.eta)

    def exponential_bound(self, game: PlayedGame, over_pairs: bool) -> float:
        weights, spreads, mixability_gap = game
        tuning = self.tuning(weights.shape[1], over_pairs)
        if self.horizon and len(spreads) <= self.horizon and spreads.max() <= self.spread:
            return tuning.theorem_bound(self.horizon, self.spread)
        return tuning.bound(spreads, float(mixability_gap[0]))


class Hedge(_Rated):
    """Exponential weights: each expert has exp(η · its regret so far).

    Args:
        eta: The rate η: a number, "adahedge", or "auto". In a game "auto" is AdaHedge. In a
            blend it runs a grid of rates side by side, and blends those.
        horizon: With `low` and `high`, takes the theorem's η for this many rounds.
        low: The least loss.
        high: The greatest loss.

    Examples:
        >>> sr.experts.play(sr.experts.Hedge(eta=1), [[0, 1]]).next_weights.round(2).tolist()
        [0.73, 0.27]
    """

    name = "hedge"

    def learner(self, n: int) -> Learner:
        return external(n, self.tuning(n).potential)

    def blender(self, current: CurrentRow, loss: LossFunction) -> Blender:
        if self.eta != "auto" or self.horizon:
            return super().blender(current, loss)
        return stack_of_rates(
            current, loss, rate_grid(current.n, HEDGE_RATES, [0.0]), GRID_BOLDNESS
        )

    def bounds(self, game: PlayedGame) -> Guarantees:
        return Guarantees(external=self.exponential_bound(game, over_pairs=False))


@dataclass(frozen=True)
class Poly(ExpertRule):
    """Polynomial weights: each expert has (its regret so far)₊^(p − 1).

    Args:
        p: The degree. By default ⌈2 ln N⌉, which makes the bound least.

    Examples:
        >>> sr.experts.play(sr.experts.Poly(p=3), [[0, 1]]).next_weights.round(2).tolist()
        [1.0, 0.0]
    """

    name = "poly"
    takes_prior = False
    p: int | None = parameter(None, 2, 1000, whole=True)

    def learner(self, n: int) -> Learner:
        return external(n, partial(Polynomial.create, p=_degree(self.p, n)))

    def bounds(self, game: PlayedGame) -> Guarantees:
        return Guarantees(external=_polynomial_bound(self.p, game.weights.shape[1], game))


class RegretMatching(ExpertRule):
    """Weights in proportion to the positive regrets: `Poly(p=2)`.

    This is the form for external regret. Hart and Mas-Colell's, which reaches correlated
    equilibria, is `Blackwell(potential="poly", p=2)`.

    Examples:
        >>> sr.experts.play(sr.experts.RegretMatching(), [[0, 1]]).next_weights.round(2).tolist()
        [1.0, 0.0]
    """

    name = "regret-matching"
    takes_prior = False

    def learner(self, n: int) -> Learner:
        return Poly(p=2).learner(n)

    def bounds(self, game: PlayedGame) -> Guarantees:
        return Poly(p=2).bounds(game)


@dataclass(frozen=True)
class Blackwell(_Rated):
    """The Blackwell procedure, which has little internal regret.

    Weight flows from expert i to j at a rate that grows with the regret of not having moved it.
    The rule plays the weights that these flows leave unchanged.

    Args:
        eta: The rate η: a number, "adahedge", or "auto". The last two are the same.
        horizon: With `low` and `high`, takes the theorem's η for this many rounds.
        low: The least loss.
        high: The greatest loss.
        potential: "exp" for rates exp(η · regret), or "poly" for (regret)₊^(p − 1).
        p: The degree of "poly". By default ⌈4 ln N⌉.

    Examples:
        >>> sr.experts.play(sr.experts.Blackwell(eta=1), [[0, 1]]).next_weights.round(2).tolist()
        [0.73, 0.27]
    """

    name = "blackwell"
    takes_prior = False
    potential: str = choice("exp", "poly")
    p: int | None = parameter(None, 2, 1000, whole=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.potential == "poly" and (self.eta != "auto" or self.horizon):
            raise InputError("The polynomial potential has no rate. Its one parameter is p.")
        if self.potential == "exp" and self.p:
            raise InputError("p belongs to the polynomial potential. Add potential=poly.")

    def learner(self, n: int) -> Learner:
        if self.potential == "poly":
            return internal(n, partial(Polynomial.create, p=_degree(self.p, n * n)))
        return internal(n, self.tuning(n, over_pairs=True).potential)

    def bounds(self, game: PlayedGame) -> Guarantees:
        n = game.weights.shape[1]
        if self.potential == "poly":
            bound = _polynomial_bound(self.p, n * n, game)
        else:
            bound = self.exponential_bound(game, over_pairs=True)
        return Guarantees((n - 1) * bound, bound, n * bound)


class BlumMansour(_Rated):
    """Blum and Mansour's rule, which has little swap regret.

    Each expert has a Hedge of its own, which learns where that expert's weight should go.

    Args:
        eta: The rate η: a number, "adahedge", or "auto". The last two are the same.
        horizon: With `low` and `high`, takes the theorem's η for this many rounds.
        low: The least loss.
        high: The greatest loss.

    Examples:
        >>> sr.experts.play(sr.experts.BlumMansour(eta=1), [[0, 1]]).next_weights.round(2).tolist()
        [0.62, 0.38]
    """

    name = "blum-mansour"
    takes_prior = False

    def learner(self, n: int) -> Learner:
        return blum_mansour(n, self._deputies_tuning(n).potential)

    def bounds(self, game: PlayedGame) -> Guarantees:
        weights, spreads, mixability_gaps = game
        tuning = self._deputies_tuning(len(mixability_gaps))
        bound = sum(map(tuning.bound, weights.T * spreads, mixability_gaps.tolist()))
        return Guarantees(bound, bound, bound)

    def _deputies_tuning(self, n: int) -> Tuning:
        # The squares of the deputies' shares add up to at most 1.
        return self.tuning(n, share=1 / math.sqrt(n))


@dataclass(frozen=True)
class FixedShare(_Rated):
    """Herbster and Warmuth's fixed share, which follows a best expert that changes.

    After each step of Hedge, the share α of the weight is spread evenly.

    Args:
        eta: The rate η: a number, "adahedge", or "auto". In a game "auto" is AdaHedge. In a
            blend it runs a grid of rates side by side, and blends those.
        horizon: With `low` and `high`, takes the theorem's η for this many rounds.
        low: The least loss.
        high: The greatest loss.
        alpha: α. "auto" is a grid beside a grid of rates, and otherwise 1 / (t + 1).
        switches: How often the best expert changes, for the theorem's η.

    Examples:
        >>> rule = sr.experts.FixedShare(eta=1, alpha=0.5)
        >>> sr.experts.play(rule, [[0, 1]]).next_weights.round(2).tolist()
        [0.62, 0.38]
    """

    name = "fixed-share"
    alpha: float | str = parameter("auto", 1e-12, 0.5, words=("auto",))
    switches: int = parameter(1, whole=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.switches != FixedShare.switches and not self.horizon:
            raise InputError("switches tunes the theorem's eta. Give horizon, low and high too.")

    def learner(self, n: int) -> Learner:
        return fixed_share(n, self._eta(n), self._alpha)

    def blender(self, current: CurrentRow, loss: LossFunction) -> Blender:
        if self.eta != "auto" or self.horizon:
            return super().blender(current, loss)
        bank = rate_grid(current.n, SHARING_RATES, [self._alpha] if self._alpha else SHARES)
        return stack_of_rates(current, loss, bank, GRID_BOLDNESS, SHARING_MEMORY)

    def bounds(self, game: PlayedGame) -> Guarantees:
        weights, spreads, mixability_gap = game
        rounds, n = weights.shape
        cost = complexity(n, self._alpha, rounds, switches=0)
        if eta := self._eta(n):
            return Guarantees(external=cost / eta + eta / 8 * float(spreads @ spreads))
        return Guarantees(external=float(mixability_gap[0]) * (1 + cost / math.log(n)))

    @property
    def _alpha(self) -> float | None:
        return None if isinstance(self.alpha, str) else self.alpha

    def _eta(self, n: int) -> float | None:
        if not self.horizon:
            return self.tuning(n).eta
        cost = complexity(n, self._alpha, self.horizon, self.switches)
        return math.sqrt(8 * cost / self.horizon) / self.spread


def _degree(p: int | None, count: int) -> int:
    """By default, the p that makes the bound over this many regrets least."""
    return p or max(math.ceil(2 * math.log(count)), 2)


def _polynomial_bound(p: int | None, count: int, game: PlayedGame) -> float:
    p = _degree(p, count)
    return math.sqrt((p - 1) * (game.spreads @ game.spreads) * count ** (2 / p))
