import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.markets import noisy

import sansregret as sr


def test_the_main_job_reads_well_at_80_columns(command):
    result = command("compare nyse-o --fee 0.1%")
    assert result.status == 0
    assert max(map(len, result.out.splitlines())) <= 80
    assert "…" not in result.out
    assert all(text in result.out for text in ("25.38", "bcrp*", "hindsight", "whenever it held"))


def test_compare_as_json_in_the_order_asked(command):
    rows = command(
        "compare NYSE-O -s GBH -s eg:eta=0.01/0.05 -s bcrp --assets IROQU,kinar --json"
    ).data
    assert [row["strategy"] for row in rows] == ["gbh", "eg:eta=0.01", "eg:eta=0.05", "bcrp"]
    assert [row["hindsight"] for row in rows] == [False, False, False, True]
    assert [round(row["final_wealth"], 1) for row in rows[1:]] == [70.9, 64.4, 73.7]
    assert [round(rows[0][key], 3) for key in ("internal_regret", "external_regret")] == [
        0.313,
        2.425,
    ]


def test_options_reach_the_library(command):
    line = "compare nyse-o -s olmar -s eg --mix gbh --walk-forward 12/3 --start 1970 --end 1979"
    rows = command(f"{line} --every month --score-from 1975 --fee 0.002 --cash 3% --json").data
    market = sr.load_dataset("nyse-o").between("1970", "1979").with_cash(0.03).resample("month")
    rules = ["olmar", "eg", sr.Mix("gbh", ["olmar", "eg"]), sr.WalkForward(["olmar", "eg"], 12, 3)]
    runs = sr.compare(rules, market, 0.002, score_from="1975")
    assert [row["final_wealth"] for row in rows] == [run.final_wealth for run in runs]


def test_the_winners_p_value_allows_for_the_others(command):
    pd.DataFrame(noisy(11, 300, 6, 0.015).cumprod(axis=0), columns=list("ABCDEF")).to_csv(
        "noise.csv"
    )
    line = "compare noise.csv -s olmar:window=2/3/5/8/12/20/30 -s wmamr:window=2/3/5/10/20"
    best = max(command(f"{line} --json").data, key=lambda row: row["log_wealth"])
    assert best["p_value"] < best["p_adjusted"]
    said = " ".join(command(line).out.split())
    assert f"could well be luck (p = {best['p_adjusted']:.2g}, allowing for" in said


def test_a_delay_and_rounding_are_owned_up_to(command):
    said = " ".join(command("compare nyse-o -s olmar -s b2pol").out.split())
    assert "Trading one period late, it would end at 1.91e8" in said
    assert "Rounding decides b2pol's result" in said


def test_the_default_leaves_out_chaos_and_owns_up_to_survivorship_and_equal_weights(command):
    said = " ".join(command("compare nyse-o").out.split())
    assert "b1pol" not in said
    assert "Only assets that survived are in nyse-o" in said
    assert "Its lead over buy and hold is more than luck" in said
    assert "Its lead over equal weights could well be luck" in said


def test_a_chaotic_rule_shows_a_range_and_warns_of_its_next_weights(command):
    (row,) = command("compare djia -s b1pol --json").data
    low, high = row["rounding_low"], row["rounding_high"]
    assert f"b1pol     {low:.4f} to {high:.4f}" in command("compare djia -s b1pol").out
    assert "Rounding can decide the weights" in command("next djia -s b1pol").err
    assert command("next djia -s eg --json").data["notes"] == []


def test_the_fields_standard_table(command):
    line = "compare djia msci -s olmar -s tco -s bah --also fee=0.25% --also lag=1"
    assert command(f"{line} --out table.csv").out.count("mean rank") == 3
    expected = [
        sr.backtest(spec, sr.load_dataset("msci"), **terms).final_wealth
        for terms in ({}, {"fee": 0.0025}, {"lag": 1})
        for spec in ("olmar", "tco", "bah")
    ]
    assert pd.read_csv("table.csv")["msci"].tolist() == pytest.approx(expected)
    rows = command(f"{line} --metric final_wealth --json").data
    assert [row["final_wealth"] for row in rows if row["market"] == "msci"] == pytest.approx(
        expected
    )
    assert "sharpe" not in rows[0]


