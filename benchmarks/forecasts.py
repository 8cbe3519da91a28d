"""Many series at once: beside the earlier release, the reading of a hub, and R's opera."""

import inspect
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

import sansregret as sr
from benchmarks.tools import Result, against_release, peak_bytes, seconds

SERIES, ROUNDS = 10_000, 365
MODELS, PLACES, WEEKS, HORIZONS = 50, 50, 30, 4
LEVELS = [0.01, 0.025, *np.arange(5, 100, 5) / 100, 0.975, 0.99]
OPERA_SERIES = 100
OPERA = """
suppressMessages(library(opera))
rows <- read.csv(commandArgs(TRUE)[1])
blend <- function(one) mixture(one$y, as.matrix(one[letters[1:8]]), "MLpol", quiet = TRUE)$loss
seconds <- system.time(losses <- sapply(split(rows, rows$series), blend))[["elapsed"]]
cat(seconds, format(mean(losses), digits = 15))
"""


def table(series: int, rounds: int) -> pd.DataFrame:
    """Eight experts, a to h."""
    random = np.random.default_rng(0)
    outcomes = random.normal(100, 10, series * rounds)
    errors = random.normal(0, np.linspace(1, 3, 8), (series * rounds, 8))
    return pd.DataFrame(outcomes[:, None] + errors, columns=[*"abcdefgh"]).assign(
        y=outcomes,
        series=np.repeat([f"s{number}" for number in range(series)], rounds),
        day=np.tile(pd.date_range("2024-01-01", periods=rounds), series),
    )


def blend(frame: pd.DataFrame, rule: str = "mlpoly") -> pd.Series:
    """As each release can: 0.1.0 knows no groups."""
    models, combine = [*"abcdefgh"], sr.experts.combine
    if "by" in inspect.signature(combine).parameters:
        keys = {"by": frame["series"], "time": frame["day"]}
        return combine(frame[models], frame["y"], rule, **keys).predictions
    groups = frame.groupby("series", sort=False)
    return pd.concat(combine(rows[models], rows["y"]).predictions for _, rows in groups)


def write_hub(folder: Path) -> None:
    """One season, in hubverse's layout."""
    random = np.random.default_rng(0)
    places, week = [f"{place:02}" for place in range(PLACES)], pd.Timedelta(days=7)
    dates = pd.date_range("2030-10-05", periods=WEEKS + HORIZONS, freq=week)
    truth = pd.MultiIndex.from_product([dates, places]).to_frame(
        False, ["target_end_date", "location"]
    )
    truth = truth.assign(target="cases", oracle_value=random.lognormal(6, 0.3, len(truth)).round())
    (folder / "target-data").mkdir()
    truth.to_csv(folder / "target-data" / "oracle-output.csv", index=False)
    rows = pd.MultiIndex.from_product([places, range(HORIZONS), LEVELS]).to_frame(
        False, ["location", "horizon", "output_type_id"]
    )
    rows = rows.assign(target="cases", output_type="quantile")
    for model in (f"team-model{number}" for number in range(MODELS)):
        own = folder / "model-output" / model
        own.mkdir(parents=True)
        for date in dates[:WEEKS]:
            centres = random.normal(6, 0.2, PLACES * HORIZONS).repeat(len(LEVELS))
            rows.assign(
                reference_date=date,
                target_end_date=date + rows["horizon"] * week,
                value=np.exp(centres + 0.3 * ndtri(rows["output_type_id"])).round(2),
            ).to_csv(own / f"{date:%Y-%m-%d}-{model}.csv", index=False)


def hub_season() -> Result:
    with tempfile.TemporaryDirectory() as folder:
        write_hub(Path(folder))
        read = partial(sr.experts.read_forecasts, folder)
        season = read()
        times = seconds(season.combine, read, turns=3)
    return "auto on a hub's season, against reading it", *times, peak_bytes(season.combine)


def opera(frame: pd.DataFrame) -> tuple[float, float] | None:
    """Its seconds and its mean loss, where it is installed."""
    if not shutil.which("Rscript"):
        return None
    if subprocess.run(["Rscript", "-e", "library(opera)"], capture_output=True).returncode:
        return None
    with tempfile.TemporaryDirectory() as folder:
        script, rows = Path(folder, "blend.R"), Path(folder, "rows.csv")
        script.write_text(OPERA)
        frame.to_csv(rows, index=False)
        taken, loss = subprocess.check_output(["Rscript", script, rows]).split()[-2:]
    return float(taken), float(loss)


def measure() -> Iterator[Result]:
    size = f"{SERIES:,} series × {ROUNDS} × 8"
    setup = f"from benchmarks.forecasts import blend, table; frame = table({SERIES}, {ROUNDS})"
    yield f"ML-Poly, {size}, against the earlier release", *against_release("blend(frame)", setup)
    yield "  auto, against that release's default", *against_release("blend(frame, 'auto')", setup)
    frame = table(SERIES, ROUNDS)
    ml_poly = partial(blend, frame)
    yield "  auto, against ML-Poly", *seconds(partial(blend, frame, "auto"), ml_poly, turns=3)
    tenth = partial(blend, frame[: len(frame) // 10])
    yield "  ML-Poly, against a tenth", *seconds(ml_poly, tenth, turns=3), peak_bytes(ml_poly)
    yield "  that tenth, against itself", *seconds(tenth, tenth, turns=1), peak_bytes(tenth)
    few = frame[: OPERA_SERIES * ROUNDS]
    if found := opera(few):
        taken, loss = found
        np.testing.assert_allclose(((blend(few) - few["y"]) ** 2).mean(), loss, rtol=1e-6)
        for rule in "mlpoly", "auto":
            label = f"{rule}, {OPERA_SERIES} series, against opera's MLpol"
            yield label, *seconds(partial(blend, few, rule)), taken
    else:
        print("R with the package opera was not found, so opera is not timed.")
    yield hub_season()
