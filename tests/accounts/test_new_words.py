"""A declared broker's export in a language, or with words and cells, that no layout lists."""
# ruff: noqa: E501

import pandas as pd
import pytest

import sansregret as sr
from sansregret.accounts.importers.brokers import declared_layouts

ALFA, NEW = "XS0000000017", "XS0000000025"
NORDNET = "Kirjauspäivä;Tapahtumatyyppi;Arvopaperi;ISIN;Määrä;Kurssi;Summa;Valuutta;Kokonaismäärä"


def moves(path, **options):
    rows = sr.read_account(path, **options).transactions
    return rows[["kind", "shares", "amount"]].round(6).to_numpy().tolist()


def questions(path):
    with pytest.raises(sr.OpenQuestions) as error:
        sr.read_account(path)
    return {question.key: question for question in error.value.questions}


def test_no_listed_word_is_hidden_by_another():
    for layout in declared_layouts():
        for action, words in layout.actions.items():
            for listed in words:
                word, _, detail = listed.replace("*", "q").partition(" + ")
                assert layout.action(word, detail) == action, (layout.name, listed)


def test_degiros_columns_are_known_by_their_places_in_any_language(write):
    statement = write(f"""
        Dátum,Idő,Értéknap,Termék,ISIN,Leírás,FX,Változás,,Egyenleg,,Megbízás
        16-01-2024,10:00,16-01-2024,ALFA,{ALFA},"Eladás 10 Alfa@50 NOK",,NO,"500,00",NO,"1000,00",b
        16-01-2024,09:00,16-01-2024,ALFA,{ALFA},"Vétel 10 Alfa@50 NOK",,NO,"-500,00",NO,"500,00",a
        15-01-2024,10:00,15-01-2024,,,flatex Deposit,,NO,"1000,00",NO,"1000,00",
    """)
    assert moves(statement) == [["deposit", 0, 1000], ["buy", 10, -500], ["sell", -10, 500]]
    assert sr.read_account(statement).currencies == ("NOK",)
    trades = write(f"""
        Dátum,Idő,Termék,ISIN,Tőzsde,Hely,Darab,Ár,,Helyi,,Érték EUR,Árfolyam,Díj A,Díj B,Összesen EUR,Megbízás,
        16-01-2024,09:00,ALFA,{ALFA},NDQ,XNAS,10,"55,00",USD,"-550,00",USD,"-500,00","1,10","-1,25","-2,00","-503,25",a,
    """)
    row = sr.read_account(trades).transactions.iloc[0]
    assert row[["shares", "fee", "amount", "currency"]].tolist() == [10, 3.25, -503.25, "EUR"]


def test_xtbs_comments_say_what_an_action_in_another_language_is(write):
    path = write("""
        ID;Type;Time;Symbol;Comment;Amount
        1;Deposit;15.01.2024 10:00:00;;;1000
        2;Nákup;16.01.2024 10:00:00;ALFA.DE;OPEN BUY 10 @ 50.00;-500
        3;Výnos;17.01.2024 10:00:00;ALFA.DE;ALFA.DE EUR 1.0000/ SHR;10
        4;Srážka;17.01.2024 10:00:00;ALFA.DE;ALFA.DE EUR WHT 20%;-2
        5;Prodej;18.01.2024 10:00:00;ALFA.DE;CLOSE BUY 4 @ 60.00;200
        6;Zisk;18.01.2024 10:00:00;ALFA.DE;Profit of position #7;40
        7;Kolek;19.01.2024 10:00:00;ALFA.DE;OPEN BUY 10 @ 50.00;-2.5
    """)
    assert list(questions(path)) == ["action: Kolek"]
    assert [row for row in moves(path, accept=True) if row[0] != "ignore"][1:] == [
        ["buy", 10, -500],
        ["dividend", 0, 10],
        ["tax", 0, -2],
        ["sell", -4, 240],
        ["fee", 0, -2.5],
    ]


