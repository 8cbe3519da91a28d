import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from reference.markets import noisy, run

import sansregret as sr


def test_values_by_name_and_nan_for_absent():
    live = sr.Live("crp", ["a", "b"], max_gap=1)
    live.update(pd.Series({"b": 2.0, "a": np.nan}))
    assert live.weights.to_dict() == pytest.approx({"a": 1 / 3, "b": 2 / 3})
    live.update({"a": np.nan, "b": 1})
    assert (live.weights.tolist(), live.wealth, live.periods) == ([0, 1], pytest.approx(1.5), 2)


@pytest.mark.parametrize("bad", [[1, -1], [1, np.inf], [1], 1, ["x", 1], {"a": 1}, [[1, 1]]])
def test_a_refused_period_changes_nothing(bad):
    live = sr.Live("gbh", ["a", "b"])
    with pytest.raises(sr.InputError):
        live.update(bad, [False, False])
    live.update([2, 1])
    assert (live.periods, live.wealth, live.weights["a"]) == (1, 1.5, pytest.approx(2 / 3))


@pytest.mark.parametrize("assets", [[], ["a", "a"], "ab", 3])
def test_bad_assets(assets):
    with pytest.raises(sr.InputError, match="distinct asset names"):
        sr.Live("gbh", assets)


def test_it_resumes_in_another_process():
    x, rule = noisy(0, 200), sr.Mix("b1exp", ["gbh", "corn"])
    live = sr.Live(rule, list("abcde"), 0.001)
    for row in x[:50]:
        live.update(row)
    script = "import pickle, sys; live, rows = pickle.load(sys.stdin.buffer);"
    script += "[*map(live.update, rows)]; print(repr(live.log_wealth))"
    output = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps((live, x[50:]))
    )
    assert float(output) == run(rule, x, fee=0.001).log_wealth
