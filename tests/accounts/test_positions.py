"""Brokers' and funds' tables of positions."""

import re

import numpy as np
import pandas as pd
import pytest
from reference import exports
from reference.small_accounts import answered, asked

import sansregret as sr

MONTHS = pd.to_datetime(["2024-01-15", "2024-02-15", "2024-03-15", "2024-04-15"])
MARKET = sr.Market.from_prices(
    pd.DataFrame({"ALFA": [100, 150, 200, 300], "BRVO": [50, 50, 40, 40]}, MONTHS)
)
SCHWAB = """
    "Positions for account Demo ...000 as of 04:00 PM ET, 04/15/2024"

    Symbol,Description,Qty (Quantity),Price,Mkt Val (Market Value),52 Wk High,Security Type
    ALFA,ALFA CORP,10,$300.00,"$3,000.00",$310,Equity
    BRVO,BRVO CORP,50,$40.00,"$2,000.00",$55,Equity
    Cash & Cash Investments,--,--,--,"$5,000.00",--,Cash and Money Market
    Account Total,--,--,--,"$10,000.00"
"""
FIDELITY = """
    Account Number,Account Name,Symbol,Description,Quantity,Last Price,Current Value,Type
    Z000,Demo,SPAXX**,HELD IN MONEY MARKET,,,$5012.00,Cash,
    Z000,Demo,ALFA,ALFA CORP,4,$300.00,$1200.00,Cash,
    Z000,Demo,Pending Activity,,,,-$12.00,,
    Z111,Roth,ALFA,ALFA CORP,6,$300.00,$1800.00,Cash,
    Z111,Roth,BRVO,BRVO CORP,50,$40.00,$2000.00,Cash,

    "Date downloaded Apr-15-2024 4:00 p.m ET"
"""
FIDELITY_STATEMENT = """
    Account Type,Account #,Beginning mkt Value,Ending mkt Value
    Demo,X000,4000,10000,,,,
    ,,,,,,,
    Symbol/CUSIP,Description,Quantity,Price,Beginning Value,Ending Value,Cost Basis,
    Stocks,,,,,,,
    ALFA,ALFA CORP,10,300,2000,3000,1000,
    BRVO,BRVO CORP,50,40,unavailable,2000,2500,
    SubTotal of Stocks,,,,,5000,3500,
    Core Account,,,,,,,
    FDRXX,A MONEY FUND,5000,1,0,5000,,
"""
VANGUARD = """
    Account Number,Investment Name,Symbol,Shares,Share Price,Total Value,
    1,ALFA FUND,ALFA,10,300,3000,
    1,BRVO FUND,BRVO,50,40,2000,
    1,A MONEY FUND,VMFXX,5000,1,5000,

    Account Number,Trade Date,Transaction Type,Investment Name,Symbol,Shares,Share Price,Net Amount,
    1,03/15/2024,Buy,BRVO FUND,BRVO,1,40,-40,
"""
DEGIRO = """
    Product,Symbol/ISIN,Amount,Closing,Local value,,Value in EUR
    CASH & CASH FUND & FTX CASH (EUR),,,,EUR,"5000,00","5000,00"
    ALFA,XX0000000001,10,"300,00",EUR,"3000,00","3000,00"
    BRVO,XX0000000002,50,"40,00",EUR,"2000,00","2000,00"
"""
DUTCH = DEGIRO.replace(
    "Symbol/ISIN,Amount,Closing,Local value,,Value",
    "Symbool/ISIN,Aantal,Slotkoers,Lokale waarde,,Waarde",
)
TRADES = """
    Date,Type,Symbol,Quantity,Price,Amount
    2024-01-15,Deposit,,,,8500
    2024-01-15,Buy,ALFA,10,100,-1000
    2024-02-15,Buy,BRVO,50,50,-2500
"""


def orders_for(holdings, market=MARKET, **options):
    return sr.orders(sr.backtest("crp", market), holdings, **options)


@pytest.mark.parametrize(
    "text",
    [
        *(SCHWAB, FIDELITY, FIDELITY_STATEMENT, VANGUARD, DEGIRO, DUTCH, TRADES),
        "Symbol,Type,Shares\nALFA,Stock,10\nBRVO,Stock,50\nCash,,5000\nTotal,,5060",
        "name,count\nALFA,10\nBRVO,50\ncash,5000",
        "ALFA,BRVO,cash\n10,50,5000",
    ],
    ids=lambda text: text.strip()[:20],
)
def test_one_account_in_each_layout(write, text):
    plan = orders_for(write(text))
    assert plan.table["shares"].to_dict() == pytest.approx({"ALFA": 20 / 3, "BRVO": 75})
    assert "2 positions and 5,000.00 in cash, worth 10,000.00" in " ".join(plan.notes)


