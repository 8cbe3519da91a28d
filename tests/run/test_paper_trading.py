"""`Live.observe`."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from dateutil import tz
from reference.own_rules import CompiledPatient

import sansregret as sr


class Contrarian(sr.Strategy):
    def update(self, period):
        inverse = period.tradable / np.maximum(period.relatives, 0.1)
        self.weights = inverse / inverse.sum()


def prices(seed, zone=None):
    """Twelve assets: some list late, two on one day, and others halt, leave, or come back."""
    rng = np.random.default_rng(seed)
    days = pd.date_range("2023-03-01", periods=150, freq="2D", tz=zone)
    values = np.exp(rng.normal(0, 0.03, (150, 12)).cumsum(axis=0))
    values[rng.random(values.shape) < 0.05] = np.nan
    values[0] = 1.0
    values[:30, [1, 7]] = values[:70, 3] = values[40:, 4] = values[20:90, 5] = np.nan
    values[90:, 5] *= values[19, 5] / values[90, 5] * 1.1  # a larger comeback would be asked about
    values[100:, 9] = 0.0
    return pd.DataFrame(values, days, list("LKJIHGFEDCBA"))


@pytest.mark.parametrize(
    "rule",
    ["gbh", "olmar", "ons", "bnn", "bah", "up:samples=99", sr.Mix("eg", "rmr"), Contrarian()],
    ids=str,
)
@pytest.mark.parametrize(
    "terms",
    [{}, {"lag": 2, "limits": sr.Limits(max_weight=0.3, max_turnover=0.4)}],
    ids=["", "terms"],
)
def test_it_equals_the_backtest_as_names_come_and_go(rule, terms, tmp_path):
    frame = prices(0, "America/New_York")
    run = sr.backtest(rule, sr.Market.from_prices(frame), 0.002, **terms)
    live = sr.Live(rule, frame.iloc[0].dropna().index, 0.002, **terms)
    for k, (day, row) in enumerate(frame.iterrows()):
        live.observe(day, row.dropna()[::-1].to_dict())
        if k % 37 == 0:
            sr.save(live, tmp_path / "state.sr")
            live = sr.load(tmp_path / "state.sr", allow_code=True)
            live.observe(day, row.dropna().to_dict())
    # A user's rule sums over whatever columns it has, so there the last bit can differ.
    slack = 1e-13 * isinstance(rule, Contrarian)
    assert live.run.weights.index.equals(frame.index)
    np.testing.assert_allclose(live.run.weights[frame.columns], run.weights, rtol=0, atol=slack)
    assert live.log_wealth == pytest.approx(run.log_wealth, rel=0, abs=slack)
    assert live.run.regret.internal == pytest.approx(run.regret.internal)
    assert live.run.metrics.sharpe == pytest.approx(run.metrics.sharpe)


def test_a_listing_never_revises_what_a_users_rule_has_held():
    live, frame = sr.Live(CompiledPatient(), ["L", "J"]), prices(1)[["L", "J", "K"]]
    for day, row in frame[:30].iterrows():
        live.observe(day, row.dropna())
    before = live.run.weights
    live.observe(frame.index[30], {"L": 1, "J": 1, "K": 1})
    assert live.run.weights.iloc[:30, :2].equals(before)
    assert live.weights["K"] > 0


@pytest.mark.parametrize(
    ("day", "quotes", "message"),
    [
        ("2024-01-15", {"A": 10, "B": 5}, "earlier"),
        ("2024-01-16", {"A": 11.5, "B": 5}, "other values"),
        ("2024-01-16", {"A": 11}, "other values"),
        ("2024-01-16", {"A": 11, "B": 5, "C": 1}, "other values"),
        ("01/02/2024", {"A": 11}, "not a date"),
        (20240117, {"A": 11}, "not a date"),
        ("2024-01-17T10:00Z", {"A": 11}, "time zone"),
        ("2024-01-17", {"A": -1}, "price of A"),
        ("2024-01-17", {"A": "n/a", "C": 1}, "price of A"),
        ("2024-01-17", [11, 5], "by name"),
        ("2024-01-17", {"A": 11, "C": 1}, "none for C"),
    ],
)
def test_a_refused_close_changes_nothing(day, quotes, message):
    live = sr.Live("crp", ["A", "B"], {"A": 0, "B": 0, "D": 0.1})
    live.observe("2024-01-15", {"A": 10, "B": 5})
    live.observe("2024-01-16", {"A": 11, "B": 5})
    with pytest.raises(sr.InputError, match=message):
        live.observe(day, quotes)
    live.observe("2024-01-17", {"A": 11, "B": 10})
    assert (live.periods, live.assets, live.wealth) == (2, ("A", "B"), pytest.approx(1.05 * 1.5))


def test_cash_needs_no_price_and_orders_follow():
    live = sr.Live("crp", ["A", "cash"], cash="cash")
    live.observe("2024-01-15", {"A": 10})
    assert sr.orders(live, {"cash": 100}).table["shares"].to_dict() == pytest.approx({"A": 5})
    live.observe("2024-01-16", {"A": 20})
    assert live.wealth == pytest.approx(1.5)


def test_prices_and_relatives_do_not_mix():
    dated, undated = sr.Live("crp", ["A"]), sr.Live("crp", ["A"])
    dated.observe("2024-01-15", {"A": 1})
    undated.update([1.0])
    with pytest.raises(sr.InputError, match="go on with observe"):
        dated.update([1.0])
    with pytest.raises(sr.InputError, match="go on with update"):
        undated.observe("2024-01-15", {"A": 1})


def test_a_masked_entry_is_an_absent_asset():
    live = sr.Live("crp", ["a", "b"])
    live.update(np.ma.array([9.0, 2.0], mask=[True, False]))
    assert (live.wealth, live.weights["a"]) == pytest.approx((1.5, 1 / 3))


@pytest.mark.parametrize("start", ["2022-12-31", "2023-01-01", "2023-01-02"])
def test_a_weekend_start_waits_for_the_exchanges_as_a_market_does(start):
    days = pd.date_range(start, "2023-01-20")
    moves = np.random.default_rng(0).lognormal(0, 0.02, (len(days), 3))
    frame = pd.DataFrame(moves.cumprod(axis=0), days, ["A", "B", "coin"])
    frame.loc[days.day_of_week > 4, ["A", "B"]] = np.nan
    live = sr.Live("bah", frame.columns, 0.001)
    for day, row in frame.iterrows():
        live.observe(day, row.dropna(), {"regime": "calm"} if day == days[0] else None)
    run, resumed = sr.backtest("bah", sr.Market.from_prices(frame), 0.001), deepcopy(live).run
    assert resumed.weights.equals(run.weights)
    assert resumed.log_wealth == run.log_wealth
    assert (resumed.market.features["regime"] == 0).all()
    assert any("anew on 2023-01-02" in note for note in resumed.notes) == (start != "2023-01-02")


def test_a_new_name_after_a_weekend_is_only_a_listing():
    live = sr.Live("bah", ["coin"])
    live.observe("2023-01-01", {"coin": 1})
    live.observe("2023-01-02", {"coin": 2, "new": 1})
    assert (live.periods, live.wealth) == (1, 2)


@pytest.mark.parametrize(
    "zone", [tz.gettz("Asia/Tokyo"), tz.tzoffset(None, -3600), tz.tzutc(), "+05:30", "Europe/Paris"]
)
def test_any_time_zone_survives_saving(zone, tmp_path):
    days, live = pd.date_range("2024-01-15 16:00", periods=3, tz=zone), sr.Live("crp", ["A"])
    for price, day in enumerate(days, 1):
        live.observe(day, {"A": price})
        sr.save(live, tmp_path / "state.sr")
        live = sr.load(tmp_path / "state.sr")
    assert [day.isoformat() for day in live.run.market.dates] == [day.isoformat() for day in days]


def test_its_run_names_a_missed_move_and_a_likely_split():
    days = pd.bdate_range("2024-01-15", periods=5)
    frame = pd.DataFrame({"A": [10, np.nan, np.nan, 2, 2], "B": [8, 8, 8, 8, 4]}, days)
    live = sr.Live("bah", frame.columns, max_gap=1)
    for day, row in frame.iterrows():
        live.observe(day, row)
    assert live.run.notes == sr.Market.from_prices(frame, max_gap=1).notes
    assert [note[:15] for note in live.run.notes] == ["B moves by -50%", "A moves by -80%"]


@pytest.mark.parametrize(
    ("first", "then"),
    [("calm", 0), (0, "calm"), (0, pd.Timestamp(0)), ([1, 2], [1, "x"]), (0, [1, 2])],
)
def test_a_feature_keeps_its_kind(first, then):
    live = sr.Live("crp", ["A", "B"])
    live.update([1, 1], features={"f": first})
    with pytest.raises(sr.InputError, match="feature 'f'"):
        live.update([1, 1], features={"f": then})
    live.update([1, 1], features={"f": first})
    assert live.periods == 2


def test_the_notebook_view_escapes_names():
    view = sr.Live("crp", ["<b>", "B"])._repr_html_()
    assert "&lt;b&gt;" in view
    assert "0.5" in view


class Follower(NamedTuple):
    weights: np.ndarray

    def update(self, period):
        for i in range(len(self.weights)):
            self.weights[i] = period.features[0, i]


class CompiledFollower(sr.Strategy):
    reads_features = ("wanted",)

    def state(self, n_assets):
        return Follower(np.full(n_assets, 1 / n_assets))


def test_a_compiled_rule_reads_a_feature_by_asset_without_dates():
    live = sr.Live(CompiledFollower(), ["A", "B"])
    with pytest.raises(sr.InputError, match="reads the feature 'wanted'"):
        live.update([1, 1])
    live.update([1, 1], features={"wanted": {"B": 0.75, "A": 0.25}})
    assert live.weights.tolist() == [0.25, 0.75]


def test_a_run_of_no_periods_says_so():
    live = sr.Live("crp", ["A"])
    live.observe("2024-01-15", {"A": 1}, features=pd.Series({"rate": 0.04}))
    assert "final_wealth" in live.run._repr_html_()
    assert live.run.market.features["rate"].tolist() == [0.04]
    for figure in "metrics", "versus":
        with pytest.raises(sr.InputError, match="No period"):
            getattr(live.run, figure)


@pytest.mark.parametrize("rule", ["eg:eta=auto", sr.Mix("eg:eta=auto", ["crp", "olmar"])], ids=str)
def test_later_closes_leave_an_earlier_run_alone(rule):
    market = sr.load_dataset("djia").between(0, 20)
    live = sr.Live(rule, market.assets)
    for relatives in market.relatives:
        live.update(relatives)
    early = live.run
    live.update(market.relatives[0] ** 9)
    ours, expected = (run.allocation or run for run in (early, sr.backtest(rule, market)))
    assert ours.regret.external_bound == expected.regret.external_bound


def a_calm_month():
    live = sr.Live("crp", ["A", "B"])
    for k, day in enumerate(pd.bdate_range(end="2024-06-07", periods=31)):
        live.observe(day, {"A": 1200 * (1 + k % 2 / 100), "B": 50 * (1 + k % 2 / 100)})
    return live


def test_a_split_changes_no_wealth_and_needs_no_orders():
    live = a_calm_month()
    for _retry in range(2):
        live.observe("2024-06-10", {"A": 120, "B": 50}, splits={"A": 10})
    assert live.wealth == pytest.approx(1)
    assert sr.orders(deepcopy(live), {"A": 100, "B": 240}).table.empty
    assert live.run.notes == ()
    with pytest.raises(sr.InputError, match="other values"):
        live.observe("2024-06-10", {"A": 120, "B": 50})


@pytest.mark.parametrize(("price", "ratio"), [(120, 10.0), (600, 2.0), (4800, 0.25)])
def test_a_move_like_a_split_asks_and_either_answer_works(price, ratio):
    live, quotes = a_calm_month(), {"A": price, "B": 50, "new": 1}
    with pytest.raises(sr.InputError, match=rf"splits=\{{'A': {ratio}\}}.*splits=\{{'A': 1\}}"):
        live.observe("2024-06-10", quotes)
    assert (live.periods, live.assets) == (30, ("A", "B"))
    for answer, wealth in (ratio, 1), (1, 0.5 + 0.5 / ratio):
        answered = deepcopy(live)
        answered.observe("2024-06-10", quotes, splits={"A": answer})
        assert (answered.wealth, answered.run.notes) == (pytest.approx(wealth), ())


def test_a_split_given_upside_down_is_refused():
    with pytest.raises(sr.InputError, match="new shares for each old one"):
        a_calm_month().observe("2024-06-10", {"A": 120, "B": 50}, splits={"A": 0.1})


def test_splits_and_dividends_count_across_a_halt_too():
    days = pd.bdate_range("2024-01-15", periods=6)
    closes = {"A": [100, 102, 50, 51, 49, 50], "B": [20, 19, np.nan, np.nan, 7, 8]}
    splits, dividends = {2: {"A": 2}, 3: {"B": 3}}, {1: {"B": 0.5}, 2: {"A": 1, "B": 0.25}}
    live = sr.Live("crp", ["A", "B"])
    for k, day in enumerate(days):
        quotes = {name: values[k] for name, values in closes.items()}
        live.observe(day, quotes, splits=splits.get(k), dividends=dividends.get(k))
        live = deepcopy(live)
    a = [1.02, 2 * 51 / 102, 51 / 50, 49 / 51, 50 / 49]
    b = [19.5 / 20, 1, 1, (3 * 7 + 0.25) / 19, 8 / 7]
    np.testing.assert_allclose(live.run.market.relatives.T, [a, b])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"splits": {"A": 0}}, "not 0"),
        ({"splits": {"A": 2}}, "adjusted for it"),
        ({"splits": {"a": 2}}, "never had a price"),
        ({"dividends": {"A": -1}}, "dividend of A"),
        ({"splits": [2, 1]}, "by name"),
        ({"members": "A"}, "list of names"),
    ],
)
def test_bad_actions_are_refused(given, message):
    with pytest.raises(sr.InputError, match=message):
        a_calm_month().observe("2024-06-10", {"A": 1200, "B": 50}, **given)


@pytest.mark.parametrize("members", [None, ["A", "B", "never"]])
def test_a_suspended_asset_is_halted_however_long_as_in_a_file(members):
    days = pd.bdate_range("2024-01-01", periods=100, name="date")
    moves = np.random.default_rng(0).lognormal(0, 0.02, (100, 3))
    closes = pd.DataFrame(moves.cumprod(axis=0), days, pd.Index(["A", "B", "never"], name="ticker"))
    volumes = pd.DataFrame(900.0, days, closes.columns)
    closes.iloc[5:90, 0], volumes.iloc[5:90, 0] = closes.iloc[4, 0], 0
    closes.iloc[80:85, 0] = np.nan
    closes.iloc[8, 2], volumes["never"] = closes.iloc[7, 2], 0
    table = pd.DataFrame({"close": closes.stack(), "volume": volumes.stack()}).reset_index()
    run, live = sr.backtest("pamr", sr.Market.from_prices(table)), sr.Live("pamr", closes.columns)
    for day in days:
        for _ in range(2):  # a job that is retried
            live.observe(day, closes.loc[day], {"volume": volumes.loc[day]}, members=members)
        live = deepcopy(live) if day.day == 15 else live
    assert run.market.listed.all()
    assert run.market.tradable.sum(axis=0).tolist() == [15, 100, 100]
    assert live.run.weights.to_numpy().tolist() == run.weights.to_numpy().tolist()
    assert live.log_wealth == run.log_wealth
    np.testing.assert_array_equal(live.run.market.prices, run.market.prices)
