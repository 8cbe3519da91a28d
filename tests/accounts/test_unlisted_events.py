"""What an export says only by its signs, its counts or its codes, and the prices by a leap."""
# ruff: noqa: E501

import pandas as pd
import pytest
from reference.small_accounts import answered, asked, cash, deposit, long_market, rows, step, sums

import sansregret as sr

MARKET = sr.Market.from_prices(
    pd.DataFrame({"ALFA": 50.0, "BRVO": 50.0}, pd.bdate_range("2024-01-02", "2024-02-29"))
)


def test_an_index_option_that_settles_against_its_seller_costs_cash(write):
    path = write("""
        Activity/Trade Date,Activity Type,Description,Symbol,Quantity #,Price $,Amount $,Commission
        02/05/24,Sold,PUT  INDX   02/02/24  510.000,INDX,1,9,-900,0
        02/05/24,Sold,PUT  INDX   02/02/24  505.000,INDX,-1,4,400,0
        01/24/24,Bought To Open,PUT  INDX   02/02/24  505.000,INDX,1,1,-100,0
        01/24/24,Sold Short,PUT  INDX   02/02/24  510.000,INDX,-1,3,300,0
        01/15/24,Online Transfer,ACH DEPOSIT,--,,,1000,0
    """)
    result = sr.audit(path, MARKET)
    assert (result.money.value, list(result.assumptions)) == (700, [])


@pytest.mark.parametrize(
    ("action", "shares", "amount", "left"),
    [("sell", 4, -200, 10), ("sell", -4, -200, 10), ("buy", 4, 200, 2)],
)
def test_a_trade_whose_cash_denies_it_is_a_question(write, action, shares, amount, left):
    path = write(f"""
        Date,Action,Symbol,Quantity,Price,Fees & Comm,Amount
        01/15/2024,Bank Transfer,,,,,1000
        01/16/2024,buy,ALFA,10,50,,-500
        01/17/2024,sell,ALFA,-4,50,,200
        01/18/2024,{action},ALFA,{shares},50,,{amount}
    """)
    assert asked(path, MARKET)["cash the wrong way: " + action].proposal == "cancel"
    assert sr.audit(path, MARKET, accept=True).holdings["shares"].sum() == left


def test_a_fee_before_the_first_purchase_is_measured_against_the_money_to_come(write):
    path = write("""
        CurrencyPrimary,Symbol,TradeDate,Quantity,TradePrice,TradeMoney,IBCommission,Buy/Sell
        USD,EUR.USD,20240115,-100,1.1,-110,-2,SELL
        USD,ALFA,20240116,40,50,2000,0,BUY
    """)
    rates = pd.DataFrame({"EURUSD": 1.1}, MARKET.index)
    assert sr.audit(path, MARKET, rates=rates).money.time_weighted == pytest.approx(-2 / 2000)


def test_holdings_that_move_out_and_in_on_one_day_were_all_held():
    bought = deposit(0, 200), (0, "buy", "A", 1, 100), (0, "buy", "B", 2, 50)
    of_a = (9, "transfer", "A", -21), (9, "transfer", "A", 21)
    of_b = (9, "transfer", "B", -2), (9, "transfer", "B", 2)
    prices = long_market(A=100, B=50)
    assert asked(rows(*bought, *of_a, *of_b), prices)["begins in the middle"].stake == 2000
    assert sums(sr.audit(rows(*bought, *of_a, *of_b), prices, accept=True)) == (2200, 2200)
    # One holding alone can be passing through, as from a stock plan.
    assert sums(sr.audit(rows(*bought, *of_a), prices)) == (200, 200)


def test_shares_bought_under_one_ticker_and_sold_under_another_are_one_holding(write):
    path = write("""
        date,action,symbol,isin,shares,price
        2024-01-16,buy,ALFA,XS0000000017,10,50
        2024-01-23,sell,BRVO,XS0000000017,10,50
    """)
    assert sums(sr.audit(path, MARKET)) == (0, 0)
    assert "begins in the middle" in asked(
        write(path.read_text().replace("XS0000000017", "0")), MARKET
    )


