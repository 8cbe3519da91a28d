"""`Account`: what was read from an owner's exports."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from sansregret.accounts.questions import Question
from sansregret.accounts.schema import CASH, TOTALS, TRANSACTIONS, conform, of_kind, stack
from sansregret.accounts.valuing.securities import asset_finder
from sansregret.display import notebook_view, show_count, show_date
from sansregret.errors import InputError
from sansregret.market import Market

_TRANSACTION = ["date", "kind", "asset", "shares", "price", "fee", "amount", "currency", "assumed"]
_POSITION = ["date", "asset", "shares", "value", "weight", "price", "currency"]


@dataclass(frozen=True, eq=False, repr=False)
class Account:
    """The transactions and positions of one or more accounts. `read_account` makes one.

    It keeps no account number.

    Attributes:
        notes: What was read from each file, and what was made of it.
        later_names: For a ticker that changed, the one that took its place.

    Examples:
        >>> trades = pd.DataFrame(
        ...     {"date": ["2024-01-02"], "action": "buy", "symbol": "A", "quantity": 5, "price": 8}
        ... )
        >>> account = sr.read_account(trades)
        >>> account
        <Account: 1 transaction, 2024-01-02 to 2024-01-02>
        >>> account.symbols
        ('A',)
    """

    movements: pd.DataFrame
    """The transactions, with all that the book needs and where each was read."""
    holdings: pd.DataFrame
    """The positions, likewise."""
    notes: tuple[str, ...] = ()
    later_names: Mapping[str, str] = field(default_factory=dict)
    headings: Mapping[str, str] = field(default_factory=dict)
    """The heading under which each measure of the positions stood."""
    unread: Mapping[str, str] = field(default_factory=dict)
    """For text that had no number beside it, the error to raise if it names an asset."""
    totals: pd.DataFrame = field(default_factory=lambda: conform({}, TOTALS))
    """The totals that the exports state."""
    questions: tuple[Question, ...] = ()
    """The doubts on which the reading took the proposal. An audit lists them, or asks."""
    accepted: bool = False
    """Whether the owner takes every proposal, the book's too."""
    answers: Mapping[str, str] = field(default_factory=dict)
    """The mapping file's answers, by their questions' keys."""
    readings: "Mapping[str, Mapping[str, Account]]" = field(default_factory=dict)
    """For a question on dates or numbers that read two ways, the account under each choice."""

    def __repr__(self) -> str:
        counts = {"transaction": len(self.movements), "position": len(self.holdings)}
        parts = [show_count(n, noun) for noun, n in counts.items() if n]
        span = [" to ".join(map(show_date, self.span))] if self.span else []
        return f"<Account: {', '.join(parts + span)}>"

    def _repr_html_(self) -> str:
        table = self.transactions if len(self.movements) else self.positions
        return notebook_view(repr(self).strip("<>"), table.map(_in_full), self.notes)

    @property
    def transactions(self) -> pd.DataFrame:
        """A row for each transaction, oldest first.

        `kind` is buy, sell, dividend, interest, fee, tax, deposit, withdrawal, transfer (of
        shares), split, merger, option, exchange, sweep or ignore. `shares` and `amount` are above
        0 for what came into the account, and `amount` is net of `fee`.

        `assumed` marks the rows that a proposal added or interpreted. If proposals are accepted,
        an export that begins in the middle gets rows for what it began with. An audit works those
        out anew, since prices can list splits that the export does not.
        """
        rows = self.movements
        if self.accepted and len(rows) and not len(self.holdings):
            rows = stack([_opening_rows(rows), rows])
        return rows[_TRANSACTION].astype({"kind": str, "asset": str, "currency": str})

    @property
    def positions(self) -> pd.DataFrame:
        """A row for each position of each statement. A wide table's cells are under `number`."""
        held = self.holdings[self.holdings["asset"] != ""]
        held = held.astype({"asset": str, "currency": str})
        return held[[*_POSITION, "number"]].dropna(axis=1, how="all").reset_index(drop=True)

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        """Every asset that was held, by its latest ticker, or else by its ISIN or name."""
        tables = [self.movements.query("shares != 0")] if len(self.movements) else []
        tables += [self.holdings] if len(self.holdings) else []
        names = {
            self.later_names.get(name, name) for rows in tables for name in rows["asset"].unique()
        }
        return tuple(sorted(names - {CASH, ""}))

    @cached_property
    def currencies(self) -> tuple[str, ...]:
        """Every currency that the files name, the account's own first."""
        tables = [rows for rows in (self.movements, self.holdings) if len(rows)]
        columns = [rows[key] for rows in tables for key in ("currency", "price_currency")]
        if len(self.movements):
            columns.insert(0, self.movements["currency"][self.movements["kind"] == "deposit"])
        codes = (code for column in columns for code in _commonest_first(column))
        return tuple(dict.fromkeys(filter(None, codes)))

    @cached_property
    def span(self) -> tuple[pd.Timestamp, pd.Timestamp] | None:
        """The first date and the last, or None if nothing is dated."""
        columns = (rows["date"].dropna() for rows in (self.movements, self.holdings) if len(rows))
        ends = [end for dates in columns if len(dates) for end in (dates.min(), dates.max())]
        ends = [end.tz_localize(None) for end in ends]
        return (min(ends), max(ends)) if ends else None

    def check_unread(self, market: Market) -> None:
        """Only the market can tell a position with no readable amount from a remark.

        Args:
            market: The prices that the positions are to be matched with.
        """
        find = asset_finder(market)
        for name, message in self.unread.items():
            if find(name) >= 0 or name.casefold() == CASH:
                raise InputError(message)


def _opening_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """The least shares and cash without which the rows alone would end below 0."""

    def lacking(own: pd.DataFrame, key: str, measure: str, slack: float) -> pd.DataFrame:
        days = own.groupby(["owner", key, "date"], observed=True)[measure].sum()
        held = days.groupby(["owner", key], observed=True).cumsum()
        ends = held.groupby(["owner", key], observed=True).agg(["min", "last"])
        return (-ends["min"][ends["last"] < -slack]).rename(measure).reset_index()

    borrowed = rows[rows["borrowed"]]
    funded = set(rows["owner"][of_kind(rows, "deposit", "withdrawal")])
    funded -= set(borrowed["owner"][of_kind(borrowed, "interest")])
    shorted = borrowed["asset"][borrowed["shares"] != 0]
    cash = lacking(rows[rows["owner"].isin(funded)], "currency", "amount", 1.0)
    shares = lacking(rows[~rows["asset"].isin(shorted)], "asset", "shares", 0.01)
    parts = cash.assign(kind="deposit"), shares.assign(kind="transfer")
    start = {"date": rows["date"].min(), "assumed": True}
    return stack([conform(part.assign(**start), TRANSACTIONS) for part in parts])


def _commonest_first(words: "pd.Series[str]") -> list[str]:
    return [word for _, word in sorted((-n, str(w)) for w, n in words.value_counts().items() if n)]


def _in_full(cell: object) -> str:
    """Money keeps its cents, which the usual four digits would cut."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:,.10g}"
    return show_date(cell)
