"""The facts, as tables: every line of the attribution, the holdings, and the years."""

import math
from itertools import accumulate, pairwise
from typing import Any

import pandas as pd

from sansregret.auditing.review import AuditReview
from sansregret.display import show_count
from sansregret.report.audit.amounts import cell, listed, signed, span, tone
from sansregret.report.audit.money_words import yearly_rate
from sansregret.report.blocks import Row, Scale, Table, Tile
from sansregret.report.numbers import UNKNOWN, percent
from sansregret.report.tables import Listing

LONGEST_HEADING = 12


def headline(review: AuditReview) -> list[Tile]:
    """The four figures that an owner looks for first."""
    value, paid, account = float(review.values.iloc[-1]), review.flows.sum(), review.audit.money
    currency, rate = (account and account.currency) or "", yearly_rate(review)
    label = "Started with"
    if account is not None:
        label = "Taken out, net" if paid < 0 else "Paid in"
    tiles = [
        Tile("Ended with", cell(value, review), currency),
        Tile(label, cell(abs(paid), review), "less withdrawals" if _withdrew(review, paid) else ""),
        Tile(
            "Loss" if value < paid else "Gain",
            signed(cell(value - paid, review)),
            "" if rate is None else f"{percent(rate)} a year",
            tone(value - paid),
        ),
    ]
    if review.benchmark is not None:
        gap = value - float(review.benchmark.iloc[-1])
        words = {"up": "ahead", "down": "behind", "": "level"}[tone(gap)]
        name = f"Against {_in_a_heading(review.attribution.benchmark)}"
        tiles.append(Tile(name, signed(cell(gap, review)), words, tone(gap)))
    return tiles


def waterfall(review: AuditReview, most_holdings: int) -> Table:
    """Each line begins where the one before it ended, and the last is their sum."""
    found = review.attribution
    by_size = found.holdings.abs().sort_values(ascending=False, kind="stable").index
    named = by_size if len(by_size) <= most_holdings + 1 else by_size[:most_holdings]
    largest = found.holdings[named].sort_values(ascending=False, kind="stable")
    lines = [(review.name(str(asset)), amount) for asset, amount in largest.items()]
    if len(rest := found.holdings.drop(named)):
        lines.append((show_count(len(rest), "other holding"), rest.sum()))
    other = "Options and other" if review.audit.has_options else "Other"
    parts = {"Cash": found.cash, "Fees": found.fees, "Taxes": found.taxes, other: found.other}
    lines += [(name, amount) for name, amount in parts.items() if cell(amount, review).strip("0.")]

    levels = list(accumulate((amount for _, amount in lines), initial=0.0))
    scale = Scale.around(levels)
    rows = [
        Row([scale.bar(end, end, "thread"), scale.bar(start, end, tone(end - start))])
        for start, end in pairwise(levels)
    ]
    rows.append(Row([scale.bar(0.0, found.total, "own")]))
    cells = [[name, signed(cell(n, review))] for name, n in [*lines, ("In all", found.total)]]
    title, heading = "What each part gained or lost", "gain"
    note = "A holding's gain includes its dividends, and is before fees and tax."
    if found.benchmark is not None:
        title, heading = f"What put you ahead of {found.benchmark}, or behind", "difference"
        note = (
            "Each line is how much more you have than if every sum that went there had gone into "
            f"{found.benchmark}. It says what happened, and nothing of skill."
        )
    listing = Listing(title, ["part", heading], cells, note)
    return Table(listing, "waterfall", rows, float(scale.place(0.0)), signed=(1,))


