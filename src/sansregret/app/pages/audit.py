"""The last step: the report, one holding, one swap, and what can be saved."""

from io import BytesIO

from flask import Blueprint, abort, redirect, render_template, request, send_file, url_for

from sansregret.accounts.mapping_file import as_toml
from sansregret.app import fields
from sansregret.app.inputs import attempt
from sansregret.app.pages.steps import Reply, next_step, workspace
from sansregret.auditing.review import AuditReview
from sansregret.errors import InputError
from sansregret.report.audit import close_ups
from sansregret.tables import write_table

routes = Blueprint("audit", __name__, url_prefix="/audit")
_NO_AUDIT = "There is no audit yet."


@routes.get("")
def show() -> Reply:
    inputs = workspace().inputs
    market, account = inputs.prices.market.result, inputs.exports.account.result
    currencies = [*(account.currencies if account else ()), *((market and market.currencies) or ())]
    suggestions = {
        "benchmark": market.assets if market else (),
        "currency": list(dict.fromkeys(filter(None, currencies))),
    }
    return render_template("audit.html", suggestions=suggestions, onward=next_step())


@routes.post("")
def options() -> Reply:
    known = *fields.FOR_AUDIT, *fields.FOR_RARE_AUDITS
    workspace().set_options(fields.typed_in(request.form, known))
    return redirect(url_for(".show"), 303)


@routes.get("/holding")
def holding() -> Reply:
    section = close_ups.holding_section(_review(), request.args.get("asset", ""))
    return render_template("holding.html", section=section)


@routes.get("/swap")
def swap() -> Reply:
    review = _review()
    sources, targets = close_ups.swap_choices(review)
    source, target = request.args.get("from", ""), request.args.get("to", "")
    found = attempt(lambda: close_ups.swap_section(review, source, target) if target else None)
    template = "swap_result.html" if "alone" in request.args else "swap.html"
    return render_template(
        template, sources=sources, targets=targets, source=source, target=target, found=found
    )


@routes.get("/save")
def save() -> Reply:
    return render_template("save.html")


@routes.get("/save/audit.html")
def report() -> Reply:
    page = workspace().inputs.report
    if page is None:
        raise InputError(_NO_AUDIT)
    return _attachment(page.html().encode(), "audit.html")


@routes.get("/save/answers.toml")
def answers() -> Reply:
    return _attachment(as_toml(workspace().inputs.exports.to_save).encode(), "answers.toml")


@routes.get("/save/prices.parquet")
def prices() -> Reply:
    given = workspace().inputs.prices
    if given.download is None:
        abort(404)
    return _attachment(given.download.stored.read_bytes(), given.download.name)


@routes.get("/save/<any(holdings, attribution, years, transactions):name>.csv")
def table(name: str) -> Reply:
    review, account = _review(), workspace().inputs.exports.account.result
    assert account is not None
    tables = {
        "holdings": review.holdings,
        "attribution": review.attribution.lines.to_frame("amount"),
        "years": review.years,
        "transactions": account.transactions,
    }
    draft = workspace().uploads.new("table").stored.with_suffix(".csv")
    try:
        write_table(tables[name], draft)
        return _attachment(draft.read_bytes(), f"{name}.csv")
    finally:
        draft.unlink(missing_ok=True)


def _review() -> AuditReview:
    review = workspace().inputs.review.result
    if review is None:
        raise InputError(_NO_AUDIT)
    return review


def _attachment(content: bytes, name: str) -> Reply:
    return send_file(BytesIO(content), as_attachment=True, download_name=name)
