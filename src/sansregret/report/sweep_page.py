"""What the report says about a sweep."""

import pandas as pd

from sansregret.report import sweeps
from sansregret.report.document import Page, Section
from sansregret.report.numbers import fixed, wealth
from sansregret.report.sensitivity import sensitivity
from sansregret.report.tables import Listing

COLUMNS = "strategy", "log_wealth", "internal_regret", "external_regret"
OVERLAP = (
    "The subsets of assets overlap and share one history, so they are not independent trials, "
    "and the best of many settings looks better than it will do again."
)


def sweep_page(table: pd.DataFrame) -> Page:
    sweeps.require(table, *COLUMNS)
    runs = table.assign(
        label=sweeps.strategy_labels(table["strategy"], table),
        hindsight=sweeps.hindsight(table),
        condition=sweeps.conditions(table),
    )
    groups = [(str(condition), rows) for condition, rows in runs.groupby("condition", sort=False)]
    findings = [_leader(*group) for group in groups]
    if sweeps.varying(table, ("assets",)):
        findings.append(OVERLAP)
    if table.attrs.get("partial") or ("partial" in table and table["partial"].any()):
        findings.insert(0, "This sweep was stopped early, so some runs are missing.")
    keys = [key for key, values in sweeps.spec_keys(table).items() if len(values) > 1]
    sections = [
        Section(
            f"Sensitivity to {parameter}",
            [sensitivity(table, parameter, value) for value in ("final_wealth", "internal_regret")],
        )
        for parameter in dict.fromkeys([*keys, *sweeps.varying(table, ("size", "fee", "every"))])
    ]
    results = Section("Results", [_summary(*group) for group in groups])
    return Page("A sweep of strategies", findings, [results, *sections], f"{len(table):,} runs")


def _leader(condition: str, rows: pd.DataFrame) -> str:
    """Hindsight does not compete."""
    players = rows if rows["hindsight"].all() else rows[~rows["hindsight"]]
    means = players.groupby("label", sort=False)["log_wealth"].mean().sort_values()
    opening = f"{condition[0].upper()}{condition[1:]}: on" if condition else "On"
    best = f"{opening} a geometric mean, {means.index[-1]} turned 1 into {wealth(means.iloc[-1])}"
    if len(means) == 1:
        return f"{best}."
    least = f"The least was {wealth(means.iloc[0])}, by {means.index[0]}."
    return f"{best}, the most of {len(means)} strategies. {least}"


def _summary(condition: str, rows: pd.DataFrame) -> Listing:
    cells = [
        [
            str(name),
            f"{len(runs):,}",
            *map(wealth, runs["log_wealth"].agg(["mean", "min", "max"])),
            *(fixed(runs[kind].mean(), 3) for kind in ("internal_regret", "external_regret")),
        ]
        for name, runs in rows.groupby("label", sort=False)
    ]
    return Listing(
        "What 1 became" + f": {condition}" * bool(condition),
        ["strategy", "runs", "wealth", "lowest", "highest", "internal regret", "external regret"],
        cells,
        "Wealth is the geometric mean, after fees. Regrets are means, in log wealth before fees.",
    )
