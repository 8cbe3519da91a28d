"""An audit's page: the money first, then what to change, and the hindsight last."""

from sansregret.auditing.audit import Audit
from sansregret.auditing.review import AuditReview
from sansregret.report import plot
from sansregret.report.audit import figures as audit_figures
from sansregret.report.audit import words as audit_words
from sansregret.report.document import Block, Page, Section
from sansregret.studies.comparison import Comparison


def audit_page(audit: Audit, beside: Comparison | None, capital: float, top: int) -> Page:
    """`beside` is a comparison that the audit leads, if the user made one."""
    return review_page(AuditReview.of(audit, capital, top), beside)


def review_page(review: AuditReview, beside: Comparison | None = None, subtitle: str = "") -> Page:
    audit = review.audit
    # A curve chosen with hindsight would flatten the real ones.
    runs = [run for run in list(beside or [])[1:] if not run.hindsight]
    others = {run.name: audit.worth_of(run, review.capital) for run in runs}
    money: list[Block] = [
        audit_words.money_details(review),
        audit_figures.your_money(review, others),
        plot.weights(audit),
    ]
    habits: list[Block] = [
        *audit_figures.habit_costs(review),
        *audit_words.habits(review),
        *audit_words.gains_and_losses(review),
        *audit_words.timing(review),
    ]
    hindsight: list[Block] = [*audit_words.hindsight(review)]
    if not (review.changes.empty or audit.unpriced_after_sale):
        hindsight += [audit_words.SWAP_MAP, plot.pair_regret(audit)]
    sections = [
        Section("Your money", money),
        Section("Your habits", habits),
        Section("In hindsight", hindsight),
        Section("What was read", audit.notes),
    ]
    return Page(
        "An audit of your portfolio",
        [audit_words.your_money(review), *audit_words.what_to_change(review)],
        [section for section in sections if section.blocks],
        subtitle,
        audit_words.CAUTION,
    )
