"""The group that holds every command."""

import typer

commands = typer.Typer(
    help="On-line portfolio selection and expert advice, built on internal regret.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