def test_a_leap_is_asked_about_though_the_prices_list_their_splits():
    history = rows(deposit(0, 1000), (0, "buy", "A", 1000, 1))
    prices = long_market({(5, "B"): 2}, A=step(10, 1, 40), B=step(5, 100, 50))
    ((key, question),) = asked(history, prices).items()
    assert (key, question.proposal) == ("split of A on 2024-01-29", "split")
    assert "+3900% on 2024-01-29," in question.text
    assert sums(sr.audit(history, prices, accept=True)) == (1000, 1000)
    assert sums(answered(history, prices, {key: "real"})) == (40000, 1000)


def test_a_leap_is_no_split_if_all_the_shares_are_sold_or_the_price_was_a_slip():
    bought, listed = (deposit(0, 1000), (0, "buy", "A", 1000, 1)), {(5, "B"): 2}
    prices = long_market(listed, A=step(10, 1, 10), B=step(5, 100, 50))
    sold = rows(*bought, (20, "sell", "A", 1000, 10))
    assert sums(sr.audit(sold, prices, accept=True)) == (10000, 1000)
    slipped = long_market(listed, A=[1] * 10 + [0.01] + [1] * 29, B=step(5, 100, 50))
    assert sums(sr.audit(rows(*bought), slipped, accept=True)) == (1000, 1000)


def test_a_change_in_market_value_that_brings_shares_is_reinvested(write):
    path = write("""
        Run Date,Action,Symbol,Description,Price ($),Quantity,Amount ($)
        01/16/2024,Contributions,,ALFA FUND,,10,500
        02/16/2024,Change In Market Value,,ALFA FUND,,0,3
        02/19/2024,Change In Market Value,,ALFA FUND,,0.5,25
    """)
    transactions = sr.read_account(path).transactions
    assert transactions["shares"].sum() == 10.5
    assert transactions["amount"][transactions["kind"] == "dividend"].tolist() == [25]


@pytest.mark.parametrize("code", ["EUR", "ILS", "MXN"])
def test_the_commission_of_an_exchange_counts_in_any_base_currency(write, code):
    path = write(f"""
        Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,T. Price,Proceeds,Comm in {code}
        Trades,Data,Order,Forex,{code},USD.{code},"2024-01-16, 09:00:00",100,3,-300,-6
    """)
    transactions = sr.read_account(path).transactions
    assert transactions["amount"][transactions["currency"] == code].sum() == -306


def test_a_plans_row_of_gain_that_moves_shares_is_never_passed_over(write):
    text = """
        Date,Investment,Transaction Type,Shares/Unit,Amount ($)
        01/16/2024,ALFA FUND,Contribution,100,5000
        02/16/2024,ALFA FUND,Realized G/L,0,3
        02/19/2024,ALFA FUND,{},2,100
    """
    account = sr.read_account(write(text.format("Change In Market Value")))
    assert account.transactions["shares"].sum() == 102
    with pytest.raises(sr.OpenQuestions, match="Investment Gain/Loss"):
        sr.read_account(write(text.format("Investment Gain/Loss")))


def test_shares_from_a_reorganisation_that_no_holding_paid_for_are_no_gain():
    history = rows(deposit(0, 1000), (0, "buy", "A", 10, 100), (10, "merger", "B", 10))
    prices = long_market(A=100, B=50)
    assert asked(history, prices)["spin-off of B on 2024-01-29"].stake == 500
    assert sums(sr.audit(history, prices, accept=True)) == (1500, 1500)


def test_rates_that_do_not_lead_to_the_accounts_currency_give_way_to_its_own(write):
    path = write("""
        date,action,symbol,shares,price,price currency,amount,currency
        2024-01-15,deposit,,,,,5000,SEK
        2024-01-16,buy,ALFA,10,50,CAD,-4000,SEK
    """)
    rates = pd.DataFrame({"CADUSD": 0.75}, MARKET.index)
    assert list(asked(path, MARKET, rates=rates)) == ["no exchange rates"]
    assert sums(sr.audit(path, MARKET, rates=rates, accept=True)) == (5000, 5000)


@pytest.mark.parametrize("new_ticker", ["ALFA", "BRVO"])
def test_a_split_may_bring_a_new_isin_or_ticker_that_the_prices_list_apart(write, new_ticker):
    path = write(f"""
        date,action,symbol,isin,shares,price
        2024-01-16,buy,ALFA,XS0000000017,100,5
        2024-01-23,split,ALFA,XS0000000017,-100,
        2024-01-23,split,{new_ticker},XS0000000025,10,
    """)
    prices = pd.DataFrame({"XS0000000017": 5.0, "XS0000000025": 50.0}, MARKET.index)
    result = sr.audit(path, sr.Market.from_prices(prices))
    assert (sums(result), list(result.assumptions)) == ((500, 500), [])


