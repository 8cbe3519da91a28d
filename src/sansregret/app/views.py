"""The pages. Each GET shows the workspace, and each POST changes it and leads to a page."""

from typing import Any

from flask import Flask, Response, g, redirect, render_template, request, url_for
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from sansregret.app import fields, guard, uploads
from sansregret.app.pages import audit, exports, prices, questions
from sansregret.app.pages.steps import STEPS, Reply, next_step, state_of, with_links
from sansregret.app.workspace import Workspace
from sansregret.display import without_numbers
from sansregret.errors import InputError
from sansregret.report.document import stylesheet


def make_app(workspace: Workspace) -> Flask:
    app = Flask(__name__)
    app.config.update(MAX_CONTENT_LENGTH=uploads.MOST_BYTES, MAX_FORM_PARTS=20_000)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(with_links=with_links, without_numbers=without_numbers)
    for page in exports, prices, questions, audit:
        app.register_blueprint(page.routes)

    @app.get("/report.css")
    def report_style() -> Response:
        return Response(stylesheet(), mimetype="text/css")

    @app.get("/")
    def home() -> Reply:
        return redirect(next_step())

    @app.before_request
    def take_turns() -> None:
        workspace.lock.acquire()
        g.workspace = workspace

    @app.teardown_request
    def let_go(_error: BaseException | None) -> None:
        if g.pop("workspace", None) is not None:
            workspace.lock.release()

    @app.after_request
    def shut_in(response: Response) -> Response:
        response.headers.update(guard.HEADERS)
        return response

    @app.context_processor
    def on_every_page() -> dict[str, Any]:
        notice, workspace.notice = workspace.notice, ""
        shared = {"fields": fields, "uploads": uploads, "steps": STEPS, "state_of": state_of}
        return {"inputs": workspace.inputs, "notice": notice, **shared}

    @app.errorhandler(InputError)
    @app.errorhandler(RequestEntityTooLarge)
    def refuse(error: Exception) -> Reply:
        too_much = f"That is too much. {uploads.LIMIT}"
        workspace.notice = str(error) if isinstance(error, InputError) else too_much
        return redirect(url_for(f"{request.blueprint or 'exports'}.show"), 303)

    @app.errorhandler(HTTPException)
    def fail(error: HTTPException) -> tuple[str, int]:
        return render_template("failed.html", status=error.code), error.code or 500

    return app
