"""What `compare` is given: strategies and finished runs, with or without names, and markets."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sansregret.engine import Strategy
from sansregret.engine.limits import Limits
from sansregret.engine.strategy import family
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.run.result import Backtester, Run, require_market
from sansregret.strategies import Spec, catalogue, expand
from sansregret.strategies.by_state import ByState
from sansregret.strategies.mix import Mix, WalkForward
from sansregret.strategies.specs import as_list
from sansregret.strategies.weight_table import WeightTable
from sansregret.studies.threads import Task

Entry: TypeAlias = Spec | Run | Iterable[Spec | Run]
Entries: TypeAlias = Entry | Mapping[str, Entry]
Markets: TypeAlias = Market | Iterable[Market] | Mapping[str, Market]


class Entrant(NamedTuple):
    """One row of a comparison."""

    name: str
    subject: Strategy | Run


def backtests(
    strategies: Entries, markets: Markets | None, limits: Limits | None, **terms: Any
) -> list[Task[Run]]:
    """A task for each run, market by market. All that can be refused is refused here."""
    entrants = _entrants(strategies)
    listed = _markets(markets, entrants)
    if isinstance(limits, Limits):
        limits.require_members(asset for market in listed for asset in market.assets)
    testers = [Backtester(market, limits=_within(limits, market), **terms) for market in listed]
    for name, subject in entrants:
        if isinstance(subject, Run) and not _ran_on(subject, (each.market for each in testers)):
            raise InputError(
                f"The finished run {name} was scored on {subject.market!r}, which is none of the "
                "markets here. Runs must cover the same assets and dates to be compared."
            )
    return [task for tester in testers for task in _tasks(entrants, tester)]


def _entrants(entries: Entries) -> list[Entrant]:
    """In the order given. A name that stands for several strategies gets each one's spec too."""
    named = entries.items() if isinstance(entries, Mapping) else [(None, entries)]
    entrants = []
    for name, entry in named:
        subjects = _subjects(entry)
        specs = [each.name if isinstance(each, Run) else str(each) for each in subjects]
        alike = len(set(specs)) == 1
        for spec, subject in zip(specs, subjects, strict=True):
            label = spec if name is None else str(name) if alike else f"{name} ({spec})"
            entrants.append(Entrant(label, subject))
    if not entrants:
        raise InputError("Give at least one strategy. `sansregret list` shows them.")
    return entrants


def _markets(markets: Markets | None, entrants: list[Entrant]) -> list[Market]:
    """Those given, or else those that the finished runs were made on."""
    listed: list[Market] = []
    if markets is None:
        for _, subject in entrants:
            if isinstance(subject, Run) and not _ran_on(subject, listed):
                listed.append(subject._given_market)
    elif isinstance(markets, Mapping):
        listed = [replace(require_market(each), name=str(name)) for name, each in markets.items()]
    else:
        listed = list(map(require_market, markets if isinstance(markets, Iterable) else [markets]))
    if not listed:
        raise InputError("Give at least one market.")
    return listed


def alike(one: Market, other: Market) -> bool:
    """Whether they have the same assets and prices at the same closes, whatever their names."""
    return one is other or (
        one.assets == other.assets
        and one.index.equals(other.index)
        and np.array_equal(one.relatives, other.relatives)
        and np.array_equal(one.tradable, other.tradable)
    )


def _ran_on(run: Run, markets: Iterable[Market]) -> bool:
    return any(alike(run._given_market, market) for market in markets)


def is_thread_safe(rule: Strategy) -> bool:
    """Users' rules may share state, such as NumPy's global generator, so they run in order."""
    ours = {*catalogue().values(), Mix, WalkForward, ByState, WeightTable}
    return all(type(member) in ours for member in family(rule))


def _within(limits: Limits | None, market: Market) -> Limits | None:
    return limits.among(market.assets) if isinstance(limits, Limits) else limits


def _tasks(entrants: list[Entrant], tester: Backtester) -> list[Task[Run]]:
    tasks = []
    for name, subject in entrants:
        work = partial(_run, name, subject, tester)
        if not isinstance(subject, Run):
            tasks.append(Task(work, tester.market.relatives.size, is_thread_safe(subject)))
        elif _ran_on(subject, [tester.market]):
            tasks.append(Task(work, 1, thread_safe=False))
    return tasks


def _run(name: str, subject: Strategy | Run, tester: Backtester) -> Run:
    if not isinstance(subject, Run):
        return replace(tester(subject), name=name)
    benchmark = tester.benchmark and tester.benchmark.among(subject.market)
    changes: dict[str, Any] = {"benchmark": benchmark, "risk_free": tester.risk_free}
    changes = {key: value for key, value in changes.items() if value is not None}
    if name != subject.name:
        changes["name"] = name
    if subject.market.name != tester.market.name:
        changes["market"] = replace(subject.market, name=tester.market.name)
        changes["cashless"] = subject.cashless and tester.market
    return replace(subject, **changes) if changes else subject


def _subjects(entry: Entry) -> list[Strategy | Run]:
    subjects: list[Strategy | Run] = []
    for each in as_list(entry):
        subjects += [each] if isinstance(each, Run) else expand([each])
    return subjects
