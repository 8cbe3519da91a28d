"""Prediction with expert advice: blends of forecasts, and games on tables of losses.

To read the source, start with `combining` or `games`. Both run `rules`, which build `kernels`, on
arrays that `inputs` has checked. `files` finds the forecasts and their keys in a table or a hub,
and `daily` keeps them from one run to the next, with the predictions that were issued.
"""

from sansregret.experts.combining.calibration import Recalibration, recalibrate, reliability
from sansregret.experts.combining.combination import Combination
from sansregret.experts.combining.combine import combine
from sansregret.experts.combining.combiner import Combiner
from sansregret.experts.combining.intervals import Intervals
from sansregret.experts.combining.probabilities import ProbabilityBlend, combine_probabilities
from sansregret.experts.contract import check_rule
from sansregret.experts.daily.logbook import Logbook
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.files.reading import read_forecasts
from sansregret.experts.games.equilibrium import (
    Equilibrium,
    correlated_equilibrium,
    equilibrium_gap,
)
from sansregret.experts.games.game import Game, Player, play
from sansregret.experts.games.regrets import GameRegret, regret
from sansregret.experts.losses import Loss
from sansregret.experts.rules.blend_rules import (
    BOA,
    Auto,
    MLEwa,
    MLPoly,
    PlainMean,
    PlainMedian,
    Ridge,
)
from sansregret.experts.rules.game_rules import (
    Blackwell,
    BlumMansour,
    FixedShare,
    Hedge,
    Poly,
    RegretMatching,
)

Regret = GameRegret

__all__ = [
    "BOA",
    "Auto",
    "Blackwell",
    "BlumMansour",
    "Combination",
    "Combiner",
    "Equilibrium",
    "FixedShare",
    "ForecastTable",
    "Game",
    "GameRegret",
    "Hedge",
    "Intervals",
    "Logbook",
    "Loss",
    "MLEwa",
    "MLPoly",
    "PlainMean",
    "PlainMedian",
    "Player",
    "Poly",
    "ProbabilityBlend",
    "Recalibration",
    "Regret",
    "RegretMatching",
    "Ridge",
    "check_rule",
    "combine",
    "combine_probabilities",
    "correlated_equilibrium",
    "equilibrium_gap",
    "play",
    "read_forecasts",
    "recalibrate",
    "regret",
    "reliability",
]
