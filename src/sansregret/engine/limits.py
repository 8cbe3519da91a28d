"""`Limits`: what a fund's mandate allows. docs/limits.md states the policy."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from sansregret.errors import InputError
from sansregret.numerics.corners import Polytope


@dataclass(frozen=True)
class Limits:
    """Limits on what any strategy may hold and trade.

    At each close the ledger holds the weights w that are nearest to the rule's target, in
    Euclidean distance, among those that keep every limit. The limits hold after fees, on
    `run.weights` and on the value traded. Where prices or halts make that impossible, turnover
    gives way first, then the groups, then `max_weight`, and `run.breaches` lists each case.
    Under `rebalance` or `band`, a weight can drift past its cap until the next trade.

    Args:
        max_weight: The largest share of wealth in any one asset. The market's cash is exempt:
            put it in a group to cap it.
        groups: For each group's name, its assets and the largest share of wealth in them all.
            Groups may overlap.
        max_turnover: The most value bought plus value sold at one close, as a share of wealth.
            Moving a tenth of wealth from one asset to another is 0.2. The first purchase is exempt.

    Examples:
        >>> limits = sr.Limits(max_weight=0.1, groups={"oil": (["exxon", "mobil"], 0.15)})
        >>> print(limits)
        max_weight 10%, oil 15%
    """

    max_weight: float | None = None
    groups: Mapping[str, tuple[Sequence[str], float]] = field(default_factory=dict)
    max_turnover: float | None = None

    def __post_init__(self) -> None:
        if self.max_weight is not None:
            object.__setattr__(self, "max_weight", _share(self.max_weight, "`max_weight`"))
        if self.max_turnover is not None:
            turnover = _share(self.max_turnover, "`max_turnover`", most=2)
            object.__setattr__(self, "max_turnover", turnover)
        groups = {} if self.groups is None else self.groups
        if not isinstance(groups, Mapping):
            raise InputError(f"`groups` must map each name to its assets and cap, like {_EXAMPLE}.")
        checked = {str(name): _group(name, group) for name, group in groups.items()}
        object.__setattr__(self, "groups", checked)

    def __hash__(self) -> int:
        return hash((self.max_weight, frozenset(self.groups.items()), self.max_turnover))

    def __bool__(self) -> bool:
        """Whether there is any limit at all."""
        return self.max_weight is not None or bool(self.groups) or self.max_turnover is not None

    def __str__(self) -> str:
        caps = [(name, cap) for name, (_, cap) in self.groups.items()]
        every = [("max_weight", self.max_weight), *caps, ("max_turnover", self.max_turnover)]
        return ", ".join(f"{name} {100 * cap:g}%" for name, cap in every if cap is not None)

    @property
    def on_weights(self) -> Self:
        """The same limits without the one on turnover."""
        return replace(self, max_turnover=None)

    def among(self, assets: Iterable[str]) -> Self:
        """The same limits for a market that has only some of the groups' assets."""
        known = set(assets)
        groups = {
            name: (kept, cap)
            for name, (members, cap) in self.groups.items()
            if (kept := [member for member in members if member in known])
        }
        return replace(self, groups=groups)

    def require_members(self, assets: Iterable[str]) -> None:
        """Refuse a group that names an unknown asset, since a misspelt one would go uncapped."""
        known = set(assets)
        for name, (members, _) in self.groups.items():
            if unknown := [member for member in members if member not in known]:
                raise InputError(
                    f"The group {name!r} has {', '.join(map(repr, unknown[:5]))}, which the market "
                    "lacks. Check the spelling, or leave out what is not there."
                )

    def allowed(self, assets: Sequence[str], cash: str | None = None) -> Polytope:
        """The limits on weights as arrays, with a column for each of these assets."""
        columns = {asset: column for column, asset in enumerate(assets)}
        ceilings = np.full(len(assets), 1.0 if self.max_weight is None else self.max_weight)
        if cash in columns:
            ceilings[columns[cash]] = 1.0
        groups = np.zeros((len(self.groups), len(assets)))
        for row, (members, _) in zip(groups, self.groups.values(), strict=True):
            row[[columns[member] for member in members if member in columns]] = 1.0
        return Polytope(ceilings, groups, np.array([cap for _, cap in self.groups.values()]))

    def require_possible(self, assets: Sequence[str], cash: str | None = None) -> None:
        """Refuse limits that no weights over these assets could keep."""
        if self.on_weights and (most := self.allowed(assets, cash).most_invested()) < 1 - 1e-12:
            remedy = "Raise a limit, or add assets" + (" or cash" if cash is None else "")
            raise InputError(
                f"The limits ({self.on_weights}) can never be met: they let these {len(assets)} "
                f"assets hold only {100 * most:.10g}% of wealth. {remedy}."
            )


_EXAMPLE = '{"oil": (["exxon", "mobil"], 0.15)}'


def _share(value: Any, what: str, most: int = 1) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= most:
        raise InputError(
            f"{what} is a share of wealth from 0 to {most}, not {value!r}: 0.1 is 10%."
        )
    return float(value)


def _group(name: object, group: Any) -> tuple[tuple[str, ...], float]:
    try:
        members, cap = group
        members = [members] if isinstance(members, str) else list(members)
    except (TypeError, ValueError):
        raise InputError(f"The group {name!r} needs assets and a cap, like {_EXAMPLE}.") from None
    if not members:
        raise InputError(f"The group {name!r} has no assets.")
    return tuple(dict.fromkeys(map(str, members))), _share(cap, f"The cap of {name!r}")