def holdings(review: AuditReview, most: int | None = None) -> Table:
    """All that was ever held, the largest first. Columns that say nothing are left out."""
    table, benchmark = review.holdings, review.attribution.benchmark
    headings = {"shares": "shares", "value": "value", "weight": "of total", "gain": "gain"}
    if table["shares"].isna().all():
        del headings["shares"]
    if (table["income"].abs() >= 0.005).any():
        headings["income"] = "income"
    note = "The gain is over the whole time, with sales and income, and before fees and tax."
    if table["weight"].clip(lower=0).sum() > 1.02:
        note += " With a loan or a short sale, the holdings come to more than the total."
    if benchmark is not None:
        headings["attribution"] = f"against {_in_a_heading(benchmark)}"

    def show(column: str, figure: float) -> str:
        if column == "shares":
            return shares(figure)
        if column == "weight":
            return percent(figure)
        text = cell(figure, review)
        return signed(text) if column in ("gain", "attribution") else text

    cells, rows = [], []
    for asset, figures in table.iloc[:most].to_dict("index").items():
        name = review.name(str(asset))
        cells.append([name, *(show(column, figures[column]) for column in headings)])
        numbers = [figures[column] for column in headings]
        rows.append(Row((), _remarks(str(asset), figures, review), str(asset), numbers))
    if len(rest := table.iloc[len(cells) :]):
        sums = rest[list(headings)].sum(min_count=1)
        sums_shown = ("" if key == "shares" else show(key, sums[key]) for key in headings)
        cells.append([f"{len(rest):,} more", *sums_shown])
        rows.append(Row())
        note += " A `report` lists them all."
    title = f"All that you held: {show_count(len(table), 'asset')}"
    listing = Listing(title, ["holding", *headings.values()], cells, note)
    gains = tuple(k for k, key in enumerate(headings, 1) if key in ("gain", "attribution"))
    return Table(listing, "holdings cards", rows, signed=gains)


def years(review: AuditReview) -> Table:
    """Each calendar year's return beside the benchmark's, and its money."""
    table, benchmark = review.years, review.attribution.benchmark
    returns = {"return": "you"}
    if benchmark is not None:
        returns["benchmark_return"] = _in_a_heading(benchmark)
    sums = {"net_deposits": "paid in", "gain": "gain", "value": "value"}
    if review.audit.money is None:
        del sums["net_deposits"]
    scale = Scale.around(table[list(returns)].to_numpy(float).ravel())
    cells, rows = [], []
    for year, figures in table.to_dict("index").items():
        cells.append(
            [
                str(year) if figures["whole"] else f"{year}*",
                *(signed(percent(figures[key])) for key in returns),
                *(cell(figures[key], review) for key in sums),
            ]
        )
        styles = zip(returns, ("own", "benchmark"), strict=False)
        known = [(figures[key], style) for key, style in styles if not math.isnan(figures[key])]
        rows.append(Row([scale.bar(0.0, figure, style) for figure, style in known]))
    note = "Your return is after fees, and does not depend on when you paid in."
    starred = table[~table["whole"].astype(bool)]
    if len(starred) > 2:
        note += " A starred row runs from the last date before that year to the last date in it."
    elif len(starred):
        spans = [
            span(review, *ends) for ends in zip(starred["first"], starred["last"], strict=True)
        ]
        note += f" A star marks a return that is not for a calendar year: {listed(spans)}."
    title = "Each year" if benchmark is None else f"Each year, beside {benchmark}"
    listing = Listing(title, ["year", *returns.values(), *sums.values()], cells, note)
    style = "years" if benchmark is None else "years beside"
    if "net_deposits" in sums:
        style += " with-deposits"
    return Table(listing, style, rows, float(scale.place(0.0)))


def shares(count: float) -> str:
    if pd.isna(count):
        return UNKNOWN
    decimals = 2 if abs(count) >= 100 else 4
    return f"{count:z,.{decimals}f}".rstrip("0").rstrip(".")


def _in_a_heading(benchmark: str | None) -> str:
    return benchmark if benchmark and len(benchmark) <= LONGEST_HEADING else "benchmark"


def _remarks(asset: str, figures: dict[Any, Any], review: AuditReview) -> str:
    remarks = []
    if figures["value"] < -0.005:
        remarks.append("sold short")
    elif figures["value"] < 0.005 and not figures["shares"] > 0:
        remarks.append("no longer held")
    if asset in review.audit.followed.trade_priced:
        remarks.append("priced by your trades")
    return " · ".join(remarks)


def _withdrew(review: AuditReview, paid: float) -> bool:
    return bool(paid >= 0 and (review.flows < -0.005).any())
