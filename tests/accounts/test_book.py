"""The book of shares and cash, and the money that follows from it."""

import numpy as np
import pandas as pd
import pytest
from reference import exports
from reference.exports import CLOSES, HISTORY, MARKET, RATES, figures, long_prices
from reference.small_accounts import (
    DAYS,
    WEEKS,
    cash,
    deposit,
    long_market,
    market,
    rows,
    step,
    sums,
)

import sansregret as sr


def test_a_sale_of_shares_never_bought_needs_positions_that_agree(tmp_path):
    late = HISTORY[7:]
    with pytest.raises(sr.InputError, match=r"rows 2, 5, 8: .*BRVO.*`positions`"):
        sr.audit(late, MARKET)
    with pytest.raises(
        sr.InputError,
        match=r"line 3: The export sells.*100 shares of ALFA.*never bought.*`positions`",
    ):
        sr.audit(exports.export(exports.plain, tmp_path / "a.csv", HISTORY[14:]), MARKET)
    own_table = exports.export(exports.vanguard, tmp_path / "b.csv", late)
    result = sr.audit(own_table, MARKET)
    assert round(result.money.value, 2) == 26238.20
    assert "began with 100 ALFA, 12 BRVO, 125 CHLY" in " ".join(result.notes)
    held = pd.DataFrame({"symbol": ["BRVO", "CHLY", "DLTA"], "shares": [28, 126.25, 72.5]})
    assert figures(sr.audit(sr.read_account(own_table, positions=held), MARKET)) == figures(result)
    for source, shares in (own_table, [30, 126.25, 72.5]), (HISTORY, [28, 100, 72.5]):
        with pytest.raises(sr.InputError, match="not agree"):
            sr.audit(sr.read_account(source, positions=held.assign(shares=shares)), MARKET)


def test_the_owners_money_and_the_benchmark():
    result = sr.audit(HISTORY, MARKET, benchmark="indx")
    money, index = result.money, CLOSES["INDX"]
    assert [money.gain, money.dividends, money.interest, money.fees] == pytest.approx(
        [4238.20, 160, 9.12, 34], abs=0.006
    )
    units = 20000 / index["2024-01-02"] + 5000 / index["2024-02-27"] - 3000 / index["2024-05-30"]
    assert (money.benchmark, money.benchmark_value) == ("INDX", pytest.approx(units * 248.1))
    by_series = sr.audit(HISTORY, MARKET, benchmark=index, assets=["ALFA"])
    assert by_series.money.benchmark_value == pytest.approx(money.benchmark_value)
    assert by_series.market.assets == ("ALFA", "BRVO", "CHLY", "DLTA", "cash")
    assert "26,238.20" in money._repr_html_()


def test_an_alternative_gets_the_same_deposits():
    prices = market(A=[10] * 12, B=np.linspace(10, 21, 12))
    history = rows(
        deposit(0, 100), (0, "buy", "A", 10, 10), deposit(2, 600), (5, "buy", "A", 60, 10)
    )
    result = sr.audit(history, prices)
    change = result.changes(1).iloc[0]
    assert (change["from"], change["to"], result.closes.tolist()) == ("A", "B", [0, 5, 11])
    assert change["after_fees"] == pytest.approx((100 / 10 + 600 / 15) * 21)
    assert result.decisions.bought[:, 0].tolist() == pytest.approx([1, 6 / 7, 0])


def test_alternatives_pay_the_owners_rate_of_fees():
    result = sr.audit(rows(deposit(0, 1010), (0, "buy", "A", 100, 10, 10)), market(A=[10] * 12))
    assert result.fees.tolist() == [0.01, 0]
    assert [result.worth(fees=fees).iloc[-1] for fees in (True, False)] == [1000, 1010]


def test_start_counts_the_value_then_as_paid_in():
    whole = sr.audit(HISTORY, MARKET).money
    for prices in MARKET, MARKET.between("2024-04-23"):
        money = sr.audit(HISTORY, prices, start="2024-04-23").money
        assert money.value == pytest.approx(whole.value)
        assert money.net_deposits == pytest.approx(whole.values["2024-04-23"] - 3000)
        assert (money.dividends, money.fees) == (55, 2)
    with pytest.raises(sr.InputError, match=r"rows 1, .*earlier prices.*`start`"):
        sr.audit(HISTORY, MARKET.between("2024-04-23"))


def test_later_transactions_are_left_out_with_a_note():
    result = sr.audit(HISTORY, MARKET.between(end="2024-05-27"))
    assert result.money.net_deposits == 25000
    assert "leave out 2 later transactions" in " ".join(result.notes)


