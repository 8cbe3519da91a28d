"""The cache leans on little-documented parts of Numba, so real processes pin it down."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sansregret

SCRIPT = """
import sansregret as sr
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    run = sr.backtest("switching:gamma={gamma}", sr.Market.from_relatives([[2, 1], [2, 1]]))
print(round(run.final_wealth, 9), len(compiled.buffer))
"""


@pytest.fixture
def start(tmp_path):
    """Starts Python on a private copy of the package, with an empty cache."""
    source = Path(sansregret.__file__).parent
    shutil.copytree(source, tmp_path / "sansregret", ignore=shutil.ignore_patterns("__pycache__"))

    def start(script, **variables):
        inherited = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-c", script]
        return subprocess.Popen(
            command, cwd=tmp_path, env=inherited | variables, stdout=subprocess.PIPE, text=True
        )

    return start


def finish(process):
    output = process.communicate()[0]
    assert process.returncode == 0
    wealth, compilations = output.split()
    return float(wealth), int(compilations)


def test_first_runs_at_once_then_no_compilation_until_a_source_changes(start, tmp_path):
    for process in [start(SCRIPT.format(gamma=0)) for _ in range(3)]:
        assert finish(process)[0] == 2.5
    assert finish(start(SCRIPT.format(gamma=0.5))) == (2.25, 0)
    rule = tmp_path / "sansregret" / "strategies" / "sharing.py"
    rule.write_text(rule.read_text().replace("if n > 1 and", "if n > 9 and"))
    assert finish(start(SCRIPT.format(gamma=0)))[0] == 2.25


def test_with_nowhere_to_write_it_runs_uncached(start, tmp_path):
    # Files in the way of every cache folder stop even root, as permissions would not.
    for blocked in tmp_path / "sansregret" / "compiled" / "__pycache__", tmp_path / "home":
        blocked.touch()
    home = str(tmp_path / "home")
    assert finish(start(SCRIPT.format(gamma=0), HOME=home, XDG_CACHE_HOME=home))[0] == 2.5
    assert not list(tmp_path.rglob("*.nbi"))


def test_two_users_classes_of_one_name_are_not_confused(tmp_path):
    text = """
import numpy as np, sansregret as sr, typing
class _Constant(typing.NamedTuple):
    weights: np.ndarray
    def update(self, period):
        self.weights[0], self.weights[1] = {}
class Rule(sr.Strategy):
    def state(self, n): return _Constant(np.full(n, 0.5))
"""
    market = sansregret.Market.from_relatives([[1, 1], [2, 3]])
    for name, weights, wealth in ("a", (1, 0), 2), ("b", (0, 1), 3):
        (tmp_path / f"{name}.py").write_text(text.format(weights))
        assert sansregret.backtest(
            f"{tmp_path / name}.py::Rule", market
        ).final_wealth == pytest.approx(wealth)
    assert sansregret.backtest("crp", market).final_wealth == pytest.approx(2.5)
