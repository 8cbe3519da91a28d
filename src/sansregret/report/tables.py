"""The tables that the terminal and the page both show, as text."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pandas as pd

from sansregret.display import show_count
from sansregret.report.numbers import UNKNOWN, fixed, money, percent

Row = dict[str, Any]
HINDSIGHT = " * Chosen with hindsight."


class Listing(NamedTuple):
    """The first column names each row, and the others are figures."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str = ""


def in_money(rows: Iterable[Row], capital: float) -> Listing:
    columns: dict[str, Callable[[Row], str]] = {
        "final value": lambda row: money(capital * row["final_wealth"]),
        "a year": lambda row: percent(row["annual_return"]),
        "worst fall": lambda row: percent(row["max_drawdown"], 0),
        "fees paid": lambda row: money(capital * row["fees_paid"]),
        "internal regret": lambda row: fixed(row["internal_regret"], 3),
    }
    note = "The strategies trade at every close, and pay the same fee."
    return by_strategy(f"The same market, from {money(capital)}", columns, rows, note)


def by_strategy(
    title: str, columns: dict[str, Callable[[Row], str]], rows: Iterable[Row], note: str
) -> Listing:
    """A row for each run, with its hindsight marked."""
    rows = list(rows)
    several = len({row["market"] for row in rows}) > 1
    cells = []
    for row in rows:
        name = f"{row['market']} {row['strategy']}" if several else row["strategy"]
        cells.append([starred(name, row["hindsight"]), *(show(row) for show in columns.values())])
    if any(row["hindsight"] for row in rows):
        note += HINDSIGHT
    return Listing(title, ["strategy", *map(str.strip, columns)], cells, note)


def starred(name: str, hindsight: bool) -> str:
    """A strategy's name in a table, with the mark that the note `HINDSIGHT` explains."""
    return f"{name}*" if hindsight else name


def holdings(weights: "pd.Series[float]", title: str) -> Listing:
    held = weights[weights >= 5e-5].sort_values(ascending=False, kind="stable")
    rows = [[str(asset), percent(weight, 2)] for asset, weight in held.items()]
    rest = len(weights) - len(held)
    note = f"Nothing goes to {show_count(rest, 'other asset')}." if rest else ""
    return Listing(title, ["asset", "weight"], rows, note)


def orders(table: pd.DataFrame, cash_left: float) -> Listing:
    rows = [
        [
            "buy" if order["value"] > 0 else "sell",
            str(order["asset"]),
            UNKNOWN
            if pd.isna(order["shares"])
            else f"{abs(order['shares']):,.4f}".removesuffix(".0000"),
            fixed(order["price"]),
            money(abs(order["value"])),
            money(order["fee"]),
        ]
        for order in table.reset_index().to_dict("records")
    ]
    headings = ["order", "asset", "shares", "price", "value", "fee"]
    return Listing("Orders, at the last prices", headings, rows, f"Cash left: {money(cash_left)}.")
