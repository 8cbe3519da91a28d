"""An audit's page: the facts first, then what was tested against luck, and the hindsight last."""

from collections.abc import Callable

from sansregret.auditing.audit import Audit
from sansregret.auditing.review import AuditReview
from sansregret.report.audit import charts, habit_words, hindsight, money_tables, money_words
from sansregret.report.blocks import Notes, Table
from sansregret.report.document import Block, Page, Section
from sansregret.studies.comparison import Comparison

HOLDINGS_IN_WATERFALL = 10


def audit_page(audit: Audit, beside: Comparison | None, capital: float, top: int) -> Page:
    """`beside` is a comparison that the audit leads, if the user made one."""
    return review_page(AuditReview(audit, capital, top), beside)


def review_page(
    review: AuditReview,
    beside: Comparison | None = None,
    subtitle: str = "",
    respell: Callable[[str], str] = str,
) -> Page:
    """`respell` is given each remark that may name a keyword, such as `benchmark`."""
    audit = review.audit

    def notes(title: str, sentences: list[str], tone: str = "") -> list[Notes]:
        return [Notes(title, list(map(respell, sentences)), tone)] if sentences else []

    # A curve chosen with hindsight would flatten the real ones.
    runs = [run for run in list(beside or [])[1:] if not run.hindsight]
    others = {run.name: audit.worth_of(run, review.capital) for run in runs}
    summary: list[Block] = [
        *money_tables.headline(review),
        money_words.outcome(review),
        *notes("", [check.text for check in audit.checks if not check.agrees], "differs"),
        *notes("", [check.text for check in audit.checks if check.agrees], "agrees"),
        *notes("", money_words.assumed(review), "assumed"),
        *notes("", money_words.unchecked(review) + money_words.uncompared(review)),
        charts.your_money(review, others),
    ]
    where: list[Block] = [
        *money_words.explanation(review),
        money_tables.waterfall(review, HOLDINGS_IN_WATERFALL),
    ]
    read = notes("Assumptions", [each.text for each in audit.assumptions], "assumed")
    read += notes("Notes" if read else "", list(audit.notes))
    sections = [
        Section("Where the money went", where),
        Section("Your holdings", _holdings(review)),
        Section("Your returns", _returns(review)),
        Section("Your habits", _habits(review)),
        Section("In hindsight", _hindsight(review)),
        Section("What was read", read),
    ]
    shown = [section for section in sections if section.blocks]
    return Page("An audit of your portfolio", summary, shown, subtitle, money_words.CAUTION)


def _holdings(review: AuditReview) -> list[Block]:
    if review.holdings.empty:
        return []
    return [money_tables.holdings(review), charts.shares_through_time(review)]


def _returns(review: AuditReview) -> list[Block]:
    years: list[Table] = [] if review.years.empty else [money_tables.years(review)]
    return [*filter(None, [money_words.returns(review)]), *years]


def _habits(review: AuditReview) -> list[Block]:
    blocks: list[Block] = [*habit_words.findings(review)]
    if review.disposition is not None and not review.leans_in_selling:
        blocks.append(habit_words.gains_and_losses(review))
    return [*blocks, habit_words.costs(review), *charts.habit_costs(review)]


def _hindsight(review: AuditReview) -> list[Block]:
    return [
        hindsight.WARNING,
        *hindsight.trades(review),
        hindsight.swaps(review),
        *hindsight.pairs(review),
    ]
