"""What was tested against luck, in plain words and tables."""

import math
from typing import NamedTuple

from sansregret.analysis.luck import FEWEST_PERIODS
from sansregret.analysis.verdicts import TOO_SHORT, Verdict
from sansregret.auditing.review import AuditReview
from sansregret.display import show_some
from sansregret.report.audit.amounts import cell, chance, listed, more_or_less, tone
from sansregret.report.blocks import Row, Scale, Table
from sansregret.report.numbers import UNKNOWN, percent
from sansregret.report.tables import Listing

MOST_OF_A_KIND = 2
NEVER_TRADED = "No holding was bought or sold after the first day, so there is no trading to judge."
NO_PRICES = "Habits cannot be judged, since no holding has any prices but its own trades."


class Wording(NamedTuple):
    title: str
    tried: str
    """The change, short enough for a table."""
    costly: str
    helpful: str
    instead: str
    """The change, as the subject of a sentence."""


WORDINGS = {
    "selling": Wording(
        "Selling",
        "sell a year later",
        "What you sold went on to beat what you kept.",
        "What you sold went on to trail what you kept.",
        "Selling a year later",
    ),
    "buying": Wording(
        "Buying",
        "buy a year later",
        "What you bought went on to trail what you already had.",
        "What you bought went on to beat what you already had.",
        "Staying with your older holdings for another year",
    ),
    "sizing": Wording(
        "Sizing",
        "equal amounts",
        "Your large holdings did worse than your small ones.",
        "Your large holdings did better than your small ones.",
        "Holding the same assets in equal amounts",
    ),
    "haste": Wording(
        "Haste",
        "act a month later",
        "Your moves did badly in their first month.",
        "Your moves did well in their first month.",
        "Making each move a month later",
    ),
    "trading": Wording(
        "Trading",
        "trade once a year",
        "Your trades did worse than leaving things alone.",
        "Your trades did better than leaving things alone.",
        "Trading only once a year",
    ),
    "market-timing": Wording(
        "Market timing",
        "keep cash steady",
        "You held more cash before your own holdings rose, and less before they fell.",
        "You held more cash before your own holdings fell, and less before they rose.",
        "Keeping your cash at its average share so far",
    ),
}


def findings(review: AuditReview) -> list[str]:
    """The costs that luck does not explain, and then what went well. With none, one sentence."""
    found, priced_by_trades = review.beyond_luck, review.audit.followed.trade_priced
    if priced_by_trades and review.holdings.index.isin(priced_by_trades).all():
        return [NO_PRICES]
    if not review.traded_again:
        return [" ".join([NEVER_TRADED, *map(_left_to_drift, found), *_left_out(review)])]
    costly = [_stands_out(verdict) for verdict in found if min(verdict.regret, verdict.money) > 0]
    well = [_stands_out(verdict) for verdict in found if max(verdict.regret, verdict.money) < 0]
    mixed = [_turned_round(verdict) for verdict in found if verdict.regret * verdict.money < 0]
    said = [*costly[:MOST_OF_A_KIND], *well[:MOST_OF_A_KIND], *mixed[:1]]
    if review.leans_in_selling:
        said.append(gains_and_losses(review))
    said = said or [_none_found(review)]
    said[-1] = " ".join([said[-1], *_left_out(review)])
    return said