def test_nordnets_shares_from_another_broker_are_paid_in_and_a_redemption_is_paid_once(write):
    path = write(f"""
        {NORDNET}
        2024-01-15;INLÄGG VP;ALFA;{ALFA};10;0;0;EUR;10
        2024-01-16;AP OTTO;ALFA;{ALFA};3;0;0;EUR;7
        2024-02-01;LUNASTUS AP OTTO;ALFA;{ALFA};7;60;420;EUR;0
        2024-02-01;LUNASTUS AP KÄT.;ALFA;{ALFA};7;60;420;EUR;0
    """)
    assert moves(path) == [
        ["transfer", 10, 0],
        ["transfer", -3, 0],
        ["merger", -7, 0],
        ["merger", 0, 420],
    ]


def test_nordnets_balance_of_shares_gives_an_unknown_word_its_direction(write):
    path = write(f"""
        {NORDNET}
        2024-01-15;OSTO;ALFA;{ALFA};10;50;-500;EUR;10
        2024-02-01;VAIHDOS;ALFA;{ALFA};10;0;0;EUR;0
        2024-02-01;VAIHDOS;NEW;{NEW};5;0;0;EUR;5
    """)
    assert moves(path, accept=True)[1:] == [["merger", -10, 0], ["merger", 5, 0]]


def test_an_assets_cash_is_its_gain_under_any_word_but_other_cash_stops_the_audit(write):
    text = """
        Date,Action,Symbol,Description,Quantity,Price,Fees & Comm,Amount
        01/02/2024,MoneyLink Transfer,,,,,,$1000.00
        01/02/2024,Buy,A,A INC,50,$10.00,,-$500.00
        01/02/2024,Buy,B,B INC,50,$10.00,,-$500.00
        01/03/2024,Manna,A,A INC,,,,$40.00
        01/04/2024,Cash Merger Adj,B,B INC,-50,,,
        01/04/2024,Payoff,B,B INC,,,,$500.00
    """
    closes = pd.DataFrame(10.0, pd.bdate_range("2024-01-02", periods=5), ["A", "B"])
    result = sr.audit(write(text), sr.Market.from_prices(closes))
    assert (result.money.value, result.money.net_deposits) == pytest.approx((1040, 1000))
    assert [each.question.proposal for each in result.assumptions] == ["dividend", "merger"]
    with pytest.raises(sr.OpenQuestions, match="Manna"):
        sr.audit(write(text.replace("Manna,A,A INC", "Manna,,")), sr.Market.from_prices(closes))


def test_cash_that_only_has_a_description_is_the_owners(write):
    path = write("""
        Run Date,Action,Symbol,Description,Price ($),Quantity,Amount ($)
        01/02/2024,YOU BOUGHT A INC (A) (Cash),A,A INC,10,5,-50
        01/05/2024,AUTOPAY (Cash),,No Description,,0,-700
    """)
    assert questions(path)["action: AUTOPAY"].proposal == "withdrawal"


def test_unreadable_cells_are_asked_about_with_all_else(write):
    good = "2024-01-02,buy,A,1,10\n" * 3
    path = write(
        f"date,action,symbol,quantity,price\n{good}2024-01-03,buy,A,1O,10\n2024-13-45,buy,A,1,10\n"
        "2024-01-05,buy,A,1,ten\n2024-01-08,kopen,A,2,10"
    )
    asked = questions(path)
    cells = asked["unreadable cells"]
    assert (list(asked), cells.lines) == (["unreadable cells", "action: kopen"], (5, 6, 7))
    assert all(cell in cells.text for cell in ("'1O'", "'2024-13-45'", "'ten'"))
    with pytest.raises(sr.OpenQuestions):
        sr.read_account(path, accept=True)
    answers = {"unreadable cells": "ignore", "action: kopen": "buy"}
    account = sr.read_account(path, layout={"answers": answers})
    assert account.transactions["shares"].sum() == 5
    assert "Left out lines 5, 6, 7" in " ".join(account.notes)


