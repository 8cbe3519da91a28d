"""A logbook that closes its old rows issues and scores what blending all the rows again would."""

import pickle

import numpy as np
import pandas as pd
import pytest

import sansregret as sr
from sansregret import InputError
from sansregret.experts import Logbook, combine
from sansregret.experts.combining import quantiles
from sansregret.experts.combining.intervals import track_bounds
from sansregret.experts.daily import closing, logbook
from sansregret.report.blend.data import blend_answer
from sansregret.resumable import FORMAT, resume

DAY = pd.Timedelta(days=1)
START, FIRST_DAYS, DAYS = pd.Timestamp("2031-03-01"), 26, 36
KEYS = ["series", "ds", "cutoff", "tau"]
CASES = {
    "points": {},
    "rows late": {"rule": "ridge", "delay": 2},
    "steps ahead": {"ahead": 3, "by": ["series", "horizon"], "rule": "mlpoly"},
    "far ahead": {"ahead": 6, "rule": "mlpoly", "loss": "absolute"},
    "shared weights": {"ahead": 2, "by": [], "delay": "1d", "whole": True},
    "hub": {"ahead": 2, "taus": [0.1, 0.5, 0.9], "apart": True},
}


@pytest.fixture(autouse=True)
def close_early(monkeypatch):
    monkeypatch.setattr(closing, "LEAST_ROWS", 1)
    monkeypatch.setattr(closing, "SPARE_TIMES", 1)
    monkeypatch.setattr(quantiles, "POOLED_OUTCOMES", 33)


def days(random, ahead=1, taus=(0.5,), **_):
    """All that is known on each day. A series and an expert join, and another series ends."""
    lives = {"old": range(15), "a": range(DAYS), "b": range(3, DAYS), "new": range(27, DAYS)}
    keys = [
        (name, START + (day + step) * DAY, START + day * DAY, tau)
        for name, life in lives.items()
        for day in life
        for step in range(1, ahead + 1)
        for tau in taus
    ]
    rows = pd.DataFrame(keys, columns=KEYS)
    truth = rows[["series", "ds"]].drop_duplicates()
    truth["y"] = random.normal(20, 3, len(truth))
    truth["published"] = truth["ds"] + random.choice([0, 1, 2, 99], len(truth)) * DAY
    rows = rows.merge(truth)
    for k, name in enumerate(["p", "q", "r", "joins", "rival"]):
        values = rows["y"] + random.normal(k - 3, 1 + k, len(rows)) + 6 * (rows["tau"] - 0.5)
        rows[name] = values.mask(random.random(len(rows)) < 0.15)
    rows["joins"] = rows["joins"].where(rows["cutoff"] >= START + 30 * DAY)
    for day in range(FIRST_DAYS, DAYS):
        today = START + day * DAY
        revised = today - (15 if day == 33 else random.integers(1, 4)) * DAY
        rows.loc[rows["ds"] == revised, "y"] += random.integers(2) + (day == 33)
        known = rows[rows["cutoff"] <= today].assign(y=rows["y"].where(rows["published"] <= today))
        yield known.drop(columns=["published", *([] if day >= 30 else ["joins"])])


def blend_again(known, ahead=1, taus=None, by=("series",), rule="auto", delay=0, loss=None, **_):
    steps = (known["ds"] - known["cutoff"]).dt.days
    return combine(
        known[known.columns.intersection(["p", "q", "r", "joins"])],
        known["y"],
        rule,
        loss,
        by=[known.get(name, steps) for name in by] or None,
        time=known["ds"],
        issued=known["cutoff"] if ahead > 1 else None,
        tau=known["tau"] if taus else None,
        delay=delay,
    )


def numbers(mix, with_bounds):
    table = mix.weights.assign(prediction=mix.predictions, correction=mix.corrections)
    if with_bounds:
        table = table.assign(lower=mix.intervals(0.8).lower, upper=mix.intervals(0.8).upper)
    return table


def flat(answer):
    """Groups and rows may come in another order."""
    lists = {key: answer.pop(key, []) for key in ("groups", "predictions")}
    for key, entries in lists.items():
        names = "row", "series", "horizon", "quantile"
        answer[key] = {str([each.get(name) for name in names]): each for each in entries}
    del answer["by"]
    return pd.json_normalize(answer).iloc[0].to_dict()


