"""The states of `sansregret combine --state` that each format stored open whole, and carry on.

Run as a script, this stores the format of the release that runs it, beside what it predicted.
"""

import io
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest

import sansregret as sr
from sansregret.experts import Logbook, read_forecasts
from sansregret.resumable import FORMAT

FOLDER = Path(__file__).with_name("stored")
SETTINGS = {"plain": {"delay": 1}, "nixtla": {"prior": {"a": 2, "b": 1}}, "hub": {}}


def table(kind, weeks):
    """The last two weeks have no outcome yet."""
    dates = pd.date_range("2031-01-04", periods=weeks, freq="7D")
    numbers = 10 + np.sin(np.arange(3.0 * weeks) ** 2).reshape(weeks, 3)
    numbers[-2:, 0] = np.nan
    frame = pd.DataFrame(numbers, columns=[*"yab"])
    if kind == "plain":
        return frame.assign(date=dates)
    if kind == "nixtla":
        return frame.assign(unique_id="01", ds=dates, cutoff=dates - pd.Timedelta(days=7))
    ends = dates + pd.Timedelta(days=7)
    keys = {"reference_date": dates, "target_end_date": ends, "location": "06", "horizon": 1}
    wide = frame.rename(columns={"b": "Hub-ensemble"}).assign(c=9.5, **keys)
    long = wide.melt([*keys, "y"], var_name="model_id")
    return long.assign(output_type="quantile", output_type_id="0.25")


@pytest.mark.parametrize("number", [2, 3])
@pytest.mark.parametrize("kind", SETTINGS)
def test_a_stored_state_keeps_its_predictions_and_takes_new_rows(number, kind, tmp_path):
    with zipfile.ZipFile(FOLDER / f"{number}-logbooks.zip") as archive:
        file = archive.extract(kind, tmp_path)
        shown = np.load(io.BytesIO(archive.read(f"{kind}.npy")))
    mix = sr.load(file).combine()
    found = np.c_[mix.outcomes, mix.predictions, mix.weights]
    np.testing.assert_allclose(found, shown, rtol=1e-12)

    logbook, revised = sr.load(file), table(kind, 12).eval("y = y + 5")
    assert logbook.add(logbook.read(revised))[:3] == (4, 4, 6)
    assert ("too good" in " ".join(logbook.notes)) == ((number, kind) == (2, "hub"))
    sr.save(logbook, file)
    mix = sr.load(file).combine()
    np.testing.assert_allclose(mix.predictions[:8], shown[:, 1], rtol=1e-12)
    assert mix.predictions.notna().all()
    assert mix.keys.lag == (pd.Timedelta(days=7) if kind == "hub" else None)


if __name__ == "__main__":
    with (
        zipfile.ZipFile(FOLDER / f"{FORMAT}-logbooks.zip", "x", zipfile.ZIP_LZMA) as archive,
        TemporaryDirectory() as folder,
    ):
        for kind, settings in SETTINGS.items():
            logbook = Logbook("mlpoly", **settings)
            logbook.add(read_forecasts(table(kind, 8)))
            mix = logbook.combine()
            sr.save(logbook, Path(folder, kind))
            np.save(Path(folder, f"{kind}.npy"), np.c_[mix.outcomes, mix.predictions, mix.weights])
            for name in kind, f"{kind}.npy":
                archive.write(Path(folder, name), name)
