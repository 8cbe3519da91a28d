"""What the report says about a sweep."""

import pandas as pd

from sansregret.report import sweeps
from sansregret.report.document import Page, Section
from sansregret.report.numbers import fixed, wealth
from sansregret.report.sensitivity import sensitivity
from sansregret.report.tables import Listing
from sansregret.studies.summary import summarise

PARTIAL = "This sweep was stopped early, so some runs are missing."
OVERLAP = (
    "The subsets of assets share one history and may overlap, so they are not independent trials, "
    "and the best of many settings is flattered by having been picked."
)


def sweep_page(table: pd.DataFrame) -> Page:
    sweeps.require(table, "strategy", "final_wealth", "log_wealth")
    runs = table.assign(
        label=sweeps.strategy_labels(table["strategy"], table),
        hindsight=sweeps.hindsight(table),
        condition=sweeps.conditions(table),
    )
    summary = summarise(runs, ["condition", "label", "hindsight"])
    groups = [(str(name), rows) for name, rows in summary.groupby("condition", sort=False)]
    findings = [PARTIAL] * ("partial" in table) + [_leader(*group) for group in groups]
    findings += [OVERLAP] * bool(summary["runs"].max() > 1)

    regrets = [column for column in ("internal_regret", "external_regret") if column in table]
    keys = [key for key, values in sweeps.spec_keys(table).items() if len(values) > 1]
    sections = [Section("Results", [_listing(*group, regrets) for group in groups])]
    for parameter in dict.fromkeys([*keys, *sweeps.varying(table, ("size", "fee", "every"))]):
        sections.append(_sensitivity(table, parameter, ["final_wealth", *regrets[:1]]))
    return Page("A sweep of strategies", findings, sections, f"{len(table):,} runs")


def _sensitivity(table: pd.DataFrame, parameter: str, values: list[str]) -> Section:
    """Under the first of the other conditions only, or the lines would be too many to read."""
    first, *_ = conditions = sweeps.conditions(table, apart_from=parameter)
    rows = table[[condition == first for condition in conditions]]
    title = f"Sensitivity to {parameter}" + f" ({first})" * bool(first)
    return Section(title, [sensitivity(rows, parameter, value) for value in values])


def _leader(condition: str, summary: pd.DataFrame) -> str:
    """Hindsight does not compete."""
    players = summary if summary["hindsight"].all() else summary[~summary["hindsight"]]
    means = players.set_index("label")["mean_log_wealth"]
    opening = f"{condition[:1].upper()}{condition[1:]}: " * bool(condition)
    typically = "typically " * bool(players["runs"].max() > 1)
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
    return Listing(
        "What 1 became, after fees" + f": {condition}" * bool(condition),
        headings + [kind.replace("_", " ") for kind in regrets],
        rows,
        "Typical is the geometric mean." + " A regret is the mean, in log wealth." * bool(regrets),
    )