def test_a_rival_joins_the_comparison(command):
    ours, rival = command("compare djia -s olmar --against EG --json").data
    assert (rival["strategy"], rival["p_value"]) == ("eg", None)
    assert ours["lead"] == pytest.approx(ours["log_wealth"] - rival["log_wealth"])
    assert (
        "Is the lead over eg more than luck?" in command("compare djia -s olmar --against eg").out
    )


def test_files_of_limits_features_and_yardsticks(command, prices):
    index, rates = prices.mean(axis=1).rename("Index"), pd.Series(4.5, prices.index, name="DTB3")
    scores = pd.DataFrame(noisy(5, 40, 3), prices.index, prices.columns).iloc[:, :2]
    index.to_csv("index.csv")
    rates.to_csv("rates.csv")
    scores.rename_axis(columns="ticker").stack().rename("score").to_csv("scores.csv")
    Path("groups.csv").write_text("Group;Asset;Cap\ntwo;ALFA;70%\nTWO;[red]B;\n")
    Path("rules.py").write_text(
        "import numpy as np, sansregret as sr\n"
        "class Scored(sr.Strategy):\n"
        "    def update(self, period):\n"
        "        scores = np.nan_to_num(period.features['score']) ** 20\n"
        "        self.weights = scores / scores.sum()\n"
    )
    line = (
        "compare prices.csv -s rules.py::Scored --feature score=scores.csv --groups groups.csv "
        "--max-weight 50% --max-turnover 0.3 --lag 1 --benchmark index.csv --risk-free rates.csv"
    )
    assert "--risk-free-in-percent" in command(line).err
    (row,) = command(f"{line} --risk-free-in-percent --by-year --json").data
    run = sr.backtest(
        "rules.py::Scored",
        sr.Market.from_prices(prices).with_features(score=scores),
        limits=sr.Limits(0.5, {"two": (["ALFA", "[red]B"], 0.7)}, 0.3),
        lag=1,
        benchmark=index,
        risk_free=0.045,
    )
    assert [row["final_wealth"], row["sharpe"], row["alpha"]] == pytest.approx(
        [run.final_wealth, run.metrics.sharpe, run.versus.alpha]
    )
    assert row["by_year"][0]["return"] == pytest.approx(run.final_wealth - 1)
    said = " ".join(command(f"{line} --risk-free-in-percent --by-year").out.split())
    assert "trades 1 period late, limits: max_weight 50%, two 70%" in said
    assert "Return by year" in said


def test_notes_reach_the_output_the_json_and_the_report(command, prices):
    prices.assign(ALFA=prices["ALFA"] / np.where(np.arange(40) < 20, 1, 2.4)).to_csv("prices.csv")
    (note,) = (
        note for note in sr.read_market("prices.csv").notes if "split" in note and "ALFA" in note
    )
    assert note in sr.backtest("bah", sr.read_market("prices.csv")).notes
    assert note in command("compare prices.csv -s bah --json").data[0]["notes"]
    assert note in " ".join(command("compare prices.csv -s bah --report page.html").out.split())
    assert note[:20] in Path("page.html").read_text("utf-8")


