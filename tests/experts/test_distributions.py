"""Quantiles, probabilities, calibration and equilibria."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.stats import norm

from sansregret import InputError
from sansregret.experts import (
    combine,
    combine_probabilities,
    correlated_equilibrium,
    equilibrium_gap,
    recalibrate,
)


def quantiles(rounds=150):
    random, levels = np.random.default_rng(0), [0.1, 0.4, 0.5, 0.6, 0.9]
    frame = pd.MultiIndex.from_product([["N", "S"], range(rounds), levels]).to_frame(
        False, ["shop", "t", "q"]
    )
    noise = random.normal(size=(2 * rounds, 3)).repeat(5, axis=0)
    z = norm.ppf(frame["q"])
    return frame.assign(
        y=noise[:, 0], narrow=0.3 * z + noise[:, 1] / 3, wide=2 * z + noise[:, 2] / 3
    )


def test_quantiles_are_each_blended_alone_and_then_sorted():
    frame, models, rule = quantiles(), ["narrow", "wide"], "mlpoly"
    mixed = frame.sample(frac=1, random_state=0)
    mix = combine(
        mixed[models], mixed["y"], rule, by=mixed["shop"], time=mixed["t"], tau=mixed["q"]
    )
    alone = (
        pd.concat(
            combine(rows[models], rows["y"], rule, tau=q).predictions
            for (_, q), rows in frame.groupby(["shop", "q"])
        )
        .sort_index()
        .to_numpy()
        .reshape(-1, 5)
    )
    assert (np.diff(alone) < 0).any()
    np.testing.assert_array_equal(mix.predictions.sort_index(), np.sort(alone).ravel())
    errors = mixed["y"] - mix.predictions
    assert mix.mean_loss == pytest.approx(
        np.maximum(mixed.q * errors, (mixed.q - 1) * errors).mean()
    )
    assert mix.best_blend_loss <= mix.plain_mean_loss
    np.testing.assert_allclose(mix.coverage, mix.coverage.index, atol=0.08)


def test_quantiles_of_series_that_are_not_told_apart_are_refused():
    frame = quantiles(3)
    with pytest.raises(InputError, match="which quantiles belong together"):
        combine(frame[["narrow", "wide"]], frame["y"], time=frame["t"], tau=frame["q"])


@pytest.mark.parametrize("loss", ["log", "brier"])
@pytest.mark.parametrize("rule", ["auto", "mlpoly", "hedge"])
def test_probabilities_share_their_weights_and_find_the_truth(loss, rule):
    random = np.random.default_rng(0)
    cube = random.dirichlet(np.ones(4), (600, 3))
    happened = np.array([random.choice(4, p=row) for row in cube[:, 1]])
    cube[::5, 0] = np.nan
    mix = combine_probabilities(cube, happened, rule, loss)
    chances = np.einsum("tk,tkc->tc", mix.weights, np.nan_to_num(cube))
    np.testing.assert_allclose(mix.predictions, chances, atol=1e-12)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    log, brier = (
        -np.log(chances[range(600), happened]),
        ((chances - np.eye(4)[happened]) ** 2).sum(1),
    )
    assert mix.mean_loss == pytest.approx((log if loss == "log" else brier).mean())
    assert mix.mean_loss < min(mix.plain_mean_loss, 1.03 * mix.expert_losses[1])
    happened[300:] = 0
    changed = combine_probabilities(cube, happened, rule, loss).predictions
    assert changed[:301].equals(mix.predictions[:301])


def test_probabilities_are_matched_by_name_and_checked():
    one, other = (
        pd.DataFrame({"x": [1.0, 0.5], "y": [0.0, 0.5]}),
        pd.DataFrame({"y": [0.0, 1.0], "x": [1.0, 0.0]}),
    )
    mix = combine_probabilities({"one": one, "other": other}, ["y", None])
    assert mix.predictions["x"].tolist() == [1, 0.25]
    with pytest.raises(InputError, match="add up to 1"):
        combine_probabilities({"one": one / 2}, ["x", "y"])
    with pytest.raises(InputError, match="z is none of x, y"):
        combine_probabilities({"one": one}, ["x", "z"])
    with pytest.raises(InputError, match="from 0 to 1"):
        combine([[20, 70]], [1], loss="log")


def odds(sharpness, rows=4000):
    random = np.random.default_rng(0)
    logits = random.normal(0, 1, rows)
    return 1 / (1 + np.exp(-sharpness * logits)), random.random(rows) < 1 / (1 + np.exp(-logits))


def test_recalibration_mends_bad_odds_and_spares_good_ones():
    bad, good = recalibrate(*odds(3)).scores, recalibrate(*odds(1)).scores
    assert bad.loc["given", "calibration_error"] > 0.12
    assert bad.loc["recalibrated", "calibration_error"] < 0.04
    assert bad.loc["recalibrated", "brier_loss"] < 1.03 * good.loc["given", "brier_loss"]
    assert good.loc["recalibrated", "brier_loss"] < 1.005 * good.loc["given", "brier_loss"]


def test_recalibration_never_looks_ahead():
    chances, happened = odds(3, 600)
    before = recalibrate(chances, happened, delay=3).predictions
    after = recalibrate(chances, np.r_[happened[:400], ~happened[400:]], delay=3).predictions
    assert after[:404].equals(before[:404])


@pytest.mark.parametrize("shape", [(2, 2), (3, 5), (3, 2, 4), (1, 3), (4,)])
@pytest.mark.parametrize("seed", range(3))
def test_the_equilibrium_is_near_one_that_a_linear_programme_finds(shape, seed):
    game = np.random.default_rng(seed).integers(0, 10, (len(shape), *shape))
    found, gains = correlated_equilibrium(game, tolerance=3e-4), []
    for player, own in enumerate(game):
        for advised, played in permutations(range(shape[player]), 2):
            gain, payoffs = np.zeros(shape), np.moveaxis(own, player, 0)
            np.moveaxis(gain, player, 0)[advised] = payoffs[played] - payoffs[advised]
            gains.append(gain.ravel())
    gains, lottery = np.array(gains), found.distribution.ravel()
    assert found.gap == pytest.approx(max((gains @ lottery).max(), 0), abs=1e-12)
    assert found.converged
    assert found.gap <= 9 * 3e-4
    # The exact equilibrium that is nearest, by the largest difference in any profile's chance.
    ones, identity = np.ones((len(lottery), 1)), np.eye(len(lottery))
    nearest = linprog(
        np.r_[0 * lottery, 1],
        np.block([[gains, np.zeros((len(gains), 1))], [identity, -ones], [-identity, -ones]]),
        np.r_[np.zeros(len(gains)), lottery, -lottery],
        [np.r_[ones.ravel(), 0]],
        [1],
    )
    assert nearest.fun < 0.01
    assert equilibrium_gap(game, nearest.x[:-1].reshape(shape)) < 1e-7


def test_a_rule_without_internal_regret_or_a_misshapen_game_is_refused():
    with pytest.raises(InputError, match="Hart and Mas-Colell"):
        correlated_equilibrium(np.zeros((2, 2, 2)), rule="regret-matching")
    with pytest.raises(InputError, match="an axis for each player"):
        correlated_equilibrium(np.zeros((3, 2, 2)))
