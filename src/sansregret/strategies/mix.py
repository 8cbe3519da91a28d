"""Strategies as the assets of another."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Self

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call, Calls, invoke
from sansregret.engine import Period, Strategy
from sansregret.engine.context import Close, Context
from sansregret.engine.desk import WAITING
from sansregret.engine.ledger import GROWTH, TRADED, Books, open_books
from sansregret.engine.terms import Terms
from sansregret.engine.wiring import Allocation, Wiring
from sansregret.marks import FromZero, Part
from sansregret.numerics.vectors import TIE, add_multiple, copy, fill, whole_lanes, zeros
from sansregret.strategies.base import BuiltIn
from sansregret.strategies.leaders import BestSoFar
from sansregret.strategies.specs import Spec, expand, parse

_NAMES_SHOWN = 60  # characters of the children's names in a label


class _Child(NamedTuple):
    """Settles one child's ledger, and reports its weights and net return."""

    settle: Call
    weights: Floats
    summary: Floats
    ordered: Floats  # its desk's, like the next two
    is_waiting: Integers
    placed: Integers
    size: Integers
    holdings: Floats  # what it holds, or has ordered
    growth: Floats  # [0]: its relative, in the parent's market
    is_order: Integers

    @classmethod
    def create(cls, books: Books, holdings: Floats, growth: Floats, is_order: Integers) -> Self:
        ledger, wiring, desk = books
        return cls(
            settle=Call(ledger.update),
            weights=ledger.weights,
            summary=ledger.summary,
            ordered=ledger.weights if desk is None else desk.ordered,
            is_waiting=np.zeros(1, np.int64) if desk is None else desk.status[WAITING:],
            placed=wiring.is_order,
            size=ledger.close.size,
            holdings=holdings,
            growth=growth,
            is_order=is_order,
        )

    def update(self) -> None:
        invoke(self.settle)
        offered = self.ordered if self.is_waiting[0] else self.weights
        copy(offered, self.holdings, whole_lanes(self.size[0]))
        self.growth[0], self.is_order[0] = self.summary[GROWTH], self.placed[0]


class _Blend(NamedTuple):
    n_children: int
    children: Annotated[Calls, Part()]
    parent: Annotated[Call, Part("n_children")]
    shares: Floats
    holdings: Floats  # a row for each child
    size: Integers
    target: FromZero
    parents_summary: Floats
    children_order: Integers  # for each, whether it placed an order at this close
    is_order: Integers

    def update(self) -> None:
        for child in self.children:
            invoke(child)
        invoke(self.parent)
        fill(self.target, 0.0)
        self.is_order[0] = self.parents_summary[TRADED] > TIE
        for k in range(self.n_children):
            add_multiple(self.holdings[k], self.shares[k], self.target, self.size[0])
            self.is_order[0] |= self.children_order[k] > 0 and self.shares[k] > 0


class Recipe(BuiltIn):
    """A strategy that is a parent over children."""

    minds_fees = True

    def members(self) -> tuple[Strategy, list[Strategy]]:
        raise NotImplementedError

    @property
    def chaotic(self) -> bool:  # type: ignore[override]
        return any(part.chaotic for part in self._parts())

    def _parts(self) -> list[Strategy]:
        parent, children = self.members()
        return [parent, *children]

    def _wire(self, context: Context, period: Period) -> Wiring:
        return wire_mix(*self.members(), context)


def wire_mix(parent: Strategy, children: list[Strategy], context: Context) -> Wiring:
    """Give each child a ledger on the account's terms, and the parent one on their net returns."""
    count, size, names = len(children), context.close.size, tuple(map(str, children))
    free = np.zeros(count)
    above = Close.create(np.arange(count), free, context.close.number)
    holdings, target = zeros(count, len(context.assets)), zeros(len(context.assets))
    orders, is_order = np.zeros(count, np.int64), np.ones(1, np.int64)
    reports = []
    for k, child in enumerate(children):
        books = open_books(child, context)
        report = _Child.create(books, holdings[k], above.relatives[k:], orders[k:])
        reports.append(Call(report.update))
    own_market = replace(context, close=above, assets=names, fees=free, follows_market=False)
    # The account is what trades, so the parent itself is neither late nor limited.
    always = np.ones_like(context.scheduled)
    own_market = replace(own_market, terms=Terms(), scheduled=always, shown=None, swings=None)
    ledger, wiring, _ = open_books(parent, own_market)
    blend = _Blend(
        n_children=count,
        children=Calls(reports),
        parent=Call(ledger.update),
        shares=ledger.weights,
        holdings=holdings,
        size=size,
        target=target,
        parents_summary=ledger.summary,
        children_order=orders,
        is_order=is_order,
    )
    step = Call(blend.update)
    step()  # the first close opens every ledger
    buffers = wiring.state, above.relatives, ledger.weights, ledger.summary
    return Wiring(step, target, allocation=Allocation(parent, names, *buffers), is_order=is_order)


@dataclass(frozen=True)
class Mix(Recipe):
    """`parent` allocates among `children` as if they were assets, with its own guarantee.

    Each child keeps its own ledger on the account's terms: its fee, limits, lag, `rebalance` and
    `band`. The parent learns from their net returns, and the account pays only on the net trades.
    `run.allocation` is the parent's run over the children, which is where its bound holds.

    Args:
        parent: The strategy that allocates.
        children: The strategies that it allocates among, or a grid of them.

    Examples:
        >>> rule = sr.Mix("gbh", ["eg", "olmar", "bah"])
        >>> regret = sr.backtest(rule, sr.load_dataset("djia"), fee=0.001).allocation.regret
        >>> regret.internal <= regret.internal_bound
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
        return self._label or f"mix({self.parent} of {_in_brief(self.members()[1])})"


class WalkForward(Mix):
    """Each `every` periods, follow the candidate that did best after fees over the last `window`.

    A choice is scored only on periods that come after it. Until the first, all are held equally.

    Args:
        candidates: The strategies to choose among, or a grid of them.
        window: How many periods to look back, or None for all.
        every: How many periods a choice stands.

    Examples:
        >>> rule = sr.WalkForward("olmar:window=3/5/10", window=126, every=21)
        >>> sr.backtest(rule, sr.load_dataset("djia"), fee=0.001).allocation.next_weights.idxmax()
        'olmar:window=5'
    """

    def __init__(
        self, candidates: Spec | Iterable[Spec], window: int | None = 252, every: int = 21
    ) -> None:
        super().__init__(BestSoFar(window=window, every=every), candidates)
        label = f"walk-forward({window or 'all'}/{every} of {_in_brief(self.members()[1])})"
        object.__setattr__(self, "_label", label)


def _in_brief(children: list[Strategy]) -> str:
    names = ", ".join(map(str, children))
    if len(names) <= _NAMES_SHOWN:
        return names
    return f"{len(children)}, {children[0]} to {children[-1]}"
