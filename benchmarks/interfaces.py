"""Each feature through each interface: ten times the usual input, against the usual one.

Every case is a process of its own, whose start is included. Peak memory is that of the larger.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accounts import as_downloaded, as_schwab, history
from benchmarks.forecasts import table
from benchmarks.tools import COMMAND, Result, prices, race

# Days, assets, transactions, and series of forecasts.
USUAL, LARGE = (1700, 70, 3000, 40), (5100, 233, 30_000, 400)

BLEND = "combine forecasts.csv --target y --time day --by series --rival official --delay 7d"
COMMANDS = {
    "audit": "audit export.csv quotes.csv --benchmark s0",
    "audit, with a report": "audit export.csv quotes.csv --benchmark s0 --report page.html",
    "audit of an unknown layout": "audit unknown.csv quotes.csv --accept",
    "weights": "compare prices.csv -s weights.csv --fee 0.1% --lag 1",
    "weights, with a report": "compare prices.csv -s weights.csv --report page.html",
    "calendar, band and members": (
        "compare prices.csv -s olmar --rebalance month --band 5% --members members.csv"
    ),
    "orders": "next quotes.csv -s olmar --rebalance month --holdings export.csv",
    "blend": f"{BLEND} --coverage 0.9",
    "blend, with a report": f"{BLEND} --report page.html",
}
READ = "market = sr.read_market('prices.csv')\n"
SCRIPTS = {
    "audit": "sr.audit(sr.read_account('export.csv'), sr.read_market('quotes.csv')).holdings",
    "weights": f"{READ}sr.backtest('weights.csv', market, 0.001, lag=1).metrics",
    "refits": f"{READ}sr.backtest(sr.Refit(lambda r: r.std() / r.std().sum()), market).metrics",
    "calendar, band and members": (
        f"{READ}sr.backtest('olmar', market.with_members('members.csv'), "
        "rebalance='month', band=0.05).metrics"
    ),
    "live, with dividends": (
        "closes = pd.read_csv('prices.csv', index_col=0)\n"
        "live = sr.Live('olmar', list(closes), rebalance='month', band=0.05)\n"
        "for date, row in closes.to_dict('index').items():\n"
        "    live.observe(date, row, dividends={'s0': row['s0'] / 10_000})\n"
        "sr.save(live, 'live.sr')"
    ),
    "blend": (
        "rows = pd.read_csv('forecasts.csv', parse_dates=['day'])\n"
        "sr.experts.combine(rows.drop(columns=['y', 'day', 'series', 'official']), rows['y'], "
        "time=rows['day'], by=rows['series'], rival=rows['official'], delay='7d').losses"
    ),
}


def write_inputs(folder: Path, days: int, assets: int, transactions: int, series: int) -> None:
    folder.mkdir()
    closes, random = prices(days, assets).round(4), np.random.default_rng(days)
    rows, forecasts = history(closes, transactions), table(series, 730)
    weights = random.dirichlet(np.ones(assets), len(closes[::5])).round(7) * 0.999
    joined = closes.index[random.integers(days, size=assets) * (np.arange(assets) % 2)]
    unknown = ["Datum", "Vorgang", "Ticker", "Anzahl", "Kurs", "Gebühren", "Betrag"]
    files = {
        "prices": closes.reset_index(),
        "quotes": as_downloaded(closes),
        "export": as_schwab(rows),
        "unknown": rows.set_axis(unknown, axis="columns"),
        "weights": pd.DataFrame(weights, closes.index[::5], closes.columns).reset_index(),
        "members": pd.DataFrame({"ticker": closes.columns, "start": joined, "end": None}),
        "forecasts": forecasts.assign(official=forecasts["y"] + random.normal(size=len(forecasts))),
    }
    for name, frame in files.items():
        frame.to_csv(folder / f"{name}.csv", index=False)


def measure() -> Iterator[Result]:
    cases = {f"command: {name}": [COMMAND, *line.split()] for name, line in COMMANDS.items()}
    for name, script in SCRIPTS.items():
        program = f"import pandas as pd, sansregret as sr\n{script}"
        cases[f"Python: {name}"] = [sys.executable, "-c", program]
    with tempfile.TemporaryDirectory() as folder:
        large, usual = Path(folder, "large"), Path(folder, "usual")
        write_inputs(large, *LARGE)
        write_inputs(usual, *USUAL)
        for label, line in cases.items():
            yield label, *race((line, large), (line, usual), turns=3)
