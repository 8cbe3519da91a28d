"""What people's own exports hold, beyond purchases, sales and dividends."""
# ruff: noqa: E501

import pandas as pd
import pytest

import sansregret as sr

ALFA, RIGHTS = "XS0000000017", "XS0000000025"
DEGIRO = "Date,Time,Product,ISIN,Exchange,Number,,Price,,Local value,,Value,Exchange rate,,Fee,,Total,Order ID"
STATEMENT = "Date,Time,Value date,Product,ISIN,Description,FX,Change,,Balance,,Order ID"
FIDELITY = "Run Date,Action,Symbol,Description,Type,Quantity,Price ($),Amount ($)"
ETORO = "Date,Type,Details,Amount,Units,Realized Equity Change,Realized Equity,Balance,Position ID,Asset type,NWA"


def moves(source, *columns):
    rows = sr.read_account(source).movements
    rows = rows[rows["kind"] != "ignore"]
    return rows[list(columns or ("kind", "shares", "amount"))].round(6).to_numpy().tolist()


def test_trading_212s_fees_are_costs_with_either_sign(write):
    path = write(f"""
        Action,Time,ISIN,Ticker,No. of shares,Price / share,Currency (Price / share),Total,Currency (Total),Currency conversion from amount,Currency (Currency conversion from amount),Currency conversion to amount,Currency (Currency conversion to amount),Currency conversion fee,Currency (Currency conversion fee)
        Deposit,2024-01-02 10:00:00,,,,,,2000,EUR,,,,,,
        Market buy,2024-01-03 10:00:00,{ALFA},ALFA,11,100,USD,1001.50,EUR,,,,,1.50,EUR
        Currency conversion,2024-01-04 10:00:00,,,,,,-0.17,USD,100,EUR,110,USD,-0.17,USD
    """)
    assert ["fee", -0.17, "USD"] in moves(path, "kind", "amount", "currency")
    assert ["buy", 1.5] in moves(path, "kind", "fee")


def test_freetrade_pays_the_stamp_duty_of_a_free_share(write):
    path = write(f"""
        Title,Type,Timestamp,Account Currency,Total Amount,Buy / Sell,Ticker,ISIN,Stamp Duty,Quantity,Instrument Currency,Price per Share
        Alfa,FREESHARE_ORDER,2024-01-03T10:00:00.000Z,GBP,8.04,BUY,ALFA,{ALFA},0.04,1,GBP,8
    """)
    assert moves(path) == [["transfer", 1, 0]]


def test_a_year_after_an_accounts_number_is_no_part_of_it(write):
    rows = {2023: "YOU BOUGHT,ALFA,ALFA,Cash,5,10,-50", 2024: "YOU SOLD,ALFA,ALFA,Cash,-5,12,60"}
    for year, row in rows.items():
        path = write(
            f"{FIDELITY}\n01/15/{year},{row}", f"all/History_for_Account_X12345678-{year}.csv"
        )
    assert moves(path.parent, "owner", "shares") == [[0, 5], [0, -5]]


def test_rounded_quantities_and_a_cash_fund_by_its_cusip(write):
    path = write(f"""
        {FIDELITY}
        01/15/2024,YOU BOUGHT,ALFA,ALFA,Cash,0.333,150,-50
        01/16/2024,REINVESTMENT,ALFA,ALFA,Cash,0,200,-0.80
        01/17/2024,REINVESTMENT CASH,123456789,CASH,Cash,3,1,-3
    """)
    expected = [["buy", 0.333, -50, 0], ["buy", 0.004, -0.8, 0], ["sweep", 0, 0, 0]]
    assert moves(path, "kind", "shares", "amount", "fee") == expected


@pytest.mark.parametrize(
    "name",
    ["ALFA 02/16/2024 00:00:00 EST Call $5.00", "ALFA Feb 16 '24 $5 Put", "Put ALFA 2024-02-16 5"],
)
def test_an_option_that_is_named_in_words_is_for_a_hundred_shares(write, name):
    path = write(f"""
        Name,Symbol,Side,Status,Filled,Avg Price,Filled Time
        {name},{name},Buy,Filled,2,0.15,01/16/2024 10:00:00 EST
    """)
    assert moves(path, "kind", "contracts", "amount") == [["option", 2, -30]]


