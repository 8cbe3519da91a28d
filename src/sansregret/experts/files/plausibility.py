"""Whether a column that was taken for an expert, only because it holds numbers, can be one."""

from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.experts.files.forecast_table import ForecastTable
from sansregret.experts.files.roles import Memory
from sansregret.experts.files.schemas import Schema
from sansregret.experts.inputs import headings

FAR = 10
"""A column is no forecast if its median error is over so many times another's mean error."""
LEAST_ROWS = 10
"""On fewer, a real forecast can be exact or far off by chance."""


def check_plausible(
    table: ForecastTable, source: str, schema: Schema, memory: Memory, notes: list[str]
) -> None:
    """Nixtla names a model by its class, as in ZeroModel. A poor one so named gets only a note."""
    if all(map(memory.knows, table.forecasts.columns)):
        return
    if ranges := headings.range_among(table.forecasts.columns):
        raise InputError(
            f"The columns {show_some(ranges)} of {source} are named like the quantiles or bounds "
            "of one forecast. List the columns to blend in `experts`, or these in `exclude`. To "
            "blend quantiles, name them as in ets_q10 and ets_q90."
        )
    found = _implausible_experts(table)
    if not (doubts := [label for label in found if not memory.knows(label)]):
        return
    reasons = "; ".join(f"{label} {found[label]}" for label in doubts)
    advice = f'leave it out with `exclude="{",".join(doubts)}"`'
    if schema is not Schema.NIXTLA or not all(label[:1].isupper() for label in doubts):
        raise InputError(
            f"In {source}, {reasons}. If that is no forecast, {advice}, or name it in `time`, "
            "`issued` or `by` if it is a key. If it is a forecast, list the `experts`."
        )
    notes.append(f"In {source}, {reasons}. If that is no model, {advice}.")


def _implausible_experts(table: ForecastTable) -> dict[str, str]:
    """The columns that cannot be forecasts of these outcomes, each with the reason."""
    errors = table.forecasts.sub(table.outcomes, axis=0).abs()
    errors = errors.loc[:, errors.count() >= LEAST_ROWS]
    means, reasons = errors.mean(), {}
    for label in means.index[means == 0]:
        if table.outcomes[errors[label].notna()].nunique() > 2:
            reasons[label] = f"copies {table.outcomes.name}"
    remaining = means[means > 0]
    # No median of errors is above twice their mean, so most columns need no second look.
    for label in remaining.index[2 * remaining > FAR * remaining.min()]:
        best = remaining.idxmin()
        shared = errors[[label, best]].dropna()
        usual, least = shared[label].median(), shared[best].mean()
        if len(shared) >= LEAST_ROWS and usual > FAR * least:
            reasons[label] = f"is usually off by {usual:.4g}, where {best} is off by {least:.3g}"
    return reasons
