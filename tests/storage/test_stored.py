"""What each release stored still resumes.

Run as a script, this stores today's format. Under release 0.1.0, it made the second file of
format 1.
"""

import json
import lzma
import pickle
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from reference.own_rules import CompiledPatient, Patient, rebound

import sansregret as sr
from sansregret.strategies import catalogue

FOLDER = Path(__file__).with_name("stored")
ROWS = 1 + 0.05 * np.sin(np.arange(120.0) ** 2).reshape(30, 4)
SEEN, FEE, ASSETS = 20, 0.001, list("abcd")
MIXES = {
    "mix": sr.Mix("gbh", ["eg", "olmar"]),
    "walk-forward": sr.WalkForward("eg:eta=0.1/5", window=10, every=5),
}
SPECS = ["crp:weights=0.1 0.2 0.3 0.4", "eg:horizon=30,low=0.9,high=1.1", "b1exp:eta=1e4"]
SPECS += ["pamr:variant=1,C=2", "pamr:variant=2,C=3", "cwmr:form=stdev", "ons:delta=0.3,beta=2"]
SPECS += ["tco:threshold=0.01", "m0:beta=2", "soft-bayes:horizon=50", "anticor:window=3"]
SPECS += ["best-so-far:top=2,window=7,every=3", "corn:window=2,rho=0.3", "up:grid=5"]
UNUSUAL = {spec: spec for spec in SPECS} | {
    "python": Patient(),
    "compiled": CompiledPatient(),
    "forecast": sr.PassiveAggressive(rebound, window=3),
    "nested": sr.Mix(Patient(), [sr.Mix("b1exp", "olmar:window=2/3"), CompiledPatient(), "ftl"]),
}
FEES = dict(zip(ASSETS, [0.0, 0.001, 0.002, 0.01], strict=True))
# One asset is halted when the account is stored, and another is delisted.
HOLES = ROWS.copy()
HOLES[18:22, 0], HOLES[10:, 1] = np.nan, np.nan


def feed(item, rows):
    for row in rows:
        if isinstance(item, sr.experts.Combiner):
            item.predict(row)
            item.update(1.0)
        else:
            item.update(row)
    return item


def unbroken(kind, spec):
    """The last weights of a batch run over all the rows."""
    if kind == "live":
        return sr.backtest(MIXES.get(spec, spec), sr.Market.from_relatives(ROWS), FEE).next_weights
    if kind == "player":
        return sr.experts.play(spec, ROWS).next_weights
    if spec in ("hedge", "fixed-share"):
        spec += ":eta=adahedge"
    return sr.experts.combine(ROWS, np.ones(len(ROWS)), spec).next_weights


def load_pickle(name, folder, **options):
    (folder / "old").write_bytes(lzma.decompress((FOLDER / name).read_bytes()))
    return sr.load(folder / "old", **options)


def test_format_1_resumes_and_can_be_saved_again(tmp_path):
    stored = load_pickle("1.pickle.xz", tmp_path)
    assert {kind for kind, _ in stored} == {"live", "player", "combiner"}
    for key, item in stored.items():
        sr.save(item, tmp_path / "new")
        resumed = feed(sr.load(tmp_path / "new"), ROWS[SEEN:]).weights
        np.testing.assert_allclose(resumed, unbroken(*key), rtol=0, atol=1e-9, err_msg=str(key))


def test_format_1_with_parameters_fees_holes_and_users_rules(tmp_path):
    with pytest.raises(sr.InputError, match="allow_code"):
        load_pickle("1-unusual.pickle.xz", tmp_path)
    stored = load_pickle("1-unusual.pickle.xz", tmp_path, allow_code=True)
    assert stored.keys() == {*UNUSUAL, "holes"}
    for key, live in stored.items():
        rows, rule = (HOLES, "bah") if key == "holes" else (ROWS, UNUSUAL[key])
        whole = sr.backtest(rule, sr.Market.from_relatives(rows, assets=ASSETS, max_gap=5), FEES)
        assert live.periods == SEEN
        feed(pickle.loads(pickle.dumps(live)), rows[SEEN:])
        feed(live, rows[SEEN:])
        assert live.log_wealth == pytest.approx(whole.log_wealth, abs=1e-9), key
        np.testing.assert_allclose(live.run.weights, whole.weights[SEEN:], atol=1e-9, err_msg=key)
        assert live.run.log_wealth == pytest.approx(whole.log_wealths.diff()[SEEN + 1 :].sum())


