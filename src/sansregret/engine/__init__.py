"""Runs a strategy over a market: drift, fees and absent assets. It returns arrays."""

from sansregret.engine.account import Account, Record, fees_for, simulate
from sansregret.engine.protocol import Benchmark, Bounds, Evidence, Period, Seat, Strategy
from sansregret.engine.replay import Replay

__all__ = [
    "Account",
    "Benchmark",
    "Bounds",
    "Evidence",
    "Period",
    "Record",
    "Replay",
    "Seat",
    "Strategy",
    "fees_for",
    "simulate",
]
