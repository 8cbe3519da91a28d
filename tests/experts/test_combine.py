"""Blends of forecasts: opera's figures, timing, gaps, and the comparisons."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import linprog

from sansregret import InputError
from sansregret.experts import Combiner, Loss, combine, play
from sansregret.experts.rules.rule_names import RULES

ON_SIMPLEX = [name for name, rule in RULES.items() if rule.on_simplex]
LOSSES = [
    {"loss": "square"},
    {"loss": "absolute"},
    {"loss": "percentage"},
    {"loss": "pinball", "tau": 0.9},
]


def waves(rows=1000):
    t, k = np.arange(rows)[:, None], np.arange(4)
    y = 100 + 10 * np.sin(t / 20) + 3 * np.sin(1.3 * t)
    noise = (k + 1) * np.sin((0.7 + 0.37 * k) * t + k)
    return y + noise + 4 * np.cos(2 * np.pi * t / 1000 + 2 * k), y.ravel()


def gappy(rows=200, n=11):
    random = np.random.default_rng(3)
    outcomes = random.normal(50, 10, rows)
    forecasts = outcomes[:, None] + random.normal(random.normal(size=n), 2, (rows, n))
    forecasts[random.random((rows, n)) < 0.3] = np.nan
    forecasts[:30, 0] = forecasts[17] = outcomes[random.random(rows) < 0.1] = np.nan
    return forecasts, outcomes


def cubic(prediction, outcome):
    return abs(prediction - outcome) ** 3


@pytest.mark.parametrize(
    ("rule", "options", "expected"),
    [
        ("mlpoly", LOSSES[0], 0.7303231852),
        ("mlpoly", LOSSES[1], 0.6440266421),
        ("mlpoly", LOSSES[3], 0.19967615),
        ("boa", LOSSES[0], 0.7112895478),
        ("boa", LOSSES[1], 0.6205966462),
        ("boa", LOSSES[3], 0.2088127939),
    ],
)
def test_mean_loss_is_that_of_opera(rule, options, expected):
    assert combine(*waves(), rule, **options).mean_loss == pytest.approx(expected, rel=1e-6)


def test_comparisons_are_those_of_opera():
    mix = combine(*waves())
    assert mix.plain_mean_loss == pytest.approx(1.344778177, rel=1e-6)
    assert mix.best_expert_loss == pytest.approx(8.518101809, rel=1e-6)
    assert mix.best_expert == 0


def ml_poly(history):
    squares = history**2
    return np.maximum(history.sum(axis=0), 0) / (squares.sum(axis=0) + squares.max() + 1e-300)


def boa(history):
    n, roots = history.shape[1], np.sqrt(2.2 * np.cumsum(history**2, axis=0))
    totals = (history - history**2 / np.where(roots > 0, roots, 1)).sum(axis=0)
    weights, started = np.full(n, 1 / n), roots[-1] > 0
    earned = np.exp(totals[started] / roots[-1, started]) / roots[-1, started]
    weights[started] = earned / earned.sum() * started.mean()
    return weights


def hedge(history):
    return np.exp(0.01 * history.sum(axis=0))


@pytest.mark.parametrize(
    ("rule", "weigh"), [("mlpoly", ml_poly), ("boa", boa), ("hedge:eta=0.01", hedge)]
)
def test_gaps_follow_the_definitions(rule, weigh):
    forecasts, outcomes = gappy()
    history, expected = np.zeros((1, 11)), np.zeros(forecasts.shape)
    for row, outcome, weights in zip(forecasts, outcomes, expected, strict=True):
        present = ~np.isnan(row)
        if present.any():
            raw = weigh(history) * present
            weights[:] = raw / raw.sum() if raw.any() else present / present.sum()
            blend = weights @ np.nan_to_num(row)
            history = np.vstack([history, np.nan_to_num(2 * (blend - outcome) * (blend - row))])
    mix = combine(forecasts, outcomes, rule)
    np.testing.assert_allclose(mix.weights, expected, atol=1e-9)
    assert np.flatnonzero(mix.predictions.isna()).tolist() == [17]
    assert mix.mean_loss == pytest.approx(np.nanmean((mix.predictions - outcomes) ** 2))


@pytest.mark.parametrize("rule", ["blackwell", "blum-mansour", "fixed-share:eta=adahedge", "poly"])
def test_a_blend_plays_its_rule_on_the_linearised_loss(rule):
    forecasts, outcomes = waves(60)
    mix = combine(forecasts, outcomes, rule, "percentage")
    slopes = np.sign(mix.predictions.to_numpy() - outcomes) / outcomes
    game = play(rule, slopes[:, None] * forecasts)
    np.testing.assert_allclose(mix.weights, game.weights, atol=1e-8)


@pytest.mark.parametrize(("block", "delay"), [(1, 0), (1, 3), (7, 0), (7, 10), (10**30, 10**30)])
def test_a_prediction_depends_on_exactly_the_outcomes_known(block, delay):
    forecasts, outcomes = waves(60)
    known = [max(t // block * block - delay, 0) for t in range(60)]
    late, prompt = (
        combine(forecasts, outcomes, "mlpoly", block=b, delay=d)
        for b, d in [(block, delay), (1, 0)]
    )
    np.testing.assert_array_equal(late.weights, prompt.weights.iloc[known])
    mix = combine(forecasts, outcomes, block=block, delay=delay)
    for t in range(60):
        changed = np.where(np.arange(60) < known[t], outcomes, -outcomes)
        other = combine(forecasts, changed, block=block, delay=delay)
        assert other.predictions[t] == mix.predictions[t]


@pytest.mark.parametrize("rule", RULES)
def test_a_combiner_equals_the_batch_across_pickles(rule):
    forecasts, outcomes = gappy()
    loss = "square" if rule == "ridge" else "absolute"
    combiner, predictions, settled = Combiner(11, rule, loss), [], 0
    for start in range(0, 200, 8):
        known = max(start - 5, 0)
        combiner.update(outcomes[settled:known])
        settled = known
        predictions.extend(combiner.predict(forecasts[start : start + 8]))
        if start % 64 == 0:
            combiner = pickle.loads(pickle.dumps(combiner))
    assert combiner.pending == 13
    combiner.update(outcomes[settled:])
    mix = combine(forecasts, outcomes, rule, loss, block=8, delay=5)
    np.testing.assert_array_equal(predictions, mix.predictions)
    np.testing.assert_array_equal(combiner.weights, mix.next_weights)


def test_a_combiner_takes_forecasts_by_name():
    combiner = Combiner(["a", "b", "c"], "mlpoly")
    assert combiner.predict({"c": 4, "a": 2}) == 3
    combiner.update(4)
    block = pd.DataFrame({"c": [7, None], "a": [1, 2]}, index=["x", "y"])
    assert combiner.predict(block).to_dict() == {"x": 7, "y": 2}
    with pytest.raises(InputError, match="name d, but the experts are a, b, c"):
        combiner.predict({"d": 1})
    with pytest.raises(InputError, match="Call predict first"):
        combiner.update([1, 2, 3])
    assert combiner.pending == 2


@pytest.mark.parametrize(("rule", "options"), [*product(ON_SIMPLEX, LOSSES), ("ridge", {})])
def test_units_do_not_change_the_weights(rule, options):
    # In these first rows the blend ties with the outcome, and then with an expert.
    ties = np.array([[1, 3, 7, 17, 7], [3, 7, 8, 14, 12]])
    forecasts, outcomes = waves(60)
    forecasts, outcomes = np.vstack([ties[:, :4], forecasts]), np.append(ties[:, 4], outcomes)
    expected = combine(forecasts, outcomes, rule, **options).weights
    for unit in 1e-6, 1e6:
        mix = combine(forecasts * unit, outcomes * unit, rule, **options)
        np.testing.assert_allclose(mix.weights, expected, atol=1e-7)


@pytest.mark.parametrize("rule", ON_SIMPLEX)
@pytest.mark.parametrize("n", [1, 3, 7])
def test_identical_experts_give_exactly_their_forecast(rule, n):
    forecasts, _ = waves(50)
    outcomes = forecasts[:, 0] + np.sin(np.arange(50) ** 2)  # with no bias to correct
    mix = combine(np.tile(forecasts[:, :1], n), outcomes, rule)
    np.testing.assert_array_equal(mix.predictions, forecasts[:, 0])
    np.testing.assert_allclose(mix.weights, 1 / n)
    assert mix.best_blend_loss == pytest.approx(mix.mean_loss)


@pytest.mark.parametrize("rule", [rule for rule in ON_SIMPLEX if rule not in ("mean", "median")])
@pytest.mark.parametrize("options", LOSSES)
def test_a_perfect_expert_takes_over(rule, options):
    forecasts, outcomes = waves()
    forecasts[:, 2] = outcomes
    mix = combine(forecasts, outcomes, rule, **options)
    assert mix.next_weights[2] > 0.9
    assert mix.mean_loss < mix.plain_mean_loss / 4
    assert (mix.best_expert, mix.best_blend[2], mix.best_blend_loss) == (2, 1, 0)


@pytest.mark.parametrize("rows", [3, 400])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_no_move_improves_the_best_square_blend(rows, unit):
    forecasts, outcomes = waves(rows)
    forecasts = np.column_stack([forecasts, forecasts[:, 0], forecasts[:, 1] + 50]) * unit
    mix = combine(forecasts, outcomes * unit)
    errors, weights = forecasts / unit - outcomes[:, None], mix.best_blend.to_numpy()
    gradient = errors.T @ (errors @ weights) / rows
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert gradient @ weights - gradient.min() < 1e-10
    assert mix.best_blend_loss / unit**2 == pytest.approx(gradient @ weights, abs=1e-12)


@pytest.mark.parametrize(
    ("options", "under", "over"), [(LOSSES[1], 1, 1), (LOSSES[2], 1, 1), (LOSSES[3], 0.9, 0.1)]
)
@pytest.mark.parametrize("rows", [100, 2400])
def test_the_best_kinked_blend_solves_the_whole_programme(options, under, over, rows):
    forecasts, outcomes = waves(rows)
    forecasts[::8, 0] = outcomes[::8]  # misleads a sample of the rows
    relative = options["loss"] == "percentage"
    costs = 1 / outcomes / rows if relative else np.full(rows, 1 / rows)
    identity = sparse.eye_array(rows)
    # One variable for each row's loss, since SciPy 1.15 takes the square of their number.
    optimum = linprog(
        np.append(np.zeros(4), costs),
        A_ub=sparse.block_array([[-under * forecasts, -identity], [over * forecasts, -identity]]),
        b_ub=np.append(-under * outcomes, over * outcomes),
        A_eq=[np.append(np.ones(4), np.zeros(rows))],
        b_eq=[1],
    ).fun
    found = combine(forecasts * 1e-6, outcomes * 1e-6, **options).best_blend_loss
    assert found * (1 if relative else 1e6) == pytest.approx(optimum, rel=1e-9)


def test_comparisons_with_absent_experts():
    forecasts = {"full": [2, 2, 2], "part": [None, 0, None], "never": [None] * 3}
    mix = combine(forecasts, [0, 0, None], delay=3)
    assert mix.experts["rows"].tolist() == [2, 1, 0]
    assert mix.experts.loc["part"].tolist() == [1, 0, 1]
    assert mix.plain_mean_loss == 2.5
    assert mix.best_blend.tolist() == [0, 1, 0]
    assert mix.best_blend_loss == 2


@pytest.mark.parametrize("derivative", [None, lambda p, y: 2 * (p - y)])
def test_a_users_loss_equals_the_built_in_one(derivative):
    forecasts, outcomes = waves(200)
    own = combine(forecasts, outcomes, loss=Loss(lambda p, y: (p - y) ** 2, derivative))
    built_in = combine(forecasts, outcomes)
    np.testing.assert_allclose(own.weights, built_in.weights, atol=1e-7)
    assert own.best_blend_loss == pytest.approx(built_in.best_blend_loss, rel=1e-8)


def test_a_combiner_with_a_users_loss_can_be_pickled():
    forecasts, outcomes = waves(20)
    combiner = pickle.loads(pickle.dumps(Combiner(4, loss=cubic)))
    combiner.predict(forecasts)
    combiner.update(outcomes)
    assert combiner.weights.equals(combine(forecasts, outcomes, loss=cubic, block=20).next_weights)


def dated(rows=6):
    forecasts, outcomes = waves(rows)
    days = pd.date_range("2024-01-01", periods=rows)
    return pd.DataFrame(forecasts, days, [*"abcd"]), pd.Series(outcomes, days)


def test_outcomes_are_matched_by_date():
    forecasts, outcomes = dated()
    expected = combine(forecasts[1:], [*outcomes[1:-1], None]).predictions
    assert combine(forecasts[1:], outcomes[:-1][::-1]).predictions.equals(expected)


def test_the_repeated_hour_of_daylight_saving_is_in_order():
    forecasts, outcomes = dated(8)
    clock = pd.date_range("2024-10-27 01:00", periods=8, freq="30min", tz="Europe/Paris")
    forecasts.index = outcomes.index = clock.tz_localize(None)
    assert combine(forecasts, outcomes).mean_loss == combine(*waves(8)).mean_loss


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f, y: combine(f[::-1], y[::-1]), "oldest first"),
        (lambda f, y: combine(f.to_numpy()[::-1], y[::-1]), "oldest first"),
        (lambda f, y: combine(pd.concat([f, f]), pd.concat([y, y])), "oldest first"),
        (lambda f, y: combine(f, y.reset_index(drop=True)), "cannot be matched"),
        (lambda f, y: combine(f, y.tz_localize("UTC")), "cannot be matched"),
        (lambda f, y: combine(f, pd.concat([y, y])), "cannot be matched"),
        (lambda f, y: combine(f.reset_index(drop=True), y.set_axis(range(1, 7))), "be matched"),
        (lambda f, y: combine(f, y.to_numpy()[1:]), "6 rows of forecasts"),
        (lambda f, y: combine(f.assign(b=np.inf), y), "inf in row 2024-01-01.*column b"),
        (lambda f, y: combine(f, y * -np.inf), "outcomes hold -inf"),
        (lambda f, y: combine(f * 1e200, y), "within"),
        (lambda f, y: combine(f.assign(b="x"), y), "must be numbers"),
        (lambda f, y: combine(f.assign(day=f.index), y), "day holds dates"),
        (lambda f, y: combine(f.set_axis([*"abca"], axis=1), y), "Two experts are named a"),
        (lambda f, y: combine(f, y * 0, loss="percentage"), "divides by it"),
        (lambda f, y: combine(f, y, loss="pinball"), "needs tau"),
        (lambda f, y: combine(f, y, loss="square", tau=0.5), "belongs to the pinball"),
        (lambda f, y: combine(f, y, loss="squared"), "Did you mean square"),
        (lambda f, y: combine(f, y, loss=lambda p, y: np.nan), "must be finite"),
        (lambda f, y: combine(f, y, block=0), "block` is a whole number"),
        (lambda f, y: combine(f, y, delay=0.5), "delay` is a whole number"),
        (lambda f, y: combine(f, y * np.nan).best_blend, "none can be scored"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call(*dated())
