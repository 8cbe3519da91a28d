import multiprocessing
import pickle
from collections import Counter
from concurrent.futures import (
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

import sansregret as sr
from sansregret import progress
from sansregret.engine import hindsight
from sansregret.pool import JOBS_PER_WORKER, run_jobs
from sansregret.studies.summary import summarise
from sansregret.studies.sweeping import PartialSweep, write_sweep

RULES_FILE = """
import numpy as np
import sansregret as sr

def normalised(values):
    return values / values.sum()

class Contrarian(sr.Strategy):
    def update(self, period):
        self.weights = normalised(1 / period.relatives)
"""


class Thrifty(sr.Strategy):
    """Its weights depend on the fee."""

    def update(self, period):
        stay = min(50 * period.fee.max(), 1)
        self.weights = stay * period.held + (1 - stay) / len(period.held)


def dated_market(gaps=False):
    prices = np.exp(np.random.default_rng(1).normal(0, 0.03, (90, 7)).cumsum(axis=0))
    if gaps:
        prices[20:24, 0] = prices[:30, 2] = prices[50:, 4] = prices[60:63, 5] = np.nan
    dates = pd.bdate_range("2020-01-01", periods=len(prices))
    return sr.Market.from_prices(pd.DataFrame(prices, dates, list("ABCDEFG")))


MARKET = dated_market()


@pytest.mark.parametrize("score_from", [None, "2020-02-10"])
@pytest.mark.parametrize("market", [MARKET, dated_market(gaps=True), MARKET.with_cash(0.02)])
def test_rows_equal_single_backtests(market, score_from):
    rules = [sr.EG(eta=1), sr.GBH(), sr.BAH(), sr.BCRP(), sr.TCO(), Thrifty()]
    grid = {"sizes": [2, 5], "samples": 2, "fees": [0.01, 0], "every": [1, "week"]}
    table = sr.sweep(rules, market, **grid, score_from=score_from, measures="all")
    assert len(table) == 6 * 2 * 2 * 2 * 2
    by_name = {str(rule): rule for rule in rules}
    for row in table.itertuples():
        subset = market.select(row.assets).resample(row.every)
        run = sr.backtest(by_name[row.strategy], subset, row.fee, score_from=score_from)
        expected = {
            "final_wealth": run.final_wealth,
            "log_wealth": run.log_wealth,
            "internal_regret": run.regret.internal,
            "external_regret": run.regret.external,
            **vars(run.metrics),
        }
        found = {name: getattr(row, name) for name in expected}
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-11, nan_ok=True)
        assert row.hindsight == run.hindsight


class Informed(sr.Strategy):
    def update(self, period):
        scores = np.nan_to_num(period.features["score"], nan=1.0)
        self.weights = scores / scores.sum()


@pytest.mark.parametrize("score_from", [None, "2020-02-10"])
def test_limits_lag_and_features_reach_every_run(score_from):
    scores = np.random.default_rng(2).random((90, 7))
    dates = pd.bdate_range("2020-01-01", periods=90)
    market = MARKET.with_features(score=pd.DataFrame(scores, dates, MARKET.assets))
    limits = sr.Limits(0.45, {"first": (["A", "B"], 0.3)}, max_turnover=0.2)
    terms = {"lag": 2, "score_from": score_from, "risk_free": 0.03}
    rules = {"Informed": Informed(), "olmar": sr.OLMAR(), "bcrp": sr.BCRP()}
    grid = {"sizes": 4, "samples": 3, "fees": [0, 0.01], "every": [1, "week"], "measures": "all"}
    table = sr.sweep(rules.values(), market, **grid, limits=limits, **terms)
    for row in table.itertuples():
        subset, own = market.select(row.assets).resample(row.every), limits.among(row.assets)
        run = sr.backtest(rules[row.strategy], subset, row.fee, limits=own, **terms)
        expected = run.final_wealth, run.metrics.sharpe, run.regret.external
        assert (row.final_wealth, row.sharpe, row.external_regret) == pytest.approx(expected)


def test_the_default_is_one_run_on_the_whole_market():
    table = sr.sweep("eg:eta=0.1/1", MARKET)
    assert list(table) == [
        *("strategy", "hindsight", "eta", "size", "sample", "assets", "fee", "every"),
        *("final_wealth", "log_wealth", "internal_regret"),
    ]
    assert table["strategy"].tolist() == ["eg:eta=0.1", "eg:eta=1"]
    assert table["assets"].tolist() == [MARKET.assets] * 2
    assert list(sr.sweep("eg", MARKET, measures="wealth"))[-1] == "log_wealth"


class Sized(Thrifty):
    def __init__(self, size):
        self.size = size


