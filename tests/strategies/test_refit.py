"""`Refit`, against pandas' returns and an account kept in plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from reference.dated_targets import follow_table
from reference.markets import noisy

import sansregret as sr

DAYS = pd.bdate_range("2024-01-01", periods=160, name="date")
PRICES = pd.DataFrame(50 * noisy(5, 160, 5, 0.02).cumprod(axis=0), DAYS, list("ABCDE"))
MARKET = sr.Market.from_prices(PRICES)
MONTHS = DAYS[np.append(False, DAYS.month[1:] != DAYS.month[:-1])]


def inverse_variance(returns):
    return 1 / returns.var() / (1 / returns.var()).sum()


class Estimator:
    def __init__(self):
        self.seen = []

    def fit(self, returns):
        self.seen.append(returns)
        self.weights_ = inverse_variance(returns).to_numpy()
        return self


def ragged():
    """E lists late, D is halted for three days, and C stops."""
    prices = PRICES.copy()
    prices.iloc[:50, 4] = prices.iloc[70:73, 3] = prices.iloc[120:, 2] = np.nan
    return prices


def windows(market, window=20, every="month"):
    return sr.backtest(sr.Refit(Estimator(), window, every), market).rule.model.seen


@pytest.mark.parametrize("lag", [0, 2])
@pytest.mark.parametrize(
    ("every", "dates"), [("month", MONTHS[1:]), ("quarter", MONTHS[[2, 5]]), (7, DAYS[30::7])]
)
def test_it_trades_to_each_fit_and_drifts_between(every, dates, lag):
    returns = PRICES.pct_change()
    fits = pd.DataFrame([inverse_variance(returns[:date][-30:]) for date in dates], dates)
    expected = follow_table(PRICES, fits, 0.002, lag)
    for model in inverse_variance, Estimator():
        run = sr.backtest(sr.Refit(model, 30, every), MARKET, 0.002, lag=lag)
        assert run.wealth.to_numpy() == pytest.approx(expected, rel=1e-11)
        assert run.rule.targets.to_numpy() == pytest.approx(fits.to_numpy())
        assert run.rule.targets.index.equals(dates)
    assert run.rule.model.weights_ == pytest.approx(fits.iloc[-1].to_numpy())
    assert not model.seen
    assert f"until {dates[0].date()}" in run.notes[-1]


def test_the_model_sees_only_real_returns_of_assets_with_a_full_window():
    prices = ragged()
    seen = windows(sr.Market.from_prices(prices).with_cash(0.03))
    assert " ".join(map("".join, seen)) == "ABCD ABCD ABCD ABCE ABCDE ABDE ABDE"
    for frame, date in zip(seen, MONTHS, strict=True):
        real = (prices / prices.shift() - 1)[:date][-20:].dropna(axis="columns")
        pd.testing.assert_frame_equal(frame, real, check_freq=False)


def test_holidays_are_passed_over():
    days = pd.date_range("2024-01-01", periods=160, name="date")
    coins = PRICES.set_axis(days)
    coins.loc[days.day_of_week >= 5, "A"] = coins.loc["2024-04-01", "A"] = np.nan
    two_countries = PRICES.copy()
    two_countries.iloc[10::17, :2] = two_countries.iloc[14::17, 2:] = np.nan
    for prices in coins, two_countries:
        real = prices.dropna().pct_change()
        seen = windows(sr.Market.from_prices(prices), 15)
        firsts = real.index[1:][real.index.month[1:] != real.index.month[:-1]]
        assert [frame.index[-1] for frame in seen] == list(firsts)
        for frame in seen:
            pd.testing.assert_frame_equal(frame, real[: frame.index[-1]][-15:], check_freq=False)


def test_a_new_member_brings_its_history():
    members = pd.DataFrame([[1, 1, 1, 0, 0], [0, 1, 1, 1, 0]], DAYS[[0, 60]], list("ABCDE"))
    seen = windows(MARKET.with_members(members))
    assert ["".join(frame) for frame in seen[:3]] == ["ABC", "ABC", "BCD"]
    assert seen[2]["D"].tolist() == pytest.approx(PRICES["D"].pct_change()[: MONTHS[2]][-20:])


@pytest.mark.parametrize(
    "answer",
    [
        lambda _: {"b": 0.5, "A": 0.25},
        lambda _: pd.Series([0.25, 0.5, 0, 0, -1e-9]),
        lambda _: pd.DataFrame({"weights": [0.5, 0.25]}, ["B", "A"]),
        lambda _: [[0.25], [0.5], [0], [0], [0]],
    ],
)
def test_weights_in_any_form_leave_the_rest_in_cash(answer):
    run = sr.backtest(sr.Refit(answer, 20), MARKET)
    assert run.weights.loc[MONTHS[0]].tolist() == pytest.approx([0.25, 0.5, 0, 0, 0, 0.25])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([1.2, -0.2, 0, 0, 0], "B is -0.2"),
        ([0.6, 0.6, 0, 0, 0], "sum to 1.2"),
        ({"Z": 1}, "no asset 'Z'"),
        ([np.nan] * 5, "weight of nan"),
        ([0.5, 0.5], "5 assets, and gave 2"),
        ("equal", "must give weights"),
    ],
)
def test_a_bad_answer_is_refused_with_its_date(answer, message):
    with pytest.raises(sr.InputError, match=f"2024-02-01.*{message}"):
        sr.backtest(sr.Refit(lambda _: answer, 20), MARKET)


@pytest.mark.parametrize(
    "arguments", [(Estimator,), ("crp",), (len, 0), (len, 2.5), (len, 5, "day"), (len, 5, 0)]
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(sr.InputError):
        sr.Refit(*arguments)


def test_none_keeps_the_holdings_and_is_noted():
    run = sr.backtest(sr.Refit(lambda r: [0.2] * 5 if r.index[-1].month == 2 else None, 20), MARKET)
    assert run.final_wealth == pytest.approx((PRICES.iloc[-1] / PRICES.loc[MONTHS[0]]).mean())
    assert "no weights 6 times" in run.notes[-1]
    assert "never had a full window" in sr.backtest(sr.Refit(len, 500), MARKET).notes[-1]


@pytest.mark.parametrize(("start", "fitted"), [("2024-03-12", "2024-03-01"), ("2024-01-30",) * 2])
def test_an_account_that_opens_later_buys_at_once(start, fitted):
    run = sr.backtest(sr.Refit(inverse_variance, 20), MARKET, score_from=start)
    expected = inverse_variance(PRICES.pct_change()[:fitted][-20:])
    assert run.weights.iloc[0].tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize("terms", [{}, {"lag": 1, "limits": sr.Limits(0.4)}, {"band": 0.03}])
@pytest.mark.parametrize("every", ["month", 9])
def test_live_fits_once_what_the_backtest_fits(terms, every, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    prices, rule = ragged(), sr.Refit(Estimator(), 20, every)
    live = sr.Live(rule, list("ABCD"), 0.002, **terms)
    for row, (date, quotes) in enumerate(prices.iterrows()):
        live.observe(date, quotes.dropna())
        if row in (10, 75):
            sr.save(live, "live.sr")
            live = sr.load("live.sr", allow_code=True)
    run = sr.backtest(rule, sr.Market.from_prices(prices), 0.002, **terms)
    assert live.run.wealth.tolist() == run.wealth.tolist()
    assert live.run.rule.targets.equals(run.rule.targets)


def test_it_keeps_the_contract_and_runs_in_a_sweep():
    sr.check_strategy(sr.Refit(equal_weights, 5, 3))
    rule = sr.Refit(inverse_variance, 20)
    table = sr.sweep(rule, MARKET, sizes=3, samples=2, fees=[0, 0.01])
    for row in table.itertuples():
        run = sr.backtest(rule, MARKET.select(row.assets), row.fee)
        assert row.final_wealth == pytest.approx(run.final_wealth)
    with pytest.raises(sr.InputError, match="every=21"):
        sr.backtest(rule, sr.load_dataset("djia"))


def equal_weights(returns):
    return np.full(returns.shape[1], 1 / returns.shape[1])


def test_cash_that_a_later_fit_needs_does_not_change_the_past_under_limits():
    market = sr.Market.from_relatives(np.full((20, 3), 1.01))
    rule = sr.Refit(lambda returns: [1 if returns.index[-1] < 10 else 0.5, 0, 0], 5, 5)
    with pytest.raises(sr.InputError, match="with_cash"):
        sr.backtest(rule, market, limits=sr.Limits(0.4))
    run = sr.backtest(rule, market.with_cash(), limits=sr.Limits(0.4))
    assert run.next_weights["0"] == pytest.approx(0.4)
