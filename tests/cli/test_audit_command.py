import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sansregret as sr


def test_the_example_is_behind_for_ordinary_reasons(command):
    answer = command("audit example nyse-o --json").data
    money, lines = answer["money"], answer["attribution"]
    assert money["gain"] == pytest.approx(money["value"] - 59_000)
    parts = [sum(lines["holdings"].values()), lines["cash"], lines["fees"]]
    assert max(parts) < -5000
    assert sum(parts) == pytest.approx(money["value"] - money["benchmark_value"])
    assert {row["asset"]: row["attribution"] for row in answer["holdings"]} == lines["holdings"]
    assert (len(answer["years"]), answer["assumptions"]) == (10, [])
    assert min(row["p_value"] for row in answer["habits"]) > 0.05
    assert list(answer["timing"][0]) == ["a", "b", "regret", "p_value"]
    assert answer["disposition"]["gains_held"] > 0
    assert set(answer["worst_swap"]) == {"from", "to"}
    assert [row["strategy"] for row in answer["beside"]] == ["gbh", "b1exp", "crp", "bcrp"]
    assert "invented" in answer["notes"][0]


def test_with_no_benchmark_no_figure_is_against_one(command):
    Path("prices.csv").write_text("date,A,B\n2024-01-15,9,5\n2024-02-15,8,6\n2024-03-15,9,8\n")
    Path("weights.csv").write_text("date,A\n2024-01-15,1\n")
    keys = "alpha", "beta", "information_ratio", "break_even_fee"
    alone = command("audit weights.csv prices.csv --json").data
    assert [alone[key] for key in keys] == [None] * 4
    assert command("audit weights.csv prices.csv --benchmark B --json").data["beta"] is not None


def test_the_output_goes_from_facts_to_habits_in_plain_words(command):
    printed = " ".join(command("audit example --benchmark ibm --report page.html").out.split())
    order = ["invented", "deposits in ibm", "was in cash", "In all", "you held:", "Each year"]
    order.append("No habit")
    assert "hindsight" not in printed
    for text in printed, Path("page.html").read_text("utf-8"):
        places = [text.index(words) for words in order]
        assert places == sorted(places)
        assert not re.search(r"\b(gbh|b1exp|b?crp|should)\b", text)


def test_statements_are_reckoned_from_the_capital(command, prices):
    pd.DataFrame({"ALFA": 0.5}, prices.index[::4]).to_csv("held.csv")
    answer = command("audit held.csv prices.csv --capital 500 --fee 0.001 --json").data
    assert answer["money"] is answer["trades"] is None
    best = answer["changes"][0]
    assert best["after_fees"] - best["gain_after_fees"] == pytest.approx(
        500 * answer["final_wealth"]
    )
    assert np.log(
        best["before_fees"] / (best["before_fees"] - best["gain_before_fees"])
    ) == pytest.approx(answer["internal_regret"])
    assert "\x1b" not in command("audit held.csv prices.csv").out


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


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("audit prices.csv prices.csv", "--units"),
        ("audit example nyse-o --capital 0", "above 0"),
    ],
)
def test_a_mistake_is_one_message(command, prices, line, message):
    result = command(line)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert "Traceback" not in result.err


@pytest.mark.parametrize("option", ["--symbols", "--report", "--draft", "--layout", "--rates"])
def test_an_export_given_to_another_option_shows_no_account_number(command, tmp_path, option):
    name = "History_for_Account_X12345678.csv"
    rows = "date,action,symbol,quantity,price\n2024-01-15,buy,A,1,5\n2024-01-15,sell,A,1,5\n"
    (tmp_path / name).write_text(rows)
    (tmp_path / "p.csv").write_text("date,A\n2024-01-15,5\n2024-01-16,6\n")
    done = command(f"audit {name} p.csv {option} {name}")
    assert done.status == 2
    assert "12345678" not in done.out + done.err


@pytest.mark.parametrize("option", ["--symbols", "--report", "--draft", "--rates"])
def test_another_export_given_by_mistake_is_neither_quoted_nor_overwritten(
    command, tmp_path, option
):
    export, text = tmp_path / "U12345678" / "b.csv", "Konto 12345678,Tag\n12345678,2024-01-15\n"
    export.parent.mkdir()
    export.write_text(f"{text}12345678,2024-01-16\n")
    (tmp_path / "a.csv").write_text("date,action,symbol,quantity,price\n2024-01-15,buy,A,1,5\n")
    (tmp_path / "p.csv").write_text("date,A\n2024-01-15,5\n2024-01-16,6\n")
    done = command(f"audit a.csv p.csv {option} U12345678/b.csv")
    assert done.status == 2
    assert "12345678" not in done.out + done.err
    assert export.read_text().startswith(text)


@pytest.mark.parametrize("place", ["", "p.csv --benchmark", "p.csv --positions"])
@pytest.mark.parametrize(
    "text",
    [
        "Tag,Depot,Summe\n2024-01-15,U87654321,25\n2024-01-15,U87654321,30\n",
        "Tag,Wert\n2024-01-15,5\nKonto 87654321,5\n2024-01-17,6\n",
        "Tag,Depot 87654321\n2024-01-15,25\n2024-01-16,30\n",
    ],
)
def test_an_unknown_export_in_the_wrong_place_shows_no_account_number(command, place, text):
    Path("87654321").mkdir()
    Path("87654321/Depot_87654321.csv").write_text(text)
    Path("a.csv").write_text("date,action,symbol,quantity,price\n2024-01-15,buy,A,1,5\n")
    Path("p.csv").write_text("date,A\n2024-01-15,5\n2024-01-16,6\n")
    done = command(f"audit a.csv {place} 87654321/Depot_87654321.csv")
    assert "Depot_…" in done.out + done.err
    assert "87654321" not in done.out + done.err


@pytest.fixture
def unlisted_split():
    """The owner holds A. The price of B halves overnight, and nothing says why."""
    days = pd.bdate_range("2024-01-15", periods=60, name="date")
    drift = 1.001 ** np.arange(60)
    table = pd.DataFrame({"A": 50 * drift, "B": np.repeat([100, 50], 30) * drift}, days)
    table.to_csv("prices.csv")
    table[["A"]].to_csv("own.csv")
    table[["B"]].to_csv("index.csv")
    Path("trades.csv").write_text("date,action,symbol,shares,price\n2024-01-15,buy,A,10,50\n")
    return 500 * drift[-1]


def test_a_jump_in_what_was_never_held_leaves_out_only_the_strategies(command, unlisted_split):
    answer = command("audit trades.csv prices.csv --json").data
    assert answer["money"]["value"] == pytest.approx(unlisted_split)
    assert answer["beside"] == []
    assert "--jumps splits" in answer["notes"][-1]
    assert len(command("audit trades.csv prices.csv --json --jumps splits").data["beside"]) == 4


@pytest.mark.parametrize(
    "rest",
    ["own.csv --benchmark index.csv", "prices.csv --benchmark B", "prices.csv --benchmark bah"],
)
def test_a_jump_in_any_kind_of_benchmark_is_asked_about(command, unlisted_split, rest):
    asked = command(f"audit trades.csv {rest}")
    assert asked.status
    assert "--jumps splits" in " ".join(asked.err.split())
    money = command(f"audit trades.csv {rest} --jumps splits --json").data["money"]
    assert money["benchmark_value"] == pytest.approx(unlisted_split)
