"""An account's open questions, in the terminal, as JSON, and as a mapping file to edit."""

import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from sansregret.cli import terminal
from sansregret.cli.flags import with_flags
from sansregret.output import atomic_output

if TYPE_CHECKING:
    from sansregret.accounts.questions import OpenQuestions, Question


@contextmanager
def asking(as_json: bool, layout: Path | None = None, draft: Path | None = None) -> Iterator[None]:
    """Show the questions that the block raises, and end with status 2."""
    from sansregret.accounts.questions import OpenQuestions

    try:
        yield
    except OpenQuestions as error:
        if as_json:
            terminal.show_json({"questions": [each.to_dict() for each in error.questions]})
        _show(error)
        if draft is None:
            _note(error.way_on)
            _note("To have such a file written for you to edit, give the audit --draft FILE.")
        else:
            write_draft(draft, layout, error.questions)
        raise typer.Exit(2) from None


def write_draft(draft: Path, layout: Path | None, questions: "Iterable[Question]") -> None:
    from sansregret.accounts.mapping_file import as_toml

    text = as_toml(layout, questions, reword=with_flags)
    with atomic_output(draft) as file:
        file.write_text(text, "utf-8")
    terminal.note(f"Wrote {draft}. Check its answers, and give it with --layout.")


def _show(error: "OpenQuestions") -> None:
    from sansregret.accounts.questions import show_money

    terminal.note(f"Error: {error.heading}")
    for number, question in enumerate(error.questions, 1):
        terminal.note("")
        _note(str(question), f"{number}. ")
        if question.stake:
            _note(f"At stake: {show_money(question.stake, question.currency)}.", "   ")
        if not question.entries:
            _note(f'Answers to "{question.key}":', "   ")
        for choice, meaning in question.choices.items():
            proposed = " (proposed)" if choice == question.proposal != "proposed" else ""
            _note(f"{choice}{proposed}: {meaning}", "   - ")
        if question.typed:
            _note(f"or {question.typed}", "   - ")
    terminal.note("")


def _note(text: str, indent: str = "") -> None:
    """A line of the text that begins with a space is a table's, and is not wrapped."""
    hanging = " " * len(indent)
    for paragraph in with_flags(text).splitlines():
        lines = [paragraph]
        if not paragraph.startswith(" "):
            lines = textwrap.wrap(paragraph, 100 - len(indent), break_on_hyphens=False)
        for line in lines:
            terminal.note(indent + line)
            indent = hanging
