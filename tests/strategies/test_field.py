"""Rules with no published figure, against slow references."""

import numpy as np
import pytest
from reference import field
from reference.markets import hostile, noisy, run

import sansregret as sr


@pytest.mark.parametrize("assets", [3, 8, 11])
@pytest.mark.parametrize(
    ("spec", "reference"),
    [
        ("wmamr", field.wmamr),
        ("tco", lambda x: field.tco(x, 1, 0.001)),
        ("tco:variant=2", lambda x: field.tco(x, 2, 0.001)),
        ("soft-bayes", field.soft_bayes),
        ("switching", field.switching),
        ("best-so-far", field.best_so_far),
        ("best-so-far:top=2,window=10,every=4", lambda x: field.best_so_far(x, 2, 10, 4)),
    ],
)
def test_stepwise_rules(spec, reference, assets):
    x = noisy(assets, 100, assets)
    assert abs(run(spec, x, fee=0.001).weights.to_numpy()[1:] - [*reference(x)]).max() < 1e-9


@pytest.mark.parametrize(
    ("spec", "name", "level"),
    [
        ("ftl", "ftl", None),
        ("corn:window=3,rho=0.2", "corn", 0.2),
        ("bk:window=3,radius=0.6", "bk", 0.6),
        ("bnn:window=3,fraction=0.3", "bnn", 0.3),
    ],
)
def test_pattern_rules_are_log_optimal_on_their_matches(spec, name, level):
    x = noisy(1, 70, 4, 0.15)
    weights, matched = run(spec, x).weights.to_numpy()[1:], list(field.matches(x, name, 3, level))
    assert sum(len(rows) > 3 for rows in matched) > 20
    for b, rows in zip(weights, matched, strict=True):
        if len(rows):
            assert np.log(rows @ b).sum() >= field.best_log_wealth(rows) - 1e-9
        else:
            assert b == pytest.approx(0.25)


@pytest.mark.parametrize("seed", range(16))
def test_bcrp_proves_its_answer(seed):
    rng, assets = np.random.default_rng(seed), [2, 5, 30, 150][seed // 4]
    x = [
        noisy(seed, 100, assets),
        10 ** rng.uniform(-6, 6, (200, assets)),
        np.eye(assets)[rng.integers(assets, size=400)] * rng.uniform(1, 9, assets),
        np.tile(hostile(seed, 3, assets), 2),
    ][seed % 4]
    best = sr.BCRP().solve(sr.Market.from_relatives(x))
    slopes = (x / (x @ best.weights)[:, None]).sum(axis=0)
    assert best.weights.sum() == pytest.approx(1, abs=1e-12)
    assert max(slopes.max() - len(x), best.certificate) < 1e-9


def test_a_users_forecast_takes_the_shared_step():
    x = noisy(0)
    mine = sr.PassiveAggressive(lambda recent: -recent.mean(axis=0), epsilon=-0.5, window=5)
    assert abs(run(mine, x).weights - run("wmamr", x).weights).max(axis=None) < 1e-9
    with pytest.raises(sr.InputError, match="5 finite numbers"):
        run(sr.PassiveAggressive(lambda recent: recent[-1] * np.nan), x)
