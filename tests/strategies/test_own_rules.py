"""Users' rules, in plain Python and compiled."""

import runpy
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from reference.markets import noisy, run

import sansregret as sr


class Patient(sr.Strategy):
    """Moves a tenth of the way from what it holds to each asset's share of all gains so far."""

    def start(self, n_assets):
        self.weights, self.history = np.full(n_assets, 1 / n_assets), []

    def update(self, period):
        self.history.append(period.relatives)
        sums = np.sum(self.history, axis=0)
        self.weights = 0.9 * period.held + 0.1 * sums / sums.sum()


class PatientState(NamedTuple):
    weights: np.ndarray
    history: np.ndarray
    seen: np.ndarray

    def reserve(self, periods):
        return self._replace(
            history=np.pad(self.history, ((0, periods - len(self.history)), (0, 0)))
        )

    def update(self, period):
        self.seen[0] += 1
        sums = np.zeros(len(self.weights))
        for i in range(len(sums)):
            self.history[self.seen[0] - 1, i] = period.relatives[i]
            sums[i] = self.history[: self.seen[0], i].sum()
        for i in range(len(sums)):
            self.weights[i] = 0.9 * period.held[i] + 0.1 * sums[i] / sums.sum()


class CompiledPatient(sr.Strategy):
    def state(self, n_assets):
        return PatientState(
            np.full(n_assets, 1 / n_assets), np.zeros((0, n_assets)), np.zeros(1, int)
        )


def test_both_forms_agree_and_keep_the_contract():
    plain, compiled = (run(rule, noisy(0), fee=0.01) for rule in (Patient(), CompiledPatient()))
    assert abs(plain.weights - compiled.weights).max(axis=None) < 1e-12
    sr.check_strategy(Patient())
    sr.check_strategy(CompiledPatient(), n_periods=200)
    sr.check_strategy(sr.Mix(Patient(), [Patient(), CompiledPatient(), "gbh"]))


class Overreaching(NamedTuple):
    weights: np.ndarray

    def update(self, period):
        self.weights[0] = period.relatives[len(period.relatives)]


def test_compiled_rules_have_their_indices_checked():
    rule = type("Rule", (sr.Strategy,), {"state": lambda self, n: Overreaching(np.ones(n) / n)})
    with pytest.raises(IndexError):
        run(rule(), noisy(0))


class Asks(sr.Strategy):
    def __init__(self, answer):
        self.answer = answer

    def update(self, period):
        self.weights = self.answer() if callable(self.answer) else self.answer


@pytest.mark.parametrize(
    "weights", [[0.5, 0.2], [1.5, -0.5], [np.nan, 1], [np.inf, 0], [1.0], None]
)
def test_weights_off_the_simplex_are_refused(weights):
    with pytest.raises(sr.InputError, match=r"Asks.*(sum to 1|2 numbers)"):
        run(Asks(weights), noisy(0, 5, 2))


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_a_rules_exception_passes_through_compiled_code(error):
    def fail():
        raise error("mine")

    live = sr.Live(sr.Mix("gbh", [Asks(fail), "eg"]), ["a", "b"])
    with pytest.raises(error, match="mine"):
        live.update([1, 1])
    with pytest.raises(sr.InputError, match="new Live"):
        live.update([1, 1])


def test_the_mean_variance_example_keeps_the_contract():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "mean_variance.py"))
    x = noisy(0, 130, 3) * [1.02, 1, 1]
    assert run(example["MeanVariance"](aversion=1), x).next_weights.iloc[0] > 0.99
    sr.check_strategy(f"{example['__file__']}::MeanVariance:window=20,every=10")
