"""Unknown layouts and actions: what is proposed, and what a mapping file can say."""
# ruff: noqa: E501

import json
import tomllib

import numpy as np
import pandas as pd
import pytest
from reference import exports

import sansregret as sr
from sansregret.accounts.importers import mappings
from sansregret.accounts.importers.exports import read_provisionally
from sansregret.accounts.mapping_file import as_toml, with_answers

# In each, 1,000 is paid in, ten shares are bought for 501, and four are sold for 239.
UNKNOWN = {
    "before fees": """Buchtag;Vorgang;Ticker;Stück;Kurs;Betrag;Provision;Depot
15.01.2024;Einzahlung;;;;1.000,00;;87654321
16.01.2024;Kauf;ALFA;10;50,00;500,00-;1,00;87654321
16.09.2024;Verkauf;ALFA;4;60,00;240,00;1,00;87654321""",
    "inside text": """When,Details,Debit,Credit,Balance
16/09/2024,Sold 4 Alfa Inc (ALFA) @ 59.75,,239.00,738.00
16/01/2024,Bought 10 Alfa Inc (ALFA) @ 50.10,501.00,,499.00
15/01/2024,Deposit from 87654321,,1000.00,1000.00""",
    "two columns of actions": """Fecha,Tipo,Sentido,Símbolo,Cantidad,Importe,Estado
2024-01-15,Ingreso,,,,1000,Hecho
2024-01-16,Orden,Compra,ALFA,10,501,Hecho
2024-02-16,Orden,Compra,ALFA,9,450,Cancelada
2024-09-16,Orden,Venta,ALFA,4,239,Hecho""",
    "headings that say nothing": """a,b,c,d,e,f
2024-01-15,Deposit,,,,1000
2024-01-16,Bought,ALFA,10,50.10,-501
2024-09-16,Sold,ALFA,4,59.75,239""",
    "times after a dash": """Symbol,What,Units,Price,Sum,CreateDate
,Deposit,,,1000,01/15/2024 - 00:00
ALFA,Market - Buy,10,50.10,-501,01/16/2024 - 14:22
ALFA,Market - Sell,-4,59.75,239,09/16/2024 - 09:30""",
    "times after a semicolon": """Symbol,When,What,Units,Price,Sum
,2024-01-15;10:00:00,Deposit,,,1000
ALFA,2024-01-16;10:00:00,Buy,10,50.10,-501
ALFA,2024-09-16;10:00:00,Sell,-4,59.75,239""",
    "a number that fits by chance": """Confirmation Number,Day,Way,Security,Units,Net Proceeds
7,2024-01-15,Deposit,,,1000
5010,2024-01-16,Buy,ALFA,10,501
956,2024-09-16,Sell,ALFA,4,239""",
    "plain but for the net amount": """Date,Type,Symbol,Quantity,Price,Amount,Brokerage,Net cash
2024-01-15,Deposit,,,,1000,,1000
2024-01-16,Buy,ALFA,10,50,500,1,-501
2024-09-16,Sell,ALFA,4,60,240,1,239""",
    "letters in text, and a balance of debt": """Date,Details,Debit($),Credit($),Balance($)
16/09/2024,S 4 ALFA @ 60.00,,239.00,-738.00
16/01/2024,B 10 ALFA @ 50.00,501.00,,-499.00
15/01/2024,Direct Transfer,,1000.00,-1000.00""",
    "a name in text": """Date,Description,Receipt (GBP),Payment (GBP)
16/09/2024,Sale 4 ALFA,239.00,
16/01/2024,Purchase 10 ALFA,,-501.00
15/01/2024,Subscription,1000.00,""",
    "a ticker before the text": """date,transaction,description,amount
2024-01-15,CONT,Contribution,1000.0
2024-01-16,BUY,ALFA - Alfa Inc: Bought 10.0000 shares,-501.0
2024-09-16,SELL,ALFA - Alfa Inc: Sold 4.0000 shares,239.0""",
    "stocks that are opened and closed": """Date,Sub Type,Symbol,Instrument Type,Quantity,Total
2024-01-15,Deposit,,,0,1000
2024-01-16,Buy to Open,ALFA,Equity,10,-501
2024-09-16,Sell to Close,ALFA,Equity,4,239""",
    "orders beside their fills": """Side,Symbol,Order Price,Order Qty,Status,Time,Fill Qty,Fill Price,Fill Amount,Commission,Platform Fees,Total
Deposit,,,,,2024-01-15,,,1000,,,
Buy,ALFA,51,10,Filled,2024-01-16,10,50,500,0.4,0.6,1
Buy,ALFA,40,10,Cancelled,2024-03-16,,,,,,
Sell,ALFA,59,4,Filled,2024-09-16,4,60,240,0.4,0.6,1""",
    "a day that only trades have": """date,what,ticker_id,quantity,execDate,debit,credit
2024-01-15,Deposit,,,,,1000
2024-01-16,Buy,ALFA,10,2024-01-16,501,
2024-09-16,Sell,ALFA,4,2024-09-16,,239""",
    "a letter for the side": """Data,Descrizione,Titolo,Segno,Quantita,Prezzo,Importo
15/01/2024,Versamento,,,,,1000
16/01/2024,Compravendita titoli,ALFA,A,10,50.10,501
16/09/2024,Compravendita titoli,ALFA,V,4,59.75,239""",
    "no signs, and words of no known language": """Date,Kind,Ticker,Quantity,Rate,Sum
2024-01-15,Befizetés,,,,1000
2024-01-16,Vétel,ALFA,10,50.10,501
2024-09-16,Eladás,ALFA,4,59.75,239""",
    "credit and debit for the side": """Lado,Data,Movimentação,Produto,Quantidade,Preço,Valor
Credito,15/01/2024,Depósito,,,,1000
Credito,16/01/2024,Transferência,ALFA,10,50.10,501
Debito,16/09/2024,Transferência,ALFA,4,59.75,239""",
    "Chinese": """成交日期,证券代码,操作,成交数量,成交均价,成交金额,手续费,发生金额,资金余额
20240115,,银行转证券,0,0,0,0,1000,1000
20240116,ALFA,证券买入,10,50,500,1,-501,499
20240916,ALFA,证券卖出,4,60,240,1,239,738""",
    "Japanese": """約定日,銘柄コード,売買区分,数量,単価,手数料,受渡金額
2024/1/15,,入金,,,,1000
2024/1/16,ALFA,買付,10,50,1,501
2024/9/17,ALFA,売付,4,60,1,239""",
    "Korean": """거래일자,종목명,거래구분,수량,단가,거래금액,수수료
2024.01.15,,입금,,,1000,
2024.01.16,ALFA,매수,10,50,500,1
2024.09.16,ALFA,매도,4,60,240,1""",
    "Russian": """Дата,Вид сделки,Тикер,Количество,Цена,Сумма,Комиссия
15.01.2024,Пополнение,,,,1000,
16.01.2024,Покупка,ALFA,10,50,500,1
16.09.2024,Продажа,ALFA,4,60,240,1""",
}
RIGHT = [["deposit", 0, 1000], ["buy", 10, -501], ["sell", -4, 239]]


