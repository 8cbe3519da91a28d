"""The tables that the terminal and the page both show, as text."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pandas as pd

from sansregret.report.numbers import UNKNOWN, fixed, money, percent, probability, wealth

Row = dict[str, Any]


class Listing(NamedTuple):
    """The first column names each row, and the others are figures."""

    title: str
    headings: list[str]
    rows: list[list[str]]
    note: str = ""


def performance(rows: Iterable[Row]) -> Listing:
    columns: dict[str, Callable[[Row], str]] = {
        "wealth": lambda row: wealth(row["log_wealth"]),
        "a year": lambda row: percent(row["annual_return"]),
        "vol.": lambda row: percent(row["volatility"], 0),
        "Sharpe": lambda row: fixed(row["sharpe"]),
        "worst fall": lambda row: percent(row["max_drawdown"], 0),
        "traded": lambda row: percent(row["turnover"]),
        "fees paid": lambda row: fixed(row["fees_paid"], 3),
    }
    return _listing("What 1 became, after fees", columns, rows, "Traded is for each period.")


def regrets(rows: Iterable[Row]) -> Listing:
    columns: dict[str, Callable[[Row], str]] = {
        "internal": lambda row: fixed(row["internal_regret"], 3),
        "bound": lambda row: fixed(row["internal_bound"]),
        "external": lambda row: fixed(row["external_regret"], 3),
        "bound ": lambda row: fixed(row["external_bound"]),
        "worst swap": lambda row: (
            f"{row['swap_from']} → {row['swap_to']}" if row["internal_regret"] > 1e-9 else UNKNOWN
        ),
    }
    note = "Internal is against the best swap, and external against the best constant weights."
    return _listing("Regret in log wealth, before fees", columns, rows, note)


def against_buy_and_hold(rows: Iterable[Row]) -> Listing:
    columns: dict[str, Callable[[Row], str]] = {
        "break-even fee": lambda row: (
            percent(row["break_even_fee"], 3) if row["break_even_fee"] else UNKNOWN
        ),
        "alpha": lambda row: percent(row["alpha"], 3),
        "p": lambda row: probability(row["alpha_p_value"]),
        "beta": lambda row: fixed(row["beta"]),
        "info.": lambda row: fixed(row["information_ratio"]),
        "Sortino": lambda row: fixed(row["sortino"]),
        "Calmar": lambda row: fixed(row["calmar"]),
    }
    note = "At the break-even fee the lead is gone. Alpha is for each period, and p tests it."
    return _listing("Against buy and hold, and against risk", columns, rows, note)


def in_money(rows: Iterable[Row], capital: float) -> Listing:
    columns: dict[str, Callable[[Row], str]] = {
        "final value": lambda row: money(capital * row["final_wealth"]),
        "a year": lambda row: percent(row["annual_return"]),
        "worst fall": lambda row: percent(row["max_drawdown"], 0),
        "fees paid": lambda row: money(capital * row["fees_paid"]),
        "internal regret": lambda row: fixed(row["internal_regret"], 3),
    }
    note = "The strategies trade at every close, and pay the same fee."
    return _listing(f"The same market, from {money(capital)}", columns, rows, note)


def all_of(rows: list[Row]) -> list[Listing]:
    return [performance(rows), regrets(rows), against_buy_and_hold(rows)]


def _listing(
    title: str, columns: dict[str, Callable[[Row], str]], rows: Iterable[Row], note: str
) -> Listing:
    rows = list(rows)
    several = len({row["market"] for row in rows}) > 1
    cells = [
        [
            f"{row['market']} " * several + row["strategy"] + "*" * row["hindsight"],
            *(show(row) for show in columns.values()),
        ]
        for row in rows
    ]
    if any(row["hindsight"] for row in rows):
        note += " * Chosen with hindsight."
    return Listing(title, ["strategy", *map(str.strip, columns)], cells, note)


def holdings(weights: "pd.Series[float]", title: str) -> Listing:
    held = weights[weights >= 5e-5].sort_values(ascending=False, kind="stable")
    rows = [[str(asset), percent(weight, 2)] for asset, weight in held.items()]
    rest = len(weights) - len(held)
    return Listing(title, ["asset", "weight"], rows, f"The other {rest} get nothing." * (rest > 0))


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
