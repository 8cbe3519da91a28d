"""The third step: every question on one screen, with the broker's total."""

from collections.abc import Iterator
from hashlib import sha256
from math import inf
from typing import NamedTuple

from flask import Blueprint, redirect, render_template, request, url_for

from sansregret.accounts.importers.layout_question import PROPOSED_ANSWER, LayoutQuestion
from sansregret.accounts.importers.layouts import ROLES
from sansregret.accounts.questions import OpenQuestions, Question, show_money
from sansregret.app import fields
from sansregret.app.pages.steps import Reply, next_step, workspace

routes = Blueprint("questions", __name__, url_prefix="/questions")
_NOT_OF_COLUMNS = "answers", "symbols", "actions"


class Asked(NamedTuple):
    """A question as the form shows it."""

    question: Question
    state: str
    """One of "open", "assumed" and "answered"."""
    choice: str | None

    @property
    def name(self) -> str:
        """The same in every tab, and free of any text from a file."""
        return "q" + sha256(self.question.key.encode()).hexdigest()[:12]

    @property
    def roles(self) -> list[str] | None:
        """For an unknown layout, that of each column."""
        if not isinstance(self.question, LayoutQuestion):
            return None
        if self.choice in (None, PROPOSED_ANSWER):
            return list(self.question.roles)
        return str(self.choice).split(",")


@routes.get("")
def show() -> Reply:
    inputs = workspace().inputs
    checks = inputs.review.result.audit.checks if inputs.review.result else ()
    return render_template(
        "questions.html",
        asked=list(_asked()),
        heading=OpenQuestions(inputs.open_questions).heading,
        checks=checks,
        all_roles=ROLES,
        show_money=show_money,
        onward=next_step(),
    )


@routes.post("")
def answer() -> Reply:
    space = workspace()
    picks = [(asked, _picked(asked)) for asked in _asked()]
    total_before = space.inputs.options.get(fields.TOTAL.keyword, "")
    space.set_options(fields.typed_in(request.form, [fields.TOTAL]))
    # An assumption that was left as it stood stays one, so the audit goes on listing it. And if
    # a column has a new role, the other proposals were made on a wrong reading.
    changed = [(asked, choice) for asked, choice in picks if choice != _shown(asked)]
    has_new_role = any(asked.roles is not None and choice for asked, choice in changed)
    if not has_new_role:
        changed += [(asked, choice) for asked, choice in picks if asked.state == "open"]
    space.answer((asked.question, choice) for asked, choice in changed if choice)
    inputs = space.inputs
    if has_new_role or inputs.exports.account.error:
        return redirect(url_for(".show"), 303)
    if inputs.options.get(fields.TOTAL.keyword, "") != total_before or "stay" in request.form:
        # A total that is refused, or does not agree, is at the top of the page.
        is_settled = inputs.lacks_prices or inputs.review.result is not None
        return redirect(url_for(".show", _anchor="total" if is_settled else None), 303)
    return redirect(next_step(), 303)


@routes.post("/forget")
def forget() -> Reply:
    workspace().change_exports(answers={}, saved={})
    return redirect(url_for(".show"), 303)


@routes.post("/again")
def ask_again() -> Reply:
    """Forget one of the saved answers or, if no key is given, the saved roles of the columns."""
    exports = workspace().inputs.exports
    if key := request.form.get("key"):
        others = {each: text for each, text in exports.saved_answers.items() if each != key}
        saved = {**exports.saved, "answers": others}
    else:
        saved = {each: exports.saved[each] for each in _NOT_OF_COLUMNS if each in exports.saved}
    workspace().change_exports(saved=saved)
    return redirect(url_for(".show"), 303)


def _urgency(question: Question) -> tuple[bool, bool, float]:
    """First the columns, then what has no proposal, and then by the sum at stake."""
    stake = inf if question.stake is None else question.stake
    return not isinstance(question, LayoutQuestion), question.proposal is not None, -stake


def _asked() -> Iterator[Asked]:
    inputs = workspace().inputs
    answers = inputs.exports.answers
    for state, questions in ("open", inputs.open_questions), ("assumed", inputs.assumed):
        for question in sorted(questions, key=_urgency):
            if question.key not in answers:
                yield Asked(question, state, question.proposal)
    still_open = {question.key for question in inputs.open_questions}
    for key, (question, choice) in answers.items():
        yield Asked(question, "open" if key in still_open else "answered", choice)


def _shown(asked: Asked) -> str:
    """What the form began with, so that an older tab does not undo an answer given since."""
    return request.form.get(f"{asked.name}-shown", asked.choice or "")


def _picked(asked: Asked) -> str:
    """The answer in the form, or "" if it has none."""
    if isinstance(asked.question, LayoutQuestion):
        roles = tuple(request.form.getlist(asked.name))
        return PROPOSED_ANSWER if roles == asked.question.roles else ",".join(roles)
    return request.form.get(asked.name) or request.form.get(f"{asked.name}-typed", "").strip()