def test_a_fee_in_the_prices_currency_counts_at_the_trades_own_rate(write):
    path = write("""
        Action,Time,Ticker,No. of shares,Price / share,Currency (Price / share),Total,Currency (Total),Finra fee,Currency (Finra fee),Currency conversion fee,Currency (Currency conversion fee)
        Market buy,2024-01-02 10:00:00,A,10,50,USD,402.6,EUR,2,USD,1,EUR
        Market sell,2024-01-03 10:00:00,A,10,50,USD,372,EUR,4,USD,,
    """)
    rows = sr.read_account(path).transactions
    assert rows["fee"].tolist() == pytest.approx([1 + 2 * 0.8, 4 * 0.75])
    assert rows["amount"].tolist() == [-402.6, 372]


def test_an_options_name_is_the_same_across_a_line_break(write):
    path = write(
        "Activity Date,Instrument,Description,Trans Code,Quantity,Price,Amount\n"
        "1/5/2024,ALFA,ALFA 9/20/2024 Put $25.00,STO,1,$2.00,$200.00\n"
        '1/8/2024,ALFA,"ALF\nA 9/20/2024 Put $25.00",BTC,1,$1.00,($100.00)'
    )
    rows = sr.read_account(path).movements
    assert rows.groupby("asset", observed=True)["contracts"].sum().tolist() == [0]


def test_etoros_balance_tells_a_purchase_from_a_sale_in_any_language(write):
    path = write("""
        Datum,Typ,Podrobnosti,Částka,Jednotky,Změna,Kapitál,Zůstatek,Pozice,Aktivum,NWA
        20/02/2024 12:00:00,Deposit,,1000,-,1000,1000,1000,-,,0
        20/02/2024 14:00:00,Otevření,ALFA/USD,500,10,0,1000,500,1,Akcie,0
        21/02/2024 14:00:00,Zavření,ALFA/USD,240,4,40,1040,740,1,Akcie,0
    """)
    assert moves(path) == [["deposit", 0, 1000], ["buy", 10, -500], ["sell", -4, 240]]


def test_rows_that_move_cash_both_ways_in_two_currencies_are_proposed_as_an_exchange(write):
    path = write("""
        date,action,amount,currency
        2024-01-02,deposit,1000,EUR
        2024-01-03,Terhelés,-500,EUR
        2024-01-03,Jóváírás,550,USD
    """)
    assert [each.proposal for each in questions(path).values()] == ["exchange", "exchange"]


def test_an_order_for_a_money_market_fund_is_a_trade_and_degiros_own_fund_is_cash(write):
    path = write(f"""
        Datum,Uhrzeit,Valutadatum,Produkt,ISIN,Beschreibung,FX,Änderung,,Saldo,,Auftrag ID
        17-01-2024,09:00,17-01-2024,CASH,{NEW},"Geldmarktfonds Umwandlung: Kauf 2 zu je 1 EUR",,EUR,"0,25",EUR,"500,25",
        16-01-2024,09:00,16-01-2024,ALFA,{ALFA},"Kauf 10 Alfa Geldmarktfonds@50 EUR",,EUR,"-500,00",EUR,"500,00",a
    """)
    assert moves(path) == [["buy", 10, -500], ["interest", 0, 0.25]]


@pytest.mark.parametrize(
    ("word", "asked"), [("Wpłata BLIK", False), ("Wypłata BLIK", True), ("Frobnicate", True)]
)
def test_a_new_word_is_only_listed_if_its_usual_meaning_fits_its_sign(write, word, asked):
    path = write(f"""
        ID;Type;Time;Symbol;Comment;Amount
        1;{word};15.01.2024 10:00:00;;;1000
        2;Stock purchase;16.01.2024 10:00:00;ALFA.US;OPEN BUY 10 @ 50.00;-500
    """)
    days = pd.to_datetime(["2024-01-15", "2024-01-16", "2024-01-17"])
    market = sr.Market.from_prices(pd.DataFrame({"ALFA": [50, 50, 60]}, days))
    if asked:
        with pytest.raises(sr.OpenQuestions, match=word):
            sr.audit(path, market)
    else:
        result = sr.audit(path, market)
        assert (result.money.net_deposits, result.money.value) == (1000, 1100)
        assert word in result.assumptions[0].text


