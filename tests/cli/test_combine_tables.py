"""`sansregret combine` on tables as other tools write them, each day, and as a report."""

import io
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import sansregret as sr
from sansregret.cli.combine import combine as combine_command
from sansregret.experts import combine, read_forecasts

MODELS = ["ETS", "Naive"]


def cross_validation(days=16):
    """As statsforecast writes it."""
    random, cutoffs = np.random.default_rng(0), pd.date_range("2031-03-01", periods=days)
    rows = [
        (shop, day + pd.Timedelta(days=h), day)
        for shop in ("01", "NA")
        for day in cutoffs
        for h in (1, 2)
    ]
    frame = pd.DataFrame(rows, columns=["unique_id", "ds", "cutoff"])
    frame["y"] = 10 + frame["ds"].dt.day % 5
    frame[MODELS] = (frame[["y"]].to_numpy() + random.normal([0, 1], 1, (len(frame), 2))).round(2)
    return frame


def written(name="out.csv"):
    return pd.read_csv(
        name, dtype={"unique_id": str, "location": str}, keep_default_na=False, na_values=""
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "unique_id,ds,y,a,b n,2031-03-01,10,10,14 n,2031-03-02,11,11,15 s,2031-03-01,50,50,60 "
            "s,2031-03-02,52,52,62",
            [12, 11, 55, 52],
        ),
        (
            "ds,cutoff,y,a,b 2,1,10,10,14 3,1,20,22,20 4,1,30,36,30 3,2,20,20,24 4,2,30,32,30 "
            "5,2,40,46,40",
            [12, 21, 33, 20, 32, 46],
        ),
        ("ds,y,A,A-lo-80,A-hi-80,B,B-lo-80,B-hi-80 2031-03-02,10,9,2,12,13,5,15", [11]),
        ("date,horizon,y,a,b 2031-01-01,1,10,9,12 2031-01-02,1,11,10,14", [10.5, 10]),
        (
            "reference_date,location,observation,a,b 2031-03-01,01,10,9,12 2031-03-01,1,20,19,23",
            [10.5, 21],
        ),
        (
            "date,y,a_q40,a_q60,b_q40,b_q60 2031-03-01,15,9,11,18,24 2031-03-02,,9,11,18,24",
            [13.5, 17.5, 11, 18],
        ),
        ("t,model,value,y 2,a,1, 1,b,3,3 2,b,5, 1,a,1,3", [2, 5]),
    ],
)
def test_keys_horizons_and_bounds_are_not_experts(command, text, expected):
    Path("in.csv").write_text(text.replace(" ", "\n"))
    assert command("combine in.csv --rule mlpoly --out out.csv").status == 0
    assert written()["prediction"].tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "date,plant,y,a,b 2031-03-01,7,1,1.5,2.5 2031-03-01,9,5,5.5,6.5 2031-03-02,7,1,1.1,2.1 "
            "2031-03-02,9,5,5.2,6.2",
            "--by plant",
        ),
        ("date,shop,y,a 2031-03-01,N,1,1 2031-03-01,S,5,5", "--by shop"),
        ("shop,t,y,a N,1,1,1 N,2,1,1 S,1,5,5 S,2,5,5", "--by shop"),
        ("made,for,y,a 2031-03-01,2031-03-08,1,1", "dates in both made and for"),
        ("date,horizon,y,a 2031-03-01,7,1,1", "more than one step ahead"),
        ("ds,cutoff,y,a 2031-03-02,2031-03-01,1,1 2031-03-03,soon,1,1", "line 3, column cutoff"),
        ("ds,cutoff,y,a 2031-03-02,2031-03-01,1,1 2031-03-03,,1,1", "line 3, column cutoff"),
        ("date,sold,a 2031-03-01,1,1", "Name it in --target"),
        ("date,y,a,a_q10,a_q90 2031-03-01,1,1,0,2", "List those to blend in --experts"),
        ("date,quantile,y,a 2031-03-01,50,1,1", "not a quantile"),
        ("date,model,value,y 2031-03-01,a,1,1 2031-03-01,a,2,1", "line 3: there are two"),
        ("date,model,value,y 2031-03-01,a,1,1 2031-03-01,,2,1", "line 3: a row names no model"),
        ("date,series,y,a 2031-03-01,N,1,1 2031-03-01,,5,5", "line 3 has no series"),
    ],
)
def test_what_is_unclear_is_asked(command, text, message):
    Path("in.csv").write_text(text.replace(" ", "\n"))
    result = command("combine in.csv")
    assert result.status == 2
    assert message in result.err


def test_names_that_look_alike_get_a_note():
    table = read_forecasts({"unique_id": ["North", "north."], "ds": 1, "y": 1, "a": 1})
    assert table.notes == ("In unique_id, 'North' and 'north.' are taken as two names.",)


