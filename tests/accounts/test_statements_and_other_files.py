"""Statements of several tables, and files that could pass for positions."""

import pandas as pd
import pytest

import sansregret as sr

THINKORSWIM = """\
Cash Balance
DATE,TIME,TYPE,REF #,DESCRIPTION,Misc Fees,Commissions & Fees,AMOUNT,BALANCE
1/2/24,1:00:00,BAL,,Cash balance at the start of business day 02.01 CST,,,,0
1/2/24,1:00:00,EFN,1,CLIENT REQUESTED ELECTRONIC FUNDING RECEIPT,,,"5,000.00","5,000.00"
1/3/24,9:30:00,TRD,2,"BOT +1,000 ALFA @2.50",,-1.00,"-2,500.00","2,499.00"
1/4/24,9:30:00,TRD,3,SOLD -400 ALFA @3,-0.25,-1.00,"1,200.00","3,697.75"
1/5/24,1:00:00,DOI,4,ORDINARY DIVIDEND~ALFA,,,6.00,"3,703.75"
{more}
,,,,TOTAL,($0.25),($2.00),"$3,706.00","$3,703.75"

Account Trade History
,Exec Time,Spread,Side,Qty,Pos Effect,Symbol,Type,Price
,1/3/24 9:30,STOCK,BUY,1000,TO OPEN,ALFA,STOCK,2.50

Equities
Symbol,Description,Qty,Trade Price,Mark,Mark Value
ALFA,ALFA INC,600,2.50,3,"$1,800.00"
,OVERALL TOTALS,,,,"$1,800.00"

Options
Symbol,Option Code,Exp,Strike,Type,Qty,Trade Price,Mark,Mark Value
BRVO,BRVO240119P5,19 JAN 24,5,PUT,+1,0.10,0.10,$10.00

Profits and Losses
Symbol,Description,P/L Open,P/L %,P/L Day,P/L YTD
ALFA,ALFA INC,$300.00,20%,$0.00,$500.00
"""
DAYS = pd.bdate_range("2024-01-02", periods=4)
MARKET = sr.Market.from_prices(pd.DataFrame({"ALFA": [2.5, 2.5, 3, 3], "BRVO": 5.0}, DAYS))


def test_a_thinkorswim_statement_needs_no_question(write):
    result = sr.audit(sr.read_account(write(THINKORSWIM.format(more=""))), MARKET)
    money = result.money
    figures = money.net_deposits, money.value, money.fees, money.dividends
    assert figures == pytest.approx((5000, 3703.75 + 1800, 2.25, 6))
    assert [(each.question.key, each.stake) for each in result.assumptions] == [
        ("options only in the positions", 10)
    ]
    assert len(result.checks) > 1
    assert any("left out 1 option" in note for note in result.notes)


def test_thinkorswims_trade_history_tells_which_trades_close_an_earlier_position(write):
    path = write("""
        DATE,TIME,TYPE,DESCRIPTION,Commissions & Fees,AMOUNT,BALANCE
        1/2/24,09:00:00,EFN,FUNDING,,1000,1000
        1/3/24,10:00:00,TRD,BOT +2 VERTICAL ALFA 100 (Weeklys) 4 JAN 24 3/2.5 PUT @1.00,,-200,800
        1/3/24,11:00:00,TRD,BOT +1 BRVO 100 19 JAN 24 5 PUT @.05,,-5,795

        ,Exec Time,Spread,Side,Qty,Pos Effect,Symbol,Exp,Strike,Type
        ,1/3/24 11:00:00,SINGLE,BUY,+1,TO OPEN,BRVO,19 JAN 24,5,PUT
        ,1/3/24 10:00:00,VERTICAL,BUY,+2,TO CLOSE,ALFA,4 JAN 24,3,PUT
        ,,,SELL,-2,TO CLOSE,ALFA,4 JAN 24,2.5,PUT

        Symbol,Option Code,Exp,Strike,Type,Qty,Trade Price,Mark,Mark Value
        BRVO,BRVO240119P5,19 JAN 24,5,PUT,+1,0.05,0.05,$5.00
    """)
    result = sr.audit(path, MARKET, accept=True)
    assert (result.money.value, result.money.gain) == (800, 0)
    keys = [each.question.key for each in result.assumptions]
    assert keys == ["options closed but never opened", "open options"]