def test_etoro_in_spanish_leaves_out_a_fee_that_changes_no_balance(write):
    path = write("""
        Fecha,Tipo,Detalles,Importe,Unidades,Variación del capital realizado,Saldo,Tipo de activo
        15/01/2024 10:00:00,Depósito,,1000,-,1000,1000,-
        15/01/2024 10:00:00,Comisión de cambio,,-14,-,0,1000,-
        16/01/2024 10:00:00,Posición abierta,BTC/USD,500,0.01,0,500,Cripto
    """)
    assert moves(path) == [["deposit", 0, 1000], ["ignore", 0, 0], ["buy", 0.01, -500]]
    assert sr.read_account(path).symbols == ("BTC-USD",)


def test_xtb_is_known_by_its_polish_headings(write):
    path = write("""
        ID;Typ;Czas;Symbol;Komentarz;Kwota
        1;Zakup akcji/ETF;16.01.2024 10:00:00;ALFA.PL;OPEN BUY 10 @ 50.00;-500
        2;Sprzedaż akcji/ETF;18.01.2024 10:00:00;ALFA.PL;CLOSE BUY 4 @ 60.00;200
        3;Zysk;18.01.2024 10:00:00;ALFA.PL;Profit of position #7;40
    """)
    assert moves(path) == [["buy", 10, -500], ["sell", -4, 240], ["ignore", 0, 0]]


def test_an_error_quotes_no_account_number(write):
    path = write("Tag,Depot,Summe\n2024-01-15,U87654321,5\n2024-01-15,U87654321,6")
    with pytest.raises(sr.InputError) as error:
        sr.read_account(path)
    assert "87654321" not in str(error.value)


@pytest.mark.parametrize(
    "export",
    [
        "Date,Action,Symbol,Description,Quantity,Price,Fees & Comm,Amount\n01/16/2024,Promotional Award,,AWARD,,,,$50.00",
        "Activity Date,Instrument,Description,Trans Code,Quantity,Price,Amount\n1/16/2024,,Gold Deposit Boost Payment,GDBP,,,$50.00",
        "Date,Ticker,Type,Quantity,Price per share,Total Amount,Currency\n2024-01-16T10:00:00Z,,REWARD,,,$50,USD",
    ],
)
def test_a_brokers_gift_is_no_gain(write, export):
    assert moves(write(export)) == [["deposit", 0, 50]]


def test_a_transfer_of_cash_in_a_new_word_is_only_listed(write):
    path = write(f"""
        Bokføringsdag;Transaksjonstype;Verdipapir;ISIN;Antall;Kurs;Beløp;Valuta
        2024-01-15;Overføring via Nybank;;;;;1000;NOK
        2024-01-16;KJØPT;Alfa;{ALFA};10;50;-500;NOK
    """)
    market = sr.Market.from_prices(
        pd.DataFrame({ALFA: 50.0}, pd.bdate_range("2024-01-15", periods=3))
    )
    result = sr.audit(path, market)
    assert (result.money.net_deposits, result.money.gain) == (1000, 0)
    assert [each.question.key for each in result.assumptions] == ["action: Overføring via Nybank"]


