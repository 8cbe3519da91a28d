"""The cache leans on little-documented parts of Numba, so real processes pin it down."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError
from reference.markets import noisy
from reference.regret_rules import answers

import sansregret
from sansregret.compiled import Call, lanes
from sansregret.numerics.vectors import add_up, fill, pad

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
    for blocked in tmp_path / "sansregret" / "compiled/fast/__pycache__", tmp_path / "home":
        blocked.touch()
    home = str(tmp_path / "home")
    assert finish(start(SCRIPT.format(gamma=0), HOME=home, XDG_CACHE_HOME=home))[0] == 2.5
    assert not list(tmp_path.rglob("*.nbc"))


def test_damaged_files_are_compiled_again_and_old_ones_go(start, tmp_path):
    finish(start(SCRIPT.format(gamma=0)))
    files = sorted(tmp_path.rglob("*.nbc"))
    damages = [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:400] + bytes(200) + data[600:],
        lambda data: files[-1].read_bytes(),
    ]
    assert len(files) > len(damages)
    for file, damage in zip(files, damages, strict=False):
        file.write_bytes(damage(file.read_bytes()))
    files[0].with_name("Ledger_0123.earlier.nbc").touch()
    wealth, compilations = finish(start(SCRIPT.format(gamma=0)))
    assert (wealth, compilations > 0) == (2.5, True)
    assert finish(start(SCRIPT.format(gamma=0))) == (2.5, 0)
    assert sorted(tmp_path.rglob("*.nbc")) == files


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_costs_only_the_cache(start):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    script = limit + SCRIPT.format(gamma=0)
    assert finish(start(script, PYTHONDONTWRITEBYTECODE="1"))[0] == 2.5


def test_the_switch_checks_our_own_lanes_whatever_is_cached(start):
    script = """
import numpy as np
from sansregret.compiled import Call
from sansregret.numerics.vectors import fill
buffer = np.zeros(8)
try:
    Call(fill, buffer[:3], 1.0)()
except IndexError:
    pass
print(buffer.sum(), 0)
"""
    assert finish(start(script, NUMBA_BOUNDSCHECK="0"))[0] == 8
    assert finish(start(script, NUMBA_BOUNDSCHECK="1"))[0] == 0


def test_the_pass_for_the_other_width_of_registers_gives_the_same_weights(start, tmp_path):
    """A machine compiles either the pass of two rows or that of four, and never runs the other."""
    script = """
