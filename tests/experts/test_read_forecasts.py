"""Keys, bounds and outcomes under other headings never become experts, and never look ahead."""

import numpy as np
import pandas as pd
import pytest

import sansregret as sr
from sansregret.errors import InputError
from sansregret.experts import Combiner, combine, read_forecasts

MODELS = ["ets", "naive"]


@pytest.fixture
def frame():
    days = pd.date_range("2031-03-01", periods=12)
    rows = [(s, days[k + h], days[k], h) for s in "ab" for k in range(8) for h in (1, 2, 3)]
    table = pd.DataFrame(rows, columns=["unique_id", "ds", "cutoff", "horizon"])
    table["y"] = 100.0 + table["ds"].dt.day % 5
    table[MODELS] = table[["y"]].to_numpy() + np.random.default_rng(0).normal(size=(48, 2))
    return table


@pytest.mark.parametrize("name", ["steps_ahead", "Horizon (days)", "lead_days", "fh", "h"])
@pytest.mark.parametrize("rows", [3, 48])
def test_other_names_for_the_horizon_are_groups(frame, name, rows):
    table = read_forecasts(frame[:rows].rename(columns={"horizon": name}))
    assert (table.by, list(table.forecasts)) == (("unique_id", name), MODELS)


@pytest.mark.parametrize(
    "names",
    [
        ("lower", "upper"),
        ("ets_lower_bound", "ets_upper_bound"),
        ("etsLower95", "etsUpper95"),
        ("ets_min", "ets_max"),
        ("store_id", "Unnamed: 0"),
    ],
)
def test_bounds_and_codes_are_left_out(frame, names):
    table = read_forecasts(frame.assign(**dict.fromkeys(names, 7)))
    assert list(table.forecasts) == MODELS
    assert names[0] in table.notes[0]


@pytest.mark.parametrize(
    "names",
    [
        ("lo", "hi"),
        ("ets_0.1", "ets_0.9"),
        ("0.1", "0.9"),
        ("2.5%", "97.5%"),
        ("P05", "P95"),
        ("conf.low", "conf.high"),
    ],
)
def test_columns_that_are_named_like_bounds_are_asked_about(frame, names):
    low, high = names
    bounded = frame.assign(**{high: frame[MODELS[0]] + 3, low: frame[MODELS[0]] - 3})
    with pytest.raises(sr.InputError, match=f"{low}, {high} of the forecasts are named like"):
        read_forecasts(bounded)
    assert list(read_forecasts(bounded, experts=names).forecasts) == list(names)
    assert list(read_forecasts(bounded, exclude=names).forecasts) == MODELS


@pytest.mark.parametrize("names", [("ses_0.1", "ses_0.9"), ("blend_0.1", "blend_0.3")])
def test_models_that_are_named_by_a_setting_stay(frame, names):
    tuned = frame.assign(**{names[0]: frame["ets"] - 1, names[1]: frame["ets"] + 1})
    assert list(read_forecasts(tuned).forecasts) == [*MODELS, *names]


def test_experts_with_similar_names_stay(frame):
    names = ["low", "high", "upper_air", "rolling_max", "hybrid"]
    table = read_forecasts(frame.assign(**dict.fromkeys(names, 100), moving_window=100.5))
    assert list(table.forecasts) == [*MODELS, *names, "moving_window"]


def test_a_melted_table_loses_its_bounds(frame):
    wide = frame.assign(**{"ets-lo-80": 90.0, "ets-hi-80": 110.0})
    long = read_forecasts(wide.melt(["unique_id", "ds", "cutoff", "horizon", "y"]))
    assert long.combine().predictions.equals(read_forecasts(frame).combine().predictions)


def test_columns_that_behave_like_keys_are_asked_about(frame):
    counted = frame.assign(k=6 * frame["horizon"]).drop(columns="horizon")
    coded = frame.assign(area=frame["unique_id"].map({"a": 1, "b": 2}))
    for table, words in (counted, "k is usually off"), (coded, "area is usually off"):
        with pytest.raises(InputError, match=words):
            read_forecasts(table)
        assert list(read_forecasts(table, experts=MODELS).forecasts) == MODELS
    level = frame.assign(level=frame["unique_id"].map({"a": 101, "b": 103}))
    assert "level" in read_forecasts(level).forecasts


