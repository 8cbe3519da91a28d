"""A sweep in sentences and tables, for the terminal and the page."""

import pandas as pd

from sansregret.display import show_count
from sansregret.report.numbers import fixed, wealth
from sansregret.report.sweep import results as sweeps
from sansregret.report.tables import Listing
from sansregret.studies.summary import summarise

PARTIAL = "This sweep was stopped early, so some runs are missing."
OVERLAP = (
    "The subsets of assets share one history and may overlap, so they are not independent trials, "
    "and the best of many settings is flattered by having been picked."
)


def overview(table: pd.DataFrame) -> tuple[list[str], list[Listing]]:
    """The findings, and a table for each fee and calendar."""
    sweeps.require(table, "strategy", "final_wealth", "log_wealth")
    runs = table.assign(
        label=sweeps.strategy_labels(table["strategy"], table),
        hindsight=sweeps.hindsight(table),
        condition=sweeps.conditions(table),
    )
    summary = summarise(runs, ["condition", "label", "hindsight"])
    groups = [(str(name), rows) for name, rows in summary.groupby("condition", sort=False)]
    findings = [PARTIAL] if "partial" in table else []
    findings += [_leader(*group) for group in groups]
    if limits := table.attrs.get("limits"):
        findings.append(f"Every run was under these limits: {limits}.")
    if lag := table.attrs.get("lag"):
        findings.append(f"Each trade was made {show_count(lag, 'period')} after its decision.")
    if schedule := sweeps.shared_schedule(table):
        findings.append(f"In every run: {', '.join(schedule)}.")
    if summary["runs"].max() > 1:
        findings.append(OVERLAP)
    return findings, [_listing(*group, sweeps.regrets(table)) for group in groups]


def _leader(condition: str, summary: pd.DataFrame) -> str:
    """Hindsight does not compete."""
    players = summary if summary["hindsight"].all() else summary[~summary["hindsight"]]
    means = players.set_index("label")["mean_log_wealth"]
    opening = f"{condition[:1].upper()}{condition[1:]}: " if condition else ""
    typically = "typically " if players["runs"].max() > 1 else ""
    best = f"{opening}{means.idxmax()} {typically}turned 1 into {wealth(means.max())}"
    if len(means) == 1:
        return f"{best}."
    least = f"The least was {wealth(means.min())}, by {means.idxmin()}."
    return f"{best}, the most of {len(means)} strategies. {least}"


def _listing(condition: str, summary: pd.DataFrame, regrets: list[str]) -> Listing:
    rows = [
        [
            row["label"],
            f"{row['runs']:,}",
            *(wealth(row[f"{which}_log_wealth"]) for which in ("mean", "lowest", "highest")),
            *(fixed(row[kind], 3) for kind in regrets),
        ]
        for row in summary.to_dict("records")
    ]
    headings = ["strategy", "runs", "typical", "lowest", "highest"]
    headings += [kind.removesuffix("_regret") for kind in regrets]
    title, note = "What 1 became, after fees", "Typical is the geometric mean."
    if condition:
        title += f": {condition}"
    if regrets:
        note += " Internal or external regret is the mean, in log wealth."
    return Listing(title, headings, rows, note)