def test_blocks_of_days_are_refused_where_offsets_hide_the_days(command):
    hours = pd.date_range("2024-03-30", periods=72, freq="h", tz="Europe/Paris", name="time")
    pd.DataFrame({"y": 1, "a": 1, "b": 2}, hours).to_csv("in.csv")
    assert "The clocks change" in command("combine in.csv --block 24").err
    assert command("combine in.csv --block 4").status == 0


def test_wide_long_pandas_polars_and_files_agree(command):
    frame = cross_validation()
    by = [frame["unique_id"], frame["ds"] - frame["cutoff"]]
    expected = combine(frame[MODELS], frame["y"], by=by, time=frame["ds"], issued=frame["cutoff"])
    long = frame.melt(["unique_id", "ds", "cutoff", "y"], var_name="model")
    for source in (
        frame,
        frame.set_index("unique_id"),
        long,
        pl.from_pandas(frame),
        pl.from_pandas(long),
    ):
        mix = read_forecasts(source, by=["unique_id", "horizon"]).combine()
        np.testing.assert_array_equal(mix.predictions, expected.predictions)
    frame.to_csv("in.csv", index=False)
    result = command("combine in.csv --by unique_id,horizon --out out.csv --json")
    np.testing.assert_allclose(written()["prediction"], expected.predictions, rtol=1e-14)
    assert [(g["unique_id"], g["horizon"]) for g in result.data["groups"]][::3] == [
        ("01", 1),
        ("NA", 2),
    ]


def test_a_hub_is_read_from_its_folder(command):
    weeks = pd.date_range("2031-01-04", periods=3, freq="7D").date
    for model, bias in ("team-good", 0), ("team-high", 10):
        Path(folder := f"hub/model-output/{model}").mkdir(parents=True)
        for week, end in pairwise(weeks):
            frame = pd.DataFrame(
                {
                    "output_type": ["quantile", "quantile", "pmf"],
                    "output_type_id": ["0.25", "0.75", "rise"],
                    "value": [19 + bias, 21 + bias, 0.3],
                }
            ).assign(
                reference_date=week, target="flu", horizon=1, location="06", target_end_date=end
            )
            name = f"{folder}/{week}-{model}"
            frame.to_parquet(f"{name}.parquet") if bias else frame.to_csv(
                f"{name}.csv", index=False
            )
    Path("hub/target-data").mkdir()
    Path("hub/target-data/oracle-output.csv").write_text(
        "location,target_end_date,target,output_type,output_type_id,oracle_value\n"
        f"06,{weeks[1]},flu,quantile,NA,20\n06,{weeks[1]},flu,pmf,rise,1\n08,{weeks[1]},flu,quantile,NA,99\n"
    )
    result = command("combine hub --rule mlpoly --out out.csv")
    assert "left out 4 rows of pmf" in result.err
    assert written()["prediction"].tolist() == [24, 26, 24, 26]
    command("combine hub --rule mlpoly --delay 0 --out out.csv")
    assert written()["prediction"].tolist() == [24, 26, 19, 21]
    assert set(written()["location"]) == {"06"}


@pytest.mark.parametrize("window", [99, 2])
def test_daily_runs_equal_one_batch_run(command, window):
    frame = cross_validation(8)
    frame["Late"] = (frame["y"] + 0.1).where(frame["cutoff"] > "2031-03-04")
    frame.to_csv("all.csv", index=False)
    command("combine all.csv --by unique_id,horizon --out batch.csv")
    batch = written("batch.csv").set_index(["unique_id", "ds", "cutoff"])["prediction"]
    for day in frame["cutoff"].unique().repeat(2):
        seen = frame[frame["cutoff"].between(day - pd.Timedelta(days=window), day)]
        seen = seen.assign(y=seen["y"].where(seen["ds"] <= day))
        seen.drop(columns=[] if seen["Late"].any() else "Late").to_csv("in.csv", index=False)
        assert (
            command("combine in.csv --by unique_id,horizon --state s.sr --out out.csv").status == 0
        )
        today = written().set_index(batch.index.names)["prediction"]
        np.testing.assert_allclose(today, batch[today.index], rtol=1e-12)
    assert len(today) == len(batch)
    assert repr(sr.load("s.sr")) == "Logbook(auto, 32 rows)"


def test_a_table_of_outcomes_reaches_the_rows_of_earlier_days(command):
    Path("truth.csv").write_text("date,y\n2031-02-01,1\n")
    Path("in.csv").write_text("date,a,b\n2031-03-01,10,20\n")
    line = "combine in.csv --outcomes truth.csv --rule mlpoly --state s.sr --json"
    assert command(line).data["predictions"] == [{"row": "2031-03-01", "prediction": 15}]
    Path("truth.csv").write_text("date,y\n2031-03-01,10\n")
    Path("in.csv").write_text("date,a,b\n2031-03-02,30,40\n")
    assert command(line).data["predictions"] == [{"row": "2031-03-02", "prediction": 30}]


