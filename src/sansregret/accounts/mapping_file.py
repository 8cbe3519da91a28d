"""The owner's mapping, as a dict or a TOML file: a layout, and the answers to questions."""

import textwrap
import tomllib
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from sansregret.accounts.questions import Question, show_money
from sansregret.display import without_numbers
from sansregret.errors import InputError
from sansregret.tables import as_file

MappingSpec: TypeAlias = str | PathLike[str] | Mapping[str, Any]

_PREFACE = "Check each answer, and then give this file to the audit with --layout."


def read_mapping(spec: MappingSpec | None) -> dict[str, Any]:
    if spec is None or isinstance(spec, Mapping):
        return dict(spec or {})
    path = as_file(spec)
    name = without_numbers(str(path))  # it may be an export, given by mistake
    try:
        return tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(
            f'{name} is not a mapping file: {error}. It holds lines such as buy = "Kauf" under '
            "[actions], in UTF-8."
        ) from None


def answers_in(mapping: Mapping[str, Any]) -> dict[str, str]:
    """The answer under `[answers]` for each question's key."""
    answers = mapping.get("answers", {})
    if not isinstance(answers, Mapping):
        raise InputError('In `layout`, [answers] holds lines such as "cash below 0" = "loan".')
    return {str(key): str(answer) for key, answer in answers.items()}


def with_answers(
    layout: MappingSpec | None, questions: Iterable[Question], picks: Mapping[str, str]
) -> dict[str, Any]:
    """The mapping, and the owner's pick for each question's key, or else its proposal."""
    mapping = read_mapping(layout)
    for question in questions:
        answer = picks.get(question.key, question.proposal)
        if answer is not None:
            mapping = merged(mapping, question.answered(answer))
    return mapping


def merged(mapping: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    """Tables and lists add up, and any other value of `more` takes the place of the old."""
    both = dict(mapping)
    for key, new in more.items():
        old = both.get(key)
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            both[key] = merged(old, new)
        elif old is not None and isinstance(new, list):
            both[key] = list(dict.fromkeys([*(old if isinstance(old, list) else [old]), *new]))
        else:
            both[key] = new
    return both


def as_toml(
    layout: MappingSpec | None,
    questions: Iterable[Question] = (),
    reword: Callable[[str], str] = str,
) -> str:
    """A mapping file. Open questions stand in it with their proposals, and choices as comments.

    `reword` respells their text, as for the command line.
    """
    import tomlkit

    questions = list(questions)
    mapping = with_answers(layout, questions, {})
    answers = answers_in(mapping)
    mapping.pop("answers", None)
    blocks = [_comment(_PREFACE)] if questions else []
    blocks += [_explained(question, reword) for question in questions if question.entries]
    blocks.append(tomlkit.dumps(mapping).strip())
    asked = {question.key: question for question in questions if not question.entries}
    if answers or asked:
        blocks.append("[answers]")
    for key in answers | asked:
        line = tomlkit.dumps({key: answers.get(key, "")}).strip()
        if key not in answers:
            line = f"# {line}"
        blocks.append(f"{_explained(asked[key], reword)}\n{line}" if key in asked else line)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _explained(question: Question, reword: Callable[[str], str]) -> str:
    import tomlkit

    lines = [_comment(line) for line in reword(str(question)).splitlines()]
    if question.stake:
        lines.append(_comment(f"At stake: {show_money(question.stake, question.currency)}."))
    lines += [_comment(f"{choice}: {text}", "  ") for choice, text in question.choices.items()]
    if question.typed:
        lines.append(_comment(f"Or give {question.typed}.", "  "))
    if question.proposal is None:
        lines.append(_comment("There is no proposal. Fill in an answer, and remove its #."))
        for entry in question.entries.values():  # a layout, as far as it could be told
            lines += [f"# {line}" for line in tomlkit.dumps(entry).strip().split("\n")]
    return "\n".join(lines)


def _comment(text: str, indent: str = "") -> str:
    """Text from an export must not end the comment, and so become a setting."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.fill(
        printable, 100, initial_indent=f"# {indent}", subsequent_indent=f"# {indent * 2}"
    )
