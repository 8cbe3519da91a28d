"""Recalibrating probabilities: Foster and Vohra's use of internal regret.

A forecaster is *calibrated* if, of the times it says 70%, 70% come true. If it is not, it would
have lost less by saying something else each time it said 70%, and that is internal regret.
"""

from dataclasses import dataclass
from html import escape
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers
from sansregret.errors import InputError
from sansregret.experts.combining.combine import as_outcomes, blend
from sansregret.experts.combining.problem import Problem
from sansregret.experts.games.game import play
from sansregret.experts.inputs.arrays import Data, ExpertMatrix, aligned, as_numbers, labelled
from sansregret.experts.inputs.keys import read_keys
from sansregret.experts.inputs.timetable import Timetable, timetable_of
from sansregret.experts.losses import as_criterion
from sansregret.experts.rules.blend_rules import MLPoly

GRID = np.linspace(0, 1, 21).clip(0.005, 0.995)
"""The probabilities that a bucket's player chooses among."""
LEAST_OUTCOMES = 5
"""Until a bucket has so many, the given probability stands."""


@dataclass(frozen=True, eq=False, repr=False)
class Recalibration:
    """What `recalibrate` returns.

    Examples:
        >>> sr.experts.recalibrate([0.9, 0.9], [1, 0]).scores["calibration_error"].tolist()
        [0.4, 0.4]
    """

    given: "pd.Series[float]"
    predictions: "pd.Series[float]"
    outcomes: "pd.Series[float]"
    buckets: int

    @property
    def scores(self) -> pd.DataFrame:
        """The calibration error and the Brier loss, before and after.

        The error is the mean distance, over the rows, between a bucket's mean probability and the
        share of its rows that came true.
        """
        scores = {}
        for name, chances in ("given", self.given), ("recalibrated", self.predictions):
            table = reliability(chances, self.outcomes, self.buckets)
            distances = (table["probability"] - table["frequency"]).abs()
            error = (distances * table["rows"] / table["rows"].sum()).sum(min_count=1)
            scores[name] = error, ((chances - self.outcomes) ** 2).mean()
        return pd.DataFrame(scores, ["calibration_error", "brier_loss"]).T

    def __repr__(self) -> str:
        error, loss = self.scores.to_numpy().T
        return (
            f"calibration error {error[0]:.3f} → {error[1]:.3f}, "
            f"Brier loss {loss[0]:.3f} → {loss[1]:.3f}"
        )

    def _repr_html_(self) -> str:
        return f"<p>{escape(repr(self))}</p>{self.scores.to_html()}"


def recalibrate(
    probabilities: Data,
    outcomes: Data,
    buckets: int = 10,
    *,
    by: Any = None,
    time: Any = None,
    issued: Any = None,
    block: int = 1,
    delay: int = 0,
) -> Recalibration:
    """Correct a stream of probabilities, each from the outcomes that were known before it.

    Each bucket of the given probability has a Blackwell player, which learns what to say in its
    place. That is blended with the given probability, so that a good one is left nearly alone.

    Args:
        probabilities: Of an event, for each row. Without `time`, they run oldest first.
        outcomes: 1 where it happened, 0 where it did not, and NaN if that is not known yet.
        buckets: Into how many equal ranges the probabilities are sorted.
        by: As in `combine`. Each group is recalibrated apart.
        time: As in `combine`.
        issued: As in `combine`.
        block: How many rows of a group are issued together.
        delay: How many of the rows just before a block have no outcome yet.

    Examples:
        >>> rain = np.random.default_rng(0).random(2000) < 0.6
        >>> result = sr.experts.recalibrate(np.full(2000, 0.9), rain)
        >>> round(result.predictions.tail(500).mean().item(), 1)
        0.6
    """
    given, happened = _as_pair(probabilities, outcomes, buckets)
    _, keys = read_keys(given.to_frame(), by, time, issued, None, block, delay)
    chances, truths = np.array(given, np.float64), np.array(happened, np.float64)
    timetable = timetable_of(keys, lambda: [truths, chances])
    learned = _players_say(timetable, keys.groups, _bucket_of(chances, buckets), truths)
    matrix = ExpertMatrix(np.c_[chances, learned], given.index, pd.Index(["given", "learned"]))
    mix = blend(Problem(MLPoly(), as_criterion("brier", None), matrix, truths, keys))
    return Recalibration(given, mix.predictions, happened, buckets)