def test_trade_republics_warrants_need_no_prices(write):
    path = write(f"""
        date,account_type,category,type,asset_class,name,symbol,shares,price,amount,fee,tax,currency
        2024-01-15,DEFAULT,CASH,CUSTOMER_INBOUND,,,,,,1000,,,EUR
        2024-01-16,DEFAULT,TRADING,BUY,DERIVATIVE,Long 50,{NEW},100,2,-200,-1,,EUR
        2024-01-17,DEFAULT,CORPORATE_ACTION,WARRANT_EXERCISE,DERIVATIVE,Long 50,{NEW},-100,0.3,,,,EUR
        2024-01-17,DEFAULT,CASH,TILG,DERIVATIVE,Long 50,{NEW},,,30,,,EUR
    """)
    market = sr.Market.from_prices(
        pd.DataFrame({ALFA: 50.0}, pd.bdate_range("2024-01-15", periods=5))
    )
    result = sr.audit(path, market)
    assert (result.money.net_deposits, result.money.value) == (1000, 829)
    assert not result.assumptions


def test_degiros_statement_with_no_column_of_orders_in_danish(write):
    path = write(f"""
        Dato,Tid,Valør dato,Produkt,ISIN,Beskrivelse,FX,Ændringer,,Saldo,
        16-01-2024,09:00,16-01-2024,ALFA,{ALFA},DEGIRO Kurtage,,DKK,"-4,00",DKK,"496,00"
        16-01-2024,09:00,16-01-2024,ALFA,{ALFA},"Køb 10 Alfa@50 DKK",,DKK,"-500,00",DKK,"500,00"
        15-01-2024,10:00,15-01-2024,,,Indbetaling,,DKK,"1000,00",DKK,"1000,00"
    """)
    assert moves(path) == [["deposit", 0, 1000], ["buy", 10, -500], ["fee", 0, -4]]


def test_nordnets_danish_exchange_of_shares_moves_no_cash(write):
    path = write(f"""
        Bogføringsdag;Transaktionstype;Værdipapirer;ISIN;Antal;Kurs;Afgifter;Beløb;Valuta
        2024-01-16;KØBT;Alfa;{ALFA};10;50;29;-529;DKK
        2024-02-01;BYTTE OVERF. VP;Alfa;{ALFA};10;0;0;0;DKK
        2024-02-01;BYTTE INDLÆG  VP;Ny;{NEW};10;0;0;529;DKK
        2024-03-01;INDLÆG VP;Alfa;{ALFA};5;0;0;0;DKK
    """)
    exchange = [["merger", -10, 0], ["merger", 10, 0]]
    assert moves(path) == [["buy", 10, -529], *exchange, ["transfer", 5, 0]]
    assert sr.read_account(path).transactions["fee"].sum() == 29


def test_etrades_splits_in_other_words_and_its_prices_of_0(write):
    path = write("""
        TransactionDate,TransactionType,SecurityType,Symbol,Quantity,Amount,Price,Commission,Description
        1/16/24,Bought,EQ,ALFA,1,-50,50,0,ALFA INC
        2/01/24,Bought,EQ,ALFA,3,0,0,0,ALFA INC   STK SPLIT ON   1 SHS
        3/01/24,Dividend,EQ,ALFA,4,0,0,0,ALFA INC   STK SPLIT ON   4 SHS
        4/01/24,Dividend,EQ,ALFA,0.5,-3,0,0,ALFA INC   REINVEST PRICE $ 6.00
    """)
    assert moves(path) == [["buy", 1, -50], ["split", 3, 0], ["split", 4, 0], ["buy", 0.5, -3]]
    assert sr.read_account(path).transactions["fee"].sum() == 0


def test_a_column_of_credit_and_debit_tells_apart_what_one_word_joins(write):
    path = write("""
        Entrada/Saída,Data,Movimentação,Produto,Quantidade,Preço unitário,Valor da Operação
        Credito,15/01/2024,Liquidação,ALFA3,10,50,500
        Credito,16/01/2024,COMPRA / VENDA,BRVO3,2,10,20
        Debito,17/01/2024,Liquidação,ALFA3,4,60,240
    """)
    assert {"action: Liquidação + Credito", "action: Liquidação + Debito"} <= set(questions(path))


