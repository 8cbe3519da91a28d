"""Combiners that 0.2.0 saved under `auto` and `ridge`, before those rules had corrections.

Run as a script under 0.2.0, this stores them, beside what that release went on to give.
"""

import json
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

import sansregret as sr

ARCHIVE = Path(__file__).with_name("stored") / "2-combiners.zip"
ROWS = 0.5 + np.sin(np.arange(480.0) ** 2).reshape(120, 4) / 3
SETTINGS = {
    "auto": {},
    "auto, for a quantile": {"tau": 0.7, "prior": [1, 2, 3]},
    "auto, for probabilities": {"loss": "brier"},
    "ridge": {"rule": "ridge"},
    "ridge, at a fixed penalty": {"rule": "ridge:penalty=2"},
}


def begun(settings):
    """One row is overdue, two wait, and an expert has joined since they were issued."""
    combiner = sr.experts.Combiner([*"abc"], **settings)
    for day, row in enumerate(ROWS[:30]):
        combiner.predict(row[1:], label=day)
        if day < 28:
            combiner.update(np.nan if day == 20 else row[0], label=day)
    combiner.predict(dict(zip("abcd", ROWS[30], strict=True)), label=30)
    return combiner


def future(combiner):
    numbers = [combiner.pending, *combiner.weights, combiner.predict(ROWS[3], label=3)]
    numbers.append(combiner.predict([*ROWS[29, 1:], np.nan], label=29))
    combiner.update({day: ROWS[day, 0] for day in (20, 28, 29, 30)})
    for day in range(31, 40):
        numbers.append(combiner.predict(ROWS[day], label=day))
        combiner.update(ROWS[day + 50, 0], label=day)
    return numbers


def stored(name, folder):
    with zipfile.ZipFile(ARCHIVE) as archive:
        return sr.load(archive.extract(name, folder)), json.loads(archive.read("futures"))[name]


@pytest.mark.parametrize("name", SETTINGS)
def test_it_carries_on_as_that_release_did_and_can_be_saved_again(name, tmp_path):
    combiner, expected = stored(name, tmp_path)
    sr.save(combiner, tmp_path / "again")
    for each in combiner, sr.load(tmp_path / "again"):
        np.testing.assert_allclose(future(each), expected, rtol=1e-12)


def test_auto_goes_on_to_remove_a_bias(tmp_path):
    combiner, _ = stored("auto", tmp_path)
    for day in range(31, 120):
        prediction = combiner.predict(ROWS[day], label=day)
        combiner.update(5.0, label=day)
    assert prediction == pytest.approx(5, abs=0.5)


if __name__ == "__main__":
    with zipfile.ZipFile(ARCHIVE, "x", zipfile.ZIP_LZMA) as new, TemporaryDirectory() as scratch:
        futures = {}
        for label, options in SETTINGS.items():
            item = begun(options)
            sr.save(item, Path(scratch, "item"))
            new.write(Path(scratch, "item"), label)
            futures[label] = future(item)
        new.writestr("futures", json.dumps(futures))