def moves(path, **options):
    rows = sr.read_account(path, **options).transactions
    return rows[["kind", "shares", "amount"]].round(6).to_numpy().tolist()


def questions(path, **options):
    with pytest.raises(sr.OpenQuestions) as error:
        sr.read_account(path, **options)
    return error.value.questions


@pytest.mark.parametrize("case", UNKNOWN)
def test_an_unknown_layout_takes_one_round_of_answers(write, case):
    path = write(UNKNOWN[case])
    asked = questions(path)
    assert isinstance(asked[0], sr.LayoutQuestion)
    assert asked[0].stake is None
    assert "87654321" not in json.dumps([question.to_dict() for question in asked])
    accepted = sr.read_account(path, accept=True)
    assert accepted.symbols == ("ALFA",)
    assert accepted.transactions["assumed"].all()
    assert moves(path, accept=True) == RIGHT
    assert moves(path, layout=tomllib.loads(as_toml(None, asked))) == RIGHT


def test_an_unknown_brokers_settlement_fund_is_no_holding(write):
    path = write("""
        Date,Description,Symbol,Quantity,Amount
        2024-01-15,FUNDING RECEIPT,,,1000
        2024-01-15,CASH ALTERNATIVES PURCHASE,,,-400
        2024-01-15,Deposit BANK PROGRAM,QBANK,600,-600
        2024-01-16,Bought,ALFA,10,-501
    """)
    assert moves(path, accept=True) == [RIGHT[0], ["sweep", 0, 0], ["sweep", 0, 0], RIGHT[1]]


def test_a_fund_that_is_named_for_dividends_is_bought_with_cash(write):
    path = write("""
        Date,Symbol,Quantity,Description,Debit,Credit,Balance
        2024-01-15,,,CARD PAYMENT,,1000,1000
        2024-01-16,ALFA,10,HIGH DIVIDEND FUND,501,,499
        2024-09-16,ALFA,4,SOLD,,239,738
    """)
    assert moves(path, accept=True) == RIGHT


