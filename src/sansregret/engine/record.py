"""What an account held and was worth at each close."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from sansregret.arrays import Floats
from sansregret.compiled import is_ours
from sansregret.engine.ledger import GROWTH, KEPT, LOG_WEALTH, TRADED
from sansregret.engine.own_rules import OwnRule
from sansregret.engine.strategy import Strategy


@dataclass(frozen=True)
class Record:
    """The ledger's weights and summary, a row for each close."""

    weights: Floats
    summaries: Floats
    state: Any = None
    allocation: "ParentsRecord | None" = None
    notes: tuple[str, ...] = ()

    @property
    def log_wealth(self) -> Floats:
        return self.summaries[:, LOG_WEALTH]

    @property
    def growth(self) -> Floats:
        """Of wealth over each period, after the fee paid at its opening."""
        return self.summaries[1:, GROWTH]

    @property
    def traded(self) -> Floats:
        """The value bought and sold at each period's opening, as a share of wealth."""
        return self.summaries[:-1, TRADED]

    @property
    def cost(self) -> Floats:
        """The fee paid at each period's opening, as a share of wealth."""
        return 1 - self.summaries[:-1, KEPT]

    def from_close(self, close: int) -> "Record":
        """The rest of the record, with wealth counted from 1 again."""
        summaries, mix = self.summaries[close:].copy(), self.allocation
        with np.errstate(divide="ignore"):
            summaries[:, LOG_WEALTH] = np.append(0.0, np.log(summaries[1:, GROWTH]).cumsum())
        if mix is not None:
            mix = mix._replace(relatives=mix.relatives[close:], record=mix.record.from_close(close))
        return Record(self.weights[close:], summaries, self.state, mix, self.notes)


def without_wiring(state: Any) -> Any:
    """What a record keeps of a rule's state, for its bounds: of ours, copies of the vectors."""
    if isinstance(state, OwnRule):
        return state.state
    if not (isinstance(state, tuple) and is_ours(type(state))):
        return state
    fields = zip(type(state).__annotations__, state, strict=True)
    return SimpleNamespace(
        **{name: a.copy() for name, a in fields if getattr(a, "ndim", None) == 1}
    )


class ParentsRecord(NamedTuple):
    """A mix's parent on the market that its children's net returns make."""

    parent: Strategy
    children: tuple[str, ...]
    relatives: Floats
    record: Record