def test_degiros_options_and_rights_that_are_booked_twice(write):
    path = write(f"""
        {DEGIRO}
        18-01-2024,09:00,ALF C16.00 21JUN24,NLENX0000001,EOE,2,EUR,0.50,EUR,-100.00,EUR,-100.00,,EUR,-2.00,EUR,-102.00,c
        16-01-2024,00:00,ALFA-RTS,{RIGHTS},MAD,8,EUR,0.00,EUR,0.00,EUR,0.00,,,,EUR,0.00,
        16-01-2024,00:00,ALFA-RTS,{RIGHTS},MAD,-8,EUR,0.00,EUR,0.00,EUR,0.00,,,,EUR,0.00,
        16-01-2024,00:00,ALFA-RTS,{RIGHTS},MAD,8,EUR,0.00,EUR,0.00,EUR,0.00,,,,EUR,0.00,
        15-01-2024,09:00,ALFA,{ALFA},MAD,8,EUR,10.00,EUR,-80.00,EUR,-80.00,,,,EUR,-80.00,a
    """)
    assert moves(path) == [["buy", 8, -80], ["merger", 8, 0], ["option", 0, -102]]


def test_degiros_order_for_a_currency_and_the_income_of_its_cash_fund(write):
    path = write(f"""
        {STATEMENT}
        18-01-2024,09:00,18-01-2024,LIQUIDITY,{ALFA},Fund Distribution,,EUR,0.50,EUR,100.50,
        17-01-2024,09:00,17-01-2024,LIQUIDITY,{ALFA},Money Market fund conversion: Buy 100 at 1 EUR,,,,EUR,100.00,
        16-01-2024,09:00,16-01-2024,EUR/USD,EURUSD......,FX Credit,,EUR,100.00,EUR,100.00,a
        16-01-2024,09:00,16-01-2024,EUR/USD,EURUSD......,Buy 100 EUR/USD@1.1 USD,,USD,-110.00,USD,0.00,a
        15-01-2024,09:00,15-01-2024,,,Deposit,,USD,110.00,USD,110.00,
    """)
    kinds = ["deposit", "exchange", "exchange", "sweep", "interest"]
    assert [kind for (kind,) in moves(path, "kind")] == kinds
    assert not sr.read_account(path).symbols


def test_etoros_tickers_and_a_position_that_was_closed_in_two_parts(write):
    path = write(f"""
        {ETORO}
        15/01/2024 10:00:00,Open Position,ALFA.NV/EUR,40,10,0,200,100,1,Stocks,0
        15/01/2024 11:00:00,Open Position,00123.HK/HKD,50,5,0,200,50,2,Stocks,0
        15/01/2024 12:00:00,Open Position,BTC/USD,50,0.001,0,200,0,3,Crypto,0
        16/01/2024 10:00:00,Position closed,ALFA.NV/EUR,66,6,6,206,66,4,Stocks,0
        17/01/2024 10:00:00,Position closed,ALFA.NV/EUR,48,4,8,214,114,1,Stocks,0
    """)
    bought = [["ALFA.AS", -100], ["0123.HK", -50], ["BTC-USD", -50]]
    assert moves(path, "asset", "amount") == [*bought, ["ALFA.AS", 66], ["ALFA.AS", 48]]


def test_a_copier_at_etoro_pays_commission_and_is_asked_about_a_part_with_no_purchase(write):
    path = write(f"""
        {ETORO}
        15/01/2024 10:00:00,Commission,On Open,-1,-,0,200,9,1,Stocks,0
        15/01/2024 11:00:00,Open Position,ALFA/USD,40,10,0,200,9,2,Stocks,0
        16/01/2024 10:00:00,Position closed,ALFA/USD,66,6,6,206,9,3,Stocks,0
    """)
    with pytest.raises(sr.OpenQuestions) as error:
        sr.read_account(path)
    assert [question.stake for question in error.value.questions] == [60]
    assert sr.read_account(path, accept=True).transactions["amount"].tolist() == [-1, -40, 66]


