"""The third step: every question on one screen, with the broker's total."""

from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from flask import Blueprint, redirect, render_template, request, url_for

from sansregret.accounts.importers.layout_question import PROPOSED_ANSWER, LayoutQuestion
from sansregret.accounts.importers.layouts import ROLES
from sansregret.accounts.questions import Question, show_money
from sansregret.app import fields
from sansregret.app.pages.steps import Reply, next_step, workspace

routes = Blueprint("questions", __name__, url_prefix="/questions")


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
    changed = [(asked, choice) for asked, choice in picks if choice != asked.choice]
    if not any(asked.roles is not None and choice for asked, choice in changed):
        changed += [(asked, choice) for asked, choice in picks if asked.state == "open"]
    space.answer((asked.question, choice) for asked, choice in changed if choice)
    if space.inputs.options.get(fields.TOTAL.keyword, "") != total_before or "stay" in request.form:
        return redirect(url_for(".show", _anchor="total"), 303)
    return redirect(next_step(), 303)


@routes.post("/forget")
def forget() -> Reply:
    workspace().change_exports(answers={}, saved={})
    return redirect(url_for(".show"), 303)


def _asked() -> Iterator[Asked]:
    inputs = workspace().inputs
    answers = inputs.exports.answers
    for state, questions in ("open", inputs.open_questions), ("assumed", inputs.assumed):
        for question in questions:
            if question.key not in answers:
                yield Asked(question, state, question.proposal)
    still_open = {question.key for question in inputs.open_questions}
    for key, (question, choice) in answers.items():
        yield Asked(question, "open" if key in still_open else "answered", choice)


def _picked(asked: Asked) -> str:
    """The answer in the form, or "" if it has none."""
    if isinstance(asked.question, LayoutQuestion):
        roles = tuple(request.form.getlist(asked.name))
        return PROPOSED_ANSWER if roles == asked.question.roles else ",".join(roles)
    return request.form.get(asked.name) or request.form.get(f"{asked.name}-typed", "").strip()