def test_shares_that_are_lent_out_stay_and_a_day_traders_letters_are_known(write):
    path = write("""
        Date,What,Ticker,Units,Price
        2024-01-15,B,ALFA,10,50
        2024-01-16,LOAN,ALFA,10,
        2024-01-17,SS,BRVO,2,9
        2024-01-18,BC,BRVO,2,8
    """)
    right = [["buy", 10, -500], ["ignore", 0, 0], ["sell", -2, 18], ["buy", 2, -16]]
    assert moves(path, accept=True) == right


def test_a_withdrawal_that_brings_cash_is_asked_about(write):
    path = write("""
        date,action,symbol,quantity,amount
        2024-01-15,withdrawal,,,1000
        2024-01-16,buy,ALFA,10,-501
        2024-02-16,withdrawal,,,-100
    """)
    assert [question.lines for question in questions(path)] == [(2,)]
    assert moves(path, accept=True) == [*RIGHT[:2], ["withdrawal", 0, -100]]


def test_a_ticker_can_be_spelled_like_an_action(write):
    path = write("Tag,Vorgang,Ticker,Stück,Kurs\n2024-01-16,Kauf,V,10,50")
    assert sr.read_account(path, accept=True).symbols == ("V",)


def test_shares_that_go_and_come_back_for_the_same_sum_are_split(write):
    path = write("""
        Date,What,Ticker,Units,Sum
        2024-01-16,Buy,ALFA,10,-501
        2024-03-01,Asset redeem,ALFA,10,-600
        2024-03-01,Asset deposit,ALFA,40,600
    """)
    assert moves(path, accept=True) == [RIGHT[1], ["split", 30, 0]]


def test_debit_interest_shows_that_cash_below_0_was_borrowed(write):
    path = write("""
        Date,What,Ticker,Units,Sum
        2024-01-15,Deposit,,,100
        2024-01-16,Bought,ALFA,10,-501
        2024-02-16,Debit Interest,,,-2
    """)
    assert moves(path, accept=True) == [["deposit", 0, 100], RIGHT[1], ["interest", 0, -2]]


def test_the_question_shows_the_columns_and_takes_other_roles(write):
    path = write(UNKNOWN["before fees"])
    asked = questions(path)
    layout = asked[0]
    assert layout.headings[:2] == ("Buchtag", "Vorgang")
    assert layout.roles == (
        "date",
        "action",
        "symbol",
        "shares",
        "price",
        "gross",
        "fee",
        "account",
    )
    assert layout.rows[1] == ("16.01.2024", "Kauf", "ALFA", "10", "50,00", "500,00-", "1,00", "…")
    assert layout.understood[1] == "2024-01-16 buy 10 ALFA, cash -501.00, fee 1.00"
    no_fees = with_answers(None, asked, {layout.key: "date,action,symbol,shares,price,amount,,"})
    assert [amount for *_, amount in moves(path, layout=no_fees)] == [1000, -500, 240]
    with pytest.raises(sr.InputError, match="The roles are"):
        layout.answered("date,nonsense")


def test_two_unknown_layouts_share_one_mapping_file(write):
    paths = [write(UNKNOWN["before fees"], "a.csv"), write(UNKNOWN["inside text"], "b.csv")]
    mapping = tomllib.loads(as_toml(None, questions(paths)))
    assert sorted(moves(paths, layout=mapping)) == sorted(2 * RIGHT)


@pytest.mark.parametrize("broker", [exports.schwab, exports.fidelity, exports.revolut])
def test_brokers_whose_layouts_are_switched_off(broker, tmp_path, monkeypatch):
    path = exports.export(broker, tmp_path / "activity.csv")
    declared = sr.read_account(path).transactions
    plain = [each for each in mappings.declared_layouts() if each.name == "plain"]
    monkeypatch.setattr(mappings, "declared_layouts", lambda: plain)
    proposed = sr.read_account(path, accept=True).transactions
    columns = ["date", "kind", "shares", "amount"]
    assert proposed[columns].to_numpy().tolist() == declared[columns].to_numpy().tolist()


