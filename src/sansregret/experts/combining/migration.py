"""What a state of format 2 lacks: the corrections of `auto` and `ridge`."""

import math

import numpy as np

from sansregret.experts.kernels.auto import auto
from sansregret.experts.kernels.blender import Blender, CurrentRow
from sansregret.experts.kernels.outcome_range import UNLIMITED
from sansregret.experts.kernels.ridge import ridge
from sansregret.experts.losses import LossFunction
from sansregret.experts.rules.blend_rules import Auto, Ridge
from sansregret.experts.rules.expert_rule import AnyRule

AUTO_CARRYOVER_END = 21
"""In a record of format 2, the column at which the forecasts began."""


class _UncorrectedAuto(Auto):
    pools_quantiles = False

    def blender(self, current: CurrentRow, loss: LossFunction) -> Blender:
        return auto(current, loss, corrects=False)


class _UncorrectedRidge(Ridge):
    def blender(self, current: CurrentRow, loss: LossFunction) -> Blender:
        return ridge(current, loss, None, intercept=False)


def as_in_format_2(rule: AnyRule) -> AnyRule:
    """The rule that gives the predictions which a `Logbook` of that format showed."""
    if rule == str(Auto()):
        return _UncorrectedAuto()
    return _UncorrectedRidge() if rule == str(Ridge()) else rule


def from_format_2(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """`auto` starts to look for a bias now. `ridge` carries on without an intercept."""
    if "outliers/rounds" in arrays:
        return arrays | _new_bias(arrays)
    if "inverses" in arrays:
        # An intercept needs the sums of all past rows, which were not kept.
        return arrays | {
            "forecast_sums": np.zeros(arrays["inverses"].shape[-1]),
            "outcome_sum": np.zeros(1),
            "rounds": np.full(1, math.inf),
            "extremes": np.array(UNLIMITED),
        }
    return arrays


def _new_bias(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    added = {
        f"bias/{name}": np.zeros(1) for name in ("mean", "variance", "rounds", "saving", "share")
    }
    added["bias/extremes"] = np.zeros(2)
    for name in "waiting", "overdue":
        # Each prediction that was issued is both the plain blend and the shifted one.
        before, forecasts = np.split(arrays[name], [AUTO_CARRYOVER_END], axis=1)
        added[name] = np.hstack([before, before[:, [0, 0]], forecasts])
    return added
