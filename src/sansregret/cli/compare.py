"""sansregret compare"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from sansregret.cli import conditions, options, terminal
from sansregret.cli.first_use import compiling_ahead
from sansregret.cli.options import Source, with_source
from sansregret.errors import InputError

if TYPE_CHECKING:
    from sansregret.engine import Strategy
    from sansregret.report.backtest.league import League
    from sansregret.studies.comparison import Comparison

# But for b1pol and b2pol, whose results depend on rounding.
THE_PAPERS = ["bah", "crp", "up", "eg", "b1exp", "gbh", "gbh2", "best", "bcrp"]


@with_source
@compiling_ahead()
def compare(
    data: Annotated[
        list[str], Argument(metavar="DATA...", help="Data sets' names, files, or folders of files.")
    ],
    source: Source,
    specs: options.Specs = None,
    fee: options.Fee = 0.0,
    rebalance: conditions.Rebalance = None,
    band: conditions.Band = None,
    members: conditions.Members = None,
    every: options.Every = None,
    score_from: options.ScoreFrom = None,
    mix: options.MixParent = None,
    walk_forward: options.WalkForward = None,
    max_weight: conditions.MaxWeight = None,
    groups: conditions.Groups = None,
    max_turnover: conditions.MaxTurnover = None,
    lag: conditions.Lag = 0,
    features: conditions.Features = None,
    benchmark: conditions.Benchmark = None,
    risk_free: conditions.RiskFree = None,
    risk_free_in_percent: conditions.RiskFreeInPercent = False,
    against: Annotated[
        str | None, Option(metavar="SPEC", help="Test each strategy's lead over this one.")
    ] = None,
    metrics: Annotated[
        list[str] | None,
        Option("--metric", metavar="NAME", help="Only this figure, such as sharpe. Repeatable."),
    ] = None,
    also: Annotated[
        list[str] | None,
        Option(metavar="CHANGE", help="A further table, at fee=0.25% or lag=1. Repeatable."),
    ] = None,
    by_year: Annotated[bool, Option("--by-year", help="Add the returns of each year.")] = False,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write strategies by markets: .csv, .parquet, .md or .tex."),
    ] = None,
    as_json: options.Json = False,
    report: options.Report = None,
) -> None:
    """How would these strategies have done, and what do they regret?

    Without -s it runs the strategies of Stoltz and Lugosi's paper, but for the two whose results
    depend on rounding, and -s all runs every one.
    Several data sets, --metric or --also give tables of strategies by markets.
    """
    from sansregret.parameters import look_up
    from sansregret.report.backtest.league import league_of
    from sansregret.report.backtest.league_files import check_league_output, write_leagues
    from sansregret.studies import comparison, measures

    side_files = groups, members, benchmark, risk_free, against
    inputs = [*data, *(specs or ()), *conditions.files_among(features, *side_files)]
    options.check_report(report, inputs)
    if out is not None:
        check_league_output(out, inputs)
    metrics = [look_up(name, measures.NAMES, "figure") for name in metrics or ()]
    changes = [_change(text) for text in also or ()]
    rules = _rules(specs or THE_PAPERS, source)
    rules += options.mixtures(rules, mix, walk_forward)
    if against is not None:
        against = _enter(against, rules, source)
    markets = [
        conditions.with_side_files(
            source.load(name, every, quietly=True), members, features, source
        )
        for name in data
    ]
    said = dict.fromkeys(note for market in markets for note in market.notes)
    for note in said:
        terminal.note(note)
    result = comparison.compare(
        rules,
        markets,
        fee,
        score_from=score_from,
        limits=conditions.limits_from(max_weight, groups, max_turnover, source),
        lag=lag,
        rebalance=rebalance,
        band=band,
        benchmark=conditions.benchmark_from(benchmark, source),
        risk_free=conditions.risk_free_from(risk_free, risk_free_in_percent, source),
        against=against,
    )
    results = [result, *(result.rerun(**change) for change in changes)]
    in_brief = bool(len(markets) > 1 or metrics or changes)
    leagues = []
    if out is not None or (in_brief and not as_json):
        leagues = [
            league_of(each, name) for each in results for name in metrics or ["final_wealth"]
        ]

    # Files come first, since whoever reads the output may stop early.
    if out is not None:
        write_leagues(leagues, out)
        terminal.note(f"Wrote {out}")
    if report is not None:
        from sansregret.report.pages import write_report

        write_report(result, report)
        terminal.note(f"Wrote {report}")
    if as_json:
        terminal.show_json([row for each in results for row in _records(each, metrics, by_year)])
        return
    # Saved output must carry the notes, but a terminal has just shown them.
    seen = tuple(said) if sys.stdout.isatty() else ()
    notes = [note for note in result._remarks if not note.endswith(seen)]
    _print(result, leagues if in_brief else [], notes, by_year)


def _rules(specs: list[str], source: Source) -> "list[Strategy]":
    from sansregret.strategies import catalogue

    names = [name for spec in specs for name in (catalogue() if spec.lower() == "all" else [spec])]
    return conditions.rules_from(names, source)


def _enter(rival: str, rules: "list[Strategy]", source: Source) -> str:
    """Add the rival to the rules unless it is one of them, and return its name."""
    names = [str(rule) for rule in rules]
    if rival in names:
        return rival
    rule, *others = conditions.rules_from([rival], source)
    if others:
        raise InputError(f"--against takes one strategy, and '{rival}' is a grid. Pick one value.")
    if str(rule) not in names:
        rules.append(rule)
    return str(rule)


def _change(text: str) -> dict[str, Any]:
    """The keywords of `Comparison.rerun`, from text like fee=0.25%,lag=1."""
    readers: dict[str, Callable[[str], float]] = {"fee": options.share, "lag": int}
    try:
        pairs = [setting.lower().split("=") for setting in text.split(",")]
        return {key.strip(): readers[key.strip()](value) for key, value in pairs}
    except (KeyError, ValueError, BadParameter):
        raise InputError(f"--also takes fee=0.25%, lag=1 or both, not '{text}'.") from None


def _records(result: "Comparison", metrics: list[str], by_year: bool) -> Iterator[dict[str, Any]]:
    from sansregret.studies.survivorship import survivorship

    rows = result.figures(*metrics, "fee", "lag") if metrics else result.rows
    for row, run in zip(rows, result, strict=True):
        row |= {"benchmark": run.baseline.name, "limits": run.limits and str(run.limits)}
        row |= {"rebalance": run.rebalance, "band": run.band}
        row["breaches"] = len(run.breaches)
        if by_year:
            row["by_year"] = run.by_year.reset_index().to_dict("records")
        yield row | {"notes": [*run.notes, *survivorship([run.market])]}


def _print(result: "Comparison", leagues: "list[League]", notes: list[str], by_year: bool) -> None:
    """The leagues if there are any, and otherwise every table of the one market."""
    from sansregret.report.backtest import league, words
    from sansregret.report.backtest import tables as comparison_tables

    parts = result.by_market
    listings = [each.listing() for each in leagues] or comparison_tables.all_of(result)
    if leagues and result.against is not None:
        listings += [league.league_of(result, name).listing() for name in ("lead", "p_adjusted")]
    sentences = []
    for market, part in parts.items():
        prefix = f"{market}: " if len(parts) > 1 else ""
        found = [*words.winner(part), *words.caveats(part)] if leagues else words.comparison(part)
        sentences += [prefix + sentence for sentence in found]
        if by_year:
            years = comparison_tables.years(part)
            listings.append(years._replace(title=prefix + years.title))
    for line in [*(words.setting(part[0]) for part in parts.values()), *notes, ""]:
        terminal.say(line)
    for listing in listings:
        terminal.show(listing)
    for sentence in [*sentences, words.CAUTION]:
        terminal.say(sentence)