import numpy as np, sansregret as sr
from sansregret.compiled import entries
entries.WIDE_REGISTERS = not entries.WIDE_REGISTERS
import sys; assert "sansregret.learners.rate_table" not in sys.modules
x = np.load("relatives.npy")
runs = [sr.backtest("gbh2", sr.Market.from_relatives(x[:, :n])) for n in range(2, 21)]
np.save("weights.npy", np.hstack([run.weights for run in runs]))
"""
    x = noisy(0, 30, 20)
    np.save(tmp_path / "relatives.npy", x)
    with start(script) as process:
        expected = np.hstack([answers("gbh2", x[:, :n]) for n in range(2, 21)])
    assert process.returncode == 0
    assert abs(np.load(tmp_path / "weights.npy") - expected).max() < 1e-9


def test_a_numba_that_we_do_not_know_gets_its_own_pipeline(start, capfd):
    script = "import numba; numba.__version__ = '9.1.0'" + SCRIPT.format(gamma=0.5)
    script += "import sys; assert 'sansregret.compiled.fast' not in sys.modules"
    assert finish(start(script))[0] == 2.25
    assert capfd.readouterr().err.count("this is 9.1.0") == 1


class Scribbler(NamedTuple):
    weights: np.ndarray
    past: np.ndarray

    def update(self, period):
        self.past[0, 0] = 9.0


class Filler(NamedTuple):
    weights: np.ndarray
    past: np.ndarray

    def update(self, period):
        fill(self.past[0], 9.0)


class Reader(NamedTuple):
    weights: np.ndarray
    past: np.ndarray

    def update(self, period):
        self.weights[0] = add_up(self.past[0], 2)
        self.weights[1] = 1 - self.weights[0]


class Padder(NamedTuple):
    weights: np.ndarray
    past: np.ndarray

    def update(self, period):
        pad(self.past[0, :2], self.past[1], 3)


def backtest_holding(kind, array, market):
    class Rule(sansregret.Strategy):
        def state(self, n):
            return kind(np.full(n, 1 / n), array)

    return sansregret.backtest(Rule(), market)


@pytest.mark.parametrize("kind", [Scribbler, Filler])
def test_a_users_rule_cannot_write_to_the_market(kind):
    market = sansregret.Market.from_relatives(np.ones((3, 8)))
    with pytest.raises(TypingError, match=r"read-?only"):
        backtest_holding(kind, market.relatives, market)
    assert (market.relatives == 1).all()


@pytest.mark.parametrize("kind", [Filler, Reader])
def test_a_users_unpadded_array_is_an_error(kind):
    market, buffer = sansregret.Market.from_relatives([[1, 1], [2, 4]]), np.zeros((4, 2))
    with pytest.raises(IndexError, match="Pad it"):
        backtest_holding(kind, buffer[:1], market)
    assert not buffer.any()


def test_a_users_rule_cannot_pad_more_entries_than_there_are():
    market = sansregret.Market.from_relatives([[1, 1], [2, 4]])
    with pytest.raises(IndexError, match="past the end"):
        backtest_holding(Padder, lanes.zeros(2, 8), market)


def test_a_users_padded_array_may_be_read_only():
    market, past = sansregret.Market.from_relatives([[1, 1], [2, 4]]), lanes.zeros(1, 2)
    past[0, :2], past.flags.writeable = 0.125, False
    assert backtest_holding(Reader, past, market).final_wealth == pytest.approx(3.5)


LARGE = np.arange(200_000.0)  # Numba refers to so large a global by its address


@numba.njit
def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def test_a_users_code_has_all_of_numba(capsys):
    def anything(out):
        scratch = np.linalg.solve(2 * np.eye(2), np.ones(2))
        print(scratch)
        out[0] = sum([factorial(k) for k in range(4)]) + LARGE[-1] + scratch[0]
        if out[1]:
            raise ValueError("at", out[1])

    out = np.zeros(2)
    Call(anything, out)()
    assert (out[0], capsys.readouterr().out) == (200_009.5, "[0.5 0.5]\n")
    with pytest.raises(ValueError, match=r"'at', 7\.0"):
        Call(anything, np.array([0.0, 7.0]))()


def test_single_precision_is_widened_on_loading_and_never_stored():
    def move(source, target):
        lanes.store(target, 0, lanes.load(source, 1))

    singles, doubles = np.arange(9, dtype=np.float32) / 3, np.zeros(9)
    Call(move, singles, doubles)()
    assert doubles[:8].tolist() == singles[1:].tolist()
    with pytest.raises(TypingError, match="float64"):
        Call(move, doubles, singles)()


def _indexing(table, out):
    for i in range(-2, 2):
        last = table[i, -1]
        out[i] += last if i else table.T[0, 1] + table[:, ::2][1, 1]
    for step in 3, -2, 1:
        for k in range(-5 * step, 4 * step + 1, step):
            out[3] = out[3] / 2 + k
        for k in range(step, step, step):
            out[4] = k
        for place, k in enumerate(range(step, 0, -1)):
            out[4] += place * k
    out[2] = last**2 + i // 2 + -7 % 3


def test_our_lowering_agrees_with_python(monkeypatch):
    monkeypatch.setattr(_indexing, "__module__", "sansregret.numerics.example")
    monkeypatch.setattr("sansregret.compiled.fast.cache.write", lambda *arguments: None)
    table, ours, pythons = np.arange(12.0).reshape(3, 4), np.zeros(5), np.zeros(5)
    Call(_indexing, table, ours)()
    _indexing(table, pythons)
    assert ours.tolist() == pythons.tolist()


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
