"""A daily state keeps what it issued, and is scored on that."""

import pickle

import numpy as np
import pandas as pd
import pytest

import sansregret as sr
from sansregret.experts import Logbook, combine, read_forecasts

DAYS = pd.date_range("2031-03-01", periods=30)


def history(seed=0):
    numbers = np.random.default_rng(seed).normal([100, 101, 98], 1, (len(DAYS), 3))
    return pd.DataFrame(numbers, columns=[*"yab"]).assign(date=DAYS)


def fed(*frames, rule="mlpoly", **keywords):
    logbook = Logbook(rule)
    for frame in frames:
        logbook.add(logbook.read(frame, **keywords))
        logbook = pickle.loads(pickle.dumps(logbook))
    return logbook


def test_late_outcomes_rewrite_no_prediction_and_no_interval():
    frame, logbook, shown = history(), Logbook(), []
    for day in range(len(frame)):
        today = frame[: day + 1].assign(y=frame["y"][: max(day - 7, 0)])
        logbook.add(read_forecasts(today))
        mix = logbook.combine()
        intervals = mix.intervals(0.8)
        shown.append(
            [each.iloc[-1] for each in (mix.predictions, intervals.lower, intervals.upper)]
        )
    logbook.add(read_forecasts(frame))
    mix = pickle.loads(pickle.dumps(logbook)).combine()
    intervals, (predictions, lower, upper) = mix.intervals(0.8), np.transpose(shown)
    np.testing.assert_array_equal(np.c_[mix.predictions, intervals.lower, intervals.upper], shown)
    assert mix.mean_loss == pytest.approx(((predictions - frame["y"]) ** 2).mean())
    assert intervals.reached == frame["y"].between(lower, upper)[~np.isnan(lower)].mean()
    assert mix.live.all()
    assert predictions[-1] == read_forecasts(today).combine().predictions.iloc[-1]


def test_a_revised_outcome_changes_the_score_and_teaches_only_later_rows():
    first = pd.DataFrame({"date": DAYS[:4], "y": [10, 10, 10, None], "a": 10, "b": 20})
    second = pd.DataFrame({"date": DAYS[:5], "y": [20, 20, 20, 20, None], "a": 10, "b": 20})
    mix = fed(first, second).combine()
    assert mix.predictions.tolist() == [15, 10, 10, 10, 20]
    assert mix.weights["a"].tolist() == [0.5, 1, 1, 1, 0]
    assert (mix.mean_loss, mix.live.tolist()) == (81.25, [False] * 3 + [True] * 2)


def test_forecasts_that_are_changed_or_added_afterwards_are_not_believed():
    first = pd.DataFrame({"date": DAYS[:2], "y": [10, None], "a": 10, "b": 20})
    logbook = fed(first)
    logbook.add(read_forecasts(first.assign(y=[10, 20], a=[10, 20], oracle=[10, 20])))
    mix = logbook.combine()
    assert (mix.predictions.tolist(), mix.mean_loss) == ([15, 10], 62.5)
    assert mix.experts["rows"].tolist() == [2, 2, 0]
    assert mix.experts["mean_loss"]["a"] == 50
    assert "changed in 2 rows" in logbook.notes[0]
    logbook.add(read_forecasts(first.assign(y=[10, 20], oracle=[10, 20])))
    assert not logbook.notes


def test_a_row_is_issued_once_it_has_a_forecast_and_a_rival_may_come_later():
    first = pd.DataFrame({"date": DAYS[:2], "y": [10, None], "a": [10, None], "b": [20, None]})
    days = first.assign(r=[11, None]), first.fillna(30).assign(r=[10, 33])
    mix = fed(*days, rival="r").combine()
    assert mix.predictions.tolist() == [15, 30]
    assert mix.comparisons.loc["r", "mean_loss"] == (1 + 9) / 2


@pytest.mark.parametrize("seed", range(3))
def test_no_order_of_tables_changes_what_was_issued(seed):
    random, logbook, issued = np.random.default_rng(seed), Logbook(), {}
    frame = pd.concat([history(k).assign(series=f"s{k}") for k in range(2)], ignore_index=True)
    for _ in range(6):
        rows = frame.sample(20, random_state=random)
        rows[[*"yab"]] += random.choice([0, 1, np.nan], (20, 3), p=[0.6, 0.3, 0.1])
        logbook.add(read_forecasts(rows))
        mix = logbook.combine()
        for label, *numbers in mix.weights.assign(p=mix.predictions).dropna().itertuples():
            assert issued.setdefault(label, numbers) == numbers
    assert len(issued) > 40