def test_two_companies_that_split_on_one_day_stay_two(write):
    path = write("""
        date,action,isin,shares,price
        2024-01-16,buy,XS0000000017,100,5
        2024-01-16,buy,XS0000000025,10,100
        2024-01-23,split,XS0000000017,-90,
        2024-01-23,split,XS0000000025,10,
    """)
    shares = sr.read_account(path).transactions.groupby("asset")["shares"].sum()
    assert shares.tolist() == [10, 20]


def test_a_split_with_a_new_isin_keeps_its_ratio_where_the_asset_has_no_prices(write):
    path = write("""
        date,action,symbol,isin,shares,price
        2024-01-16,buy,GONE,XS0000000017,1000,5
        2024-01-23,split,GONE,XS0000000017,-1000,
        2024-01-23,split,GONE,XS0000000025,100,
    """)
    assert sums(sr.audit(path, MARKET, accept=True)) == (5000, 5000)


@pytest.mark.parametrize("leap", [5.6, 6.5, 7.5])
def test_a_leap_is_asked_about_though_its_ratio_is_not_round(leap):
    history = rows(deposit(0, 1000), (0, "buy", "A", 1000, 1))
    assert "split of A on 2024-01-29" in asked(
        history, long_market(jumps=None, A=step(10, 1, leap))
    )


def test_shares_too_few_to_show_in_their_parents_price_are_listed():
    history = rows(deposit(0, 10000), (0, "buy", "A", 100, 100), (10, "merger", "B", 1))
    (assumed,) = sr.audit(history, long_market(A=100, B=50)).assumptions
    assert (assumed.question.proposal, assumed.stake) == ("closes", 50)


def test_a_purchase_that_was_typed_without_its_minus_sign_is_a_purchase(write):
    path = write("""
        date,action,symbol,shares,price,amount
        2024-01-16,buy,ALFA,10,50,-500
        2024-01-17,buy,ALFA,8,50,400
    """)
    assert sr.read_account(path).transactions["amount"].tolist() == [-500, -400]


def test_an_american_ticker_finds_prices_that_end_it_with_us():
    history = rows((0, "buy", "A", 10, 100))
    assert sums(sr.audit(history, long_market(**{"A.US": step(5, 100, 110)}))) == (1100, 1000)


def test_shares_that_a_row_of_rights_pays_for_are_no_spin_off():
    history = rows(deposit(0, 1000), (10, "merger", "B", 20, None, None, -1000))
    assert sums(sr.audit(history, long_market(B=50))) == (1000, 1000)


def test_an_option_is_known_by_merrills_code(write):
    path = write("""
        date,action,symbol,shares,price,amount
        2024-01-16,sell,ALFA#B1624C500000,-3,5,1500
    """)
    assert sr.read_account(path).transactions["kind"].tolist() == ["option"]


TRADING_212 = """
    Action,Time,Ticker,No. of shares,Price / share,Total,Currency (Total)
    Deposit,2024-01-15 09:00:00,,,,1000,USD
    Market buy,2024-01-16 15:00:00,ALFA,10,50,500,USD
    Market sell,2024-01-25 15:00:00,ALFA,6,50,300,USD
    Dividend (Ordinary),2024-02-01 09:00:00,{},{},0.1,1,USD
"""


@pytest.mark.parametrize(("ticker", "stated", "opening"), [("ALFA", 30, 1000), ("BRVO", 8, 400)])
def test_the_shares_that_earned_a_dividend_show_what_was_held(write, ticker, stated, opening):
    path = write(TRADING_212.format(ticker, stated))
    assert asked(path, MARKET)["begins in the middle"].stake == opening
    assert sums(sr.audit(path, MARKET, accept=True)) == (1001 + opening, 1000 + opening)
    assert ticker in sr.read_account(path).symbols


def test_shares_that_were_sold_before_their_dividend_came_raise_no_doubt(write):
    result = sr.audit(write(TRADING_212.format("ALFA", 10)), MARKET)
    assert (sums(result), list(result.assumptions)) == ((1001, 1000), [])


