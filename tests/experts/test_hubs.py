"""Forecast hubs: their timing, their own models, and the layouts that hubverse allows."""

import json
import pickle

import pandas as pd
import pytest

from sansregret import InputError
from sansregret.experts import Logbook, read_forecasts
from sansregret.report.blend.sentences import findings

WEEKS = pd.date_range("2031-01-04", periods=8, freq="7D")


def write_hub(folder, models, rounds=3, change=lambda frame: frame, outcomes=15):
    """Each model forecasts its own constant, for this week and the next."""
    for model, value in models.items():
        (folder / "model-output" / model).mkdir(parents=True, exist_ok=True)
        for k, week in enumerate(WEEKS[:rounds]):
            keys = {"reference_date": week, "horizon": [0, 1], "target_end_date": WEEKS[k : k + 2]}
            frame = pd.DataFrame(keys).assign(
                target="wk inc", location="01", output_type="quantile", output_type_id=0.5
            )
            file = folder / "model-output" / model / f"{week.date()}-{model}.csv"
            change(frame.assign(value=value)).to_csv(file, index=False, na_rep="NA")
    (folder / "target-data").mkdir(exist_ok=True)
    truth = pd.DataFrame({"target_end_date": WEEKS, "location": "01", "oracle_value": outcomes})
    truth.to_csv(folder / "target-data" / "oracle-output.csv", index=False)
    return folder


@pytest.mark.parametrize("rule", ["auto", "mlpoly"])
@pytest.mark.parametrize("delay", [None, 1])
def test_a_round_knows_nothing_of_its_own_week(tmp_path, rule, delay):
    found = []
    for last in 10, 20:
        write_hub(tmp_path, {"A-x": 10, "B-x": 20}, outcomes=[12, 12, *[last] * 6])
        found.append(read_forecasts(tmp_path).combine(rule, delay=delay).predictions)
    assert found[0].equals(found[1])
    assert found[0].min() < 15


def test_without_target_dates_an_outcome_falls_at_the_origin_plus_the_horizon(tmp_path):
    def perfect(frame):
        frame = frame.assign(value=frame["value"] + frame["target_end_date"].dt.day_of_year)
        return frame.drop(columns="target_end_date").rename(
            columns={"reference_date": "origin_date"}
        )

    write_hub(tmp_path, {"A-x": 0, "B-x": 3}, change=perfect, outcomes=WEEKS.day_of_year)
    for keywords in {}, {"time": "origin_date", "by": ["location", "target", "horizon"]}:
        mix = read_forecasts(tmp_path, **keywords).combine()
        assert mix.experts["mean_loss"].tolist() == [0, 1.5]
    write_hub(tmp_path, {"A-x": 0, "B-x": 3}, change=lambda f: perfect(f).assign(target="cases"))
    with pytest.raises(InputError, match="days, weeks or months"):
        read_forecasts(tmp_path)
    (tmp_path / "hub-config").mkdir()
    task = {"target_metadata": [{"target_id": "cases", "time_unit": "day"}]}
    (tmp_path / "hub-config/tasks.json").write_text(
        json.dumps({"rounds": [{"model_tasks": [task]}]})
    )
    assert read_forecasts(tmp_path).keys["target_date"][1] == pd.Timestamp("2031-01-05")


def test_targets_without_a_date_and_absurd_values_are_left_out_with_a_note(tmp_path):
    def with_peak(frame):
        peak = frame[:1].assign(target="peak inc", horizon=None, target_end_date=pd.NaT)
        return pd.concat([frame.astype({"horizon": object}), peak])

    write_hub(tmp_path, {"A-x": 10, "B-x": [20, 1e70]}, change=with_peak)
    table = read_forecasts(tmp_path)
    assert table.forecasts.count().tolist() == [6, 3]
    assert table.keys["horizon"].tolist() == [0, 1] * 3
    assert "3 values beyond" in table.notes[0]
    assert "6 rows of peak inc" in table.notes[1]


def test_the_hubs_own_models_are_rivals(tmp_path):
    teams = {"A-x": 10, "B-ensemble": 20, "C-climate_baseline": 18, "Org-gbq": 12}
    write_hub(tmp_path, teams | {"Org-baseline": 40, "Org-ensemble": 16, "Org-pool": 17})
    (tmp_path / "model-metadata").mkdir()
    (tmp_path / "model-metadata/Org-pool.yml").write_text("ensemble_of_hub_models: true\n")
    mix = read_forecasts(tmp_path).combine()
    assert list(mix.weights) == list(teams)
    assert mix.comparisons["mean_loss"].to_dict() == {
        "plain mean": 0,
        "plain median": 0,
        "Org-baseline": 12.5,
        "Org-ensemble": 0.5,
        "Org-pool": 1,
    }
    table = read_forecasts(tmp_path, experts=["a-x", "Org-baseline"], exclude="Org-pool")
    assert (list(table.forecasts), list(table.rivals)) == (
        ["A-x", "Org-baseline"],
        ["Org-ensemble"],
    )