def test_parameters_have_columns(tmp_path):
    rules = ["eg:eta=0.1/auto", sr.OLMAR(window=3), "olmar", "gbh", Sized(2), Sized(4)]
    table = sr.sweep(rules, MARKET, sizes=3, samples=1)
    assert list(table)[2:6] == ["eta", "window", "strategy_size", "size"]
    found = table.iloc[:, 2:5].astype(object).where(table.iloc[:, 2:5].notna(), None)
    assert found.to_dict("list") == {
        "eta": [0.1, "auto", *[None] * 5],
        "window": [None, None, 3, sr.OLMAR().window, *[None] * 3],
        "strategy_size": [*[None] * 5, 2, 4],
    }
    write_sweep(table, tmp_path / "runs.parquet")
    assert pd.read_parquet(tmp_path / "runs.parquet")["eta"].dropna().tolist() == ["0.1", "auto"]


def subsets(market=MARKET, **options):
    table = sr.sweep("crp", market, measures="wealth", **options)
    return table.set_index(["size", "sample"])["assets"].to_dict()


def test_a_subset_depends_only_on_seed_size_and_sample():
    few = subsets(sizes=[4], samples=3)
    assert few.items() < subsets(sizes=[2, 4, 6], samples=15).items()
    assert few != subsets(sizes=[4], samples=3, seed=1)


def test_subsets_are_uniform():
    counts = Counter(subsets(sizes=2, samples=4200).values())
    assert len(counts) == 21
    assert all(140 < count < 260 for count in counts.values())  # 200 ± 4.3 deviations


def test_cash_joins_every_subset_and_changes_no_draw():
    plain = subsets(sizes=[1, 7], samples=4)
    with_cash = subsets(MARKET.with_cash(), sizes=[1, 7], samples=4)
    assert with_cash == {key: (*assets, "cash") for key, assets in plain.items()}


def test_any_workers_or_executor_give_the_same_bits(tmp_path):
    (tmp_path / "rules.py").write_text(RULES_FILE)
    spec = f"{tmp_path / 'rules.py'}::Contrarian"
    rules = ["b1exp", "bcrp", spec, sr.Mix("gbh", ["eg", spec])]
    grid = {"sizes": [2, 6], "samples": 3, "fees": [0, 0.01], "measures": "all"}
    expected = sr.sweep(rules, MARKET, **grid, workers=1)
    tables = [sr.sweep(rules, MARKET, **grid, workers=5)]
    spawn = multiprocessing.get_context("spawn")  # whose workers have never loaded the file
    for executor in ThreadPoolExecutor(3), ProcessPoolExecutor(1, spawn):
        with executor:
            tables.append(sr.sweep(rules, MARKET, **grid, executor=executor))
            assert executor.submit(abs, -1).result() == 1  # it is still the caller's
    for table in tables:
        pd.testing.assert_frame_equal(table, expected, check_exact=True)


@pytest.mark.parametrize(("minds", "runs"), [(True, 3), (False, 1)])
def test_shared_work_is_done_once(monkeypatch, minds, runs):
    starts, solved, solve = [], [], hindsight.log_optimal
    monkeypatch.setattr(hindsight, "log_optimal", lambda x: solved.append(1) or solve(x))

    class Counted(Thrifty):
        minds_fees = minds

        def start(self, n_assets):
            starts.append(n_assets)
            super().start(n_assets)

    grid = {"sizes": [6, 7], "samples": 20, "fees": [0, 0.01, 0.02], "score_from": 10}
    table = sr.sweep([Counted(), "eg", "bcrp"], MARKET, **grid, measures="external_regret")
    different = table["assets"].nunique()
    assert (len(table), len(solved), len(starts)) == (360, different, runs * different)
    assert different <= 8


class Immediate(Executor):
    def __init__(self, interrupt_after=None):
        self.tasks, self.interrupt_after = [], interrupt_after

    def submit(self, task):
        if len(self.tasks) == self.interrupt_after:
            raise KeyboardInterrupt
        self.tasks.append(task)
        future = Future()
        future.set_result(task())
        return future


def test_a_task_carries_only_its_columns():
    wide, executor = sr.Market.from_relatives(np.ones((500, 200))), Immediate()
    sr.sweep("crp", wide, sizes=2, samples=3, executor=executor)
    assert all(len(pickle.dumps(task)) < wide.relatives.nbytes / 50 for task in executor.tasks)
    assert len(executor.tasks) == 3


def test_few_jobs_are_in_flight():
    kept, in_flight = [], []

    def jobs():
        for number in range(200):
            in_flight.append(number + 1 - len(kept))
            yield number, lambda: None

    run_jobs(jobs(), lambda number, _: kept.append(number), 2, None)
    assert sorted(kept) == list(range(200))
    assert max(in_flight) == 2 * JOBS_PER_WORKER