def test_robinhood_states_a_dividends_shares_in_its_description(write):
    path = write("""
        Activity Date,Instrument,Description,Trans Code,Quantity,Price,Amount
        2/1/2024,ALFA,Cash Div: R/D 2024-01-26 P/D 2024-02-01 - 12.5 shares at 0.4,CDIV,,,$5.00
        1/16/2024,ALFA,Alfa,Buy,10,$50.00,($500.00)
        1/15/2024,,ACH Deposit,ACH,,,$500.00
    """)
    assert sr.audit(path, MARKET, accept=True).holdings["shares"].sum() == 12.5


def test_a_sale_that_pays_hargreaves_lansdowns_fee_is_of_the_same_fund(write):
    path = write("""
        Trade date,Reference,Description,Unit cost (p),Quantity,Value (£)
        17/01/2024,S2,Alfa Fund (GBP) Fee Sale - 2 @  500,500,2,10
        16/01/2024,B1,Alfa Fund (GBP) 100 @  500,500,100,-500
        15/01/2024,SP15012024,SIPP Contribution Claim ,n/a,n/a,500
    """)
    rows = sr.read_account(path).transactions
    assert rows["kind"].tolist() == ["deposit", "buy", "sell"]
    assert rows.groupby("asset")["shares"].sum()["Alfa Fund (GBP)"] == 98


def test_a_dividend_that_is_taken_back_shows_no_shares(write):
    undone = "    Dividend (Ordinary),2024-02-02 09:00:00,ALFA,30,0.1,-1,USD"
    assert sums(sr.audit(write(TRADING_212.format("ALFA", 30) + undone), MARKET)) == (1000, 1000)


def test_a_dividend_that_is_taken_back_and_paid_again_shows_its_shares(write):
    again = [f"    Dividend,2024-02-02 09:00:00,ALFA,30,0.1,{amount},USD\n" for amount in (-1, 1)]
    path = write(TRADING_212.format("ALFA", 30) + "".join(again))
    assert asked(path, MARKET)["begins in the middle"].stake == 1000


def test_the_owner_can_say_that_a_dividends_shares_were_sold_before(write):
    path = write(TRADING_212.format("BRVO", 8))
    assert sums(answered(path, MARKET, {"begins in the middle": "income"})) == (1001, 1000)


RENAMED = rows((0, "buy", "OLD", 37, 10), (1, "buy", "B", 5, 10), (5, "sell", "NEW", 37, 12))


def test_shares_that_are_sold_under_a_new_name_are_asked_about():
    prices = long_market(NEW=step(3, 10, 12), B=10)
    questions = asked(RENAMED, prices)
    assert {key: (x.proposal, x.stake) for key, x in questions.items()} == {
        "new name of OLD": ("renamed", 444)
    }
    assert sums(sr.audit(RENAMED, prices, accept=True)) == (50, 370 + 50 - 444)
    apart = sr.read_account(RENAMED, layout={"answers": {"new name of OLD": "apart"}})
    assert set(asked(apart, prices)) == {"no prices of OLD", "begins in the middle"}


@pytest.mark.parametrize(
    ("paid", "later"),
    [
        (10, [(5, "sell", "NEW", 36, 10)]),
        (10, [(0, "sell", "NEW", 37, 10)]),
        (20, [(5, "sell", "NEW", 37, 10)]),
        (10, [(5, "sell", "NEW", 37, 10), (20, "buy", "NEW", 37, 10)]),
    ],
)
def test_another_count_or_price_an_earlier_sale_or_a_short_is_no_new_name(paid, later):
    history = rows((1, "buy", "OLD", 37, paid), *later)
    assert "new name of OLD" not in asked(history, long_market(NEW=10))


@pytest.mark.parametrize(("deposits", "expected"), [([], (3100, 3090)), ([5000], (5010, 5000))])
def test_a_money_market_fund_counts_in_the_value_with_or_without_deposits(deposits, expected):
    history = rows(
        *(deposit(0, amount) for amount in deposits),
        (0, "buy", "A", 10, 10),
        (1, "buy", "ABCXX", 4000, 1),
        cash(2, "dividend", 10, "ABCXX"),
        (3, "sell", "ABCXX", 1000, 1),
    )
    assert sums(sr.audit(history, long_market(A=10))) == expected


