"""What a strategy is, and how the ledger reaches it."""

import inspect
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from sansregret import marks
from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, invoke, is_ours
from sansregret.engine.context import Context
from sansregret.engine.limits import Limits
from sansregret.engine.own_rules import OwnRule
from sansregret.engine.period import Period, visible
from sansregret.engine.python_rules import label
from sansregret.engine.wiring import Wiring
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.numerics.vectors import TIE, whole_lanes


class Bounds(NamedTuple):
    """The most regret that a theorem allows a run, or None where no theorem applies.

    Args:
        internal: Against the best swap of one asset for another.
        external: Against the best constant weights.
        best_asset: Against the best single asset.

    Examples:
        >>> sr.Bounds(internal=2.5)
        Bounds(internal=2.5, external=None, best_asset=None)
    """

    internal: float | None = None
    external: float | None = None
    best_asset: float | None = None


class Evidence(NamedTuple):
    """A finished run, as far as bounds depend on it. It is what `Strategy.bounds` is given.

    Args:
        relatives: A row for each period.
        weights: What was held in each period.
        state: The rule's, at the end.

    Examples:
        >>> evidence = sr.Evidence(np.ones((5, 2)), np.full((5, 2), 0.5), None)
        >>> round(sr.BAH().bounds(evidence).best_asset, 3)
        0.693
    """

    relatives: Floats
    weights: Floats
    state: Any


class Strategy:
    """An on-line rule. It is handed one period at a time, so it cannot see the future.

    In plain Python, define `start` and `update`, and keep the weights that you want next in
    `self.weights`: an array, or a Series or a dict by name. Each run works on its own copy of the
    object. For compiled speed, define `state` instead.

    A rule is shown no asset before it lists. At each listing a new copy learns the history again,
    unless you define `relist(self, before)` to resize what the rule keeps. `before` has, for each
    asset from now on, the position that it had, or −1 for a newcomer.

    Examples:
        >>> class Contrarian(sr.Strategy):
        ...     def start(self, n_assets):
        ...         self.weights = np.full(n_assets, 1 / n_assets)
        ...     def update(self, period):
        ...         inverse = 1 / np.maximum(period.relatives, 1e-3)
        ...         self.weights = inverse / inverse.sum()
        >>> round(sr.backtest(Contrarian(), sr.load_dataset("djia")).final_wealth, 3)
        0.815
    """

    hindsight: ClassVar[bool] = False
    minds_fees: ClassVar[bool] = True
    """False if the weights never depend on the fee, so that a sweep can reuse them."""
    weights: Any
    _label: str | None = None
    _buys_and_holds: ClassVar[bool] = False  # so it has nothing to learn in a warm-up
    _orders_wait: ClassVar[bool] = False  # until they can be filled, even with no lag
    _minds_order: ClassVar[bool] = False  # of the columns: it samples, or breaks ties by position

    def __new__(cls, *arguments: Any, **options: Any) -> Self:
        self = super().__new__(cls)
        if (arguments or options) and not is_ours(cls):
            object.__setattr__(self, "_label", label(cls, arguments, options))
        return self

    def start(self, n_assets: int) -> None:
        """Set the first weights. They are uniform unless you say otherwise."""
        self.weights = np.full(n_assets, 1 / n_assets)

    def update(self, period: Period) -> None:
        """Set the weights to hold from this period's close."""
        raise InputError("Define update(self, period), or state(self, n_assets).")

    def state(self, n_assets: int) -> Any:
        """The compiled form: a NamedTuple with an array `weights` and a method `update(period)`.

        Its fields are numbers, arrays and other such tuples, and Numba compiles its methods. One
        that keeps history also has `reserve(periods)`, which returns it with room for that many.
        """
        return None

    def bounds(self, evidence: Evidence) -> Bounds:
        """What is proved about this rule's regret on a market with no absent assets."""
        return Bounds()

    reads_features: tuple[str, ...] = ()
    """The features that a compiled rule reads. A plain Python rule can read them all."""
    chaotic: bool = False
    """True if the last digit of a price can change the result."""

    def _parts(self) -> list["Strategy"]:
        """The strategies that this one is made of."""
        return []

    def _notes(self, market: Market) -> tuple[str, ...]:
        """What a run on this market should say about the strategy."""
        return ()

    def _wire(self, context: Context, period: Period) -> Wiring:
        return OwnRule(self, context, period).wiring

    def __str__(self) -> str:
        return self._label or type(self).__name__


