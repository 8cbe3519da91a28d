"""Format 1: the pickles of release 0.1.0, which held every state with its wiring.

The classes that they name are gone, and this is the only module that knows of them. Each is read
as a plain record, from which a format 2 snapshot is put together.
"""

import math
import pickle
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import IO, Any, TypeAlias

import numpy as np

from sansregret.engine import Strategy
from sansregret.errors import InputError
from sansregret.experts.inputs.labels import to_json
from sansregret.learners.second_order import FOUNDING_ROUNDS
from sansregret.resumable import Resumable, resume
from sansregret.run.live import Live
from sansregret.storage.format2 import NEEDS_CODE

Arrays: TypeAlias = dict[str, Any]

# The leading fields of each old NamedTuple, as far as they are needed.
_FIELDS = {
    "Ledger": "n quoted max_gap period rule target weights summary stage absences silences "
    "buyable sellable",
    "Allocation": "parent children",
    "Learner": "gains weights update gap",
    "External": "table weights potential",
    "Internal": "table chain potential",
    "Table": "n rows gains shares bases rests flows memory eta",
    "Flows": "rates",
    "Chain": "n flows weights shrink least since_scan totals",
    "Exponential": "table drift",
    "Wealth": "table drift",
    "Adaptive": "table log_count gap level",
    "Polynomial": "table p of_wealth",
    "LogOptimal": "n table rows n_rows weights",
    "Quadratic": "size point gradient hessian",
    "Recent": "rows seen",
    "Reversal": "forecast recent",
    "MovingAverage": "forecast recent",
    "ExponentialAverage": "forecast alpha remembers",
    "Median": "forecast recent prices",
    "UsersForecast": "forecast recent ask",
    "OnGains": "weights gains learn",
    "_Blend": "children settle_parent shares holdings target",
    "_Child": "settle",
    "_Claims": "weights recent",
    "_Confidence": "weights variances phi epsilon by_deviation",
    "_Constant": "weights",
    "_Counting": "weights wins",
    "_Following": "weights solver",
    "_Holding": "weights depths",
    "_Matching": "weights way threshold seen solver solve pairs",
    "_Newton": "weights pull excess sums quadratic",
    "_Richest": "weights top every window recent scores",
    "_Soft": "weights gains horizon seen",
    "_Step": "weights forecaster epsilon cap softness",
    "_Switching": "weights gamma",
    "_Thresholded": "weights forecaster eta threshold threshold_per_fee",
    "_Universal": "weights portfolios shares gains learn",
    "Blender": "learner",
    "PolynomialRates": "n gains weights regrets squares peak",
    "Bernstein": "n gains weights regrets squares etas",
    "Sharing": "n eta alpha gains weights gap rounds",
    "Council": "deputies chain",
    "Deputy": "i learner",
}

# What those pickles need of other libraries. None of it runs code that the file chooses.
_HARMLESS = {
    "_codecs": "encode",
    "builtins": "object tuple list dict set frozenset int float bytes bytearray slice range",
    "collections": "deque",
    "copyreg": "_reconstructor __newobj__",
    "datetime": "date datetime timedelta timezone",
    "numpy": "dtype ndarray",
    "numpy._core.multiarray": "_reconstruct scalar",
    "numpy._core.numeric": "_frombuffer",
    "numpy.random._pickle": "__bit_generator_ctor __generator_ctor",
    "numpy.random._mt19937": "MT19937",
    "numpy.random._pcg64": "PCG64 PCG64DXSM",
    "numpy.random._philox": "Philox",
    "numpy.random._sfc64": "SFC64",
    "numpy.random.bit_generator": "SeedSequence __pyx_unpickle_SeedSequence",
    "pandas": "Index RangeIndex MultiIndex StringDtype NA",
    "pandas._libs.arrays": "__pyx_unpickle_NDArrayBacked",
    "pandas.arrays": "ArrowStringArray StringArray",
    "pandas.core.indexes.base": "_new_Index Index",
    "pandas.core.indexes.multi": "MultiIndex",
    "pandas.core.indexes.range": "RangeIndex",
    "pyarrow.lib": "_restore_array py_buffer type_for_alias",
}
_PYTHON_2_NAMES = {"__builtin__": "builtins", "copy_reg": "copyreg"}  # in protocols 0 to 2
_DAMAGE = pickle.UnpicklingError, EOFError, UnicodeError, MemoryError, OverflowError