def test_the_positions_of_several_accounts_add_up_and_a_copy_counts_once(write):
    files = [write(text, f"{k}.csv") for k, text in enumerate([SCHWAB, FIDELITY, SCHWAB])]
    assert orders_for(files).table["shares"]["BRVO"] == pytest.approx(150)


def test_shares_of_an_earlier_date_follow_later_splits():
    held = pd.DataFrame({"date": ["2024-03-15"], "symbol": "BRVO", "shares": 12})
    assert "worth 5,633.76" in " ".join(orders_for(held, exports.MARKET).notes)


def test_holdings_in_two_currencies():
    prices = pd.DataFrame(
        {
            "date": MONTHS[[0, 0, 1, 1]],
            "ticker": ["ALFA", "BRVO"] * 2,
            "close": [100, 5000, 110, 5000],
        }
    ).assign(currency=["USD", "GBX"] * 2)
    market = sr.Market.from_prices(prices, rates=pd.DataFrame({"GBPUSD": 1.25}, MONTHS))
    plan = orders_for({"ALFA": 60, "BRVO": 100}, market)
    assert plan.table["value"].to_dict() == pytest.approx({"ALFA": -175, "BRVO": 175})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SCHWAB.replace("10,$300.00", "10,$3.00"), "line 4: the price of ALFA"),
        (SCHWAB.replace('10,$300.00,"$3,000.00"', "--,--,--"), "ALFA has no number"),
        (DEGIRO.replace('"300,00",EUR', '"300,00",USD'), "exchange rate"),
        (re.sub(r'EUR,"[^"]*"', "USD 1.00", DEGIRO.replace(",,Value", ",Value")), "exchange rate"),
        (TRADES.replace("Type", "Art"), "the layout is not known"),
        (TRADES.replace("Buy", "1").replace("Type", "Lot"), "the layout is not known"),
        ("symbol,shares\nALFA,1\nalfa,2", "line 3: alfa is listed twice"),
        ("symbol,weight\nALFA,0.4\nBRVO,0.6", "shares or value"),
    ],
    ids=lambda text: text.strip()[:12],
)
def test_refusals(write, text, message):
    with pytest.raises(sr.InputError, match=message):
        orders_for(write(text))


def ishares(date, alfa, brvo):
    return f"""
        Demo Index ETF
        Fund Holdings as of,"{date}"
        Inception Date,"May 15, 2000"

        Ticker,Name,Asset Class,Market Value,Weight (%),Quantity
        ALFA,ALFA CORP,Equity,"{alfa:,.2f}",{alfa / 100},1
        BRVO,BRVO CORP,Equity,"{brvo:,.2f}",{brvo / 100},1
        USD,USD CASH,Cash,{10000 - alfa - brvo},{100 - (alfa + brvo) / 100},1
        ESH4,AN INDEX FUTURE,Futures,0.00,0.00,3

        "The content contained herein is owned or licensed by someone."
    """


def test_a_funds_folder_with_a_file_for_each_date(write, tmp_path):
    write(ishares("Mar 15, 2024", 0, 9000), "fund/a.csv")
    write(ishares("Jan 15, 2024", 6000, 4000), "fund/b.csv")
    result = sr.audit(tmp_path / "fund", MARKET)
    assert result.decisions.weights[:2].tolist() == [[0.6, 0.4, 0], [0, 0.9, 0.1]]
    assert "column Market Value" in " ".join(result.notes)


def test_a_funds_cash_has_no_ticker(write):
    path = write("""
        date,fund,company,ticker,cusip,shares,market value ($),weight (%)
        01/15/2024,DEMO,ALFA CORP,ALFA UW,000000001,60,"$6,000.00",60.00%
        01/15/2024,DEMO,BRVO CORP,BRVO,000000002,70,"$3,500.00",35.00%
        01/15/2024,DEMO,GOLDMAN FS TRSY OBLIG INST 468,,X9USDGSFT,500,$500.00,5.00%
        "Investors should carefully consider the objectives, and the risks."
    """)
    assert sr.audit(path, MARKET).weights.iloc[0].tolist() == [0.6, 0.35, 0.05]


