"""`Records`: the rows that were read from an owner's exports, and the owner's answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from sansregret.accounts.questions import Question
from sansregret.accounts.schema import CASH, POSITIONS, TOTALS, conform
from sansregret.accounts.valuing.securities import asset_finder
from sansregret.errors import InputError
from sansregret.market import Market


@dataclass(frozen=True, eq=False, repr=False)
class Records:
    """All that the book needs of an account."""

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
    stated_options: pd.DataFrame = field(default_factory=lambda: conform({}, POSITIONS))
    """The options among the positions, which `holdings` leave out."""
    totals: pd.DataFrame = field(default_factory=lambda: conform({}, TOTALS))
    """The totals that the exports state."""
    questions: tuple[Question, ...] = ()
    """The doubts on which the reading took the proposal. An audit lists them, or asks."""
    accepted: bool = False
    """Whether the owner takes every proposal, the book's too."""
    answers: Mapping[str, str] = field(default_factory=dict)
    """The mapping file's answers, by their questions' keys."""

    @cached_property
    def currencies(self) -> tuple[str, ...]:
        """Every currency that the files name, the account's own first."""
        tables = [rows for rows in (self.movements, self.holdings) if len(rows)]
        columns = [rows[key] for rows in tables for key in ("currency", "price_currency")]
        if len(self.movements):
            columns.insert(0, self.movements["currency"][self.movements["kind"] == "deposit"])
            columns.append(self.movements["fee_currency"])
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
        """Only the market can tell a position with no readable amount from a remark."""
        find = asset_finder(market)
        for name, message in self.unread.items():
            if find(name) >= 0 or name.casefold() == CASH:
                raise InputError(message)


def _commonest_first(words: "pd.Series[str]") -> list[str]:
    return [word for _, word in sorted((-n, str(w)) for w, n in words.value_counts().items() if n)]
