"""The contract that every on-line strategy must keep, built in or yours."""

import io
import pickle
import warnings
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sansregret.engine import Strategy
from sansregret.engine.limits import Limits
from sansregret.engine.strategy import family, is_own
from sansregret.engine.terms import Terms
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.resumable import resume, snapshot_of
from sansregret.run.live import Live
from sansregret.run.result import Run, backtest
from sansregret.storage import format2
from sansregret.strategies import Spec, parse

FEE = 0.002
ROUNDING = 1e-6  # how far two runs may part when only the order of their sums differs


class ContractError(AssertionError):
    """A strategy broke the contract. The message says how, and on which market."""


def check_strategy(
    strategy: Spec,
    n_assets: int = 5,
    n_periods: int = 80,
    seed: int = 0,
    *,
    features: Iterable[str] = (),
) -> None:
    """Run a strategy on calm and nasty markets, and raise if it breaks the contract.

    Weights stay on the simplex, and halted positions stay frozen. A shorter history gives the same
    beginning, and assets that have not listed yet change nothing. `Live` equals `backtest`, and
    resumes exactly when saved, pickled or copied. The strategy and its inputs are untouched. For a
    built-in rule, the order of the columns changes nothing. The last market combines two calendars,
    listings and an index's members with a lag, limits, `rebalance` and `band`. It warns if your
    rule keeps the stand-ins for the time before a listing.

    Args:
        strategy: The strategy, or its spec.
        n_assets: How many the markets have.
        n_periods: How many the markets have.
        seed: What the markets are drawn from.
        features: The names of features by asset that a plain Python rule reads, beside "volume".

    Examples:
        >>> sr.check_strategy("olmar:window=3")
    """
    rule, rng = parse(strategy), np.random.default_rng(seed)
    states = [name for part in family(rule) for name in part.reads_features]
    for market, terms in _trials(n_assets, n_periods, rng):
        shape = market.tradable.shape
        values = {name: rng.lognormal(size=shape) for name in ("volume", *features)}
        values |= {name: rng.integers(1, 4, shape[0]).astype(float) for name in states}
        if market.dates is None:  # as for `Live.update`, which is first called at the second close
            for table in values.values():
                table[0] = np.nan
        try:
            broken = next(_breaches(rule, replace(market, features=values, jumps=()), terms), None)
        except Exception as error:
            raise ContractError(f"On the {market.name} market, {rule} failed: {error}") from error
        if broken:
            raise ContractError(
                f"On the {market.name} market, {rule} broke the contract: {broken}."
            )


