"""The command line. Commands import the library only when they run, so that --help is instant."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

import sansregret
from sansregret.cli import signals, streams, terminal
from sansregret.cli.group import commands
from sansregret.errors import InputError

_COMMANDS = {
    "compare": "compare",
    "audit": "audit",
    "app": "serve",
    "next": "next_weights",
    "prices": "prices",
    "sweep": "sweep",
    "reproduce": "reproduce",
    "combine": "combine",
    "list": "list_all",
}

for _name, _function in _COMMANDS.items():
    _command = getattr(import_module(f"sansregret.cli.{_name}"), _function)
    # Spelled out, or the list of commands would cut it short.
    commands.command(_name, short_help=(_command.__doc__ or "").split("\n\n")[0])(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"sansregret {sansregret.__version__}")
        raise typer.Exit


@commands.callback()
def _common(
    _version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_show_version,
            is_eager=True,
            help="Show the version.",
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    """A user's mistake is one plain message and exit status 2."""
    # Imports make many objects and no garbage. Scanning them only delays start and exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        with streams.forgiving(), signals.interrupting(), terminal.showing_progress():
            commands(prog_name="sansregret")
    except InputError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory. Try fewer assets, periods or strategies.")


def _fail(message: str) -> NoReturn:
    with streams.forgiving():
        terminal.note(f"Error: {message}")
    sys.exit(2)
