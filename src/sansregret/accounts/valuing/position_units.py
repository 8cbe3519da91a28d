"""Which measure of its positions an account is taken by, and what they are then worth."""

from difflib import get_close_matches
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.accounts.findings import Findings
from sansregret.accounts.records import Records
from sansregret.accounts.schema import CASH, MEASURES, place
from sansregret.accounts.valuing.securities import are_assets, shown_position
from sansregret.accounts.valuing.valuation import Valuation
from sansregret.arrays import Floats, Integers, Mask
from sansregret.display import show_count, show_some, without_numbers
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.tables import plain

UNITS = {"fractions": "weight", "percent": "weight", "values": "value", "shares": "shares"}
"""For each of the units that a user can name, the measure that holds them."""


class Measured(NamedTuple):
    measure: str
    """One of `schema.MEASURES`."""
    amounts: Floats
    in_shares: Mask
    """The rows whose amount counts shares. The others are money, or weights."""
    column: str
    """Where they were read, for a note: " (column Quantity)", or ""."""


def measure(account: Records, rows: pd.DataFrame, units: str | None, order: list[str]) -> Measured:
    """By `units`, or else by the first measure in `order` that every file has."""
    numbers, files = {key: rows[key].to_numpy() for key in MEASURES}, rows["file"].to_numpy()
    given = {key: files[~np.isnan(numbers[key])] for key in MEASURES}
    by_file = pd.DataFrame(
        {key: np.bincount(given[key], minlength=files.max() + 1) > 0 for key in given}
    )
    # A file with one column of numbers is in whatever units the user says.
    lone = by_file.sum(axis=1) <= 1
    in_lone, is_cash = lone.to_numpy()[files], (rows["asset"] == CASH).to_numpy()
    present = np.bincount(files) > 0
    by_file, lone = by_file[present], lone[present]
    chosen = UNITS[units] if units else _first_in_all(by_file, order)
    if not (by_file[chosen] | (lone if units else by_file["number"])).all():
        wanted = f"gives no {units}" if units else f"needs a column named {' or '.join(order)}"
        raise InputError(f"{rows['source'].iloc[-1]} {wanted}, for each of its positions.")
    amounts = np.where(in_lone, reduce(np.fmax, numbers.values()), numbers[chosen])
    in_shares = np.full(len(rows), chosen == "shares")
    if chosen in ("shares", "value"):
        # Cash has a value and no shares, and a row that lacks one of the two may have the other.
        other = numbers["value" if chosen == "shares" else "shares"]
        instead = ~in_lone & ~np.isnan(other) & (np.isnan(amounts) | (is_cash & in_shares))
        amounts, in_shares = np.where(instead, other, amounts), in_shares ^ instead
    if (lacking := np.isnan(amounts) & (rows["asset"] != "")).any():
        raise InputError(
            f"{place(rows[lacking].iloc[0])}: the position has no {chosen}. Fill it in."
        )
    heading = account.headings.get(chosen) or next(iter(account.headings.values()), "")
    column = f" (column {heading})" if heading else ""
    return Measured(chosen, np.nan_to_num(amounts), in_shares & are_assets(rows), column)


def measure_in_money(account: Records, rows: pd.DataFrame, units: str | None) -> Measured:
    """By shares where they are given, or else by value. Bare numbers are shares."""
    measured = measure(account, rows, units, ["shares", "value"])
    return measure(account, rows, "shares", []) if measured.measure == "number" else measured


def ask_if_trades(account: Records, chosen: str, findings: Findings) -> None:
    """Dated shares or amounts, with nothing else to go by, could as well be a list of trades."""
    heading = account.headings.get(chosen, "")
    vague = plain(heading) == "amount" or (chosen == "shares" and "value" not in account.headings)
    vague |= plain(account.headings.get("value", "")) == "amount" and chosen == "shares"
    own = account.holdings[account.holdings["broker"] == "plain"]
    if vague and own.groupby("file")["date"].nunique().max() > 1:
        findings.ask(
            "positions or trades",
            f"The table gives {heading} by date. If that is all that was held on each date, say so "
            f'with `units="{"shares" if chosen == "shares" else "values"}"`. If the rows are '
            "trades, add a column named action, with buy or sell.",
            {"positions": "Each date lists all that was held."},
            None,
            own[:1],
        )


