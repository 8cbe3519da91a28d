"""From an account and its prices to statements, or else to all of its open questions at once."""

from dataclasses import replace

import numpy as np

from sansregret.accounts.account import Account
from sansregret.accounts.book import balances
from sansregret.accounts.book.keeping import in_the_market, keep_book
from sansregret.accounts.book.prices import trade_prices
from sansregret.accounts.book.prices.adjusted_closes import ask_about_adjusted_closes
from sansregret.accounts.book.prices.far_prices import misfit
from sansregret.accounts.book.prices.own_rates import with_own_rates
from sansregret.accounts.book.rows import as_booked
from sansregret.accounts.findings import Findings
from sansregret.accounts.positions.dated import from_positions
from sansregret.accounts.questions import Doubts
from sansregret.accounts.statements import Statements, from_book
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.calendar import When
from sansregret.market.currencies import Rates

_CLOSE_FIT = 0.05  # trades lie this near their closes on average, if they are read rightly


def follow(
    account: Account,
    market: Market | None,
    currency: str | None,
    rates: Rates,
    *,
    span: tuple[When | None, When | None],
    units: str | None,
    tolerance: float,
    value: float | None,
) -> Statements:
    """`value` is the broker's total at the end."""
    start, end = span
    findings = Findings(Doubts(account.answers))
    if not len(account.movements):
        statements, valuation = from_positions(
            account, market, units, span, currency, rates, findings, value
        )
        highest = 0.0
    else:
        if market is None:
            market = _without_prices(account, findings)
        rates = with_own_rates(rates, account, market, currency, findings)
        account = _as_the_prices_fit(account, market, currency, rates)
        book = keep_book(
            account,
            market,
            currency,
            rates,
            findings,
            end=end,
            units=units,
            tolerance=tolerance,
            skip_early=start is not None,
        )
        statements, valuation, highest = from_book(book, start), book.valuation, book.values.max()
        first = valuation.market.n_periods - statements.market.n_periods
        ask_about_adjusted_closes(book, first, findings)
        if value is not None:
            booked = book.final_value if end is None else book.values[-1]
            balances.check_value(value, booked, valuation, findings)
    statements = statements.never_delisted()
    return replace(
        statements,
        assumptions=findings.settle(account, valuation, highest),
        checks=tuple(findings.checks),
        notes=tuple(dict.fromkeys([*findings.notes, *statements.notes])),
    )


def _as_the_prices_fit(
    account: Account, market: Market, currency: str | None, rates: Rates
) -> Account:
    """Of dates or numbers that read two ways, propose the only reading that fits the closes."""
    for question in account.questions:
        readings = account.readings.get(question.key, {})
        misfits = {
            choice: _misfit(reading, market, currency, rates)
            for choice, reading in readings.items()
        }
        if len(misfits) < 2:
            continue
        best, second, *_ = sorted(misfits, key=misfits.__getitem__)
        if misfits[best] < min(_CLOSE_FIT, misfits[second] / 3) and misfits[second] > 0.01:
            text = f"{question.text} Only under the proposal do the trades fit the closes."
            proposed = replace(question, text=text, proposal=best)
            fitting = _as_the_prices_fit(readings[best], market, currency, rates)
            questions = (proposed, *fitting.questions)
            return replace(fitting, questions=questions, accepted=account.accepted)
    return account


def _misfit(account: Account, market: Market, currency: str | None, rates: Rates) -> float:
    rows = as_booked(account.movements)
    try:
        rows, _, valuation = in_the_market(account, rows, account.holdings, market, currency, rates)
    except InputError:
        return np.inf
    return float(np.nan_to_num(misfit(rows, valuation), nan=np.inf))


def _without_prices(account: Account, findings: Findings) -> Market:
    findings.ask(
        trade_prices.NO_PRICES,
        "No prices were given. The command `sansregret prices --for` downloads them. Without them "
        "an audit can count the money, but not judge the decisions.",
        {"trades": "Value each asset at the prices of your own trades."},
        "trades",
        None,
    )
    return trade_prices.market_of_cash(account)
