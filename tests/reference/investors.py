"""Invented investors in invented markets, to count the audit's false alarms and true finds.

Every asset is a fair bet: its expected relative is 1, as is that of cash. So an investor who cannot
see the future has no habit to find. `scripts/habit_trials.py` runs the full table.
"""

import numpy as np
import pandas as pd

import sansregret as sr
from reference import savers
from sansregret.auditing.review import AuditReview
from sansregret.engine import Replay

MARKETS = ["fat tails", "rare crashes", "rare leaps", "clustered", "irregular dates"]
INVESTORS = ["random", "chases winners", "sells winners"]
HELD = 8


def fair_market(kind, statements, rng):
    """Of 20 to 36 stocks. Statements are 30 days apart, or closer to fit into ten years."""
    shape, gap = (statements, rng.integers(20, 37)), min(30, max(3650 // statements, 1))
    gaps = rng.geometric(1 / gap, statements) if kind == "irregular dates" else [gap] * statements
    years = np.array(gaps)[:, None] / 365
    volatility = rng.uniform(0.2, 0.4, shape[1]) * np.sqrt(years)
    if kind == "clustered":
        storms = pd.Series(rng.normal(0, 1, statements + 100)).ewm(alpha=0.1).mean()
        volatility = volatility * np.exp(2 * storms.to_numpy()[100:, None])
    # Student's t with four degrees of freedom, partly shared by all stocks.
    shocks = 0.6 * rng.standard_t(4, shape) + 0.35 * rng.standard_t(4, (statements, 1))
    returns = (volatility * shocks).clip(-0.9, 0.9)
    if kind.startswith("rare"):
        size = (0.4 if kind == "rare leaps" else -0.4) * np.sqrt(gap / 30)
        returns = size * ((rng.random(shape) < 0.025) - 0.025) / 0.975 + 0.05 * returns
    dates = pd.Timestamp("2000-01-03") + pd.to_timedelta(np.cumsum([0, *gaps]), "D")
    prices = np.vstack([np.ones(shape[1]), (1 + returns).cumprod(axis=0)])
    frame = pd.DataFrame(prices, dates).add_prefix("s")
    return sr.Market.from_prices(frame, jumps="real").with_cash()


def invest(kind, market, rng):
    """Hold eight stocks, and replace one at each statement. Now and then, change the cash.

    The "bad seller" half the time sells the holding that will do best over six statements.
    """
    prices, last = market.prices[:, :-1], market.n_periods
    rows = np.arange(last + 1)
    past, future = prices / prices[(rows - 6).clip(0)], prices[(rows + 6).clip(0, last)] / prices
    sell, buy = rng.random((2, *prices.shape))
    if kind == "chases winners":
        sell, buy = -past, past
    elif kind == "sells winners":
        sell, buy = past, -past
    elif kind == "bad seller":
        sell = np.where(rng.random((last + 1, 1)) < 0.5, future, sell)
    shares, values = np.zeros(prices.shape[1]), np.zeros(prices.shape)
    shares[rng.permutation(len(shares))[:HELD]] = 1.0
    values[0] = shares
    for k in rows[1:]:
        out = np.where(shares > 0, sell[k], -np.inf).argmax()
        new = np.where(shares > 0, -np.inf, buy[k]).argmax()
        shares[new], shares[out] = shares[out] * prices[k, out] / prices[k, new], 0.0
        values[k] = shares * prices[k]
    spells = np.cumsum(rng.random(last + 1) < 0.2)
    cash = rng.uniform(0, 0.3, last + 2)[spells, None]
    return np.hstack([(1 - cash) * values / values.sum(axis=1, keepdims=True), cash])


def follow(weights, market):
    return sr.backtest(Replay(weights), market)


def alarms(run, pairs=10):
    """Whether the habits, the timing and the swaps each have a finding at the 5% level."""
    p_values = run.habits()["p_value"].min(), run.timing(pairs)["p_value"].min(), run.regret.p_value
    return np.array(p_values) < 0.05


def findings(audit):
    """Whether an audit has a p below 0.05 among its habits, its pairs, and its selling of gains."""
    review = AuditReview(audit)
    habits = any(verdict.p_value < 0.05 for verdict in review.verdicts)
    return np.array(
        [habits, (review.timing["p_value"] < 0.05).any(), audit.disposition.p_value < 0.05]
    )


def ordinary(kind, seed):
    """One of `savers.KINDS`, over ten years of one of MARKETS, with a close every 14 days.

    Every stock is expected to earn 8% a year. So cash costs money, but no choice or timing does.
    """
    rng = np.random.default_rng([seed, list(savers.KINDS).index(kind)])
    market = fair_market(MARKETS[seed % len(MARKETS)], 260, rng)
    premium = 1.08 ** (np.diff(market.dates) / np.timedelta64(365, "D"))
    prices = savers.with_index(market.relatives[:, :-1] * premium[:, None], market.dates)
    return savers.audited(kind, prices, rng)


def unskilled(market_kind, investor, statements, seed):
    rng = np.random.default_rng([seed, statements, MARKETS.index(market_kind)])
    market = fair_market(market_kind, statements, rng)
    return follow(invest(investor, market, rng), market)


def all_in_cash(statements, seed, assets=10):
    """Beside fair assets, each with a 2.5% chance of losing 40% in a period."""
    crashes = np.random.default_rng([seed, statements]).random((statements, assets)) < 0.025
    market = sr.Market.from_relatives(np.where(crashes, 0.6, 0.985 / 0.975)).with_cash()
    return follow(np.tile(np.eye(assets + 1)[-1], (statements + 1, 1)), market)


def bad_seller(seed):
    rng = np.random.default_rng(seed)
    market = fair_market("fat tails", 120, rng)
    return follow(invest("bad seller", market, rng), market)


def bad_timer(months, seed):
    """A run of 60 real months, and its pair: in 80% of them, 30% is in the worse of the two."""
    rng = np.random.default_rng(seed)
    start = rng.integers(months.n_periods - 60)
    market = months.between(start, start + 60).select(rng.permutation(months.assets)[:HELD])
    worse = np.append(market.relatives[:, :2].argmin(axis=1), 0)
    weights = np.zeros((61, HELD))
    weights[np.arange(61), np.where(rng.random(61) < 0.8, worse, 1 - worse)] = 0.3
    weights[:, 2:] = 0.7 * rng.dirichlet(np.full(HELD - 2, 5), 61)
    return follow(weights, market), set(market.assets[:2])