def test_the_state_keeps_the_columns_that_were_named(command):
    Path("in.csv").write_text("shop,due,made,sold,a,b,price\n7,2,1,10,10,20,3\n")
    named = "--by shop --time due --issued made --target sold --experts a,b"
    command(f"combine in.csv {named} --rule mlpoly --state s.sr")
    Path("in.csv").write_text("shop,due,made,sold,a,b,price\n7,3,2,,30,40,3\n")
    assert command("combine in.csv --state s.sr --json").data["predictions"][0]["prediction"] == 30


def test_late_outcomes_find_their_rows_in_the_repeated_hour(command):
    clock = pd.date_range("2024-10-27", periods=12, freq="30min", tz="Europe/Paris").tz_localize(
        None
    )
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(size=(12, 3)), clock.rename("time"), [*"yab"]
    )
    frame.to_csv("all.csv")
    for rows in frame[:9].assign(y=np.nan), frame[9:], frame[:9]:
        rows.to_csv("in.csv")
        resumed = command("combine in.csv --state s.sr --json").data
    batch = command("combine all.csv --json").data
    assert resumed["next_weights"] == batch["next_weights"]
    assert (resumed["rows"], resumed["plain_mean_loss"]) == (12, batch["plain_mean_loss"])


def test_some_of_the_rows_of_one_date_cannot_be_matched(command):
    Path("in.csv").write_text("date,hour,y,a\n2031-03-01,1,1,1\n2031-03-01,2,,2\n")
    command("combine in.csv --state s.sr")
    Path("in.csv").write_text("date,hour,y,a\n2031-03-01,2,2,2\n")
    assert "only some of them" in command("combine in.csv --state s.sr").err


def test_a_state_keeps_its_settings_and_survives_a_failed_run(command, monkeypatch):
    Path("in.csv").write_text("y,a,b\n1,1,2\n,1,2\n")
    command("combine in.csv --rule boa --prior a=3,b=1 --state s.sr")
    assert command("combine in.csv --state s.sr --json").data["rule"] == "boa"
    saved = Path("s.sr").read_bytes()
    assert "started with --rule boa" in command("combine in.csv --rule auto --state s.sr").err
    Path("in.csv").write_text("y,a,b\n5,7,8\n")
    assert "cannot be matched" in command("combine in.csv --state s.sr").err
    Path("in.csv").write_text("y,a,b\n1,1,2\n1,1,2\n")

    def crash(*_, **__):
        raise OSError("No space left")

    monkeypatch.setattr(np, "save", crash)
    assert command("combine in.csv --state s.sr").status == 2
    assert Path("s.sr").read_bytes() == saved


@pytest.mark.parametrize(
    ("rule", "verdict"), [("auto", "beat the plain"), ("mean", "did not beat")]
)
def test_the_report_leads_with_the_verdict(command, rule, verdict):
    frame = cross_validation(30).rename(columns={"Naive": "<b>$x$"})
    frame.assign(ETS=frame["y"]).to_csv("in.csv", index=False)
    result = command(f"combine in.csv --rule {rule} --report r.html --coverage 80% --out out.csv")
    page = Path("r.html").read_text("utf-8")
    assert verdict in re.search(r'class="findings".*?<p>(.*?)</p>', page, re.S)[1]
    assert result.out.startswith(f"The blend {verdict}")
    assert page.count("<svg") == 4
    assert "<b>" not in page
    assert (written().eval("upper - lower").dropna() >= 0).sum() > 80


def test_figures_draw_the_numbers_of_the_blend():
    frame, plot = cross_validation(), sr.plot
    mix = read_forecasts(frame).combine("ridge")
    plain = plot.blend_loss(mix).axes[0].lines[-1].get_ydata()[-1]
    assert plain == pytest.approx((mix.plain_mean_loss - mix.mean_loss) * len(frame))
    bars = sorted(bar.get_width() for bar in plot.group_loss(mix).axes[0].patches)
    assert bars == pytest.approx(sorted(mix.groups.eval("mean_loss / plain_mean_loss - 1")))
    assert plot.coverage(mix).axes[0].lines[0].get_ydata()[-1] == mix.intervals().reached
    result = sr.experts.recalibrate([0.9, 0.9, 0.2], [1, 0, 0])
    assert plot.reliability(result).axes[0].lines[1].get_ydata().tolist() == [0, 0.5]
    plot.blend_weights(mix).savefig(io.BytesIO())


