"""States that 0.2.0 saved under `auto` and `ridge`, which have changed, keep what they showed.

Run as a script under 0.2.0, this stores them, beside their predictions and weights.
"""

import io
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest

import sansregret as sr

ARCHIVE = Path(__file__).with_name("stored") / "2-default-logbooks.zip"
CASES = {"auto": ("auto", False), "quantiles": ("auto", True), "ridge": ("ridge", False)}


def table(days, quantiles):
    """Both experts are too low, and the last day has no outcome yet."""
    numbers = np.sin(np.arange(3.0 * days) ** 2).reshape(days, 3) + np.array([15, 10, 11])
    numbers[-1, 0] = np.nan
    frame = pd.DataFrame(numbers, columns=[*"yab"]).assign(ds=range(days))
    if quantiles:
        frame = pd.concat([frame.assign(tau=0.1), frame.assign(tau=0.9, a=frame["a"] + 1)])
    return sr.experts.read_forecasts(frame, experts=["a", "b"])


@pytest.mark.parametrize("name", CASES)
def test_the_old_rows_stand_and_new_ones_get_the_correction(name, tmp_path):
    with zipfile.ZipFile(ARCHIVE) as archive:
        logbook = sr.load(archive.extract(name, tmp_path))
        shown = np.load(io.BytesIO(archive.read(f"{name}.npy")))
    logbook.add(table(21, CASES[name][1]))
    mix = logbook.combine()
    old = mix.keys.moments < 20
    np.testing.assert_allclose(np.c_[mix.predictions, mix.weights][old], shown, atol=1e-9)
    assert mix.corrections[~old].all()


if __name__ == "__main__":
    with zipfile.ZipFile(ARCHIVE, "x", zipfile.ZIP_LZMA) as archive, TemporaryDirectory() as folder:
        for name, (rule, quantiles) in CASES.items():
            logbook = sr.experts.Logbook(rule)
            logbook.add(table(20, quantiles))
            mix = logbook.combine()
            sr.save(logbook, Path(folder, name))
            np.save(Path(folder, f"{name}.npy"), np.c_[mix.predictions, mix.weights])
            for file in name, f"{name}.npy":
                archive.write(Path(folder, file), file)
