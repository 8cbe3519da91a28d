"""An audit's charts through time. None has a curve that needs hindsight."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from sansregret.auditing.review import AuditReview
from sansregret.report.audit.amounts import money
from sansregret.report.audit.habit_words import WORDINGS
from sansregret.report.blocks import Chart, Series, area_chart, line_chart

COLOURS = 8


def your_money(review: AuditReview, others: Mapping[str, "pd.Series[float]"]) -> Chart:
    series = [Series("Yours", np.asarray(review.values), "own")]
    if review.benchmark is not None:
        name = f"The same in {review.attribution.benchmark}"
        series.append(Series(name, np.asarray(review.benchmark), "benchmark"))
    # The first two colours are too like those of the owner and the benchmark.
    for place, (name, values) in enumerate(others.items()):
        series.append(Series(name, np.asarray(values), f"c{2 + place % (COLOURS - 2)}"))
    if review.audit.money is not None:
        series.append(Series("Paid in", review.flows.cumsum(), "deposits"))
    note = "What it was worth, after fees"
    return line_chart("Your money", note, review.values.index, series, money)


def shares_through_time(review: AuditReview) -> Chart:
    """The largest holdings, the rest as one band, and the cash."""
    audit, index = review.audit, review.values.index
    weights, assets = audit.record.weights, audit.market.assets
    # An empty account is followed as all cash, but held none.
    in_use = np.asarray(review.values) > 0.005
    sizes = in_use @ weights
    if audit.decisions.cash_column is not None:
        sizes[audit.decisions.cash_column] = 0.0
    held = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    bands = [
        Series(review.name(assets[column]), weights[:, column] * in_use, f"c{place}")
        for place, column in enumerate(held[:COLOURS])
    ]
    if len(held) > COLOURS:
        rest = weights @ np.isin(np.arange(len(assets)), held[COLOURS:])
        others = f"{len(held) - COLOURS:,} more"
        name = review.name(assets[held[-1]]) if len(held) == COLOURS + 1 else others
        bands.append(Series(name, rest * in_use, "rest"))
    if (cash := review.cash_weights * in_use).any():
        bands.append(Series("Cash", cash, "cash"))
    note = "Each holding's share of your money"
    if audit.followed.has_shorts:
        note = "Each long holding's share of them all, with the cash"
    return area_chart("What you held, through time", note, index, bands)


def habit_costs(review: AuditReview) -> list[Chart]:
    """None if no habit has a cost."""
    series = [
        Series(WORDINGS[verdict.habit].title, verdict.costs, f"c{place}")
        for place, verdict in enumerate(review.verdicts)
        if verdict.costs.any() and np.isfinite(verdict.costs).all()
    ]
    if not series:
        return []
    note = "Rising while a habit cost money, and falling while it earned some"
    return [line_chart("The cost so far", note, review.values.index, series, money)]
