"""A season of a forecast hub against reading its files, and a daily run against its saving."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import sansregret as sr
from benchmarks.forecasts import table
from benchmarks.tools import Result, peak_bytes, seconds
from sansregret.report.blend.data import blend_answer

MODELS, PLACES, QUANTILES, WEEKS, HORIZONS = 50, 50, 23, 30, 4
SERIES, DAYS = 1_000, 365


def write_hub(folder: Path) -> None:
    """Places differ a thousandfold in size, as a country does from its smallest states."""
    random = np.random.default_rng(0)
    weeks = pd.date_range("2031-01-04", periods=WEEKS + HORIZONS, freq="7D").date
    counts = np.geomspace(10, 10_000, PLACES) * random.lognormal(0, 0.3, (len(weeks), PLACES))
    place, horizon, level = np.indices((PLACES, HORIZONS, QUANTILES)).reshape(3, -1)
    tau = ((level + 1) / (QUANTILES + 1)).round(3)
    task = {"target": "wk inc", "horizon": horizon, "location": place, "output_type": "quantile"}
    for model in range(MODELS):
        (own := folder / "model-output" / f"team{model}-model").mkdir(parents=True)
        for week in range(WEEKS):
            errors = random.lognormal(0, 0.2 + model / 100, (PLACES, HORIZONS))[place, horizon]
            values = counts[week + horizon, place] * errors * (0.5 + tau)
            dates = {"reference_date": weeks[week], "target_end_date": weeks[week + horizon]}
            rows = pd.DataFrame(dates | task).assign(output_type_id=tau, value=values.round(2))
            rows.to_csv(own / f"{weeks[week]}-{own.name}.csv", index=False)
    (folder / "target-data").mkdir()
    truth = pd.DataFrame(counts, weeks).rename_axis(index="target_end_date", columns="location")
    truth.stack().rename("oracle_value").to_csv(folder / "target-data" / "oracle-output.csv")


def blend_and_judge(forecasts: sr.experts.ForecastTable) -> None:
    blend_answer(forecasts.combine(), None)


def load_and_save(state: Path, today: sr.experts.ForecastTable | None = None) -> None:
    logbook = sr.load(state)
    if today is not None:
        logbook.add(today)
        logbook.combine()
    sr.save(logbook, state.with_name("next.sr"))


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        write_hub(folder := Path(name))
        read = partial(sr.experts.read_forecasts, folder)
        season, size = read(), f"{MODELS} models × {PLACES} places × {WEEKS} weeks"
        times = seconds(season.combine, read, turns=2)
        yield f"auto on a hub, {size}, against reading it", *times, peak_bytes(read)
        yield "  with its verdict", *seconds(partial(blend_and_judge, season), read, turns=2)

        rows, logbook, state = table(SERIES, DAYS), sr.experts.Logbook(), folder / "state.sr"
        is_last = rows["day"] == rows["day"].max()
        logbook.add(logbook.read(rows[~is_last]))
        sr.save(logbook, state)
        day = partial(load_and_save, state, logbook.read(rows[is_last]))
        times = seconds(day, partial(load_and_save, state), turns=3)
        yield f"A daily run, {SERIES:,} series × {DAYS}, against loading and saving", *times
