"""A bias that all experts share, and the limits that a correction keeps."""

import numpy as np
import pytest

from sansregret.experts import Combiner, combine
from sansregret.experts.kernels.ridge import PENALTIES, ZERO_ROUNDS


def biased(rows=200, bias=-9.0):
    random = np.random.default_rng(0)
    outcomes = random.normal(5, 7, rows)
    return outcomes[:, None] + random.normal(bias, 0.9, (rows, 2)), outcomes


@pytest.mark.parametrize("rule", ["auto", "ridge"])
def test_a_shared_bias_is_removed(rule):
    forecasts, outcomes = biased()
    mix = combine(forecasts, outcomes, rule)
    assert mix.plain_mean_loss > 80
    assert mix.mean_loss < 1.5
    assert mix.corrections[100:].mean() == pytest.approx(9, abs=0.5)


@pytest.mark.parametrize("delay", [0, 10])
def test_unbiased_experts_are_hardly_ever_corrected(delay):
    forecasts, outcomes = biased(6000, 0.0)
    mix = combine(forecasts, outcomes, by=np.arange(6000) // 60, delay=delay)
    assert (mix.corrections != 0).mean() < 0.01


def test_a_quantile_is_not_moved_to_the_mean():
    outcomes = np.random.default_rng(0).normal(size=1000)
    mix = combine(np.full((1000, 2), [1.2, 1.4]), outcomes, tau=0.9)
    assert not mix.corrections[50:].any()


def test_the_correction_survives_a_wild_outcome_and_ends_with_the_bias():
    forecasts, outcomes = biased(600)
    outcomes[100] = 1e6
    forecasts[300:] += 9
    losses = combine(forecasts, outcomes).losses["blend"]
    assert losses[102:300].mean() < 1.5
    assert losses[380:].mean() < 1


@pytest.mark.parametrize("rule", ["auto", "ridge"])
@pytest.mark.parametrize("shift", [-0.3, 0.3])
def test_a_probability_stays_between_0_and_1(rule, shift):
    random = np.random.default_rng(0)
    chances = random.random(1000)
    happened = random.random(1000) < chances + shift
    mix = combine(np.c_[chances, chances**1.1], happened, rule)
    assert np.sign(mix.corrections.mean()) == np.sign(shift)
    assert mix.predictions.between(0, 1).all()
    assert mix.predictions.isin([0, 1]).any()


@pytest.mark.parametrize("rule", ["auto", "ridge"])
def test_a_quantity_goes_below_0_only_once_it_has_been_there(rule):
    forecasts = np.random.default_rng(0).uniform(0, 20, (400, 1)) * [1, 1.1]
    outcomes = forecasts[:, 0] - 5
    outcomes[:300] = outcomes[:300].clip(0)
    predictions = combine(forecasts, outcomes, rule).predictions
    assert predictions[:300].min() == 0
    assert predictions[300:].min() < 0


def test_ridge_solves_its_normal_equations_with_a_penalised_intercept():
    x, y = biased(40)
    combiner = Combiner(2, "ridge")
    combiner.predict(x[:-1])
    combiner.update(y[:-1])
    combiner.predict(x[-1])
    design, unit, prior = np.c_[x, np.ones(40)], ((x[0] - y[0]) ** 2).mean(), [0.5, 0.5, 0]
    for found, penalty, zeros in zip(
        combiner._blender.carryover, PENALTIES * unit, ZERO_ROUNDS, strict=False
    ):
        penalties, past = np.diag([penalty, penalty, zeros]), design[:-1]
        weights = np.linalg.solve(penalties + past.T @ past, penalties @ prior + past.T @ y[:-1])
        assert found == pytest.approx(design[-1] @ weights)


def test_errors_that_were_in_flight_together_count_as_fewer():
    forecasts, outcomes = biased(18, -1.5)
    assert combine(forecasts, outcomes).corrections[12:].all()
    assert not combine(forecasts, outcomes, block=6).corrections.any()
