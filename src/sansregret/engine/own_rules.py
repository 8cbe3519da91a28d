"""Users' own rules, in plain Python or compiled. They are shown no asset before it lists.

Their states have no marks, so they cannot be resized. When the assets change, a rule's `relist`
does that, or else a new copy takes over, which has learnt the history again (`relisting.py`).
"""

import inspect
import pickle
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np

from sansregret.arrays import Floats, Integers, Mask
from sansregret.compiled import Call, PythonCall, jitable, read_only
from sansregret.engine.context import Context
from sansregret.engine.period import Period
from sansregret.engine.python_rules import RETURNED, PythonRule
from sansregret.engine.view import MARKED_ZERO, View, check_weights
from sansregret.engine.wiring import Wiring
from sansregret.errors import InputError
from sansregret.numerics.vectors import zeros


class OwnRule:
    """A running rule: its `state`, and the `columns` of the market that it is shown.

    After a replay it can have a `twin`: a copy that learnt another past for the `invented` places.
    """

    def __init__(self, strategy: Any, context: Context, slots: Period) -> None:
        self._context, self._slots, room = context, slots, len(context.assets)
        self._features = context.feature_table(strategy.reads_features)
        self._target, self._is_order = zeros(room), np.ones(1, np.int64)
        self.withheld, self.twin = np.zeros(room), None
        self.misled = np.zeros(room, bool)  # the columns whose invented past it has kept
        self.columns = context.columns.copy() if context.shown is None else context.shown
        self.invented = np.zeros(len(self.columns), bool)
        is_new = context.saved_states is None
        state = next(context.saved_states) if context.saved_states else self._start(strategy)
        if context.follows_market:
            context.own_rules.append(self)
            if context.saved_views is not None:
                self._recall(next(context.saved_views))
        self._position = len(context.own_states)
        context.own_states.append(state)
        view = self._view()
        self._step = Call(view.update)
        if is_new:
            self._take_opening_weights(view)

    @property
    def state(self) -> Any:
        return self._context.own_states[self._position]

    @property
    def wiring(self) -> Wiring:
        return Wiring(self._step, self._target, self, None, self._is_order, may_leave_out=True)

    @property
    def can_relist(self) -> bool:
        return inspect.isfunction(getattr(type(self.state), "relist", None))

    def relist(self, columns: Integers, is_new: Mask) -> None:
        """Have the rule's own hook carry it over to other columns."""
        before = np.where(is_new, -1, self._places()[columns])
        resized = self.state.relist(before)
        state = _checked_state(resized, len(columns)) if _is_compiled(self.state) else self.state
        self.take_over(columns, state, None, np.zeros(len(columns), bool))

    def take_over(self, columns: Integers, state: Any, twin: Any, invented: Mask) -> None:
        self._context.own_states[self._position] = state
        self.columns, self.invented = columns, invented
        self.twin = None if twin is None or _know_the_same(state, twin) else twin
        self._step.rebind(self._view())

    def compare_with_twin(self) -> None:
        """After the first close with a newcomer: has the rule kept any of its invented past?"""
        if self.twin is None:
            return
        if _know_the_same(self.state, self.twin):
            self.take_over(self.columns, self.state, None, self.invented)
        else:
            self.misled[self.columns[self.invented]] = True

    def memory(self) -> dict[str, Any]:
        """What it needs in order to resume, beside its state and its marked arrays."""
        arrays = "columns", "invented", "withheld", "misled"
        return {"twin": self.twin, **{name: getattr(self, name).tolist() for name in arrays}}

    def _recall(self, memory: dict[str, Any]) -> None:
        self.columns, self.invented = np.array(memory["columns"]), np.array(memory["invented"])
        self.withheld[: len(memory["withheld"])], self.twin = memory["withheld"], memory["twin"]
        self.misled[: len(memory["misled"])] = memory["misled"]

    def _start(self, strategy: Any) -> Any:
        # Looked up on the class, since a rule may keep an attribute of that name.
        method, n = type(strategy).state, len(self.columns)
        state = method(strategy, n) if inspect.isfunction(method) else None
        if state is not None:
            return _checked_state(state, n)
        rule = deepcopy(strategy)
        if type(rule).start(rule, n) is not None and not hasattr(rule, "weights"):
            raise InputError("start must store the first weights in self.weights.")
        return rule

    def _take_opening_weights(self, view: View) -> None:
        context, wanted = self._context, view.wanted
        if _is_compiled(self.state):
            wanted[:-1] = self.state.weights[: len(self.columns)]
        else:
            PythonRule(self.state, context, self.columns, wanted).take_weights()
        check_weights(wanted, complete=False)
        self._target[: len(context.columns)] = wanted[view.places[context.columns]]

    def _places(self) -> Integers:
        places = np.full(len(self._context.assets), -1)
        places[self.columns] = np.arange(len(self.columns))
        return places

    def _view(self) -> View:
        context, n = self._context, len(self.columns)
        relatives, returns, held, ordered = np.zeros((4, n))
        tradable, observed = np.zeros((2, n), bool)
        fees, number = context.fees[self.columns], context.close.number
        shown = Period(
            relatives, held, tradable, fees, observed, number, np.arange(n), 0, returns, ordered
        )
        (wanted, twin_wanted), gave_back = np.zeros((2, n + 1)), np.zeros(1, bool)
        context.own_states[self._position] = self._with_room(self.state)
        self.twin = self._with_room(self.twin)
        return View(
            close=context.close,
            slots=self._slots,
            shown=shown,
            places=self._places(),
            swings=np.ones((0, n)) if context.swings is None else context.swings,
            zero=MARKED_ZERO if context.terms.defers else 0.0,
            play=self._player(self.state, shown, wanted, gave_back),
            wanted=wanted,
            gave_back=gave_back,
            play_twin=(
                0 if self.twin is None else self._player(self.twin, shown, twin_wanted, gave_back)
            ),
            twin_wanted=twin_wanted,
            invented=self.invented,
            withheld=self.withheld,
            target=self._target,
            is_order=self._is_order,
        )

    def _with_room(self, state: Any) -> Any:
        if _is_compiled(state) and hasattr(state, "reserve"):
            return state.reserve(self._context.periods)
        return state

    def _player(self, state: Any, shown: Period, wanted: Floats, gave_back: Mask) -> Call:
        if _is_compiled(state):
            period = shown._replace(features=np.empty((len(self._features), len(self.columns))))
            return Call(_compiled_step, state, period, self._features, self.columns, wanted)
        rule = PythonRule(state, self._context, self.columns, wanted)
        return PythonCall(rule.play, shown, gave_back)