def test_any_other_column_of_a_submission_is_part_of_its_task(tmp_path):
    def by_strain(frame):
        return pd.concat([frame.assign(strain="A"), frame.assign(strain="B")])

    write_hub(tmp_path, {"A-x": 10, "B-x": 20}, change=by_strain)
    truth = {"date": WEEKS[0], "strain": ["A", "B"], "observation": [1, 2]}
    table = read_forecasts(tmp_path, outcomes=truth)
    assert table.by == ("location", "target", "horizon", "strain")
    assert table.outcomes.dropna().tolist() == [1, 2]


def test_the_latest_outcome_holds_for_horizons_that_the_hub_does_not_list(tmp_path):
    write_hub(tmp_path, {"A-x": 10, "B-x": 20})
    truth = {
        "as_of": WEEKS[[3, 2]],
        "target_end_date": WEEKS[1],
        "horizon": 0,
        "observation": [7, 6],
    }
    assert read_forecasts(tmp_path, outcomes=truth).outcomes.dropna().tolist() == [7, 7]


def test_a_submission_may_be_saved_another_way_and_a_typo_names_its_line(tmp_path):
    expected = read_forecasts(write_hub(tmp_path, {"A-x": 10, "B-x": 20}))
    file = next(tmp_path.glob("model-output/B-x/*"))
    file.write_text(file.read_text().replace(",", ";"))
    found = read_forecasts(tmp_path)
    assert found.forecasts.equals(expected.forecasts)
    assert found.keys.equals(expected.keys)
    file.write_text(file.read_text().replace(";20\n", ";2O\n", 1))
    with pytest.raises(InputError, match="csv, line 2"):
        read_forecasts(tmp_path)


def test_a_state_reads_only_the_rounds_that_are_new_or_have_changed(tmp_path):
    models, logbook = {"A-x": 10, "B-x": 20}, Logbook("mlpoly")
    logbook.add(logbook.read(write_hub(tmp_path, models, outcomes=[12, 12] + [None] * 6)))
    write_hub(tmp_path, models, rounds=4, outcomes=12)
    write_hub(tmp_path, {"Hub-ensemble": 14}, rounds=1, outcomes=12)
    logbook = pickle.loads(pickle.dumps(logbook))
    table = logbook.read(tmp_path)
    assert sorted(set(table.keys["reference_date"])) == list(WEEKS[[0, 3]])
    assert logbook.add(table)[:2] == (2, 5)
    assert logbook.combine().comparisons["rows"].tolist() == [8, 8, 2]
    write_hub(tmp_path, {"Hub-baseline": 14}, rounds=5, outcomes=12)
    for _ in range(2):  # the baseline is the first to come in the new round
        assert logbook.add(logbook.read(tmp_path)).rows == 0


@pytest.mark.parametrize("rule", ["auto", "mlpoly"])
def test_a_backtest_learns_the_first_version_of_an_outcome_and_is_scored_on_the_last(
    tmp_path, rule
):
    models = {"A-x": 10, "B-x": 20}
    unrevised = read_forecasts(write_hub(tmp_path, models, rounds=6, outcomes=11)).combine(rule)
    assert "may be too good" in findings(unrevised)[-1]
    write_hub(tmp_path, models, rounds=6, outcomes=19)
    versions = pd.concat(
        pd.DataFrame({"as_of": WEEKS + pd.Timedelta(days=late), "date": WEEKS, "observation": y})
        for late, y in ((30, 19), (4, 11))
    )
    versions.to_csv(tmp_path / "target-data/time-series.csv", index=False)
    for outcomes in None, versions:
        mix = read_forecasts(tmp_path, outcomes=outcomes).combine(rule)
        assert mix.predictions.equals(unrevised.predictions)
        assert mix.mean_loss == pytest.approx((19 - mix.predictions).mean() / 2)
        assert "earliest version" in findings(mix)[-1]

    logbook = Logbook(rule)
    logbook.add(logbook.read(tmp_path))
    logbook.add(logbook.read(write_hub(tmp_path, models, rounds=7, outcomes=19)))
    issued = logbook.combine().predictions.sort_index(level="reference_date")
    assert issued[:12].tolist() == unrevised.predictions.tolist()
    assert (issued[12:] > 15).all()


