"""Whole processes, against `python -c "import numba, pandas"`."""

from collections.abc import Iterator

from benchmarks.tools import Result, command


def measure() -> Iterator[Result]:
    for line in "--help", "compare nyse-o -s gbh", "compare nyse-o":
        yield f"sansregret {line}, warm", *command(*line.split(), turns=9)
    yield "sansregret compare nyse-o, first ever", *command("compare", "nyse-o", turns=3, cold=True)