def test_etoros_older_statement_is_refused_for_its_lack_of_units(write):
    path = write("""
        Data,Rodzaj,Szczegóły,Kwota,Kapitał zrealizowany,Saldo
        15/01/2020 10:00:00,Otwarta pozycja,ALFA/USD,50,200,150
    """)
    with pytest.raises(sr.InputError, match="no column of units"):
        sr.read_account(path)


def test_xtbs_currency_is_in_the_name_of_its_file(write):
    rows = "Type,Ticker,Time,Amount,ID,Comment\nStock purchase,ALFA.DE,2024-01-15 10:00:00,-430,1,OPEN BUY 1 @ 100"
    path = write(rows, "PLN_12345678_2024-01-01_2024-02-01.csv")
    assert moves(path, "amount", "currency") == [[-430, "PLN"]]


@pytest.mark.parametrize(
    "text",
    [
        f'{FIDELITY};\n"01/15/2024,YOU BOUGHT,ALFA,""ALFA, INC"",Cash,5,10,-50";\n01/16/2024,YOU SOLD; AT ONCE,ALFA,ALFA,Cash,-5,12,60',
        f'{FIDELITY}\n"01/15/2024,YOU BOUGHT,ALFA,""ALFA, INC"",Cash,5,10,-50"\n01/16/2024,YOU SOLD,ALFA,ALFA,Cash,-5,12,60',
        f"{FIDELITY},,,\n01/15/2024,YOU BOUGHT,ALFA,ALFA,Cash,5,10,-50,,my note,7\n01/16/2024,YOU SOLD,ALFA,ALFA,Cash,-5,12,60,,,",
    ],
    ids=["a line to a cell, and semicolons", "a line to a cell", "notes beside the table"],
)
def test_what_a_spreadsheet_did_to_an_export_changes_nothing(write, text):
    assert moves(write(text)) == [["buy", 5, -50], ["sell", -5, 60]]


def test_a_statement_that_begins_with_a_loan_and_has_a_short_sale_and_a_warrant(write):
    path = write("""
        Statement,Header,Field Name,Field Value
        Statement,Data,Period,"January 1, 2024 - January 31, 2024"
        Cash Report,Header,Currency Summary,Currency,Total
        Cash Report,Data,Ending Cash,USD,-430
        Open Positions,Header,DataDiscriminator,Asset Category,Currency,Symbol,Quantity,Close Price,Value
        Open Positions,Data,Summary,Stocks,USD,BRVO,100,10,1000
        Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,T. Price,Proceeds,Comm/Fee,Code
        Trades,Data,Order,Stocks,USD,ALFA,"2024-01-08, 10:00:00",-10,10,100,0,O;P
        Trades,Data,Order,Stocks,USD,ALFA,"2024-01-29, 10:00:00",12,10,-120,0,C;O
        Trades,Data,Order,Stocks,USD,ALFA,"2024-01-30, 10:00:00",-2,10,20,0,C
        Trades,Data,Order,Warrants,USD,WAR1,"2024-01-09, 10:00:00",100,0.3,-30,0,O
        Trades,Data,Order,Warrants,USD,WAR1,"2024-01-19, 10:00:00",-100,0,0,0,C;Ep
    """)
    days = pd.bdate_range("2024-01-02", "2024-01-31")
    market = sr.Market.from_prices(pd.DataFrame({"ALFA": 10.0, "BRVO": 10.0}, days))
    with pytest.raises(sr.OpenQuestions) as error:
        sr.audit(path, market)
    (question,) = error.value.questions
    money = sr.audit(sr.read_account(path, layout=question.answered("opening")), market).money
    assert (money.net_deposits, money.value) == pytest.approx((600, 570))


