"""The library's messages name Python keywords. The command line shows them as its flags."""

import re
import shlex
from functools import cache

import typer

from sansregret.cli.group import commands

_KEYWORD = re.compile(r"`(\w+)(?:=([^`]*))?`")


@cache
def _flags() -> dict[str, str]:
    """Each option's flag, under its own Python spelling and under its parameter's name."""
    flags = [
        (str(parameter.name), flag)
        for command in typer.main.get_group(commands).commands.values()
        for parameter in command.params
        for flag in parameter.opts
        if flag.startswith("--")
    ]
    return dict(flags) | {flag[2:].replace("-", "_"): flag for _, flag in flags}


def with_flags(message: str) -> str:
    """Respell the keywords that have a flag.

    >>> with_flags('Give `kind="returns"`, or call `update`.')
    'Give --kind returns, or call `update`.'
    """

    def respell(match: re.Match[str]) -> str:
        (keyword, value), flags = match.groups(), _flags()
        if keyword not in flags:
            return match[0]
        if value in (None, "", "True"):
            return flags[keyword]
        text = value.strip("\"'")
        return f"{flags[keyword]} {shlex.quote(text)}"

    return _KEYWORD.sub(respell, message)
