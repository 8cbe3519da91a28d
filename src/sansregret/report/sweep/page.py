"""What the report says about a sweep."""

import pandas as pd

from sansregret.report.document import Page, Section
from sansregret.report.sweep import results as sweeps
from sansregret.report.sweep.sensitivity import sensitivity
from sansregret.report.sweep.summary import overview


def sweep_page(table: pd.DataFrame) -> Page:
    findings, listings = overview(table)
    keys = [key for key, values in sweeps.spec_keys(table).items() if len(values) > 1]
    sections = [Section("Results", [*listings])]
    axes = sweeps.varying(table, ("size", "fee", "every", "rebalance", "band"))
    for parameter in dict.fromkeys([*keys, *axes]):
        sections.append(
            _sensitivity(table, parameter, ["final_wealth", *sweeps.regrets(table)[:1]])
        )
    if notes := table.attrs.get("notes"):
        sections.append(Section("Notes on the data", notes))
    return Page("A sweep of strategies", findings, sections, f"{len(table):,} runs")


def _sensitivity(table: pd.DataFrame, parameter: str, values: list[str]) -> Section:
    """Under the first of the other conditions only, or the lines would be too many to read."""
    first, *_ = conditions = sweeps.conditions(table, apart_from=parameter)
    rows = table[[condition == first for condition in conditions]]
    title = f"Sensitivity to {parameter} ({first})" if first else f"Sensitivity to {parameter}"
    return Section(title, [sensitivity(rows, parameter, value) for value in values])