def read(stream: IO[bytes], allow_code: bool) -> Any:
    """The pickled object, as today's `Live`, `Combiner` or `Player`."""
    try:
        item = _Unpickler(stream, allow_code).load()
    except _DAMAGE:
        raise InputError("It is cut short or damaged, or sansregret did not write it.") from None
    members = item.values() if isinstance(item, dict) else item if type(item) is list else [item]
    if not any(isinstance(member, Resumable) for member in members):
        raise InputError("It is a pickle, but not of a Live, a Combiner or a Player.")
    return item


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: IO[bytes], allow_code: bool) -> None:
        super().__init__(stream)
        self._allow_code = allow_code

    def find_class(self, module: str, name: str) -> Any:
        module = _PYTHON_2_NAMES.get(module, module)
        if module.partition(".")[0] == "sansregret":
            return _resolve(module, name)
        if (module, name) == ("builtins", "getattr") and not self._allow_code:
            return _old_method  # before protocol 4, methods were pickled so
        if not (self._allow_code or name in _HARMLESS.get(module, "").split()):
            raise InputError(NEEDS_CODE)
        try:
            return super().find_class(module, name)
        except (ImportError, AttributeError) as error:
            raise InputError(f"It needs code of yours that is not defined here: {error}.") from None


def _resolve(module: str, name: str) -> Any:
    """What stands today for a name in release 0.1.0."""
    package = import_module("sansregret")
    if name == "resume":  # a later pickle, which holds a snapshot already
        return resume
    if name in _MIGRATIONS:
        return type(name, (_Migrating,), {})
    if name == "Loss":
        return package.experts.Loss
    public = getattr(package, name, None) if name in package.__all__ else None
    if isinstance(public, type) and (issubclass(public, Strategy) or name in ("Period", "Market")):
        return public
    return _old_class(name)


class _OldType(type):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return _old_class(f"{cls.__name__}.{name}")


class _Old(metaclass=_OldType):
    """An object or a function of release 0.1.0: its attributes, and what it was made from."""

    arguments: tuple[Any, ...]

    def __new__(cls, *arguments: Any) -> Any:
        self = super().__new__(cls)
        self.arguments = arguments
        vars(self).update(zip(_FIELDS.get(cls.__name__, "").split(), arguments, strict=False))
        return self


@cache
def _old_class(name: str) -> type[_Old]:
    return _OldType(name, (_Old,), {})  # type: ignore[return-value]


def _old_method(owner: Any, name: str) -> Any:
    if not isinstance(owner, _Old | _OldType):
        raise InputError(NEEDS_CODE)
    return _old_class(name)


class _Migrating(Resumable):
    """Becomes today's object as soon as the old one's attributes have been read."""

    def __setstate__(self, stored: Any) -> None:
        item = _MIGRATIONS[type(self).__name__](stored)
        self.__class__ = type(item)  # type: ignore[assignment]
        vars(self).update(vars(item))


def _kind(old: Any) -> str:
    return type(old).__name__


def _state_of(call: Any) -> Any:
    """An old call was pickled as its function, then its arguments, of which the state is first."""
    return call.arguments[1]


