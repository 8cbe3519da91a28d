from fractions import Fraction

import numpy as np
import pytest
from reference import field
from reference.regret_rules import stationary_from_logs
from scipy.linalg import expm

from sansregret.compiled import Call, PythonCall, lanes
from sansregret.compiled.lanes import LANES, load, store
from sansregret.numerics import elementary
from sansregret.numerics.elimination import Elimination, workspace
from sansregret.numerics.products import Linear, Logarithmic
from sansregret.numerics.selection import smallest_but
from sansregret.numerics.simplex import project
from sansregret.numerics.stationary import L1_TOLERANCE, Chain, Flows
from sansregret.numerics.vectors import pad


def exp_and_log(z, x):
    for j in range(0, len(z), LANES):
        store(z, j, elementary.exp(load(z, j)))
        store(x, j, elementary.log(load(x, j)))


def test_exp_and_log_are_good_to_the_last_places():
    rng = np.random.default_rng(0)
    z = np.concatenate(
        [rng.uniform(-707, 707, 4000), rng.normal(0, 1, 3996), [0, -709, -np.inf, 1e-300]]
    )
    x = np.concatenate([np.exp(z[:-4]), [0, 1, 1 + 1e-15, 1 - 1e-15]])
    with np.errstate(divide="ignore"):
        expected = np.where(z < -708, 0, np.exp(z)), np.log(x)
    Call(exp_and_log, z, x)()
    np.testing.assert_allclose(z, expected[0], rtol=7e-16)
    np.testing.assert_allclose(x, expected[1], rtol=7e-16)


def series(x, degree):
    for j in range(0, len(x), LANES):
        store(x, j, elementary.exp_series(0.5, load(x, j), degree))


@pytest.mark.parametrize(
    ("degree", "reach"), [(2, elementary.QUADRATIC_REACH), (3, elementary.CUBIC_REACH)]
)
def test_a_short_series_leaves_out_less_than_1e_15_within_its_reach(degree, reach):
    x = np.linspace(-2 * reach, 2 * reach, 800)
    expected = np.exp(x / 2)
    Call(series, x, degree)()
    np.testing.assert_allclose(x, expected, rtol=0, atol=1e-15 + np.finfo(float).eps)


def padding(source, target):
    pad(source, target, len(source))


@pytest.mark.parametrize("n", [1, 7, 8, 9, 17])
def test_padding_takes_nothing_from_beyond_the_source(n):
    target = lanes.filled(lanes.padded(n), -1.0)
    Call(padding, np.arange(1.0, 30)[:n], target)()
    assert target.tolist() == [*range(1, n + 1), *[0] * (-n % LANES)]


def eliminate(op, rates, start):
    n = len(rates)
    work, weights = workspace(n), lanes.zeros(n)
    work[:] = op.zero
    work[:n, :n], work[n, :n] = rates, start
    Call(Elimination.create(op, np.array([n]), work, weights).solve)()
    return weights[:n]


@pytest.mark.parametrize("n", [2, 7, 8, 9, 16, 33, 150])
def test_elimination_keeps_relative_accuracy_over_a_hundred_decades(n):
    rng = np.random.default_rng(n)
    logs = rng.uniform(-30, 0, (n, n)) + rng.uniform(-200, 0, (n, 1))
    expected = stationary_from_logs(logs).astype(float)
    np.testing.assert_allclose(eliminate(Linear(), np.exp(logs), 1.0), expected, rtol=1e-11)
    np.testing.assert_allclose(eliminate(Logarithmic(), logs - 1e4, 0.0), expected, rtol=1e-9)


def test_the_fast_path_settles_tiny_weights_too():
    """State 0 is fed by state 1, whose guess is wrong by too little to show in the L1 error."""
    n, rates = 8, np.ones((8, 8))
    rates[:, :2], rates[1, 0] = 1e-14, 1.0
    np.fill_diagonal(rates, 0.0)
    with np.errstate(divide="ignore"):
        expected = stationary_from_logs(np.log(rates)).astype(float)
    flows, weights = Flows.create(n), lanes.filled(n, 1 / n)
    flows.rates[:n], flows.guess[:n] = rates, expected * [1, 50, 1, 1, 1, 1, 1, 1]
    flows.inflow[:], flows.outflow[:n] = flows.guess[:n] @ rates, rates.sum(axis=1)
    Call(Chain.create(flows, weights, np.array([n]), np.zeros(1), None).solve)()
    np.testing.assert_allclose(weights, expected, rtol=1e-8)