def test_another_currency():
    money = sr.audit(HISTORY, MARKET, currency="eur", rates=RATES).money
    assert (money.currency, money.value) == ("EUR", pytest.approx(26238.2 / 1.0597, abs=0.01))
    assert money.net_deposits == pytest.approx(20000 / 1.0954 + 5000 / 1.1179 - 3000 / 1.0829)
    with pytest.raises(sr.InputError, match=r"row 1: .*USD to EUR.*`rates`"):
        sr.audit(HISTORY, MARKET, currency="EUR")


def test_a_split_that_the_broker_posts_late_counts_on_the_day_of_the_prices():
    history = rows((0, "buy", "A", 10, 100), (4, "sell", "A", 30, 25), (5, "split", "A", 30))
    closes = pd.DataFrame({"A": [100.0] * 4 + [25.0] * 8}, DAYS)
    told = long_prices(closes, 0 * closes, (closes.shift() / closes).fillna(1))
    result = sr.audit(history, sr.Market.from_prices(told))
    assert result.money.values.tolist() == [1000] * 4 + [250] * 8
    assert result.final_wealth == pytest.approx(1)


def test_a_reverse_split_pays_cash_for_the_fraction():
    history = rows(
        deposit(0, 25),
        (0, "buy", "A", 25, 1),
        (4, "split", "A", -23),
        (4, "merger", "A", *[None] * 3, 5),
    )
    result = sr.audit(history, market(A=[1] * 4 + [10] * 8))
    assert result.money.values.tolist() == [25] * 12
    assert result.market.relatives[:, 0].tolist() == pytest.approx([1] * 11)


@pytest.mark.parametrize("old_prices", [[10] * 4 + [None] * 8, None])
def test_a_change_of_name_is_no_deposit_and_no_trade(old_prices):
    history = rows((0, "buy", "OLD", 5, 10), (4, "merger", "OLD", -5), (4, "merger", "NEW", 5))
    prices = {"NEW": [10] * 6 + [20] * 6}
    if old_prices:
        prices = {"OLD": old_prices, "NEW": [None] * 4 + prices["NEW"][4:]}
    result = sr.audit(history, market(**prices))
    assert (result.money.value, result.money.net_deposits) == (100, 50)
    assert result.final_wealth == pytest.approx(2)
    assert not result.decisions.sold.any()


def test_a_spin_off_that_the_prices_call_a_split_adds_no_shares_of_the_parent():
    closes = pd.DataFrame({"A": [13.24] * 4 + [10] * 8, "B": [np.nan] * 4 + [6.48] * 8}, DAYS)
    splits = (closes.shift() / closes).fillna(1)
    history = rows((0, "buy", "A", 10, 13.24), (3, "merger", "B", 5))
    money = sr.audit(history, sr.Market.from_prices(long_prices(closes, 0 * splits, splits))).money
    assert money.values.tolist() == pytest.approx([132.4] * 12)


def test_money_spent_days_before_it_arrives_counts_from_then():
    result = sr.audit(rows((0, "buy", "A", 10, 10), deposit(2, 100)), market(A=np.arange(10, 22)))
    assert (result.money.net_deposits, result.money.time_weighted) == (100, pytest.approx(1.1))
    assert "cash was below 0" in " ".join(result.notes)


def test_an_account_of_cash_alone():
    result = sr.audit(HISTORY[:1].assign(symbol=None), MARKET)
    assert (result.money.value, result.money.money_weighted, result.final_wealth) == (20000, 0, 1)


def test_an_emptied_account_waits_in_cash():
    history = rows((0, "buy", "A", 1, 10), (2, "sell", "A", 1, 12), (10, "buy", "A", 1, 20))
    result = sr.audit(history, market(A=np.arange(10, 22)))
    assert [result.money.time_weighted + 1, result.final_wealth] == pytest.approx([1.2 * 1.05] * 2)


def test_tickers_match_however_their_class_is_written(write):
    history = rows((0, "buy", "BRK/B", 1, 10), (0, "buy", "FB", 1, 10))
    account = sr.read_account(history, symbols=write("from,to\nfb,META"))
    assert sr.audit(account, market(**{"BRK-B": [10] * 12, "META": [10] * 12})).money.value == 20


@pytest.mark.parametrize(
    ("history", "message"),
    [
        (rows((0, "buy", "X", 1, 10), (1, "buy", "AA", 1, 10)), r"(?s)'X'.*'AA'.*`symbols`"),
        (rows((1, "buy", "A", 1, 40)), "row 0: The price of A is 40, far from the close of 10"),
        (rows((1, "buy", "A", 1, 1000)), "pence"),
        (rows((1, "buy", "A", 10, 10, 0, -1000)), "price of A is 100"),
        (rows(deposit(0, 100), (1, "buy", "A", 50, 10)), "cash falls to -400.00.*margin"),
        (rows((0, "buy", "A", 5, 10), (3, "split", "A", 15)), "row 1.*no such jump"),
        (rows((0, "transfer", "late", 5)), "holds late on 2024-01-15, before its first price"),
        (rows((11, "buy", "A", 5, 10)), "first transaction is of 2024-01-30"),
    ],
)
def test_refusals(history, message):
    with pytest.raises(sr.InputError, match=message):
        sr.audit(history, market(A=[10] * 12, late=[None] * 8 + [10] * 4))


