import subprocess

import pytest

from sansregret.cli import first_use
from sansregret.compiled import entries


@pytest.fixture
def helpers(monkeypatch):
    started = []

    class Recorded(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    monkeypatch.setattr(first_use, "cores", lambda: 2)
    return started


def test_the_helper_runs_to_its_end_whatever_the_users_folder_holds(helpers, monkeypatch, tmp_path):
    monkeypatch.setattr(entries, "cache_is_empty", lambda: True)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "numpy.py").write_text("raise SystemExit(3)")
    with first_use.compiling_ahead():
        assert helpers[0].wait() == 0


def test_the_helper_ends_with_the_command(helpers, monkeypatch):
    monkeypatch.setattr(entries, "cache_is_empty", lambda: True)
    with pytest.raises(KeyboardInterrupt), first_use.compiling_ahead():
        raise KeyboardInterrupt
    assert helpers[0].wait(5) != 0


def test_there_is_no_helper_once_a_kernel_is_kept(helpers):
    entries.launcher()
    with first_use.compiling_ahead():
        assert not helpers


def test_the_command_goes_on_if_no_helper_can_start(helpers, monkeypatch, tmp_path):
    monkeypatch.setattr(entries, "cache_is_empty", lambda: True)
    monkeypatch.setattr("sys.executable", str(tmp_path / "gone"))
    with first_use.compiling_ahead():
        assert not helpers
