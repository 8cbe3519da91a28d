import tracemalloc

import numpy as np
import pytest

import sansregret as sr
from sansregret.run.result import Backtester
from sansregret.strategies import catalogue, parse
from sansregret.studies.jobs import Job, Rules
from sansregret.studies.rig import COLUMNS, fits_a_rig

FEES = (0.001, 0.0, 0.02)


def markets():
    relatives = np.random.default_rng(5).lognormal(0, 0.1, (3, 25, 4))
    relatives[0, 9, 1] = 0.0  # the later subsets must not inherit this loss
    tradable = np.ones((26, 4), bool)
    return [sr.Market(tuple("ABCD"), each, tradable, listed=tradable) for each in relatives]


def check(spec, **terms):
    rule, backtesters = parse(spec), tuple(Backtester(m, FEES[0], **terms) for m in markets())
    assert all(fits_a_rig(rule, each, COLUMNS) for each in backtesters)
    together = Job(Rules([rule]), backtesters, FEES, COLUMNS)()
    alone = [Job(Rules([rule]), (each,), FEES, COLUMNS)()[0] for each in backtesters]
    np.testing.assert_array_equal(together, alone)


@pytest.mark.parametrize("name", [name for name in catalogue() if not parse(name).hindsight])
def test_a_rig_gives_the_figures_of_separate_backtests_to_the_last_bit(name):
    check(name)


@pytest.mark.parametrize("spec", ["gbh", "bah", "tco"])
@pytest.mark.parametrize("terms", [{"lag": 2}, {"rebalance": 5}, {"band": 0.05, "lag": 1}])
def test_and_so_it_does_when_orders_wait(spec, terms):
    check(spec, **terms)


def test_and_for_a_mix_whose_children_pay_each_fee():
    check(sr.Mix("gbh", ["bah", "tco"]))


@pytest.mark.parametrize("spec", ["gbh", "bah", "tco"])
def test_memory_does_not_grow_with_the_number_of_fees(spec):
    market = sr.Market.from_relatives(np.random.default_rng(5).lognormal(0, 0.01, (1000, 20)))
    rules, backtesters = Rules([parse(spec)]), (Backtester(market),) * 2

    def peak(count):
        tracemalloc.start()
        try:
            Job(rules, backtesters, tuple(np.linspace(0, 0.01, count)), COLUMNS)()
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2)  # loads the kernels
    assert peak(12) < 1.5 * peak(3)
