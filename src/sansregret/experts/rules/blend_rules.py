"""The rules that only blend forecasts."""

from dataclasses import dataclass

from sansregret.errors import InputError
from sansregret.experts.kernels.auto import auto
from sansregret.experts.kernels.blender import Blender, CurrentRow, mean, median
from sansregret.experts.kernels.ridge import ridge
from sansregret.experts.losses import LossFunction
from sansregret.experts.rules.expert_rule import ExpertRule
from sansregret.learners import Learner
from sansregret.learners.second_order import boa, ml_ewa, ml_poly
from sansregret.parameters import parameter


class Auto(ExpertRule):
    """The default: a blend of rules, which needs no tuning and has no units.

    Eight MLewas, from steady to quick to forget, each blend the experts, and another blends those
    eight. A forecast far from the others counts for less. Where the last outcomes foretell the
    result's error, a last MLewa moves it toward the lowest or the highest forecast. The weights on
    the experts stay on the simplex, and no round counts for more than 100 typical ones. A clear
    bias that remains is removed by a correction.

    Given several quantiles at once, it weighs each expert by its recent skill on all series and
    quantiles, and widens ranges that have proved too narrow.

    Examples:
        >>> mix = sr.experts.combine([[1, 2, 6]] * 3, [1] * 3, sr.experts.Auto())
        >>> mix.predictions.round(2).tolist()
        [2.86, 1.59, 1.27]
    """

    name = "auto"
    needs_forecasts = True
    pools_quantiles = True

    def blender(self, current: CurrentRow, loss: LossFunction) -> Blender:
        return auto(current, loss)


class MLPoly(ExpertRule):
    """Gaillard, Stoltz and van Erven's ML-Poly: weights ∝ R₊ / (S + the largest r² so far).

    An expert's regret in a round is r = loss′(blend) · (blend − forecast). R is Σ r, and S is Σ r².

    Examples:
        >>> mix = sr.experts.combine([[1, 2, 6]] * 3, [1] * 3, sr.experts.MLPoly())
        >>> mix.predictions.round(2).tolist()
        [3.0, 1.39, 1.36]
    """

    name = "mlpoly"
    needs_forecasts = True

    def learner(self, n: int) -> Learner:
        return ml_poly(n)


class MLEwa(ExpertRule):
    """Gaillard, Stoltz and van Erven's MLewa: weights ∝ exp(R √(ln N / S)). See `MLPoly`.

    Examples:
        >>> mix = sr.experts.combine([[1, 2, 6]] * 3, [1] * 3, sr.experts.MLEwa())
        >>> mix.predictions.round(2).tolist()
        [3.0, 1.76, 1.62]
    """

    name = "mlewa"
    needs_forecasts = True

    def learner(self, n: int) -> Learner:
        return ml_ewa(n)


class BOA(ExpertRule):
    """Wintenberger's Bernstein online aggregation: weights ∝ η exp(η Σ (r − η r²)).

    Each expert's η is 1 / √(2.2 S): see `MLPoly`. One that joins after 30 rounds starts from the
    leader's S.

    Examples:
        >>> mix = sr.experts.combine([[1, 2, 6]] * 3, [1] * 3, sr.experts.BOA())
        >>> mix.predictions.round(2).tolist()
        [3.0, 1.9, 1.79]
    """

    name = "boa"
    needs_forecasts = True

    def learner(self, n: int) -> Learner:
        return boa(n)


@dataclass(frozen=True)
class Ridge(ExpertRule):
    """Ridge regression: weights (λI + Σ x xᵀ)⁻¹ (λ prior + Σ y x), free in sign and in sum.

    It needs the square loss.

    Args:
        penalty: λ, in the outcome's units squared. "auto" blends eight of them, scaled by the
            errors of the first round, and adds an intercept, which removes a bias that all experts
            share. A number gives the rule of R's opera, which has no intercept.

    Examples:
        >>> mix = sr.experts.combine([[1, 2, 6]] * 3, [1] * 3, sr.experts.Ridge(penalty=10))
        >>> mix.predictions.round(2).tolist()
        [3.0, 1.39, 1.22]
    """

    name = "ridge"
    needs_forecasts = True
    on_simplex = False
    penalty: float | str = parameter("auto", high=1e120, above=True, words=("auto",))

    def blender(self, current: CurrentRow, loss: LossFunction) -> Blender:
        if loss.name != "square":
            raise InputError(f"ridge needs the square loss, not the {loss.name} loss.")
        penalty = None if isinstance(self.penalty, str) else self.penalty
        return ridge(current, loss, penalty, intercept=penalty is None)


class PlainMean(ExpertRule):
    """The mean of the forecasts present, weighted by the prior if there is one.

    Examples:
        >>> mix = sr.experts.combine([[1, 2, 6]] * 3, [1] * 3, sr.experts.PlainMean())
        >>> mix.predictions.round(2).tolist()
        [3.0, 3.0, 3.0]
    """

    name = "mean"
    needs_forecasts = True

    def blender(self, current: CurrentRow, loss: LossFunction) -> Blender:
        return mean(current, loss)


class PlainMedian(ExpertRule):
    """The median of the forecasts present.

    Examples:
        >>> mix = sr.experts.combine([[1, 2, 6]] * 3, [1] * 3, sr.experts.PlainMedian())
        >>> mix.predictions.round(2).tolist()
        [2.0, 2.0, 2.0]
    """

    name = "median"
    needs_forecasts = True
    takes_prior = False

    def blender(self, current: CurrentRow, loss: LossFunction) -> Blender:
        return median(current)
