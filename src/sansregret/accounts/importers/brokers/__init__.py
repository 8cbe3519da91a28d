"""The declared layouts: a TOML file for each broker.

A broker with quirks has a hook, in `quirks` or, if that is long, in a module of its own.

An entry has the keys of a user's mapping file, and those by which `layouts.Layout` is recognised.
"A|B" gives a choice, * stands for any text, and "A + B" is an action and its detail. Case and
punctuation do not matter.
"""

import tomllib
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path

import pandas as pd

from sansregret.accounts.importers.layouts import Layout, parse_layout
from sansregret.accounts.importers.sections import Section

Hook = Callable[[Section], pd.DataFrame]


@cache
def declared_layouts() -> tuple[Layout, ...]:
    """In the order in which they are tried: brokers' transactions first, and plain tables last."""
    folder = Path(__file__).parent
    brokers = [
        layout
        for path in sorted(folder.glob("*.toml"))
        if path.stem != "plain"
        for layout in _layouts_in(path)
    ]
    brokers.sort(key=lambda layout: ("transactions", "positions", "remarks").index(layout.lists))
    return (*brokers, *_layouts_in(folder / "plain.toml"))


def hook_of(layout: Layout, default: Hook) -> Hook:
    """The function that drafts a section's rows."""
    if not layout.hook:
        return default
    module, name = layout.hook.split(".")
    hook: Hook = getattr(import_module(f"{__name__}.{module}"), name)
    return hook


def _layouts_in(path: Path) -> list[Layout]:
    entries = tomllib.loads(path.read_text("utf-8"))["layout"]
    return [parse_layout(entry, path.name, declared=True) for entry in entries]
