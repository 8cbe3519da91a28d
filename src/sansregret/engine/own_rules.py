"""Users' own rules, in plain Python or compiled. They see every column of the market."""

import inspect
from collections.abc import Iterator, Mapping
from copy import deepcopy
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, PythonCall, invoke, jitable
from sansregret.engine.context import Context, Timeline, unknown_feature
from sansregret.engine.fees import by_name
from sansregret.engine.period import Period, visible
from sansregret.errors import InputError
from sansregret.marks import FromZero
from sansregret.numerics.vectors import dot, zeros

if TYPE_CHECKING:
    from sansregret.engine.strategy import Strategy

OFF_SIMPLEX = "weights must be finite, at least 0, and sum to 1."
SLACK = 1e-6  # for outside optimisers
_RETURNED = "update must store the new weights in self.weights, and return nothing."


class _AllColumns(NamedTuple):
    """Spreads the listed assets' slots over the market's columns, and gathers the answer."""

    slots: Period
    size: Integers
    columns: Period
    step: Call
    wanted: Floats  # for each column
    target: FromZero

    def update(self) -> None:
        slots, columns, n = self.slots, self.columns, self.size[0]
        if n < len(self.wanted):
            self._fill_unlisted()
        complete = n == len(self.wanted)
        for slot in range(n):
            i = slots.assets[slot]
            columns.relatives[i], columns.held[i] = slots.relatives[slot], slots.held[slot]
            columns.tradable[i], columns.observed[i] = slots.tradable[slot], slots.observed[slot]
            complete &= slots.tradable[slot]
        invoke(self.step)
        _check(self.wanted, complete)
        for slot in range(n):
            self.target[slot] = self.wanted[slots.assets[slot]]

    def _fill_unlisted(self) -> None:
        """They get the stand-in that the ledger gives a halted asset."""
        columns, n = self.columns, self.size[0]
        mass = plain = 0.0
        for slot in range(n):
            mass += self.target[slot]
            plain += self.slots.relatives[slot]
        own = dot(self.target, self.slots.relatives, n) / mass if mass > 0 else plain / n
        for i in range(len(self.wanted)):
            columns.relatives[i], columns.held[i] = own, 0.0
            columns.tradable[i] = columns.observed[i] = False


@jitable
def _check(weights: Floats, complete: bool) -> None:
    """A rule may leave out what it cannot buy."""
    whole, positive = 0.0, True
    for weight in weights:
        whole += weight
        positive &= weight > -SLACK
    if not (positive and whole < 1 + SLACK) or (complete and whole < 1 - SLACK):
        raise InputError(OFF_SIMPLEX)


def wire(strategy: "Strategy", context: Context, slots: Period) -> tuple[Call, Floats, Any]:
    """The call that plays a period, the target that it writes, and the rule's state."""
    n = len(context.assets)
    state = _start(strategy, n) if context.saved_states is None else next(context.saved_states)
    compiled, wanted = isinstance(state, tuple), np.zeros(n)
    columns = slots._replace(
        relatives=zeros(n),
        held=zeros(n),
        tradable=np.zeros(n, bool),
        observed=np.zeros(n, bool),
        fee=context.fees.copy(),
        assets=np.arange(n),
    )
    if compiled:
        state = state.reserve(context.periods) if hasattr(state, "reserve") else state
        wanted[:] = state.weights[:n]
        features = context.feature_table(strategy.reads_features)
        step = Call(_compiled_step, state, columns, features, wanted)
    else:
        _take_weights(state, context.assets, wanted)
        step = PythonCall(_python_step, state, context, columns, wanted)
    context.own_states.append(state)
    target = zeros(n)
    if context.saved_states is None:
        _check(wanted, complete=False)
        target[: len(context.columns)] = wanted[context.columns]
    spread = _AllColumns(slots, context.close.size, columns, step, wanted, target)
    return Call(spread.update), target, state


