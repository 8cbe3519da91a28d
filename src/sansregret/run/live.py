"""A strategy that is fed one period at a time."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sansregret.engine import Account, fees_for
from sansregret.engine.account import Fee, by_name
from sansregret.engine.feed import BadRelatives, Feed
from sansregret.engine.ledger import LOG_WEALTH, wealth_from
from sansregret.errors import InputError
from sansregret.loop import Loop
from sansregret.market.market import DEFAULT_MAX_GAP
from sansregret.strategies import Spec, parse

FORMAT = 1  # of a pickled Live. Raise it, with a migration, when any state's fields change.


class Live:
    """Runs the same code as `backtest`, as prices arrive. Pickle it to resume later.

    `tradable` says what can be bought at the start, and `cash` names an asset that has no fee.

    >>> live = sr.Live("eg:eta=0.5", ["A", "B"])
    >>> live.update([1.1, 0.9])
    >>> live.weights.round(3).to_dict()
    {'A': 0.525, 'B': 0.475}
    """

    def __init__(
        self,
        strategy: Spec,
        assets: Iterable[str],
        fee: Fee = 0.0,
        *,
        tradable: ArrayLike | None = None,
        max_gap: int = DEFAULT_MAX_GAP,
        cash: str | None = None,
    ) -> None:
        listed = isinstance(assets, Iterable) and not isinstance(assets, str)
        self.assets = tuple(map(str, assets)) if listed else ()
        n = len(self.assets)
        if not n or len(set(self.assets)) < n or cash not in (None, *self.assets):
            raise InputError("Give a list of distinct asset names, with the cash asset among them.")
        if not isinstance(max_gap, int | np.integer) or max_gap < 0:
            raise InputError(f"max_gap must be a whole number from 0 up, not {max_gap}.")
        rule, relatives, opening = parse(strategy), np.ones(n), np.ones(n, bool)
        if tradable is not None:
            opening[:] = self._row(tradable)
        self.name, self.periods, self._room, self._failed = str(rule), 0, 0, False
        self._account = account = Account(rule, fees_for(fee, self.assets, cash), opening, max_gap)
        self._feed = Feed(
            relatives, opening, account.desk.relatives, account.desk.tradable, account.settle
        )
        self._loop = Loop(self._feed)
        self._loop.step()

    def __repr__(self) -> str:
        return f"<Live {self.name}: {self.periods} periods, wealth {self.wealth:.6g}>"

    def update(
        self, relatives: ArrayLike | Mapping[str, float], tradable: ArrayLike | None = None
    ) -> None:
        """End a period. Give each asset's close over its last price, in order or by name.

        NaN, or False in `tradable`, means that the asset has no price at this close.
        """
        if self._failed:
            raise InputError(f"{self.name} failed halfway through an update. Start a new Live.")
        self._feed.relatives[:] = self._row(relatives)
        if tradable is not None:
            self._feed.tradable[:] = self._row(tradable)
        if self.periods == self._room:
            self._room = 2 * self._room + 64
            self._account.reserve(self._room)
        try:
            self._loop.step()
        except BadRelatives:
            self._feed.tradable[:] = True
            raise
        except BaseException:
            self._failed = True
            raise
        self.periods += 1

    @property
    def weights(self) -> "pd.Series[float]":
        """What to hold from the latest close."""
        return pd.Series(self._account.ledger.weights[: len(self.assets)], self._index)

    @property
    def log_wealth(self) -> float:
        return float(self._account.ledger.summary[LOG_WEALTH])

    @property
    def wealth(self) -> float:
        """What 1 has become, before the latest close's trade."""
        return wealth_from(self.log_wealth)

    @cached_property
    def _index(self) -> "pd.Index[str]":
        return pd.Index(self.assets)

    def _row(self, values: Any) -> Any:
        if hasattr(values, "keys"):
            values = by_name(values, self.assets)
        try:
            row = np.asarray(values, float)
        except (TypeError, ValueError):
            row = np.empty(0)
        if row.shape != (len(self.assets),):
            raise InputError(f"Give {len(self.assets)} numbers, one for each asset.")
        return row

    def __getstate__(self) -> tuple[int, dict[str, Any]]:
        return FORMAT, {key: value for key, value in vars(self).items() if key != "_index"}

    def __setstate__(self, stored: tuple[int, dict[str, Any]]) -> None:
        if stored[0] > FORMAT:
            raise InputError("This Live was saved by a newer sansregret. Upgrade to resume it.")
        vars(self).update(stored[1])
