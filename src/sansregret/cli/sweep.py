"""sansregret sweep"""

import re
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from sansregret.cli import conditions, options, terminal
from sansregret.cli.options import Source, with_source
from sansregret.cli.signals import leave
from sansregret.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Out = Annotated[Path | None, Option(metavar="FILE", help="A row for each run: .csv or .parquet.")]
Sizes = Annotated[
    list[str] | None,
    Option("--sizes", "--size", metavar="N,…", help="Of random subsets, like 3,5 or 2-25."),
]
Samples = Annotated[int, Option(metavar="N", help="Subsets of each size.")]
Fees = Annotated[
    list[str] | None,
    Option("--fee", "--fees", metavar="SHARE,…", help="On each unit traded, like 0,0.1%."),
]
Periods = Annotated[
    list[str] | None,
    Option(metavar="PERIOD,…", help="Thin the prices to one close a period, like 1,week,month."),
]
Calendars = Annotated[
    list[str] | None, Option(metavar="PERIOD,…", help="When to trade, like none,5,month.")
]
Bands = Annotated[
    list[str] | None,
    Option(metavar="SHARE,…", help="Trade only if a weight is this far off, like none,5%."),
]
Measures = Annotated[
    list[str] | None,
    Option(
        "--measure",
        metavar="NAME,…",
        help="Beside wealth: internal_regret (the default), external_regret, sharpe, "
        "max_drawdown and the other metrics, all, or only wealth.",
    ),
]
Seed = Annotated[int, Option(metavar="N", help="Decides the subsets.")]
Workers = Annotated[int | None, Option(metavar="N", help="Threads: by default, one a core.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers instead.")
]


@with_source
def sweep(
    data: options.Data,
    source: Source,
    specs: options.Specs = None,
    out: Out = None,
    sizes: Sizes = None,
    samples: Samples = 100,
    fees: Fees = None,
    rebalance: Calendars = None,
    band: Bands = None,
    members: conditions.Members = None,
    every: Periods = None,
    measures: Measures = None,
    seed: Seed = 0,
    score_from: options.ScoreFrom = None,
    max_weight: conditions.MaxWeight = None,
    groups: conditions.Groups = None,
    max_turnover: conditions.MaxTurnover = None,
    lag: conditions.Lag = 0,
    features: conditions.Features = None,
    risk_free: conditions.RiskFree = None,
    risk_free_in_percent: conditions.RiskFreeInPercent = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: options.Json = False,
    report: options.Report = None,
) -> None:
    """Does it hold across subsets, parameters and fees?

    Without --sizes it runs on the whole market. Ctrl-C or an error keeps the finished rows.
    """
    from sansregret.studies import sweeping
    from sansregret.studies.survivorship import survivorship
    from sansregret.tables import check_table_output

    inputs = [data, *(specs or ()), *conditions.files_among(features, groups, members, risk_free)]
    if out is not None:
        check_table_output(out, inputs)
    options.check_report(report, inputs)
    rules = conditions.rules_from(specs or [], source)
    market = conditions.with_side_files(source.load(data, quietly=True), members, features, source)
    for line in (*market.notes, *survivorship([market])):
        terminal.note(line)
    limits = conditions.limits_from(max_weight, groups, max_turnover, source)
    rates = conditions.risk_free_from(risk_free, risk_free_in_percent, source)
    with connect(scheduler, workers) as (executor, threads), warnings.catch_warnings():
        warnings.simplefilter("ignore", sweeping.PartialSweep)
        try:
            table = sweeping.sweep(
                rules,
                market,
                sizes=[size for text in _items(sizes) for size in _sizes(text)] if sizes else None,
                samples=samples,
                fees=[options.share(text) for text in _items(fees or ["0"])],
                every=_items(every or ["1"]),
                seed=seed,
                workers=threads,
                executor=executor,
                score_from=score_from,
                measures=_items(measures or ["internal_regret"]),
                limits=limits,
                lag=lag,
                rebalance=_or_none(rebalance),
                band=_or_none(band),
                risk_free=rates,
            )
        except Exception as error:
            if hasattr(error, "partial"):
                _deliver(error.partial, out, as_json, report)
            raise
        # Before the connection closes, which can take a while.
        _deliver(table, out, as_json, report)
    if "partial" in table:
        leave(f"Interrupted: these results are partial, from {len(table):,} finished runs.")


def _deliver(table: "pd.DataFrame", out: Path | None, as_json: bool, report: Path | None) -> None:
    from sansregret.studies.sweeping import write_sweep

    if table.empty:  # and an earlier sweep's files stay
        return
    try:
        if out is not None:
            write_sweep(table, out)
            terminal.note(f"Wrote {len(table):,} rows to {out}")
    finally:
        if as_json:
            terminal.show_json(table.to_dict("records"))
        else:
            _show(table)
    if report is not None:
        from sansregret.report.pages import write_report

        write_report(table, report)
        terminal.note(f"Wrote {report}")


@contextmanager
def connect(
    address: str | None, workers: int | None
) -> Iterator[tuple[Executor | None, int | None]]:
    """The executor of a Dask scheduler, if there is an address, and how many jobs it can run."""
    if address is None:
        yield None, workers
        return
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError:
        raise InputError(
            '--scheduler needs its extra. In a clone, install it with: pip install ".[cluster]"'
        ) from None
    try:
        get_address_host_port(address)  # a client with a malformed address hangs as it closes
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at '{address}'. Give the address that it printed."
        ) from None
    with client:
        threads = sum(client.nthreads().values())
        if not threads:
            terminal.note("The scheduler has no workers yet. Waiting for some…")
        try:
            yield client.get_executor(pure=False), workers or threads or None
        except Exception as error:
            if isinstance(error, CancelledError) or client.status != "running":
                raise InputError(f"The Dask scheduler at '{address}' was lost.") from None
            raise


def _items(given: list[str] | None) -> list[str]:
    """Options can be repeated, or hold a list."""
    return [item.strip() for text in given or [] for item in text.split(",")]


def _or_none(given: list[str] | None) -> list[Any] | None:
    """An axis on which the word none is a value."""
    return [None if item.lower() == "none" else item for item in _items(given)] or None


def _sizes(text: str) -> range:
    match = re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", text)
    if not (match and (sizes := range(int(match[1]), int(match[2] or match[1]) + 1))):
        raise InputError(f"--sizes takes numbers of assets, like 3,5 or 2-25, not '{text}'.")
    return sizes


def _show(table: "pd.DataFrame") -> None:
    from sansregret.report.backtest.words import CAUTION
    from sansregret.report.sweep.summary import overview

    findings, listings = overview(table)
    for listing in listings:
        terminal.show(listing)
    for sentence in [*findings, CAUTION]:
        terminal.say(sentence)
