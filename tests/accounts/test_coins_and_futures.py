"""Rows whose fee or cash is not what their numbers seem to say."""

import pandas as pd
import pytest

import sansregret as sr


def test_a_fee_in_a_coin_is_not_as_many_dollars(write):
    path = write("""
        Date(UTC),Market,Type,Price,Amount,Total,Fee,Fee Coin
        2024-01-16 10:00:00,ALFAUSDT,BUY,0.01,10000,100,10,ALFA
        2024-01-17 10:00:00,ALFAUSDT,SELL,0.02,9990,199.8,0.2,USDT
        2024-01-18 10:00:00,ALFAUSDT,BUY,0.02,500,10,3,BRVO
    """)
    account = sr.read_account(path, accept=True)
    rows = account.transactions[["shares", "amount", "fee"]].round(6).to_numpy().tolist()
    assert rows == [[9990, -100, 0], [-9990, 199.6, 0.2], [500, -10, 0]]
    assert {x.key: x.lines for x in account.questions}["fees in coins"] == (2, 4)


@pytest.mark.parametrize("word", ["Funding", "Funding Fee"])
def test_a_charge_on_a_position_is_no_trade_and_costs_only_its_fee(write, word):
    path = write(f"""
        Symb,Time,Direction,Filled Type,Filled Qty,Filled Price,Trading Fee Rate,Fees Paid
        ALFA,2024-01-16,Open Long,Trade,10,50,0.002,1
        ALFA,2024-01-17,Open Long,{word},10,51,0.004,2
        ALFA,2024-01-17,Open Long,{word},10,51,0,0
        ALFA,2024-01-18,Close Long,Trade,10,60,0.005,3
    """)
    told = sr.read_account(path, layout={"actions": {"tax": word}}, accept=True)
    assert told.transactions["kind"][1] == "tax"
    rows = sr.read_account(path, accept=True).transactions
    assert rows[["kind", "amount"]].to_numpy().tolist() == [
        ["buy", -501],
        ["fee", -2],
        ["fee", 0],
        ["sell", 597],
    ]


@pytest.mark.parametrize("symbol", ["MESH4", "/ES", "FESX MAR 24", "ES 03-24"])
def test_a_future_with_only_a_price_is_not_booked_as_one_share(write, symbol):
    path = write(f"date,action,symbol,shares,price\n2024-01-16,buy,{symbol},1,4700")
    with pytest.raises(sr.OpenQuestions, match="line 2: the rows may trade futures"):
        sr.read_account(path, accept=True)
    account = sr.read_account(path, layout={"answers": {"futures with no amount": "shares"}})
    assert account.transactions["amount"].tolist() == [-4700]


@pytest.mark.parametrize("symbol", ["MUV2", "KLBN3", "ES", "CLF", "BRK B"])
def test_a_stock_is_not_taken_for_a_future(write, symbol):
    path = write(f"date,action,symbol,shares,price\n2024-01-16,buy,{symbol},1,47")
    assert sr.read_account(path).transactions["amount"].tolist() == [-47]


@pytest.mark.parametrize(
    ("symbol", "own", "code", "shares", "amount"),
    [
        ("RUBN", "RUB", "RUB", 1000, -1005),
        ("ALFA", "", "Euro", 1000, -1005),
        ("USDT-ALFA", "", "USDT", 1000, -1005),
        ("ETHFIETH", "", "ETH", 1000, -1005),
        ("SHIB", "USD", "SHIB", 995, -1000),
        ("shib", "", "shib", 995, -1000),
    ],
)
def test_only_a_fee_in_the_coin_that_is_bought_takes_shares(
    write, symbol, own, code, shares, amount
):
    path = write(f"""
        date,action,symbol,shares,price,fee,currency,fee currency
        2024-01-16,buy,{symbol},1000,1,5,{own},{code}
    """)
    rows = sr.read_account(path, accept=True).transactions
    assert (rows["shares"].sum(), rows["amount"].sum()) == (shares, amount)


@pytest.mark.parametrize(("answer", "gain"), [("money", -5), ("coins", 0)])
def test_a_fee_in_an_unknown_code_is_asked_about_before_any_rate_is_needed(write, answer, gain):
    path = write("""
        date,action,symbol,shares,price,fee,currency,fee currency
        2024-01-16,buy,ALFA,10,50,5,CNY,RMB
    """)
    closes = pd.DataFrame({"ALFA": 50.0}, pd.bdate_range("2024-01-16", periods=5))
    market = sr.Market.from_prices(closes)
    with pytest.raises(sr.OpenQuestions, match="coins, or money"):
        sr.audit(path, market, accept=True)
    account = sr.read_account(path, layout={"answers": {"fees in coins": answer}})
    assert sr.audit(account, market).money.gain == gain
