"""`audit`: from an account and its prices to an `Audit`."""

from collections.abc import Iterable
from dataclasses import replace
from math import isfinite
from typing import Any

from sansregret.accounts import Account
from sansregret.accounts.book.prices.far_prices import PRICE_TOLERANCE
from sansregret.accounts.following import follow
from sansregret.accounts.importers.exports import Exports, read_provisionally
from sansregret.accounts.valuing.position_units import UNITS
from sansregret.accounts.valuing.securities import asset_finder
from sansregret.accounts.valuing.valuation import rates_for, value_in
from sansregret.auditing.audit import Audit
from sansregret.display import discreetly
from sansregret.engine import Fee, Replay, Strategy, fees_for, simulate
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.calendar import When
from sansregret.parameters import look_up
from sansregret.run.baseline import baseline_for
from sansregret.run.result import require_market
from sansregret.strategies import parse


def audit(
    weights: "Account | Exports",
    market: Market | None = None,
    fee: Fee | None = None,
    *,
    units: str | None = None,
    start: When | None = None,
    end: When | None = None,
    benchmark: Any = None,
    assets: Iterable[str] | None = None,
    currency: str | None = None,
    rates: Any = None,
    price_tolerance: float = PRICE_TOLERANCE,
    accept: bool = False,
    value: float | None = None,
) -> Audit:
    """What did this account earn, and what simple change would have beaten it?

    With transactions, a book of shares and cash is kept at the market's quoted closes. Otherwise
    the audit follows the dated positions: it starts at the first, and one dated on a closed day
    uses the close before. It sells nothing by itself, whatever prices are missing.

    Whatever is in doubt is raised as `OpenQuestions`, all at once. Doubts that together could not
    move the result by 1% of the account are listed in `assumptions` instead.

    Args:
        weights: What was held: a frame with a row for each statement and a column for each
            asset, or any account that `read_account` returns or takes.
        market: The prices. Dated positions with both shares and values can do without.
        fee: On each unit of value traded. By default, what the account's commissions come to.
        units: Of positions: "fractions", "percent", "values" or "shares". Only a table with a
            column for each asset needs it, and only for the last two. Weights that sum below 1
            leave cash.
        start: The date to audit from. The account's value then counts as paid in.
        end: The date to audit to. Later prices still serve to roll later positions back.
        benchmark: Where else the same deposits could have gone: an asset's name, a series of
            prices, a market of one asset, a run or a strategy. By default, the index that
            `sansregret prices` marked in the prices, if any.
        assets: The candidates for swaps, beside all that was held. By default, the whole market.
        currency: To value everything in. By default, the account's own.
        rates: Exchange rates, as a file or a frame: the ECB's history, or a column for each pair.
        price_tolerance: How far a trade's price may lie outside that day's close and the one
            before: 0.3 is 30%.
        accept: Take the proposal of every question that has one.
        value: The total that the broker shows at the end, to check the book against.

    Examples:
        >>> prices = pd.DataFrame({"A": [1, 0.5, 0.2], "B": [1, 2, 3], "flat": [1, 1, 1]})
        >>> weights = pd.DataFrame({"A": [0.5], "flat": [0.5]})
        >>> result = sr.audit(weights, sr.Market.from_prices(prices))
        >>> result.changes(1)[["from", "to", "after_fees"]].round(6).values.tolist()
        [['A', 'B', 2.0]]
    """
    account = weights if isinstance(weights, Account) else read_provisionally(weights)
    units = units and look_up(units, UNITS, "`units`")
    if not price_tolerance > 0:
        raise InputError(f"`price_tolerance` must be above 0, not {price_tolerance}.")
    if value is not None and not isfinite(value):
        raise InputError(f"`value` must be a sum of money, not {value}.")
    if market is not None:
        market = require_market(market)
        market = replace(market, name=discreetly(market.name))  # an export can pass for prices
    rates = rates_for(rates, market)
    statements = follow(
        replace(account, accepted=True) if accept else account,
        market,
        currency,
        rates,
        span=(start, end),
        units=units,
        tolerance=price_tolerance,
        value=value,
    )

    if benchmark is None:
        benchmark = statements.market.identifiers.get("benchmark")
    if isinstance(benchmark, str) and (column := asset_finder(statements.market)(benchmark)) >= 0:
        benchmark = statements.market.select(statements.market.assets[column])
    elif isinstance(benchmark, str):
        benchmark = _strategy_named(benchmark, statements.market)
    elif isinstance(benchmark, Market) and statements.currency:
        benchmark = value_in(benchmark, statements.currency, rates).market
    if assets is not None:
        statements = statements.among(assets)
    market, real = statements.market, statements.cashflows
    fees = fees_for((real.fee if real else 0.0) if fee is None else fee, market.assets, market.cash)
    baseline = None if benchmark is None else baseline_for(benchmark, market, fees)
    return Audit(
        "portfolio",
        market,
        fees,
        simulate(Replay(statements.fractions, statements.closes), statements.tradable_market, fees),
        benchmark=baseline and baseline._replace(name=discreetly(baseline.name)),
        followed=statements,
        account_notes=account.notes,
    )


def _strategy_named(benchmark: str, market: Market) -> Strategy:
    try:
        return parse(benchmark)
    except InputError as error:
        raise InputError(
            f"There is no asset '{benchmark}' in {market.name} to take as the `benchmark`. Add its "
            f"prices, or name another. It can be a strategy too: {error}"
        ) from None
