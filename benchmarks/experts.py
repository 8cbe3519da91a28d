"""`combine` and `play` beside plain NumPy loops of the same rules."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import sansregret as sr
from benchmarks.tools import Result, against_release, seconds
from sansregret.arrays import Floats

ROUNDS, EXPERTS, LONG = 20_000, 20, 1_000_000
ETA = 0.1


def numpy_ml_poly(forecasts: Floats, outcomes: Floats) -> Floats:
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


def numpy_blackwell(losses: Floats, eta: float | None) -> Floats:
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


def forecasts_and_outcomes(rounds: int) -> tuple[Floats, Floats]:
    random = np.random.default_rng(0)
    outcomes = random.normal(100, 10, rounds)
    errors = random.normal(0, np.linspace(1, 3, EXPERTS), (rounds, EXPERTS))
    return outcomes[:, None] + errors, outcomes


def losses(rounds: int) -> Floats:
    return np.random.default_rng(0).random((rounds, EXPERTS))


def combine_live(forecasts: Floats, outcomes: Floats, rule: str) -> None:
    combiner = sr.experts.Combiner(EXPERTS, rule)
    for row, outcome in zip(forecasts, outcomes, strict=True):
        combiner.predict(row)
        combiner.update(outcome)


def play_live(table: Floats) -> None:
    player = sr.experts.Player("blackwell", EXPERTS)
    for row in table:
        player.update(row)


def measure() -> Iterator[Result]:
    data, table = forecasts_and_outcomes(ROUNDS), losses(ROUNDS)
    for rule in "mlpoly", "auto":
        times = seconds(partial(combine_live, *data, rule), partial(numpy_ml_poly, *data))
        yield f"Combiner, {rule}, a row at a time, against ML-Poly in NumPy", *times
    setup = f"from benchmarks.experts import forecasts_and_outcomes as make; data = make({ROUNDS})"
    times = against_release("sr.experts.combine(*data, 'mlpoly')", setup)
    yield "combine, ML-Poly, against the earlier release", *times
    times = seconds(partial(play_live, table), partial(numpy_blackwell, table, None))
    yield "Player, Blackwell, a row at a time", *times
    cases = [
        (
            "combine, ML-Poly",
            partial(sr.experts.combine, rule="mlpoly"),
            numpy_ml_poly,
            forecasts_and_outcomes,
        ),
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
        times = seconds(partial(ours, *short), partial(plain, *short))
        yield f"{label}, {ROUNDS:,} × {EXPERTS}", *times
        tenth = partial(ours, *make(LONG // 10))
        yield f"  {LONG:,} rounds, against a tenth", *seconds(partial(ours, *long), tenth, turns=3)