def test_a_warrant_that_trade_republic_delivers_leaves_at_its_price(write):
    path = write(f"""
        date,account_type,category,type,asset_class,name,symbol,shares,price,amount,fee,tax,currency
        2024-01-16,DEFAULT,TRADING,BUY,DERIVATIVE,Long 50,{NEW},10,50,-500,,,EUR
        2024-01-17,DEFAULT,DELIVERY,FREE_DELIVERY,DERIVATIVE,Long 50,{NEW},-10,50,,,,EUR
    """)
    assert moves(path) == [["buy", 10, -500], ["transfer", -10, 0]]


def test_a_401k_at_netbenefits_needs_no_question(write):
    path = write("""
        Date,Investment,Transaction Type,Amount,Shares/Unit
        01/16/2024,ALFA FUND,CONTRIBUTION,500,10
        02/16/2024,ALFA FUND,DIVIDEND,25,0.5
        03/18/2024,ALFA FUND,Exchanges,-240,-4
        03/18/2024,ALFA FUND,REALIZED G/L,40,0
    """)
    reinvested = [["buy", 0.5, -25], ["dividend", 0, 25]]
    assert moves(path)[:4] == [["buy", 10, -500], *reinvested, ["sell", -4, 240]]


def test_coins_that_are_staked_are_not_bought_again(write):
    path = write("""
        Symbol,Type,Quantity,Price,Value,Fees,Date
        ETH,Buy,2,1000,2000,0,2024-01-15
        ETH,Stake,2,1000,2000,0,2024-01-16
    """)
    assert questions(path)["action: Stake"].proposal == "ignore"
    with_fee = write(path.read_text().replace("0,2024-01-16", "30,2024-01-16"))
    assert questions(with_fee)["action: Stake"].proposal is None


def test_a_loan_from_a_401k_sells_shares_and_its_repayments_buy_them(write):
    path = write("""
        Date,Investment,Transaction Type,Amount,Shares/Unit
        01/16/2024,ALFA FUND,Contributions,5000,100
        02/16/2024,ALFA FUND,Loan,-2000,-40
        03/15/2024,ALFA FUND,Loan Repayments,200,4
    """)
    assert [(key, each.proposal) for key, each in questions(path).items()] == [
        ("action: Loan", "sell")
    ]


def test_a_vague_word_is_a_fee_only_where_the_description_says_so(write):
    path = write("""
        Symbol,Quantity,Price,Activity,Trade Day,Amount,Description
        ,,,Journal,2024-01-15,650,Check received
        A,10,10,Buy,2024-01-16,-100,Bought
        ,,,Journal,2024-01-17,-20,Reorganization fee
        ,,,Journal,2024-01-18,-50,To your custody account
        ,,,Journal,2024-01-19,5,Fee refund
    """)
    read = sr.read_account(path, accept=True).transactions
    assert read["kind"].tolist() == ["deposit", "buy", "fee", "withdrawal", "deposit"]
    layout = {"answers": {"action: Journal": "cash"}}
    assert "fee" not in set(sr.read_account(path, layout=layout, accept=True).transactions["kind"])


@pytest.mark.parametrize("amount", ["", "0", "-1000"])
def test_trade_republics_payment_ahead_for_a_private_fund_counts_once(write, amount):
    path = write(f"""
        date,account_type,category,type,symbol,shares,price,amount,fee,tax,currency
        2024-01-16,DEFAULT,CASH,PRIVATE_MARKET_BUY,LU0000000017,,,-1000,-1,,EUR
        2024-03-18,DEFAULT,TRADING,BUY,LU0000000017,10,100,{amount},,,EUR
    """)
    rows = sr.read_account(path).transactions
    assert rows[["kind", "amount"]].to_numpy().tolist() == [["fee", -1], ["buy", -1000]]


def test_a_class_of_shares_is_not_taken_for_the_letter_of_an_exchange(write):
    path = write("""
        date,action,symbol,name,shares,price
        2024-01-16,buy,ALFA,Alfa AG,10,40
        2024-01-16,buy,ALFAp,Alfa AG,10,58
    """)
    assert sr.read_account(path).transactions["asset"].tolist() == ["ALFA", "ALFAp"]