def _is_compiled(state: Any) -> bool:
    return isinstance(state, tuple)


def _checked_state(state: Any, n: int) -> Any:
    weights: Any = getattr(state, "weights", None)
    is_vector = getattr(weights, "dtype", None) == np.float64 and weights.ndim == 1
    if not is_vector or len(weights) < n or weights[n:].any():
        raise InputError(f"Its state needs `weights`: an array of {n} floats.")
    return state


def _know_the_same(state: Any, twin: Any) -> bool:
    """If so, the invented past has left no trace, and the twin need not run."""
    with suppress(Exception):  # whatever cannot be pickled may differ
        ours, its = (tuple(each) if _is_compiled(each) else vars(each) for each in (state, twin))
        return pickle.dumps(ours) == pickle.dumps(its)
    return False


def _compiled_step(
    state: Any, period: Period, features: Floats, columns: Integers, wanted: Floats
) -> None:
    for k in range(len(features)):
        for i, column in enumerate(columns):
            period.features[k, i] = features[k, column]
    handed = Period(
        read_only(period.relatives),
        read_only(period.held),
        read_only(period.tradable),
        read_only(period.fee),
        read_only(period.observed),
        period.date[0],
        read_only(period.assets),
        read_only(period.features),
        read_only(period.returns),
        read_only(period.ordered),
    )
    _refuse_result(state.update(handed))
    for i in range(len(columns)):
        wanted[i] = state.weights[i]


@jitable
def _refuse_result(result: Any) -> None:
    if result is not None:
        raise InputError(RETURNED)
