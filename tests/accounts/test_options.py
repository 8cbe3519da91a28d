"""Options that move between accounts, get new terms, or were opened before the export."""
# ruff: noqa: E501

import pandas as pd
import pytest
from reference.small_accounts import asked, sums

import sansregret as sr

MARKET = sr.Market.from_prices(
    pd.DataFrame({"ALFA": 50.0}, pd.bdate_range("2024-01-02", "2024-02-29"))
)
CALL = "ALFA 06/21/2024 50.00 C"


@pytest.mark.parametrize(
    ("moves", "value", "paid_in"),
    [
        ([(-2, ""), (2, "")], 1000, 1000),
        ([(1, "$3.00")], 1700, 1300),
        ([(1, "")], 1100, 1100),
        ([(-2, "")], 800, 800),
    ],
)
def test_options_that_move_between_accounts_are_paid_in_or_out(write, moves, value, paid_in):
    lines = [
        "Date,Action,Symbol,Quantity,Price,Fees & Comm,Amount",
        "01/15/2024,Bank Transfer,,,,,1000",
        f"01/16/2024,Buy to Open,{CALL},2,1,,-200",
        *(f"01/18/2024,Journal,{CALL},{contracts},{price},," for contracts, price in moves),
    ]
    assert sums(sr.audit(write("\n".join(lines)), MARKET, accept=True)) == (value, paid_in)


def test_positions_with_more_contracts_than_the_transactions_leave_open_are_asked_about(write):
    path = write(f"""
        date,action,symbol,shares,amount
        2024-01-15,deposit,,,1000
        2024-01-16,buy to open,{CALL},1,-100
        2024-01-17,sell to close,{CALL},1,100
    """)
    held = write(f"date,symbol,shares,value\n2024-01-31,{CALL},20,2000", "held.csv")
    account = sr.read_account(path, positions=held)
    assert asked(account, MARKET)["options only in the positions"].stake == 2000


def schwab(write, *lines):
    first = (
        "Date,Action,Symbol,Quantity,Price,Fees & Comm,Amount",
        "01/15/2024,Bank Transfer,,,,,1000",
    )
    return write("\n".join([*first, *lines]))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("action", ["Stock Split", "Name Change", "Options Frwd Split"])
@pytest.mark.parametrize("price", ["", "$0.25"])
def test_an_option_with_new_terms_keeps_its_worth(write, sign, action, price):
    path = schwab(
        write,
        f"01/16/2024,{'Buy' if sign > 0 else 'Sell'} to Open,{CALL},2,1,,{-200 * sign}",
        f"01/18/2024,{action},{CALL},{-2 * sign},,,",
        f"01/18/2024,{action},ALFA 06/21/2024 12.50 C,{8 * sign},{price},,",
    )
    assert asked(path, MARKET)["open options"].stake == 200
    assert sr.audit(path, MARKET, accept=True).money.values.round(6).unique().tolist() == [1000]


def test_an_option_that_comes_with_no_price_is_asked_about(write):
    path = schwab(write, f"01/16/2024,Journal,{CALL},2,,,")
    assert asked(path, MARKET)["moved options"].stake is None


@pytest.mark.parametrize(
    "later", ["", "01/17/2024,Buy to Open,{0},2,1,,-200\n01/18/2024,Sell to Close,{0},2,1,,200"]
)
def test_an_option_from_before_the_export_that_leaves_is_no_short(write, later):
    call = "ALFA 01/19/2024 50.00 C"
    path = schwab(write, f"01/16/2024,Journal,{call},-2,$3.00,,", later.format(call))
    assert "options closed but never opened" in asked(path, MARKET)
    assert sums(sr.audit(path, MARKET, accept=True)) == (1000, 1000)


SOLD_TO_CLOSE = """
    Deposits & Withdrawals,Header,Currency,Settle Date,Description,Amount
    Deposits & Withdrawals,Data,USD,2024-01-02,Electronic Fund Transfer,1000
    Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,T. Price,Proceeds,Comm/Fee,Code
    Trades,Data,Order,Equity and Index Options,USD,ALFA 19JAN24 50 C,"2024-01-17, 10:00:00",-2,2.5,500,0,C
"""
MOVED_IN = """\
    Transfers,Header,Asset Category,Currency,Symbol,Date,Xfer Company,Qty,Market Value,Cash Amount
    Transfers,Data,Equity and Index Options,USD,ALFA 19JAN24 50 C,2024-01-10,--,2,100,0
"""


