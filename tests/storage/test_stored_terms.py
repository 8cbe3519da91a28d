"""A `Live` that release 0.2.0 saved under a lag or limits, or with a user's rule, carries on.

Under that release, this script made the file.
"""

import json
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from reference.own_rules import CompiledPatient, Patient

import sansregret as sr

FILE = Path(__file__).with_name("stored") / "2-live-terms.zip"
MOVES = 1 + 0.05 * np.sin(np.arange(96.0) ** 2).reshape(24, 4)
PRICES = pd.DataFrame(MOVES, pd.bdate_range("2024-01-01", periods=24), list("abcd")).cumprod()
LATE = PRICES.assign(c=PRICES["c"].iloc[5:], d=PRICES["d"].iloc[18:])
LIMITS = sr.Limits(0.6, {"pair": (["a", "d"], 0.7)}, 0.3)
MIX = sr.Mix("gbh", ["olmar", Patient(), "bah"])

# The rule, its terms, and the closes that it had seen.
SAME_FUTURE = {
    "lag": ("olmar", {"lag": 3}, 14),
    "lag, just opened": ("eg:eta=2", {"lag": 3}, 2),
    "lag and limits": ("olmar", {"lag": 2, "limits": LIMITS}, 14),
    "lag, from its holdings": ("switching", {"lag": 2}, 14),
    "lag, by state": (sr.ByState("eg:eta=2", "side", 2), {"lag": 1}, 14),
    "limits": ("pamr", {"limits": LIMITS}, 14),
    "bah": ("bah", {"lag": 2}, 14),
    "bah in limits": ("bah", {"lag": 1, "limits": sr.Limits(0.26)}, 14),
    "python": (Patient(), {"limits": LIMITS}, 14),
    "compiled": (CompiledPatient(), {}, 14),
    "patterns": (sr.Mix("gbh", ["bnn", "corn-u:window=2", "bk-mix:window=1,levels=2"]), {}, 14),
}
# These now see what is really held, judge on the account's terms, or buy a newcomer.
NEW_FUTURE = {
    "late python": (Patient(), {"lag": 2}, 14),
    "late compiled": (CompiledPatient(), {"lag": 2, "limits": LIMITS}, 14),
    "late mix": (MIX, {"lag": 2}, 14),
    "late bah": ("bah", {}, 14),
}


def observe(live, prices):
    for day, row in prices.iterrows():
        live.observe(day, row.dropna(), {"side": "odd" if day.day % 2 else "even"})
    return np.column_stack([live.run.log_wealths, live.run.weights])


def load(name, folder):
    with zipfile.ZipFile(FILE) as archive:
        live = sr.load(archive.extract(name, folder), allow_code=True)
        return live, np.array(json.loads(archive.read("histories"))[name])


@pytest.mark.parametrize("name", SAME_FUTURE)
def test_it_goes_on_as_that_release_did(name, tmp_path):
    live, history = load(name, tmp_path)
    sr.save(live, tmp_path / "again")
    for resumed in live, sr.load(tmp_path / "again", allow_code=True):
        ours = observe(resumed, PRICES.iloc[SAME_FUTURE[name][2] :])
        np.testing.assert_allclose(ours, history, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", NEW_FUTURE)
def test_it_keeps_its_past_fills_its_orders_and_admits_a_newcomer(name, tmp_path):
    (live, history), (_, terms, seen) = load(name, tmp_path), NEW_FUTURE[name]
    ours, ordered = observe(live, LATE.iloc[seen:]), seen + terms.get("lag", 0)
    np.testing.assert_allclose(ours[:ordered], history[:ordered], rtol=0, atol=1e-12)
    assert live.weights["d"] > 0
    assert live.weights.sum() == pytest.approx(1)


def store():
    histories = {}
    with zipfile.ZipFile(FILE, "x", zipfile.ZIP_LZMA) as archive, TemporaryDirectory() as folder:
        for name, (rule, terms, seen) in (SAME_FUTURE | NEW_FUTURE).items():
            prices = PRICES if name in SAME_FUTURE else LATE
            live = sr.Live(rule, prices.columns, 0.001, **terms)
            observe(live, prices.iloc[:seen])
            sr.save(live, Path(folder, "item"))
            archive.write(Path(folder, "item"), name)
            histories[name] = observe(live, prices.iloc[seen:]).tolist()
        archive.writestr("histories", json.dumps(histories))


if __name__ == "__main__":
    store()
