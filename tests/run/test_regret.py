import gc
import math
import tracemalloc
import weakref

import numpy as np
import pytest
from reference import field
from reference.markets import gappy_prices, hostile, noisy, run
from reference.regret_rules import pair_regrets

import sansregret as sr
from sansregret.analysis import pairs
from sansregret.analysis.paths import steepest_half


def markets():
    for assets in 2, 5, 8, 13:
        yield sr.Market.from_relatives(noisy(assets, 100, assets))
        yield sr.Market.from_relatives(hostile(assets, 300, assets, 1e-6, 1e6))
        prices = gappy_prices(assets, 80, assets)
        yield sr.Market.from_prices(np.where(prices == 0, np.nan, prices), max_gap=2)


@pytest.mark.parametrize("market", list(markets()))
@pytest.mark.parametrize("spec", ["gbh", "olmar"])
def test_pair_regrets_equal_the_sum_of_logarithms(spec, market):
    result = sr.backtest(spec, market, 0.01)
    weights, off = result.weights.to_numpy(), ~np.eye(market.n_assets, dtype=bool)
    expected = pair_regrets(weights, market.relatives, market.tradable)
    regret = result.regret
    assert regret.pairs.to_numpy() == pytest.approx(expected, abs=1e-9)
    assert regret.internal == pytest.approx(expected[off].max(), abs=1e-9)
    assert regret.of_swap(*regret.worst_swap[:2]).iloc[-1] == pytest.approx(
        regret.internal, abs=1e-9
    )
    curves = regret.through_time(5)
    so_far = [
        pair_regrets(weights, market.relatives[:t], market.tradable)[off].max()
        for t in curves.index
    ]
    assert curves["internal"].tolist() == pytest.approx(so_far, abs=1e-9)
    assert curves["external"].iloc[-1] == pytest.approx(regret.external, abs=1e-8)
    assert (regret.internal_bound is None) == (spec == "olmar" or not market.complete)


def test_external_regret_is_before_fees():
    x = noisy(3, 200, 4, 0.2)
    expected = field.best_log_wealth(x) - run("eg", x).log_wealth
    assert run("eg", x, fee=0.05).regret.external == pytest.approx(expected, abs=1e-9)


def test_after_ruin_a_survivor_is_regretted_for_ever():
    ruined = run("crp:weights=1 0 0", [[1, 2, 3], [0, 1, 0], [5, 5, 5]])
    assert ruined.wealth.tolist() == [1, 1, 0, 0]
    assert ruined.regret.pairs.iloc[0].tolist() == [0, math.inf, pytest.approx(math.log(3))]
    assert ruined.regret.internal == ruined.regret.external == ruined.regret.best_asset == math.inf
    assert (ruined.metrics.max_drawdown, ruined.metrics.annual_return is not None) == (1, True)
    everyone = run("crp", [[1, 3], [0, 0], [1, 9]]).regret
    assert [everyone.internal, everyone.external] == pytest.approx([math.log(1.5)] * 2)


def test_duplicates_are_no_evidence():
    assert run("crp", np.tile(noisy(0, 500, 1), 3)).regret.p_value == 1


def test_steepest_half():
    assert steepest_half(np.cumsum([0, 1, -3, 0, 2, 3, 0, 1, 1, 1, 1, 1.0])) == (3, 5)


@pytest.mark.parametrize("seed", range(4))
def test_bands_of_rows_give_the_whole_table(monkeypatch, seed):
    market = sr.Market.from_prices(gappy_prices(seed, 80, 21), max_gap=2)
    whole, banded = (sr.backtest("olmar", market).regret for _ in range(2))
    table, swaps, curves = whole.pairs, whole.swaps(1000), whole.through_time(9)
    monkeypatch.setattr(pairs, "BAND", 1)
    assert banded.pairs.equals(table)
    assert banded.through_time(9).equals(curves)
    assert banded.swaps(2) == swaps[:2]
    assert banded.swaps(1000) == swaps
    assert len(swaps) == 21 * 20


def test_a_wide_market_needs_no_square_table(monkeypatch):
    monkeypatch.setattr(pairs, "BAND", 1 << 16)
    x = noisy(0, 3, 2000)
    run("crp", x[:, :3]).regret.swaps()  # compiles
    regret = run("crp", x).regret
    tracemalloc.start()
    worst = regret.worst_swap
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    shares = x / x.sum(axis=1, keepdims=True)
    expected = sum(np.log1p(row - row[:, None]) for row in shares).max()
    assert worst.regret == pytest.approx(expected, abs=1e-12)
    assert peak < 2000**2 * 8 / 5


def test_the_notebook_view_keeps_names_as_text():
    market = sr.Market.from_relatives([[1, 3]], assets=["<b>", "B"])
    view = sr.backtest("crp", market).regret._repr_html_()
    assert "&lt;b&gt; → B" in view
    assert "0.4055" in view


@pytest.mark.parametrize("spec", ["gbh", "bcrp", "up", "corn-u"])
def test_a_run_is_freed_as_soon_as_it_is_dropped(spec):
    market = sr.Market.from_relatives(noisy(0, 30, 3))
    sr.backtest(spec, market)  # compiling leaves garbage of its own
    gc.disable()
    try:
        result = sr.backtest(spec, market)
        figures = result.regret.internal_bound, result.regret.swap, result.metrics, result.versus
        alive = weakref.ref(result.record)
        del result, figures
        assert alive() is None
    finally:
        gc.enable()
