"""The book beside what the broker states."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from reference.small_accounts import WEEKS, asked, cash, deposit, long_market, rows, step, sums

import sansregret as sr
from sansregret.accounts.schema import TOTALS, conform

MARKET = long_market({(20, "A"): 2}, A=step(20, 10, 6))
HISTORY = rows(
    deposit(0, 1000),
    (0, "buy", "A", 10, 10),
    cash(5, "fee", -20),
    (25, "sell", "A", 5, 6),
    cash(30, "interest", 1),
)
NAN = np.nan


def stating(answers=None, **balances):
    account = sr.read_account(HISTORY)
    movements = account.movements.assign(sequence=range(len(HISTORY)), **balances)
    return replace(account, movements=movements, answers=answers or {})


def verdicts(result):
    return [(check.what, check.agrees) for check in result.checks]


def test_nothing_is_checked_if_nothing_is_stated():
    assert sr.audit(HISTORY, MARKET).checks == ()


@pytest.mark.parametrize(
    "balances",
    [[1000, 900, 880, 910, 911], [900, -100, 880, NAN, 911], [1000, 900, 0, 910, 911]],
    ids=["every row", "a day out of order", "off for a while"],
)
def test_a_running_balance_of_cash_agrees(balances):
    result = sr.audit(stating(cash_balance=balances), MARKET)
    assert (verdicts(result), sums(result)) == ([("cash", True)], (1001, 1000))


def test_the_first_balance_tells_what_the_account_began_with():
    result = sr.audit(stating(cash_balance=[1500, 1400, 1380, 1410, 1411]), MARKET)
    assert (verdicts(result), sums(result)) == ([("cash", True)], (1501, 1500))
    assert "begins in the middle" in result.followed.covers


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("book", (1001, 1000)), ("deposit", (998, 997)), ("income", (998, 1000))],
)
def test_the_first_row_at_which_book_and_balance_part_is_named(answer, expected):
    balances = [1000, 900, 878, 908, 908]
    ((key, question),) = asked(stating(cash_balance=balances), MARKET, accept=True).items()
    assert (question.lines, question.proposal, question.stake) == ((2,), None, 3)
    result = sr.audit(stating({key: answer}, cash_balance=balances), MARKET)
    assert (verdicts(result), sums(result)) == ([("cash", False)], expected)


def test_a_running_count_of_shares_across_a_split():
    result = sr.audit(stating(share_balance=[NAN, 10, NAN, 15, NAN]), MARKET)
    assert verdicts(result) == [("shares", True)]
    assert sums(sr.audit(stating(share_balance=[NAN, 15, NAN, 25, NAN]), MARKET)) == (1061, 1050)
    parting = [NAN, 10, NAN, 18, NAN]
    ((key, question),) = asked(stating(share_balance=parting), MARKET).items()
    assert question.lines == (3,)
    assert sums(sr.audit(stating({key: "transfer"}, share_balance=parting), MARKET)) == (1019, 1018)


def test_a_stated_total():
    def account(stated):
        total = {"stated": [stated], "counted": 911, "source": "a.csv"}
        return replace(stating(), totals=conform(total, TOTALS))

    assert verdicts(sr.audit(account(911), MARKET)) == [("totals", True)]
    assert [each.stake for each in asked(account(961), MARKET).values()] == [50]


def test_the_value_on_the_brokers_screen_agrees_within_one_percent():
    assert verdicts(sr.audit(HISTORY, MARKET, value=1010)) == [("value", True)]
    assert verdicts(sr.audit(HISTORY, MARKET, value=980, end=WEEKS[10])) == [("value", True)]
    ((key, question),) = asked(HISTORY, MARKET, value=1020, accept=True).items()
    assert question.proposal is None
    assert verdicts(sr.audit(stating({key: "book"}), MARKET, value=1020)) == [("value", False)]


def test_positions_check_the_shares_and_the_cash():
    def account(shares, money, answers=None):
        held = pd.DataFrame({"date": WEEKS[35], "symbol": ["A", "cash"], "shares": [shares, money]})
        return sr.read_account(HISTORY, positions=held, layout={"answers": answers or {}})

    assert verdicts(sr.audit(account(15, 911), MARKET)) == [("positions", True), ("cash", True)]
    # What is rolled back from the positions proves nothing.
    assert sr.audit(account(17, 950), MARKET).checks == ()
    shares, money = asked(account(12, 900), MARKET, accept=True)
    result = sr.audit(account(12, 900, {shares: "transfer", money: "deposit"}), MARKET)
    assert (sums(result), result.money.gain) == ((972, 971), pytest.approx(1))


def test_the_balance_that_tells_the_opening_checks_nothing():
    history = rows(deposit(0, 1000)).assign(**{"cash balance": 9500})
    assert sr.audit(history, MARKET).checks == ()


@pytest.mark.parametrize(("bought", "paid_in"), [("B", 1800), ("FUND", 1000)])
def test_a_position_with_a_value_but_no_shares_and_no_prices_keeps_that_value(bought, paid_in):
    history = rows(deposit(0, 1000), (1, "buy", bought, 10, 50))
    held = {"B": 500 * (bought == "B"), "FUND": 800, "cash": 500}
    positions = pd.DataFrame({"date": WEEKS[30], "symbol": list(held), "value": held.values()})
    account = sr.read_account(history, positions=positions)
    assert asked(account, long_market(B=50))["no prices of FUND"].stake == 800
    assert sums(sr.audit(account, long_market(B=50), accept=True)) == (sum(held.values()), paid_in)


def test_a_position_that_nothing_prices_is_said_to_count_as_nothing():
    positions = pd.DataFrame({"symbol": ["B", "FUND"], "held": [10, 5000]})
    account = sr.read_account(rows(deposit(0, 1000), (1, "buy", "B", 10, 50)), positions=positions)
    question = asked(account, long_market(B=50))["no prices of FUND"]
    assert question.stake is None
    assert "worth nothing" in question.choices[question.proposal]


def test_each_currency_that_disagrees_has_its_own_question_and_stake():
    history = rows(deposit(0, 1000), deposit(0, 90_000)).assign(currency=["USD", "JPY"])
    rates = pd.DataFrame({"USDJPY": 150.0}, WEEKS)
    cells = {"date": WEEKS[5], "symbol": "cash", "value": [900, 60_000], "currency": ["USD", "JPY"]}
    account = sr.read_account(history, positions=pd.DataFrame(cells))
    questions = asked(account, long_market(B=50), rates=rates, currency="USD").values()
    assert {(each.stake, each.currency) for each in questions} == {(100, "USD"), (30_000, "JPY")}


@pytest.mark.parametrize(("sold", "paid_in"), [(10, 1000), (4, 700), (30, 2000)])
def test_a_short_that_the_positions_show_is_no_question(sold, paid_in):
    history = rows(deposit(0, 1000), (1, "sell", "B", sold, 50))
    positions = pd.DataFrame({"date": WEEKS[-1:], "symbol": "B", "shares": -10})
    result = sr.audit(
        sr.read_account(history, positions=positions), long_market(B=step(20, 50, 40))
    )
    assert sums(result) == (1000 + 50 * sold - 400, paid_in)
    assert not result.assumptions


@pytest.mark.parametrize(("shares", "price", "answer"), [(10, 10, "then"), (20, 6, "now")])
def test_undated_positions_are_dated_around_a_split_by_their_price_or_the_owner(
    shares, price, answer
):
    bought, held = HISTORY[:2], pd.DataFrame({"symbol": ["A"], "shares": shares})
    priced = sr.read_account(bought, positions=held.assign(price=price))
    assert "date of the positions" in asked(sr.read_account(bought, positions=held), MARKET)
    layout = {"answers": {"date of the positions": answer}}
    for account in priced, sr.read_account(bought, positions=held, layout=layout):
        assert sums(sr.audit(account, MARKET)) == (900 + 20 * 6, 1000)
