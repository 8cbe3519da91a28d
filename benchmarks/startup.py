"""Whole processes, against `python -c "import numba, pandas"` and against the earlier release."""

from collections.abc import Iterator

from benchmarks.tools import Result, command, command_against_release


def measure() -> Iterator[Result]:
    for line in "--help", "compare nyse-o -s gbh", "compare nyse-o":
        yield f"{line}, against the imports", *command(*line.split())
    for line in "compare nyse-o", "audit example":
        yield f"{line}, against the earlier release", *command_against_release(*line.split())
        first = command_against_release(*line.split(), turns=3, cold=True)
        yield "  on first use, which compiles", *first
