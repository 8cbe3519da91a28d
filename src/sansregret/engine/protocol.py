"""What a strategy is, and how the ledger reaches it."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from sansregret.arrays import Floats, Mask
from sansregret.compiled import Call, PythonCall, read_only
from sansregret.errors import InputError
from sansregret.numerics.vectors import copy

if TYPE_CHECKING:
    from sansregret.market import Market


class Period(NamedTuple):
    """All that a rule learns from one period. Each field has one entry for each asset."""

    relatives: Floats
    """Closing price over opening price. An absent asset gets the rule's own return."""
    held: Floats
    """The weights at the close, before any trade."""
    tradable: Mask
    """What can be bought and sold at this close."""
    fee: Floats
    """The cost of buying or selling one unit of value."""


class Bounds(NamedTuple):
    """The most regret that a theorem allows a run, or None where no theorem applies."""

    internal: float | None = None
    external: float | None = None
    best_asset: float | None = None


class Evidence(NamedTuple):
    """A finished run, as far as bounds depend on it."""

    relatives: Floats
    weights: Floats  # one row for each period
    state: Any  # the rule's, at the end


@dataclass
class Desk:
    """What all the ledgers of one account share: the latest close, as it came, and the terms."""

    n: int
    relatives: Floats
    tradable: Mask
    fees: Floats
    max_gap: int
    histories: list["Seat"] = field(default_factory=list)


class Allocation(NamedTuple):
    """Where a mix's parent keeps its books. The desk of its seat has the children's returns."""

    parent: "Strategy"
    children: tuple[str, ...]
    seat: "Seat"
    weights: Floats
    summary: Floats


@dataclass
class Seat:
    """Where one rule meets its ledger. The vectors of floats are padded."""

    desk: Desk
    period: Period
    target: Floats
    state: Any = None
    step: Call | None = None
    allocation: Allocation | None = None

    def reserve(self, periods: int) -> None:
        """Give a state that keeps history room for this many periods in all."""
        assert self.step is not None
        self.state = self.state.reserve(periods)
        self.step.rebind(self.state, *self.step.arguments[1:])


class Strategy:
    """An on-line rule. It is handed one period at a time, so it cannot see the future.

    In plain Python, define `start` and `update`, and keep the weights that you want next in
    `self.weights`. Each run works on its own copy of the object.

    >>> class Contrarian(sr.Strategy):
    ...     def start(self, n_assets):
    ...         self.weights = np.full(n_assets, 1 / n_assets)
    ...     def update(self, period):
    ...         inverse = 1 / np.maximum(period.relatives, 1e-3)
    ...         self.weights = inverse / inverse.sum()
    >>> round(sr.backtest(Contrarian(), sr.load_dataset("djia")).final_wealth, 3)
    0.815

    For compiled speed, define `state` instead.
    """

    hindsight: ClassVar[bool] = False
    minds_fees: ClassVar[bool] = True
    """False if the weights never depend on the fee, so that a sweep can reuse them."""
    weights: Any
    _label: str | None = None

    def start(self, n_assets: int) -> None:
        """Set the first weights. They are uniform unless you say otherwise."""
        self.weights = np.full(n_assets, 1 / n_assets)

    def update(self, period: Period) -> None:
        """Set the weights to hold from this period's close."""
        raise InputError(f"{self} must define update(self, period), or state(self, n_assets).")

    def state(self, n_assets: int) -> Any:
        """The compiled form: a NamedTuple with an array `weights` and a method `update(period)`.

        Its fields are numbers, arrays and other such tuples, and Numba compiles its methods. One
        that keeps history also has `reserve(periods)`, which returns it with room for that many.
        """
        return None

    def bounds(self, evidence: Evidence) -> Bounds:
        """What is proved about this rule's regret on a market with no absent assets."""
        return Bounds()

    def sit(self, seat: Seat) -> Call:
        """Write the first weights into the seat, and return the call that plays a period."""
        n = seat.desk.n
        seat.state = self.state(n)
        if seat.state is None:
            seat.state = deepcopy(self)
            seat.state.start(n)
            _take_weights(seat.state, seat.target, n)
            return PythonCall(_python_step, seat.state, seat.period, seat.target, n)
        weights = seat.state.weights
        if getattr(weights, "dtype", None) != np.float64 or weights.ndim != 1 or len(weights) < n:
            raise InputError(f"The state of {self} needs `weights`: an array of {n} floats.")
        seat.target[:n] = weights[:n]
        if hasattr(seat.state, "reserve"):
            seat.desk.histories.append(seat)
        return Call(_compiled_step, seat.state, seat.period, seat.target, n)

    def __str__(self) -> str:
        return self._label or type(self).__name__


class Benchmark(Strategy):
    """A rule chosen with hindsight. It can be compared with, but nobody could have followed it."""

    hindsight: ClassVar[bool] = True

    def fit(self, market: "Market") -> Strategy:
        """The on-line rule that turns out best on this market."""
        raise NotImplementedError

    def sit(self, seat: Seat) -> Call:
        raise InputError(
            f"{self} is chosen with hindsight, so it cannot be followed live or mixed. "
            "Use an on-line strategy: ftl and best-so-far look only at the past."
        )


def _compiled_step(state: Any, period: Period, target: Floats, n: int) -> None:
    relatives, held, tradable, fee = period
    state.update(
        Period(
            read_only(relatives[:n]), read_only(held[:n]), read_only(tradable), read_only(fee[:n])
        )
    )
    copy(state.weights, target, n)


def _python_step(rule: Strategy, period: Period, target: Floats, n: int) -> None:
    # Copies, because the rule may keep or change them.
    relatives, held, tradable, fee = period
    rule.update(Period(relatives[:n].copy(), held[:n].copy(), tradable.copy(), fee[:n].copy()))
    _take_weights(rule, target, n)


def _take_weights(rule: Strategy, target: Floats, n: int) -> None:
    weights = getattr(rule, "weights", None)
    if np.shape(weights) != (n,):  # type: ignore[arg-type]
        raise InputError(f"{rule} must set self.weights to {n} numbers, one for each asset.")
    target[:n] = weights
