"""A Flex query's statement of funds, and a statement's proof by its change in cash."""
# ruff: noqa: E501

import pandas as pd
import pytest

import sansregret as sr

DAYS = pd.bdate_range("2024-01-02", "2024-01-31")
MARKET = sr.Market.from_prices(pd.DataFrame({"ALFA": 50.0}, DAYS))
FUNDS = """
    ClientAccountID,CurrencyPrimary,AssetClass,Symbol,Date,ActivityCode,ActivityDescription,TradeQuantity,TradePrice,TradeCommission,Amount,LevelOfDetail
    U1,USD,,,20240115,DEP,Electronic Fund Transfer,0,0,0,1000,BaseCurrency
    U1,USD,STK,ALFA,20240116,BUY,Buy 10 ALFA,10,50,-1,-501,BaseCurrency
    U1,USD,STK,ALFA,20240122,DIV,ALFA Cash Dividend,0,0,0,20,BaseCurrency
    U1,USD,STK,ALFA,20240122,FRTAX,ALFA Cash Dividend - US Tax,0,0,0,-3,BaseCurrency"""
TRADES = """
    ClientAccountID,CurrencyPrimary,Symbol,TradeDate,Quantity,TradePrice,TradeMoney,IBCommission,Buy/Sell
    U1,USD,ALFA,20240116,10,50,500,-1,BUY"""
CASH = """
    ClientAccountID,CurrencyPrimary,Symbol,SettleDate,Type,Amount
    U1,USD,,20240115,Deposits/Withdrawals,1000
    U1,USD,ALFA,20240122,Dividends,20
    U1,USD,ALFA,20240122,Withholding Tax,-3"""
REPORT = """
    ClientAccountID,CurrencyPrimary,ToDate,StartingCash,EndingCash
    U1,BASE_SUMMARY,20240131,0,516
    U1,USD,20240131,0,516"""
OWN_CURRENCY = FUNDS.replace("BaseCurrency", "Currency")
ACTIONS = """
    ClientAccountID,CurrencyPrimary,Symbol,Report Date,ActionDescription,Amount,Quantity,Type"""
TRANSFERS = """
    ClientAccountID,CurrencyPrimary,Symbol,Date,Direction,Quantity,CashTransfer
    U1,USD,,20240115,IN,0,1000"""
POSITIONS = """
    ClientAccountID,CurrencyPrimary,Symbol,ReportDate,Quantity,MarkPrice
    U1,USD,ALFA,20240131,10,50"""


def cash_with(*lines):
    return "\n".join(CASH.split("\n")[k] for k in (0, 1, *lines))


@pytest.mark.parametrize(
    "beside",
    ["", CASH, cash_with(), REPORT, ACTIONS, OWN_CURRENCY],
)
def test_a_statement_of_funds_gives_once_what_the_other_tables_lack(write, beside):
    result = sr.audit(write(FUNDS + TRADES + beside), MARKET)
    money = result.money
    assert (money.net_deposits, money.value) == (1000, 1016)
    assert (money.dividends, money.fees, money.taxes) == (20, 1, 3)
    assert not result.assumptions


def test_a_cash_report_beside_the_positions_gives_the_opening_cash(write):
    report = REPORT.replace("0,516", "200,716")
    result = sr.audit(write(TRADES + CASH + POSITIONS + report), MARKET)
    assert (result.money.net_deposits, result.money.value) == (1200, 1216)


def statement(write, euros, dollars):
    return write(f"""
        Statement,Header,Field Name,Field Value
        Statement,Data,Period,"January 1, 2024 - January 31, 2024"
        Cash Report,Header,Currency Summary,Currency,Total
        Cash Report,Data,Starting Cash,EUR,1000
        Cash Report,Data,Ending Cash,EUR,{euros}
        Cash Report,Data,Starting Cash,USD,100
        Cash Report,Data,Ending Cash,USD,{dollars}
        Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,T. Price,Proceeds,Comm in EUR
        Trades,Data,Order,Forex,USD,EUR.USD,"2024-01-16, 09:00:00",-500,1.1,550,-10
    """)


@pytest.mark.parametrize(("euros", "dollars"), [(490, 650), (500, 639)])
def test_a_statement_is_proved_by_the_change_in_its_cash(write, euros, dollars):
    rates = pd.DataFrame({"EURUSD": 1.1}, DAYS)
    (check,) = sr.audit(statement(write, euros, dollars), MARKET, rates=rates).checks
    assert (check.what, check.agrees, check.count) == ("totals", True, 2)


