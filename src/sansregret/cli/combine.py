"""sansregret combine"""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from sansregret.cli import options, terminal
from sansregret.errors import InputError

if TYPE_CHECKING:
    from sansregret.experts import Combination, ForecastTable, Intervals, Logbook
    from sansregret.report.document import Page

_RULES = (
    "auto (the default), mlpoly, mlewa, boa, ridge, mean, median, hedge, fixed-share, poly, "
    "regret-matching, blackwell or blum-mansour."
)
_LOSSES = "square (the default), absolute, percentage, pinball, log or brier."


def _column(about: str) -> Any:
    return Option(metavar="COLUMN", help=about)


def combine(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A table of forecasts, or a forecast hub's folder.")
    ],
    target: Annotated[str | None, _column("The outcomes. By default y or observation.")] = None,
    experts: Annotated[
        str | None, Option(metavar="A,B,…", help="The forecasts. By default, the other numbers.")
    ] = None,
    exclude: Annotated[
        str | None, Option(metavar="A,B,…", help="Columns or models to leave out.")
    ] = None,
    rival: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A forecast to compare the blend with, and not to blend."),
    ] = None,
    models: Annotated[str | None, _column("In a long table, the model of each row.")] = None,
    by: Annotated[
        str | None,
        Option(metavar="A,B,…", help="The columns of groups, each with its own weights."),
    ] = None,
    time: Annotated[str | None, _column("When the outcome falls.")] = None,
    issued: Annotated[str | None, _column("When the forecasts were made.")] = None,
    outcomes: Annotated[
        Path | None, Option(metavar="FILE", help="A table of the outcomes, if FILE lacks them.")
    ] = None,
    rule: Annotated[str | None, Option(metavar="SPEC", help=_RULES)] = None,
    loss: Annotated[str | None, Option(metavar="NAME", help=_LOSSES)] = None,
    tau: Annotated[
        str | None, Option(metavar="SHARE|COLUMN", help="The quantile, or the column of quantiles.")
    ] = None,
    prior: Annotated[
        str | None, Option(metavar="A=2,B=1,…", help="The weights to start from.")
    ] = None,
    block: Annotated[
        int | None, Option(metavar="ROWS", help="How many are issued together.")
    ] = None,
    delay: Annotated[
        str | None,
        Option(metavar="TIME|ROWS", help="How late outcomes are published, such as 7d."),
    ] = None,
    coverage: Annotated[
        float | None,
        Option(parser=options.share, metavar="SHARE", help="Add intervals that hold this share."),
    ] = None,
    state: Annotated[
        Path | None, Option(metavar="FILE", help="Keep the rows and the predictions issued here.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write each row's prediction and weights.")
    ] = None,
    report: options.Report = None,
    date_format: options.DateFormat = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
    as_json: options.Json = False,
) -> None:
    """What is the best running blend of these forecasts?

    Each row is blended with weights learned from the outcomes known before it. Rows without an
    outcome get a prediction too, so add tomorrow's forecasts to the file to predict tomorrow.
    """
    from sansregret.output import check_output
    from sansregret.report.blend.data import blend_answer, blend_rows
    from sansregret.tables import check_table_output, write_table

    inputs: list[str | Path] = [path for path in (file, outcomes) if path is not None]
    if out is not None:
        check_table_output(out, inputs)
    options.check_report(report, inputs)
    if state is not None:
        check_output(state, inputs)
        if state.resolve() in [path.resolve() for path in (out, report) if path is not None]:
            raise InputError("--state needs a file of its own.")
    level = _level(tau)
    settings = {
        "rule": rule,
        "loss": loss,
        "tau": level,
        "prior": _prior(prior),
        "block": block,
        "delay": delay,
    }
    reading = {
        "target": target,
        "experts": _names(experts),
        "exclude": _names(exclude),
        "rival": _names(",".join(rival)) if rival else None,
        "models": models,
        "by": _names(by),
        "time": time,
        "issued": issued,
        "tau": None if level is not None else tau,
        "date_format": date_format,
        "decimal": decimal,
        "sheet": sheet,
    }
    with _turn(state):
        logbook = _logbook(state, _given(settings))
        table = logbook.read(file, outcomes, **_given(reading))
        for line in table.notes:
            terminal.note(line)
        mix = logbook.backtest(table) if state is None else _add(table, logbook, coverage)
        if table.time and mix.keys.block == 1 and table.keys.duplicated().mean() > 0.25:
            terminal.note("Rows of one date go out together. To count rows instead, give --block.")
        if not mix.rows_scored and state is None:
            raise InputError(
                f"No row of {file} has both a forecast and an outcome, so nothing can be learned. "
                "Give --outcomes, or the --state of earlier rows."
            )
        coverage = logbook.coverage if coverage is None else coverage
        intervals = None if coverage is None else mix.intervals(coverage)
        whole, whole_intervals = mix, intervals
        if state is not None and (out or report):
            whole = logbook.combine()
            whole_intervals = None if coverage is None else whole.intervals(coverage)
        page = None if report is None else _page(whole, whole_intervals)
        # Saved first, so that whatever is shown or written has been kept.
        if state is not None:
            from sansregret.storage import save

            save(logbook, state)
            terminal.note(f"Saved {state}")
        if out is not None:
            write_table(blend_rows(whole, whole_intervals), out, inputs=inputs)
            terminal.note(f"Wrote {out}")
        if report is not None and page is not None:
            page.write(report)
            terminal.note(f"Wrote {report}")
    if as_json:
        terminal.show_json(blend_answer(mix, intervals))
    else:
        _show(mix, intervals)


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def _names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def _level(tau: str | None) -> float | None:
    """None if it names a column."""
    try:
        return None if tau is None else options.share(tau)
    except BadParameter:
        return None