def _trials(n: int, periods: int, rng: np.random.Generator) -> Iterator[tuple[Market, Terms]]:
    for market in _markets(n, periods, rng):
        yield market, Terms()
    prices = _on_two_calendars(n, max(periods // 2, 8), rng)
    members = pd.DataFrame(rng.random(prices.shape) < 0.8, prices.index, prices.columns)[::10]
    members["0"] = True
    index = Market.from_prices(prices, max_gap=4, name="late and limited").with_members(members)
    limits = Limits(max_weight=max(0.6, 1 / n), max_turnover=0.5)
    yield index, Terms(limits, lag=2, rebalance="week", band=0.02)


def _markets(n: int, periods: int, rng: np.random.Generator) -> Iterator[Market]:
    calm = np.exp(rng.normal(0, 0.02, (periods, n)))
    yield Market.from_relatives(calm, name="calm")
    yield Market.from_relatives(10 ** rng.uniform(-6, 6, calm.shape), name="wild")
    flat = calm.copy()
    flat[:, 0], flat[:, -1], flat[::7] = 1.0, flat[:, n // 2], 1.0
    yield Market.from_relatives(flat, name="constant and duplicate")
    yield Market.from_relatives(np.where(rng.random(calm.shape) < 0.1, 0.0, calm), name="wiped-out")
    paths = np.vstack([np.ones(n), calm.cumprod(axis=0)])
    prices = np.where(rng.random(paths.shape) < 0.15, np.nan, paths)
    prices[: periods // 4, 0], prices[periods // 2 :, n // 2] = np.nan, np.nan
    prices[3 * periods // 4 :, -1] = 0.0
    prices[periods // 3] = 1.0
    yield Market.from_prices(prices, max_gap=2, name="absent and bankrupt")
    yield Market.from_prices(_coming_and_going(paths, rng), name="changing")


def _coming_and_going(paths: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Prices with random listings, halts and delistings, on an uneven calendar."""
    (rows, n), prices = paths.shape, paths.copy()
    for column in rng.permutation(n)[(n + 3) // 4 :]:
        listing, halt = rng.integers(rows, size=2)
        if rng.random() < 0.7:
            prices[: listing * 2 // 3, column] = np.nan
        prices[halt : halt + rng.choice([1, 3, 8, rows]), column] = np.nan
    days = rng.choice([1, 3, 7, 14], rows).cumsum()
    return pd.DataFrame(prices, pd.Timestamp("2020-01-07") + pd.to_timedelta(days - days[0], "D"))


def _on_two_calendars(n: int, periods: int, rng: np.random.Generator) -> pd.DataFrame:
    """A coin, beside stocks that rest on weekends, and that list, halt and leave."""
    prices = _coming_and_going(rng.lognormal(0, 0.02, (periods + 1, n)).cumprod(axis=0), rng)
    days = pd.date_range("2020-01-07", periods=periods + 1)
    prices = prices.set_axis(days).rename(columns=str)
    prices.loc[days.day_of_week > 4] = np.nan
    prices["0"] = rng.lognormal(0, 0.02, periods + 1).cumprod()
    return prices


def _breaches(rule: Strategy, market: Market, terms: Terms) -> Iterator[str]:
    before, weights_on = pickle.dumps(rule), partial(_weights, rule, terms)
    run = backtest(rule, market, FEE, **vars(terms))
    weights = run.record.weights
    invested = np.logical_or.accumulate(weights.any(axis=1))
    if not ((weights >= 0).all() and np.allclose(weights.sum(axis=1), invested, rtol=0, atol=1e-9)):
        yield "its weights left the simplex"
    if market.dates is not None and _traded_in_a_halt(run):
        yield "it traded an asset that was halted"
    if pickle.dumps(rule) != before:
        yield "running it changed the strategy object"
    if not np.array_equal(weights_on(market), weights):
        yield "two runs differ, so seed any randomness in start()"
    cut = 2 * market.n_periods // 3
    if not np.array_equal(weights_on(market.between(0, cut)), weights[: cut + 1]):
        yield "a shorter history gave another beginning"
    yield from _live_breaches(rule, run, terms)
    if market.dates is not None:
        yield from _universe_breaches(rule, run, terms)
        for note in run.record.notes:
            warnings.warn(f"{rule}: {note}", stacklevel=3)


def _weights(rule: Strategy, terms: Terms, market: Market) -> np.ndarray:
    return backtest(rule, market, FEE, **vars(terms)).record.weights


def _traded_in_a_halt(run: Run) -> bool:
    halted = (run.market.listed & ~run.market.tradable)[:-1]
    return bool(np.abs(run.trades.to_numpy()[halted]).max(initial=0.0) > 1e-12)


def _universe_breaches(rule: Strategy, run: Run, terms: Terms) -> Iterator[str]:
    market, weights, parts = run.market, run.record.weights, family(rule)
    if any(getattr(part, "weights", None) is not None for part in parts):
        return  # constant weights are given column by column
    listings = np.where(market.listed.any(axis=0), market.listed.argmax(axis=0), len(weights))
    for close in np.unique(listings[listings > 1]):
        known = listings < close
        try:
            narrow = market.select(market.columns[known]).between(0, int(close) - 1)
            early = _weights(rule, terms, narrow)
        except InputError:  # the limits, or a user's rule, need the assets that were left out
            continue
        if not np.array_equal(early, weights[:close, known]):
            yield f"an asset that lists at close {close} changed the weights before that"
    if not any(part.chaotic or part._minds_order or is_own(part) for part in parts):
        reverse = _weights(rule, terms, market.select(market.assets[::-1]))[:, ::-1]
        if not np.allclose(reverse, weights, rtol=0, atol=ROUNDING):
            yield "the order of the columns changed its weights"


def _live_breaches(rule: Strategy, run: Run, terms: Terms) -> Iterator[str]:
    market, periods = run.market, run.market.n_periods
    resumptions = {periods // 4: _saved, periods // 2: _pickled, 3 * periods // 4: _copied}
    live = Live(
        rule, market.assets, FEE, tradable=market.tradable[0], max_gap=market.max_gap, **vars(terms)
    )
    how = "a"
    for close in range(periods + 1):
        if close in resumptions:
            live, how = resumptions[close](live), "a saved, pickled or copied"
        if not _feed(live, market, close):
            yield "it changed its input"
        same_weights = np.array_equal(live.weights, run.record.weights[close])
        if not same_weights or live.log_wealth != run.record.log_wealth[close]:
            yield f"{how} Live differs from backtest at close {close}"


def _feed(live: Live, market: Market, close: int) -> bool:
    """Give it one close, and say whether what it was given is untouched."""
    features = {name: values[close] for name, values in market.features.items()}
    if market.dates is not None and market.prices is not None:
        prices = dict(zip(market.assets, market.prices[close], strict=True))
        members = None if market.priced is None else market.columns[market.tradable[close]]
        live.observe(market.dates[close], prices, features, members=members)
    elif close:
        given = market.relatives[close - 1].copy()
        live.update(given, market.tradable[close], features)
        return np.array_equal(given, market.relatives[close - 1])
    return True


def _copied(live: Live) -> Any:
    return deepcopy(live)


def _pickled(live: Live) -> Any:
    return pickle.loads(pickle.dumps(live))


def _saved(live: Live) -> Any:
    file = io.BytesIO()
    format2.write(file, "Live", snapshot_of(live))
    number, kind, snapshot = format2.read(file, allow_code=True)
    return resume(number, kind, *snapshot)
