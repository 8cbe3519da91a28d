"""`combine` and `play` beside plain NumPy loops of the same rules."""

from functools import partial
from timeit import repeat

import numpy as np

import sansregret as sr

ROUNDS, EXPERTS, LONG = 20_000, 20, 1_000_000
ETA = 0.1


def numpy_ml_poly(forecasts, outcomes):
    n = forecasts.shape[1]
    regrets, squares, peak = np.zeros(n), np.zeros(n), 0.0
    played = np.empty(forecasts.shape)
    for t, (row, outcome) in enumerate(zip(forecasts, outcomes, strict=True)):
        weights = np.maximum(regrets, 0) / (squares + peak) if regrets.max() > 0 else np.ones(n)
        played[t] = weights = weights / weights.sum()
        blend = weights @ row
        r = 2 * (blend - outcome) * (blend - row)
        regrets += r
        squares += r * r
        peak = max(peak, (r * r).max())
    return played


def numpy_blackwell(losses, eta):
    """At a fixed rate or, with None, at AdaHedge's."""
    n = losses.shape[1]
    regrets, last, gap = np.zeros((n, n)), np.eye(n)[-1], 0.0
    played, rate = np.empty(losses.shape), eta or 0.0
    for t, loss in enumerate(losses):
        rates = np.exp(rate * (regrets - regrets.max()))
        np.fill_diagonal(rates, 0)
        system = rates.T - np.diag(rates.sum(axis=1))
        system[-1] = 1
        played[t] = np.linalg.solve(system, last)
        r = played[t, :, None] * (loss[:, None] - loss)
        regrets += r
        if eta is None:
            gap += np.log(np.vdot(rates, np.exp(rate * r)) / rates.sum()) / rate if gap else r.max()
            rate = np.log(n * (n - 1)) / gap
    return played


def forecasts_and_outcomes(rounds):
    random = np.random.default_rng(0)
    outcomes = random.normal(100, 10, rounds)
    errors = random.normal(0, np.linspace(1, 3, EXPERTS), (rounds, EXPERTS))
    return outcomes[:, None] + errors, outcomes


def losses(rounds):
    return np.random.default_rng(0).random((rounds, EXPERTS))


def seconds(function, times):
    return min(repeat(function, number=1, repeat=times))


def measure():
    """Yield `(label, our_seconds, baseline_seconds)`.

    The baseline of a long run is the short one's, scaled up: equal ratios mean linear time.
    """
    cases = [
        ("combine, ML-Poly", sr.experts.combine, numpy_ml_poly, forecasts_and_outcomes),
        *(
            (
                f"play, Blackwell, eta={eta or 'auto'}",
                partial(sr.experts.play, f"blackwell:eta={eta or 'auto'}"),
                partial(numpy_blackwell, eta=eta),
                lambda rounds: (losses(rounds),),
            )
            for eta in (ETA, None)
        ),
    ]
    for label, ours, plain, make in cases:
        short, long = make(ROUNDS), make(LONG)
        np.testing.assert_allclose(ours(*short).weights, plain(*short), rtol=0, atol=1e-8)
        baseline = seconds(partial(plain, *short), 2)
        yield f"{label}, {ROUNDS:,} × {EXPERTS}", seconds(partial(ours, *short), 7), baseline
        scaled = baseline * LONG / ROUNDS
        yield f"{label}, {LONG:,} × {EXPERTS}", seconds(partial(ours, *long), 1), scaled


if __name__ == "__main__":
    for label, ours, baseline in measure():
        print(f"{label:<45} {ours:8.4f} s {baseline / ours:6.1f} times as fast as NumPy")
