"""sansregret reproduce"""

from pathlib import Path
from typing import Annotated

from typer import Option

from sansregret.cli import terminal
from sansregret.cli.signals import leave
from sansregret.cli.sweep import Scheduler, Workers, connect
from sansregret.errors import InputError


def reproduce(
    out: Annotated[Path, Option(metavar="DIR", help="For the report, its tables and figures.")],
    quick: Annotated[bool, Option("--quick", help="A small version, as a check.")] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Do the paper's claims hold?

    Runs Stoltz and Lugosi's experiments on Cover's NYSE data. The full version takes minutes.
    """
    from sansregret.output import check_output
    from sansregret.report.backtest.words import CAUTION
    from sansregret.report.paper import tables as paper_tables
    from sansregret.report.paper import words as paper_words
    from sansregret.report.paper.folder import PAGE, write_reproduction
    from sansregret.studies import paper

    out = out.expanduser()
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {out}: {error.strerror}.") from None
    check_output(out / PAGE)
    try:
        with connect(scheduler, workers) as (executor, threads):
            result = paper.reproduce(paper.QUICK if quick else paper.FULL, threads, executor)
    except KeyboardInterrupt:
        leave("Interrupted: nothing was written, since part of a study gives no verdict.")
    write_reproduction(result, out)
    terminal.say(paper_words.setting(result.design))
    terminal.say()
    terminal.show(paper_tables.wealth_claim(result, with_leads=False))
    for paragraph in paper_words.findings(result):
        terminal.say(paragraph)
        terminal.say()
    terminal.say(CAUTION)
    terminal.note(f"Wrote {out / PAGE}, with its tables and figures beside it")
