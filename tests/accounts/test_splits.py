"""Splits and spin-offs, on which the export and the prices need not agree."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from reference.small_accounts import answered, asked, deposit, long_market, rows, step, sums

import sansregret as sr

BOUGHT = deposit(0, 10000), (0, "buy", "A", 100, 100)
QUARTERED = long_market({(10, "A"): 4}, A=step(10, 100, 25))
KEY, ROW, RATIO = (f"{about} of A on 2024-01-29" for about in ("split", "split row", "ratio"))


def stays_at(history, prices, value=10000, **options):
    values = sr.audit(history, prices, **options).money.values
    return values.tolist() == pytest.approx([value] * len(values))


@pytest.mark.parametrize("day", [7, 10, 18, 35])
@pytest.mark.parametrize("ratio", [1.05, 4, 0.5])
def test_a_split_counts_once_whenever_it_is_posted(day, ratio):
    prices = long_market({(10, "A"): ratio}, A=step(10, 100, 100 / ratio))
    assert stays_at(rows(*BOUGHT, (day, "split", "A", 100 * (ratio - 1))), prices)


@pytest.mark.parametrize(
    "told",
    [
        [(11, "merger", "A", -100), (11, "merger", "A", 400)],
        [(11, "transfer", "A", 300)],
        [(9, "split", "A", 2), (10, "split", "A", 298)],
        [(11, "split", "A", 2), (12, "split", "A", 298)],
        [(9, "split", "A", -100), (11, "split", "A", 400)],
    ],
)
def test_a_split_counts_once_whatever_it_is_called(told):
    assert stays_at(rows(*BOUGHT, *told), QUARTERED)


def test_a_saturdays_sale_is_of_old_shares():
    assert stays_at(rows(*BOUGHT, ("2024-01-27", "sell", "A", 50, 100)), QUARTERED)


@pytest.mark.parametrize(("shares", "price"), [(50, 100), (200, 25)])
def test_between_sparse_closes_a_trades_price_tells_which_shares_it_is_of(shares, price):
    assert stays_at(rows(*BOUGHT, (12, "sell", "A", shares, price)), QUARTERED.at([0, 20, 39]))


def test_a_spin_off_given_as_a_round_split_adds_no_shares():
    prices = long_market({(10, "A"): 1.25}, A=step(10, 100, 80), B=step(10, np.nan, 40))
    history = rows(*BOUGHT, (10, "merger", "B", 50))
    assert stays_at(history, prices)
    entries = sr.audit(history, prices).followed.cashflows.entries.query("kind == 'merger'")
    assert entries.groupby("asset", observed=True)["amount"].sum().to_dict() == {
        "A": 2000,
        "B": -2000,
    }


def test_a_merger_leaves_another_stocks_dividend_in_shares_alone():
    prices = long_market({(10, "A"): 1.03}, A=step(10, 103, 100), B=50, C=25)
    history = rows(
        (0, "buy", "A", 100, 103),
        (0, "buy", "B", 2, 50),
        (12, "merger", "B", -2),
        (12, "merger", "C", 4),
    )
    assert stays_at(history, prices, 10400)


def test_an_odd_ratio_that_the_export_does_not_show_is_a_question():
    prices, history = long_market({(10, "A"): 1.316}, A=step(10, 100, 76)), rows(*BOUGHT)
    assert asked(history, prices)[KEY].proposal == "export"
    assert sums(answered(history, prices, {KEY: "export"})) == (7600, 10000)
    assert sums(answered(history, prices, {KEY: "prices"})) == (10001.6, 10000)


def test_a_brokers_full_history_would_list_a_dividend_in_shares():
    account = sr.read_account(rows(*BOUGHT))
    account = replace(account, movements=account.movements.assign(broker="Schwab"))
    prices = long_market({(10, "A"): 1.04}, A=step(10, 100, 96))
    assert asked(account, prices)[KEY].proposal == "export"


def test_a_holding_that_is_closed_without_the_split_contradicts_it():
    prices = long_market({(10, "A"): 1.25}, A=step(10, 100, 80))
    history = rows(*BOUGHT, (20, "sell", "A", 100, 80))
    assert asked(history, prices)[KEY].stake == 2000
    assert sums(sr.audit(history, prices, accept=True)) == (8000, 10000)


@pytest.mark.parametrize(
    ("added", "key", "expected"),
    [
        (400, RATIO, (10000, 10000)),
        (100, RATIO, (5000, 5000)),
        (900, "begins in the middle", (30000, 30000)),
    ],
)
def test_a_row_that_adds_other_shares_than_the_ratio_never_makes_a_gain(added, key, expected):
    history = rows(*BOUGHT, (10, "split", "A", added))
    assert list(asked(history, QUARTERED)) == [key]
    assert sums(sr.audit(history, QUARTERED, accept=True)) == expected


def test_prices_that_are_adjusted_for_the_exports_split_are_restored():
    history, adjusted = rows(*BOUGHT, (10, "split", "A", 300)), long_market(A=25)
    assert {key: each.proposal for key, each in asked(history, adjusted).items()} == {
        ROW: "adjusted"
    }
    assert stays_at(history, adjusted, accept=True)
    assert sr.audit(history, adjusted, accept=True).final_wealth == pytest.approx(1)


def test_an_export_in_todays_shares_is_restored():
    history = rows(deposit(0, 10000), (0, "buy", "A", 400, 25))
    assert asked(history, QUARTERED)["prices of A"].proposal == "restated"
    assert stays_at(history, QUARTERED, accept=True)


def test_a_jump_of_which_nobody_tells_is_a_question():
    prices = long_market(A=step(10, 100, 25), jumps=None)
    assert asked(rows(*BOUGHT), prices)[KEY].proposal == "real"
    assert sums(answered(rows(*BOUGHT), prices, {KEY: "split"})) == (10000, 10000)
    assert sums(answered(rows(*BOUGHT), prices, {KEY: "real"})) == (2500, 10000)
    assert stays_at(rows(*BOUGHT, (20, "sell", "A", 400, 25)), prices, accept=True)


def test_the_two_sides_of_a_merger_take_effect_together():
    prices = long_market(A=step(10, 100, np.nan), B=step(12, np.nan, 50))
    assert stays_at(rows(*BOUGHT, (10, "merger", "A", -100), (11, "merger", "B", 200)), prices)
    assert stays_at(rows(*BOUGHT, (11, "merger", "B", 200)), prices, accept=True)


def test_half_a_merger_makes_no_gain_and_no_loss():
    prices = long_market(A=100, B=50)
    assert sums(sr.audit(rows(*BOUGHT, (10, "merger", "A", -100)), prices, accept=True)) == (0, 0)
    unseen = rows(deposit(0, 10), (10, "merger", "UNPRICED", -5), (10, "merger", "B", 2))
    assert sums(sr.audit(unseen, prices, accept=True)) == (110, 110)


def test_a_split_in_two_rows_that_the_prices_do_not_list():
    history = rows(*BOUGHT, (9, "split", "A", 30), (10, "split", "A", 270))
    assert stays_at(history, long_market(A=step(10, 100, 25), jumps=None))


def test_a_merger_into_far_more_than_was_given_is_a_question():
    prices, start = long_market(A=10, B=50), ((0, "buy", "B", 10, 50), (5, "merger", "B", -10))
    assert sums(sr.audit(rows(*start, (5, "merger", "A", 55)), prices)) == (550, 500)
    questions = asked(rows(*start, (5, "merger", "A", 500)), prices)
    assert questions["merger on 2024-01-22"].stake == 4500


def test_cash_for_a_whole_holding_takes_its_shares_though_their_prices_go_on():
    history = deposit(0, 1000), (0, "buy", "B", 10, 50), (5, "merger", "B", None, None, None, 520)
    assert list(asked(rows(*history), long_market(B=50))) == ["merger of B"]
    assert sums(sr.audit(rows(*history), long_market(B=50), accept=True)) == (1020, 1000)


SPUN_OFF = (10, "merger", "B", 50)
ADJUSTED = long_market(A=80, B=step(10, np.nan, 40))
SPIN_OFF = "spin-off of B on 2024-01-29"


def test_a_spin_off_is_credited_to_the_holding_that_falls():
    prices = long_market(A=step(10, 100, 80), B=step(10, np.nan, 40), C=10)
    history = rows(deposit(0, 11000), BOUGHT[1], (0, "buy", "C", 100, 10), SPUN_OFF)
    assert sr.audit(history, prices).holdings["gain"].to_dict() == {"A": 0, "B": 0, "C": 0}


@pytest.mark.parametrize("close", [80, 60])
def test_closes_that_the_trades_show_to_be_adjusted_for_a_spin_off_are_restored(close):
    prices = long_market(A=close, B=step(10, np.nan, 2 * (100 - close)))
    history = rows(*BOUGHT, SPUN_OFF)
    assert {key: each.proposal for key, each in asked(history, prices).items()} == {SPIN_OFF: "A"}
    assert stays_at(history, prices, accept=True)


@pytest.mark.parametrize(("answer", "gain"), [("A", 0), ("transfer", 0), ("closes", 2000)])
def test_a_spin_off_of_shares_that_were_paid_in_is_no_gain_in_silence(answer, gain):
    history = rows((0, "transfer", "A", 100), SPUN_OFF)
    question = asked(history, ADJUSTED)[SPIN_OFF]
    assert (question.proposal, question.stake) == ("transfer", 2000)
    assert answered(history, ADJUSTED, {SPIN_OFF: answer}).money.gain == pytest.approx(gain)


def test_a_spin_off_of_a_parent_that_the_export_never_shows_counts_as_paid_in():
    assert sums(sr.audit(rows(deposit(0, 100), SPUN_OFF), ADJUSTED, accept=True)) == (2100, 2100)


def test_the_owners_word_that_a_jump_was_a_split_is_not_doubted_again():
    history = rows(*BOUGHT, (35, "sell", "A", 100, 50))
    prices = long_market(jumps=None, A=step(30, 100, 50), B=50)
    ((key, question),) = asked(history, prices).items()
    assert question.proposal == "real"
    assert sums(answered(history, prices, {key: "split"})) == (10000, 10000)


def test_whether_it_split_and_by_how_much_have_an_answer_each():
    """The prices are adjusted for a split, and two accounts tell of it in different ratios."""
    told = (rows(*BOUGHT, (10, "split", "A", added)) for added in (100, 50))
    history = pd.concat([own.assign(account=name) for name, own in zip("XY", told, strict=True)])
    prices = long_market(A=50)
    proposals = {key: each.proposal for key, each in asked(history, prices).items()}
    assert proposals == {ROW: "adjusted", RATIO: "export"}
    assert sums(answered(history, prices, proposals)) == (350 * 50, 20000 - 50 * 50)


def test_two_splits_that_share_a_close_count_as_one():
    history = rows(*BOUGHT, ("2024-01-28", "split", "A", 10), ("2024-01-29", "split", "A", -11))
    result = sr.audit(history, long_market(A=100), accept=True)
    assert sums(result) == (9900, 10000)


def test_an_answer_about_one_accounts_split_does_not_fail_on_anothers():
    split = 10, "split", "A", 100
    unseen, held = rows(deposit(0, 10), split), rows(*BOUGHT, split)
    history = pd.concat([unseen.assign(account="X"), held.assign(account="Y")])
    proposals = {key: each.proposal for key, each in asked(history, long_market(A=50)).items()}
    assert proposals[ROW] == "adjusted"
    assert answered(history, long_market(A=50), proposals).money.gain == 0


def test_an_export_in_todays_shares_gets_its_old_counts_back():
    history = rows(deposit(0, 10000), (1, "buy", "A", 400, 25), (30, "sell", "A", 40, 25))
    assert asked(history, QUARTERED)["prices of A"].proposal == "restated"
    assert stays_at(history, QUARTERED, accept=True)


def test_a_split_of_three_for_two_shows_the_shares_from_before_the_export():
    """It adds 50, so 100 were held, of which the export shows 10."""
    history = rows(deposit(0, 900), (1, "buy", "A", 10, 90), (30, "split", "A", 50))
    prices = long_market(jumps=None, A=step(30, 90, 60), B=50)
    assert list(asked(history, prices)) == ["begins in the middle"]
    assert stays_at(history, prices, 9000, accept=True)
