"""Strategies as the assets of another."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import Call, Calls, invoke, lanes
from sansregret.compiled.lanes import LANES, load, store
from sansregret.engine import Seat, Strategy
from sansregret.engine.ledger import GROWTH, open_ledger
from sansregret.engine.protocol import Allocation, Desk
from sansregret.numerics.vectors import copy, fill
from sansregret.strategies.base import BuiltIn
from sansregret.strategies.leaders import BestSoFar
from sansregret.strategies.specs import Spec, expand, parse


class _Child(NamedTuple):
    """Settles one child's ledger, and reports its weights and net return."""

    settle: Call
    weights: Floats
    summary: Floats
    place: int
    holdings: Floats
    returns: Floats

    def update(self) -> None:
        invoke(self.settle)
        copy(self.weights, self.holdings[self.place], len(self.weights))
        self.returns[self.place] = self.summary[GROWTH]


class _Blend(NamedTuple):
    children: Calls
    settle_parent: Call
    shares: Floats
    holdings: Floats
    target: Floats

    def update(self) -> None:
        for child in self.children:
            invoke(child)
        invoke(self.settle_parent)
        fill(self.target, 0.0)
        for k in range(len(self.holdings)):
            for j in range(0, len(self.target), LANES):
                part = self.shares[k] * load(self.holdings, (k, j))
                store(self.target, j, load(self.target, j) + part)


class Recipe(BuiltIn):
    """A strategy that is a parent over children."""

    minds_fees = True

    def members(self) -> tuple[Strategy, list[Strategy]]:
        raise NotImplementedError

    def sit(self, seat: Seat) -> Call:
        parent, children = self.members()
        desk, count = seat.desk, len(children)
        above = Desk(
            count, lanes.zeros(count), np.ones(count, bool), lanes.zeros(count), 0, desk.histories
        )
        holdings, reports = lanes.zeros(count, desk.n), []
        for place, child in enumerate(children):
            ledger, _ = open_ledger(child, desk)
            books = Call(ledger.update), ledger.weights, ledger.summary
            reports.append(Call(_Child(*books, place, holdings, above.relatives).update))
        ledger, parents_seat = open_ledger(parent, above)
        names = tuple(map(str, children))
        seat.allocation = Allocation(parent, names, parents_seat, ledger.weights, ledger.summary)
        blend = _Blend(Calls(reports), Call(ledger.update), ledger.weights, holdings, seat.target)
        step = Call(blend.update)
        step()  # the first close opens every ledger
        return step


@dataclass(frozen=True)
class Mix(Recipe):
    """`parent` allocates among `children` as if they were assets, with its own guarantee.

    Each child keeps its own ledger at the run's fee, and the parent learns from their net
    returns. The account itself pays only on the net trades. `run.allocation` is the parent's run
    over the children, which is where its bound holds.

    >>> run = sr.backtest(sr.Mix("gbh", ["eg", "olmar", "bah"]), sr.load_dataset("djia"), fee=0.001)
    >>> run.allocation.regret.internal <= run.allocation.regret.internal_bound
    True
    """

    parent: Spec
    children: Spec | Iterable[Spec]

    def __post_init__(self) -> None:
        object.__setattr__(self, "parent", parse(self.parent))
        object.__setattr__(self, "children", tuple(expand(self.children)))

    def members(self) -> tuple[Strategy, list[Strategy]]:
        return parse(self.parent), expand(self.children)

    def __str__(self) -> str:
        return f"mix({self.parent} of {len(self.members()[1])})"


class WalkForward(Mix):
    """Each `every` periods, follow the candidate that did best after fees over the last `window`.

    A choice is scored only on periods that come after it. Until the first, all are held equally.

    >>> rule = sr.WalkForward("olmar:window=3/5/10", window=126, every=21)
    >>> sr.backtest(rule, sr.load_dataset("djia"), fee=0.001).allocation.next_weights.idxmax()
    'olmar:window=5'
    """

    def __init__(
        self, candidates: Spec | Iterable[Spec], window: int | None = 252, every: int = 21
    ) -> None:
        super().__init__(BestSoFar(window=window, every=every), candidates)

    def __str__(self) -> str:
        return f"walk-forward of {len(self.members()[1])}"
