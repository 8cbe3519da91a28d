"""The rules against plain NumPy versions of their definitions."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest

from sansregret import InputError
from sansregret.experts import Player, play, regret

RULES = [
    *("hedge", "poly", "regret-matching", "blackwell", "blackwell:potential=poly"),
    *("blum-mansour", "fixed-share"),
]


def softmax(values):
    shifted = np.exp(values - values.max(axis=-1, keepdims=True))
    return shifted / shifted.sum(axis=-1, keepdims=True)


def stationary(rates):
    system = (rates - np.diag(rates.sum(axis=1))).T
    system[-1] = 1
    return np.linalg.solve(system, np.eye(len(rates))[-1])


def from_pair_regrets(losses, choose):
    n = losses.shape[1]
    pairs, rows = np.zeros((n, n)), [np.full(n, 1 / n)]
    for loss in losses:
        pairs += rows[-1][:, None] * (loss[:, None] - loss)
        rows.append(choose(pairs))
    return np.array(rows)


def powers(pairs, p):
    rates = np.maximum(pairs.sum(axis=0), 0) ** (p - 1)
    return rates / rates.sum()


def all_weights(game):
    return np.vstack([game.weights, game.next_weights])


@pytest.fixture(params=[2, 5, 8, 19])
def losses(request):
    return np.random.default_rng(request.param).uniform(-1, 2, (150, request.param))


@pytest.mark.parametrize(
    ("rule", "choose"),
    [
        ("hedge:eta=0.3", lambda pairs: softmax(0.3 * pairs.sum(axis=0))),
        ("regret-matching", lambda pairs: powers(pairs, 2)),
        ("poly:p=5", lambda pairs: powers(pairs, 5)),
        ("blackwell:eta=0.3", lambda pairs: stationary(np.exp(0.3 * pairs))),
        ("blum-mansour:eta=0.3", lambda pairs: stationary(softmax(0.3 * pairs))),
    ],
)
def test_weights_follow_the_definition(rule, choose, losses):
    if "eta" not in rule:  # some regret stays positive, as the reference needs
        losses[:, 0] -= 1
    expected = from_pair_regrets(losses, choose)
    np.testing.assert_allclose(all_weights(play(rule, losses)), expected, atol=1e-9)


@pytest.mark.parametrize("alpha", [0.05, "auto"])
def test_fixed_share_follows_the_definition(alpha, losses):
    n = losses.shape[1]
    rows = [np.full(n, 1 / n)]
    for t, loss in enumerate(losses, 1):
        share = 1 / (t + 1) if alpha == "auto" else alpha
        rows.append((1 - share) * softmax(np.log(rows[-1]) - 0.7 * loss) + share / n)
    game = play(f"fixed-share:eta=0.7,alpha={alpha}", losses)
    np.testing.assert_allclose(all_weights(game), rows, atol=1e-12)


def test_polynomial_blackwell_plays_a_fixed_point(losses):
    weights = all_weights(play("blackwell:potential=poly,p=3", losses))
    pairs = np.cumsum(weights[:-1, :, None] * (losses[:, :, None] - losses[:, None, :]), axis=0)
    for p, rates in zip(weights[1:], np.maximum(pairs, 0) ** 2, strict=True):
        np.testing.assert_allclose(p @ rates, p * rates.sum(axis=1), atol=1e-9 * rates.max())


@pytest.mark.parametrize(
    ("name", "eta"),
    [
        ("hedge", lambda n: math.sqrt(8 * math.log(n) / 150) / 3),
        ("blackwell", lambda n: 4 * math.sqrt(math.log(n) / 150) / 3),
        ("blum-mansour", lambda n: math.sqrt(8 * n * math.log(n) / 150) / 3),
    ],
)
def test_a_horizon_and_a_range_give_the_theorems_rate(name, eta, losses):
    stated = play(f"{name}:horizon=150,low=-1,high=2", losses)
    fixed = play(f"{name}:eta={eta(losses.shape[1])}", losses)
    np.testing.assert_allclose(stated.weights, fixed.weights, atol=1e-9)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("unit", "level"), [(1e-6, 0), (1e6, 0), (1, 1e6)])
def test_defaults_need_no_scale(rule, unit, level):
    losses = np.random.default_rng(1).integers(0, 2**20, (40, 4)) / 2**20
    changed = play(rule, losses * unit + level)
    np.testing.assert_allclose(changed.weights, play(rule, losses).weights, atol=1e-7)


@pytest.mark.parametrize("rule", RULES)
def test_a_player_equals_the_batch_across_a_pickle(rule, losses):
    player, rows = Player(rule, losses.shape[1]), []
    for t, loss in enumerate(losses[:40]):
        if t == 20:
            player = pickle.loads(pickle.dumps(player))
        rows.append(player.weights)
        player.update(loss)
    player.update(losses[40:])
    game = play(rule, losses)
    np.testing.assert_array_equal(rows, game.weights[:40])
    np.testing.assert_array_equal(player.weights, game.next_weights)


@pytest.mark.parametrize("rule", [*RULES, "hedge:horizon=9,low=0,high=9"])
def test_one_expert_or_identical_ones_leave_nothing_to_regret(rule):
    column = np.arange(9.0)[:, None]
    alone, alike = play(rule, column), play(rule, np.tile(column, 3))
    assert (alone.weights == 1).all(axis=None)
    assert alone.regret.internal == alone.regret.swap_bound == 0
    assert not alone.regret.through_time.any(axis=None)
    np.testing.assert_allclose(alike.weights, 1 / 3, atol=1e-12)
    assert alike.regret.swap == 0


@pytest.mark.parametrize("name", ["hedge", "blackwell", "blum-mansour", "fixed-share"])
def test_a_huge_rate_still_gives_weights(name, losses):
    weights = play(f"{name}:eta=1e6", losses).weights.to_numpy()
    assert weights.min() >= 0
    np.testing.assert_allclose(weights.sum(axis=1), 1)


def test_draws_are_seeded_and_follow_the_weights():
    def draws(seed):
        player = Player("regret-matching", ["a", "b", "c"], seed=seed)
        player.update({"c": 7, "b": 2, "a": 0})
        return [player.draw() for _ in range(4000)]

    assert draws(1) == draws(1) != draws(2)
    assert set(draws(1)) == {"a", "b"}
    assert draws(1).count("a") / 4000 == pytest.approx(0.75, abs=0.02)


def test_regrets_of_any_weights_follow_the_definitions(losses):
    weights = np.random.default_rng(0).dirichlet(np.ones(losses.shape[1]), len(losses))
    pairs = np.cumsum(weights[:, :, None] * (losses[:, :, None] - losses[:, None, :]), axis=0)
    expected = {
        "external": (weights * losses).sum(axis=1).cumsum() - losses.cumsum(axis=0).min(axis=1),
        "internal": pairs[:, ~np.eye(losses.shape[1], dtype=bool)].max(axis=1),
        "swap": pairs.max(axis=2).sum(axis=1),
    }
    found = regret(weights, losses)
    np.testing.assert_allclose(found.pairs, pairs[-1], atol=1e-11)
    for kind, path in expected.items():
        np.testing.assert_allclose(found.through_time[kind], path, atol=1e-11)
        assert getattr(found, kind) == pytest.approx(path[-1])
        assert getattr(found, f"{kind}_bound") is None


def test_internal_regret_can_be_negative():
    assert regret([[1, 0], [0, 1]], [[0, 1], [1, 0]]).internal == -1


def test_weights_are_matched_to_losses_by_their_labels():
    days = pd.date_range("2024-01-01", periods=30)
    losses = pd.DataFrame(np.random.default_rng(0).random((30, 3)), days, [*"abc"])
    game = play("hedge", losses)
    pd.testing.assert_frame_equal(
        regret(game.weights.iloc[::-1, ::-1], losses).pairs, game.regret.pairs
    )


def test_later_changes_to_the_losses_do_not_reach_the_result():
    losses = np.array([[0.0, 1.0]])
    game = play("hedge", losses)
    losses[:] = 0
    assert game.regret.external == 0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: play("hedg", [[0, 1]]), "Did you mean hedge"),
        (lambda: play([[0, 1]], "hedge"), "A rule is a spec"),
        (lambda: play("mlpoly", [[0, 1]]), "Use it with combine"),
        (lambda: play("hedge:eta=-1", [[0, 1]]), "eta must be"),
        (lambda: play("hedge:eta=1/2", [[0, 1]]), "Pick one value"),
        (lambda: play("hedge:horizon=5", [[0, 1]]), "all of horizon, low and high"),
        (lambda: play("hedge:horizon=5,low=1,high=1", [[0, 1]]), "low must be below high"),
        (lambda: play("blackwell:p=3", [[0, 1]]), "potential=poly"),
        (lambda: play("blackwell:potential=poly,eta=1", [[0, 1]]), "has no rate"),
        (lambda: play("fixed-share:switches=3", [[0, 1]]), "Give horizon"),
        (lambda: play("hedge", [[0, 1], [np.inf, 1]]), "inf in row 1, column 0"),
        (lambda: play("hedge", [[0, np.nan]]), "nan in row 0, column 1"),
        (lambda: play("hedge", [0, 1]), "a column for each expert"),
        (lambda: play("hedge", [[0, 1], [1]]), "rows of one length"),
        (lambda: Player("hedge", 0), "at least one expert"),
        (lambda: Player("hedge", 3).update([0, 1]), "each of 3 experts"),
        (lambda: regret([[0.5, 0.6]], [[0, 1]]), "add up to 1"),
        (lambda: regret([[1, 0], [1, 0]], [[0, 1]]), "one row of weights for each round"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
