"""Several tables as one history: whose rows are whose, and where they overlap."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.accounts.importers.history import resolve
from sansregret.accounts.importers.statement_chain import (
    first_starting_cash,
    refuse_missing_statements,
)
from sansregret.accounts.importers.text import alike, amend, distinct, reworded
from sansregret.accounts.schema import (
    FLOWS,
    POSITIONS,
    TRADES,
    TRANSACTIONS,
    conform,
    of_kind,
    place,
    stack,
)
from sansregret.arrays import Mask
from sansregret.display import show_some
from sansregret.errors import InputError

_SAME_TRANSACTION = ["owner", "date", "kind", "asset", "shares", "amount", "currency"]
_SAME_POSITION = ["owner", "date", "asset", "shares", "value", "weight", "number"]


class Joined(NamedTuple):
    """Both tables are in the form that `accounts.schema` declares."""

    movements: pd.DataFrame
    holdings: pd.DataFrame
    later_names: dict[str, str]
    notes: list[str]


def join(transactions: Sequence[pd.DataFrame], positions: Sequence[pd.DataFrame]) -> Joined:
    """Each table has the `account` that its broker names, which gives way to `owner`."""
    if len(positions) > 1:
        positions = [rows.assign(date=_local_dates(rows)) for rows in positions]
    # The broker's balances run on from an older export into a newer one.
    starts = pd.Series([rows["date"].min() for rows in transactions]).groupby(
        [rows["file"].iloc[0] for rows in transactions]
    )
    oldest_first = [transactions[k] for k in starts.transform("min").argsort(kind="stable")]
    movements, holdings = _with_owners(
        stack(oldest_first or [pd.DataFrame()]), stack(positions or [pd.DataFrame()])
    )
    notes: list[str] = []
    later_names: dict[str, str] = {}
    last_days = movements.groupby("file")["date"].max().to_dict() if transactions else {}
    if transactions and len(positions) > 1:
        refuse_missing_statements(movements, holdings)
        holdings["starting_cash"] = first_starting_cash(holdings)
    if len(last_days) > 1:
        movements = _without_repeats(movements, notes)
    if len(positions) > 1:
        holdings = _without_copies(holdings, last_days)
    if transactions and positions:
        _name_as_in_positions(movements, holdings)
    holdings = conform(holdings, POSITIONS)
    if transactions:
        movements["sequence"] = np.arange(len(movements), dtype=float)
        if not movements["date"].is_monotonic_increasing:
            movements = movements.sort_values("date", kind="stable")
        movements, later_names = resolve(movements.reset_index(drop=True), holdings)
        movements["sequence"] = movements["sequence"].rank(method="first") - 1
    return Joined(conform(movements, TRANSACTIONS), holdings, later_names, notes)


def _local_dates(rows: pd.DataFrame) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(rows["date"]).tz_localize(None).as_unit("us")


def _with_owners(*tables: pd.DataFrame) -> list[pd.DataFrame]:
    """One broker's accounts are told apart only if all of its rows name theirs."""
    pairs, codes = distinct(stack([rows[["broker", "account"]] for rows in tables if len(rows)]))
    unnamed = {broker for broker, account in pairs if not account}
    # A spreadsheet drops the zeros in front of a number.
    names = [(broker, "" if broker in unnamed else number.lstrip("0")) for broker, number in pairs]
    names = [_in_full(name, names) for name in names]
    numbers = {name: k for k, name in enumerate(sorted(set(names)))}
    owners = np.array([numbers[name] for name in names], np.int64)[codes]
    return [
        rows.assign(owner=own, numbered=rows["account"] != "") if len(rows) else rows
        for rows, own in zip(tables, np.split(owners, [len(tables[0])]), strict=True)
    ]


