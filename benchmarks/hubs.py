"""A hub's season against reading its files, and a daily run at two lengths of history."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import pandas as pd

import sansregret as sr
from benchmarks.forecasts import table
from benchmarks.tools import Result, peak_bytes, seconds
from sansregret.report.blend.data import blend_answer
from sansregret.report.blend.sentences import verdict

MODELS, PLACES, QUANTILES, WEEKS, HORIZONS = 50, 50, 23, 30, 4
SERIES, DAYS, TIMES_LONGER = 1_000, 100, 10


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


def daily_seconds(
    rows: pd.DataFrame, issued: str, state: Path, answer: Callable
) -> tuple[float, float]:
    """The last day's run with its answer, and the loading and saving that it leaves out."""
    logbook, is_last = sr.experts.Logbook(), rows[issued] == rows[issued].max()
    coverage = None if "tau" in rows else 0.9
    logbook.add(logbook.read(rows[~is_last]), coverage)
    sr.save(logbook, state)

    def run(logbook: sr.experts.Logbook) -> None:
        logbook.add(logbook.read(rows[is_last]))
        mix = logbook.latest()
        answer(mix, coverage and mix.intervals(coverage))

    runs = [timeit(partial(run, sr.load(state)), number=1) for _ in range(5)]
    return min(runs), *seconds(lambda: sr.save(sr.load(state), state), turns=3)


def quantile_rows(weeks: int) -> pd.DataFrame:
    """Of 20 places, 4 horizons, 23 quantiles and 8 models."""
    keys = pd.DataFrame({"horizon": range(1, HORIZONS + 1)}).merge(
        pd.DataFrame({"tau": np.linspace(0.04, 0.96, QUANTILES)}), "cross"
    )
    rows = table(20, weeks).merge(keys, "cross").rename(columns={"day": "ds"})
    rows[[*"abcdefgh"]] += 10 * (rows[["tau"]].to_numpy() - 0.5)
    return rows.assign(cutoff=rows["ds"] - pd.to_timedelta(rows["horizon"], "D"))


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        write_hub(folder := Path(name))
        read = partial(sr.experts.read_forecasts, folder)
        season, size = read(), f"{MODELS} models × {PLACES} places × {WEEKS} weeks"
        times = seconds(season.combine, read, turns=2)
        yield f"auto on a hub, {size}, against reading it", *times, peak_bytes(read)
        yield "  with its verdict", *seconds(partial(blend_and_judge, season), read, turns=2)

        points, state = partial(table, SERIES), folder / "state.sr"
        for label, make, length, issued, answer in (
            (f"{SERIES:,} series with intervals", points, DAYS, "day", blend_answer),
            ("quantiles", quantile_rows, 2 * WEEKS, "ds", lambda mix, _: verdict(mix)),
            ("quantiles as JSON", quantile_rows, 2 * WEEKS, "ds", blend_answer),
        ):
            short, _ = daily_seconds(make(length), issued, state, answer)
            long, saving = daily_seconds(make(TIMES_LONGER * length), issued, state, answer)
            yield f"A daily run's own work, {label}, against a tenth of the history", long, short
            yield "  against its loading and saving", long, saving
