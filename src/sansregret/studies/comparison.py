"""`compare`, and the `Comparison` that it returns."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sansregret.display import notebook_view
from sansregret.engine import Fee
from sansregret.engine.limits import Limits
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.calendar import When
from sansregret.parameters import look_up
from sansregret.run.lazy import cached_property
from sansregret.run.result import Run
from sansregret.studies import measures
from sansregret.studies.entrants import Entries, Markets, alike, backtests, is_thread_safe
from sansregret.studies.leads import RESAMPLES, lead_table
from sansregret.studies.survivorship import survivorship
from sansregret.studies.threads import Task, in_parallel

Row = dict[str, Any]


class UnknownRun(InputError, KeyError):
    """A key names no run of a comparison, or more than one."""

    __str__ = InputError.__str__  # a KeyError would put the message in quotes


@dataclass(frozen=True, repr=False)
class Comparison:
    """Runs in the order asked, market by market. `compare` makes one.

    Index it by position, by strategy, or by strategy and market. Names that repeat are numbered,
    as in "eg #2". Each figure is computed on first use.

    Args:
        runs: The runs.
        against: The rival that `table` and `test` measure leads over. By default, the benchmark.
        workers: How many threads compute the figures. By default, one for each core.

    Examples:
        >>> result = sr.compare(["eg", "gbh"], map(sr.load_dataset, ["djia", "msci"]))
        >>> result["gbh", "msci"]
        <Run gbh on msci: wealth 0.925444>
    """

    runs: tuple[Run, ...]
    against: Any = field(default=None, compare=False)
    workers: int | None = None

    def __getitem__(self, key: int | str | tuple[str, str]) -> Run:
        if not isinstance(key, str | tuple):
            return self.runs[key]
        # "Peak" finds "Peak(window=5)", unless a run has that very name.
        found = self._called(key, str) or self._called(key, lambda name: name.split("(")[0].strip())
        if len(found) == 1:
            return self.runs[found[0]]
        keys = [self._key(place) for place in found or range(len(self))]
        cause = f"{len(found)} runs are" if found else "No run is"
        raise UnknownRun(f"{cause} called {key!r}. Pick from: {', '.join(map(repr, keys[:12]))}.")

    def __iter__(self) -> Iterator[Run]:
        return iter(self.runs)

    def __len__(self) -> int:
        return len(self.runs)

    def __repr__(self) -> str:
        shown = self.figures("final_wealth", "internal_regret", "external_regret")
        return "\n".join([pd.DataFrame(shown).to_string(index=False), *self._remarks])

    def _repr_html_(self) -> str:
        shown = "final_wealth", "annual_return", "sharpe", "max_drawdown", "turnover", "p_adjusted"
        table = pd.DataFrame(self.figures(*shown)).set_index(["market", "strategy"])
        return notebook_view("Strategies side by side, after fees", table, self._remarks)

    @cached_property
    def labels(self) -> list[tuple[str, str]]:
        """Each run's market and strategy, as tables show them. No two are the same."""
        labels: dict[int, tuple[str, str]] = {}
        for market, places in self._places.items():
            names = _numbered([self.runs[place].name for place in places])
            labels |= {place: (market, name) for place, name in zip(places, names, strict=True)}
        return [labels[place] for place in range(len(self))]

    @cached_property
    def by_market(self) -> dict[str, "Comparison"]:
        """The runs on each market, as a comparison of their own."""
        if len(self._places) == 1:
            return dict.fromkeys(self._places, self)
        parts = {}
        for market, places in self._places.items():
            part = parts[market] = replace(self, runs=tuple(self.runs[place] for place in places))
            vars(part)["_known"] = [self._known[place] for place in places]
        return parts

    @property
    def notes(self) -> tuple[str, ...]:
        """What was read or assumed that bears on the results, each said once."""
        several = len(self._places) > 1
        notes = dict.fromkeys(
            f"{market}: {note}" if several and market not in note else note
            for (market, _), run in zip(self.labels, self.runs, strict=True)
            for note in run.notes
        )
        return tuple(notes)

    @property
    def _remarks(self) -> list[str]:
        """The notes, and what is to be said of the built-in data sets."""
        return [*self.notes, *survivorship(run.market for run in self)]

    @property
    def rows(self) -> list[Row]:
        """Every figure of each run, by name."""
        return self.figures(*measures.NAMES)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each run: wealth, regrets, bounds, metrics, and the test of its lead."""
        bounds = dict.fromkeys(["internal_bound", "external_bound"], float)
        return pd.DataFrame(self.rows).astype(bounds)

    def figures(self, *names: str) -> list[Row]:
        """Some columns of `table`, as a dictionary for each run. Nothing else is computed.

        Args:
            *names: The columns.

        Examples:
            >>> sr.compare("bah", sr.load_dataset("djia")).figures("lag")
            [{'market': 'djia', 'strategy': 'bah', 'hindsight': False, 'lag': 0}]
        """
        names = tuple(look_up(str(name), measures.NAMES, "figure") for name in names)
        self._compute(names)
        return [
            {"market": market, "strategy": strategy, "hindsight": run.hindsight}
            | {name: known[name] for name in names}
            for (market, strategy), run, known in zip(self.labels, self, self._known, strict=True)
        ]

    def pivot(self, value: str = "final_wealth") -> pd.DataFrame:
        """One figure, with a row for each strategy and a column for each market.

        Args:
            value: A column of `table`.

        Examples:
            >>> result = sr.compare(["eg", "olmar"], map(sr.load_dataset, ["djia", "msci"]))
            >>> result.pivot("final_wealth").round(2).loc["olmar"].to_dict()
            {'djia': 2.54, 'msci': 14.94}
        """
        rows = pd.DataFrame(self.figures(value))
        table = rows.pivot(index="strategy", columns="market", values=rows.columns[-1])
        return table.reindex(index=rows["strategy"].unique(), columns=rows["market"].unique())

    def ranks(self, value: str = "final_wealth") -> pd.DataFrame:
        """Like `pivot`, but each strategy's place on each market, from 1 for the best.

        Ties share their places, and hindsight does not compete. For risk, cost, regret and
        p-values, less is better.

        Args:
            value: A column of `table`.

        Examples:
            >>> result = sr.compare(["eg", "olmar", "bcrp"], map(sr.load_dataset, ["djia", "msci"]))
            >>> result.ranks().mean(axis=1).to_dict()
            {'eg': 2.0, 'olmar': 1.0, 'bcrp': nan}
        """
        value = look_up(value, measures.NAMES, "figure")
        # Wealth can overflow, and its logarithm cannot.
        value = measures.LOGARITHMS.get(value, value)
        table, sign = self.pivot(value), measures.direction(value)
        hindsight = {
            name for (_, name), run in zip(self.labels, self, strict=True) if run.hindsight
        }
        players = table[[bool(sign) and name not in hindsight for name in table.index]]
        return (-sign * players.astype(float)).round(10).rank().reindex(table.index)

    def test(
        self,
        against: Any = None,
        *,
        resamples: int = RESAMPLES,
        block: int | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Is each strategy's lead over a rival more than luck, given how many were tried?

        It is a paired block bootstrap of log growth after fees, with Romano and Wolf's step-down
        correction. There is a row for each strategy but the rival. With several markets the index
        has the market too, and each market is tested apart.

        `lead` is the log wealth gained over the rival. `p_value` is one-sided, and would hold had
        this strategy been the only one tried. `p_adjusted` allows for all the on-line strategies
        here, so include every variant that you tried. Hindsight gets no p-value.

        Args:
            against: The name of a run here, a strategy to run on the same terms, or anything that
                `benchmark` takes. By default, the benchmark.
            resamples: How many histories to draw.
            block: How many periods in a row stay together. By default, the cube root of their
                number.
            seed: For the draws.

        Examples:
            >>> result = sr.compare({"ours": "olmar", "rival": "eg"}, sr.load_dataset("msci"))
            >>> result.test(against="rival").round(2).loc["ours"].to_dict()
            {'lead': 2.78, 'p_value': 0.0, 'p_adjusted': 0.0}
        """
        rival = self.against if against is None else against
        tables = {
            market: lead_table(
                {self.labels[place][1]: self.runs[place] for place in places},
                self._elsewhere(rival, places),
                resamples,
                block,
                seed,
            )
            for market, places in self._places.items()
        }
        return pd.concat(tables, names=["market"]) if len(tables) > 1 else tables.popitem()[1]

    def rerun(self, *, fee: Fee | None = None, lag: int | None = None) -> "Comparison":
        """The same comparison at another fee or lag. Weights that cannot change are reused.

        Args:
            fee: Another fee.
            lag: Another lag.

        Examples:
            >>> sr.compare("olmar", sr.load_dataset("djia")).rerun(fee=0.0025)[0]
            <Run olmar on djia: wealth 0.488617>
        """
        tasks = [
            Task(
                partial(run.rerun, fee=fee, lag=lag),
                run.market.relatives.size,
                run.strategy is not None and is_thread_safe(run.strategy),
            )
            for run in self
        ]
        return replace(self, runs=tuple(in_parallel("Backtesting", tasks, self.workers)))

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        """The positions of the runs on each market, under a label of its own."""
        groups: list[tuple[Market, list[int]]] = []
        for place, run in enumerate(self.runs):
            for market, places in groups:
                if market.name == run.market.name and alike(market, run._given_market):
                    places.append(place)
                    break
            else:
                groups.append((run._given_market, [place]))
        names = _numbered([market.name for market, _ in groups])
        return {name: places for name, (_, places) in zip(names, groups, strict=True)}

    @cached_property
    def _known(self) -> list[Row]:
        """Each run's figures so far."""
        return [{} for _ in self.runs]

    def _called(self, key: str | tuple[str, str], spell: Callable[[str], str]) -> list[int]:
        return [
            place
            for place, (market, strategy) in enumerate(self.labels)
            for name in {strategy, spell(self.runs[place].name)}
            if key in (name, (name, market), (market, name))
        ]

    def _key(self, place: int) -> str | tuple[str, str]:
        market, strategy = self.labels[place]
        return (strategy, market) if len(self._places) > 1 else strategy

    def _elsewhere(self, rival: Any, places: list[int]) -> Any:
        """The one run that has the rival's name, if that run is on another market."""
        named = [p for p, run in enumerate(self) if isinstance(rival, str) and run.name == rival]
        return self.runs[named[0]] if len(named) == 1 and named[0] not in places else rival

    def _compute(self, names: Iterable[str]) -> None:
        known, tasks, waiting = self._known, [], []
        for run, figures in zip(self.runs, known, strict=True):
            if missing := set(names).difference(figures, measures.TESTS):
                work = partial(measures.figures_of, run, missing)
                tasks.append(Task(work, run.market.relatives.size))
                waiting.append(figures)
                if "external_regret" in missing:
                    run.regret.external  # noqa: B018  # or each thread would race to solve BCRP
        for figures, found in zip(
            waiting, in_parallel("Measuring", tasks, self.workers), strict=True
        ):
            figures.update(found)
        if set(names).intersection(measures.TESTS) and any("lead" not in row for row in known):
            tested: dict[Any, Any] = self.test().to_dict("index")
            of_rival = {"lead": 0.0, "p_value": np.nan, "p_adjusted": np.nan}
            for label, figures in zip(self.labels, known, strict=True):
                figures.update(tested.get(label if len(self._places) > 1 else label[1], of_rival))