def test_files_are_written_though_nobody_reads_the_output(tmp_path):
    line = [sys.executable, "-um", "sansregret", "compare", "djia", "-s", "bah"]
    files = ["--report", "page.html", "--out", "table.md"]
    with subprocess.Popen([*line, *files], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["page.html", "table.md"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare nyse", "nyse-o"),
        ("compare missing.csv", "no file"),
        ("compare djia -s gbg", "Did you mean gbh"),
        ("compare djia --every month", "--every 21"),
        ("compare djia -s eg:eta=" + "9" * 400, "eta must be a number"),
        ("compare djia -s crp:weights=" + "9" * 400, "weights"),
        ("compare djia --fee 2", "0.001 is 0.1%"),
        ("compare djia --fee much", "not a number"),
        ("compare djia --assets a01,zz", "no asset 'zz'"),
        ("compare djia -s eg --walk-forward 5", "252/21"),
        ("compare prices.csv --report prices.csv", "input"),
        ("compare djia --report page.pdf", ".html"),
        ("compare djia --out table.pdf", ".tex"),
        ("compare djia prices.csv --out prices.csv", "input"),
        ("compare djia --feature x=prices.csv --out prices.csv", "input"),
        ("compare djia --feature prices.csv", "NAME=FILE"),
        ("compare djia --groups prices.csv", "group, asset and cap"),
        ("compare djia --also tax=1", "fee=0.25%"),
        ("compare djia --metric sharp", "Did you mean sharpe"),
        ("compare djia --lag -1", "--lag is a whole number"),
        ("compare djia --risk-free 4", "--risk-free is a yearly fraction"),
        ("compare djia --benchmark spy.csv", "no file"),
        ("compare djia --benchmark prices.csv", "one series"),
    ],
)
def test_a_mistake_is_one_message(command, prices, line, message):
    result = command(line)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert "Traceback" not in result.err


def test_notes_name_flags_and_not_keywords(command, tmp_path):
    rows = "2024-01-15,10,5\n2024-01-16,,5\n2024-01-17,,5\n2024-01-18,2,5\n"
    (tmp_path / "halt.csv").write_text(f"date,A,B\n{rows}")
    result = command("compare halt.csv -s bah --max-gap 1")
    assert "a larger --max-gap" in result.err
    assert "`max_gap`" not in result.out


def test_a_file_of_members_may_have_remarks_but_no_typos(command, prices):
    text = "date,ALFA,[red]B,note\n2024-01-01,1,1,first\n2024-02-01,0,1,\n2024-03-01,{},0,last\n"
    line = "compare prices.csv -s crp --members members.csv --metric final_wealth"
    Path("members.csv").write_text(text.format(1))
    assert command(line).status == 0
    Path("members.csv").write_text(text.format("#N/D!"))
    assert "line 4, column ALFA" in command(line).err


def test_files_of_weights_and_members(command, prices):
    Path("weights.csv").write_text("date;alfa;[red]B\n01/02/2024;60%;40%\n01/03/2024;25%;50%\n")
    Path("members.csv").write_text("date,ALFA,[red]B\n01/01/2024,1,1\n05/03/2024,1,0\n")
    line = "prices.csv -s weights.csv --members members.csv --rebalance week --band 5%"
    assert "--date-format" in command(f"compare {line}").err
    Path("prices.csv").write_text(prices.to_csv(date_format="%d/%m/%Y"))
    line += " --date-format %d/%m/%Y"
    dates = pd.to_datetime(["2024-02-01", "2024-03-01"])
    weights = pd.DataFrame([[0.6, 0.4], [0.25, 0.5]], dates, prices.columns[:2])
    changes = pd.to_datetime(["2024-01-01", "2024-03-05"])
    members = pd.DataFrame([[1, 1], [1, 0]], changes, prices.columns[:2])
    market = sr.Market.from_prices(prices).with_members(members)
    run = sr.backtest(weights, market, rebalance="week", band=0.05)
    (row,) = command(f"compare {line} --json").data
    assert (row["strategy"], row["rebalance"], row["band"]) == ("weights.csv", "week", 0.05)
    assert row["final_wealth"] == pytest.approx(run.final_wealth)
    assert command(f"sweep {line} --json").data[0]["final_wealth"] == row["final_wealth"]
    weights = command(f"next {line} --json").data["weights"]
    assert weights == pytest.approx(run.next_weights.to_dict())
    said = " ".join(command(f"compare {line} -s crp").out.split())
    assert "trades each week or when a weight is 5% off" in said
    assert "--score-from 2024-02-01" in said
    assert "input" in command(f"compare {line} --out weights.csv").err