def test_prices_that_cannot_value_shares_are_refused():
    adjusted = exports.yahoo_prices()
    with pytest.raises(sr.InputError, match="as they were quoted"):
        sr.audit(HISTORY, sr.Market.from_prices(adjusted[["Adj Close"]]))
    with pytest.raises(sr.InputError, match=r"BRVO.*adjusted for splits"):
        sr.audit(HISTORY, sr.Market.from_prices(adjusted["Close"].rename_axis(columns=None)))
    with pytest.raises(sr.InputError, match=r"row 12.*The export changes them by 4"):
        sr.audit(HISTORY.assign(quantity=HISTORY["quantity"].replace(36, 4)), MARKET)
    with pytest.raises(sr.InputError, match="sansregret prices"):
        sr.audit(HISTORY)
    assert sr.audit(rows((1, "buy", "A", 1, 14)), market(A=[10] * 12), price_tolerance=0.5).money


def test_later_positions_are_rolled_back_through_a_split_after_the_end():
    closes = pd.DataFrame({"A": [100.0] * 10 + [25.0] * 2}, DAYS)
    splits = 1 + 3 * (closes.diff() < 0)
    prices = sr.Market.from_prices(long_prices(closes, 0 * closes, splits))
    held = pd.DataFrame({"date": DAYS[-1:], "symbol": "A", "shares": 60})
    account = sr.read_account(rows((0, "buy", "A", 5, 100)), positions=held)
    money = sr.audit(account, prices, end=DAYS[3]).money
    assert (money.value, money.net_deposits, money.values.index[-1]) == (1500, 1500, DAYS[3])
    with pytest.raises(sr.InputError, match="may have split after"):
        sr.audit(account, prices.between(None, DAYS[3]))
    sold_later = rows((0, "buy", "A", 5, 100), (11, "sell", "A", 20, 25))
    assert sr.audit(sold_later, prices, end=DAYS[3]).money.value == 500


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((3, "merger", "OLD", None, None, None, 410), "OLD seems to merge"),
        ((3, "merger", "OLD", 10, None, None, 410), "OLD seems to merge"),
        ((3, "name change", "NEW", 10), "OLD seems to merge"),
        ((3, "dividend", "NEW", None, None, None, 5), "Dividends come from NEW.*`positions`"),
    ],
)
def test_a_row_that_shows_another_to_be_missing_is_refused(row, message):
    prices = market(OLD=[40] * 3 + [None] * 9, NEW=40)
    with pytest.raises(sr.InputError, match=f"row 2: {message}"):
        sr.audit(rows(deposit(0, 400), (0, "buy", "OLD", 10, 40), row), prices)


def test_a_merger_booked_as_a_sale_and_a_purchase_makes_no_money():
    legs = (3, "merger", "OLD", -10, None, None, 400), (3, "merger", "NEW", 5, None, None, -400)
    history = rows(deposit(0, 400), (0, "buy", "OLD", 10, 40), *legs)
    assert sr.audit(history, market(OLD=[40] * 3 + [None] * 9, NEW=80)).money.value == 400


def test_shares_that_are_transferred_out_need_no_sign():
    codes = {"Activity Date": DAYS[:2], "Instrument": "A", "Trans Code": ["ACATI", "ACATO"]}
    export = pd.DataFrame(codes | {"Quantity": [10, 4], "Amount": None})
    assert sr.audit(export, market(A=10)).money.value == 60


def test_a_currency_that_was_never_bought_is_not_taken_for_a_loan():
    rates = pd.DataFrame({"EURUSD": [1.25] * 11 + [1.0]}, DAYS)
    history = rows(deposit(0, 1000), (0, "buy", "A", 10, 60)).assign(currency=["EUR", "USD"])
    with pytest.raises(sr.InputError, match="row 1: The cash in USD stays below 0"):
        sr.audit(history, market(A=60), rates=rates)
    legs = rows(*((0, "exchange", "", None, None, None, amount) for amount in (-480, 600)))
    history = pd.concat([history, legs.assign(currency=["EUR", "USD"])], ignore_index=True)
    assert sr.audit(history, market(A=60), rates=rates).money.value == pytest.approx(1120)