def test_jobs_on_one_state_take_turns(command):
    Path("in.csv").write_text("unique_id,ds,y,a,b\nfirst,1,1,2,3\n")
    command("combine in.csv --state s.sr --rule mlpoly")

    def job(name):
        Path(f"{name}.csv").write_text(f"unique_id,ds,y,a,b\n{name},1,1,2,3\n")
        combine_command(Path(f"{name}.csv"), state=Path("s.sr"), as_json=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(job, "nesw"))
    assert repr(sr.load("s.sr")) == "Logbook(mlpoly, 5 rows)"


def test_rivals_exclusions_and_a_delay_are_kept_by_the_state(command):
    Path("in.csv").write_text("date,y,a,b,price,official\n2031-03-01,10,10,20,3,12\n")
    line = "combine in.csv --state s.sr --json"
    command(f"{line} --rule mlpoly --rival official --exclude price --delay 1w")
    Path("in.csv").write_text("date,y,a,b\n2031-03-08,,10,20\n2031-03-09,,10,20\n")
    answer = command(f"{line} --delay 7d").data
    assert [row["prediction"] for row in answer["predictions"]] == [15, 10]
    assert (answer["delay"], answer["comparisons"]["official"]["mean_loss"]) == ("7 days", 4)
    assert "did not beat official" in answer["verdict"]
    assert "started with --delay 7 days" in command(f"{line} --delay 2d").err


def test_the_state_keeps_its_coverage(command):
    cross_validation().to_csv("in.csv", index=False)
    first = command("combine in.csv --state s.sr --coverage 80% --json").data
    assert command("combine in.csv --state s.sr --json").data["coverage"] == first["coverage"]


def test_outcomes_may_be_true_and_false(command):
    Path("in.csv").write_text("y,a\nTRUE,0.5\nFALSE,0.1\n,0.3\n")
    assert command("combine in.csv --loss brier --json").data["mean_loss"] == pytest.approx(0.13)


def test_a_long_state_scores_and_writes_the_rows_that_it_has_closed(command, monkeypatch):
    monkeypatch.setattr("sansregret.experts.daily.closing.LEAST_ROWS", 1)
    frame = cross_validation(30)
    frame.to_csv("in.csv", index=False)
    whole = command("combine in.csv --json --coverage 80%").data
    frame[frame["cutoff"] < frame["cutoff"].max()].to_csv("first.csv", index=False)
    command("combine first.csv --state s.sr --coverage 80%")
    found = command("combine in.csv --state s.sr --json --out out.csv").data
    for key in "rows", "verdict", "coverage":
        assert found[key] == whole[key]
    assert found["best_blend"] == pytest.approx(whole["best_blend"])
    assert len(written()) == len(frame)
    assert "best fixed" in command("combine in.csv --state s.sr").out


def test_a_state_of_quantiles_can_begin_without_outcomes(command):
    Path("in.csv").write_text("ds,tau,y,a,b\n1,0.1,,1,3\n1,0.9,,5,7\n")
    found = command("combine in.csv --state s.sr --rule mean --json").data
    assert (found["coverage"], found["predictions"][1]["prediction"]) == ({}, 6)


@pytest.mark.parametrize("least_rows", [1, 10_000])
def test_a_state_takes_a_file_of_outcomes_alone(command, monkeypatch, least_rows):
    monkeypatch.setattr("sansregret.experts.daily.closing.LEAST_ROWS", least_rows)
    frame = cross_validation(30)
    late = frame["ds"].isin(frame["ds"].drop_duplicates().sort_values().iloc[[2, -3, -2, -1]])
    frame.assign(y=frame["y"].mask(late)).to_csv("first.csv", index=False)
    frame[late][["unique_id", "ds", "y"]].drop_duplicates().to_csv("late.csv", index=False)
    keys = ["unique_id", "ds", "cutoff"]
    command("combine first.csv --state s.sr --out out.csv")
    before = written().sort_values(keys)
    command("combine late.csv --state s.sr --out out.csv")
    after = written().sort_values(keys)
    assert after["prediction"].tolist() == before["prediction"].tolist()
    assert after["outcome"].tolist() == pytest.approx(frame.sort_values(keys)["y"].tolist())


def test_the_rows_that_were_issued_last_are_the_ones_shown(command):
    rows = [f"{day},{day + 1},{1 if day < 3 else ''},{100 + day}" for day in range(40)]
    Path("in.csv").write_text("\n".join(["cutoff,ds,y,a", *rows]))
    shown = command("combine in.csv --rule mean").out.partition("After the last known")[2]
    assert "ds, cutoff" in shown
    assert ("139" in shown, "103" in shown) == (True, False)


def test_outcomes_without_dates_are_refused_with_a_way_on(command):
    Path("in.csv").write_text("a,b\n1,2\n3,4\n")
    Path("truth.csv").write_text("x\n1\n3\n")
    result = command("combine in.csv --outcomes truth.csv")
    assert result.status == 2
    assert "a column y beside the forecasts" in result.err