def _in_full(name: tuple[str, str], names: list[tuple[str, str]]) -> tuple[str, str]:
    """A title gives only the end of a number, which another file may have whole."""
    broker, end = name
    longer = {x for x in names if x[0] == broker and len(x[1]) > 4 and x[1].endswith(end)}
    return longer.pop() if end.isdigit() and len(end) < 4 and len(longer) == 1 else name


def _name_as_in_positions(rows: pd.DataFrame, positions: pd.DataFrame) -> None:
    """A fund that transactions know only by name has its ticker among the positions."""
    listed = positions[(positions["name"] != "") & (positions["asset"] != "")]
    assets = dict(zip(listed["name"], listed["asset"], strict=True))
    found = reworded(rows["name"], lambda name: assets.get(name, ""))
    amend(rows, alike(rows["asset"], rows["name"]) & (found != ""), asset=found)


def _without_repeats(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Each transaction once, though several files list it."""
    covered = _covered_by_fuller_files(rows)
    if covered.any():
        notes.append(
            f"Left out {covered.sum():,} rows of {show_some(rows['source'][covered].unique())}, "
            "since a full statement of the same account covers their days."
        )
        rows = rows[~covered]
    _refuse_cash_told_twice(rows)
    repeats = _repeats(_rounded_alike(rows), _SAME_TRANSACTION)
    _check_overlaps(rows, repeats)
    if repeats.any():
        notes.append(f"{repeats.sum():,} transactions are in more than one file, and count once.")
    return rows[~repeats]


def _covered_by_fuller_files(rows: pd.DataFrame) -> Mask:
    """Trades alone, or a table that stands in, say nothing new of a full statement's days."""
    covered = np.zeros(len(rows), bool)
    if not (rows["trades_alone"] | rows["stands_in"]).any():
        return covered
    # A statement dates the correction of a tax by its dividend, which can be of an earlier year.
    full = rows[~rows["trades_alone"] & ~of_kind(rows, "tax")]
    full = full[full["owner"].isin(full["owner"][of_kind(full, *TRADES)])]
    for (owner, _), own in full.groupby(["owner", "file"]):
        lesser = rows["trades_alone"] | (rows["stands_in"] & (not own["stands_in"].any()))
        lesser &= rows["owner"] == owner
        for file, theirs in _in_the_days_of(rows[lesser], own).groupby("file"):
            ours = _in_the_days_of(own, rows[lesser & (rows["file"] == file)])
            if not _are_two_accounts(ours, theirs):
                if not theirs["trades_alone"].all():
                    _check_same_sums(ours, theirs)
                covered |= rows.index.isin(theirs.index)
    return covered


def _in_the_days_of(rows: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["date"].between(others["date"].min(), others["date"].max())]


def _are_two_accounts(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Both have trades, but in no common asset, and of no common count on one day."""

    def marks(rows: pd.DataFrame) -> set[Any]:
        trades = rows[of_kind(rows, *TRADES)]
        by_day = trades.groupby(["date", "asset"], observed=True)["shares"].transform("sum")
        return {*trades["asset"], *zip(trades["date"], by_day.round(6), strict=True)}

    ours, theirs = marks(one), marks(other)
    return bool(ours and theirs) and not ours & theirs


def _check_same_sums(one: pd.DataFrame, other: pd.DataFrame) -> None:
    """Two forms of the same days differ in their fills and currencies, but not in their sums."""
    ours, theirs = (
        # A bond's name can end with its yield.
        trades["shares"].groupby(reworded(trades["asset"], lambda x: x.split(" ")[0]).astype(str))
        for trades in (one[of_kind(one, *TRADES)], other[of_kind(other, *TRADES)])
    )
    gaps = ours.sum().sub(theirs.sum(), fill_value=0.0)
    if (gaps.abs() > 1e-4).any() or of_kind(one, *FLOWS).sum() != of_kind(other, *FLOWS).sum():
        raise InputError(
            f"{place(other.iloc[0])}: another file covers the same days in another form, but with "
            "other trades or deposits, so rows could be lost or count twice. Export them in one "
            "form."
        )


def _refuse_cash_told_twice(rows: pd.DataFrame) -> None:
    """A table that stands in for another has other dates and currencies, so no row would match."""
    cash = rows[of_kind(rows, "dividend", "interest", "deposit", "withdrawal")]
    cash = cash.assign(stands_in=cash["stands_in"] & cash["trades_alone"])  # others are covered
    for (owner, file), own in cash[cash["stands_in"]].groupby(["owner", "file"]):
        others = cash[~cash["stands_in"] & (cash["owner"] == owner) & (cash["file"] != file)]
        others = others[others["date"].between(own["date"].min(), own["date"].max())]
        if len(others):
            raise InputError(
                f"{place(others.iloc[0])}: {own['source'].iloc[0]} lists the cash of the same days "
                "in another form, so it could count twice. Export it in one form only."
            )


def _rounded_alike(rows: pd.DataFrame) -> pd.DataFrame:
    """One export can round a trade's half cent up, and a later one down."""
    others = [key for key in _SAME_TRANSACTION if key != "amount"]
    trades = rows.loc[rows["shares"] != 0, _SAME_TRANSACTION].sort_values(["date", "amount"])
    events = trades.groupby(others, observed=True, dropna=False).ngroup()
    firsts = trades["amount"].mask(trades["amount"].groupby(events).diff() < 0.011)
    amounts = firsts.groupby(events).ffill().reindex(rows.index)
    return rows.assign(amount=amounts.fillna(rows["amount"]))


def _repeats(rows: pd.DataFrame, same: list[str]) -> "pd.Series[bool]":
    """The rows that an earlier file has too. Two equal rows within one file are two."""
    keys = rows[same].round({"shares": 6, "amount": 2})
    turn = (
        keys.assign(file=rows["file"])
        .groupby(["file", *same], dropna=False, observed=True)
        .cumcount()
    )
    return keys.assign(turn=turn).duplicated()


def _check_overlaps(rows: pd.DataFrame, repeats: "pd.Series[bool]") -> None:
    """Two accounts can share a row by chance, while two exports of one share all of a period's."""
    for file in rows["file"][repeats].unique():
        own = rows["file"] == file
        earlier = (
            (rows.index < rows.index[own].min()) & rows["owner"].isin(rows["owner"][own]) & ~repeats
        )
        first = max(rows["date"][own].min(), rows["date"][earlier].min())
        last = min(rows["date"][own].max(), rows["date"][earlier].max())
        within = (rows["date"] > first) & (rows["date"] < last)
        shared = (own & within & repeats).sum()
        if 2 * shared < min((own & within).sum(), (earlier & within).sum()):
            raise InputError(
                f"{place(rows[own & repeats].iloc[0])}: another file has this transaction too, "
                "but most others of the same months differ. If the files are of two accounts, "
                "give each a column named account, with a name of its own in every row."
            )


def _without_copies(rows: pd.DataFrame, last_days: Mapping[Any, Any]) -> pd.DataFrame:
    """Positions count once if they were downloaded twice, and otherwise add up.

    Of those that came with transactions, whose `last_days` are given by file, the latest count.
    """
    ranks = rows["file"].map(
        {file: k for k, file in enumerate(sorted(last_days, key=last_days.__getitem__))}
    )
    rows = rows[~(ranks < ranks.groupby(rows["owner"]).transform("max"))]
    beside = rows[~rows["file"].isin(last_days)]
    copies = _repeats(beside, _SAME_POSITION).groupby(beside["file"]).transform("all")
    beside = beside[~copies]
    files = beside[beside["numbered"]].drop_duplicates(["owner", "date", "file"])
    if (second := files.duplicated(["owner", "date"])).any():
        raise InputError(
            f"{files['source'][second].iloc[0]}: another file has other positions for the same "
            "account and date. Keep one."
        )
    return rows.drop(index=copies.index[copies]).reset_index(drop=True)
