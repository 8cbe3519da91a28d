import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sansregret import InputError, Market

nan = np.nan
DAYS = pd.bdate_range("2024-01-15", periods=4)
MARKET = Market.from_prices(pd.DataFrame({"A": 1.0, "B": 2.0}, DAYS))
SCORES = pd.DataFrame({"b": [3.0, 1], "other": 9.0, "A": [4.0, 2]}, DAYS[[3, 1]])
KNOWN = [[nan, nan], [2, 1], [2, 1], [4, 3]]


def same(values, expected):
    return np.array_equal(values, expected, equal_nan=True)


@pytest.mark.parametrize(
    "data",
    [
        SCORES,
        SCORES.reset_index(),
        SCORES.set_axis(SCORES.index.strftime("%Y-%m-%d")),
        SCORES.tz_localize("Asia/Tokyo"),
        SCORES.stack(),
        SCORES.stack().swaplevel(),
        pa.Table.from_pandas(SCORES.reset_index()),
        KNOWN,
    ],
)
def test_a_feature_is_matched_by_name_and_date(data):
    assert same(MARKET.with_features(score=data).features["score"], KNOWN)


def test_features_follow_the_market():
    regime = pd.Series(["calm", "wild", "calm"], DAYS[1:])
    market = pickle.loads(pickle.dumps(MARKET.with_features(score=SCORES, regime=regime)))
    view = market.with_cash().select(["cash", "B"]).between(DAYS[1]).resample(2)
    assert same(view.features["score"], [[nan, 1], [nan, 3]])
    assert same(market.features["regime"], [nan, 0, 1, 0])
    assert view.feature_labels["regime"] == ("calm", "wild")
    assert not any(values.flags.writeable for values in view.features.values())


def test_a_row_waits_until_it_is_surely_known():
    evening = pd.Series([1.0], [DAYS[1] + pd.Timedelta(hours=22)])
    assert same(MARKET.with_features(x=evening).features["x"], [nan, nan, 1, 1])
    month = pd.Series([1.0, 2.0], pd.period_range("2023-12", periods=2, freq="M"))
    assert same(MARKET.with_features(x=month).features["x"], [1] * 4)

    hours = pd.date_range("2024-01-16 10:00", periods=4, freq="6h", tz="America/New_York")
    hourly = Market.from_prices(pd.Series(1.0, hours))
    assert same(hourly.with_features(x=pd.Series([1.0], DAYS[1:2])).features["x"], [nan] * 3 + [1])
    in_utc = evening.tz_localize("UTC")
    assert same(hourly.with_features(x=in_utc).features["x"], [nan, nan, 1, 1])
    with pytest.raises(InputError, match="time zone"):
        hourly.with_features(x=evening)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones(3), "a row for each close"),
        (pd.Series([1.0, 2.0]), "no dates"),
        (pd.Series([1.0, 2.0], DAYS[[0, 0]]), "two rows for 2024-01-15"),
        (pd.DataFrame({"X": 1.0, "Y": 2.0}, DAYS), "none is an asset"),
        (pd.DataFrame({"A": 1.0, "B": "high"}, DAYS), "numbers and text"),
    ],
)
def test_what_cannot_be_matched_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        MARKET.with_features(x=data)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(5))
def test_only_a_feature_that_looks_ahead_is_warned_of(seed):
    steps = np.random.default_rng(seed).normal(0, 0.02, (60, 4))
    prices = pd.DataFrame(np.exp(steps.cumsum(axis=0)), pd.bdate_range("2024", periods=60))
    market, returns = Market.from_prices(prices), prices.pct_change()
    honest = market.with_features(price=prices, last=returns, trend=prices / prices.shift(5))
    assert not honest.notes
    for leak in prices.shift(-1), -returns.shift(-1), returns.shift(-1).mean(axis=1):
        with pytest.warns(UserWarning, match="too well"):
            assert "'leak'" in market.with_features(leak=leak).notes[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ahead", [2, 5, 21, 63])
def test_a_return_over_many_later_periods_is_warned_of(ahead):
    steps = np.random.default_rng(ahead).normal(0, 0.02, (250, 4))
    prices = pd.DataFrame(np.exp(steps.cumsum(axis=0)), pd.bdate_range("2024", periods=250))
    market, past = Market.from_prices(prices), prices.pct_change(ahead)
    assert not market.with_features(past=past, mean=prices.rolling(ahead).mean()).notes
    for leak in past.shift(-ahead), prices.shift(-ahead), past.shift(-ahead).mean(axis=1):
        with pytest.warns(UserWarning, match=f"the returns {ahead} periods later too well"):
            market.with_features(leak=leak)


def test_cash_can_earn_a_series_of_rates():
    rates = pd.Series([0.0, 0.1], DAYS[[0, 2]])
    assert MARKET.with_cash(rates).relatives[:, -1] == pytest.approx([1, 1, 1.1 ** (1 / 365.25)])
    with pytest.raises(InputError, match="no number for 2024-01-15"):
        MARKET.with_cash(rates[1:])


def test_a_series_by_asset_holds_at_every_close():
    market = MARKET.with_features(sector=pd.Series({"B": "oil", "A": "food"}))
    labels = np.array(market.feature_labels["sector"])
    assert labels[market.features["sector"].astype(int)].tolist() == [["food", "oil"]] * 4