def _first_in_all(by_file: pd.DataFrame, order: list[str]) -> str:
    named = (name for name in order if by_file[name].any())
    return next((name for name in named if (by_file[name] | by_file["number"]).all()), "number")


def without_repeats(
    rows: pd.DataFrame, columns: Integers, findings: Findings
) -> tuple[pd.DataFrame, Integers]:
    """Ask about the assets that a statement lists twice, unless its layout has lots."""
    cells = rows[["file", "date", "period"]].assign(column=columns)
    twice = cells.duplicated().to_numpy() & (columns >= 0) & ~rows["adds_up"].to_numpy()
    if not twice.any():
        return rows, columns
    text = f"{show_some(rows['asset'][twice].unique())} is listed twice in one statement."
    choices = {"both": "The rows are lots, and add up.", "first": "Only the first row counts."}
    if findings.ask("positions listed twice", text, choices, None, rows[twice]) == "first":
        return rows[~twice], columns[~twice]
    return rows, columns


def quoted_in(rows: pd.DataFrame, columns: Integers) -> dict[int, str]:
    """The currency in which the account gives each asset's price."""
    firsts = np.flatnonzero(~pd.Index(columns).duplicated())
    pairs = zip(columns[firsts].tolist(), rows["price_currency"].iloc[firsts], strict=True)
    return {column: currency for column, currency in pairs if column >= 0}


def values_of(
    rows: pd.DataFrame,
    measured: Measured,
    closes: Integers,
    columns: Integers,
    valuation: Valuation,
) -> Floats:
    """What each position was worth at its close. NaN for shares that have no price."""
    values = measured.amounts * valuation.rate(rows["currency"], closes)
    if not measured.in_shares.any():
        return values
    prices = _prices(closes, columns, valuation)
    return np.where(measured.in_shares, measured.amounts * prices, values)


def as_checkpoints(
    account: Records, stated: pd.DataFrame, units: str | None, valuation: Valuation
) -> pd.DataFrame:
    """Positions with their `cash` or their `shares`, which are `estimated` from a value alone."""
    files = [stated[:0].assign(cash=0.0, estimated=False)]
    for _, rows in stated.groupby("file"):
        measured = measure_in_money(account, rows, units)
        if measured.measure == "weight":
            raise InputError(f"{place(rows.iloc[0])}: give the shares, not a weight.")
        closes, columns = rows["close"].to_numpy(), rows["column"].to_numpy()
        estimated, shares = ~measured.in_shares & (columns >= 0), measured.amounts
        if estimated.any():
            values = values_of(rows, measured, closes, columns, valuation)
            shares = np.where(estimated, values / _prices(closes, columns, valuation), shares)
        files.append(rows.assign(shares=shares, cash=measured.amounts, estimated=estimated))
    return pd.concat(files)


def worth_in_words(n_positions: int, cash: float, total: float, currency: str) -> str:
    held = show_count(n_positions, "position")
    if cash:
        held += f" and {cash:,.2f} in cash"
    return f"{held}, worth {total:,.2f} {currency}".rstrip() + " in all"


def _prices(closes: Integers, columns: Integers, valuation: Valuation) -> Floats:
    """An asset that is listed just after a statement's weekend has its first price."""
    quotes, following = valuation.quotes, np.minimum(closes + 1, valuation.market.n_periods)
    own = quotes[closes, columns]
    return np.where(np.isnan(own), quotes[following, columns], own)


def describe_unmatched(rows: pd.DataFrame, market: Market) -> str:
    """Which of the positions the market lacks, and the way on."""

    def describe(row: Any) -> str:
        close = get_close_matches(row.asset.upper(), market.assets, n=1, cutoff=0.7)
        name = row.name if row.name not in ("", row.asset) else ""
        hints = [without_numbers(name), f"{row.line_word} {row.line}", *(f"{c}?" for c in close)]
        return f"'{shown_position(row)}' ({', '.join(filter(None, hints))})"

    unmatched = list(rows.drop_duplicates("asset").itertuples())
    listed = [*map(describe, unmatched[:50]), *map(shown_position, unmatched[50:])]
    return (
        f"There is no asset {show_some(listed, 500)} in {market.name}. Add the missing prices, or "
        "give `symbols`, a table of the broker's name for each and its name in the prices. Name it "
        "cash there to count it as cash."
    )
