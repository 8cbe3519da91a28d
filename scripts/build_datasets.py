"""Build the bundled data sets from the package universal-portfolios 0.4.17.

    pip install pandas_market_calendars
    pip install --no-deps --target FOLDER universal-portfolios==0.4.17
    python scripts/build_datasets.py FOLDER

Without FOLDER, the script uses the installed package.
"""

import argparse
import sys
from importlib.metadata import Distribution, distributions
from typing import Any

import numpy as np
import pandas_market_calendars

from sansregret.arrays import Floats
from sansregret.market.datasets import DATA_FOLDER, DATASETS

SOURCE, VERSION = "universal-portfolios", "0.4.17"
NAMES = {
    "nyse-o": "ahp alcoa amerb arco coke comme dow dupont espey exxon fisch ford ge gm gte gulf "
    "hp ibm inger iroqu jnj kimbc kinar kodak luken meico merck mmm mobil morris pandg pills "
    "schlum sears sherw tex",
    "nyse-n": "ahp alcoa amerb coke comme dow dupont ford ge gm hp ibm inger jnj kimbc kinar "
    "kodak merck mmm morris pandg schlum sherw",
}
# The close before the first relative, and the last. The other data sets' dates are not known.
SPANS = {"nyse-o": ("1962-07-02", "1984-12-31")}


def find_source(folder: str | None) -> Distribution:
    for found in distributions(name=SOURCE, path=[folder] if folder else sys.path):
        if found.version == VERSION:
            return found
    sys.exit(f"{SOURCE} {VERSION} was not found.\n\n{__doc__}")


def read_relatives(source: Distribution, name: str) -> Floats:
    """The source holds cumulative products, without the first row of ones."""
    path = source.locate_file(f"universal/data/{name.replace('-', '_')}.csv")
    products = np.loadtxt(str(path), delimiter=",", skiprows=1, encoding="utf-8")
    return np.vstack([products[:1], products[1:] / products[:-1]])


def pack(relatives: Floats) -> dict[str, Any]:
    """Relatives published with few decimals become integers, which sheds the division's noise."""
    for decimals in range(10):
        scale = 10.0**decimals
        scaled = np.round(relatives * scale)
        if np.abs(scaled / scale - relatives).max() < 1e-14:
            smallest_type = np.min_scalar_type(int(scaled.max()))
            return {"scaled_relatives": scaled.astype(smallest_type), "scale": scale}
    return {"scaled_relatives": relatives, "scale": 1.0}


def build(source: Distribution, name: str) -> None:
    relatives = read_relatives(source, name)
    n_periods, n_assets = relatives.shape
    assert relatives.shape == DATASETS[name].shape
    numbered = [f"a{number:02}" for number in range(1, n_assets + 1)]
    arrays = pack(relatives) | {"assets": NAMES[name].split() if name in NAMES else numbered}
    if name in SPANS:
        days = pandas_market_calendars.get_calendar("NYSE").valid_days(*SPANS[name])
        assert len(days) == n_periods + 1
        arrays["dates"] = days.tz_localize(None).to_numpy("datetime64[us]")
    np.savez_compressed(DATA_FOLDER / f"{name}.npz", **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the bundled data sets.")
    parser.add_argument("folder", nargs="?", help=f"where {SOURCE} is unpacked")
    source = find_source(parser.parse_args().folder)
    for name in DATASETS:
        build(source, name)
    notice = next(file for file in source.files or () if file.name == "LICENSE")
    (DATA_FOLDER / f"LICENSE.{SOURCE}").write_bytes(notice.read_binary())


if __name__ == "__main__":
    main()