class ListedRule(Strategy):
    """A compiled rule that sees only the listed assets.

    Its state marks what it knows (see `marks`), so that assets can come and go. Their number
    is `len(period.assets)`, since the period's floats are padded, like the state's `weights`.
    """

    _steps_from_holdings: ClassVar[bool] = False  # `period.ordered`; no step is then no order

    def _opening_state(self, columns: Integers, room: int, periods: int) -> Any:
        """The state for these columns of the market, with room for more."""
        state, n = with_room(self.state(room), periods), len(columns)
        if n < room:
            marks.restore(state, n, marks.export(with_room(self.state(n), 0), n))
        return state

    def _wire(self, context: Context, period: Period) -> Wiring:
        if is_own(self):
            return super()._wire(context, period)
        state = self._opening_state(context.columns, len(context.assets), context.periods)
        return self._wire_state(state, context, period)

    def _wire_state(self, state: Any, context: Context, period: Period) -> Wiring:
        features, size = context.feature_table(self.reads_features), context.close.size
        wiring = Wiring(Call(_step, state, period, size, features), state.weights, state)
        if not (self._steps_from_holdings and context.terms.defers):
            return wiring
        is_order = np.ones(1, np.int64)
        step = Call(_step_or_hold, wiring.step, state.weights, period.ordered, size, is_order)
        return wiring._replace(step=step, is_order=is_order, leaves_halted=True)


class Benchmark(Strategy):
    """A rule chosen with hindsight. It can be compared with, but nobody could have followed it.

    Examples:
        >>> class Worst(sr.Benchmark):
        ...     def fit(self, market):
        ...         return sr.CRP(np.eye(market.n_assets)[market.relatives.prod(axis=0).argmin()])
        >>> sr.backtest(Worst(), sr.load_dataset("djia"))
        <Run Worst (hindsight) on djia: wealth 0.360762>
    """

    hindsight: ClassVar[bool] = True

    def fit(self, market: Market, limits: Limits | None = None) -> Strategy:
        """The on-line rule that turns out best on this market. `limits` comes only with some."""
        raise NotImplementedError


def wire(strategy: Strategy, context: Context, period: Period) -> Wiring:
    """Connect a new state of an on-line strategy to a ledger's buffers for the period."""
    if isinstance(strategy, Benchmark):
        raise InputError(
            f"{strategy} is chosen with hindsight, so it cannot be followed live or mixed. "
            "Use an on-line strategy: ftl and best-so-far look only at the past."
        )
    return strategy._wire(context, period)


def family(strategy: Strategy) -> list[Strategy]:
    """A strategy, and all that it is made of."""
    return [strategy, *(member for part in strategy._parts() for member in family(part))]


def is_own(strategy: Strategy) -> bool:
    """Whether a user wrote the rule, and so its state has no marks."""
    if not isinstance(strategy, ListedRule):
        return True
    kind = type(strategy)
    overridden = [name for name in ("start", "update") if not is_ours(getattr(kind, name))]
    if overridden and is_ours(kind.state):
        raise InputError(
            f"{kind.__name__} overrides {overridden[0]} of a compiled rule, which never calls it. "
            "Subclass sr.Strategy instead, or give sr.PassiveAggressive your forecast."
        )
    return not is_ours(kind.state)


def orders_at_every_close(strategy: Strategy) -> bool:
    """Whether its target is always an order, and the same whatever the account holds."""
    if not isinstance(strategy, ListedRule) or is_own(strategy) or strategy._parts():
        return False
    return not (strategy._steps_from_holdings or strategy._orders_wait or strategy.minds_fees)


def ignores_fees(strategy: Strategy) -> bool:
    """Whether, with no absent asset and no limit, its weights can be replayed at another fee."""
    return not (strategy.minds_fees or strategy._buys_and_holds or strategy._orders_wait)


def bounds_of(strategy: Strategy, evidence: Evidence) -> Bounds:
    """The strategy's bounds. A user's rule may use the name `bounds` for something else."""
    method = type(strategy).bounds
    if not inspect.isfunction(method) or len(inspect.signature(method).parameters) != 2:
        return Bounds()
    bounds = method(strategy, evidence)
    return bounds if isinstance(bounds, Bounds) else Bounds()


def with_room(state: Any, periods: int) -> Any:
    return state.reserve(periods) if hasattr(state, "reserve") else state


def _step(state: Any, period: Period, size: Integers, features: Floats) -> None:
    state.update(visible(period, size[0], whole_lanes(size[0]), features))


def _step_or_hold(
    step: int, weights: Floats, ordered: Floats, size: Integers, is_order: Integers
) -> None:
    invoke(step)
    is_order[0] = False
    for i in range(size[0]):
        is_order[0] |= abs(weights[i] - ordered[i]) > TIE
