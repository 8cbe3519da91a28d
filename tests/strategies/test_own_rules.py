"""Users' rules, in plain Python and compiled."""

import runpy
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from reference.markets import noisy, run
from reference.own_rules import CompiledPatient, Patient

import sansregret as sr


@pytest.mark.filterwarnings("ignore:.*keeps stand-ins")  # they sum all that they are fed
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


def test_an_error_names_the_rule_and_the_date():
    class Fragile(sr.Strategy):
        def __init__(self, patience):
            self.patience = patience

        def update(self, period):
            self.patience -= 1
            self.weights = [self.patience / self.patience]

    prices = pd.DataFrame({"A": [1, 2, 3, 4]}, pd.date_range("2024-01-15", periods=4))
    with pytest.raises(ZeroDivisionError) as caught:
        sr.backtest(Fragile(2), sr.Market.from_prices(prices))
    assert str(caught.value).startswith("Fragile(patience=2), on 2024-01-17: ")


class Returning(NamedTuple):
    weights: np.ndarray

    def update(self, period):
        return period.held


def test_an_update_that_returns_its_weights_is_refused():
    plain = type("Rule", (sr.Strategy,), {"update": lambda self, period: period.held})
    compiled = type("Rule", (sr.Strategy,), {"state": lambda self, n: Returning(np.ones(n) / n)})
    for rule in plain(), compiled():
        with pytest.raises(sr.InputError, match=r"store the new weights in self\.weights"):
            run(rule, noisy(0))


def test_weights_by_name_are_matched_by_name():
    market = sr.Market.from_relatives([[1, 1, 1]], assets=list("abc"))
    for answer in (
        pd.Series({"c": 0.7, "a": 0.3, "b": 0}),
        {"c": 0.7, "a": 0.3},
        pd.Series([0.3, 0, 0.7]),
    ):
        assert sr.backtest(Asks(answer), market).next_weights.tolist() == [0.3, 0, 0.7]
    with pytest.raises(sr.InputError, match="Check z"):
        sr.backtest(Asks({"z": 1}), market)


def test_overriding_a_compiled_rules_update_is_refused():
    mine = type("Mine", (sr.OLMAR,), {"update": lambda self, period: None})
    with pytest.raises(sr.InputError, match="Mine overrides update"):
        run(mine(), noisy(0))


def test_a_rule_may_use_our_names_for_its_own_attributes():
    rule = Asks([0.2, 0.8])
    rule.bounds, rule.state, rule.name = (0, 1), "calm", "mine"
    result = run(rule, noisy(0, 5, 2), fee="0.1%")
    assert result.regret.internal_bound is None
    assert result.fees.tolist() == [0.001, 0.001]


def test_labels_tell_variants_apart():
    rules = Asks(0.5), Asks(answer=[1, 0]), sr.Mix("gbh", ["eg", "bah"]), sr.WalkForward("eg", 9, 3)
    assert list(map(str, rules)) == [
        "Asks(answer=0.5)",
        "Asks(answer=[1, 0])",
        "mix(gbh of eg, bah)",
        "walk-forward(9/3 of eg)",
    ]


def test_the_mean_variance_example_keeps_the_contract():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "mean_variance.py"))
    x = noisy(0, 130, 3) * [1.02, 1, 1]
    assert run(example["MeanVariance"](aversion=1), x).next_weights.iloc[0] > 0.99
    sr.check_strategy(f"{example['__file__']}::MeanVariance:window=20,every=10")


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "spec", ["mean_variance.py::MeanVariance:window=5,every=4", "idea_to_table.py::Rebound"]
)
def test_the_examples_do_not_count_unlisted_assets(spec):
    examples = Path(__file__).parents[2] / "examples"
    sr.check_strategy(f"{examples}/{spec}", n_periods=40, features=["volatility"])