@pytest.mark.parametrize(("interest", "proposal"), [(-60, "loan"), (-2, "opening")])
def test_a_usual_interest_on_margin_speaks_for_a_loan_even_in_the_middle(interest, proposal):
    days = pd.bdate_range("2024-01-15", "2024-12-31")
    history = rows(
        deposit(0, 1000),
        (1, "sell", "B", 10, 10),
        (2, "buy", "A", 200, 10),
        cash("2024-12-30", "margin interest", interest),
    )
    prices = sr.Market.from_prices(pd.DataFrame({"A": 10.0, "B": 10.0}, days))
    assert asked(history, prices)["cash below 0"].proposal == proposal


def flat(**closes):
    return sr.Market.from_prices(pd.DataFrame(closes, pd.bdate_range("2024-01-15", periods=20)))


def test_a_sale_of_a_fraction_that_a_split_makes_large_is_no_rounding(write):
    path = write("""
        date,action,symbol,shares,amount
        2024-01-15,deposit,,,100
        2024-01-16,sell,A,0.007,14
        2024-01-17,buy,A,0.03,-60
    """)
    lines = [
        f"{day:%F},A,{2000 if k < 10 else 100},{20 if k == 10 else 1}"
        for k, day in enumerate(pd.bdate_range("2024-01-15", periods=20))
    ]
    prices = write("\n".join(["date,ticker,close,split", *lines]), "prices.csv")
    with pytest.raises(sr.OpenQuestions, match=r"0\.007 shares of A"):
        sr.audit(path, sr.read_market(prices, adjusted_for="nothing"))


@pytest.mark.parametrize(("symbol", "value"), [("ALFA-USD", 300), ("ALFA", 200)])
def test_coins_that_are_sold_before_they_are_bought_came_from_a_wallet(write, symbol, value):
    path = write(f"""
        date,action,symbol,shares,amount
        2024-01-16,sell,{symbol},10,100
        2024-01-17,buy,{symbol},30,-300
    """)
    assert sr.audit(path, flat(**{symbol: 10.0}), accept=True).money.value == value


def test_the_income_of_bonds_and_cash_that_an_export_hides_is_no_return_on_the_rest(write):
    path = write("""
        Date,Action,Symbol,Description,Quantity,Price,Fees & Comm,Amount
        01/16/2024,Buy,A,ALFA,10,10,,-100
        01/22/2024,Bond Interest,123456AB7,ALFA CITY 5%27 DUE 10/01/27,,,,125
        01/31/2024,Reinvest Dividend,ALFXX,ALFA MONEY,,,,40
        01/31/2024,Reinvest Shares,ALFXX,ALFA MONEY,40,1,,-40
    """)
    money = sr.audit(path, flat(A=10.0), accept=True).money
    assert (money.gain, money.interest) == (40, 0)
    assert pd.isna(money.time_weighted)


def test_td_ameritrades_sweeps_and_wires_need_no_question(write):
    path = write("""
        DATE,DESCRIPTION,QUANTITY,SYMBOL,PRICE,COMMISSION,AMOUNT,REG FEE
        01/15/2024,THIRD PARTY,,,,,1000,
        01/15/2024,REBATE,,,,,100,
        01/16/2024,Bought 10 A @ 10,10,A,10,0,-100,
        01/17/2024,MONEY MARKET PURCHASE (MMDA1),1000,MMDA1,,,0.00,
        01/17/2024,MONEY MARKET PURCHASE,,,,,-1000,
        01/18/2024,INTRA-ACCOUNT TRANSFER,,,,,-300,
        01/18/2024,INTRA-ACCOUNT TRANSFER,,,,,300,
        01/19/2024,SHORT TERM CAPITAL GAINS (A),,A,,,2,
        01/22/2024,MONEY MARKET REDEMPTION,,,,,200,
        01/22/2024,WIRE OUTGOING,,,,,-200,
    """)
    result = sr.audit(path, flat(A=10.0))
    assert (result.money.value, result.money.net_deposits, result.assumptions) == (902, 900, ())


def test_a_list_of_short_sales_has_a_gain_but_no_rate_of_return(write):
    path = write("date,action,symbol,shares,amount\n2024-01-16,short,A,10,90")
    money = sr.audit(path, flat(A=10.0)).money
    assert (money.gain, pd.isna(money.time_weighted)) == (-10, True)