def _prior(text: str | None) -> dict[str, float] | None:
    try:
        pairs = [entry.rsplit("=", 1) for entry in _names(text) or ()]
        return {name.strip(): options.share(weight) for name, weight in pairs} or None
    except (ValueError, BadParameter):
        raise InputError(f"Write --prior as NAME=WEIGHT,NAME=WEIGHT, not '{text}'.") from None


def _logbook(state: Path | None, settings: dict[str, Any]) -> "Logbook":
    """The saved one, whose settings need not be given again, or else a new one."""
    from sansregret.experts import Logbook

    new = Logbook(**settings)
    if state is None or not state.expanduser().exists():
        return new
    from sansregret.storage import load

    saved = load(state)
    if not isinstance(saved, Logbook):
        raise InputError(f"{state} holds a {type(saved).__name__}, not the state of this command.")
    for key in settings:
        before = saved.delay if key == "delay" else saved.settings[key]
        if before != new.settings[key]:
            was = f"without --{key}" if before is None else f"with --{key} {before}"
            raise InputError(
                f"{state} was started {was}. Leave --{key} out, or name a new --state."
            )
        saved.settings[key] = before
    return saved


def _turn(state: Path | None) -> AbstractContextManager[None]:
    if state is None:
        return nullcontext()
    from sansregret.storage import taking_turns

    return taking_turns(state, lambda: terminal.note(f"Waiting for another job on {state}."))


def _add(table: "ForecastTable", logbook: "Logbook", coverage: float | None) -> "Combination":
    from sansregret.display import show_count, show_some

    resumed = logbook.rows > 0
    news = logbook.add(table, coverage)
    if resumed:
        terminal.note(
            f"New since the last run: {show_count(news.rows, 'row')} and "
            f"{show_count(news.outcomes, 'outcome')}."
        )
    if news.experts:
        terminal.note(f"New among the experts: {show_some(news.experts)}.")
    if news.revised:
        terminal.note(
            f"The outcome has been revised in {show_count(news.revised, 'row')}. The predictions "
            "that were issued stand, and are scored against the new values."
        )
    for line in logbook.notes:
        terminal.note(line)
    return logbook.latest()


def _page(mix: "Combination", intervals: "Intervals | None") -> "Page":
    from sansregret.report.blend.page import blend_page

    return blend_page(mix, intervals)


def _show(mix: "Combination", intervals: "Intervals | None") -> None:
    from sansregret.report.blend import listings, sentences

    verdict, *others = sentences.findings(mix, intervals)
    terminal.say(verdict)
    for finding in others:
        terminal.say(finding, indent="- ")
    terminal.say()
    terminal.say(sentences.setting(mix))
    terminal.say()
    if mix.rows_scored:
        terminal.show(listings.comparisons(mix))
        if len(listings.main_ranges(mix)):
            terminal.show(listings.ranges(mix))
        # Under other losses, a daily run would have to go through its whole history for them.
        terminal.show(listings.experts(mix, best_fixed=mix.live is None or mix.loss == "square"))
        if len(mix.group_changes) > 1:
            terminal.show(listings.groups(mix))
    if (coming := listings.predictions(mix, intervals)).rows:
        terminal.show(
            coming._replace(note=coming.note and f"{coming.note} --out and --json give them all.")
        )