def test_closed_positions_are_refused_in_any_language(write):
    path = write("""
        Operacja,ISIN,Data,Jednostki,Kwota,Kurs Take Profit,Kurs Stop Loss
        Buy,XS0000000017,2024-01-15,2,100,90,10
    """)
    with pytest.raises(sr.InputError, match="realised gains"):
        sr.read_account(path)


def test_webulls_order_of_several_legs_counts_only_by_its_legs(write):
    path = write("""
        Name,Symbol,Side,Status,Filled,Avg Price,Filled Time
        ALFA Vertical,,Sell,Filled,2,1.25,01/17/2024 10:00:00 EST
        ,ALFA240216P00050000,Sell,Filled,2,3.25,01/17/2024 10:00:00 EST
        ,ALFA240216P00045000,Buy,Filled,2,2,01/17/2024 10:00:00 EST
        Bravo Inc,,Buy,Filled,3,10,01/16/2024 10:00:00 EST
    """)
    assert moves(path) == [["buy", 3, -30], ["option", 0, -400], ["option", 0, 650]]
    assert "ALFA Vertical" not in sr.read_account(path).symbols


def test_new_terms_for_an_option_at_fidelity_move_no_cash(write):
    path = write(f"""
        {FIDELITY}
        01/19/2024,YOU SOLD CLOSING TRANSACTION,-ALFA240216P49.5,PUT,Margin,-2,1.5,300
        01/17/2024,DISTRIBUTION CASH DISTRIBUTION PUT,-ALFA240216P49.5,PUT,Shares,2,,260
        01/17/2024,DISTRIBUTION CASH DISTRIBUTION PUT,-ALFA240216P50,PUT,Shares,-2,,-220
        01/16/2024,YOU BOUGHT OPENING TRANSACTION,-ALFA240216P50,PUT,Margin,2,1,-200
    """)
    assert moves(path, "contracts", "amount") == [[2, -200], [-2, 0], [2, 0], [-2, 300]]


QUESTRADE = "Transaction Date,Action,Symbol,Description,Quantity,Price,Commission,Net Amount,Currency,Account #,Activity Type,Account Type"


def test_questrades_codes_and_short_tickers_stand_for_what_an_earlier_file_bought(write):
    years = {
        2023: [
            "CON,,CON 12345678,0,0,0,900,CAD,12345678,Deposits",
            "Buy,ALFA.TO,ALFA FUND WE ACTED AS AGENT,10,50,-1,-501,CAD,12345678,Trades",
        ],
        2024: [
            ",ALFA,ALFA FUND DIST ON 10 SHS,0,6,0,60,CAD,12345678,Dividends",
            "REI,A000001,ALFA FUND REINV@C$55,1,0,0,-55,CAD,12345678,Dividend reinvestment",
            "BRW,ALFA,ALFA FUND JOURNAL POSITION TO USD,-4,0,0,0,CAD,12345678,Other",
            "BRW,ALFA,ALFA FUND JOURNAL POSITION FROM CAD,4,0,0,0,USD,12345678,Other",
            "Sell,A000002,ALFA FUND WE ACTED AS AGENT,-4,45,-1,179,USD,12345678,Trades",
            "DIV,B000001,BRAVO CASH DIV ON 5 SHS,0,0,0,2,USD,12345678,Dividends",
            "FXT,,CONVERSION,0,0,0,-100,USD,12345678,FX conversion",
            "FXT,,CONVERSION,0,0,0,130,CAD,12345678,FX conversion",
        ],
    }
    for year, lines in years.items():
        dated = (f"{year}-01-16 12:00:00 AM,{line},Individual RRSP" for line in lines)
        path = write("\n".join([QUESTRADE, *dated]), f"all/{year}.csv")
    assert moves(path.parent, "kind", "asset", "shares", "amount") == [
        ["deposit", "", 0, 900],
        ["buy", "ALFA.TO", 10, -501],
        ["dividend", "ALFA.TO", 0, 60],
        ["buy", "ALFA.TO", 1, -55],
        ["sell", "ALFA.TO", -4, 179],
        ["dividend", "B000001", 0, 2],
        ["exchange", "", 0, -100],
        ["exchange", "", 0, 130],
    ]