def compare(
    strategies: Entries,
    markets: Markets | None = None,
    fee: Fee = 0.0,
    *,
    score_from: When | None = None,
    limits: Limits | None = None,
    lag: int = 0,
    rebalance: str | int | None = None,
    band: float | None = None,
    benchmark: Any = None,
    risk_free: Any = None,
    against: Any = None,
    workers: int | None = None,
) -> Comparison:
    """Run each strategy, or each point of a grid, on each market.

    Args:
        strategies: Rules, specs such as "eg:eta=0.01/0.1", tables of weights, and finished runs:
            one, a list, or a dictionary that names them. A finished run keeps its own terms.
        markets: One, a list, or a dictionary that names them. By default, those of the
            finished runs.
        fee: As in `backtest`.
        score_from: As in `backtest`.
        limits: As in `backtest`. A group counts those of its assets that each market has.
        lag: As in `backtest`.
        rebalance: As in `backtest`.
        band: As in `backtest`.
        benchmark: As in `backtest`.
        risk_free: As in `backtest`.
        against: The rival that tables and reports test each lead over, as in `Comparison.test`.
            By default, the benchmark.
        workers: How many threads run the built-in strategies. By default, one for each core.
            Your own rules run one after another.

    Examples:
        >>> table = sr.compare(["eg:eta=0.01/1", "gbh"], sr.load_dataset("djia")).table
        >>> table[["strategy", "final_wealth"]].round(3).values.tolist()
        [['eg:eta=0.01', 0.812], ['eg:eta=1', 0.763], ['gbh', 0.809]]
    """
    tasks = backtests(
        strategies,
        markets,
        limits,
        fee=fee,
        score_from=score_from,
        lag=lag,
        rebalance=rebalance,
        band=band,
        benchmark=benchmark,
        risk_free=risk_free,
    )
    return Comparison(tuple(in_parallel("Backtesting", tasks, workers)), against, workers)


def _numbered(names: Sequence[str]) -> list[str]:
    """Every name that repeats gets a number, so that the bare name stands for none of them."""
    totals, seen = Counter(names), Counter[str]()
    labels = []
    for name in names:
        seen[name] += 1
        labels.append(name if totals[name] == 1 else f"{name} #{seen[name]}")
    return labels
