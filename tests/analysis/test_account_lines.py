"""The attribution of transactions, against a shadow account that is kept in plain Python."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import sansregret as sr
from sansregret.auditing.review import AuditReview

DAYS = pd.bdate_range("2023-01-02", periods=80)
STOCKS = ["A", "B", "C"]


class Shadow:
    """An account, and for each line the units of the index that its sums would have bought."""

    def __init__(self, prices):
        self.prices, self.rows, self.cash = prices, [], 0.0
        self.shares, self.units, self.income = Counter(), Counter(), Counter()

    def put(self, day, line, amount):
        self.units[line] += amount / self.prices["index"].iloc[day]

    def book(self, day, action, amount, line=None, **cells):
        """`amount` comes into the cash, out of `line`, or from outside if there is none."""
        self.rows.append({"date": DAYS[day], "action": action, "amount": amount, **cells})
        self.cash += amount
        if action != "interest":
            self.put(day, "cash", amount)
        if line is not None:
            self.put(day, line, -amount - cells.get("fee", 0))
            self.put(day, "fees", cells.get("fee", 0))

    def trade(self, day, stock, count, price):
        self.shares[stock] += count
        cells = {"symbol": stock, "quantity": abs(count), "price": price}
        self.book(day, "buy" if count > 0 else "sell", -count * price - 2, stock, fee=2, **cells)

    def restart(self, day):
        """All that is held counts as put in at this close."""
        self.units.clear()
        self.income.clear()
        self.put(day, "cash", self.cash)
        for stock, count in self.shares.items():
            self.put(day, stock, count * self.prices[stock].iloc[day])

    def lines(self):
        last = self.prices.iloc[-1]
        values = Counter({stock: count * last[stock] for stock, count in self.shares.items()})
        values["cash"] = self.cash
        return {
            line: values[line] - self.units[line] * last["index"]
            for line in [*STOCKS, "cash", "fees", "taxes"]
        }


def random_history(seed, restart=None):
    rng = np.random.default_rng(seed)
    moves = rng.lognormal(0.001, 0.02, (len(DAYS), 4))
    shadow = Shadow(pd.DataFrame(50 * moves.cumprod(axis=0), DAYS, [*STOCKS, "index"]))
    shadow.book(0, "deposit", 50_000)
    for day in range(len(DAYS)):
        stock, kind, amount = rng.choice(STOCKS), rng.integers(9), rng.uniform(1, 90)
        close, held = shadow.prices[stock].iloc[day], shadow.shares[stock]
        price = close * rng.uniform(0.99, 1.01)
        if kind < 2 or not held:
            shadow.trade(day, stock, int(rng.integers(1, 20)), price)
        elif kind == 2:
            shadow.trade(day, stock, -int(rng.choice([held, 1])), price)
        elif kind == 3:
            shadow.book(day, "dividend", amount / 10, stock, symbol=stock)
            shadow.income[stock] += amount / 10
        elif kind == 4:
            shadow.book(day, *[("deposit", 20 * amount), ("withdrawal", -amount)][day % 2])
        elif kind == 5:
            shadow.book(day, "interest", amount)
        elif kind == 6:
            shadow.book(day, "fee", -amount, "fees")
        elif kind == 7:
            shadow.book(day, "tax", -amount, "taxes")
        else:
            shadow.rows.append(
                {"date": DAYS[day], "action": "transfer", "symbol": stock, "quantity": 3}
            )
            shadow.shares[stock] += 3
            shadow.put(day, stock, 3 * close)
        if day == restart:
            shadow.restart(day)
    return shadow


@pytest.mark.parametrize("seed", range(8))
def test_the_lines_add_up_to_the_gap_and_match_the_shadow_account(seed):
    restart = 30 if seed % 2 else None
    shadow = random_history(seed, restart)
    market, start = sr.Market.from_prices(shadow.prices), restart and DAYS[restart]
    result = sr.audit(pd.DataFrame(shadow.rows), market, benchmark="index", start=start)
    found, money, table = result.attribution, result.money, result.holdings
    assert found.total == pytest.approx(money.value - money.benchmark_value, abs=1e-6)
    assert found.lines.to_dict() == pytest.approx(shadow.lines() | {"other": 0}, abs=1e-6)
    assert table["shares"].to_dict() == pytest.approx(dict(shadow.shares))
    assert table["income"].to_dict() == pytest.approx({s: shadow.income[s] for s in STOCKS})
    assert table["value"].sum() + shadow.cash == pytest.approx(money.value)
    assert AuditReview(result).history("A").line.iloc[-1] == pytest.approx(found.holdings["A"])


def test_with_no_benchmark_the_lines_are_plain_gains():
    shadow = random_history(0)
    result = sr.audit(pd.DataFrame(shadow.rows), sr.Market.from_prices(shadow.prices))
    found, money = result.attribution, result.money
    assert money.benchmark_value is AuditReview(result).benchmark is found.benchmark is None
    assert (found.total, found.cash, found.fees, found.taxes) == pytest.approx(
        (money.gain, money.interest, -money.fees, -money.taxes)
    )
    assert result.holdings["gain"].tolist() == pytest.approx(
        result.holdings["attribution"].tolist()
    )


def test_a_holding_abroad_has_a_part_that_is_the_currency():
    days = DAYS[:3]
    prices = pd.DataFrame({"date": days, "ticker": "A", "close": [10, 11, 12], "currency": "USD"})
    rows = [
        {"action": "deposit", "amount": 1000},
        {"action": "buy", "symbol": "A", "quantity": 100, "amount": -1000},
    ]
    result = sr.audit(
        pd.DataFrame(rows).assign(date=days[0], currency="EUR"),
        sr.Market.from_prices(prices),
        rates=pd.DataFrame({"date": days, "USDEUR": [1, 1, 0.9]}),
    )
    assert (result.attribution.total, result.attribution.currency) == pytest.approx((80, -120))


@pytest.mark.parametrize(
    ("held", "benchmark", "part"), [("US", "SPY", -10), ("EU", "SPY", 110), ("US", "EU", -120)]
)
def test_the_currency_is_what_a_fixed_rate_would_change_in_the_gap(held, benchmark, part):
    """The dollar falls by a tenth, which takes 120 off 1,000 in US, and 110 off 1,000 in SPY."""
    days = pd.to_datetime(["2024-01-15", "2024-02-15"])
    quotes = {"US": (12, "USD"), "SPY": (11, "USD"), "EU": (13, "EUR")}
    prices = pd.concat(
        pd.DataFrame({"date": days, "ticker": name, "close": [10, last], "currency": code})
        for name, (last, code) in quotes.items()
    )
    rates = pd.DataFrame({"date": days, "USDEUR": [1, 0.9]})
    market = sr.Market.from_prices(prices, currency="EUR", rates=rates)
    bought = {"action": "buy", "symbol": held, "quantity": 100, "amount": -1000, "currency": "EUR"}
    account = sr.audit(pd.DataFrame([bought]).assign(date=days[0]), market, benchmark=benchmark)
    weights = sr.audit(pd.DataFrame({held: [0.5]}, days[:1]), market, benchmark=benchmark)
    assert account.attribution.currency == pytest.approx(part)
    assert weights.attribution.currency == pytest.approx(part / 2000)
    assert sr.backtest("bah", market).attribution.currency == pytest.approx(0)


def test_the_holdings_of_weights_know_their_income_but_no_shares():
    prices = {"date": DAYS[:2], "ticker": "A", "close": [10, 11], "dividends": [0, 1], "splits": 0}
    market = sr.Market.from_prices(pd.DataFrame(prices))
    row = AuditReview(sr.audit(pd.DataFrame({"A": [0.5]}, DAYS[:1]), market), 1000).holdings.loc[
        "A"
    ]
    assert row["income"] == pytest.approx(50)
    assert row["gain"] == pytest.approx(500 * (market.relatives[0, 0] - 1))
    assert np.isnan(row["shares"])


def lines_of(prices, rows):
    """Against an index that doubles after the second of three closes."""
    prices = pd.DataFrame(prices | {"index": [10, 10, 20]}, DAYS[:3])
    rows = [(0, "deposit", None, None, 1000), (0, "buy", "OLD", 10, -1000), *rows]
    table = pd.DataFrame(rows, columns=["date", "action", "symbol", "quantity", "amount"])
    market = sr.Market.from_prices(prices, jumps="real")
    result = sr.audit(
        table.assign(date=DAYS[table["date"]]), market, benchmark="index", accept=True
    )
    lines = result.attribution.lines
    return lines[lines.abs() > 1e-9].to_dict()


def test_a_merger_credits_the_old_holding_with_what_the_new_one_began_at():
    prices = {"OLD": [100, np.nan, np.nan], "NEW": [55, 60, 66]}
    rows = [(1, "merger", "OLD", -10, 0), (1, "merger", "NEW", 20, 0)]
    assert lines_of(prices, rows) == pytest.approx({"OLD": 2 * (1200 - 1000), "NEW": 1320 - 2400})


def test_options_are_their_own_line():
    rows = [(0, "option", "OLD C100", -1, 50), (1, "option", "OLD C100", 1, -20)]
    assert lines_of({"OLD": [100] * 3}, rows) == pytest.approx(
        {"OLD": -1000, "other": 60, "cash": -30}
    )