def _within(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def _live(stored: tuple[int, dict[str, Any]]) -> Live:
    """It kept no history, so its `run` begins where it was stored."""
    old = stored[1]
    account, periods, assets = old["_account"], old["periods"], old["assets"]
    ledger, n, own_states = account.ledger, len(assets), list[Any]()
    strategy, known = _ledger(ledger, periods, own_states)
    silences, fees = ledger.silences, account.desk.fees[:n].tolist()
    arrays = _within("ledger", known) | _history("record", ledger, periods)
    arrays |= {
        "columns": np.arange(n),
        "market/relatives": np.ones((periods, n)),
        "market/tradable": np.vstack([np.ones((periods, n), bool), silences == 0]),
        "market/listed": np.vstack([np.ones((periods, n), bool), silences <= ledger.max_gap]),
        "market/last_priced": np.maximum(periods - silences, 0),
    }
    arrays["market/listed"][0] = True
    if (mix := account.seat.allocation) is not None:
        parent = _state_of(_state_of(ledger.rule).settle_parent)
        arrays |= _history("record/parent", parent, periods)
        arrays["record/parent/relatives"] = np.ones((periods + 1, parent.n))
        for child, label in zip(strategy["children"], mix.children, strict=True):
            _label(child, label)
    settings = {
        "assets": list(assets),
        "cash": None,
        "max_gap": int(ledger.max_gap),
        "features": [],
        "feature_labels": {},
        "strategy": _label(strategy, old["name"]),
        "fee": fees[0] if len(set(fees)) == 1 else dict(zip(assets, fees, strict=True)),
        "limits": None,
        "lag": 0,
        "history_from": periods,
        "opened_at": 0,
        "own_states": own_states,
    }
    live: Live = resume(2, "Live", settings, arrays)
    live._failed = old["_failed"]
    return live


def _label(strategy: Any, label: str) -> Any:
    if isinstance(strategy, dict):
        strategy["label"] = label
    else:
        object.__setattr__(strategy, "_label", label)
    return strategy


def _history(prefix: str, ledger: Any, periods: int) -> Arrays:
    """Only the last row of a record is known."""
    rows = {"weights": ledger.weights[: ledger.n], "summaries": ledger.summary}
    return _within(prefix, {name: np.tile(row, (periods + 1, 1)) for name, row in rows.items()})


def _ledger(ledger: Any, periods: int, own_states: list[Any]) -> tuple[Any, Arrays]:
    """The strategy that a ledger ran, and all that they both knew."""
    n, state = ledger.n, _state_of(ledger.rule)
    strategy: Any
    if not issubclass(type(state), _Old):
        own_states.append(state)
        strategy = state if isinstance(state, Strategy) else Strategy()
        known = {"target": ledger.target[:n]}
    elif _kind(state) == "_Blend":
        strategy, known = _mix(state, n, periods, own_states)
    else:
        name, parameters, known = _rule(state, n, periods)
        strategy = {"class": name, "label": None, **parameters}
        known["weights"] = state.weights[:n]
    return strategy, _within("rule", known) | {
        "weights": ledger.weights[:n],
        "summary": ledger.summary,
        "stage": ledger.stage,
        "buyable": ledger.buyable[:n],
        "sellable": ledger.sellable[:n],
        "advanced": np.ones(n),
        "unsettled": np.array([2.0]),
    }


def _mix(blend: Any, n: int, periods: int, own_states: list[Any]) -> tuple[Any, Arrays]:
    children, known = [], {"target": blend.target[:n]}
    for k, report in enumerate(blend.children.arguments[0]):
        child, arrays = _ledger(_state_of(_state_of(report).settle), periods, own_states)
        children.append(child)
        known |= _within(f"children/{k}", arrays)
    parent, arrays = _ledger(_state_of(blend.settle_parent), periods, own_states)
    mix = {"class": "Mix", "label": None, "parent": parent, "children": children}
    return mix, known | _within("parent", arrays)


def _rule(state: Any, n: int, periods: int) -> tuple[str, dict[str, Any], Arrays]:
    """A built-in rule's class and parameters, told from its state, and what it knew."""
    match _kind(state):
        case "OnGains":
            return (*_on_gains(_state_of(state.learn)), _learner(state.learn))
        case "_Holding":
            return "BAH", {}, {"depths": state.depths, "unbought": np.zeros(n)}
        case "_Constant" if (state.weights[:n] == 1 / n).all():
            return "CRP", {}, {}
        case "_Constant":
            return "CRP", {"weights": state.weights.tolist()}, {"upcoming": np.array([periods + 1])}
        case "_Soft":
            return "SoftBayes", {"horizon": state.horizon or None}, {"seen": state.seen}
        case "_Switching":
            return "Switching", {"gamma": state.gamma}, {}
        case "_Confidence":
            form = "stdev" if state.by_deviation else "var"
            parameters = {"form": form, "phi": state.phi, "epsilon": state.epsilon}
            return "CWMR", parameters, {"variances": state.variances[:n]}
        case "_Newton":
            known = {"sums": state.sums[:n], "hessian": state.quadratic.hessian[:n, :n]}
            return "ONS", {"delta": (state.pull + 1) / 2}, known
        case "_Step":
            return (*_step(state), _forecaster(state.forecaster, n))
        case "_Thresholded":
            known = _forecaster(state.forecaster, n)
            parameters = {"variant": 2, "window": len(known["recent"])} if "recent" in known else {}
            threshold = None if state.threshold_per_fee else state.threshold
            return "TCO", parameters | {"eta": state.eta, "threshold": threshold}, known
        case "_Claims":
            return "Anticor", {"window": len(state.recent.rows) // 2}, _ring(state.recent, n)
        case "_Following":
            return "FTL", {}, _past(state.solver, state.solver.n_rows, periods)
        case "_Matching":
            name, key = (("BK", "radius"), ("BNN", "fraction"), ("CORN", "rho"))[state.way]
            threshold = -state.threshold if name == "CORN" else state.threshold
            known = _past(state.solver, state.seen, periods)
            return name, {"window": len(state.pairs), key: threshold}, known
        case "_Richest":
            parameters = {"top": state.top, "window": state.window or None, "every": state.every}
            return "BestSoFar", parameters, _ring(state.recent, n) | {"scores": state.scores[:n]}
        case "_Counting":
            beta = state.wins[:n].min()
            return "M0", {"beta": beta}, {"wins": state.wins[:n] - beta}
        case "_Universal" if n == 1:
            return "CRP", {}, {}
        case "_Universal":
            return ("UP", *_universal(state, n))
    raise InputError(f"It holds a state, {_kind(state)}, that no release had.")


def _on_gains(construction: Any) -> tuple[str, dict[str, Any]]:
    potential, table = _state_of(construction.potential), construction.table
    if _kind(potential) == "Wealth":
        return "GBH2" if len(table.rows) > table.n else "GBH", {}
    if _kind(potential) == "Polynomial":
        return "B2POL" if potential.of_wealth else "B1POL", {}
    # A fixed rate is among the arrays, whether it was given or came from the theorem.
    parameters = {"eta": "auto"} if _kind(potential) == "Adaptive" else {}
    return "B1EXP" if _kind(construction) == "Internal" else "EG", parameters


def _learner(update: Any) -> Arrays:
    """What one of the two constructions knew."""
    construction = _state_of(update)
    table, potential = construction.table, _state_of(construction.potential)
    n, over_pairs = table.n, _kind(construction) == "Internal"
    known = {"weights": (construction.chain if over_pairs else construction).weights[:n]}
    known["eta"] = table.eta
    for name, values in ("rates", table.flows.rates), ("memory", table.memory):
        if over_pairs:
            known[f"pair_{name}"] = values[:n, :n]
        if len(table.rows) > n * over_pairs:
            known[f"single_{name}"] = values[table.rows[-1], :n]
    if _kind(potential) == "Adaptive":
        known |= {"mixability_gap": potential.gap, "level": potential.level}
    elif _kind(potential) != "Polynomial":
        known["excursion"] = potential.drift
    return known | (_chain(construction.chain) if over_pairs else {})


def _chain(chain: Any) -> Arrays:
    n = chain.n
    return {"least": chain.least[:n], "since_scan": chain.since_scan, "totals": chain.totals[:n]}


def _step(step: Any) -> tuple[str, dict[str, Any]]:
    forecaster, parameters = step.forecaster, {"epsilon": step.epsilon}
    if _kind(forecaster) == "ExponentialAverage":
        return "OLMAR", parameters | {"alpha": forecaster.alpha}
    parameters["window"] = len(forecaster.recent.rows)
    if _kind(forecaster) == "UsersForecast":
        return "PassiveAggressive", parameters | {"forecast": _state_of(forecaster.ask)}
    if _kind(forecaster) != "Reversal":
        return "RMR" if _kind(forecaster) == "Median" else "OLMAR", parameters
    if step.softness:
        parameters |= {"variant": 2, "C": 1 / (2 * step.softness)}
    elif step.cap < math.inf:
        parameters |= {"variant": 1, "C": step.cap}
    return "WMAMR", parameters | {"epsilon": abs(step.epsilon)}


def _forecaster(forecaster: Any, n: int) -> Arrays:
    if _kind(forecaster) == "ExponentialAverage":
        return {"forecast": forecaster.forecast[:n]}
    prices = {"prices": forecaster.prices[:n]} if _kind(forecaster) == "Median" else {}
    return _ring(forecaster.recent, n) | prices


def _ring(recent: Any, n: int) -> Arrays:
    return {"recent": recent.rows[:, :n], "seen": recent.seen}


def _past(solver: Any, length: Any, periods: int) -> Arrays:
    return {
        "history": solver.table[:periods, : solver.n],
        "length": length,
        "has_stand_ins": np.zeros(1),
        "last_optimum": solver.weights[: solver.n],
    }


def _universal(state: Any, n: int) -> tuple[dict[str, Any], Arrays]:
    """The parameters need only give as many portfolios, since those are among the arrays."""
    wealth = _learner(state.learn)
    count, parameters = len(wealth["weights"]), {}
    if n > 3:
        parameters = {"samples": count}
    elif count != {2: 1024, 3: 128**2}[n]:
        parameters = {"grid": count - 1 if n == 2 else math.isqrt(2 * count) - 1}
    known = {"portfolios": state.portfolios, "is_new": np.zeros(n), "draws": np.zeros(1, np.int64)}
    return parameters, known | _within("wealth", wealth)


def _combiner(old: dict[str, Any]) -> Resumable:
    """Its predictions had no labels, so outcomes still settle the oldest first."""
    experts, loss = old["experts"], old["_criterion"]
    rule, known = _expert_rule(old["_blender"].learner, len(experts))
    name = "square" if _kind(loss) == "Square" else loss.name
    waiting = np.array(old["_waiting"]).reshape(-1, len(experts))
    # A row starts with its prediction, which was not kept. It only has to say that there was one.
    issued = np.where(np.isnan(waiting).all(axis=1), np.nan, 0.0)
    settings = {
        "experts": to_json(experts),
        "rule": rule,
        "loss": name if isinstance(loss, _Old) else loss,
        "tau": -loss.below if _kind(loss) == "Kinked" and name == "pinball" else None,
        "serial": len(waiting),
        "waiting": list(range(len(waiting))),
        "overdue": [],
        "settled": [],
    }
    rows = {"waiting": np.c_[issued, waiting], "overdue": np.zeros(0), "settled": np.zeros(0)}
    combiner: Resumable = resume(
        2, "experts.Combiner", settings, known | rows | {"prior": np.ones(len(experts))}
    )
    return combiner


def _player(old: dict[str, Any]) -> Resumable:
    rule, known = _expert_rule(old["_learner"], len(old["experts"]))
    settings = {
        "experts": to_json(old["experts"]),
        "rule": rule,
        "random": old["_random"].bit_generator.state,
    }
    player: Resumable = resume(2, "experts.Player", settings, known)
    return player


def _expert_rule(learner: Any, n: int) -> tuple[str, Arrays]:
    """A learner's spec, told from its state, and what it knew."""
    state, known = _state_of(learner.update), {"weights": learner.weights[:n]}
    if _kind(state) in ("PolynomialRates", "Bernstein"):
        known |= {"regrets": state.regrets[:n], "squares": state.squares[:n]}
    match _kind(state):
        case "PolynomialRates":
            return "mlpoly", known | {"peak": state.peak}
        case "Bernstein":
            # It did not count its rounds. Once all its experts have begun, any other is late.
            rounds = np.array([FOUNDING_ROUNDS * float(state.etas[:n].all())])
            return "boa", known | {"etas": state.etas[:n], "rounds": rounds}
        case "Sharing":
            spec = f"fixed-share:eta={state.eta or 'adahedge'},alpha={state.alpha or 'auto'}"
            return spec, known | {"mixability_gap": state.gap, "rounds": state.rounds}
        case "Council":
            deputies = [_state_of(call).learner for call in state.deputies.arguments[0]]
            for i, deputy in enumerate(deputies):
                known |= _within(str(i), _learner(deputy.update))
            return f"blum-mansour:{_rate(deputies[0])}", known | _chain(state.chain)
    potential, over_pairs = _state_of(state.potential), _kind(state) == "Internal"
    if _kind(potential) == "Polynomial":
        spec = f"{'blackwell:potential=poly,' if over_pairs else 'poly:'}p={potential.p}"
    else:
        spec = f"{'blackwell' if over_pairs else 'hedge'}:{_rate(learner)}"
    return spec, _learner(learner.update)


def _rate(learner: Any) -> str:
    """Its auto was AdaHedge. The exact value of a fixed rate is among the arrays."""
    construction = _state_of(learner.update)
    if _kind(_state_of(construction.potential)) == "Adaptive":
        return "eta=adahedge"
    return f"eta={min(float(construction.table.eta[0]), 1e12) or 1}"


_MIGRATIONS: dict[str, Callable[[Any], Resumable]] = {
    "Live": _live,
    "Combiner": _combiner,
    "Player": _player,
}
