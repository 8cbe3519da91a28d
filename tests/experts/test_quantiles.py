"""`auto` on several quantiles at once."""

import numpy as np
import pandas as pd
import pytest
from reference.slow_quantiles import slow_quantiles
from scipy.stats import norm

from sansregret.experts import combine

LEVELS = [0.025, 0.25, 0.5, 0.75, 0.975]


def hub(series=3, weeks=12, horizons=2, noises=(0.1, 0.2, 0.4, 0.8), width=0.3, levels=LEVELS):
    """Outcomes err by 0.3 on a log scale. Model k's centre errs by `noises[k]` more."""
    random = np.random.default_rng(0)
    keys = [range(series), range(weeks), range(1, horizons + 1), levels]
    frame = pd.MultiIndex.from_product(keys).to_frame(False, ["series", "issued", "horizon", "tau"])
    frame["time"] = frame["issued"] + frame["horizon"]
    level = frame["series"] + np.sin(frame["time"] / 4) + 3
    shocks = random.normal(0, 0.3, (series, weeks + horizons))
    frame["y"] = np.exp(level + shocks[frame["series"], frame["time"]])
    for k, noise in enumerate(noises):
        errors = random.normal(0, noise, len(frame) // len(levels)).repeat(len(levels))
        frame[f"m{k}"] = np.exp(level + errors + width * norm.ppf(frame["tau"]))
    return frame


def models(frame):
    return [name for name in frame if name.startswith("m")]


def blend(frame, rule="auto", **options):
    keys = {"by": frame[["series", "horizon"]], "time": frame["time"], "issued": frame["issued"]}
    return combine(frame[models(frame)], frame["y"], rule, tau=frame["tau"], **keys | options)


def ragged(frame):
    """With absent models, quantiles and outcomes."""
    random = np.random.default_rng(1)
    frame.loc[frame["issued"] < 4, "m1"] = np.nan
    frame.loc[random.random(len(frame)) < 0.2, "m2"] = np.nan
    frame.loc[(frame["time"] == 5) & (frame["series"] == 1), "y"] = np.nan
    return frame[(frame["tau"] != 0.25) | (frame["issued"] % 3 > 0)].reset_index(drop=True)


def held(frame, predictions):
    lower, upper = (predictions[frame["tau"] == tau].to_numpy() for tau in (0.025, 0.975))
    outcomes = frame["y"][frame["tau"] == 0.025].to_numpy()
    return ((lower <= outcomes) & (outcomes <= upper)).mean()


@pytest.mark.parametrize(
    "make",
    [
        lambda: ragged(hub()),
        lambda: hub(2, 8, noises=[0.3] * 11, width=0.05, levels=[0.1, 0.4, 0.7]),
        lambda: hub(1, 70, 1, width=1.5, levels=[0.1, 0.5, 0.9]),
    ],
)
def test_it_follows_its_definition(make):
    frame = make()
    mix = blend(frame)
    np.testing.assert_allclose(mix.predictions, slow_quantiles(frame, models(frame)), rtol=1e-9)
    np.testing.assert_allclose(mix.weights.sum(axis=1), 1)
    np.testing.assert_allclose(mix.next_weights.sum(axis=1), 1)


@pytest.mark.parametrize("rule", ["auto", "mlpoly"])
def test_quantiles_never_cross_and_are_explained_in_any_order_of_rows(rule):
    frame = ragged(hub(weeks=60))
    frame["m3"] = frame["m3"].sample(frac=1, random_state=0).to_numpy()  # its own quantiles cross
    frame.loc[[7, 8, 500], models(frame)] = np.nan
    mix = blend(frame, rule)
    assert mix.predictions.isna().sum() == 3
    by_forecast = mix.predictions.dropna().groupby([frame.series, frame.issued, frame.time])
    assert by_forecast.diff().min() >= 0
    weighted = (mix.weights * frame[models(frame)]).sum(axis=1, min_count=1)
    np.testing.assert_allclose(weighted + mix.corrections, mix.predictions)
    shuffled = blend(frame.sample(frac=1, random_state=0), rule)
    assert shuffled.predictions.sort_index().equals(mix.predictions)


@pytest.mark.parametrize("week", [0, 7, 55])
def test_nothing_later_changes_a_prediction(week):
    frame = ragged(hub(weeks=60))
    early = frame["issued"] <= week
    expected = blend(frame).predictions[early]
    changed = frame.assign(y=frame["y"].where(frame["time"] <= week, -frame["y"]))
    changed.loc[~early, "m0"] *= 9
    assert blend(changed).predictions[early].equals(expected)
    assert not blend(changed).predictions.equals(blend(frame).predictions)
    cut = frame.assign(y=frame["y"].where(frame["time"] <= week))[early]
    assert blend(cut).predictions.equals(expected)


def test_a_delay_in_time_holds_across_series():
    frame, start = hub(), pd.Timestamp("2031-01-04")
    weeks = {key: start + frame[key] * pd.Timedelta("7D") for key in ("time", "issued")}
    late = blend(frame.assign(**weeks), delay="7d").predictions
    assert late.equals(blend(frame.assign(issued=frame["issued"] - 1)).predictions)


@pytest.mark.parametrize("timing", [{"time": None, "issued": None}, {"issued": None}])
def test_without_a_clock_series_stay_apart_and_the_delay_counts_rows(timing):
    frame = hub(horizons=1)
    expected = blend(frame, delay=2, **timing).predictions
    hidden = (frame["series"] != 1) | (frame["issued"] >= 5)
    changed = frame.assign(y=frame["y"].mask(hidden, 3 * frame["y"]))
    same = (blend(changed, delay=2, **timing).predictions == expected)[frame["series"] == 1]
    assert same.groupby(frame["issued"]).all().tolist() == [True] * 8 + [False] * 4


def test_a_new_series_starts_from_the_others_records():
    frame = hub(6, 20)
    frame = frame[(frame["series"] < 5) | (frame["issued"] == 19)]
    weights = blend(frame).weights[frame["series"] == 5].mean()
    assert weights["m0"] > 0.4
    assert weights["m3"] < 0.05


def test_equal_models_keep_the_coverage_and_loss_of_their_mean():
    frame = hub(10, 30, 1, noises=[0.15] * 6)
    mix = blend(frame)
    assert held(frame, mix.predictions) == pytest.approx(0.95, abs=0.025)
    assert mix.mean_loss < 1.02 * mix.plain_mean_loss


def test_ranges_that_are_too_narrow_are_widened_but_not_below_0():
    frame = hub(10, 30, width=0.18)
    mix = blend(frame)
    assert held(frame, blend(frame, "median").predictions) < 0.8
    assert held(frame, mix.predictions) > 0.88
    floored = frame.assign(**frame[models(frame)].mul(frame["tau"] > 0.1, axis=0))
    assert blend(floored).predictions.min() == 0
    corrected = floored.assign(y=floored["y"].mask(floored["time"] == 3, -5.0))
    assert blend(corrected).predictions.min() == 0


@pytest.mark.parametrize("good", [1, 2, 5])
def test_a_wild_model_has_no_weight(good):
    frame = hub(weeks=20, noises=[0.2] * good)
    mix = blend(frame.assign(model=1e50))
    assert not mix.weights["model"][frame["issued"] >= (8 if good == 1 else 0)].any()


def test_a_model_that_is_alone_in_being_right_gets_the_weight():
    frame = hub(noises=[0.1] * 4, weeks=20)
    frame[["m1", "m2", "m3"]] = frame[["m1", "m2", "m3"]].add(2000)
    assert blend(frame).next_weights["m0"].min() > 0.8


def test_units_change_no_weight_and_the_prior_starts_them():
    frame = hub()
    scaled = frame.assign(**frame[["y", *models(frame)]].mul(10.0 ** (3 * frame.series), axis=0))
    np.testing.assert_allclose(blend(scaled).weights, blend(frame).weights, atol=1e-9)
    mix = combine([[1, 3], [2, 4]], [2, 2], time=[1, 1], tau=[0.2, 0.4], prior=[1, 99])
    np.testing.assert_allclose(mix.predictions, [2.98, 3.98])