def test_income_that_no_table_lists_is_not_taken_for_opening_cash(write):
    with pytest.raises(sr.OpenQuestions) as error:
        sr.audit(statement(write, 490, 700), MARKET, rates=pd.DataFrame({"EURUSD": 1.1}, DAYS))
    (question,) = error.value.questions
    assert (question.stake, question.currency) == (50, "USD")


@pytest.mark.parametrize("date", ["Date/Time", "SettleDate", "ReportDate"])
def test_cash_transactions_with_no_type_are_not_passed_over(write, date):
    cash = f"""
    ClientAccountID,CurrencyPrimary,{date},Amount,Description
    U1,USD,20240115,1000,CASH RECEIPTS"""
    for text in (TRADES + cash, cash):
        with pytest.raises(sr.InputError, match="Type"):
            sr.read_account(write(text))


@pytest.mark.parametrize(
    "text",
    [
        FUNDS,
        FUNDS + CASH,
        FUNDS.replace("LevelOfDetail", "Code") + TRADES,
        FUNDS + TRADES + TRANSFERS,
        FUNDS + TRADES + cash_with(2),
        FUNDS + TRADES + cash_with(3, 4),
    ],
)
def test_a_statement_of_funds_that_could_lose_rows_or_count_twice_is_refused(write, text):
    with pytest.raises(sr.InputError, match="Cash Transactions in its place"):
        sr.read_account(write(text))


def test_the_same_cash_in_two_forms_and_two_files_is_refused(write):
    funds = write(FUNDS + TRADES, "funds.csv")
    with pytest.raises(sr.InputError, match="could count twice"):
        sr.read_account([funds, write(CASH.replace("0115", "0117"), "cash.csv")])
    later = write(cash_with(2).replace("0115", "0129"), "later.csv")
    assert sr.audit(sr.read_account([funds, later]), MARKET).money.net_deposits == 2000


def test_each_account_has_its_own_level_of_detail(write):
    second = (FUNDS + TRADES).replace("U1", "U2")
    assert sr.audit(write(FUNDS + OWN_CURRENCY + TRADES + second), MARKET).money.value == 2032


def test_a_cash_report_beside_undated_positions_denies_no_shares(write):
    undated = POSITIONS.replace("ReportDate,", "").replace("20240131,", "")
    assert sr.audit(write(TRADES + CASH + undated + REPORT), MARKET).money.value == 1016


def test_accrued_dividends_are_no_positions(write):
    accruals = """
    CurrencyPrimary,Symbol,Date,ExDate,Quantity,GrossRate,NetAmount
    USD,ALFA,20240118,20240119,7,2,14"""
    with pytest.raises(sr.InputError, match="dividends as they accrued"):
        sr.read_account(write(accruals))
    assert sr.audit(write(TRADES + CASH + accruals), MARKET).money.value == 1016


def with_funds_row(code, amount):
    return f"{FUNDS}\n    U1,USD,STK,ALFA,20240116,{code},Other,0,0,0,{amount},BaseCurrency"


def test_what_only_the_statement_of_funds_lists_is_not_lost_beside_cash_transactions(write):
    def cash(funds):
        return sr.read_account(write(funds + TRADES + CASH)).transactions["amount"].sum()

    assert cash(with_funds_row("TTAX", -25)) == pytest.approx(cash(FUNDS) - 25)
    with pytest.raises(sr.OpenQuestions, match="'ADJ' is unknown"):
        cash(with_funds_row("ADJ", -200))


def test_the_lots_under_a_position_are_passed_over(write):
    path = write("""
        Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,T. Price,Proceeds,Comm/Fee
        Trades,Data,Order,Stocks,USD,ALFA,"2024-01-16, 09:00:00",10,50,-500,0
        Open Positions,Header,DataDiscriminator,Asset Category,Currency,Symbol,Quantity,Close Price,Value
        Open Positions,Data,Summary,Stocks,USD,ALFA,10,50,500
        Open Positions,Data,Lot,Stocks,USD,ALFA,10,50,500
    """)
    assert sr.audit(path, MARKET).money.value == 500


