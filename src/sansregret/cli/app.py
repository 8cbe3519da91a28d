"""sansregret app"""

import webbrowser
from threading import Thread
from typing import Annotated

from typer import Option

from sansregret.cli import terminal
from sansregret.errors import InputError


def serve(
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="By default, any that is free.")
    ] = 0,
    browser: Annotated[bool, Option(help="Whether to open the page in your browser.")] = True,
) -> None:
    """Audit your account in your browser, served from this computer."""
    try:
        from sansregret.app.server import listening
    except ModuleNotFoundError as error:
        if error.name not in ("flask", "waitress", "werkzeug"):
            raise
        raise InputError(
            'The app needs its extra. In a clone, install it with: pip install ".[app]"'
        ) from None
    with listening(port) as server:
        print(server.address, flush=True)
        terminal.note("Open that address. Ctrl-C stops the app, and deletes what it was given.")
        if browser:
            # Some browsers return only when they are closed, and need the server meanwhile.
            Thread(target=webbrowser.open, args=(server.address,), daemon=True).start()
        server.run()
