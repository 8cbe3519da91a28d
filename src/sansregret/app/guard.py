"""Lets through only the owner's own browser, and keeps the page from reaching anywhere else."""

from collections.abc import Iterable
from hmac import compare_digest
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.wrappers import Response

HEADERS = {
    # Bars and charts are placed by style attributes.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}
_REFUSAL = "Open the whole address that `sansregret app` printed. It is new at each start."


def guarded(app: WSGIApplication, token: str) -> WSGIApplication:
    """The app under /token/. A cookie would not do: browsers send it to every local port."""

    def respond(request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        given, slash, rest = request["PATH_INFO"].lstrip("/").partition("/")
        if not (_is_local(request) and compare_digest(given.encode(), token.encode())):
            return Response(_REFUSAL, 403, HEADERS)(request, start)
        return app({**request, "SCRIPT_NAME": f"/{token}", "PATH_INFO": slash + rest}, start)

    return respond


def _is_local(request: WSGIEnvironment) -> bool:
    """Another site can point its own name at this computer, or post a form to it."""
    host, port = request.get("HTTP_HOST"), request["SERVER_PORT"]
    ending = "" if port == "80" else f":{port}"
    is_ours = host in (f"127.0.0.1{ending}", f"localhost{ending}")
    return is_ours and request.get("HTTP_ORIGIN", f"http://{host}") == f"http://{host}"
