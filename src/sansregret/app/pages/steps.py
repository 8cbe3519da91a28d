"""The four steps, and which of them the owner has reached."""

from typing import TypeAlias

from flask import g, url_for
from markupsafe import Markup, escape
from werkzeug.wrappers import Response

from sansregret.accounts.importers.layout_question import LayoutQuestion
from sansregret.app import fields
from sansregret.app.workspace import Workspace

Reply: TypeAlias = Response | str

STEPS = {"exports": "Exports", "prices": "Prices", "questions": "Questions", "audit": "Audit"}
_PLACES = {
    "Get prices": ("prices", "yahoo"),
    "Other names": ("prices", "names"),
    "Exchange rates": ("prices", "rates"),
    fields.TOTAL.label: ("questions", "total"),
}


def workspace() -> Workspace:
    current: Workspace = g.workspace
    return current


def with_links(message: object) -> Markup:
    """A message of the library's, in which a field of some step leads there."""
    text = escape(fields.with_labels(str(message)))
    for label, (step, anchor) in _PLACES.items():
        link = Markup('<a href="{}">{}</a>').format(url_for(f"{step}.show", _anchor=anchor), label)
        text = text.replace(f"“{label}”", link)
    return text


def next_step() -> str:
    """The address of the first step that is not done."""
    inputs = workspace().inputs
    account = inputs.exports.account
    if account.result is None:
        step = "questions" if account.questions else "exports"
    elif any(isinstance(question, LayoutQuestion) for question in account.result.questions):
        step = "questions"  # which symbols need prices depends on the answer
    elif inputs.lacks_prices:
        step = "prices"
    else:
        step = "questions" if inputs.open_questions else "audit"
    return url_for(f"{step}.show")


def state_of(step: str) -> str:
    """For the bar of steps: "done", "open" if it has questions, or else ""."""
    inputs = workspace().inputs
    if step == "questions" and inputs.open_questions:
        return "open"
    if step == "exports":
        return "done" if inputs.exports.account.result is not None else ""
    if step == "prices":
        return "" if inputs.lacks_prices else "done"
    return "done" if inputs.review.result is not None else ""
