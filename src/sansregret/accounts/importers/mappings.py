"""The layouts to try, given a user's mapping file."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from sansregret.accounts.importers.brokers import declared_layouts
from sansregret.accounts.importers.layouts import PLAIN, Layout, parse_layout
from sansregret.errors import InputError

_OF_TRANSACTIONS = {"action", "amount", "gross", "debit", "credit", "fee"}


def layouts_with(mapping: Mapping[str, Any], source: str) -> tuple[Layout, ...]:
    """The user's own layouts, and then the declared ones with the user's action words."""
    top = {
        key: value for key, value in mapping.items() if key not in ("answers", "symbols", "layouts")
    }
    further = mapping.get("layouts", {})
    if not isinstance(further, Mapping) or not all(
        isinstance(x, Mapping) for x in further.values()
    ):
        raise InputError(f"{source}: each further layout is a table, such as [layouts.bank].")
    given = parse_layout(top, source)
    own = [own_layout(entry, source) for entry in further.values()]
    if given.columns:
        own.insert(0, own_layout(top, source))
    # With no columns, the mapping's other keys are about whichever layout fits.
    keys = () if given.columns else {key.lower() for key in top} - {"actions", "columns"}
    return (*own, *(_amended(each, given, keys) for each in declared_layouts()))


def own_layout(entry: Mapping[str, Any], source: str) -> Layout:
    """It knows the plain layout's action words too."""
    layout = parse_layout(entry, source)
    of_transactions = layout.trades_alone or bool(layout.columns.keys() & _OF_TRANSACTIONS)
    if of_transactions and "date" not in layout.columns:
        raise InputError(f'{source} names no column of dates. Add date = "…" under [columns].')
    plain = next(each for each in declared_layouts() if each.name == PLAIN)
    return replace(
        layout,
        lists="transactions" if of_transactions else "positions",
        needs=tuple(layout.columns),
        actions=plain.actions,
        overrides=layout.actions,
    )


def _amended(layout: Layout, given: Layout, keys: Collection[str]) -> Layout:
    if not given.actions and not keys:
        return layout  # which keeps its compiled words
    changes = {key: getattr(given, key) for key in keys}
    for key in changes.keys() & {"extract", "skip", "only"}:
        changes[key] = {**getattr(layout, key), **changes[key]}
    return replace(layout, overrides=given.actions, **changes)