def observe(live, closes):
    """One asset is halted when the account is stored, one is delisted, and one has listed late."""
    prices = pd.DataFrame(HOLES, pd.bdate_range("2024-01-01", periods=30, tz="UTC"), ASSETS)
    prices.iloc[:6, 3] = np.nan
    for day, row in prices.cumprod().iloc[closes].iterrows():
        live.observe(day, row.dropna(), {"side": "odd" if day.day % 2 else "even"})
    return [live.log_wealth, *live.weights]


# In a halt, release 0.2.0 bought all the others for a rule that wanted only the halted asset, and
# lost a late order for it, so the futures that it stored for these are wrong. The first five come
# from that release, with its ledger changed to keep what it holds. The last is an account in NumPy
# that fills the stored orders and then that release's targets, projected by `reference.nearest`.
CORRECTED_FUTURES = {
    "bk-mix": [-0.12256546, 0.05103157, 0.0, 0.76826795, 0.18070048],
    "bnn": [-0.27805423, 0.0, 0.0, 0.0, 1.0],
    "bnn-mix": [-0.19463702, 0.0, 0.0, 0.56005666, 0.43994334],
    "corn-k": [-0.09089574, 0.1286962, 0.0, 0.55011507, 0.32118873],
    "corn-u": [-0.17631145, 0.0, 0.0, 0.547539, 0.452461],
    "terms": [0.00351781, 0.44471552, 0.25190846, 0.22937346, 0.07400255],
}


def test_format_2_resumes(tmp_path):
    with zipfile.ZipFile(FOLDER / "2-live.zip") as archive:
        futures = json.loads(archive.read("futures")) | CORRECTED_FUTURES
        for number, (name, expected) in enumerate(futures.items()):
            live = sr.load(archive.extract(str(number), tmp_path), allow_code=name == "nested")
            before = live.run.weights
            future = observe(live, slice(SEEN, None))
            assert live.run.weights.iloc[:SEEN].equals(before), name
            assert future == pytest.approx(expected, abs=1e-6), name


def store_files():
    rules = {name: name for name, kind in catalogue().items() if not kind.hindsight} | MIXES
    rules |= {"up": "up:grid=4", "gup": "gup:maps=20", "nested": UNUSUAL["nested"]}
    rules |= {"by state": sr.ByState("eg", "side", 2)}
    lives = {name: sr.Live(rule, ASSETS[:3], FEES, max_gap=5) for name, rule in rules.items()}
    limits = sr.Limits(0.6, {"pair": (["a", "d"], 0.7)}, 0.3)
    lives["terms"] = sr.Live("olmar", ASSETS[:3], FEE, limits=limits, lag=2)
    futures = {}
    with (
        zipfile.ZipFile(FOLDER / "2-live.zip", "x", zipfile.ZIP_LZMA) as archive,
        TemporaryDirectory() as folder,
    ):
        for number, (name, live) in enumerate(lives.items()):
            observe(live, slice(SEEN))
            sr.save(live, Path(folder, "item"))
            archive.write(Path(folder, "item"), str(number))
            futures[name] = observe(live, slice(SEEN, None))
        archive.writestr("futures", json.dumps(futures))


def store_pickles():
    items = {key: sr.Live(rule, ASSETS, FEES) for key, rule in UNUSUAL.items()}
    stored = {key: feed(live, ROWS[:SEEN]) for key, live in items.items()}
    stored["holes"] = feed(sr.Live("bah", ASSETS, FEES, max_gap=5), HOLES[:SEEN])
    (FOLDER / "1-unusual.pickle.xz").write_bytes(lzma.compress(pickle.dumps(stored, protocol=2)))


if __name__ == "__main__":
    store_files() if hasattr(sr, "save") else store_pickles()