def test_the_arithmetic_finds_the_columns_in_any_order():
    rng = np.random.default_rng(0)
    for _ in range(5):
        shares, price = rng.integers(1, 99, 20) * rng.choice([-1, 1], 20), rng.uniform(5, 90, 20)
        columns = {
            "x": shares,
            "y": price.round(2),
            "z": -shares * price.round(2),
            "w": rng.random(20),
        }
        frame = pd.DataFrame({key: columns[key] for key in rng.permutation(list(columns))})
        frame = frame.assign(Day=pd.date_range("2024-01-01", periods=20), Ticker="ALFA")
        rows = sr.read_account(frame, accept=True).movements
        assert rows["shares"].tolist() == shares.tolist()
        assert rows["amount"].tolist() == pytest.approx(columns["z"])


def test_all_unknown_actions_are_asked_at_once_and_doubt_is_no_gain(write):
    path = write("""
        Run Date,Action,Symbol,Description,Price ($),Quantity,Amount ($)
        01/02/2024,YOU BOUGHT A INC (A) (Cash),A,A INC,10,5,-50
        01/03/2024,FROBNICATED A INC (A) (Cash),A,A INC,10,5,-50
        01/04/2024,FROBNICATED B INC (B) (Cash),B,B INC,20,1,-20
        01/05/2024,WINDFALL 87654321 (Cash),,No Description,,0,700
        01/08/2024,MANNA A INC (A) (Cash),A,A INC,,0,9
        01/09/2024,SPECIAL DIV A INC (A) (Cash),A,A INC,,0,3
        01/10/2024,YEARLY FEE (Cash),,No Description,,0,-4
        01/11/2024,ARRIVAL B INC (B) (Cash),B,B INC,,2,
        01/11/2024,CRUMB A INC (A) (Cash),A,A INC,,0,1
        01/12/2024,NOTICE (Cash),,No Description,,0,
    """)
    asked = {
        question.key: (question.proposal, question.lines, question.stake)
        for question in questions(path)
    }
    assert asked == {
        "action: FROBNICATED": ("buy", (3, 4), 70),
        "action: WINDFALL": ("deposit", (5,), 700),
        "action: MANNA": ("deposit", (6,), 9),
        "action: SPECIAL DIV": ("dividend", (7,), 0),
        "action: YEARLY FEE": ("fee", (8,), 4),
        "action: ARRIVAL": ("transfer", (9,), 0),
        "action: CRUMB": ("dividend", (10,), 0),
    }
    rows = sr.read_account(
        path, layout={"answers": {"action: MANNA": "dividend"}}, accept=True
    ).transactions
    assert rows.loc[4, ["kind", "assumed"]].tolist() == ["dividend", False]
    assert rows["assumed"].sum() == 7


def test_a_row_whose_sum_has_slipped_is_asked_about(write):
    path = write("Run Date,Action,Symbol,Accrued Interest,Amount\n01/02/2024,COINS,A,170.50,")
    (question,) = questions(path, accept=True)
    assert (question.lines, question.proposal) == ((2,), None)


def test_plain_amounts_before_fees_are_asked_about(write):
    path = write("date,action,symbol,quantity,price,fee,amount\n2024-01-16,buy,A,10,50,1,-500")
    (question,) = questions(path)
    assert moves(path, accept=True) == [["buy", 10, -501]]
    assert moves(path, layout=question.answered("net")) == [["buy", 10, -500]]


def test_dates_that_read_two_ways_keep_both_readings(write):
    path = write("date,action,symbol,quantity,price\n01/02/2024,buy,A,10,50")
    (readings,) = read_provisionally(path).readings.values()
    assert {form: each.span[0].month for form, each in readings.items()} == {
        "%d/%m/%Y": 2,
        "%m/%d/%Y": 1,
    }
    (question,) = questions(path, accept=True)
    for layout in question.answered("%d/%m/%Y"), {"date_format": "%d/%m/%Y"}:
        assert sr.read_account(path, layout=layout).span[0].month == 2


def test_amounts_in_a_currency_that_is_not_named(write):
    path = write(
        "ID;Type;Time;Symbol;Comment;Amount\n1;Stock purchase;16.01.2024;A.US;OPEN BUY 1 @ 50.5;-46.5"
    )
    (question,) = questions(path, accept=True)
    for layout in question.answered("chf"), {"currency": "CHF"}:
        assert sr.read_account(path, layout=layout).currencies == ("CHF", "USD")


