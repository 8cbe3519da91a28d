import numpy as np
import pytest
from reference.markets import noisy, run

import sansregret as sr
from sansregret.compiled import entries
from sansregret.engine import Replay

CHILDREN = ["eg", "olmar", "tco", "bah"]


@pytest.mark.parametrize("parent", ["gbh", "b1exp:eta=2", "bah"])
def test_a_mix_is_its_parent_on_the_childrens_net_returns(parent):
    x, fee = noisy(0), 0.01
    children = [run(child, x, fee=fee) for child in CHILDREN]
    above = sr.backtest(
        parent, sr.Market.from_prices(np.transpose([child.wealth for child in children]))
    )
    mixed = run(sr.Mix(parent, CHILDREN), x, fee=fee)
    assert list(mixed.allocation.weights.columns) == CHILDREN
    assert mixed.allocation.weights.to_numpy() == pytest.approx(above.weights.to_numpy(), abs=1e-10)
    assert mixed.allocation.regret.internal == pytest.approx(above.regret.internal, abs=1e-10)
    assert mixed.allocation.regret.internal_bound == pytest.approx(above.regret.internal_bound)
    blend = np.einsum("tk,kti->ti", above.weights, [child.weights for child in children])
    assert mixed.log_wealth == pytest.approx(run(Replay(blend), x, fee=fee).log_wealth, abs=1e-10)
    assert mixed.regret.internal_bound is None


def test_the_parent_leaves_a_rule_that_only_wins_for_free():
    market = sr.load_dataset("nyse-o")
    free, charged = (sr.backtest(sr.Mix("gbh", ["olmar", "bah"]), market, fee) for fee in (0, 0.01))
    assert (
        free.allocation.next_weights["olmar"]
        > 0.99
        > 0.01
        > charged.allocation.next_weights["olmar"]
    )


def test_fifty_children_and_new_parameters_compile_nothing():
    (
        run(sr.Mix("gbh", "olmar:window=2/3"), noisy(0)),
        run(sr.Mix("gbh", "olmar:window=2/3/4/5"), noisy(0)),
    )
    before = len(entries._made)
    grid = [sr.OLMAR(epsilon, window) for epsilon in range(1, 11) for window in range(2, 7)]
    assert run(sr.Mix("gbh", grid), noisy(1)).allocation.weights.shape == (121, 50)
    assert len(entries._made) == before


def test_walk_forward_follows_the_best_of_the_window_before():
    x, specs = noisy(2, 100), ["pamr", "eg:eta=20", "bah"]
    wealth = np.transpose([run(spec, x, fee=0.001).wealth for spec in specs])
    chosen = run(
        sr.WalkForward(specs, window=30, every=10), x, fee=0.001
    ).allocation.weights.to_numpy()
    assert chosen[:10] == pytest.approx(1 / 3)
    for t in range(10, 100, 10):
        best = (wealth[t] / wealth[max(t - 30, 0)]).argmax()
        assert (chosen[t : t + 10, best] == 1).all()


def test_corn_k_holds_the_richest_tenth():
    allocation = run("corn-k:window=2", noisy(0, 80, 4, 0.1)).allocation
    wealth = allocation.market.relatives.prod(axis=0)
    richest = np.where(wealth >= np.sort(wealth)[-2], wealth, 0)
    assert allocation.next_weights.to_numpy() == pytest.approx(richest / richest.sum())


def test_twins_get_names_of_their_own():
    assert run(sr.Mix("gbh", ["eg", "eg"]), noisy(0)).allocation.market.assets == ("eg", "eg #2")


@pytest.mark.parametrize("rule", [sr.Mix("gbh", ["bcrp", "eg"]), sr.Mix("best", ["eg"]), "bcrp"])
def test_hindsight_is_refused(rule):
    with pytest.raises(sr.InputError, match="hindsight"):
        sr.Live(rule, ["a", "b"])
