"""The rules for blends, against their definitions, and the default on hard cases."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import pytest
from reference.slow_auto import slow_auto

import sansregret as sr
from sansregret.experts import check_rule, combine
from sansregret.experts.rules.rule_names import RULES

VARIANTS = [
    "hedge:eta=adahedge",
    "fixed-share:alpha=0.05",
    "fixed-share:eta=0.1",
    "ridge:penalty=9",
]


def noisy(rows=300, biases=(0, 1, -2, 0.5), seed=0):
    random = np.random.default_rng(seed)
    outcomes = 100 + random.normal(size=rows).cumsum()
    return outcomes[:, None] + random.normal(biases, 1, (rows, len(biases))), outcomes


@pytest.mark.parametrize("rule", [*RULES, *VARIANTS, "blackwell:potential=poly"])
@pytest.mark.parametrize("n", [1, 5, 11])
def test_every_rule_keeps_the_contract(rule, n):
    check_rule(rule, n)


def test_the_check_catches_a_broken_promise():
    @dataclass(frozen=True)
    class Boastful(sr.experts.Poly):
        def bounds(self, game):
            return super().bounds(game)._replace(external=0.0)

    with pytest.raises(AssertionError, match="external regret passed its bound"):
        check_rule(Boastful())


def test_a_rule_object_is_its_spec():
    data = noisy(30)
    mix = combine(*data, sr.experts.FixedShare(eta=0.1, alpha=0.01))
    assert mix.rule == "fixed-share:eta=0.1,alpha=0.01"
    assert mix.predictions.equals(combine(*data, mix.rule).predictions)


@pytest.mark.parametrize(
    ("rule", "weigh"),
    [
        ("mlewa", lambda r: np.exp(np.sqrt(np.log(4) / ((r**2).sum(0) + 1e-300)) * r.sum(0))),
        ("hedge:eta=0.02", lambda r: np.exp(0.02 * r.sum(0))),
        ("mean", lambda r: np.ones(4)),
    ],
)
def test_weights_follow_the_definition_from_a_prior(rule, weigh):
    (forecasts, outcomes), prior = noisy(80), np.array([1, 2, 3, 4])
    forecasts[::3, 1] = np.nan
    regrets, expected = np.zeros((1, 4)), []
    for row, outcome in zip(forecasts, outcomes, strict=True):
        weights = prior * weigh(regrets) * ~np.isnan(row)
        expected.append(weights / weights.sum())
        blend = expected[-1] @ np.nan_to_num(row)
        regrets = np.vstack([regrets, np.nan_to_num(2 * (blend - outcome) * (blend - row))])
    mix = combine(forecasts, outcomes, rule, prior=prior)
    np.testing.assert_allclose(mix.weights, expected, atol=1e-9)


@pytest.mark.parametrize("rule", ["boa", "mlpoly", "hedge", "fixed-share", "ridge"])
def test_the_first_weights_are_the_prior(rule):
    mix = combine({"a": [1], "b": [2]}, [2], rule, prior={"b": 3, "a": 1})
    np.testing.assert_allclose(mix.weights, [[0.25, 0.75]])


@pytest.mark.parametrize(("rule", "prior"), [("median", [1, 2]), ("auto", [0, 1]), ("auto", [1])])
def test_a_prior_that_cannot_be_used_is_refused(rule, prior):
    with pytest.raises(sr.InputError, match="prior"):
        combine([[1, 2]], [1], rule, prior=prior)


def test_the_median_is_that_of_the_forecasts_present():
    forecasts = np.random.default_rng(0).integers(0, 5, (200, 7)).astype(float)
    forecasts[:, 1:][np.random.default_rng(1).random((200, 6)) < 0.4] = np.nan
    mix = combine(forecasts, np.zeros(200), "median")
    np.testing.assert_array_equal(mix.predictions, np.nanmedian(forecasts, axis=1))


def test_ridge_solves_its_normal_equations():
    (x, y), prior = noisy(60), np.array([0.1, 0.2, 0.3, 0.4])
    expected = [
        np.linalg.solve(50 * np.eye(4) + x[:t].T @ x[:t], 50 * prior + x[:t].T @ y[:t])
        for t in range(60)
    ]
    mix = combine(x, y, "ridge:penalty=50", prior=prior)
    np.testing.assert_allclose(mix.weights, expected, atol=1e-8)


def test_ridge_removes_a_shared_factor():
    forecasts, outcomes = noisy()
    biased = 1.05 * forecasts, outcomes
    assert combine(*biased, "ridge").mean_loss < 0.1 * combine(*biased, "mlpoly").mean_loss


def test_the_oracles_are_the_best_of_all_candidates():
    forecasts, outcomes = noisy(7, (0, 0.3, -0.3))
    mix, losses = combine(forecasts, outcomes), (forecasts - outcomes[:, None]) ** 2
    paths = np.array([*product(range(3), repeat=7)])
    means, changes = losses[range(7), paths].mean(axis=1), (np.diff(paths) != 0).sum(axis=1)
    for switches in range(8):
        best = mix.best_sequence(switches)
        assert best.mean_loss == pytest.approx(means[changes <= switches].min())
        assert np.count_nonzero(np.diff(best.experts)) <= switches
    residuals = forecasts @ mix.best_linear - outcomes
    np.testing.assert_allclose(forecasts.T @ residuals, 0, atol=1e-8)
    assert mix.best_linear_loss == pytest.approx((residuals**2).mean())


@pytest.mark.parametrize("name", ["hedge", "fixed-share"])
def test_self_tuning_comes_near_the_best_rate_in_hindsight(name):
    forecasts, outcomes = noisy(900, (0, 2, -3, 4))
    if name == "fixed-share":
        forecasts[300:600] = forecasts[300:600, ::-1]
    tail = ",alpha=0.001" if name == "fixed-share" else ""
    fixed = [combine(forecasts, outcomes, f"{name}:eta={2.0**k}{tail}") for k in range(-12, 3)]
    assert combine(forecasts, outcomes, name).mean_loss < 1.1 * min(m.mean_loss for m in fixed)


def test_the_default_beats_the_single_rules_on_varied_series():
    ratios = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        forecasts, outcomes = noisy(400, random.normal(size=5), seed)
        if seed % 3 == 1:
            forecasts[200:] = forecasts[200:, ::-1]
        if seed % 3 == 2:
            outcomes += pd.Series(random.normal(size=400)).ewm(alpha=0.3).mean().to_numpy()
        rivals = [
            combine(forecasts, outcomes, rule).mean_loss for rule in ("mlpoly", "boa", "mlewa")
        ]
        ratios.append(combine(forecasts, outcomes).mean_loss / min(rivals))
    assert np.log(ratios).mean() < 0
    assert max(ratios) < 1.05


@pytest.mark.parametrize(("n", "bias"), [(2, 0), (3, 0), (11, 0), (3, 4)])
def test_the_default_follows_its_definition(n, bias):
    forecasts, outcomes = noisy(250, np.random.default_rng(n).normal(bias, size=n), n)
    forecasts[40, 0], outcomes[90] = 900.0, -5000.0
    forecasts[150:], outcomes[150:] = 30 * forecasts[150:], 30 * outcomes[150:]
    found = combine(forecasts, outcomes).predictions
    np.testing.assert_allclose(found, slow_auto(forecasts, outcomes), rtol=1e-8)


@pytest.mark.parametrize("start", [0, 100])
def test_a_model_that_diverges_costs_the_default_little(start):
    forecasts, outcomes = noisy(200)
    growth = (-1.3) ** np.arange(200.0 - start)
    diverging = np.r_[forecasts[:start, 0], forecasts[start:, 0] + 1e3 * growth]
    mix = combine(np.c_[forecasts, diverging], outcomes)
    assert mix.mean_loss < 1.5 * combine(forecasts, outcomes).mean_loss


def test_an_expert_who_is_alone_in_being_right_gets_the_weight():
    forecasts, outcomes = noisy(200, (0, 500, 500, 500))
    assert combine(forecasts, outcomes).losses["blend"][100:].mean() < 2


def test_the_default_recovers_from_a_wild_first_outcome():
    mix = combine([[100, 110]] * 200, [100_000] + [100] * 199)
    assert mix.predictions[20:].max() < 100.5


@pytest.mark.parametrize(("row", "column"), [(0, 0), (0, None), (150, 0), (150, 2), (150, None)])
def test_one_wild_reading_costs_the_default_little_afterwards(row, column):
    forecasts, outcomes = noisy(400)
    clean = combine(forecasts, outcomes).losses["blend"][row + 20 :].mean()
    (outcomes if column is None else forecasts[:, column])[row] *= 1000
    assert combine(forecasts, outcomes).losses["blend"][row + 20 :].mean() < 1.2 * clean


@pytest.mark.parametrize("noise", [0, 0.5])
def test_the_default_follows_the_second_best_when_the_best_leaves(noise):
    forecasts = np.random.default_rng(0).normal([101, 103, 150], noise, (480, 3))
    forecasts[240:, 0] = np.nan
    mix = combine(forecasts, np.full(480, 100), block=24)
    assert mix.weights[2][240:].max() < 0.05


@pytest.mark.parametrize("rule", ["auto", "boa", "hedge", "fixed-share"])
def test_a_weak_newcomer_starts_near_the_prior_and_does_not_take_over(rule):
    forecasts, outcomes = noisy(260, (1, -1, 4))
    forecasts[:200, 2], forecasts[200, 2] = np.nan, forecasts[200, :2].mean() + 0.01
    weights = combine(forecasts, outcomes, rule).weights[2]
    assert weights[200] == pytest.approx(1 / 3) or rule == "auto"  # which then nudges its blend
    assert weights[201:].max() < 0.5
    assert weights[259] < 0.2


@pytest.mark.parametrize("rule", ["auto", "hedge", "fixed-share"])
def test_an_expert_that_has_not_begun_changes_nothing(rule):
    forecasts, outcomes = noisy(60)
    padded = combine(np.c_[forecasts, np.full((60, 6), np.nan)], outcomes, rule)
    np.testing.assert_allclose(
        padded.predictions, combine(forecasts, outcomes, rule).predictions, 1e-10
    )


def test_an_expert_with_one_lucky_row_is_not_the_best():
    forecasts = {
        "steady": [10, 21, 29, 41],
        "poor": [14, 26, 35, 47],
        "visitor": [10, None, None, None],
    }
    assert combine(forecasts, [10, 20, 30, 40]).best_expert == "steady"
