"""The server: on loopback, under a random token, with a private folder that goes when it stops."""

import logging
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from waitress.server import create_server

from sansregret.app.guard import guarded
from sansregret.app.uploads import MOST_BYTES, Uploads
from sansregret.app.views import make_app
from sansregret.app.workspace import Workspace
from sansregret.errors import InputError


class Server(NamedTuple):
    address: str
    run: Callable[[], None]
    """Serves until Ctrl-C."""


@contextmanager
def listening(port: int = 0) -> Iterator[Server]:
    """At port 0, the system picks a free one."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a browser's burst is no news
    with TemporaryDirectory(prefix="sansregret-") as folder:
        workspace = Workspace(Uploads(Path(folder)))
        app = guarded(make_app(workspace), token)
        try:
            # Waitress refuses far too much at once. Up to that, the page explains the limit.
            server = create_server(
                app, host="127.0.0.1", port=port, max_request_body_size=2 * MOST_BYTES
            )
        except OSError as error:
            raise InputError(
                f"Port {port} cannot be used: {error.strerror}. Give another `port`, or none."
            ) from None
        try:
            yield Server(f"http://127.0.0.1:{server.effective_port}/{token}/", server.run)  # type: ignore[union-attr]
        finally:
            workspace.stop_fetching()  # or it could write into the folder as that goes
            server.close()
