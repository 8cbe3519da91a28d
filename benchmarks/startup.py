"""Whole processes, against `python -c "import numba, pandas"`."""

import sys
import tempfile
from collections.abc import Iterator

from benchmarks.tools import COMMAND, Result, process


def measure() -> Iterator[Result]:
    imports, _ = process(sys.executable, "-c", "import numba, pandas", runs=9)
    for line in "--help", "compare nyse-o -s gbh", "compare nyse-o":
        wall, memory = process(COMMAND, *line.split(), runs=9)
        yield f"sansregret {line}, warm", wall, imports, memory
    with tempfile.TemporaryDirectory() as empty:
        wall, memory = process(COMMAND, "compare", "nyse-o", runs=1, NUMBA_CACHE_DIR=empty)
    yield "sansregret compare nyse-o, first ever", wall, imports, memory
