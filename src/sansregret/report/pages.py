"""What the report says about a run or a comparison, and which page a result gets."""

import pandas as pd

from sansregret.auditing.audit import Audit
from sansregret.experts import Combination
from sansregret.output import AnyPath, check_output
from sansregret.report import plot, tables
from sansregret.report.audit.page import audit_page
from sansregret.report.backtest import league, words
from sansregret.report.backtest import tables as comparison_tables
from sansregret.report.backtest.subjects import Runs, all_runs, label
from sansregret.report.blend.page import blend_page
from sansregret.report.document import Block, Page, Section
from sansregret.report.numbers import percent, wealth
from sansregret.report.sweep.page import sweep_page
from sansregret.run.result import Run
from sansregret.studies.comparison import Comparison

REGRET = (
    "Regret is what a simple change would have gained, seen afterwards. Internal regret tries "
    "every swap of one asset for another, and external regret every set of constant weights. "
    "A regret of 0.1 is about 10% more money."
)


def write_report(
    result: Runs | pd.DataFrame | Combination,
    path: AnyPath,
    *,
    capital: float = 10_000,
    top: int = 3,
) -> None:
    """Write one HTML page, which needs no network, on a run, comparison, audit, sweep or blend.

    Args:
        result: A run, a list of runs, a comparison, an audit, a sweep's table, or a blend of
            forecasts. A comparison that an audit leads gets the audit's page, with its other runs.
        path: The file, which is replaced only once the page is complete.
        capital: For an audit, the money to reckon with.
        top: For an audit, how many changes to list.

    Examples:
        >>> sr.write_report(sr.compare(["eg", "gbh"], sr.load_dataset("djia")), "report.html")
    """
    check_output(path)
    if isinstance(result, pd.DataFrame):
        return sweep_page(result).write(path)
    if isinstance(result, Combination):
        return blend_page(result).write(path)
    if isinstance(result, Audit):
        return audit_page(result, None, capital, top).write(path)
    if not isinstance(result, Comparison):
        result = Comparison(tuple(all_runs(result)))
    first = result[0]
    if isinstance(first, Audit):
        return audit_page(first, result, capital, top).write(path)
    return (_run_page(result) if len(result) == 1 else _comparison_page(result)).write(path)


def _run_page(result: Comparison) -> Page:
    (run,) = result
    performance, regrets, *versus = comparison_tables.all_of(result)
    name = label(run.name, run.hindsight)
    outcome = (
        f"{name} turned 1 into {wealth(run.log_wealth)}, and its worst fall was "
        f"{percent(run.metrics.max_drawdown, 0)}."
    )
    sections = [
        *_notes(result),
        Section("Wealth", [performance, plot.wealth(run), plot.drawdown(run), *versus]),
        Section("Regret", [REGRET, regrets, plot.pair_regret(run), plot.regret(run)]),
        Section("Holdings", [plot.weights(run)]),
        *_allocation(run),
    ]
    findings = [outcome, *words.comparison(result)]
    return Page(f"A backtest of {name}", findings, sections, words.setting(run))


def _comparison_page(result: Comparison) -> Page:
    """Results on different markets do not compete, so each market has its own sections."""
    several = len(result.by_market) > 1
    findings: list[str] = []
    sections = _notes(result)
    if several:
        sections.append(Section("All markets", [league.league_of(result).listing()]))
    for market, part in result.by_market.items():
        prefix = f"{market}: " if several else ""
        findings += [prefix + sentence for sentence in words.comparison(part)]
        performance, regrets, *versus = comparison_tables.all_of(part)
        most = max(part, key=lambda run: (not run.hindsight, run.regret.internal))
        growth: list[Block] = [performance, plot.wealth(part), plot.drawdown(part), *versus]
        if several:
            growth.insert(0, words.setting(part[0]))
        sections += [
            Section(f"{prefix}Wealth", growth),
            Section(
                f"{prefix}Regret", [REGRET, regrets, plot.regret(part), plot.pair_regret(most)]
            ),
            *(section for run in part for section in _allocation(run)),
        ]
    subtitle = "" if several else words.setting(result[0])
    return Page("Strategies side by side", findings, sections, subtitle)


def _notes(result: Comparison) -> list[Section]:
    return [Section("Notes on the data", result._remarks)] if result._remarks else []


def _allocation(run: Run) -> list[Section]:
    """For a mix, how its parent shared the money out."""
    parent = run.allocation
    if parent is None:
        return []
    explanation = (
        f"{parent.name} treats {parent.market.n_assets} strategies as its assets, and learns from "
        "their returns after fees. Any bound on its regret holds here, among the strategies."
    )
    figures = plot.weights(parent), plot.regret(parent)
    shares = tables.holdings(parent.next_weights, "Shares at the last close")
    return [
        Section(
            f"Inside {run.name}",
            [explanation, *figures, shares._replace(headings=["strategy", "share"])],
        )
    ]
