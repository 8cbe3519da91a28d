"""The second step: prices, from Yahoo or from the owner's files."""

from collections.abc import Mapping
from dataclasses import replace

from flask import Blueprint, jsonify, redirect, render_template, request, url_for

from sansregret.accounts import Account
from sansregret.app import fields
from sansregret.app.pages.steps import Reply, next_step, workspace
from sansregret.auditing.price_request import DEFAULT_BENCHMARK, price_request
from sansregret.errors import InputError
from sansregret.market.downloads import PriceRequest

routes = Blueprint("prices", __name__, url_prefix="/prices")


@routes.get("")
def show() -> Reply:
    space = workspace()
    account, fetching = space.inputs.exports.account.result, space.fetching
    if fetching is not None and fetching.running:
        return render_template("fetching.html", fetching=fetching)
    return render_template(
        "prices.html",
        fetching=fetching,
        names=_names(account, space.inputs.exports.saved.get("symbols", {})) if account else {},
        benchmark=_benchmark(),
        onward=next_step(),
    )


@routes.get("/preview")
def preview() -> Reply:
    return render_template("preview.html", asked=_request(), typed=request.args)


@routes.post("/fetch")
def fetch() -> Reply:
    asked = _request()
    if request.form.get("shown") != " ".join(asked.names_sent):
        raise InputError("The exports have changed since that list was shown. Nothing was sent.")
    workspace().fetch(asked)
    return redirect(url_for(".show"), 303)


@routes.get("/progress")
def progress() -> Reply:
    fetching = workspace().fetching
    if fetching is None or not fetching.running:
        return jsonify(running=False)
    return jsonify(running=True, done=fetching.done, total=fetching.total)


@routes.post("/stop")
def stop() -> Reply:
    workspace().stop_fetching()
    return redirect(url_for(".show"), 303)


@routes.post("/add")
def add() -> Reply:
    space = workspace()
    space.add_prices(space.uploads.add(request.files.getlist("files")))
    return redirect(next_step(), 303)


@routes.post("/rates")
def rates() -> Reply:
    space = workspace()
    first, *others = space.uploads.add(request.files.getlist("files"))
    space.uploads.remove(others)
    space.set_prices(replace(space.inputs.prices, rates=first))
    return redirect(url_for(".show"), 303)


@routes.post("/remove")
def remove() -> Reply:
    workspace().remove_prices(request.form["file"])
    return redirect(url_for(".show"), 303)


@routes.post("/options")
def options() -> Reply:
    texts = fields.typed_in(request.form, fields.FOR_PRICES)
    workspace().set_prices(replace(workspace().inputs.prices, options=texts))
    return redirect(next_step(), 303)


@routes.post("/names")
def names() -> Reply:
    pairs = zip(request.form.getlist("label"), request.form.getlist("name"), strict=False)
    workspace().rename({label: name.strip() for label, name in pairs if name.strip()})
    return redirect(url_for(".show"), 303)


def _names(account: Account, given: Mapping[str, str]) -> dict[str, str]:
    """For each symbol of the export, its other name or "". The account has the other names."""
    return {symbol: "" for symbol in account.symbols if symbol not in given.values()} | dict(given)


def _benchmark() -> str:
    """The one that the owner last chose, for the audit or for a download."""
    space = workspace()
    last = space.fetching.request.benchmark if space.fetching else None
    return space.inputs.options.get("benchmark") or last or DEFAULT_BENCHMARK


def _request() -> PriceRequest:
    inputs = workspace().inputs
    account = inputs.exports.account.result
    if account is None or inputs.prices.of_example:
        raise InputError("Give an export of your own first, since it says which prices are needed.")
    asked = price_request(account, request.values.get("benchmark", "").strip() or None)
    currencies = [*asked.currencies, *filter(None, [inputs.options.get("currency")])]
    trusted = request.values.get("trust", "").replace(",", " ").split()
    return replace(asked, currencies=currencies, trusted=trusted)