def test_interactive_brokers_tells_what_an_option_came_in_at_and_that_a_trade_closes_it(write):
    assert sums(sr.audit(write(SOLD_TO_CLOSE + MOVED_IN), MARKET)) == (1500, 1100)
    assert "options closed but never opened" in asked(write(SOLD_TO_CLOSE), MARKET)


def test_a_list_of_trades_in_options_has_a_gain_but_no_rate_of_return(write):
    path = write(f"""
        date,action,symbol,shares,amount
        2024-01-16,buy to open,{CALL},1,-100
        2024-01-23,sell to close,{CALL},1,160
    """)
    result = sr.audit(path, MARKET)
    assert result.money.gain == 60
    assert pd.isna([result.money.time_weighted, result.money.money_weighted]).all()


@pytest.mark.parametrize(
    ("old", "new"),
    [("ALFA 06/21/2024 {}.00 C", "BRVO 06/21/2024 {}.00 C"), ("ALFA240621P{}", "BRVO240621P{}")],
)
def test_options_that_are_renamed_on_one_day_each_keep_their_own_worth(write, old, new):
    path = schwab(
        write,
        f"01/16/2024,Buy to Open,{old.format(9)},1,,,-900",
        f"01/16/2024,Buy to Open,{old.format(80)},5,,,-50",
        f"01/18/2024,Name Change,{new.format(80)},5,,,",
        f"01/18/2024,Name Change,{old.format(9)},-1,,,",
        f"01/18/2024,Name Change,{old.format(80)},-5,,,",
        f"01/18/2024,Name Change,{new.format(9)},1,,,",
        f"01/19/2024,Sell to Close,{new.format(80)},5,,,50",
    )
    assert sums(sr.audit(path, MARKET, accept=True)) == (1000, 1000)


def test_a_derivative_with_no_expiry_and_no_price_is_asked_about(write):
    path = write("""
        date,action,symbol,asset class,shares,amount
        2024-01-15,deposit,,,,1000
        2024-01-16,merger,WARR,warrants,5,
    """)
    columns = {role: role for role in ("date", "action", "symbol", "shares", "amount")}
    account = sr.read_account(path, layout={"columns": columns | {"asset_class": "asset class"}})
    assert asked(account, MARKET)["open options"].stake is None


def test_a_written_option_that_comes_in_and_is_bought_back_needs_no_question(write):
    path = schwab(
        write, f"01/16/2024,Journal,{CALL},-2,$1.00,,", f"01/18/2024,Buy to Close,{CALL},2,3,,-600"
    )
    assert sums(sr.audit(path, MARKET)) == (400, 800)


@pytest.mark.parametrize("contracts", ["2", ""])
def test_an_option_that_is_assigned_but_was_never_opened_is_listed(write, contracts):
    path = schwab(
        write,
        f"01/19/2024,Assigned,ALFA 01/19/2024 50.00 P,{contracts},,,",
        "01/19/2024,Buy,ALFA,10,50,,-500",
    )
    result = sr.audit(path, MARKET)
    assert [each.question.key for each in result.assumptions] == ["options closed but never opened"]
    assert sums(result) == (1000, 1000)


@pytest.mark.parametrize("deposit", [0, 100])
def test_an_assigned_leg_of_a_spread_does_not_wipe_out_the_return(write, deposit):
    low, high = "ALFA 01/19/2024 30.00 C", "ALFA 01/19/2024 31.00 C"
    path = schwab(
        write,
        f"01/16/2024,Sell to Open,{low},1,1.5,,150",
        f"01/16/2024,Buy to Open,{high},1,1,,-100",
        f"01/17/2024,Assigned,{low},1,,,",
        "01/17/2024,Sell Short,ALFA,100,30,,3000",
        f"01/18/2024,Bank Transfer,,,,,{deposit}",
        f"01/19/2024,Sell to Close,{high},1,19,,1900",
        "01/19/2024,Buy,ALFA,100,50,,-5000",
    )
    money = sr.audit(path, MARKET, accept=True, price_tolerance=1).money
    assert money.values.min() < 0
    assert (money.gain, money.time_weighted) == pytest.approx((-50, -50 / (1000 + deposit)))


def test_an_open_option_does_not_move_a_loss_on_margin_past_a_deposit(write):
    closes = pd.DataFrame({"A": [50] + [30] * 19}, pd.bdate_range("2024-01-15", periods=20))
    path = schwab(
        write,
        "01/15/2024,Buy,A,40,50,,-2000",
        f"01/15/2024,Buy to Open,{CALL},1,0.05,,-5",
        "02/05/2024,Bank Transfer,,,,,1000",
    )
    result = sr.audit(path, sr.Market.from_prices(closes), accept=True)
    assert result.money.time_weighted == pytest.approx(-0.8)


