"""Strategies × subsets of assets × fees × calendars, as one table."""

import math
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from itertools import groupby, islice, product
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret import progress
from sansregret.arrays import Floats
from sansregret.display import show_some
from sansregret.engine import Strategy, fees_for
from sansregret.engine.hindsight import best_constant
from sansregret.engine.limits import Limits
from sansregret.engine.strategy import family
from sansregret.engine.terms import Terms
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.calendar import When
from sansregret.output import AnyPath
from sansregret.pool import count_workers, run_jobs
from sansregret.run.result import Backtester, distinct, require_market
from sansregret.strategies import Spec, expand
from sansregret.strategies.weight_table import WeightTable
from sansregret.studies.jobs import Job, Rules, columns_for
from sansregret.studies.settings import parameter_columns
from sansregret.studies.subsets import (
    MOST_SUBSETS,
    Subset,
    check_whole,
    count_subsets,
    draw_subsets,
)
from sansregret.studies.survivorship import survivorship
from sansregret.tables import write_table

MOST_RUNS = 10_000_000  # a table of a few gigabytes
JOBS_FOR_EACH_WORKER = 16  # at least, to keep them all busy and progress smooth
ROUND = 25  # samples of one size in a row
JOB_CELLS = 500_000  # periods × assets, over the subsets of one job


class PartialSweep(UserWarning):
    """Ctrl-C ended a sweep, and its table has only the runs that had finished."""


def sweep(
    strategies: Spec | Iterable[Spec],
    market: Market,
    sizes: int | Iterable[int] | None = None,
    samples: int = 100,
    fees: float | Iterable[float] = 0.0,
    every: int | str | Iterable[int | str] = 1,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    score_from: When | None = None,
    measures: str | Iterable[str] = "internal_regret",
    *,
    limits: Limits | None = None,
    lag: int = 0,
    rebalance: int | str | Iterable[int | str | None] | None = None,
    band: float | Iterable[float | None] | None = None,
    risk_free: Any = None,
) -> pd.DataFrame:
    """Backtest each strategy on random subsets of the assets, at each fee and period.

    The table has a row for each run, with a column for each parameter that is set. All strategies
    see the same subsets, and the market's features follow them. Ctrl-C returns the finished rows,
    with a column `partial`. An error is raised, and has them in its attribute `partial`.

    Args:
        strategies: Rules, or specs. A grid such as "eg:eta=0.1/1" stands for several.
        market: The prices to run on.
        sizes: How many assets a subset has. By default there is one run on the whole market.
        samples: How many subsets to draw of each size.
        fees: Each is charged on all assets, on every unit of value traded.
        every: Thins the prices to one close in so many, or to the last of each "month" and so
            on. Rules and metrics see only those closes.
        seed: A subset depends only on it, the size and the sample's number.
        workers: The number of threads, by default one for each core.
        executor: Any `concurrent.futures` executor to run on instead, with the same result.
        score_from: A date or a row. Rules warm up on the history before it.
        measures: The columns after wealth: "internal_regret", "external_regret", any of
            `Run.metrics`, "all", or "wealth" for none.
        limits: As in `backtest`. A group caps those of its assets that are in the subset.
        lag: As in `backtest`. It counts the closes that `every` leaves.
        rebalance: As in `backtest`, or a list of such, which may include None.
        band: As in `backtest`, or a list of such, which may include None.
        risk_free: A yearly rate, or a dated series of them, for the Sharpe and Sortino ratios.

    Examples:
        >>> market = sr.load_dataset("djia")
        >>> table = sr.sweep(["eg:eta=0.1/1", "gbh"], market, sizes=[3, 5], samples=4)
        >>> len(table), table.loc[0, "strategy"], len(table.loc[0, "assets"])
        (24, 'eg:eta=0.1', 3)
        >>> table["eta"].head(3).tolist()
        [0.1, 1.0, nan]
    """
    market = require_market(market)
    if workers is not None:
        check_whole("`workers`", workers, 1)
    periods = _listed("every", [str(period).strip().lower() for period in _listed("every", every)])
    rules, rates = expand(strategies), tuple(_fee(fee) for fee in _listed("fees", fees))
    columns = columns_for(_listed("measures", measures))
    sizes = None if sizes is None else _listed("sizes", sizes)
    tables = [rule for each in rules for rule in family(each) if isinstance(rule, WeightTable)]
    if tables and sizes is not None:
        raise InputError(
            f"{tables[0]} names its assets, so it cannot run on random subsets. Leave out `sizes`."
        )
    schedules = _schedules(rebalance, band)
    runs = count_subsets(sizes, samples) * len(rules) * len(rates) * len(periods)
    runs *= len(schedules)
    if runs > MOST_RUNS:
        raise InputError(
            f"This sweep has {runs:,} runs, and the limit is {MOST_RUNS:,}. Split it into several."
        )
    thinned = {each: market if each == "1" else market.resample(each) for each in periods}
    calendars = [_Calendar(*each, schedule) for each in thinned.items() for schedule in schedules]
    terms = _Terms(score_from, limits, lag, risk_free)
    subsets = draw_subsets(market, sizes, samples, seed)
    terms.check(calendars, subsets)
    grid = _Grid(rules, subsets, calendars, rates, columns, terms)
    jobs = grid.jobs(enough=JOBS_FOR_EACH_WORKER * count_workers(workers, executor))
    try:
        with progress.task(f"Sweeping {grid.n_runs:,} runs", grid.effort) as advance:
            run_jobs(jobs, lambda *done: advance(grid.keep(*done)), workers, executor)
    except KeyboardInterrupt:
        table = grid.table().assign(partial=True)
        message = f"Interrupted: the table has {len(table):,} of {grid.n_runs:,} runs."
        warnings.warn(message, PartialSweep, stacklevel=2)
        return table
    except Exception as error:
        error.partial = table = grid.table().assign(partial=True)  # type: ignore[attr-defined]
        if len(table):
            error.add_note(f"The sweep kept {len(table):,} rows, in this error's `partial`.")
        raise
    return grid.table()