@pytest.mark.parametrize("guess", [1e200, 1e308, np.inf, np.nan])
def test_a_guess_that_overflows_is_not_taken_for_the_answer(guess):
    n, rates = 8, 1e-60 * (1 - np.eye(8))
    flows, weights = Flows.create(n), lanes.filled(n, 1 / n)
    flows.rates[:n], flows.guess[:n], flows.outflow[:n] = rates, guess, rates.sum(axis=1)
    flows.inflow[:] = guess * rates.sum(axis=0)
    Call(Chain.create(flows, weights, np.array([n]), np.zeros(1), None).solve)()
    np.testing.assert_allclose(weights, 1 / n)


@pytest.mark.parametrize("n", [2, 3, 4, 9])
def test_a_fast_path_is_right_or_hands_over_whatever_the_rates_and_the_guess(n):
    rng, last, errors = np.random.default_rng(n), lanes.padded(n), []
    for spread in [0.01, 1, 10, 100, 700] * 30:
        # The last row is the common one, which half of these chains lack.
        rates = np.exp(-rng.uniform(0, spread, (n + 1, n))) * (1 - np.eye(n + 1, n))
        rates[n] *= rng.integers(2)
        with np.errstate(divide="ignore"):
            expected = stationary_from_logs(np.log(rates[:n] + rates[n])).astype(float)
        guess = expected * rng.lognormal(rng.normal(0, 30), rng.choice([1e-9, 1e-4, 3]), n)
        flows, weights, rows = Flows.create(n), lanes.filled(n, 1 / n), [*range(n), last]
        flows.rates[rows, :n], flows.guess[rows] = rates, [*guess, guess.sum()]
        flows.inflow[:n], flows.outflow[rows] = flows.guess[rows] @ rates, rates.sum(axis=1)
        exact = PythonCall(lambda vector: vector.fill(-1), weights)
        chain = Chain.create(flows, weights, np.array([n]), np.zeros(1), None)
        Call(chain._replace(exact=exact, exact_in_logs=exact).solve)()
        if weights[0] != -1:
            errors.append(abs(weights[:n] - expected).sum())
    assert 30 < len(errors) < 150
    assert np.max(errors) < L1_TOLERANCE


def test_elimination_across_several_cache_blocks():
    rates = np.random.default_rng(0).random((700, 700)) ** 8
    p = eliminate(Linear(), rates, 1.0)
    np.testing.assert_allclose(p * rates.sum(axis=1), p @ rates, rtol=1e-12)


@pytest.mark.parametrize("seed", range(30))
def test_a_reducible_chain_ends_where_it_goes_from_the_start(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 30)
    rates = rng.uniform(0.5, 1, (n, n)) * (rng.random((n, n)) < 1.2 / n) * (1 - np.eye(n))
    start = rng.dirichlet(np.ones(n))
    expected = start @ expm(1e4 * (rates - np.diag(rates.sum(axis=1))))
    assert eliminate(Linear(), rates, start) == pytest.approx(expected, abs=1e-9)
    with np.errstate(divide="ignore"):
        assert eliminate(Logarithmic(), np.log(rates), np.log(start)) == pytest.approx(
            expected, abs=1e-9
        )


@pytest.mark.parametrize("size", [1e-3, 1, 1e12])
def test_projection(size):
    rng = np.random.default_rng(0)
    for n in range(1, 30):
        values = size * rng.normal(size=n).round(1)
        vector = lanes.filled(n, values)
        Call(project, vector, n)()
        exact = field.project(np.array([*map(Fraction, values)]))
        assert vector == pytest.approx(lanes.filled(n, exact), abs=1e-15)


def order_statistics(values, result):
    for rank in range(len(values)):
        result[rank] = smallest_but(values.copy(), rank)


def test_order_statistics_with_ties():
    for n in range(1, 40):
        values, result = np.random.default_rng(n).integers(0, 9, n).astype(float), np.empty(n)
        Call(order_statistics, values, result)()
        assert (result == np.sort(values)).all()


def test_vectors_lie_too_far_apart_for_their_addresses_to_decide_the_rounding():
    pairs = [(lanes.zeros(3), np.zeros(3)) for _ in range(200)]
    ours, others = np.array([[each.ctypes.data for each in pair] for pair in pairs]).T
    assert np.diff(np.sort(ours)).min() >= 256
    assert abs(ours[:, None] - others).min() >= 256