def test_rows_that_look_far_ahead_need_their_timing(frame):
    with pytest.raises(InputError, match="more than one step ahead"):
        read_forecasts(frame.drop(columns="cutoff"), time="ds")
    with pytest.raises(InputError, match="dates in both ds and made"):
        read_forecasts(frame.rename(columns={"cutoff": "made"}), time="ds")
    with pytest.raises(InputError, match="share their cutoff"):
        read_forecasts(frame.drop(columns=["ds", "horizon"]))
    indexed = frame.set_index(["unique_id", "horizon", "ds"])
    with pytest.raises(InputError, match="more than one step ahead"):
        combine(indexed[MODELS], indexed["y"])


def test_numbered_series_in_an_index_learn_apart(frame):
    first = frame[frame["horizon"] == 1].assign(shop=lambda rows: 1 * (rows["unique_id"] == "a"))
    expected = combine(first[MODELS], first["y"], by=first["shop"], time=first["ds"]).predictions
    for forecasts, outcomes, keys in (
        (first[[*MODELS, "shop"]], first["y"], {"by": first["shop"], "time": first["ds"]}),
        (*(first.set_index(["shop", "ds"])[part] for part in (MODELS, "y")), {}),
    ):
        assert combine(forecasts, outcomes, **keys).predictions.tolist() == expected.tolist()


def test_the_outcome_is_no_expert(frame):
    with pytest.raises(InputError, match="outcomes themselves"):
        combine(frame[[*MODELS, "y"]], frame["y"])
    assert list(read_forecasts(frame.assign(actual=frame["y"]), "y").forecasts) == MODELS


@pytest.mark.parametrize("name", ["y", "horizon", "ets-lo-80", "Naive"])
def test_a_combiner_admits_only_experts(name):
    combiner = Combiner(MODELS)
    with pytest.raises(InputError, match=name):
        combiner.predict({"ets": 1, name: 2})
    assert (list(combiner.experts), combiner.pending) == (MODELS, 0)


def test_a_retry_counts_once_after_an_outcome_without_a_label(tmp_path):
    combiner = Combiner(2, "mlpoly")
    combiner.predict([10, 20], label="2031-03-01")
    sr.save(combiner, tmp_path / "c.sr")
    combiner = sr.load(tmp_path / "c.sr")
    combiner.update(10.0)
    assert (combiner.predict([10, 20], label="2031-03-01"), combiner.pending) == (15, 0)


def test_numbered_labels_match_a_series_of_outcomes():
    combiner = Combiner(2, "mlpoly")
    combiner.predict([10, 20], label=101)
    combiner.predict([20, 30], label=102)
    combiner.update(pd.Series({102: 20}))
    assert combiner.predict([30, 40]) == 30


@pytest.mark.parametrize("zone", ["Europe/Paris", "dateutil/Europe/Paris"])
def test_the_repeated_hour_is_one_label_in_any_zone(zone, tmp_path):
    moment, combiner = pd.Timestamp("2031-10-26 01:00", tz="UTC"), Combiner(2)
    combiner.predict([1, 2], label=moment.tz_convert(zone))
    sr.save(combiner, tmp_path / "c.sr")
    for each in combiner, sr.load(tmp_path / "c.sr"):
        each.update({moment: 1})
        assert each.pending == 0


def test_quantiles_under_another_heading_are_asked_about(frame):
    table = pd.concat([frame.assign(level=level) for level in (0.1, 0.5, 0.9)])
    with pytest.raises(InputError, match=r"differ in level.*`tau`"):
        read_forecasts(table)
    assert list(read_forecasts(table, tau="level").forecasts) == MODELS


def test_times_that_are_long_numbers(frame, tmp_path):
    seconds = {key: frame[key].astype("datetime64[s]").astype("int64") for key in ("ds", "cutoff")}
    frame.assign(**seconds).to_csv(tmp_path / "cv.csv", index=False)
    found, expected = (read_forecasts(each).combine() for each in (tmp_path / "cv.csv", frame))
    np.testing.assert_allclose(found.predictions, expected.predictions)