def test_two_classes_of_shares_with_one_name_stay_apart(write):
    path = write(f"""
        {FIDELITY}
        01/15/2024,YOU BOUGHT,ALFA,ALFA INC,Cash,5,10,-50
        01/16/2024,YOU SOLD,ALFAB,ALFA INC,Cash,-5,12,60
    """)
    assert moves(path, "asset") == [["ALFA"], ["ALFAB"]]


def test_a_stock_that_is_priced_in_cents_is_no_bond(write):
    path = write("""
        date,action,name,quantity,price,amount
        2024-01-15,buy,Alfa Inc,20,4150,-830
        2024-01-16,buy,Treasury bill,2000,99,-1980
    """)
    assert moves(path, "shares", "fee") == [[20, 0], [20, 0]]


@pytest.mark.parametrize(("amount", "count"), [(-30.37, 1), (-30.39, 1), (-30.40, 2)])
def test_a_trade_that_two_exports_round_differently_counts_once(write, amount, count):
    for name, own in (("old", -30.38), ("new", amount)):
        row = f"01/15/2024,YOU BOUGHT,ALFA,ALFA,Cash,3,10.125,{own}"
        path = write(f"{FIDELITY}\n{row}", f"all/{name}.csv")
    assert moves(path.parent, "shares") == [[3]] * count


@pytest.mark.parametrize("symbol", ["FCASH", "123456789"])
def test_fidelitys_balance_is_still_checked_after_interest_on_its_cash(write, symbol):
    path = write(f"""
        {FIDELITY},Cash Balance ($)
        02/01/2024,YOU BOUGHT,ALFA,ALFA,Cash,5,10,-50,53
        01/31/2024,REINVESTMENT CASH,{symbol},CASH,Cash,3,1,-3,103
        01/31/2024,INTEREST EARNED CASH,{symbol},CASH,Cash,0,,3,103
        01/15/2024,DIRECT DEPOSIT,,,Cash,0,,100,100
    """)
    assert moves(path, "cash_balance") == [[100], [103], [103], [53]]


def test_an_etoro_statement_that_gives_only_the_profit_of_a_closing(write):
    path = write(f"""
        {ETORO}
        15/01/2024 09:00:00,Deposit,,200,-,200,200,200,,,0
        15/01/2024 10:00:00,Open Position,ALFA /USD,40,10,0,200,100,1,Stocks,0
        16/01/2024 10:00:00,Position closed,ALFA /USD,6,10,6,206,166,2,Stocks,0
        17/01/2024 10:00:00,Position closed,ALFA /USD,-8,4,-8,198,198,1,Stocks,0
    """)
    assert moves(path) == [
        ["deposit", 0, 200],
        ["buy", 10, -100],
        ["sell", -6, 66],
        ["sell", -4, 32],
    ]


@pytest.mark.parametrize("swapped", [False, True])
def test_fidelity_can_swap_its_quantities_and_prices(write, swapped):
    order = slice(None, None, -1 if swapped else 1)
    path = write(f"""
        {FIDELITY}
        01/17/2024,YOU BOUGHT A INC (A) (Cash),A,A INC,Cash,{",".join(["3", "51.5"][order])},-154.5
        01/16/2024,Electronic Funds Transfer Received (Cash),,No Description,Cash,{",".join(["0.000", ""][order])},500
    """)
    assert moves(path) == [["deposit", 0, 500], ["buy", 3, -154.5]]


