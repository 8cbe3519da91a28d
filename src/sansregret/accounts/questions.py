"""What is in doubt about an account, what was assumed, and what was checked.

Every face of the audit shows these same objects, and adds no wording of its own.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sansregret.display import show_count, show_some
from sansregret.errors import InputError

SMALL = 0.01
"""Doubts that together could move less than this share of the account do not stop an audit."""


@dataclass(frozen=True)
class Question:
    """One doubt about an account. Rows with the same cause share one.

    Args:
        key: Names the cause, and no line or sum, so that its answer serves a newer export too.
        text: The case and the question, in whole sentences.
        choices: For each answer, what it means.
        proposal: The choice for which the file gives evidence, or None.
        source: The file that it is about.
        lines: Its lines in that file.
        stake: The most by which another choice could move the final value or the gain. None if
            that is unknown, and then the question is always asked.
        currency: Of the stake, or "" for the account's own.
        shares: Shares at stake beyond that sum, by asset. An audit adds their value to the stake.
        typed: If the owner can type an answer that is none of the choices, what to type.
        entries: For a choice that is not kept under `[answers]`, what it adds to the mapping file.
        line_word: "row" if the source is a frame.

    Examples:
        >>> question = sr.Question("odd", "Is it a fee?", {"fee": "A fee", "tax": "A tax"}, "fee")
        >>> question.answered("tax")
        {'answers': {'odd': 'tax'}}
    """

    key: str
    text: str
    choices: Mapping[str, str]
    proposal: str | None = None
    source: str = ""
    lines: tuple[int, ...] = ()
    stake: float | None = None
    currency: str = ""
    shares: Mapping[str, float] = field(default_factory=dict)
    typed: str = ""
    entries: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    line_word: str = field(default="line", kw_only=True)

    @property
    def place(self) -> str:
        """As in "activity.csv, lines 8, 9", or "" if it is about no file."""
        word = self.line_word if len(self.lines) == 1 else f"{self.line_word}s"
        lines = f"{word} {show_some(self.lines, 5)}" if self.lines else ""
        return ", ".join(filter(None, [self.source, lines]))

    def answered(self, answer: str) -> Mapping[str, Any]:
        """What an answer adds to a mapping for `layout`.

        Args:
            answer: One of the choices, or what the owner typed.

        Examples:
            >>> sr.Question("odd", "Is it a fee?", {"fee": "A fee"}).answered("fee")
            {'answers': {'odd': 'fee'}}
        """
        if answer not in self.choices and not (self.typed and answer.strip()):
            raise InputError(
                f"The answer to '{self.key}' cannot be '{answer}'. "
                f"Give one of: {', '.join(filter(None, [*self.choices, self.typed]))}."
            )
        return self.entries.get(answer, {"answers": {self.key: answer}})

    def to_dict(self) -> dict[str, Any]:
        """The question in plain types, as for JSON."""
        return {
            "key": self.key,
            "text": self.text,
            "source": self.source,
            "lines": [int(line) for line in self.lines],
            "choices": dict(self.choices),
            "typed": self.typed or None,
            "proposal": self.proposal,
            "stake": self.stake,
            "currency": self.currency or None,
        }

    def __str__(self) -> str:
        return f"{self.place}: {self.text}" if self.place else self.text


class OpenQuestions(InputError):
    """Nothing is computed until these questions are answered.

    Args:
        questions: All of them, each a `Question`.

    Examples:
        >>> error = sr.OpenQuestions([sr.Question("odd", "Is it a fee?", {"fee": "A fee"})])
        >>> [question.key for question in error.questions]
        ['odd']
    """

    def __init__(self, questions: Iterable[Question]) -> None:
        self.questions = tuple(questions)
        super().__init__(self.questions)

    @property
    def heading(self) -> str:
        """How many there are, as a sentence."""
        return f"The account raises {show_count(len(self.questions), 'question')}."

    @property
    def way_on(self) -> str:
        """How to answer them."""
        answer = "Give your answers under [answers] in a mapping file, `layout`."
        if all(question.proposal is None for question in self.questions):
            return answer
        return f"To take every proposal, give `accept=True`. {answer}"

    def __str__(self) -> str:
        lines = [self.heading]
        for question in self.questions:
            lines.append(str(question))
            for choice, meaning in question.choices.items():
                proposed = " (proposed)" if choice == question.proposal else ""
                lines.append(f'    "{question.key}" = "{choice}"{proposed}: {meaning}')
        return "\n".join([*lines, self.way_on])


@dataclass(frozen=True)
class Assumption:
    """A proposal that was taken, because its doubt was small or the owner accepted it."""

    question: Question

    @property
    def stake(self) -> float | None:
        return self.question.stake

    @property
    def lines(self) -> tuple[int, ...]:
        return self.question.lines

    @property
    def text(self) -> str:
        """The doubt, what was assumed, and the sum at stake."""
        question = self.question
        text = f"{question} Assumed: {question.choices[question.proposal or '']}"
        if not question.stake:
            return text
        return f"{text} At stake: {show_money(question.stake, question.currency)}."

    def to_dict(self) -> dict[str, Any]:
        asked = self.question.to_dict()
        kept = {key: asked[key] for key in ("key", "source", "lines", "stake", "currency")}
        return {"text": self.text, "choice": self.question.proposal, **kept}

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Check:
    """The book beside something that the broker states."""

    what: str
    """One of "cash", "shares", "totals", "positions" and "value"."""
    agrees: bool
    text: str
    """A whole sentence."""
    count: int = 1
    """How many of the broker's figures were compared."""

    def to_dict(self) -> dict[str, Any]:
        return {"what": self.what, "agrees": self.agrees, "count": self.count, "text": self.text}

    def __str__(self) -> str:
        return self.text