def reliability(probabilities: Data, outcomes: Data, buckets: int = 10) -> pd.DataFrame:
    """For each bucket: its rows, their mean probability, and the share that came true.

    Args:
        probabilities: Of an event, for each row.
        outcomes: 1 where it happened, 0 where it did not, and NaN if that is not known.
        buckets: Into how many equal ranges the probabilities are sorted.

    Examples:
        >>> sr.experts.reliability([0.9, 0.9, 0.2], [1, 0, 0]).to_dict("list")
        {'rows': [1, 2], 'probability': [0.2, 0.9], 'frequency': [0.0, 0.5]}
    """
    rows = pd.concat(_as_pair(probabilities, outcomes, buckets), axis=1).dropna()
    grouped = rows.groupby(_bucket_of(np.asarray(rows["probability"]), buckets))
    means = {"probability": grouped["probability"].mean(), "frequency": grouped["outcome"].mean()}
    return pd.DataFrame({"rows": grouped.size(), **means}).rename_axis("bucket")


def _players_say(
    timetable: Timetable, groups: Integers, buckets: Integers, outcomes: Floats
) -> Floats:
    """For each row, the mean of the grid under the weights that its player had then."""
    said = np.full(len(outcomes), np.nan)
    order = timetable.rows
    turns_of: dict[Any, Any] = pd.Series(order).groupby([groups[order], buckets[order]]).indices
    for (_, bucket), turns in turns_of.items():
        taught = turns[~np.isnan(outcomes[order[turns]])]
        if bucket >= 0 and len(taught) >= LEAST_OUTCOMES:
            game = play("blackwell", (GRID - outcomes[order[taught], None]) ** 2)
            means = np.vstack([game.weights, game.next_weights]) @ GRID
            known = taught.searchsorted(timetable.known[turns])
            said[order[turns]] = np.where(known >= LEAST_OUTCOMES, means[known], np.nan)
    return said


def _bucket_of(chances: Floats, buckets: int) -> Integers:
    """−1 for NaN."""
    return np.nan_to_num(
        np.minimum(np.floor(chances * buckets + 1e-9), buckets - 1), nan=-1
    ).astype(int)


def _as_pair(
    probabilities: Any, outcomes: Any, buckets: int
) -> tuple["pd.Series[float]", "pd.Series[float]"]:
    if not isinstance(buckets, Integral) or not 1 <= buckets <= 1000:
        raise InputError(f"buckets is a whole number from 1 to 1,000, not {buckets!r}.")
    probabilities = labelled(probabilities, "probabilities")
    outcomes = labelled(outcomes, "outcomes")
    chances = as_numbers(probabilities, "probabilities", gaps=True)
    if chances.ndim != 1 or not len(chances):
        raise InputError(f"Give one probability for each row, not the shape {chances.shape}.")
    indexed = [
        data
        for data in (probabilities, outcomes)
        if isinstance(data, pd.Series) and len(data) == len(chances)
    ]
    index = indexed[0].index if indexed else pd.RangeIndex(len(chances))
    truths = as_outcomes(aligned(outcomes, index, "outcomes", "probabilities"), len(chances))
    criterion = as_criterion("brier", None)
    criterion.check_forecasts(chances, "probabilities")
    criterion.check(truths)
    return pd.Series(chances, index, name="probability"), pd.Series(truths, index, name="outcome")
