"""A table of forecasts whose columns each have a known part to play."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.display import show_count, show_some
from sansregret.errors import InputError
from sansregret.experts.combining.combination import Combination
from sansregret.experts.combining.combine import blend
from sansregret.experts.combining.problem import Problem
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.arrays import Data, as_prior, unordered_matrix
from sansregret.experts.inputs.chronology import check_blocks_are_not_days
from sansregret.experts.inputs.keys import Delay, as_delay, read_keys, show_delay
from sansregret.experts.losses import AnyLoss, as_criterion
from sansregret.experts.rules.expert_rule import AnyRule
from sansregret.experts.rules.rule_names import parse
from sansregret.tables import plain

STEPS_AHEAD = "horizon"
"""In `by`, where no column has this name, it stands for the steps from `issued` to `time`."""


@dataclass(frozen=True, eq=False, repr=False)
class ForecastTable:
    """What `read_forecasts` returns. Its tables have the same rows.

    Attributes:
        keys: The columns that say what each row is about.
        forecasts: A column for each expert.
        outcomes: NaN where one is not known yet.
        by: The keys that name a row's group.
        time: The key that says when a row's outcome falls, if there is one.
        issued: The key that says when its forecasts were made, if there is one.
        tau: The key that holds its quantile, if there is one.
        notes: Whatever was decided on your behalf.
        offsets_vary: Whether the times, now in UTC, were written with several offsets from it.
        find_outcomes: If the outcomes came in a table of their own, gives them to other rows too.
        outcomes_since: The earliest time in that table.
        rivals: A column for each forecast that the blend is compared with, if there are any.
        delay: How late the outcomes are published, if the table's schema says so.
        rounds: Of a hub, a checksum for each round, by which a `Logbook` skips those that it has.
        first_outcomes: If outcomes were revised, their earliest versions, which the blend learns.

    Examples:
        >>> table = sr.experts.read_forecasts({"ds": [1], "y": [2], "ETS": [3], "ETS-lo-80": [1]})
        >>> table.time, list(table.forecasts)
        ('ds', ['ETS'])
    """

    keys: pd.DataFrame
    forecasts: pd.DataFrame
    outcomes: "pd.Series[float]"
    by: tuple[str, ...] = ()
    time: str | None = None
    issued: str | None = None
    tau: str | None = None
    notes: tuple[str, ...] = ()
    offsets_vary: bool = False
    find_outcomes: Callable[["ForecastTable"], "ForecastTable"] | None = None
    outcomes_since: Any = None
    rivals: pd.DataFrame | None = None
    delay: pd.Timedelta | None = None
    rounds: dict[str, int] = field(default_factory=dict)
    first_outcomes: Floats | None = None

    @property
    def pooled(self) -> list[str]:
        """The keys that tell series or horizons apart, and are not in `by`."""
        others = self.keys.columns.drop(
            [*self.by, self.time, self.issued, self.tau], errors="ignore"
        )
        return [name for name in others if plain(name) not in headings.COUNTER]

    def combine(
        self,
        rule: AnyRule = "auto",
        loss: AnyLoss = None,
        *,
        tau: float | None = None,
        prior: Data | None = None,
        block: int = 1,
        delay: Delay | None = None,
    ) -> Combination:
        """`combine`, with this table's keys. The result's rows are labelled by them.

        Args:
            rule: A spec or a rule object.
            loss: By default the square loss or, for quantiles, the pinball loss.
            tau: The one quantile to aim at, if the table has no column of them.
            prior: The weights to start from, in order or by name.
            block: How many rows of a group are issued together.
            delay: As in `combine`. A time, or 0, replaces the table's own `delay`.
        """
        return blend(self._problem(rule, loss, tau, prior, block, delay))

    def _problem(
        self,
        rule: AnyRule,
        loss: AnyLoss,
        tau: float | None,
        prior: Data | None,
        block: int,
        delay: Delay | None,
    ) -> Problem:
        if self.tau and tau is not None:
            raise InputError(f"The table has its own quantiles, in {self.tau}. Leave `tau` out.")
        keys, rows = self.keys, self._labels()
        by = [keys[name] if name in keys else self._steps_ahead() for name in self.by]
        time, issued, levels = (name and keys[name] for name in (self.time, self.issued, self.tau))
        if self.offsets_vary and block > 1 and not self.issued:
            check_blocks_are_not_days(pd.Index(keys[self.time]), block)
        # One series is in order already, which alone settles the hour that a local clock repeats.
        in_order = not (self.by or self.issued or self.tau) and rows.dtype.kind == "M"
        frame = self.forecasts.set_axis(rows) if in_order else self.forecasts
        late = None if delay is None else as_delay(delay)
        time, level = None if in_order else time, levels if self.tau else tau
        _, found = read_keys(frame, by, time, issued, level, block, late or 0)
        found = replace(found, pooled=[pd.Index(keys[name]) for name in self.pooled])
        if found.lag is None and late != 0:
            found = replace(found, lag=self.delay)
        matrix = unordered_matrix(self.forecasts, "forecasts", gaps=True)._replace(rounds=rows)
        return Problem(
            parse(rule),
            as_criterion(loss, found.tau),
            matrix,
            np.array(self.outcomes, np.float64),
            found,
            as_prior(prior, matrix.experts),
            self.outcomes.name,
            self.rivals,
            self.first_outcomes,
        )

    def take(self, rows: np.ndarray | slice) -> "ForecastTable":
        """Some of the rows.

        Args:
            rows: Their positions.
        """
        return replace(
            self,
            keys=self.keys.iloc[rows].reset_index(drop=True),
            forecasts=self.forecasts.iloc[rows].reset_index(drop=True),
            outcomes=self.outcomes.iloc[rows].reset_index(drop=True),
            rivals=None if self.rivals is None else self.rivals.iloc[rows].reset_index(drop=True),
            first_outcomes=None if self.first_outcomes is None else self.first_outcomes[rows],
        )

    def _renamed(self, names: dict[Any, str]) -> "ForecastTable":
        return replace(
            self,
            keys=self.keys.rename(columns=names),
            forecasts=self.forecasts.rename(columns=names),
            rivals=None if self.rivals is None else self.rivals.rename(columns=names),
            by=tuple(names.get(name, name) for name in self.by),
            time=names.get(self.time, self.time),
            issued=names.get(self.issued, self.issued),
            tau=names.get(self.tau, self.tau),
        )

    def __repr__(self) -> str:
        roles = {
            "by": ", ".join(self.by),
            "time": self.time,
            "issued": self.issued,
            "tau": self.tau,
            "delay": self.delay and show_delay(self.delay),
            "rivals": self.rivals is not None and show_some(self.rivals.columns),
        }
        return "\n".join(
            [
                f"{show_count(len(self.forecasts), 'forecast')} of {self.outcomes.name} "
                f"from {show_some(self.forecasts.columns)}",
                *(f"{role}: {name}" for role, name in roles.items() if name),
                *self.notes,
            ]
        )

    def _repr_html_(self) -> str:
        rows = pd.concat([self.keys, self.outcomes, self.forecasts], axis=1)
        return f"<pre>{escape(repr(self))}</pre>{rows.to_html(max_rows=10, max_cols=20)}"

    def _labels(self) -> pd.Index:
        if self.keys.shape[1] > 1:
            return pd.MultiIndex.from_frame(self.keys)
        return pd.Index(self.keys.iloc[:, 0]) if self.keys.shape[1] else self.forecasts.index

    def _steps_ahead(self) -> "pd.Series[int]":
        if self.issued is None:
            raise InputError(
                f"There is no column {STEPS_AHEAD}, nor any `issued` to count it from."
            )
        together = [name for name in (*self.by, *self.pooled, self.issued) if name in self.keys]
        steps = self.keys.groupby(together, observed=True)[str(self.time)].rank("dense")
        return steps.astype(np.int64).rename(STEPS_AHEAD)