def test_degiro_can_wrap_a_description_inside_its_price(write):
    path = write(f"""
        {STATEMENT}
        16-01-2024,10:00,16-01-2024,ALFA,{ALFA},"Compra 65 Alfa@1,",,EUR,-121.55,EUR,78.45,9e2c-
        ,,,,,87 EUR ({ALFA}),,,,,,9b95
        15-01-2024,10:00,15-01-2024,,,Ingreso,,EUR,200.00,EUR,200.00,
    """)
    assert moves(path)[1] == ["buy", 65, -121.55]


def test_rights_that_turn_into_the_first_shares_are_no_split(write):
    path = write(f"""
        {STATEMENT}
        22-01-2024,10:00,22-01-2024,ALFA,{ALFA},DIVIDENDO EN ACCIONES: Compra 4 Alfa@0 EUR ({ALFA}),,EUR,0.00,EUR,60.00,
        22-01-2024,10:00,22-01-2024,ALFA SA-RTS,{RIGHTS},DIVIDENDO EN ACCIONES: Venta 280 ALFA SA-RTS@0 EUR ({RIGHTS}),,EUR,0.00,EUR,60.00,
        16-01-2024,10:00,16-01-2024,ALFA SA-RTS,{RIGHTS},"Compra 280 ALFA SA-RTS@0,5 EUR ({RIGHTS})",,EUR,-140.00,EUR,60.00,9e2c
    """)
    assert sorted(moves(path, "kind", "asset")) == [
        ["buy", RIGHTS],
        ["merger", ALFA],
        ["merger", RIGHTS],
    ]


SCHWAB = "Date,Action,Symbol,Description,Quantity,Price,Fees & Comm,Amount"


def test_a_bond_that_is_only_repaid_is_counted_in_hundreds_too(write):
    path = write(f"""
        {SCHWAB}
        01/31/2024,Full Redemption Adj,912000AA1,A NOTE,,,,$25000.00
        01/31/2024,Full Redemption,912000AA1,A NOTE,"-25,000",,,
    """)
    assert sum(shares for (shares,) in moves(path, "shares")) == -250


def test_a_spin_off_under_its_cusip_gets_the_ticker_of_its_name(write):
    path = write(f"""
        {SCHWAB}
        01/31/2024,Sell,NEW,NEW CORP,14,$10,,$140
        01/24/2024,Buy,NEW,NEW CORP,10,$10,,-$100
        01/17/2024,Spin-off,836000AA1,NEW CORP,4,,,
    """)
    assert moves(path, "asset", "shares") == [["NEW", 4], ["NEW", 10], ["NEW", -14]]


@pytest.mark.parametrize("heading", ["Type", "Action"])
def test_a_column_that_says_cash_or_margin_turns_no_trade_into_cash(write, heading):
    path = write(f"""
        Date,Description,Symbol,Quantity,Price,Amount,{heading}
        2024-01-15,YOU BOUGHT,A,10,50,-500,Cash
        2024-01-16,YOU SOLD,A,-4,60,240,Margin
    """)
    with pytest.raises(sr.OpenQuestions):
        sr.read_account(path)
    assert sr.read_account(path, accept=True).transactions["shares"].tolist() == [10, -4]


def test_lines_of_commas_in_one_column_of_a_workbook_are_split_again(tmp_path):
    lines = ["date,action,symbol,shares,amount", '2024-01-15,buy,A,10,"-1,500.50"']
    pd.Series(lines).to_excel(tmp_path / "export.xlsx", header=False, index=False)
    assert moves(tmp_path / "export.xlsx") == [["buy", 10, -1500.5]]
    with pd.ExcelWriter(tmp_path / "noted.xlsx") as book:
        pd.Series(lines).to_excel(book, sheet_name="Rows", header=False, index=False)
        pd.Series(['Read, if you like,\nthis "note']).to_excel(book, header=False, index=False)
    assert len(moves(tmp_path / "noted.xlsx")) == 1


