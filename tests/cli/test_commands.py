import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.markets import noisy

import sansregret as sr


@pytest.fixture
def prices(tmp_path):
    days = pd.bdate_range("2024-01-15", periods=40, name="Date")
    frame = pd.DataFrame(50 * noisy(0, 40, 3).cumprod(axis=0), days, ["ALFA", "[red]B", "C\x1b[2J"])
    frame.to_csv(tmp_path / "prices.csv")
    return frame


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


def test_names_stay_text_and_notes_go_to_standard_error(command, prices):
    result = command("next prices.csv -s crp")
    assert "[red]B" in result.out
    assert "\x1b" not in result.out
    assert "3 assets" in result.err


def test_a_users_rule_by_file_and_class(command, prices):
    Path("rules.py").write_text(
        "import numpy as np, sansregret as sr\n"
        "class AllIn(sr.Strategy):\n"
        "    def __init__(self, on=0): self.on = on\n"
        "    def update(self, period): self.weights = np.eye(3)[self.on]\n"
    )
    answer = command("next prices.csv -s rules.py::AllIn:on=1 --json").data
    assert list(answer["weights"].values()) == [0, 1, 0]


def test_next_is_the_row_of_a_longer_backtest(command, prices):
    answer = command("next prices.csv -s olmar --end 2024-02-18 --json").data
    longer = sr.backtest("olmar", sr.Market.from_prices(prices))
    assert answer["as_of"] == "2024-02-16"
    assert list(answer["weights"].values()) == pytest.approx(
        longer.weights.loc["2024-02-16"].tolist()
    )


def test_orders_are_sized_at_the_quoted_close(command):
    Path("quotes").mkdir()
    for name, close in ("A", 20), ("B", 40):
        Path(f"quotes/{name}.csv").write_text(
            f"Date,Close,Adj Close\n2024-01-15,9,4\n2024-01-16,{close},5\n"
        )
    Path("held.csv").write_text("Ticker;Shares\nA;10\nCash;200\n")
    line = "next quotes -s crp --holdings held.csv --whole-shares"
    (order,) = command(f"{line} --json").data["orders"]
    assert (order["asset"], order["shares"], order["price"]) == ("B", 5, 40)
    assert "buy" in command(line).out


def test_audit_of_the_example(command):
    answer = command("audit example nyse-o --capital 500 --fee 0.001 --json").data
    assert answer["worst_swap"] == {
        "from": answer["changes"][0]["from"],
        "to": answer["changes"][0]["to"],
    }
    assert [row["strategy"] for row in answer["beside"]] == ["gbh", "b1exp", "crp", "bcrp"]
    best = answer["changes"][0]
    assert np.log(
        best["before_fees"] / (best["before_fees"] - best["gain_before_fees"])
    ) == pytest.approx(answer["internal_regret"])
    words = " ".join(command("audit example nyse-o --report page.html").out.split())
    assert all(text in words for text in ("Whenever you held", "Deposits and withdrawals", "luck"))
    assert Path("page.html").stat().st_size > 0


def test_saved_weights_of_an_undated_run_audit_back(command):
    run = sr.backtest("olmar", sr.load_dataset("djia"))
    run.weights.to_csv("all.csv")
    run.weights.iloc[100::50].to_csv("some.csv")
    assert command("audit all.csv djia --json").data["final_wealth"] == pytest.approx(
        run.final_wealth
    )
    expected = sr.audit(run.weights.iloc[100::50], run.market)
    assert expected.market.n_periods == 407
    assert command("audit some.csv djia --json").data["final_wealth"] == pytest.approx(
        expected.final_wealth
    )


def test_list(command):
    assert max(map(len, command("list").out.splitlines())) <= 80
    listed = command("list --json").data
    assert "b1exp" in [entry["name"] for entry in listed["strategies"]]
    assert len(listed["datasets"]) == 6


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare nyse", "nyse-o"),
        ("compare missing.csv", "no file"),
        ("compare djia -s gbg", "Did you mean gbh"),
        ("compare djia --every month", "--every 21"),
        ("compare djia --fee 2", "0.001 is 0.1%"),
        ("compare djia --fee much", "not a number"),
        ("compare djia --assets a01,zz", "no asset 'zz'"),
        ("compare djia -s eg --walk-forward 5", "252/21"),
        ("compare prices.csv --report prices.csv", "input"),
        ("compare djia --report page.pdf", ".html"),
        ("next djia", "at least one strategy"),
        ("next djia -s bcrp", "hindsight"),
        ("next djia -s eg -s gbh", "--mix"),
        ("next djia -s eg --whole-shares", "--holdings"),
        ("audit prices.csv prices.csv", "--units"),
        ("audit example nyse-o --capital 0", "above 0"),
    ],
)
def test_a_mistake_is_one_message(command, prices, line, message):
    result = command(line)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert "Traceback" not in result.err


@pytest.mark.parametrize("arguments", [[], ["compare"], ["sweep"], ["combine"]])
def test_help_imports_nothing_heavy(arguments):
    line = [sys.executable, "-X", "importtime", "-m", "sansregret", *arguments, "--help"]
    result = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {row.split("|")[-1].strip() for row in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "numpy", "pandas"}