def costs(review: AuditReview) -> Table:
    """Each habit's cost, with its range."""
    ends = [end for each in review.verdicts for end in (each.low, each.money, each.high)]
    scale, standing_out = Scale.around(ends), {verdict.habit for verdict in review.beyond_luck}
    cells, rows = [], []
    reasons: dict[str, list[str]] = {}
    for verdict in review.verdicts:
        wording, bars = WORDINGS[verdict.habit], []
        if verdict.note:
            reasons.setdefault(verdict.note, []).append(wording.title.lower())
            cost = cell(verdict.money, review) if verdict.note == TOO_SHORT else UNKNOWN
            figures = [cost, UNKNOWN, UNKNOWN]
        else:
            bounds = f"{cell(verdict.low, review)} to {cell(verdict.high, review)}"
            figures = [cell(verdict.money, review), bounds, chance(verdict.p_value)]
            colour = tone(-verdict.money) if verdict.habit in standing_out else ""
            bars.append(scale.bar(verdict.low, verdict.high, f"range {colour}"))
            bars.append(scale.bar(verdict.money, verdict.money, f"point {colour}"))
        cells.append([wording.title, wording.tried, *figures])
        rows.append(Row(bars))
    note = (
        "Each row replays your history with one change that needs no hindsight. The cost is how "
        "much more you would have, after fees: below 0, your own way did better. The rows overlap, "
        "so do not add them up. p is how often luck alone would show as much. It leaves out fees "
        "and how much you had at the time, so it can differ from the range. A habit stands out if "
        "p is under 0.05 and the range leaves out 0."
    )
    note += "".join(f" For {listed(names)}, {why}." for why, names in reasons.items())
    headings = ["habit", "change tried", "cost", "95% range", "p"]
    listing = Listing("The cost of each habit", headings, cells, note)
    return Table(listing, "habits cards", rows, float(scale.place(0.0)))


def gains_and_losses(review: AuditReview) -> str:
    """Whether gains are sold more readily than losses. It takes transactions to know."""
    found = review.disposition
    if found is None:
        return ""
    if math.isnan(found.p_value):
        return "There are too few choices to tell whether you sell gains more readily than losses."
    counts = (
        f"When you had both to choose from, you sold {percent(found.gain_rate, 0)} of the holdings "
        f"that stood at a gain, and {percent(found.loss_rate, 0)} of those at a loss."
    )
    if not review.leans_in_selling:
        return f"You show no clear leaning to sell gains or losses. {counts}"
    leaning = "gains more readily than losses"
    if found.gain_rate < found.loss_rate:
        leaning = "losses more readily than gains"
    return f"You sell {leaning}. {counts} {not_luck(found.p_value)}"


def not_luck(p_value: float) -> str:
    how_often = "under 0.1%" if p_value < 0.001 else percent(p_value)
    return f"Luck alone would show as much in {how_often} of audits."


def _stands_out(verdict: Verdict) -> str:
    wording = WORDINGS[verdict.habit]
    opening = f"{wording.title} cost you money. {wording.costly}"
    if verdict.money < 0:
        opening = f"Here you did well. {wording.helpful}"
    return (
        f"{opening} {wording.instead} would have left you {more_or_less(verdict.money)}, after "
        f"fees. {not_luck(verdict.p_value)}"
    )


def _left_to_drift(sizing: Verdict) -> str:
    return (
        f"Rebalancing to equal amounts would have left you {more_or_less(sizing.money)}, after "
        f"fees. {not_luck(sizing.p_value)}"
    )


def _turned_round(verdict: Verdict) -> str:
    wording = WORDINGS[verdict.habit]
    return (
        f"{wording.costly if verdict.regret > 0 else wording.helpful} "
        f"{not_luck(verdict.p_value)} But fees or the dates of deposits turn it round. "
        f"{wording.instead} would have left you {more_or_less(verdict.money)}."
    )


def _none_found(review: AuditReview) -> str:
    if review.too_short:
        return (
            "The history is too short to tell a habit from luck. That takes half a year, and "
            f"{FEWEST_PERIODS} dates to judge."
        )
    return (
        "No habit of buying, selling or holding cash can be told from luck. That is usual, since a "
        "habit takes many years to show."
    )


def _left_out(review: AuditReview) -> list[str]:
    followed, said = review.audit.followed, []
    if followed.has_shorts or review.audit.has_options:
        said.append("Habits judge your long holdings only, and no short sale or option.")
    if followed.trade_priced:
        names = show_some(map(review.name, followed.trade_priced), 3)
        said.append(f"Habits leave out what has no prices but its own trades: {names}.")
    return said