EMPTIED = deposit(0, 10000), (0, "buy", "A", 100, 100), (5, "sell", "A", 100, 100)
REFILLED = deposit(20, 10000), (20, "buy", "A", 99, 100)


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ((*EMPTIED, cash(6, "withdrawal", -9999.5), cash(15, "dividend", 55, "A")), 0.0055),
        ((*EMPTIED, cash(6, "withdrawal", -9990), cash(15, "fee", -10), *REFILLED), 0.2858),
        ((*EMPTIED, cash(6, "withdrawal", -9999.9), cash(15, "fee", -0.9), *REFILLED), 0.2870),
        (((0, "buy", "B", 200, 50), (0, "sell", "B", 200, 49.9), (9, "buy", "A", 9, 100)), 0.2874),
        # What is left invested earns its own return, however little it is.
        ((*EMPTIED[:2], (5, "sell", "A", 99.9, 100), cash(6, "withdrawal", -9990)), 0.29),
    ],
)
def test_a_nearly_empty_account_does_not_decide_the_time_weighted_return(history, expected):
    money = sr.audit(rows(*history), long_market(A=step(30, 100, 129), B=50)).money
    assert money.time_weighted == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("converted", ["local", "USD"])
def test_a_missing_price_does_not_freeze_its_exchange_rate(converted):
    closes = pd.DataFrame({"A": [100.0] * 3 + [np.nan] * 9, "B": 50.0}, DAYS)
    prices = long_prices(closes, 0 * closes, 0 * closes + 1)
    prices["currency"] = prices["ticker"].map({"A": "EUR", "B": "USD"})
    rates = pd.DataFrame({"EURUSD": np.linspace(1, 1.2, 12)}, DAYS)
    prices = sr.Market.from_prices(prices, rates=rates, currency=converted)
    history = rows((0, "buy", "A", 100, 100)).assign(currency="EUR")
    assert sr.audit(history, prices, currency="USD").money.value == pytest.approx(12000)


def test_a_fee_on_a_deposit_is_paid_in_and_lost():
    money = sr.audit(rows((0, "deposit", "", None, None, 7, 993)), market(A=10)).money
    assert (money.value, money.net_deposits, money.fees) == (993, 1000, 7)


def test_trades_stay_alone_where_a_split_of_the_prices_is_set_aside():
    prices = long_market({(10, "A"): 1.316}, A=step(10, 100, 76))
    result = sr.audit(rows((0, "buy", "A", 100, 100)), prices, accept=True)
    assert not result.followed.cashflows.keeps_cash


def test_a_first_deposit_that_is_spent_early_leaves_a_later_loan_in_no_doubt():
    history = rows(
        *((0, "buy", "A", 10, 100), deposit(2, 1000)),
        *((5, "buy", "A", 5, 100), cash(30, "margin interest", -3)),
    )
    result = sr.audit(history, long_market(A=100))
    assert (result.money.value, result.money.net_deposits) == (997, 1000)
    assert not result.assumptions


FEE_ABROAD = """
    Datum,Tijd,Product,ISIN,Aantal,Koers,,Waarde,,Transactiekosten,,Totaal,,Order ID
    16-01-2024,10:00,ALFA,XX0000000001,10,{price},-500.00,EUR,-4.00,GBP,-505.00,EUR,a
"""


@pytest.mark.parametrize(
    ("price", "pounds", "fees"),
    [("55.00,USD", True, 4 / 0.8), ("55.00,USD", False, 0), ("50.00,EUR", False, 5)],
)
def test_a_fee_in_a_third_currency_counts_or_is_listed(write, price, pounds, fees):
    account = sr.read_account(write(FEE_ABROAD.format(price=price)))
    rates = pd.DataFrame({"EURUSD": 1.1, **({"EURGBP": 0.8} if pounds else {})}, WEEKS)
    result = sr.audit(account, long_market(XX0000000001=float(price[:5])), rates=rates)
    assert result.money.fees == pytest.approx(fees)
    assert sums(result) == (500, 505)
    assert ["4.00 GBP" in each.text for each in result.assumptions] == ([] if fees else [True])
    assert ("GBP" in account.currencies) == price.endswith("USD")  # for `prices` to fetch its rate


def test_charges_in_two_foreign_currencies_are_never_added_up(write):
    heading = "date,action,symbol,shares,price,amount,currency,fee (USD),tax (GBP)\n"
    trade = heading + "2024-01-16,buy,A,10,50,,EUR,4,"
    with pytest.raises(sr.InputError, match="line 2: its fees and tax are in two foreign"):
        sr.read_account(write(trade + "3\n"))
    moved = sr.read_account(write(trade + "\n2024-01-16,tax,A,,,3,GBP,,\n")).movements
    paid = moved.groupby("currency", observed=True)["amount"].sum()
    assert paid.to_dict() == {"EUR": -500, "GBP": -3, "USD": -4}