def test_an_outcome_reaches_every_forecast_of_its_time():
    first = {"unique_id": "n", "cutoff": 1, "ds": [2, 3], "y": None, "a": 10, "b": 20}
    second = {"unique_id": "n", "cutoff": 2, "ds": [3, 4], "y": [12, None], "a": 10, "b": 20}
    outcomes = fed(first, second, second | {"y": [13, None]}).combine().outcomes
    assert outcomes.fillna(0).tolist() == [0, 13, 13, 0]


@pytest.mark.parametrize("by", [None, ["unique_id", "horizon"]])
def test_a_frame_of_future_forecasts_follows_the_cross_validation(by):
    rows = [(s, DAYS[k + h], DAYS[k]) for s in "ns" for k in range(6) for h in (1, 2)]
    whole = pd.DataFrame(rows, columns=["unique_id", "ds", "cutoff"]).join(history()[["a", "b"]])
    whole["y"] = (100.0 + whole["ds"].dt.day % 3).where(whole["ds"] <= DAYS[5])
    future = whole[whole["cutoff"] == DAYS[5]].drop(columns=["cutoff", "y"])
    found = fed(whole[whole["cutoff"] < DAYS[4]], future, future, by=by).combine()
    kept = whole[whole["cutoff"] != DAYS[4]]
    expected = read_forecasts(kept, by=by).combine("mlpoly").predictions
    assert found.predictions.sort_index().equals(expected.sort_index())


def test_a_later_table_may_lack_the_outcomes_but_not_hide_them():
    logbook, frame = fed(history()[:5]), history()[5:6]
    with pytest.raises(sr.InputError, match="holds the outcomes"):
        logbook.read(frame.rename(columns={"y": "sold"}))
    assert logbook.add(logbook.read(frame.drop(columns="y"))).rows == 1
    expected = combine(history()[["a", "b"]], history()["y"], "mlpoly").predictions[5]
    assert (logbook.combine().predictions.iloc[-1], logbook.combine().target) == (expected, "y")


def test_a_refused_table_changes_nothing():
    logbook = Logbook(loss="percentage")
    logbook.add(read_forecasts(history()[:5]))
    before = pickle.dumps(logbook)
    with pytest.raises(sr.InputError, match="percentage loss"):
        logbook.add(read_forecasts(history().assign(y=0)))
    assert pickle.dumps(logbook) == before


@pytest.mark.parametrize("key", ["rival", "exclude"])
def test_naming_another_column_does_not_make_the_first_an_expert(key):
    frame = history().assign(c=history(1)["a"])
    logbook = fed(frame[:5], **{key: "b"})
    assert list(logbook.read(frame, **{key: "c"}).forecasts) == ["a"]
    assert list(logbook.read(frame, experts=["a", "b"]).forecasts) == ["a", "b"]


def test_headings_in_other_letters_are_the_same_columns():
    rows = pd.DataFrame({"unique_id": "north", "ds": [1, 2, 3], "y": 10, "gam": 10, "ets": 20})
    book = Logbook("mlpoly")
    book.add(book.read(rows[:1]))
    news = book.add(book.read(rows[:2].set_axis(["Unique Id", "DS", "Y", "GAM", "ETS"], axis=1)))
    assert (news.rows, news.experts) == (1, [])
    assert "GAM is taken as gam, as it was written before." in book.notes
    assert book.combine().predictions.tolist() == [15, 10]
    assert book.add(book.read(rows[2:].rename(columns={"gam": "gam+"}))).experts == ["gam+"]


def test_a_series_that_looks_like_an_earlier_one_gets_a_note():
    rows = pd.DataFrame(
        {"unique_id": ["north", "North", "North"], "ds": [1, 2, 3], "y": 10, "a": 9}
    )
    book, notes = Logbook("mlpoly"), []
    for day in range(3):
        book.add(book.read(rows[day : day + 1]))
        notes.append(book.notes)
    assert notes == [(), ("In unique_id, 'north' and 'North' are taken as two names.",), ()]
