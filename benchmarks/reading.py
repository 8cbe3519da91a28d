"""Reading price files, against pandas.read_csv, which only splits them into columns."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

import sansregret as sr
from benchmarks.tools import Result, arrow_on_every_core, peak_bytes, prices, seconds


def measure(periods: int = 5000, assets: int = 500) -> Iterator[Result]:
    wide = prices(periods, assets)
    long = wide.rename_axis(columns="ticker").stack().to_frame("close").assign(volume=1000)
    tables = {"wide": wide, "wide, with gaps": prices(periods, assets, gaps=True), "long": long}
    with tempfile.TemporaryDirectory() as folder, arrow_on_every_core():
        file = Path(folder, "prices.csv")
        for name, table in tables.items():
            table.to_csv(file, float_format="%.4f")
            read = partial(sr.read_market, file)
            yield (
                f"read {periods:,} × {assets}, {name}",
                *seconds(read, partial(pd.read_csv, file), turns=15),
                peak_bytes(read),
            )