def test_a_statement_in_another_language_is_named_and_not_read_in_part(write):
    path = write("""
        Transaktionen,Header,Symbol,Datum,Menge,Kurs,Betrag
        Transaktionen,Data,ALFA,2024-01-16,10,50,-500
        Transaktionen,Data,ALFA,2024-01-17,-5,50,250
    """)
    with pytest.raises(sr.InputError, match="activity statement in English"):
        sr.read_account(path, accept=True)


def test_a_statement_replaces_the_history_of_its_days_only_if_their_sums_agree(write):
    statement = """
        Deposits & Withdrawals,Header,Currency,Settle Date,Description,Amount
        Deposits & Withdrawals,Data,USD,2024-01-02,Electronic Fund Transfer,1000
        Deposits & Withdrawals,Data,USD,2024-01-15,Electronic Fund Transfer,50
        Withholding Tax,Header,Currency,Date,Description,Amount
        Withholding Tax,Data,USD,2023-11-15,A refund,3
        Trades,Header,DataDiscriminator,Currency,Symbol,Date/Time,Quantity,T. Price,Proceeds,Comm/Fee
        Trades,Data,Order,USD,ALFA,"2024-01-10, 10:00:00",10,50,-500,0
    """
    history = """
        Transaction History,Header,Date,Transaction Type,Symbol,Quantity,Price,Commission,Net Amount
        Transaction History,Data,2023-12-01,Deposit,-,-,-,-,700
        Transaction History,Data,2024-01-02,Deposit,-,-,-,-,1000
        Transaction History,Data,2024-01-10,Buy,ALFA,4,50,0,-200
        Transaction History,Data,2024-01-11,Buy,ALFA,6,50,0,-300
        Transaction History,Data,2024-01-15,Deposit,-,-,-,-,50
        Transaction History,Data,2024-01-22,Buy,ALFA,5,50,0,-250
        Transaction History,Data,2024-01-23,Deposit,-,-,-,-,200
    """

    def totals(history):
        rows = sr.read_account([write(statement), write(history, "history.csv")]).transactions
        return rows["shares"].sum(), rows["amount"][rows["kind"] == "deposit"].sum()

    assert totals(history) == (15, 1950)
    with pytest.raises(sr.InputError, match="another form"):
        totals(history.replace("ALFA,6", "ALFA,7"))


def test_the_history_names_an_option_in_its_description_and_assigns_shares(write):
    path = write("""
        Transaction History,Header,Date,Description,Transaction Type,Symbol,Quantity,Price,Net Amount
        Transaction History,Data,2024-01-19,Buy 100 ALFA (Assignment),Assignment,ALFA,100,50,-5000
        Transaction History,Data,2024-01-10,ALFA 19JAN24 50 P,Sell,P ALF  20240119 50 M,-1,0.3,30
    """)
    rows = sr.read_account(path).transactions[["kind", "shares", "amount"]]
    assert rows.to_numpy().tolist() == [["option", 0, 30], ["buy", 100, -5000]]


def statement_of_week(write, last_day, start, deposit, *more):
    return write(
        "\n".join(
            [
                "Statement,Header,Field Name,Field Value",
                f'Statement,Data,Period,"January {last_day - 4}, 2024 - January {last_day}, 2024"',
                "Cash Report,Header,Currency Summary,Currency,Total",
                f"Cash Report,Data,Starting Cash,USD,{start}",
                f"Cash Report,Data,Ending Cash,USD,{start + deposit}",
                "Deposits & Withdrawals,Header,Currency,Settle Date,Description,Amount",
                f"Deposits & Withdrawals,Data,USD,2024-01-{last_day},Transfer,{deposit}",
                *more,
            ]
        ),
        f"until {last_day}.csv",
    )


def test_a_missing_statement_is_not_taken_for_opening_cash(write):
    weeks = [statement_of_week(write, *x) for x in [(12, 0, 100), (19, 100, 200), (26, 300, 50)]]
    assert sr.audit(sr.read_account(weeks[::-1]), MARKET).money.value == 350
    with pytest.raises(sr.InputError, match=r"until 12\.csv ends with, on 2024-01-12"):
        sr.read_account([weeks[0], weeks[2]])