@pytest.mark.parametrize(("seed", "name"), list(enumerate(CASES)))
def test_each_day_equals_a_blend_of_all_that_is_known(seed, name, monkeypatch):
    case, random = CASES[name], np.random.default_rng(seed)
    book = Logbook(case.get("rule", "auto"), case.get("loss"), delay=case.get("delay"))
    before = None
    has_bounds, issued, shortcuts = "taus" not in case, pd.DataFrame(), 0
    unused = [*([] if "ahead" in case else ["cutoff"]), *([] if "taus" in case else ["tau"])]
    for known in days(random, **case):
        new = known if before is None else known.drop(before.index)
        table, outcomes, is_new = known, None, known.index.isin(new.index)
        if case.get("apart"):
            table, outcomes = new.drop(columns="y"), known[["series", "ds", "y"]].dropna()
        elif before is not None and not case.get("whole"):
            changed = known["y"].fillna(0) != before["y"].reindex(known.index).fillna(0)
            repeated = known["ds"] == known["ds"].max() - 2 * DAY
            table = known[changed | repeated | is_new]
        reading = {"rival": "rival", "by": case.get("by")}
        table = book.read(table.drop(columns=unused), outcomes, **reading)
        book.add(table, 0.8 if has_bounds else None)
        latest, whole, before = book.latest(), book.combine(), known
        shortcuts += len(latest.predictions) < len(known)

        names = list(whole.predictions.index.names)
        labels = pd.MultiIndex.from_frame(known[names])
        again = blend_again(known, **case)
        expected = numbers(again, False).set_axis(labels)[is_new]
        found = numbers(whole, has_bounds)
        issued = pd.concat([issued, expected])
        np.testing.assert_allclose(
            found.loc[issued.index, issued.columns].fillna(0), issued.fillna(0), atol=1e-9
        )
        np.testing.assert_array_equal(whole.outcomes[labels], known["y"])
        predictions = issued["prediction"][labels].to_numpy()
        losses = again._problem.loss(predictions, known["y"].to_numpy())
        assert latest.mean_loss == pytest.approx(np.nanmean(losses))
        if has_bounds:
            fresh = track_bounds(again._problem, predictions, 0.8)[is_new]
            bounds = found.loc[expected.index, ["lower", "upper"]].mask(
                expected["prediction"].isna()
            )
            np.testing.assert_allclose(bounds, fresh, atol=1e-9)
        if random.random() < 0.5:
            book = pickle.loads(pickle.dumps(book))
    assert shortcuts >= 4

    answers = [
        flat(blend_answer(mix, mix.intervals(0.8) if has_bounds else None))
        for mix in (book.latest(), book.combine())
    ]
    assert book.latest().rows > len(book.latest().predictions)
    assert answers[0] == pytest.approx(answers[1], nan_ok=True)
    np.testing.assert_allclose(
        np.sort(book.combine().next_weights, axis=0), np.sort(again.next_weights, axis=0), atol=1e-9
    )
    monkeypatch.setattr(logbook, "__version__", "later")
    saved = pickle.dumps(book)
    monkeypatch.undo()
    assert numbers(pickle.loads(saved).combine(), has_bounds).equals(numbers(whole, has_bounds))


def test_a_row_that_was_issued_long_ago_knows_no_closed_outcome_since():
    rows = pd.DataFrame({"cutoff": range(30), "ds": range(1, 31), "a": 10, "b": 20})
    rows["y"] = np.where(rows["ds"] < 5, 10, 20)
    book = Logbook("mlpoly")
    book.add(book.read(rows, experts=["a", "b"]))
    book.add(book.read(rows[-1:].assign(cutoff=30, ds=31)))
    latest = book.latest()
    assert len(latest.predictions) < 31
    assert latest.best_sequence(1).experts.tolist() == ["a"] * 4 + ["b"] * 27
    assert latest.best_blend.tolist() == pytest.approx([4 / 31, 27 / 31])
    assert latest.best_linear_loss == pytest.approx(latest.best_blend_loss)
    book.add(book.read(rows[-1:].assign(cutoff=3, ds=32)))
    assert book.combine().predictions.tolist()[-2:] == [20, 10]


def test_a_night_when_clocks_may_go_back_is_closed_whole():
    """A closed hour keeps few rows, and the next one must not look repeated beside it."""
    hours = pd.date_range("2031-10-25 12:00", periods=22, freq="h")
    rows = pd.DataFrame({"ds": hours}).merge(pd.DataFrame({"series": [*"uvw"]}), "cross")
    rows[[*"yab"]] = np.random.default_rng(0).normal(10, 1, (len(rows), 3))
    book, last_closed = Logbook("mlpoly"), set()
    for hour in hours[10:]:
        book.add(book.read(rows[rows["ds"] <= hour], by=[]))
        last_closed.add(book._record.recent.table.keys["ds"][: book._record.markers].max().hour)
    assert 7 in last_closed
    assert not last_closed & {22, 23, 0, 1, 2, 3}


def test_a_refusal_counts_the_closed_rows():
    rows = pd.DataFrame({"ds": range(30), "y": 10.0, "a": 9.0, "b": 12.0})
    book = Logbook("mlpoly", "percentage")
    book.add(book.read(rows, time="ds"))
    with pytest.raises(InputError, match="Outcome 31 is 0"):
        book.add(book.read(rows[-1:].assign(ds=30, y=0.0)))


@pytest.mark.parametrize("version", [sr.__version__, "0.0.1"])
def test_a_checkpoint_of_another_layout_is_made_again(version):
    rows = pd.DataFrame(np.random.default_rng(0).normal(10, 1, (30, 3)), columns=[*"yab"])
    rows, book = rows.assign(ds=range(30)), Logbook("mlpoly")
    book.add(book.read(rows[:-1], time="ds"))
    settings, arrays = book._export()
    assert "states/mlpoly" in arrays
    arrays["states/mlpoly"], settings["checkpoint"][0] = np.ones((1, 7), np.uint8), version
    book = resume(FORMAT, Logbook, settings, arrays)
    book.add(book.read(rows[-1:]))
    expected = combine(rows[["a", "b"]], rows["y"], "mlpoly").predictions
    np.testing.assert_allclose(book.combine().predictions, expected)
