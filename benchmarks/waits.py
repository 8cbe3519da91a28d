"""The longest waits, and the plain rules, against the earlier release."""

import tempfile
from collections.abc import Iterator

from benchmarks.tools import Result, against_release, command_against_release

NYSE = "m = sr.load_dataset('nyse-o')"
PLAIN = ["bah", "crp", "eg", "m0", "pamr", "olmar", "cwmr", "tco", "soft-bayes", "switching", "ons"]


def measure() -> Iterator[Result]:
    line = "compare nyse-o -s all"
    yield line, *command_against_release(*line.split(), turns=3)
    with tempfile.TemporaryDirectory() as folder:
        command_against_release("reproduce", "--quick", "--out", folder, turns=1)  # which compiles
        yield "reproduce", *command_against_release("reproduce", "--out", folder, turns=1)
    for spec in "corn-k", "bk-mix", "bnn-mix":
        yield f"{spec}, NYSE(O)", *against_release(f"sr.backtest('{spec}', m)", NYSE, turns=1)
    for spec in "b1pol", "b1exp:eta=auto", "up":
        work = f"sr.backtest('{spec}', m)"
        yield f"{spec}, 500 assets", *against_release(work, "m = market(250, 500)")
    for spec in [*PLAIN, "gbh", "b1exp"]:
        yield f"{spec}, NYSE(O)", *against_release(f"sr.backtest('{spec}', m, 0.001)", NYSE)
