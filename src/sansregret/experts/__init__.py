"""Prediction with expert advice: games on tables of losses, and blends of forecasts."""

from sansregret.experts.combination import Combination, combine
from sansregret.experts.combiner import Combiner
from sansregret.experts.game import Game, Player, play
from sansregret.experts.losses import Loss
from sansregret.experts.regrets import Regret, regret

__all__ = [
    "Combination",
    "Combiner",
    "Game",
    "Loss",
    "Player",
    "Regret",
    "combine",
    "play",
    "regret",
]
