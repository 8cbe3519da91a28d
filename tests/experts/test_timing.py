"""Groups and real time: each row uses exactly the outcomes that were known when it was issued."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sansregret import InputError
from sansregret.experts import ForecastTable, Logbook, combine, read_forecasts
from sansregret.experts.combining import batch

MODELS = ["a", "b", "c"]


def with_numbers(frame, seed=0):
    random = np.random.default_rng(seed)
    numbers = random.normal([10, 10, 11, 8], 1, (len(frame), 4))
    return frame.join(pd.DataFrame(numbers, frame.index, ["y", *MODELS]))


def ragged(seed, start="2024-10-26 18:00"):
    """Hours across a change of the clocks, with holes, several horizons, and no order."""
    random = np.random.default_rng(seed)
    hours = pd.date_range(start, periods=24, freq="h", tz="Europe/Paris")
    rows = [
        (shop, hours[t], hours[t - h], h) for shop in "NS" for t in range(4, 24) for h in (0, 1, 4)
    ]
    frame = with_numbers(pd.DataFrame(rows, columns=["shop", "ds", "cutoff", "h"]), seed)
    frame.loc[random.random(len(frame)) < 0.1, "y"] = np.nan
    return frame.sample(frac=0.9, random_state=seed)


def blend(frame, rule="auto", by=("shop",), issued="cutoff", **options):
    issued = issued and frame[issued]
    return combine(
        frame[MODELS], frame["y"], rule, by=frame[[*by]], time=frame["ds"], issued=issued, **options
    )


@pytest.mark.parametrize("by", [["shop"], ["shop", "h"]])
def test_a_row_learns_the_known_outcomes_of_its_group_in_order(by):
    frame = ragged(0)
    predictions = blend(frame, "boa", by).predictions
    for label, row in frame.iloc[::3].iterrows():
        known = (frame[by] == row[by]).all(axis=1) & (frame.ds <= row.cutoff) & (frame.ds < row.ds)
        past = frame.loc[[*frame[known].sort_values(["ds", "cutoff"]).index, label]]
        alone = combine(past[MODELS].to_numpy(), past["y"].to_numpy(), "boa")
        assert predictions[label] == alone.predictions.iloc[-1]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("start", ["2024-10-26 18:00", "2024-03-30 18:00"])
@pytest.mark.parametrize("issued", ["cutoff", None])
@pytest.mark.parametrize("zoned", [True, False])
def test_an_outcome_that_was_not_yet_known_changes_no_prediction(seed, start, issued, zoned):
    frame = ragged(seed, start)
    local = {key: frame[key].dt.tz_localize(None) for key in ("ds", "cutoff")}
    shown = frame if zoned else frame.assign(**local)

    def run(rows):
        if zoned:
            return blend(rows, issued=issued)
        # As a state that is running blends them, since it cannot take on a time zone.
        keys = rows[["shop", "ds", "cutoff"] if issued else ["shop", "ds"]]
        return ForecastTable(keys, rows[MODELS], rows["y"], ("shop",), "ds", issued).combine()

    before = run(shown).predictions.set_axis(frame.index)
    for moment in frame["ds"].drop_duplicates().sort_values()[2:10]:
        after = run(shown.assign(y=frame["y"] + 5 * (frame["ds"] >= moment)))
        after = after.predictions.set_axis(frame.index)
        unaware = (frame["ds"] <= moment) | (frame[issued or "ds"] < moment)
        assert after[unaware].equals(before[unaware])
        assert not after.equals(before)


@pytest.mark.parametrize("issued", [True, False])
def test_rows_that_are_issued_in_a_repeated_hour_need_a_time_zone(issued):
    times = pd.date_range("2024-10-26 22:00", periods=20, freq="30min", tz="Europe/Paris")
    zoned = with_numbers(pd.DataFrame({"series": "N", "ds": times[1:], "cutoff": times[:-1]}))
    zoned = zoned if issued else zoned.drop(columns="cutoff")
    local = zoned.apply(lambda key: key.dt.tz_localize(None) if key.dtype.kind == "M" else key)
    with pytest.raises(InputError, match=r"2024-10-27 02:00.*time zone"):
        read_forecasts(local)
    with pytest.raises(InputError, match="time zone"):
        blend(local, by=["series"], issued="cutoff" if issued else None)
    assert read_forecasts(zoned.astype({"ds": str})).combine().rows_scored == 19
    logbook = Logbook()
    for rows in local[:4], local:
        logbook.add(logbook.read(rows))
    assert logbook.combine().rows_scored == 19


def test_a_busy_hour_of_the_night_is_not_taken_for_a_repeated_one():
    minutes = np.random.default_rng(0).choice(30 * 24 * 60, 2000, replace=False)
    times = pd.Timestamp("2024-10-01") + pd.to_timedelta(minutes, "min")
    frame = with_numbers(pd.DataFrame({"shop": "N", "ds": times}))
    assert blend(frame, issued=None).rows_scored == 2000


@pytest.mark.parametrize("issued", ["cutoff", None])
def test_the_order_of_the_rows_changes_nothing(issued):
    frame = ragged(1)
    expected = blend(frame, issued=issued).predictions.sort_index()
    assert blend(frame.sort_index(), issued=issued).predictions.equals(expected)


def test_keys_can_be_names_text_numbers_or_polars():
    frame = ragged(2).reset_index(drop=True)
    expected, keys = blend(frame).predictions, {"by": "shop", "time": "ds", "issued": "cutoff"}
    narrow, polars = frame.drop(columns=["y", "h"]), pl.from_pandas(frame)
    counts = {
        key: (frame[key] - frame.cutoff.min()) / pd.Timedelta("1h") for key in ("ds", "cutoff")
    }
    for mix in (
        combine(narrow, frame["y"], **keys),
        combine(narrow.set_index(["shop", "cutoff", "ds"]), frame["y"].to_numpy()),
        blend(frame.astype({"ds": str, "cutoff": str, "shop": "category"})),
        blend(frame.assign(cutoff=frame.cutoff.dt.tz_convert("Asia/Tokyo").dt.as_unit("s"))),
        blend(frame.assign(**counts)),
        combine(
            polars[MODELS],
            polars["y"],
            by=polars[["shop"]],
            time=polars["ds"],
            issued=polars["cutoff"],
        ),
    ):
        np.testing.assert_array_equal(mix.predictions, expected)


def test_threads_give_what_each_group_gives_alone(monkeypatch):
    frame = with_numbers(pd.DataFrame({"shop": np.arange(300) % 10, "ds": np.arange(300) // 10}))
    monkeypatch.setattr(batch, "CELLS_A_JOB", 100)
    mix = blend(frame, issued=None)
    for shop, rows in frame.groupby("shop"):
        alone = combine(rows[MODELS], rows["y"])
        assert mix.predictions[rows.index].equals(alone.predictions)
        assert mix.next_weights.loc[shop].tolist() == alone.next_weights.tolist()
        assert mix.groups.loc[shop, "mean_loss"] == pytest.approx(alone.mean_loss)


def test_a_late_nowcast_teaches_nothing_to_rows_issued_before_it():
    forecasts, keys = [[10, 20], [10, 20]], {"time": [1, 3], "issued": [5, 2]}
    assert combine(forecasts, [10, 10], "mlpoly", **keys).predictions.tolist() == [15, 15]


def test_two_series_in_an_index_are_blended_apart():
    index = pd.MultiIndex.from_product([["north", "south"], ["2031-03-01", "2031-03-02"]])
    forecasts = pd.DataFrame({"a": [10, 11, 50, 52], "b": [14, 15, 60, 62]}, index)
    assert combine(forecasts, forecasts["a"], "mlpoly").predictions.tolist() == [12, 11, 55, 52]


def test_rows_that_share_a_date_learn_nothing_from_each_other():
    forecasts = pd.DataFrame([[10, 20]] * 3, pd.to_datetime(["2031-03-01"] * 2 + ["2031-03-02"]))
    assert combine(forecasts, [10] * 3, "mlpoly").predictions.tolist() == [15, 15, 10]


@pytest.mark.parametrize("start", ["2024-03-29", "2024-10-25"])
@pytest.mark.parametrize("zoned", [True, False])
def test_blocks_of_a_day_follow_the_local_clock(start, zoned):
    hours = pd.date_range(start, periods=120, freq="h", tz="Europe/Paris")
    frame = with_numbers(pd.DataFrame(index=hours)).set_axis(
        hours if zoned else hours.tz_localize(None)
    )
    weights = combine(frame[MODELS], frame["y"], "boa", block=24).weights["a"]
    assert (pd.Series(weights.to_numpy()).groupby(hours.date).nunique() == 1).all()
    assert weights.nunique() == len(set(hours.date))
    with pytest.raises(InputError, match="The clocks change"):
        combine(frame[MODELS].set_axis(hours.astype(str)), frame["y"].to_numpy(), block=24)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda f: combine(f[MODELS].set_axis(f.ds.dt.strftime("%Y-%m-%d %H:%M")), f.y.array),
            "oldest first",
        ),
        (lambda f: combine(f[MODELS], f.y, issued=f.cutoff), "needs `time`"),
        (lambda f: combine(f[MODELS], f.y, by="shop"), "not among the forecasts' columns"),
        (lambda f: combine(f[MODELS], f.y, by=[1, 2]), "but `by` has 2"),
        (lambda f: blend(f.assign(shop=None)), "Row 1 has no `by`"),
        (lambda f: blend(f.assign(cutoff=f.cutoff.dt.tz_localize(None))), "Make them alike"),
        (lambda f: blend(f.assign(ds="soon")), "not a date"),
        (lambda f: combine(f[MODELS].assign(horizon=f.h), f.y), "hold horizon"),
        (
            lambda f: combine(f[MODELS].assign(**{"a-lo-80": 1, "a-hi-80": 2}), f.y),
            "bounds of intervals",
        ),
    ],
)
def test_what_is_unclear_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(ragged(0))


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
@pytest.mark.parametrize("start", ["2024-03-20", "2024-10-15"])
@pytest.mark.parametrize(
    ("step", "block", "time", "rows"),
    [("D", 1, "7d", 7), ("7D", 1, "1 week", 1), ("D", 4, pd.Timedelta(days=2), 2)],
)
def test_a_delay_in_time_equals_as_many_rows(zone, start, step, block, time, rows):
    frame = with_numbers(pd.DataFrame(index=pd.date_range(start, periods=30, freq=step, tz=zone)))
    found, expected = (
        combine(frame[MODELS], frame["y"], "boa", block=block, delay=delay).predictions
        for delay in (time, rows)
    )
    assert found.equals(expected)


def test_a_delay_in_time_moves_issued_back():
    frame = ragged(0)
    earlier = frame.assign(cutoff=frame["cutoff"] - pd.Timedelta(hours=3))
    assert blend(frame, "boa", delay="3h").predictions.equals(blend(earlier, "boa").predictions)


@pytest.mark.parametrize("delay", ["7m", "-1d", -1, 1.5, "soon", "7d"])
def test_a_delay_needs_a_plain_unit_and_dates(delay):
    for keys in {}, {"time": [1, 2]}:
        with pytest.raises(InputError, match="`delay` is a"):
            combine([[1, 2], [1, 2]], [1, 1], delay=delay, **keys)