def test_thinkorswims_options_are_not_taken_for_shares(write):
    option = "1/5/24,9:30:00,TRD,5,BOT +1 ALFA 100 {} JAN 24 30 CALL @.50,,,-50.00,"
    for expiry, worth in ((19, 50), (4, 0)):
        text = THINKORSWIM.format(more=option.format(expiry))
        result = sr.audit(write(text), MARKET, accept=True)
        assert result.money.value == pytest.approx(3703.75 + 1800 - 50 + worth)


@pytest.mark.parametrize(
    "order",
    [
        "CALENDAR ALFA 100 21 JUN 24/4 JAN 24 3 CALL",
        "CALENDAR ALFA 100 4 JAN 24/21 JUN 24 3 CALL",
        "COVERED ALFA 100 4 JAN 24 3 CALL/ALFA",
    ],
)
def test_a_spread_does_not_expire_with_its_first_leg(write, order):
    text = THINKORSWIM.format(more=f"1/5/24,9:30:00,TRD,5,BOT +1 {order} @2,,,-200.00,")
    with pytest.raises(sr.OpenQuestions):
        sr.audit(write(text), MARKET)


def test_an_assignment_at_thinkorswim_is_a_trade_of_shares(write):
    text = THINKORSWIM.format(more="1/5/24,9:30:00,EXP,5,SOLD -100.0 ALFA UPON ALFA INC,,,280.00,")
    money = sr.audit(write(text.replace("INC,600", "INC,500")), MARKET).money
    assert (money.net_deposits, money.value) == pytest.approx((5000, 3703.75 + 280 + 1500))


def test_thinkorswims_older_statement_has_fewer_columns(write):
    text = THINKORSWIM.format(more="").replace("Misc Fees", "Note").replace("-0.25,-1.00", ",-1.25")
    text = text.replace("DOI,", "TRD,")
    assert sr.audit(write(text), MARKET).money.value == pytest.approx(3703.75 + 1800)


def test_unknown_transactions_above_known_positions_are_not_passed_over(write):
    text = THINKORSWIM.format(more="").replace("TYPE,REF", "KIND,REF")
    with pytest.raises(sr.InputError, match="another table starts here"):
        sr.read_account(write(text))


@pytest.mark.parametrize(
    ("text", "seems"),
    [
        ("Date acquired,Date sold,Symbol,Quantity\n2024-01-15,2024-02-20,A,5", "realised gains"),
        ("Symbol,Description,Exchange,Beta\nA,Alfa,NYSE,1.2\nB,Bravo,NYSE,0.8", "screener"),
        ("Key Statistics,Header,BeginningNAV,EndingNAV\nKey Statistics,Data,0,9", "Interactive"),
    ],
)
def test_a_symbol_and_a_number_do_not_make_a_position(write, text, seems):
    with pytest.raises(sr.InputError, match=seems):
        sr.read_account(write(text), accept=True)


@pytest.mark.parametrize(
    "text",
    [
        "Symbol,Date acquired,Quantity,Gain\nA,2024-01-15,5,2",
        "Symbol,Name,Sector,Target %\nA,B,C,100",
    ],
)
def test_lots_that_are_held_and_weights_are_positions(write, text):
    assert sr.read_account(write(text)).symbols == ("A",)


def test_a_holding_that_the_positions_no_longer_list_keeps_its_name(write):
    sale = '1/5/24,9:30:00,TRD,5,SOLD -10 BRVO @5,,,50.00,"3,753.75"'
    account = sr.read_account(write(THINKORSWIM.format(more=sale)))
    result = sr.audit(account, MARKET)
    assert result.holdings["name"].to_dict() == {"ALFA": "ALFA", "BRVO": "BRVO"}
