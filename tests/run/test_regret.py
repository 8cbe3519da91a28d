import itertools
import math

import numpy as np
import pytest
from reference import field
from reference.markets import gappy_prices, hostile, noisy, run
from reference.regret_rules import pair_regrets
from scipy import stats

import sansregret as sr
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


@pytest.mark.parametrize("gaps", [False, True])
def test_p_value_is_bonferroni_over_t_tests(gaps):
    prices = (noisy(0, 150, 4) * [0.99, 1, 1, 1]).cumprod(axis=0)
    if gaps:
        prices[:30, 1], prices[100:104, 0] = np.nan, np.nan
    market = sr.Market.from_prices(prices)
    result = sr.backtest("eg", market)
    p = result.weights.to_numpy()[:-1]
    g = market.relatives / (p * market.relatives).sum(axis=1, keepdims=True)
    tests = [
        stats.ttest_1samp(
            (p[:, i] * (g[:, j] - g[:, i]))[market.tradable[:-1, [i, j]].all(axis=1)],
            0,
            alternative="greater",
        )
        for i, j in itertools.permutations(range(4), 2)
    ]
    assert result.regret.p_value == pytest.approx(12 * min(test.pvalue for test in tests), rel=1e-8)


def test_duplicates_are_no_evidence():
    assert run("crp", np.tile(noisy(0, 500, 1), 3)).regret.p_value == 1


def test_steepest_half():
    assert steepest_half(np.cumsum([0, 1, -3, 0, 2, 3, 0, 1, 1, 1, 1, 1.0])) == (3, 5)
