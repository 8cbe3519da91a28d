"""The terms on which an account trades: within what limits, how late, and how often."""

from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

from sansregret.engine.limits import Limits
from sansregret.errors import InputError
from sansregret.market.calendar import CALENDAR_UNITS

MAX_LAG = 10_000


@dataclass(frozen=True)
class Terms:
    """Its fields are the keywords of `backtest`."""

    limits: Limits | None = None
    lag: int = 0
    rebalance: str | int | None = None
    band: float | None = None

    @classmethod
    def checked(cls, limits: Any, lag: Any, rebalance: Any, band: Any) -> Self:
        """From what a user gave."""
        if not isinstance(limits, Limits | None):
            raise InputError(f"Give `limits` like sr.Limits(max_weight=0.1), not {limits!r}.")
        return cls(limits or None, _lag(lag), _rebalance(rebalance), _band(band))

    @property
    def is_selective(self) -> bool:
        """Whether only some closes may trade."""
        return self.rebalance is not None or self.band is not None

    @property
    def defers(self) -> bool:
        """Whether a trade can come later than the rule wants it."""
        return self.lag > 0 or self.is_selective

    def require_calendar(self, has_dates: bool) -> None:
        if isinstance(self.rebalance, str) and not has_dates:
            raise InputError(
                f"These closes have no dates, so they have no {self.rebalance}s. "
                "Count periods instead: `rebalance=21` is about a month of trading days."
            )


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _lag(lag: Any) -> int:
    if not (_is_whole(lag) and 0 <= lag <= MAX_LAG):
        raise InputError(f"`lag` is a whole number of periods from 0 to {MAX_LAG:,}, not {lag!r}.")
    return int(lag)


def _rebalance(given: Any) -> str | int | None:
    if given is None:
        return None
    word = str(given).strip().lower() if isinstance(given, str) or _is_whole(given) else ""
    if word in CALENDAR_UNITS:
        return word
    if word.isdecimal() and len(word) < 10 and int(word) > 0:
        return int(word)
    raise InputError(
        f"`rebalance` takes {', '.join(CALENDAR_UNITS)} or a number of periods, not {given!r}."
    )


def _band(given: Any) -> float | None:
    if given is None:
        return None
    band = given
    if isinstance(given, str):
        with suppress(ValueError):
            band = float(given.strip().removesuffix("%")) / (100 if "%" in given else 1)
    if isinstance(band, bool) or not isinstance(band, Real) or not (band >= 0 and band <= 1):  # type: ignore[operator]
        raise InputError(
            f"`band` is a share of wealth from 0 to 1, not {given!r}: 0.05 or 5% lets a weight "
            "of 60% drift between 55% and 65%."
        )
    return float(band)
