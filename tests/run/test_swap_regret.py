import math

import numpy as np
import pytest
from reference.markets import gappy_prices, hostile, noisy, run
from scipy.optimize import minimize

import sansregret as sr
from sansregret.report.backtest.swap_map import swap_map


def gain(matrix, result):
    """Of a map, a period at a time."""
    market, total = result.market, 0.0
    for held, x, tradable in zip(result.record.weights, market.relatives, market.tradable):  # noqa: B905
        moved = held[:, None] * matrix * np.outer(tradable, tradable)
        mapped = held - moved.sum(axis=1) + moved.sum(axis=0)
        total += math.log(max(mapped @ x, 1e-300) / (held @ x)) if held.any() else 0.0
    return total


@pytest.mark.parametrize(("spec", "expected"), [("eg:eta=1", 0.39788642), ("pamr", 0.16096761)])
def test_known_figures(spec, expected):
    djia = sr.load_dataset("djia")
    regret = sr.backtest(spec, djia.select(djia.assets[:5])).regret
    assert regret.swap == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("spec", ["eg:eta=1", "olmar"])
def test_no_map_that_a_general_solver_finds_is_better(spec, seed):
    prices = gappy_prices(seed, 40, 4)
    gappy = sr.Market.from_prices(np.where(prices == 0, np.nan, prices), max_gap=2)
    market = gappy if seed % 2 else sr.Market.from_relatives(noisy(seed, 40, 4, 0.3))
    result = sr.backtest(spec, market, 0.01)
    found = minimize(
        lambda entries: -gain(entries.reshape(4, 4), result),
        np.full(16, 0.25),
        bounds=[(0, 1)] * 16,
        constraints={"type": "eq", "fun": lambda entries: entries.reshape(4, 4).sum(axis=1) - 1},
        tol=1e-12,
    )
    regret, matrix = result.regret, result.regret.swap_map.to_numpy()
    assert regret.swap == pytest.approx(-found.fun, abs=1e-7)
    assert regret.swap == pytest.approx(gain(matrix, result), abs=1e-10)
    assert matrix.min() >= 0
    assert matrix.sum(axis=1) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("x", [noisy(0, 200, 30), noisy(1, 5, 40), hostile(2, 300, 8, 1e-6, 1e6)])
def test_it_contains_every_swap_and_constant_portfolio(x):
    for spec in "gbh", "olmar", "crp":
        regret = run(spec, x).regret
        assert regret.swap >= max(regret.internal, regret.external) - 1e-8
        assert regret.swap_certificate < 1e-8
    assert regret.swap == pytest.approx(regret.external, abs=1e-8)


def test_ruin():
    survivable = run("crp:weights=1 0 0", [[1, 2, 3], [0, 1, 0], [5, 5, 5]]).regret
    assert survivable.swap == math.inf
    assert survivable.swap_map.iloc[0, 1] > 0
    assert run("crp", [[1, 3], [0, 0], [1, 9]]).regret.swap == pytest.approx(math.log(1.5))
    assert run("crp", [[0, 0], [1, 9]]).regret.swap == run("crp", [[2], [3]]).regret.swap == 0


def test_the_plot_has_a_bar_for_each_holding():
    market = sr.Market.from_relatives([[1, 3, 1]], assets=["$A$", "B", "C"])
    ax = swap_map(sr.backtest("crp:weights=0.75 0.25 0", market)).axes[0]
    assert [text.get_text() for text in ax.get_yticklabels()] == [r"\$A\$", "B"]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["B", "kept"]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([0.75, 0, 0, 0.25])
