"""What a blend is compared with, and what the verdict says."""

import numpy as np
import pandas as pd
import pytest

from sansregret import InputError
from sansregret.experts import combine, read_forecasts
from sansregret.report.blend.sentences import verdict

MODELS = [*"abc"]


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    numbers = random.normal([10, 10, 11, 7, 10], 1, (120, 5)) * np.repeat([1000, 1, 1], 40)[:, None]
    numbers[:, 2:][random.random((120, 3)) < 0.2] = np.nan
    table = pd.DataFrame(numbers, columns=["y", *MODELS, "official"])
    return table.assign(series=np.repeat([*"XYZ"], 40), t=np.tile(np.arange(40), 3))


def test_each_comparison_is_on_the_rows_that_both_have(frame):
    mix = combine(frame[MODELS], frame["y"], by=frame["series"], rival=frame["official"][::-1])
    others = frame[MODELS].mean(axis=1), frame[MODELS].median(axis=1), frame["official"]
    assert list(mix.comparisons.index) == ["plain mean", "plain median", "official"]
    for row, other in zip(mix.comparisons.itertuples(), others, strict=True):
        both = pd.DataFrame({"ours": mix.predictions, "theirs": other}).dropna()
        losses = both.sub(frame["y"][both.index], axis=0) ** 2
        ratios = losses.groupby(frame["series"]).mean().eval("ours / theirs")
        assert (row.rows, row.series_won) == (len(both), (ratios < 1).sum())
        assert [row.blend_loss, row.mean_loss] == pytest.approx(losses.mean().tolist())
        assert row.change_by_series == pytest.approx(ratios.prod() ** (1 / 3) - 1)


def test_a_rival_is_no_part_of_the_blend_however_it_is_given(frame):
    alone = combine(frame[MODELS], frame["y"], by=frame["series"])
    for mix in (
        combine(frame[[*MODELS, "official"]], frame["y"], by=frame["series"], rival="official"),
        combine(frame[MODELS], frame["y"], by=frame["series"], rival=frame[["official"]]),
        read_forecasts(frame, rival="Official").combine(),
    ):
        assert mix.predictions.tolist() == alone.predictions.tolist()
        assert mix.comparisons.loc["official", "rows"] == frame["official"].count()
    with pytest.raises(InputError, match="`rival` has the shape"):
        combine(frame[MODELS], frame["y"], rival=[1, 2])


def test_the_scale_of_a_series_does_not_decide_the_verdict():
    # The large series' best expert changes at every row, so that learning hurts there.
    swing = np.tile([1.0, -1.0], 20)
    forecasts = {"a": np.r_[swing + 1, np.zeros(80)], "b": np.r_[swing - 1, np.full(80, 2)]}
    series, found = np.repeat([*"XYZ"], 40), []
    for size in 1, 1000:
        scaled = pd.DataFrame(forecasts).mul(np.where(series == "X", size, 1), axis=0)
        found.append(combine(scaled, np.zeros(120), "mlpoly", by=series))
    small, large = (mix.comparisons.iloc[0] for mix in found)
    assert small["change"] < 0 < large["change"]
    free = ["change_by_series", "p_value_by_series"]
    assert large[free].tolist() == pytest.approx(small[free].tolist())
    assert "in total, but did when each series counts equally" in verdict(found[1])[0]


def test_the_verdict_says_how_often_the_ranges_held():
    levels = {0.025: -3, 0.25: -1, 0.5: 0, 0.75: 1, 0.975: 3}
    rows = [(t, tau, y, q) for t, y in enumerate([0, 1, 2, 4]) for tau, q in levels.items()]
    frame = pd.DataFrame(rows, columns=["t", "tau", "y", "a"]).sample(frac=1, random_state=0)
    mix = combine(frame[["a"]], frame["y"], "mean", time=frame.t, tau=frame.tau, rival=2 * frame.a)
    assert mix.ranges[["blend", "a"]].to_dict("index") == {
        0.95: {"blend": 0.75, "a": 1},
        0.5: {"blend": 0.5, "a": 0.75},
    }
    assert "95% ranges held 75.0% and its 50% ranges held 50.0%" in verdict(mix)[-1]
