"""The first step: the owner's exports, and what was read from them."""

from flask import Blueprint, redirect, render_template, request, url_for

from sansregret.app import fields
from sansregret.app.pages.steps import Reply, next_step, workspace

routes = Blueprint("exports", __name__, url_prefix="/exports")


@routes.get("")
def show() -> Reply:
    return render_template("exports.html", onward=next_step())


@routes.post("/add")
def add() -> Reply:
    workspace().add_exports(request.files.getlist("files"))
    has_its_audit = workspace().inputs.review.result is not None
    return redirect(next_step() if has_its_audit else url_for(".show"), 303)


@routes.post("/remove")
def remove() -> Reply:
    workspace().remove_export(request.form["file"])
    return redirect(url_for(".show"), 303)


@routes.post("/forget")
def forget() -> Reply:
    workspace().change_exports(saved={})
    return redirect(url_for(".show"), 303)


@routes.post("/as-prices")
def as_prices() -> Reply:
    workspace().use_as_prices(request.form["file"])
    return redirect(next_step(), 303)


@routes.post("/options")
def options() -> Reply:
    workspace().change_exports(options=fields.typed_in(request.form, fields.FOR_EXPORTS))
    return redirect(url_for(".show"), 303)


@routes.post("/example")
def example() -> Reply:
    workspace().open_example()
    return redirect(next_step(), 303)


@routes.post("/clear")
def clear() -> Reply:
    workspace().start_again()
    return redirect(url_for(".show"), 303)