@pytest.mark.parametrize(
    "first", [[("ALFA", 100, 10000)], [("ALFA", 50, 5000), ("BRVO", 100, 5000)]]
)
def test_a_fund_prices_itself(first):
    quarters = pd.date_range("2023-03-31", periods=4, freq="QE")
    later = [("BRVO", 200, 10000), ("BRVO", 200, 15000), ("BRVO", 400, 15000)]
    fund = pd.DataFrame([*first, *later], columns=["ticker", "shares", "value"])
    fund["date"] = [quarters[0]] * len(first) + list(quarters[1:])
    result = sr.audit(fund)
    assert (result.final_wealth, result.unpriced_after_sale) == (pytest.approx(1.5), ("ALFA",))
    assert all(text in " ".join(result.notes) for text in ("are unknown", "split of 2 for 1"))
    fund.loc[fund.index[-1], ["shares", "value"]] = 200, 20000
    prices = fund[["date", "ticker"]].assign(price=fund["value"] / fund["shares"])
    assert sr.audit(fund, sr.Market.from_prices(prices)).final_wealth == pytest.approx(2)


def test_share_counts_across_a_split():
    shares = pd.DataFrame({"ALFA": [10, 100], "BRVO": 20}, MONTHS[[0, 2]])
    closes = pd.DataFrame({"ALFA": [100, 105, 11.2, 12], "BRVO": [50, 50, 51, 52]}, MONTHS)
    splits = 0 * closes + 1
    splits.loc[MONTHS[2], "ALFA"] = 10
    told = sr.Market.from_prices(exports.long_prices(closes, 0 * closes, splits))
    assert sr.audit(shares, told, units="shares").final_wealth == pytest.approx(1.12)
    divided = closes / splits[::-1].cumprod()[::-1] * splits
    yahoo = pd.concat({"Adj Close": divided, "Close": divided}, axis=1)
    default = pd.concat({"Close": divided, "Open": divided}, axis=1, names=["Price", "Ticker"])
    for prices in closes, yahoo, default:
        with pytest.raises(sr.InputError, match="split"):
            sr.audit(shares, sr.Market.from_prices(prices), units="shares")


def test_shares_are_valued_at_the_close_and_earn_the_adjusted_one():
    prices = pd.DataFrame(
        {"Date": MONTHS[[0, 1, 0, 1]], "Ticker": np.repeat(["ALFA", "BRVO"], 2)}
        | {"Close": [100, 95, 50, 50], "Adj Close": [95, 95, 50, 50]}
    )
    shares = pd.DataFrame({"ALFA": [10], "BRVO": 20}, MONTHS[:1])
    result = sr.audit(shares, sr.Market.from_prices(prices), units="shares")
    assert (result.weights.iloc[0].tolist(), result.final_wealth) == ([0.5, 0.5], 1)


def test_a_position_without_prices_is_a_question():
    held = pd.DataFrame({"date": MONTHS[0], "symbol": ["ALFA", "GONE"], "value": [600, 400]})
    prices = sr.Market.from_prices(pd.DataFrame({"ALFA": [10, 11, 12, 15]}, MONTHS))
    with pytest.raises(sr.OpenQuestions, match="no asset 'GONE'"):
        sr.audit(held, prices)
    assert sr.audit(held, prices, accept=True).final_wealth == pytest.approx(1.3)
    both = held.assign(shares=[60, 8])
    assert sr.audit(both, prices, units="shares", accept=True).final_wealth == pytest.approx(1.3)


def test_the_brokers_total_checks_positions_too():
    held = pd.DataFrame({"date": MONTHS[0], "symbol": ["ALFA", "cash"], "value": [600, 400]})
    prices = sr.Market.from_prices(pd.DataFrame({"ALFA": [10, 11, 12, 15]}, MONTHS))
    assert sr.audit(held, prices, value=1300).checks[0].agrees
    with pytest.raises(sr.OpenQuestions, match="not within 1%"):
        sr.audit(held, prices, value=1000)


def test_the_doubts_about_positions_come_at_once_and_one_round_answers_them():
    prices = pd.DataFrame({"ALFA": [10, 11, 12, 15], "LATE": [np.nan, np.nan, 5, 9]}, MONTHS)
    prices = sr.Market.from_prices(prices)
    held = {"symbol": ["ALFA", "ALFA", "LATE", "GONE"], "weight": [0.5, 0.25, 0.25, 0.25]}
    held = pd.DataFrame({"date": MONTHS[0], **held})
    answers = {
        "positions listed twice": "both",
        "positions without prices": "cash",
        "more than the whole": "scale",
    }
    assert list(asked(held, prices)) == list(answers)
    assert answered(held, prices, answers).final_wealth == pytest.approx(0.6 * 1.5 + 0.4)


def test_shares_of_unknown_worth_are_left_out_only_on_the_owners_word():
    held = pd.DataFrame({"date": MONTHS[0], "symbol": ["ALFA", "GONE"], "shares": [6, 4]})
    (question,) = asked(held, MARKET, units="shares", accept=True).values()
    result = answered(held, MARKET, {question.key: "out"}, units="shares")
    assert result.final_wealth == pytest.approx(3)