def test_undated_rows_out_of_order_are_sorted_or_refused():
    rows = pd.DataFrame({"y": [20, 10, 30], "a": [20, 10, 30], "b": [30, 20, 40]})
    assert read_forecasts(rows.assign(t=[2, 1, 3])).outcomes.tolist() == [10, 20, 30]
    weeks = ["2031-W10", "2031-W9", "2031-W11"]
    for keys in {"when": weeks}, {"series": "s", "year": [2031, 2030, 2031]}:
        with pytest.raises(InputError, match="oldest first"):
            read_forecasts(rows.assign(**keys))
    with pytest.raises(InputError, match="oldest first"):
        combine(rows[["a", "b"]].set_axis(weeks), [20, 10, 30])


@pytest.mark.parametrize(
    ("column", "reason"),
    [(47.4, "is usually off by"), (np.arange(2000, 2012), "is usually off by"), (None, "copies y")],
)
def test_a_plain_table_asks_about_a_column_that_cannot_be_a_forecast(frame, column, reason):
    plain = frame[["y", *MODELS]][:12]
    table = plain.assign(odd=plain["y"] if column is None else column)
    with pytest.raises(InputError, match=f'odd {reason}.*`exclude="odd"`'):
        read_forecasts(table)
    assert list(read_forecasts(table, exclude="odd").forecasts) == MODELS
    assert "odd" in read_forecasts(table, experts=[*MODELS, "odd"]).forecasts


def test_a_model_that_sometimes_diverges_is_still_a_forecast(frame):
    wild = frame["ets"].where(frame.index % 3 > 0, 1e9)
    assert "wild" in read_forecasts(frame[["y", *MODELS]].assign(wild=wild)).forecasts


def test_nixtlas_schema_says_which_columns_are_models(frame):
    names = ["DeepAR", "DeepAR-median", "DeepAR-loc", "DeepAR-lo-80.0", "NHITS-median"]
    table = read_forecasts(frame.assign(ZeroModel=0.0, **dict.fromkeys(names, frame["ets"])))
    assert list(table.forecasts) == [*MODELS, "ZeroModel", "DeepAR", "NHITS-median"]
    assert "ZeroModel is usually off" in table.notes[-1]


def test_a_long_table_may_call_its_models_anything():
    long = {"date": [1, 1], "forecast": ["team-low", "team-high"], "value": [1, 3], "y": 2}
    with pytest.raises(InputError, match="`models`"):
        read_forecasts(long)
    table = read_forecasts(long, models="forecast")
    assert table.forecasts.to_dict("list") == {"team-low": [1], "team-high": [3]}


def test_series_may_share_their_weights():
    rows = [(day, s, tau) for day in (1, 2) for s in "xy" for tau in (0.1, 0.9)]
    table = pd.DataFrame(rows, columns=["ds", "unique_id", "quantile"])
    level = table["quantile"] + 100 * (table["unique_id"] == "x")
    table = table.assign(a=level, b=level + 4, y=[100, 100, None, None] + [None] * 4)
    mix = read_forecasts(table, by=[]).combine("mlpoly")
    assert mix.predictions.tolist() == pytest.approx((level + ([2] * 4 + [0] * 4)).tolist())


def test_times_of_two_kinds_and_a_pivot_past_the_limit_are_refused(frame):
    with pytest.raises(InputError, match="Make them alike"):
        read_forecasts(frame.assign(ds=range(48)))
    count = np.arange(30_000)
    with pytest.raises(InputError, match="too large"):
        read_forecasts({"ds": count, "model": count.astype(str), "value": 1.0, "y": 1.0})


@pytest.mark.parametrize(
    ("dates", "time"), [([2004, 2005], "date"), (["2031-W01", "2031-W02"], None)]
)
def test_a_column_called_date_is_never_an_expert(dates, time):
    table = read_forecasts({"date": dates, "y": [1, 2], "a": [2, 3]})
    assert (table.time, list(table.forecasts)) == (time, ["a"])


@pytest.mark.parametrize("experts", [None, ["a_q10", "a_q90"]])
def test_a_rival_may_have_a_column_for_each_quantile(experts):
    wide = {"ds": [1], "y": 2, "a_q10": 1, "a_q90": 3, "old_q10": 0, "old_q90": 5}
    table = read_forecasts(wide, experts=experts, rival="old")
    assert (table.forecasts.to_dict("list"), list(table.rivals["old"])) == ({"a": [1, 3]}, [0, 5])