@pytest.mark.parametrize("finished", [0, 5])
def test_an_interrupt_returns_the_finished_rows(finished):
    with pytest.warns(PartialSweep, match=f"{finished} of 8 runs"):
        table = sr.sweep("eg", MARKET, sizes=4, samples=8, executor=Immediate(finished))
    assert table.pop("partial").tolist() == [True] * finished
    whole = sr.sweep("eg", MARKET, sizes=4, samples=8)
    pd.testing.assert_frame_equal(table, whole.head(finished), check_exact=True)


@pytest.mark.parametrize("stop_after", [0, 3])
def test_a_stop_ends_a_threads_run_at_the_next_period(stop_after):
    stop, seen = progress.Stop(), []

    class Stopper(sr.Strategy):
        def start(self, n_assets):
            super().start(n_assets)
            if not stop_after:
                stop.set()

        def update(self, period):
            seen.append(period)
            if len(seen) == stop_after:
                stop.set()

    def job():
        progress.stop.set(stop)
        sr.backtest(Stopper(), MARKET)

    with ThreadPoolExecutor(1) as pool, pytest.raises(CancelledError):
        pool.submit(job).result()
    assert (len(seen), stop.brakes) == (stop_after, set())


def test_progress_reaches_its_total():
    totals, steps = [], []

    @contextmanager
    def display(label, total):
        totals.append(total)
        yield steps.append

    token = progress.display.set(display)
    sr.sweep(["eg", "gbh"], MARKET, sizes=[2, 7], samples=12, every=[1, 5])
    progress.display.reset(token)
    assert [total for total in totals if total] == [sum(steps)]


def test_a_rules_error_reaches_the_caller_with_the_finished_rows():
    rule = "crp:weights=0.5 0.5"
    with pytest.raises(sr.InputError, match="2 weights for 3 assets") as caught:
        sr.sweep(rule, MARKET, sizes=[2, 3], samples=5, workers=1)
    whole = sr.sweep(rule, MARKET, sizes=2, samples=5)
    pd.testing.assert_frame_equal(caught.value.partial, whole.assign(partial=True))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sizes": [8]}, "too few for size 8"),
        ({"sizes": [0]}, "whole number from 1"),
        ({"sizes": [2.5]}, "whole number from 1"),
        ({"sizes": []}, "at least one"),
        ({"samples": 0}, "`samples` must be"),
        ({"sizes": [5, 2], "limits": sr.Limits(0.3)}, "On the subset .* can never be met"),
        ({"limits": sr.Limits(groups={"odd": (["Z"], 0.5)})}, "which the market lacks"),
        ({"lag": -1}, "`lag` is a whole number"),
        ({"seed": -1}, "`seed` must be"),
        ({"workers": 0}, "`workers` must be"),
        ({"sizes": 2, "samples": 10**12}, "the limit is 1,000,000"),
        ({"sizes": range(1, 10**12)}, "over 1,000,000 values"),
        ({"sizes": 2, "samples": 10**6, "every": range(1, 12)}, "11,000,000 runs"),
        ({"fees": [0, 1]}, "from 0 to below 1"),
        ({"fees": {"A": 0.01}}, "one number for all assets"),
        ({"fees": [[0, 0.01]]}, "flat list"),
        ({"every": "fortnight"}, "week, month"),
        ({"measures": "sharp"}, "Did you mean sharpe"),
    ],
)
def test_mistakes_are_explained(options, message):
    with pytest.raises(sr.InputError, match=message):
        sr.sweep("eg", MARKET, **options)


def test_summary():
    runs = pd.DataFrame({"strategy": "a", "final_wealth": [1.0, 9.0], "internal_regret": [0, 1]})
    runs["log_wealth"] = np.log(runs["final_wealth"])
    row = summarise(runs, ["strategy"]).iloc[0]
    figures = row[["mean_wealth", "geometric_mean_wealth", "wealth_deviation", "internal_regret"]]
    assert figures.tolist() == pytest.approx([5, 3, 32**0.5, 0.5])


def test_calendars_and_bands_are_axes():
    market = sr.load_dataset("nyse-o").between("1983").select(["coke", "ibm", "kinar"])
    table = sr.sweep("crp", market, fees=[0, 0.01], rebalance=[5, "month"], band=[None, 0.02])
    assert table["rebalance"].unique().tolist() == ["5", "month"]
    assert table["log_wealth"].nunique() == 8
    for row in table.itertuples():
        band = None if np.isnan(row.band) else row.band
        run = sr.backtest("crp", market, row.fee, rebalance=row.rebalance, band=band)
        assert row.log_wealth == pytest.approx(run.log_wealth, abs=1e-12)