def test_all_that_a_mapping_can_say(write):
    path = write("""
        Tag;Art;Seite;Text;Whg;Wert;Whg;Wert;Spesen;Status;Saldo
        16.01.2024;Order;K;Stk 10 ALFA;USD;550,00;EUR;500,00;1,00;ok;499,00
        17.01.2024;Order;K;Stk 7 ALFA;USD;385,00;EUR;350,00;1,00;storniert;
        16.09.2024;Order;V;Stk 4 ALFA;USD;264,00;EUR;240,00;1,00;ok;738,00
    """)
    columns = {
        "date": "Tag",
        "action": "Art",
        "detail": "Seite",
        "shares": "Text",
        "symbol": "Text",
    }
    columns |= {"gross": "Wert#2", "currency": "#7", "fee": "Spesen", "cash_balance": "Saldo"}
    layout = {
        "columns": columns,
        "extract": {"shares": r"Stk (\d+)", "symbol": r"(\w+)$"},
        "skip": {"Status": "storn*"},
        "actions": {"buy": "Order + K", "sell": "Order + V"},
        "symbols": {"ALFA": "ALFA.DE"},
    }
    account = sr.read_account(path, layout=layout)
    assert account.movements[
        ["asset", "shares", "amount", "currency", "cash_balance"]
    ].to_numpy().tolist() == [
        ["ALFA.DE", 10, -501, "EUR", 499],
        ["ALFA.DE", -4, 239, "EUR", 738],
    ]
    assert "Left out line 3" in account.notes[0]
    for wrong, message in [
        ({"extract": {"shares": "("}}, "no regular expression"),
        ({"skip": {"State": "x"}}, "no column State"),
        ({"hook": "degiro.transactions"}, "no key 'hook'"),
        ({"columns": {"action": "Art"}}, "no column of dates"),
    ]:
        with pytest.raises(sr.InputError, match=message):
            sr.read_account(path, layout=layout | wrong)


def test_a_sale_is_not_taken_for_a_purchase(write):
    path = write(
        "Day,What,Way,Paper,Count,Sum\n2024-01-16,ORDER,BUY,A,10,501\n2024-09-16,ORDER,SELL,A,4,239"
    )
    columns = {
        "date": "Day",
        "action": "What",
        "symbol": "Paper",
        "shares": "Count",
        "amount": "Sum",
    }
    with pytest.raises(sr.InputError, match=r'line 3.*detail = "Way"'):
        sr.read_account(path, layout={"columns": columns, "actions": {"buy": "ORDER"}})
    actions = {"buy": "ORDER + BUY", "sell": "ORDER + SELL"}
    assert (
        moves(path, layout={"columns": columns | {"detail": "Way"}, "actions": actions})
        == RIGHT[1:]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Date,Open,High,Low,Close,Volume\n2024-01-02,1,2,1,2,9\n2024-01-03,1,2,1,2,9", "seems to hold prices"),
        ("date,ticker,close\n2024-01-02,A,2\n2024-01-03,A,3", "seems to hold prices"),
        ("Date,Description,Amount,Balance\n2024-01-02,Groceries,-5,95", "statement of cash"),
        ("Symbol,Date Acquired,Date Sold,Proceeds,Gain\nA,2024-01-02,2024-02-20,9,1", "realised gains"),
        ("Symbol,Type,Volume,Open time,Open price,Close time,Profit\nA,Buy,2,2024-01-02,9,2024-02-20,1", "realised gains"),
        ("Exec Time,Side,Qty,Pos Effect,Symbol,Price,Price Improvement\n1/22/24,BUY,+3,TO OPEN,A,9,-", "orders of one day"),
        ("Day,Way,Total\n2024-01-02,Buy,-5\n2024-01-03,Buy,-6", "no column was found for the asset"),
        ("date,action,amount\n2024-01-02,deposit,n/a", "line 2: the row has no amount"),
        ("date,action,amount\n-0,deposit,5", "line 2"),
    ],
)  # fmt: skip
def test_a_file_that_is_no_export_says_what_it_seems_to_be(write, text, message):
    with pytest.raises(sr.InputError, match=message):
        sr.read_account(write(text), accept=True)


def test_prices_among_transactions_are_not_taken_for_positions(write):
    trades = write("date,action,symbol,quantity,price\n2024-01-16,buy,A,10,50")
    wide = write("date,A,B\n2024-01-16,50,7\n2024-01-17,51,8", "wide.csv")
    with pytest.raises(sr.InputError, match="seems to hold prices"):
        sr.read_account([trades, wide])
    assert len(sr.read_account(trades, positions=wide).positions) == 4


def test_dollars_among_pounds_are_not_pounds(write):
    path = write(
        "date,action,symbol,quantity,amount\n2024-01-16,buy,A,10,-$500\n2024-01-17,buy,B,2,-£80"
    )
    assert sr.read_account(path).movements["currency"].tolist() == ["USD", "GBP"]