@pytest.mark.parametrize("n_weeks", [1, 2])
def test_a_loan_that_the_first_statement_starts_with_needs_no_question(write, n_weeks):
    weeks = [statement_of_week(write, 12, -300, 1000), statement_of_week(write, 19, 700, 0.5)]
    money = sr.audit(sr.read_account(weeks[:n_weeks]), MARKET).money
    assert (money.net_deposits, money.gain) == ([700, 700.5][n_weeks - 1], 0)


@pytest.mark.parametrize(("name", "assets"), [("ALFA AG", ["ALFA"]), ("ALFA INC", ["ALFAd", "ALFA"])])  # fmt: skip
def test_the_letter_of_an_exchange_does_not_make_two_stocks_of_one(write, name, assets):
    path = write(f"""
        Transaction History,Header,Date,Description,Transaction Type,Symbol,Quantity,Price,Net Amount
        Transaction History,Data,2024-01-19,Sell -100 {name} (Assignment),Assignment,ALFA,-100,50,5000
        Transaction History,Data,2024-01-10,ALFA AG,Buy,ALFAd,100,50,-5000
    """)
    heading, _, purchase = path.read_text().splitlines()
    earlier = write(f"{heading}\n{purchase}", "earlier.csv")
    for files in ([path], [earlier, path]):
        rows = sr.read_account(files).transactions
        assert (rows["asset"].unique().tolist(), rows["shares"].sum()) == (assets, 0)


def test_the_answer_that_an_account_began_with_a_loan_leaves_no_failed_check(write):
    path = write(TRADES + CASH + POSITIONS + REPORT.replace("0,516", ",316"))
    account = sr.read_account(path, layout={"answers": {"cash of 2024-01-31 in USD": "opening"}})
    result = sr.audit(account, MARKET)
    assert (result.money.net_deposits, result.money.value) == (800, 816)
    assert all(check.agrees for check in result.checks)


def test_a_query_with_no_deposits_keeps_the_cash_that_it_states_at_both_ends(write):
    report = """
    ClientAccountID,CurrencyPrimary,ToDate,StartingCash,EndingCash
    U1,CAD,20240131,-0.00005,-0.00005
    U1,USD,20240131,400,-101"""
    held = POSITIONS.replace("0131,10", "0131,30")
    result = sr.audit(write(report + held + TRADES), MARKET)
    assert (result.money.net_deposits, result.money.value) == (1400, 1399)
    # Where the deposits are only left out, they must not become idle cash from the start.
    alone = sr.audit(write(report.replace("-101", "899") + held + TRADES), MARKET)
    assert (alone.money.net_deposits, alone.money.value) == (1501, 1500)


def test_a_query_is_checked_by_its_change_in_cash_only_if_one_file_has_all_of_it(write):
    files = [write(TRADES + POSITIONS + REPORT), write(CASH, "cash.csv")]
    assert sr.audit(sr.read_account(files), MARKET).money.value == 1016
    with pytest.raises(sr.OpenQuestions, match="tables may be missing"):
        sr.audit(write(TRADES + POSITIONS + REPORT + cash_with(2)), MARKET)


def test_a_statement_that_is_given_twice_follows_on_from_itself(write):
    week = statement_of_week(write, 12, 0, 100)
    copy = write(week.read_text(), "copy.csv")
    assert sr.audit(sr.read_account([week, copy]), MARKET).money.value == 100


def test_a_correction_that_is_dated_back_does_not_hide_a_missing_statement(write):
    correction = (
        "Dividends,Header,Currency,Date,Description,Amount\nDividends,Data,USD,2024-01-10,X,-0.5"
    )
    weeks = statement_of_week(write, 12, 0, 100), statement_of_week(write, 26, 300, 50, correction)
    with pytest.raises(sr.InputError, match="Add the statements between"):
        sr.read_account(weeks)


def test_the_slack_of_many_dollars_does_not_cover_missing_euros(write):
    path = statement(write, 1390, 650)
    large = "Deposits & Withdrawals,Header,Currency,Settle Date,Description,Amount\nDeposits & Withdrawals,Data,USD,2024-01-10,In,2000000"
    path.write_text(path.read_text().replace("USD,650", "USD,2000650") + large)
    with pytest.raises(sr.OpenQuestions, match=r"390\.00 EUR"):
        sr.audit(path, MARKET, rates=pd.DataFrame({"EURUSD": 1.1}, DAYS))
