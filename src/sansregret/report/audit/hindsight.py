"""What could be known only afterwards: single trades, swaps, and pairs held at the wrong times."""

import math
from typing import Any

from sansregret.analysis.paths import NOTHING
from sansregret.auditing.review import AuditReview
from sansregret.display import show_date
from sansregret.report.audit.amounts import cell, chance, signed, span
from sansregret.report.audit.habit_words import not_luck
from sansregret.report.blocks import Table
from sansregret.report.numbers import percent
from sansregret.report.tables import Listing

WARNING = "This is hindsight. Nobody could have known it at the time."


def trades(review: AuditReview) -> list[Table]:
    if review.trades is None or review.trades.empty:
        return []
    rows = [
        [
            f"{'Bought' if trade['value'] > 0 else 'Sold'} {review.name(trade['asset'])}",
            show_date(trade["date"]),
            cell(abs(trade["value"]), review),
            signed(cell(trade["gain"], review)),
        ]
        for trade in review.trades.to_dict("records")
    ]
    note = (
        "Over the next year, or until the prices end, against the same money spread over your "
        "whole portfolio."
    )
    headings = ["trade", "date", "amount", "outcome"]
    listing = Listing("The trades that cost and earned most", headings, rows, note)
    return [Table(listing, signed=(3,))]


def swaps(review: AuditReview) -> str | Table:
    if review.changes.empty:
        known = ", as far as prices are known" if review.audit.unpriced_after_sale else ""
        return f"No swap of one asset for another was found that would have made more{known}."

    def row(swap: dict[Any, Any]) -> list[str]:
        return [
            f"{review.name(swap['to'])} in place of {review.name(swap['from'])}",
            signed(cell(swap["gain_after_fees"], review)),
            chance(swap["p_value"]),
            span(review, swap["half_from"], swap["half_to"]) if swap["regret"] > 0 else "",
        ]

    note = (
        "Had you always held the one in place of the other, at the same share of your money and "
        "after fees. This mostly names whatever rose most, so some swap nearly always gains. p is "
        "how often luck alone would show as much, allowing for that."
    )
    rows = [row(swap) for swap in review.changes.to_dict("records")]
    headings = ["swap", "gain", "p", "half of it came from"]
    listing = Listing("The swaps that would have gained most", headings, rows, note)
    return Table(listing, "swaps cards", signed=(1,))


def pairs(review: AuditReview) -> list[str | Listing]:
    """Those that luck does not explain as sentences, and then the worst as a table."""
    said: list[str | Listing] = [
        f"You held more of {review.name(pair['a'])} just before {review.name(pair['b'])} did "
        f"better, and the reverse. That cost about {_share_lost(pair['regret'])} of your money, "
        f"apart from which of the two did better in all. {not_luck(pair['p_value'])}"
        for pair in review.mistimed.to_dict("records")
    ]
    rows = [
        [
            f"{review.name(pair['a'])} and {review.name(pair['b'])}",
            _share_lost(pair["regret"]),
            chance(pair["p_value"]),
        ]
        for pair in review.timing.to_dict("records")
        if pair["regret"] > NOTHING
    ]
    note = (
        "The share of your money lost by holding more than usual of one while the other did "
        "better, before fees. Some pair always comes out worst, so only a p under 0.05 is a sign "
        "of bad timing."
    )
    if rows:
        said.append(Listing("The pairs that went worst", ["pair", "cost", "p"], rows, note))
    return said


def _share_lost(regret: float) -> str:
    return percent(-math.expm1(-regret))
