"""Which sheet of a workbook lists the transactions."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from sansregret.accounts.importers import cutting
from sansregret.accounts.importers.layouts import PLAIN, Layout
from sansregret.accounts.importers.other_files import refuse_lookalikes
from sansregret.accounts.importers.proposing.columns import Proposal, dated_sample
from sansregret.accounts.importers.proposing.languages import meaning_of, role_of
from sansregret.accounts.importers.proposing.layout import propose
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.questions import Doubts, Question
from sansregret.display import show_some, without_numbers
from sansregret.errors import InputError
from sansregret.tables import read_rectangle, sheet_names


def sheet_of_transactions(
    path: Path, source: str, layouts: Sequence[Layout], doubts: Doubts
) -> str | None:
    """The only one in a broker's layout, or else with trades. None if there is no such one."""
    names = sheet_names(path)
    declared: list[str] = []
    proposed: dict[str, Proposal] = {}
    with_sums: list[str] = []
    for sheet in names if len(names) > 1 else ():
        with suppress(InputError):
            cells = read_rectangle(path, sheet)
            fitting = [each.layout for each in cutting.cut_sections(cells, "", layouts)]
            if any(each.lists == "transactions" and each.name != PLAIN for each in fitting):
                declared.append(sheet)
            elif (table := cutting.likeliest_table(cells, "")) is not None:
                refuse_lookalikes(table)
                if (proposal := propose(table)) and not proposal.lacks:
                    proposed[sheet] = proposal
                if sheet in proposed or _lists_payments(table, sheet):
                    with_sums.append(sheet)
    found = declared or [x for x in proposed if proposed[x].shows_trades] or list(proposed)
    if len(found) != 1:
        return None
    if not declared and (others := [sheet for sheet in with_sums if sheet != found[0]]):
        _ask_about_others(found[0], others, source, doubts)
    return found[0]


def _lists_payments(table: Section, sheet: str) -> bool:
    """Dated sums do, but for bare values, which are sooner those of the account."""
    roles = set(map(role_of, table.headings))
    explained = roles & {"action", "symbol", "name", "text"} or meaning_of(sheet)
    values = table.headed("*value*") and not explained
    return bool(roles & {"amount", "debit", "credit"} and not values and len(dated_sample(table)))


def _ask_about_others(sheet: str, others: list[str], source: str, doubts: Doubts) -> None:
    """A broker's layout is known to list all, but here deposits may have a sheet of their own."""
    question = Question(
        "other sheets",
        f"its trades are on the sheet {without_numbers(sheet)}, and there are more dated sums on "
        f"{show_some(map(without_numbers, others))}. If the sheet of trades lacks those, it is "
        "best to add them to it.",
        {"leave out": f"Read only the sheet {without_numbers(sheet)}."},
        "leave out",
        source,
    )
    doubts.ask(question)
