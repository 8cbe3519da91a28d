"""`Account`: what was read from an owner's exports."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from sansregret.accounts.book.keeping import keep_book
from sansregret.accounts.book.prices.own_rates import with_own_rates
from sansregret.accounts.book.prices.trade_prices import market_of_cash
from sansregret.accounts.findings import Findings
from sansregret.accounts.questions import Doubts
from sansregret.accounts.records import Records
from sansregret.accounts.schema import CASH, stack
from sansregret.display import notebook_view, show_count, show_date
from sansregret.errors import InputError
from sansregret.market.currencies import Rates

_TRANSACTION = ["date", "kind", "asset", "shares", "price", "fee", "amount", "currency", "assumed"]
_POSITION = ["date", "asset", "shares", "value", "weight", "price", "currency"]


@dataclass(frozen=True, eq=False, repr=False)
class Account(Records):
    """The transactions and positions of one or more accounts. `read_account` makes one.

    It keeps no account number.

    Attributes:
        notes: What was read from each file, and what was made of it.
        later_names: For a ticker that changed, the one that took its place.
        currencies: Every currency that the files name, the account's own first.
        span: The first date and the last, or None if nothing is dated.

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
        an export that begins in the middle gets rows for what it began with: those of an audit
        without prices. Prices can list splits that the export does not, and so change them.
        """
        rows = self.movements[_TRANSACTION]
        if self.accepted and len(rows):
            rows = stack([self._opening_rows[_TRANSACTION], rows])
        return rows.astype({"kind": str, "asset": str, "currency": str})

    @property
    def positions(self) -> pd.DataFrame:
        """A row for each position of each statement. A wide table's cells are under `number`."""
        held = self.holdings[self.holdings["asset"] != ""]
        held = held.astype({"asset": str, "currency": str})
        return held[[*_POSITION, "number"]].dropna(axis=1, how="all").reset_index(drop=True)

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        """Every asset that was held, by its latest ticker, or else by its ISIN or name."""
        of_holdings = "shares != 0 or dividend_shares > 0"
        tables = [self.movements.query(of_holdings)] if len(self.movements) else []
        tables += [self.holdings] if len(self.holdings) else []
        names = {
            self.later_names.get(name, name) for rows in tables for name in rows["asset"].unique()
        }
        return tuple(sorted(names - {CASH, ""}))

    @cached_property
    def _opening_rows(self) -> pd.DataFrame:
        findings, market = Findings(Doubts(self.answers)), market_of_cash(self)
        try:
            rates = with_own_rates(Rates(), self, market, None, findings)
            added = keep_book(self, market, None, rates, findings).rows[len(self.movements) :]
        except InputError:  # as for want of exchange rates, which the audit will ask for
            return self.movements[:0]
        return added[added["opening"]]


def _in_full(cell: object) -> str:
    """Money keeps its cents, which the usual four digits would cut."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:,.10g}"
    return show_date(cell)
