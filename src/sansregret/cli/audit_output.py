"""What `sansregret audit` prints: the facts first, and then what was tested against luck."""

from pathlib import Path

from sansregret.auditing.audit import Audit
from sansregret.auditing.review import AuditReview
from sansregret.cli import terminal
from sansregret.cli.flags import with_flags
from sansregret.report.audit import habit_words, money_tables, money_words
from sansregret.report.tables import Listing

HOLDINGS_IN_LINES, HOLDINGS_IN_TABLE = 6, 20
_AGAINST_BENCHMARK = (
    "alpha",
    "beta",
    "alpha_t",
    "alpha_p_value",
    "information_ratio",
    "break_even_fee",
)


def show(
    audit: Audit, capital: float, top: int, as_json: bool, report: Path | None, preface: str = ""
) -> None:
    review = AuditReview(audit, capital, top)
    if as_json:
        _show_json(review, preface)
    else:
        _show_text(review, preface)
    if report is not None:
        from sansregret.report.audit.page import review_page

        review_page(review, subtitle=preface, respell=with_flags).write(report)
        terminal.note(f"Wrote {report}")


def _show_json(review: AuditReview, preface: str) -> None:
    from sansregret.auditing.standard_strategies import beside_standard_strategies

    comparison, left_out = beside_standard_strategies(review.audit)
    portfolio, *others = comparison.rows
    # These would be taken for the correction of the swaps' p-value.
    del portfolio["lead"], portfolio["p_adjusted"]
    if review.benchmark is None:
        # A run's stand-in holds from the first day whatever the owner bought later.
        portfolio |= dict.fromkeys(_AGAINST_BENCHMARK)
    notes = [*filter(None, [preface]), *review.audit.notes, *map(with_flags, left_out)]
    terminal.show_json(portfolio | review.to_dict() | {"beside": others, "notes": notes})


def _show_text(review: AuditReview, preface: str) -> None:
    audit = review.audit
    checks = [check.text for check in sorted(audit.checks, key=lambda check: check.agrees)]
    blocks: list[str | Listing] = [
        preface,
        money_words.outcome(review),
        " ".join([*checks, *money_words.unchecked(review), *money_words.assumed(review)]),
        *money_words.explanation(review),
        *money_words.uncompared(review),
        money_tables.waterfall(review, HOLDINGS_IN_LINES).listing,
    ]
    if not review.holdings.empty:
        blocks.append(money_tables.holdings(review, HOLDINGS_IN_TABLE).listing)
    if not review.years.empty:
        blocks.append(money_tables.years(review).listing)
    blocks += [money_words.returns(review), *habit_words.findings(review)]
    if review.beyond_luck:
        blocks.append(habit_words.costs(review).listing)
    blocks += [assumption.text for assumption in audit.assumptions]

    for block in filter(None, blocks):
        if isinstance(block, Listing):
            terminal.show(block)
        else:
            terminal.say(block)
            terminal.say()
    for note in audit.notes:
        terminal.say(note)
    terminal.say(money_words.CAUTION)