def test_a_submission_without_rows_is_passed_over_and_an_odd_date_names_its_file(tmp_path):
    expected = read_forecasts(write_hub(tmp_path, {"A-x": 10, "B-x": 20}))
    file = tmp_path / "model-output/B-x/2031-01-11-B-x.csv"
    pd.read_csv(file)[:0].to_parquet(file.with_name("2031-01-25-B-x.parquet"))
    assert read_forecasts(tmp_path).forecasts.equals(expected.forecasts)
    file.write_text(file.read_text().replace("2031-01-11", "11-01-2031"))
    with pytest.raises(InputError, match=file.name):
        read_forecasts(tmp_path)


def test_only_a_first_run_is_told_that_no_outcome_matches(tmp_path):
    logbook = Logbook("mlpoly")
    table = logbook.read(write_hub(tmp_path, {"A-x": 10}, outcomes=float("nan")))
    assert "The first has location 01" in table.notes[-1]
    logbook.add(table)
    assert not logbook.read(tmp_path).notes


def test_the_points_of_an_older_hub_are_left_out(tmp_path):
    def older(frame):
        frame = frame.rename(columns={"output_type": "type", "output_type_id": "quantile"})
        return pd.concat([frame, frame.assign(type="point", quantile=float("nan"))])

    table = read_forecasts(write_hub(tmp_path, {"A-x": 10, "B-x": 20}, change=older))
    assert table.forecasts.shape == (6, 2)
    assert "12 rows of point" in table.notes[0]


def test_a_column_of_dates_that_few_submissions_have_is_not_used(tmp_path):
    def by_origin(frame):
        return frame.rename(columns={"reference_date": "origin_date"})

    write_hub(tmp_path, {"A-x": 10, "B-x": 20}, change=by_origin)
    write_hub(tmp_path, {"C-x": 30}, change=lambda f: by_origin(f).assign(reference_date="x"))
    table = read_forecasts(tmp_path)
    assert (table.issued, table.forecasts.shape) == ("origin_date", (6, 3))


def test_a_model_that_repeats_its_rows_can_be_left_out(tmp_path):
    expected = read_forecasts(write_hub(tmp_path, {"A-x": 10, "B-x": 20}))
    write_hub(tmp_path, {"Hub-baseline": 5}, change=lambda f: pd.concat([f, f.assign(value=6)]))
    with pytest.raises(InputError, match=r"two forecasts by Hub-baseline.* in `exclude`"):
        read_forecasts(tmp_path, exclude="A-x")
    table = read_forecasts(tmp_path, exclude="hub-baseline")
    assert table.forecasts.equals(expected.forecasts)
    assert table.rivals is None


def test_a_submission_that_lacks_a_key_is_named(tmp_path):
    write_hub(tmp_path, {"A-x": 10}, change=lambda frame: frame.assign(scenario_id="forecast"))
    write_hub(tmp_path, {"B-x": 20})
    with pytest.raises(InputError, match=r"2031-01-04-B-x\.csv has no scenario_id"):
        read_forecasts(tmp_path)
    assert read_forecasts(tmp_path, exclude="scenario_id").forecasts.shape == (6, 2)


def test_a_folder_without_submissions_says_where_they_belong(tmp_path):
    older = (write_hub(tmp_path, {"A-x": 10}) / "model-output").rename(tmp_path / "data-processed")
    with pytest.raises(InputError, match="a folder for each model"):
        read_forecasts(tmp_path)
    assert read_forecasts(older).forecasts.shape == (6, 1)


def test_a_submission_may_write_its_headings_as_words(tmp_path):
    expected = read_forecasts(write_hub(tmp_path, {"A-x": 10, "B-x": 20, "C-x": 30}))
    write_hub(
        tmp_path,
        {"A-x": 10},
        change=lambda frame: frame.rename(columns=lambda name: name.replace("_", " ").title()),
    )
    table = read_forecasts(tmp_path)
    assert table.keys.equals(expected.keys)
    assert table.forecasts.equals(expected.forecasts)


def test_a_forecast_that_two_submissions_hold_is_refused_with_both_files(tmp_path):
    folder = write_hub(tmp_path, {"A-x": 10, "B-x": 20}) / "model-output" / "B-x"
    (folder / "2031-01-18-B-x.csv").write_text((folder / "2031-01-11-B-x.csv").read_text())
    with pytest.raises(InputError, match=r"01-11-B-x.csv and .*01-18-B-x.csv: there are two"):
        read_forecasts(tmp_path)