def write_sweep(table: pd.DataFrame, path: AnyPath) -> None:
    """As CSV or Parquet. A subset's assets become one text, as `--assets` takes them."""
    flat = table.assign(assets=table["assets"].map(",".join))
    # Parquet has one type for a column, and a parameter can be 0.1 here and "auto" there.
    mixed = [column for column in flat if flat[column].dtype == object]
    write_table(flat.astype(dict.fromkeys(mixed, "string")), path)


class _Calendar(NamedTuple):
    """The closes that rules see, and those at which they trade."""

    every: str
    market: Market
    schedule: dict[str, Any]
    """`rebalance` and `band`, where the sweep was given them."""

    @property
    def labels(self) -> dict[str, Any]:
        """Its columns in the table. Calendars are text, since words and numbers mix."""
        labels = {"every": self.every, **self.schedule}
        if "rebalance" in labels:
            labels["rebalance"] = str(labels["rebalance"] or "none")
        if "band" in labels and labels["band"] is None:
            labels["band"] = np.nan
        return labels


def _schedules(rebalance: Any, band: Any) -> list[dict[str, Any]]:
    """Each pair of a calendar and a band, as keywords."""
    axes: dict[str, list[Any]] = {}
    if rebalance is not None:
        given = _listed("rebalance", rebalance)
        axes["rebalance"] = [Terms.checked(None, 0, each, None).rebalance for each in given]
    if band is not None:
        axes["band"] = [Terms.checked(None, 0, None, each).band for each in _listed("band", band)]
    if math.prod(map(len, axes.values())) > MOST_RUNS:
        raise InputError(f"`rebalance` and `band` make over {MOST_RUNS:,} pairs. Give fewer.")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


class _Terms(NamedTuple):
    """What every run of a sweep has in common."""

    score_from: When | None
    limits: Limits | None
    lag: int
    risk_free: Any

    def check(self, calendars: list[_Calendar], subsets: list[Subset]) -> None:
        """Refuse now what would fail hours later."""
        for _, market, schedule in calendars:
            self.backtester(market, 0.0, schedule)
        if self.limits:
            self.limits.require_members(market.assets)
            for assets in dict.fromkeys(subset.assets for subset in subsets):
                try:
                    self.limits.require_possible(assets, market.cash)
                except InputError as error:
                    raise InputError(f"On the subset {show_some(assets)}: {error}") from None

    def backtester(self, market: Market, fee: float, schedule: dict[str, Any]) -> Backtester:
        limits = self.limits.among(market.assets) if self.limits else None
        return Backtester(
            market, fee, self.score_from, limits, self.lag, risk_free=self.risk_free, **schedule
        )


class _Place(NamedTuple):
    """Where a job's figures go."""

    subsets: list[list[int]]  # for each of its subsets, all the draws of the same assets
    calendar: int
    rules: slice


