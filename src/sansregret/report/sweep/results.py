"""Reading a sweep's table: a row for each run, whose parameters are columns or keys of its spec."""

import math
import re

import pandas as pd

from sansregret.errors import InputError
from sansregret.report.backtest.subjects import label
from sansregret.report.backtest.words import trading_times
from sansregret.studies.settings import SETTING

# Results under different ones are never averaged.
CONDITIONS = ("market", "fee", "every", "rebalance", "band")


def require(table: pd.DataFrame, *columns: str) -> None:
    if table.empty:
        raise InputError("The table has no rows. Give what sr.sweep returns.")
    if missing := [column for column in columns if column not in table]:
        known = ", ".join(map(str, table.columns))
        raise InputError(f"The table has no column {', '.join(missing)}. It has: {known}.")


def settings(spec: str) -> dict[str, str]:
    return dict(SETTING.findall(spec))


def without(spec: str, key: str) -> str:
    """The spec of the family along which `key` varies."""
    rest = SETTING.sub(lambda found: "" if found[1] == key else found[0], spec)
    return re.sub(r"(?<=[:,]),", "", rest).rstrip(":,")


def spec_keys(table: pd.DataFrame) -> dict[str, set[str]]:
    """Each key that a spec sets, with its values."""
    found: dict[str, set[str]] = {}
    for spec in table["strategy"].unique():
        for key, value in settings(spec).items():
            found.setdefault(key, set()).add(value)
    return found


def varying(table: pd.DataFrame, columns: tuple[str, ...]) -> list[str]:
    """Those of these columns that are the sweep's own axes, and have several values."""
    axes = [column for column in columns if column in ("size", *CONDITIONS) and column in table]
    return [column for column in axes if table[column].nunique(dropna=False) > 1]


def regrets(table: pd.DataFrame) -> list[str]:
    return [column for column in ("internal_regret", "external_regret") if column in table]


def hindsight(table: pd.DataFrame) -> "pd.Series[bool]":
    return (
        table["hindsight"].astype(bool) if "hindsight" in table else pd.Series(False, table.index)
    )


def strategy_labels(specs: "pd.Series[str]", table: pd.DataFrame) -> list[str]:
    return list(map(label, specs, hindsight(table)))


def conditions(table: pd.DataFrame, apart_from: str = "") -> list[str]:
    """For each row, the conditions in which it differs from others, in words."""
    columns = [column for column in varying(table, CONDITIONS) if column != apart_from]
    return [
        ", ".join(map(_condition, columns, values))
        for _, *values in table[columns].itertuples(name=None)
    ]


def shared_schedule(table: pd.DataFrame) -> list[str]:
    """The calendar and the band, in words, where every run has the same."""
    varies = varying(table, CONDITIONS)
    shared = [name for name in ("rebalance", "band") if name in table and name not in varies]
    return [_condition(name, table[name].iloc[0]) for name in shared]


def _condition(column: str, value: object) -> str:
    if column == "fee" and isinstance(value, int | float):
        return f"fee {100 * value:g}%" if value else "no fee"
    if column == "every":
        return "every period" if str(value) == "1" else f"every {value}"
    if column == "rebalance":
        return "no calendar" if value == "none" else trading_times(str(value), None)
    if column == "band" and isinstance(value, int | float):
        return "no band" if math.isnan(value) else f"band {100 * value:g}%"
    return str(value)
