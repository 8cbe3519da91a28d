"""What `sansregret audit` prints: the money first, then what to change, and the hindsight last."""

from pathlib import Path

from sansregret.auditing.audit import Audit
from sansregret.auditing.review import AuditReview
from sansregret.auditing.standard_strategies import beside_yardsticks
from sansregret.cli import terminal
from sansregret.report.audit import words as audit_words
from sansregret.report.tables import Listing


def show(
    audit: Audit, capital: float, top: int, as_json: bool, report: Path | None, preface: str = ""
) -> None:
    review = AuditReview.of(audit, capital, top)
    if as_json:
        _show_json(review, preface)
    else:
        _show_text(review, preface)
    if report is not None:
        from sansregret.report.audit.page import review_page

        review_page(review, subtitle=preface).write(report)
        terminal.note(f"Wrote {report}")


def _show_json(review: AuditReview, preface: str) -> None:
    portfolio, *others = beside_yardsticks(review.audit).rows
    # These would be taken for the correction of the swaps' p-value.
    del portfolio["lead"], portfolio["p_adjusted"]
    notes = [preface] * bool(preface) + list(review.audit.notes)
    terminal.show_json(portfolio | review.to_dict() | {"beside": others, "notes": notes})


def _show_text(review: AuditReview, preface: str) -> None:
    blocks = [
        preface,
        audit_words.your_money(review),
        *audit_words.what_to_change(review),
        audit_words.money_details(review),
        *audit_words.habits(review),
        *audit_words.gains_and_losses(review),
        *audit_words.timing(review),
        *audit_words.hindsight(review),
    ]
    for block in filter(None, blocks):
        if isinstance(block, Listing):
            terminal.show(block)
        else:
            terminal.say(block)
            terminal.say()
    for note in review.audit.notes:
        terminal.say(note)
    terminal.say(audit_words.CAUTION)