NOTHING_CHECKED = (
    "The export has no balance that could serve to check the book. To check it, give the "
    "total that your broker shows as `value`, or a file of your `positions`."
)


@dataclass
class Doubts:
    """Gathers questions while the work goes on, on the owner's answers or else on the proposals."""

    answers: Mapping[str, str] = field(default_factory=dict)
    open: dict[str, Question] = field(default_factory=dict)

    def ask(self, question: Question) -> str | None:
        """The owner's answer. Without one, the question is kept and its proposal returned."""
        if (answer := self.answers.get(question.key)) is not None:
            question.answered(answer)  # which refuses what is no answer
            return answer
        earlier = self.open.get(question.key)
        self.open[question.key] = question if earlier is None else _joined(earlier, question)
        return self.open[question.key].proposal

    @property
    def questions(self) -> tuple[Question, ...]:
        return tuple(self.open.values())


def settle(
    questions: Sequence[Question], *, accept: bool, highest_value: float = 0.0
) -> tuple[Assumption, ...]:
    """Take the proposals if they are accepted or their doubts are small, and else ask."""
    if accept:
        unsettled = [question for question in questions if question.proposal is None]
    elif _are_small(questions, highest_value):
        unsettled = []
    else:
        unsettled = list(questions)
    if unsettled:
        raise OpenQuestions(unsettled)
    return tuple(map(Assumption, questions))


def show_money(amount: float, currency: str = "") -> str:
    return f"{amount:,.2f} {currency}".rstrip()


def _are_small(questions: Sequence[Question], highest_value: float) -> bool:
    if any(each.proposal is None or each.stake is None for each in questions):
        return False
    return (
        sum(each.stake or 0.0 for each in questions) <= SMALL * highest_value and highest_value > 0
    )


def _joined(first: Question, second: Question) -> Question:
    """One cause that was met twice, as in two files."""
    stake = None if first.stake is None or second.stake is None else first.stake + second.stake
    shares = {
        asset: first.shares.get(asset, 0.0) + second.shares.get(asset, 0.0)
        for asset in {*first.shares, *second.shares}
    }
    lines = first.lines
    if second.source == first.source:
        lines = tuple(sorted({*lines, *second.lines}))
    return replace(first, lines=lines, stake=stake, shares=shares)