def test_a_days_round_trip_with_no_order_ids_is_two_trades(write):
    path = write(f"""
        {STATEMENT}
        16-01-2024,17:00,16-01-2024,ALFA,{ALFA},Sell 1 Alfa@9.05 EUR ({ALFA}),,EUR,9.05,EUR,10.08,
        16-01-2024,15:00,16-01-2024,ALFA,{ALFA},Buy 1 Alfa@8.97 EUR ({ALFA}),,EUR,-8.97,EUR,1.03,
    """)
    assert moves(path) == [["buy", 1, -8.97], ["sell", -1, 9.05]]


UNKNOWN = """
    Day,Side,Symbol,Instrument Type,Quantity,Net Cash
    2024-01-15,BUY,A,Equity,10,-500
    2024-01-16,BUY,{0},{1},1,0.25
    2024-01-17,SELL,{0},{1},1,-71
"""


def test_a_futures_gain_or_loss_keeps_its_sign(write):
    account = sr.read_account(write(UNKNOWN.format("/ESH4", "Future")), accept=True)
    assert account.transactions["amount"].tolist() == [-500, 0.25, -71]
    assert not account.movements["contracts"].any()


def test_cash_the_wrong_way_is_asked_about_in_an_unknown_layout_too(write):
    account = sr.read_account(write(UNKNOWN.format("B", "Equity")), accept=True)
    assert "cash the wrong way: SELL" in [question.key for question in account.questions]


def test_a_shareholders_code_is_no_symbol_and_is_not_shown(write):
    path = write("""
        成交日期,证券代码,买卖标志,成交价格,成交数量,发生金额,股东帐户
        20240115,510500,买入,5,100,-500,A123456789
        20240116,510500,卖出,6,100,600,A123456789
    """)
    account = sr.read_account(path, accept=True)
    assert account.symbols == ("510500",)
    assert "123456789" not in str([vars(question) for question in account.questions])


def test_an_unknown_layout_may_give_every_sum_one_sign(write):
    path = write("""
        Day,Side,Symbol,Quantity,Net Cash
        2024-01-15,BUY,A,10,-500
        2024-01-16,SELL,A,4,-240
        2024-01-17,SELL,A,6,-300
    """)
    assert sr.read_account(path, accept=True).transactions["amount"].tolist() == [-500, 240, 300]


def test_etoros_balance_shows_what_a_purchase_lacks_even_beside_a_copied_trader(write):
    path = write(f"""
        {ETORO}
        15/01/2024 09:00:00,Start Copy,Someone,0,-,0,300,200,1,-,0
        15/01/2024 10:00:00,Open Position,ALFA/USD,40,10,0,300,100,2,Stocks,0
    """)
    account = sr.read_account(path, accept=True)
    assert [question.stake for question in account.questions] == [60]
    assert account.transactions["amount"].sum() == -100


def test_schwabs_rows_from_td_ameritrades_settlement_fund(write):
    path = write(f"""
        {SCHWAB}
        01/31/2024,Journaled Shares,MMDA1,TDA TRAN - CASH ALTERNATIVES INTEREST (MMDA1),0.25,,,
        01/17/2024,Journaled Shares,,TDA TRAN - CASH ALTERNATIVES PURCHASE (MMDA1),,,,$500.00
    """)
    assert moves(path) == [["sweep", 0, 0], ["interest", 0, 0.25]]


def test_a_cfd_earns_dividends_and_rounding_does_not_leave_it_open(write):
    path = write(f"""
        {ETORO}
        15/01/2024 10:00:00,Deposit,,1000,-,1000,1000,1000,-,-,0
        16/01/2024 10:00:00,Open Position,ALFA/USD,100,2.000001,0,1000,900,11,CFD,0
        17/01/2024 10:00:00,Dividend,ALFA/USD,3,-,3,1003,903,11,CFD,0
        18/01/2024 10:00:00,Position closed,ALFA/USD,110,2,10,1013,1013,11,CFD,0
    """)
    closes = pd.DataFrame({"ALFA": 50.0}, pd.bdate_range("2024-01-15", periods=9))
    result = sr.audit(path, sr.Market.from_prices(closes))
    assert (result.money.value, result.money.gain, result.money.dividends) == (1013, 13, 3)
    assert not result.assumptions