def test_a_deposit_does_not_soften_a_real_fall_below_0_beside_an_option(write):
    closes = pd.DataFrame({"A": [50] + [20] * 19}, pd.bdate_range("2024-01-15", periods=20))
    path = schwab(
        write,
        "01/15/2024,Buy,A,40,50,,-2000",
        f"01/15/2024,Buy to Open,{CALL},1,0.05,,-5",
        "02/05/2024,Bank Transfer,,,,,1000",
    )
    account = sr.read_account(path, layout={"answers": {"cash below 0": "loan"}})
    result = sr.audit(account, sr.Market.from_prices(closes), accept=True)
    assert (result.money.values.min(), result.money.time_weighted) == (-200, -1)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("day", "end", "worth", "asks"),
    [
        ("2024-02-29", None, 700, False),
        ("2024-02-25", "2024-02-23", 700, False),  # a Sunday
        ("2024-01-31", None, 700, True),
        ("2024-02-29", "2024-02-28", 200, True),  # not known yet
    ],
)
def test_an_open_option_is_worth_what_the_positions_state(write, sign, day, end, worth, asks):
    side = "Buy" if sign > 0 else "Sell"
    path = schwab(write, f"01/16/2024,{side} to Open,{CALL},2,1,,{-200 * sign}")
    held = write(f"date,symbol,shares,value\n{day},{CALL},{2 * sign},{700 * sign}", "held.csv")
    result = sr.audit(sr.read_account(path, positions=held), MARKET, end=end, accept=True)
    assert result.money.gain == sign * (worth - 200)
    assert result.money.values["2024-01-30"] == 1000
    assert bool(result.assumptions) == asks


def test_each_stated_value_counts_from_its_date_though_the_option_is_sold_later(write):
    path = schwab(write, f"01/16/2024,Buy to Open,{CALL},2,1,,-200", f"02/20/2024,Sell to Close,{CALL},2,2,,400")  # fmt: skip
    held = pd.DataFrame({"symbol": CALL, "shares": 2, "value": [700, 300]})
    held["date"] = pd.to_datetime(["2024-01-31", "2024-02-15"]).tz_localize("America/New_York")
    values = sr.audit(sr.read_account(path, positions=held), MARKET).money.values
    days = ["2024-01-30", "2024-01-31", "2024-02-15", "2024-02-20"]
    assert values[days].tolist() == [1000, 1500, 1100, 1200]


def test_a_stated_value_of_0_beside_a_price_is_not_believed(write):
    path = schwab(write, f"01/16/2024,Buy to Open,{CALL},2,1,,-200")
    held = write(f"date,symbol,shares,price,value\n2024-02-29,{CALL},2,3,0", "held.csv")
    assert list(asked(sr.read_account(path, positions=held), MARKET)) == ["open options"]


def test_a_dip_that_heals_by_itself_is_not_judged_by_later_losses(write):
    closes = [50, 20, 50] + [50] * 9 + [40] * 8
    market = sr.Market.from_prices(pd.DataFrame({"A": closes}, pd.bdate_range("2024-01-15", periods=20)))  # fmt: skip
    path = schwab(
        write,
        "01/15/2024,Buy,A,40,50,,-2000",
        f"01/15/2024,Buy to Open,{CALL},1,0.05,,-5",
        "01/29/2024,Bank Transfer,,,,,9000",
        "01/29/2024,Buy,A,160,50,,-8000",
    )
    account = sr.read_account(path, layout={"answers": {"cash below 0": "loan"}})
    assert sr.audit(account, market, accept=True).money.time_weighted == pytest.approx(-0.2)


def test_an_assignment_that_is_sold_the_next_day_needs_no_opening_cash(write):
    put = "ALFA 01/19/2024 50.00 P"
    path = schwab(
        write,
        "01/16/2024,Sell,ALFA,10,50,,500",
        f"01/16/2024,Sell to Open,{put},3,1,,300",
        f"01/17/2024,Assigned,{put},3,,,",
        "01/17/2024,Buy,ALFA,300,50,,-15000",
        "01/18/2024,Sell,ALFA,300,50,,15000",
    )
    assert sums(sr.audit(path, MARKET, accept=True)) == (1800, 1500)


def test_a_cover_of_an_option_from_before_the_export_does_not_open_one(write):
    path = write(f"""
        date,action,symbol,shares,amount
        2024-01-15,deposit,,,1000
        2024-01-16,cover,{CALL},1,-100
    """)
    assert list(asked(path, MARKET)) == ["options closed but never opened"]
    assert sums(sr.audit(path, MARKET, accept=True)) == (900, 900)
