"""Questions on the command line. Each way on that they name is followed."""

import json
from pathlib import Path

import pytest
from reference.small_accounts import WEEKS, deposit, rows

AUDIT = "audit Account_12345678.csv closes.csv"


@pytest.fixture(autouse=True)
def midway(command):
    history = rows(deposit(0, 100), (1, "buy", "GONE", 5, 10), (9, "sell", "A", 10, 20))
    history.assign(account="12345678").to_csv("Account_12345678.csv", index=False)
    WEEKS.to_frame().assign(A=20, B=30).to_csv("closes.csv", index=False)


def test_all_the_questions_are_shown_with_their_ways_on(command):
    shown = command(AUDIT)
    assert (shown.status, shown.out) == (2, "")
    for words in (
        "2 questions",
        "line 4",
        "opening (proposed)",
        "--accept",
        "--draft",
        "--positions",
    ):
        assert words in shown.err
    listed = command(f"{AUDIT} --json")
    questions = json.loads(listed.out)["questions"]
    assert (listed.status, [each["lines"] for each in questions]) == (2, [[3], [4]])
    assert "12345678" not in shown.err + listed.out


def test_accepted_proposals_are_listed(command):
    answer = command(f"{AUDIT} --json --accept").data
    assert (answer["money"]["value"], len(answer["assumptions"])) == (300, 2)
    assert command("next closes.csv -s crp --holdings Account_12345678.csv").status == 2


def test_a_draft_is_edited_and_given_back(command):
    assert command(f"{AUDIT} --draft answers.toml").status == 2
    draft = Path("answers.toml")
    assert "12345678" not in draft.read_text("utf-8")
    draft.write_text(draft.read_text("utf-8").replace('= "opening"', '= "short"'), "utf-8")
    answer = command(f"{AUDIT} --layout answers.toml --json").data
    assert (answer["money"]["value"], answer["assumptions"]) == (100, [])
    assert "overwrite an input" in command(f"{AUDIT} --draft closes.csv").err


def test_the_brokers_value_is_checked(command):
    checks = command(f"{AUDIT} --accept --json --value", "$301.50").data["checks"]
    assert [(each["what"], each["agrees"]) for each in checks] == [("value", True)]
    assert "not within 1%" in " ".join(command(f"{AUDIT} --accept --value 1,300").err.split())
    assert "plainly a sum" in command(f"{AUDIT} --value 1.300").err
