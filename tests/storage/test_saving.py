import copy
import json
import os
import pickle
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from reference.markets import noisy, run
from reference.own_rules import CompiledPatient, Patient, rebound

import sansregret as sr

X = noisy(0, 150)


def fed(rule, rows=X[:70]):
    live = sr.Live(rule, list("abcde"), 0.001)
    for row in rows:
        live.update(row)
    return live


@pytest.fixture
def file(tmp_path):
    sr.save(fed(sr.WalkForward(["b1exp", "corn"], 10, 5)), tmp_path / "state.sr")
    return tmp_path / "state.sr"


def test_the_file_is_json_and_arrays_and_names_no_module(file):
    with zipfile.ZipFile(file) as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "npy"}
        document = archive.read("sansregret.json")
    assert b"sansregret" not in document
    assert json.loads(document)["settings"]["assets"] == list("abcde")
    with np.load(file) as arrays:
        assert arrays["arrays/ledger/rule/children/0/rule/pair_rates"].shape == (5, 5)


@pytest.mark.parametrize("rule", [Patient(), CompiledPatient(), sr.PassiveAggressive(rebound)])
def test_a_users_code_loads_only_with_the_flag(rule, file):
    sr.save(fed(rule), file)
    with pytest.raises(sr.InputError, match="allow_code=True"):
        sr.load(file)
    live = sr.load(file, allow_code=True)
    for row in X[70:]:
        live.update(row)
    assert live.log_wealth == run(rule, X, fee=0.001).log_wealth


def test_a_failed_save_leaves_the_last_file(file):
    before = file.read_bytes()
    with pytest.raises(sr.InputError, match="top level"):
        sr.save(fed(sr.PassiveAggressive(lambda recent: recent[-1])), file)
    assert file.read_bytes() == before
    assert list(file.parent.iterdir()) == [file]


def test_cut_damaged_and_foreign_files_are_refused(file):
    whole, middle = file.read_bytes(), file.stat().st_size // 2
    damaged = (
        whole[:middle] + bytes(byte ^ 255 for byte in whole[middle:][:400]) + whole[middle + 400 :]
    )
    np.savez(file.with_suffix(".npz"), a=1)
    foreign = b"date,A\n2024-01-15,1\n", file.with_suffix(".npz").read_bytes(), pickle.dumps([1])
    for data in b"", whole[:1], whole[:middle], whole[:-30], damaged, *foreign:
        file.write_bytes(data)
        with pytest.raises(sr.InputError, match=r"state.sr\. It is (cut|damaged|a pickle)"):
            sr.load(file)


def test_a_newer_file_is_refused(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("sansregret.json", '{"format": 4}')
    with pytest.raises(sr.InputError, match="newer sansregret"):
        sr.load(file)


def test_a_pickle_runs_no_code_without_the_flag(file):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(file.with_name("sprung")),)

    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        file.write_bytes(pickle.dumps(Trap(), protocol))
        with pytest.raises(sr.InputError, match="allow_code"):
            sr.load(file)
    assert not file.with_name("sprung").exists()


def test_todays_pickles_load_too(file):
    file.write_bytes(pickle.dumps(fed("gbh")))
    assert sr.load(file).log_wealth == fed("gbh").log_wealth


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
@pytest.mark.parametrize("rule", ["ftl", Patient(), CompiledPatient()], ids=str)
def test_copies_are_independent(rule, duplicate):
    live = fed(rule, X[:10])
    for each in duplicate(live), live:
        for row in X[10:]:
            each.update(row)
        assert each.log_wealth == run(rule, X, fee=0.001).log_wealth


def test_threads_that_share_one_lose_no_update():
    live = fed("ftl", [])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(live.update, [X[0]] * 600))
    assert live.log_wealth == run("ftl", [X[0]] * 600, fee=0.001).log_wealth


def test_a_save_removes_the_drafts_of_saves_that_were_killed(file):
    other = file.with_name(".0123abcd-other.sr")
    for draft in file.with_name(f".0123abcd-{file.name}"), other:
        draft.touch()
    sr.save(fed("ftl"), file)
    assert set(file.parent.iterdir()) == {file, other}
