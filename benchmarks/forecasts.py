"""Many series at once: beside the earlier release and R's opera."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import sansregret as sr
from benchmarks.tools import Result, against_release, peak_bytes, seconds

SERIES, ROUNDS = 10_000, 365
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
    keys = {"by": frame["series"], "time": frame["day"]}
    return sr.experts.combine(frame[[*"abcdefgh"]], frame["y"], rule, **keys).predictions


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