class _Grid:
    """Every run of a sweep, and its figures so far."""

    def __init__(
        self,
        rules: list[Strategy],
        subsets: list[Subset],
        calendars: list[_Calendar],
        fees: tuple[float, ...],
        columns: tuple[str, ...],
        terms: _Terms,
    ) -> None:
        self.rules, self.subsets, self.calendars = rules, subsets, calendars
        self.fees, self.columns, self.terms = fees, columns, terms
        shape = len(subsets), len(calendars), len(rules), len(fees)
        self.figures, self.done = np.empty((*shape, len(columns))), np.zeros(shape, bool)
        self.n_runs = self.done.size
        # Sizes take turns, so that the time left is a fair guess and a partial table is balanced.
        self.draws: dict[tuple[str, ...], list[int]] = {}
        for row in sorted(range(len(subsets)), key=lambda row: subsets[row].sample // ROUND):
            self.draws.setdefault(subsets[row].assets, []).append(row)
        all_periods = sum(calendar.market.n_periods for calendar in calendars)
        self.effort = len(rules) * all_periods * sum(map(len, self.draws))

    def jobs(self, enough: int) -> Iterator[tuple[_Place, Job]]:
        """Made on demand, since each holds its own columns of the market.

        Subsets share a job as long as that leaves `enough` jobs. With too few, the rules split up.
        """
        count, markets = len(self.rules), len(self.draws) * len(self.calendars)
        step = max(count * markets // enough, 1)
        parts = [slice(first, first + step) for first in range(0, count, step)]
        groups = [(part, Rules(self.rules[part])) for part in parts]
        for place, draws in self._batches(most=markets // enough):
            _, whole, schedule = self.calendars[place]
            backtesters = tuple(
                self.terms.backtester(whole.select(assets), self.fees[0], schedule)
                for assets in draws
            )
            if len(groups) > 1 and "external_regret" in self.columns:
                for each in backtesters:  # or each thread would race to solve it
                    best_constant(each.market, each.terms.limits)
            for part, rules in groups:
                job = Job(rules, backtesters, self.fees, self.columns)
                yield _Place([self.draws[assets] for assets in draws], place, part), job

    def _batches(self, most: int) -> Iterator[tuple[int, list[tuple[str, ...]]]]:
        """A calendar's number, and subsets of one size that are to share a job."""
        for width, same_size in groupby(self.draws, len):
            draws = list(same_size)
            for place, calendar in enumerate(self.calendars):
                cells = width * (calendar.market.n_periods + 1)
                step = max(min(most, JOB_CELLS // cells, ROUND), 1)
                for first in range(0, len(draws), step):
                    yield place, draws[first : first + step]

    def keep(self, place: _Place, figures: Floats) -> int:
        """Store a job's figures, and return its part of the effort."""
        for rows, table in zip(place.subsets, figures, strict=True):
            self.figures[rows, place.calendar, place.rules] = table
            self.done[rows, place.calendar, place.rules] = True
        width = len(self.subsets[place.subsets[0][0]].assets)
        periods = self.calendars[place.calendar].market.n_periods
        return len(figures) * len(figures[0]) * periods * width

    def table(self) -> pd.DataFrame:
        subset, calendar, rule, fee = self.done.nonzero()
        names = distinct(tuple(map(str, self.rules)))
        hindsight = [each.hindsight for each in self.rules]
        calendars = pd.DataFrame([each.labels for each in self.calendars])
        taken = "strategy", "hindsight", *Subset._fields, "fee", "partial", *self.columns
        parts = [
            pd.DataFrame({"strategy": names, "hindsight": hindsight}).take(rule),
            parameter_columns(self.rules, (*taken, *calendars, "market")).take(rule),
            pd.DataFrame(self.subsets).take(subset),
            pd.DataFrame({"fee": self.fees}).take(fee),
            calendars.take(calendar),
            pd.DataFrame(self.figures[self.done], columns=self.columns),
        ]
        table = pd.concat([part.reset_index(drop=True) for part in parts], axis="columns")
        market = self.calendars[0].market
        notes, limits = [*market.notes, *survivorship([market])], str(self.terms.limits or "")
        table.attrs.update(notes=notes, limits=limits, lag=int(self.terms.lag))
        return table


def _listed(name: str, values: Any) -> list[Any]:
    """One value or several, without repeats."""
    listed = [values] if np.isscalar(values) or not isinstance(values, Iterable) else values
    listed = list(islice(listed, MOST_SUBSETS + 1))
    if len(listed) > MOST_SUBSETS:
        raise InputError(f"`{name}` has over {MOST_SUBSETS:,} values.")
    if not listed or not all(each is None or np.isscalar(each) for each in listed):
        raise InputError(f"Give `{name}` as one value, or a flat list of at least one.")
    return list(dict.fromkeys(listed))


def _fee(fee: object) -> float:
    if not isinstance(fee, Real):
        raise InputError(f"Each fee of a sweep is one number for all assets, not {fee!r}.")
    return float(fees_for(float(fee), ("any",))[0])
