import math

import numpy as np
import pytest
from reference.markets import noisy, run
from scipy import stats

import sansregret as sr


def test_metrics_from_their_definitions():
    market = sr.Market.from_relatives(noisy(1, 300), periods_per_year=12)
    result, passive = (sr.backtest(spec, market, 0.002) for spec in ("olmar", "bah"))
    wealth, returns = result.wealth, result.wealth.pct_change().dropna()
    theirs, metrics, versus = passive.wealth.pct_change().dropna(), result.metrics, result.versus
    growth, fall = wealth.iloc[-1] ** (12 / 300) - 1, (1 - wealth / wealth.cummax()).max()
    assert (metrics.annual_return, metrics.max_drawdown, metrics.calmar) == pytest.approx(
        (growth, fall, growth / fall)
    )
    assert metrics.volatility == pytest.approx(returns.std() * 12**0.5)
    assert metrics.sharpe == pytest.approx(returns.mean() / returns.std() * 12**0.5)
    assert metrics.sortino == pytest.approx(
        returns.mean() / (returns.clip(upper=0) ** 2).mean() ** 0.5 * 12**0.5
    )
    gross = (result.weights.to_numpy()[:-1] * market.relatives).sum(axis=1)
    assert metrics.fees_paid == pytest.approx(
        (wealth.to_numpy()[:-1] - wealth.to_numpy()[1:] / gross).sum()
    )
    line = stats.linregress(theirs, returns)
    t = line.intercept / line.intercept_stderr
    assert (versus.alpha, versus.beta, versus.alpha_t) == pytest.approx(
        (line.intercept, line.slope, t)
    )
    assert versus.alpha_p_value == pytest.approx(stats.t.sf(t, 298))
    assert versus.information_ratio == pytest.approx(
        (returns - theirs).mean() / (returns - theirs).std() * 12**0.5
    )


def test_turnover_counts_both_sides_but_not_the_first_purchase():
    assert run("crp", [[3, 1], [1, 1]]).metrics.turnover == pytest.approx(0.5)
    assert run("bah", noisy(0)).metrics.turnover == pytest.approx(0, abs=1e-15)


def test_cash_sets_the_risk_free_rate():
    market = sr.Market.from_relatives(noisy(1, 100, 1), periods_per_year=1).with_cash(0.03)
    excess = market.relatives[:, 0] - 1.03
    assert sr.backtest("crp", market).metrics.sharpe == pytest.approx(
        excess.mean() / excess.std(ddof=1)
    )


def test_undated_markets_have_no_yearly_figures():
    assert math.isnan(run("crp", noisy(0)).metrics.annual_return)


@pytest.mark.parametrize("spec", ["olmar", "pamr", "gbh", "bcrp"])
def test_at_the_break_even_fee_the_lead_is_gone(spec):
    market = sr.load_dataset("nyse-o")
    fee = sr.backtest(spec, market, 0.001).versus.break_even_fee
    assert 0.001 < fee < 0.03
    ours, theirs = (sr.backtest(rule, market, fee).log_wealth for rule in (spec, "bah"))
    assert ours == pytest.approx(theirs, abs=1e-5)


def test_break_even_at_the_ends():
    x = noisy(0) * [1.01, 1, 1, 1, 0.99]
    assert run("best", x).versus.break_even_fee == math.inf
    assert (
        run("crp:weights=0 0 0 0 1", x).versus.break_even_fee
        == run("bah", x).versus.break_even_fee
        == 0
    )


def test_wealth_past_the_range_of_a_float():
    result = run("crp", np.full((100, 2), 1e6))
    assert (result.final_wealth, result.log_wealth) == (math.inf, pytest.approx(600 * math.log(10)))
    assert sr.Comparison((result,)).table["max_drawdown"].item() == 0


def test_renaming_a_results_labels_leaves_the_market_alone():
    market = sr.load_dataset("nyse-o").between(None, "1962-08-01")
    first, before = sr.backtest("crp", market), market.dates.name
    first.wealth.index.name = first.next_weights.index.name = "mine"
    later = sr.backtest("bah", market).weights
    assert (later.index.name, later.columns.name) == (before, None)