def label(kind: type, arguments: tuple[Any, ...], options: dict[str, Any]) -> str:
    """How the rule was made, such as "Peak(window=5)", so that results tell variants apart."""
    names = list(inspect.signature(kind.__init__).parameters)[1:]  # type: ignore[misc]
    given = [*zip(names, arguments, strict=False), *options.items()]
    return f"{kind.__name__}({', '.join(f'{name}={_brief(value)}' for name, value in given)})"


def _brief(value: Any) -> str:
    if value is None or isinstance(value, str | Real) or hasattr(value, "_wire"):
        return str(value)
    if isinstance(value, tuple | list) and len(value) <= 6:
        return f"[{', '.join(map(_brief, value))}]"
    return str(getattr(value, "__name__", type(value).__name__))


def _start(strategy: "Strategy", n: int) -> Any:
    # Looked up on the class, since a rule may keep an attribute of that name.
    method = type(strategy).state
    state = method(strategy, n) if inspect.isfunction(method) else None
    if state is None:
        rule = deepcopy(strategy)
        if type(rule).start(rule, n) is not None and not hasattr(rule, "weights"):
            raise InputError("start must store the first weights in self.weights.")
        return rule
    weights = getattr(state, "weights", None)
    if getattr(weights, "dtype", None) != np.float64 or weights.ndim != 1 or len(weights) < n:  # type: ignore[union-attr, arg-type]
        raise InputError(f"Its state needs `weights`: an array of {n} floats.")
    return state


def _compiled_step(state: Any, period: Period, features: Floats, wanted: Floats) -> None:
    _refuse_result(state.update(visible(period, len(wanted), len(wanted), features)))
    for i in range(len(wanted)):
        wanted[i] = state.weights[i]


@jitable
def _refuse_result(result: Any) -> None:
    if result is not None:
        raise InputError(_RETURNED)


def _python_step(rule: "Strategy", context: Context, buffers: Period, wanted: Floats) -> None:
    n, number = len(wanted), int(buffers.date[0])
    # Copies, because the rule may keep or change them.
    period = Period(
        buffers.relatives[:n].copy(),
        buffers.held[:n].copy(),
        buffers.tradable.copy(),
        buffers.fee.copy(),
        buffers.observed.copy(),
        context.dates[number],
        context.assets,
        _Features(context.timeline, number),
    )
    result: Any = rule.update(period)  # type: ignore[func-returns-value]
    if result is not None and result is not rule.weights and np.shape(result) == (n,):
        if not np.array_equal(result, rule.weights):
            raise InputError(_RETURNED)
    elif isinstance(result, dict) and result is not rule.weights:
        raise InputError(_RETURNED)
    _take_weights(rule, context.assets, wanted)


def _take_weights(rule: "Strategy", assets: tuple[str, ...], wanted: Floats) -> None:
    weights: Any = getattr(rule, "weights", None)
    if hasattr(weights, "keys") and list(weights.keys()) != list(range(len(assets))):
        named = dict.fromkeys(assets, 0.0) | {str(name): w for name, w in weights.items()}
        weights = by_name(named, assets)
    elif isinstance(weights, Mapping):
        weights = list(weights.values())
    if np.shape(weights) != (len(assets),):
        raise InputError(f"Set self.weights to {len(assets)} numbers, one for each asset.")
    wanted[:] = weights


class _Features(Mapping[str, Any]):
    """One row of each feature, which is read only when it is asked for."""

    def __init__(self, timeline: Timeline, row: int) -> None:
        self._timeline, self._row = timeline, row

    def __getitem__(self, name: str) -> Any:
        features = self._timeline.features
        if name not in features:
            raise KeyError(unknown_feature(name, features))
        values, labels = features[name][self._row], self._timeline.feature_labels.get(name)
        if labels is not None:
            codes = np.nan_to_num(values, nan=-1).astype(int)
            return np.array([*labels, None], object)[codes]
        return values.copy() if values.ndim else float(values)

    def __iter__(self) -> Iterator[str]:
        return iter(self._timeline.features)

    def __len__(self) -> int:
        return len(self._timeline.features)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # a rule that keeps its periods saves only their rows
