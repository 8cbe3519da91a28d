"""Corporate actions, currencies and vendors' layouts. Each piece of advice is followed."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import sansregret as sr
from sansregret import InputError, Market, read_market

nan = np.nan
DAYS = pd.bdate_range("2024-01-15", periods=4, name="Date")
# A pays 5 on the second day and splits in two on the third. An owner gains 20% on the last.
QUOTED = pd.DataFrame({"A": [100, 95, 47.5, 57], "NA": [20.0, 20, 20, 21]}, DAYS)
DIVIDENDS = pd.DataFrame({"A": [0, 5.0, 0, 0], "NA": 0.0}, DAYS)
SPLITS = pd.DataFrame({"A": [0, 0, 2.0, 0], "NA": 0.0}, DAYS)
LATER_SPLITS = pd.DataFrame({"A": [2, 2, 1, 1], "NA": 1}, DAYS)
ADJUSTED = pd.DataFrame({"A": [47.5, 47.5, 47.5, 57], "NA": QUOTED["NA"]}, DAYS)
TOTAL = np.array([[1, 1], [1, 1], [1.2, 1.05]])


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "a.csv").write_text(text)
        return read_market(tmp_path / "a.csv", **options)

    return read


def long(**fields):
    columns = {name: frame.rename_axis(columns="ticker").stack() for name, frame in fields.items()}
    return pd.DataFrame(columns).reset_index()


def yfinance(auto_adjust, actions):
    closes = {"Adj Close": ADJUSTED, "Close": QUOTED / LATER_SPLITS}
    fields = ({"Close": ADJUSTED} if auto_adjust else closes) | {"Volume": QUOTED * 0 + 10}
    if actions:
        fields |= {"Dividends": DIVIDENDS / LATER_SPLITS, "Stock Splits": SPLITS}
    return pd.concat(fields, axis=1, names=["Price", "Ticker"])


@pytest.mark.parametrize("adjusted", [{}, {"adj_close": ADJUSTED}])
def test_dividends_and_splits_count_once(read, adjusted):
    frame = long(close=QUOTED, dividends=DIVIDENDS, splits=SPLITS, **adjusted)
    for market in read(frame[::-1].to_csv(index=False)), Market.from_prices(frame):
        market = market.select(["A", "NA"])
        assert market.relatives == pytest.approx(TOTAL)
        assert np.array_equal(market.quoted, QUOTED)
        assert np.array_equal(market.dividends, DIVIDENDS)
        assert market.splits[:, 0].tolist() == [1, 1, 2, 1]
        assert market.adjusted is bool(adjusted)
        assert not market.jumps


def test_actions_follow_a_market_into_longer_periods():
    market = Market.from_prices(long(close=QUOTED, dividends=DIVIDENDS, splits=SPLITS))
    coarse = market.with_cash().at([0, 3])
    assert coarse.splits.tolist() == [[1, 1, 1], [2, 1, 1]]
    assert coarse.dividends.tolist() == [[0, 0, 0], [2.5, 0, 0]]
    assert market.between(2).splits[:, 0].tolist() == [2, 1]


def test_actions_in_a_halt_count_when_the_price_returns():
    halted = QUOTED.mask(np.isin(np.arange(8).reshape(4, 2), [2, 4]))
    frame = long(close=QUOTED, dividends=DIVIDENDS, splits=SPLITS)
    market = Market.from_prices(frame.assign(close=halted.to_numpy().ravel()))
    assert market.relatives[:, 0] == pytest.approx([1, 1, (2 * 57 + 5) / 100])


@pytest.mark.parametrize("auto_adjust", [True, False])
@pytest.mark.parametrize("actions", [True, False])
@pytest.mark.parametrize("form", ["frame", "csv", "xlsx", "parquet", "by ticker", "one ticker"])
def test_yfinance_in_all_its_forms(tmp_path, auto_adjust, actions, form):
    frame, assets = yfinance(auto_adjust, actions), ["A", "NA"]
    if form == "by ticker":
        frame = frame.swaplevel(axis=1).sort_index(axis=1)
    elif form == "one ticker":
        frame, assets = frame.xs("NA", axis=1, level=1, drop_level=False), ["NA"]
    path = tmp_path / f"a.{form if form in ('xlsx', 'parquet') else 'csv'}"
    {"xlsx": frame.to_excel, "parquet": frame.to_parquet}.get(form, frame.to_csv)(path)
    market = Market.from_prices(frame) if form == "frame" else read_market(path)
    assert market.assets == tuple(assets)
    assert market.relatives == pytest.approx(TOTAL[:, -len(assets) :])
    assert market.adjusted
    assert (market.quoted is None) == auto_adjust
    if actions and not auto_adjust:
        assert np.array_equal(market.quoted, QUOTED[assets])
        assert np.array_equal(market.dividends, DIVIDENDS[assets])


def test_the_history_of_one_ticker_is_adjusted_already(read):
    history = yfinance(True, True).xs("A", axis=1, level=1).tz_localize("America/New_York")
    assert read(history.to_csv()).relatives == pytest.approx(TOTAL[:, :1])


def test_the_close_beside_an_adjusted_one_earns_its_dividends():
    market = Market.from_prices(yfinance(False, True), column="Close")
    assert market.relatives == pytest.approx(TOTAL)


@pytest.mark.parametrize(
    ("closes", "cure"), [(ADJUSTED, "both"), (QUOTED / LATER_SPLITS, "splits")]
)
def test_closes_that_do_not_fall_at_a_split_are_refused_with_the_cure(read, closes, cure):
    text = long(close=closes, dividends=DIVIDENDS / LATER_SPLITS, stock_splits=SPLITS).to_csv()
    with pytest.raises(InputError, match=f'adjusted_for="{cure}"'):
        read(text)
    assert read(text, adjusted_for=cure).relatives == pytest.approx(TOTAL)


@pytest.mark.parametrize("ratio", [1.5, 2, 9.4, 0.1])
def test_a_possible_split_is_noted_while_it_is_in_the_market(ratio):
    market = Market.from_prices(pd.DataFrame({"A": [90, 90, 90, 90 / ratio], "B": 5.0}, DAYS))
    assert re.match(r"A moves by .* at 2024-01-18.* unadjusted split", market.notes[0])
    assert market.resample(3).select("A").notes == market.notes
    assert "notes" in repr(market)
    assert market.select("B").notes == market.between(end=2).notes == ()


CRSP = """DATE,PERMNO,TICKER,PRC,RET,DLRET
20240131,10001,OLD,100,C,
20240229,10001,OLD,-110,0.10,
20240328,10001,NEW,56.1,0.02,
20240131,10002,END,20,0.01,
20240229,10002,END,20,0,
20240328,10002,,,B,-0.9
20240131,10003,GAP,50,0,
20240229,10003,GAP,0,-99.0,
20240328,10003,GAP,10,-66,S
"""


@pytest.mark.parametrize("kind", [None, "returns"])
def test_crsp(read, kind):
    market = read(CRSP, kind=kind).between("2024-01-31")
    assert market.assets == ("NEW", "END", "GAP")
    assert market.relatives == pytest.approx(np.array([[1.1, 1, 1], [1.02, 0.1, 0.2]]))
    assert market.listed[-1].tolist() == [True, False, True]
    assert market.tradable[1].tolist() == [True, True, False]
    assert market.quoted[:, 0].tolist() == [100, 110, 56.1]
    assert market.select(["OLD", "10002"]).assets == ("NEW", "END")
    assert sr.backtest("bah", market).final_wealth == pytest.approx((1.122 + 0.1 + 0.2) / 3)


def test_crsp_in_yearly_files_and_in_its_newer_format(tmp_path):
    heading = "PERMNO,SecInfoStartDt,Ticker,DlyCalDt,DlyRet\n"
    (tmp_path / "2023.csv").write_text(
        heading + "1,2001-01-02,X,2023-12-29,0.1\n2,2001-01-02,Y,2023-12-29,0\n"
    )
    (tmp_path / "2024.csv").write_text(
        heading + "1,2001-01-02,Y,2024-01-02,0.2\n2,2001-01-02,Y,2024-01-02,-1\n"
    )
    market = read_market(tmp_path)
    assert market.assets == ("Y 1", "Y 2")
    assert market.relatives == pytest.approx(np.array([[1.1, 1], [1.2, 0]]))


def test_binance_months_are_joined(tmp_path):
    def bar(day, close, unit):
        opening = int(pd.Timestamp(day).timestamp()) * unit
        return f"{opening},1.0,2.0,0.5,{close},500.0,{opening + 86400 * unit - 1},9.0,9,2.0,2.0,0\n"

    heading = "open_time,open,high,low,close,volume,close_time,quote_volume,count,"
    heading += "taker_buy_volume,taker_buy_quote_volume,ignore\n"
    (tmp_path / "BTCUSDT-1d-2024-12.csv").write_text(bar("2024-12-31", 100.0, 10**3))
    (tmp_path / "BTCUSDT-1d-2025-01.csv").write_text(bar("2025-01-01", 110.0, 10**6))
    (tmp_path / "ETHUSDT-1d-2025-01-01.csv").write_text(heading + bar("2025-01-01", 5.0, 10**3))
    market = read_market(tmp_path)
    assert market.assets == ("BTCUSDT", "ETHUSDT")
    assert list(market.dates.astype(str)) == ["2024-12-31", "2025-01-01"]
    assert market.relatives.tolist() == [[1.1, 1]]
    assert market.features["volume"][-1].tolist() == [500, 500]


def test_adjusted_prices_of_two_downloads_are_not_spliced(tmp_path):
    long(adj_close=ADJUSTED[:2]).to_csv(tmp_path / "a.csv")
    long(adj_close=ADJUSTED[2:]).to_csv(tmp_path / "b.csv")
    with pytest.raises(InputError, match="do not fit together"):
        read_market(tmp_path)


def test_a_name_is_not_a_missing_value(read):
    table = ",NA,Oil\n192607,1.5,2\n192608,3,4\n"
    market = read(f"Monthly\n{table}\nAnnual\n,NA,Oil\n1927,5,6\n", kind="percent")
    assert (market.assets, market.n_periods) == (("NA", "Oil"), 2)


def test_a_column_named_close_among_tickers(read):
    frame = pd.DataFrame(np.arange(20.0, 36).reshape(4, 4), DAYS, ["AAPL", "MSFT", "CLOSE", "GE"])
    assert Market.from_prices(frame).assets == tuple(frame)
    with pytest.raises(InputError, match=r'column="CLOSE".*rename'):
        read(frame.to_csv())
    assert np.array_equal(read(frame.to_csv(), column="CLOSE").prices, frame[["CLOSE"]])
    assert read(frame.rename(columns={"CLOSE": "CLOSE1"}).to_csv()).n_assets == 4


def test_an_exact_copy_of_a_column_counts_once(read):
    assert read(",X1,X2,X1\n31.Jan.24,5,6,5\n29.Feb.24,6,7,6\n").assets == ("X1", "X2")
    with pytest.raises(InputError, match="2 columns named X1"):
        read(",X1,X2,X1\n31.Jan.24,5,6,5\n29.Feb.24,6,7,7\n")


@pytest.mark.parametrize(
    "retype",
    [
        lambda frame: frame.astype(object),
        lambda frame: frame.astype(pd.SparseDtype(float)),
        lambda frame: frame.map(lambda price: Decimal(str(price))),
        lambda frame: frame.astype(pd.ArrowDtype(pa.decimal128(9, 3))),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: pa.Table.from_pandas(frame.reset_index()),
        lambda frame: pytest.importorskip("polars").from_pandas(frame.reset_index()),
        lambda frame: pytest.importorskip("polars").from_pandas(long(close=frame)),
    ],
)
def test_typed_numbers_are_numbers(retype):
    frame = pd.DataFrame({"A": [1.125, 1.375, nan, 1.625], "B": [2.125] * 4}, DAYS)
    market = Market.from_prices(retype(frame))
    assert market.assets == ("A", "B")
    assert market.dates.equals(DAYS)
    assert np.array_equal(market.prices, frame, equal_nan=True)


TWO_CURRENCIES = """date,ticker,close,currency
2024-01-15,ALFA,100,USD
2024-01-15,BRVO,5000,GBp
2024-02-15,ALFA,110,USD
2024-02-15,BRVO,5000,GBp
"""


@pytest.mark.parametrize(
    "rates",
    [
        "date,GBPUSD\n2024-01-12,1.25\n2024-02-15,1.6\n2024-02-16,9\n",
        "date;usd/gbp\n15.01.2024;0,8\n15.02.2024;0,625\n",
        "Date,USD,CYP,GBP,\n2024-02-15,1.2,N/A,0.75,\n2024-01-15,1.0,N/A,0.8,\n",
        "date,pair,rate\n2024-01-15,GBPUSD=X,1.25\n2024-02-15,GBPUSD=X,1.6\n",
    ],
)
def test_currencies_are_converted_or_refused(read, tmp_path, rates):
    with pytest.raises(InputError, match=r"GBX \(BRVO\).*`rates`.*GBPUSD"):
        read(TWO_CURRENCIES)
    (tmp_path / "rates.csv").write_text(rates)
    market = read(TWO_CURRENCIES, rates=tmp_path / "rates.csv")
    assert market.prices == pytest.approx(np.array([[100, 62.5], [110, 80]]))
    assert market.relatives == pytest.approx(np.array([[1.1, 1.28]]))
    assert "GBX are converted to USD" in market.notes[-1]
    in_pounds = read(TWO_CURRENCIES, currency="gbp", rates=tmp_path / "rates.csv")
    assert in_pounds.prices == pytest.approx(market.in_currency("GBP").prices)
    assert in_pounds.prices[0] == pytest.approx([80, 50])


@pytest.mark.parametrize(
    "text",
    [
        "Date,A,B\n,USD,EUR\n2024-01-15,5,6\n2024-01-16,5,6\n",
        "Date,A,B\n2024-01-15,$5,€6\n2024-01-16,$5,€6\n",
    ],
)
def test_a_wide_table_can_show_its_currencies(read, text):
    with pytest.raises(InputError, match="from EUR to USD"):
        read(text)
    assert read(text, currency="local").currencies == ("USD", "EUR")


@pytest.mark.parametrize(
    ("rates", "message"),
    [
        ({"date": ["2024-01-16"], "GBPUSD": [1.25]}, "no GBPUSD rate for 2024-01-15"),
        ({"date": ["2023-11-01"], "GBPUSD": [1.25]}, "no GBPUSD rate for 2024-02-15"),
        ({"date": ["2024-01-15"], "GBP": [1.25]}, "'GBP' is not a pair"),
        ({"GBPUSD": [1.25]}, "no dates"),
    ],
)
def test_rates_are_never_guessed(read, rates, message):
    with pytest.raises(InputError, match=message):
        read(TWO_CURRENCIES, rates=rates)


def test_a_halted_position_takes_the_currency_s_move_when_its_price_returns():
    frame = pd.DataFrame({"close": [10, nan, nan, 20], "currency": "EUR"}, DAYS)
    rates = pd.DataFrame({"EURUSD": [1, 2, 3, 4.0]}, DAYS)
    market = Market.from_prices(frame, currency="USD", rates=rates)
    assert market.relatives[:, 0].tolist() == [1, 1, 8]
    sold = Market.from_prices(frame, currency="USD", rates=rates, max_gap=1)
    assert (sold.relatives.prod(), sold.missed.prod()) == (1, 8)
    with pytest.raises(InputError, match="not known"):
        Market.from_prices(frame["close"], currency="USD", rates=rates)


def test_closes_that_belie_their_layout_are_refused_with_the_cure(read):
    text = "Date,Close,Dividends,Stock Splits\n2024-01-15,100,0,0\n2024-02-15,95,5,0\n"
    with pytest.raises(InputError, match=r'falls by the dividends.*adjusted_for="nothing"'):
        read(text)
    assert read(text, adjusted_for="nothing").relatives == pytest.approx(1)

    days = pd.bdate_range("2020", periods=1300)
    closes = 50 * np.exp(np.random.default_rng(0).normal(0, 0.005, len(days)).cumsum())
    paid = np.where(np.arange(len(days)) % 63 == 9, 0.01 * closes, 0)
    renamed = pd.DataFrame({"close": closes, "dividends": paid, "stock_splits": 0}, days).to_csv()
    with pytest.raises(InputError, match="does not fall by the dividends"):
        read(renamed)
    assert read(renamed, adjusted_for="both").relatives.prod() == pytest.approx(
        closes[-1] / closes[0]
    )


def test_bars_without_a_heading_are_not_taken_for_assets(read):
    text = "1704067200,100,103,99,102,500\n1704153600,102,106,101,105,900\n"
    with pytest.raises(InputError, match="like date,open,high,low,close,volume"):
        read(text)
    assert read("date,open,high,low,close,volume\n" + text).prices.tolist() == [[102], [105]]


def test_an_adjusted_close_that_some_assets_lack(read):
    frame = yfinance(True, False)
    frame["Adj Close", "GONE"] = frame["Close", "GONE"] = nan
    market = read(frame.to_csv())
    assert market.relatives[:, :2] == pytest.approx(TOTAL)
    assert "Never traded, for want of any value: GONE." in market.notes
    text = yfinance(False, True).drop(columns=("Adj Close", "A")).to_csv()
    with pytest.raises(InputError, match=r'no Adj Close for A.*column="Close"'):
        read(text)
    assert read(text, column="Close").relatives == pytest.approx(TOTAL)


@pytest.mark.parametrize("names", ["LOW OPEN NAV CLOSE GE", "LOW OPEN HIGH GE", "Value Vol Size"])
def test_a_frame_s_columns_are_what_they_say(names):
    assert Market.from_prices(pd.DataFrame(1.0, DAYS, names.split())).assets == tuple(names.split())


def test_two_levels_of_headings_flattened_by_pandas(read):
    frame = yfinance(False, False)
    market = read(frame.set_axis(frame.columns.map(str), axis=1).to_csv())
    assert market.assets == ("A", "NA")
    assert market.relatives == pytest.approx(TOTAL)


def test_figures_in_the_wrong_unit_are_refused(read):
    with pytest.raises(InputError, match="dividend has % signs"):
        read("date,close,dividend\n2024-01-02,10,2%\n2024-01-03,10,2%\n")
    with pytest.raises(InputError, match='kind="returns"'):
        read(CRSP, kind="percent")


def test_plain_closes_count_as_quoted_beside_a_file_with_dividends(tmp_path):
    (tmp_path / "full.csv").write_text(
        "date,ticker,close,dividends,splits\n2024-01-02,A,50,0,1\n2024-01-03,A,51,0,1\n"
    )
    (tmp_path / "plain.csv").write_text("date,B\n2024-01-02,20\n2024-01-03,21\n")
    market = sr.read_market([tmp_path / "full.csv", tmp_path / "plain.csv"])
    assert market.quoted.tolist() == [[50, 20], [51, 21]]


@pytest.mark.parametrize(
    "text",
    [
        "code,day,px\n7203,2024-01-15,10\n7203,2024-01-16,11\n",
        "gvkey,datadate,px\n1690,20240115,10\n1690,20240116,11\n",
        "S_INFO_WINDCODE,TRADE_DT,S_DQ_CLOSE\nA.SH,20240116,11\nA.SH,20240115,10\n",
        "A,when\n11,20240116\n10,20240115\n",
        "Date,Time,A\n2024-01-31,1600,10\n2024-02-01,1300,11\n",
        "Date,Year,Month,Week,Weekday,A\n2024-01-31,2024,1,5,3,10\n2024-02-01,2024,2,5,4,11\n",
        "Date,DAY\n2024-01-15,10\n2024-01-16,11\n",
        "Stkcd,Trddt,Opnprc,Clsprc\n000001,2024-01-15,9,10\n000001,2024-01-16,9,11\n",
        "Stkcd,Trddt,Clsprc,Adjprcwd\n1,2024-01-15,9,10\n1,2024-01-16,9,11\n",
        "Date,Code,Close,Volume,AdjustmentClose\n2024-01-15,72030,20,5,10\n2024-01-16,72030,11,5,11\n",
    ],
)
def test_codes_and_dates_in_digits_are_no_assets(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    market = sr.read_market(tmp_path / "a.csv")
    assert market.dates is not None
    assert market.relatives.tolist() == [[1.1]]


def test_a_key_for_each_row_does_not_name_the_assets(tmp_path):
    rows = [f"r{day}{name},2024-01-{day},{name},{day}" for day in (20, 22) for name in "AB"]
    (tmp_path / "a.csv").write_text("\n".join(["key,date,firm,close", *rows]))
    assert sr.read_market(tmp_path / "a.csv").assets == ("A", "B")


def test_a_bid_beside_an_ask_is_asked_about(tmp_path):
    (tmp_path / "a.csv").write_text("Date,Bid,Ask\n2024-01-15,10,10.1\n2024-01-16,11,11.1\n")
    with pytest.raises(sr.InputError, match='column="Bid"'):
        sr.read_market(tmp_path / "a.csv")
    assert sr.read_market(tmp_path / "a.csv", column="Bid").relatives.tolist() == [[1.1]]


@pytest.mark.parametrize("shares", [1 / 3, 1 / 1.5])
def test_a_spin_off_with_a_reverse_split_keeps_compustat_s_factor(read, shares):
    market = read(
        f"datadate,tic,prccd,ajexdi,trfd\n20240612,A,30,{shares},1\n20240613,A,30,{shares},1.01\n"
        f"20240614,A,{20 / shares},1,1.515\n"
    )
    assert market.relatives[:, 0] == pytest.approx([1.01, 1])


def test_closes_that_hold_their_factor_already_are_said_to_and_can_be_overruled(read):
    text = "date,close,adj_factor\n20240613,10,1\n20240614,10,2\n"
    market = read(text)
    assert market.relatives.tolist() == [[1]]
    assert market.adjusted
    assert "close taken as adjusted" in market.notes[0]
    assert read(text, adjusted_for="nothing").relatives.tolist() == [[2]]


@pytest.mark.parametrize("heading", ["后复权价", "close_qfq", "Cierre ajustado", "Adj Close Price"])
def test_an_adjusted_close_under_an_unknown_heading_is_asked_about(read, heading):
    text = f"date,close,volume,{heading}\n2024-06-13,10,5,20\n2024-06-14,9,5,21\n"
    with pytest.raises(InputError, match=f'has {heading} beside close.*column="close"'):
        read(text)
    assert read(text, column=heading).relatives[0, 0] == pytest.approx(1.05)
    assert read(text, column="close").relatives[0, 0] == pytest.approx(0.9)


@pytest.mark.parametrize("heading", ["Adj Close", "adj close", "ADJ CLOSE", "adj_close"])
def test_yahoo_s_older_layout_is_asked_about_its_currencies_too(read, heading):
    text = (
        f",{heading},{heading},Close,Close\n,ALFA,BRVO.DE,ALFA,BRVO.DE\nDate,,,,\n"
        "2024-06-13,10,20,10,20\n2024-06-14,11,21,11,21\n"
    )
    with pytest.raises(InputError, match="different currencies"):
        read(text)
    assert read(text, currency="local").relatives[0] == pytest.approx([1.1, 1.05])
    assert read(text.replace("BRVO.DE", "BRVO.B")).relatives[0] == pytest.approx([1.1, 1.05])


@pytest.mark.parametrize("above", ["", ",Adj Close,Adj Close\n"])
@pytest.mark.parametrize("names", ["ALFA,BRVO.DE", "alfa.us,brvo.l", "ALFA3.SA,1234.HK"])
def test_tickers_of_several_currencies_are_asked_about_in_any_table(read, above, names):
    text = f"{above}Date,{names}\n2024-06-13,10,20\n2024-06-14,11,21\n"
    with pytest.raises(InputError, match="different currencies"):
        read(text)
    assert read(text, currency="local").relatives[0] == pytest.approx([1.1, 1.05])


@pytest.mark.parametrize(
    "names",
    [
        "Mkt.RF,SMB",
        "ALFA.DE,BRVO.MU",
        "ALFA.DE,cash",
        "ALFA.PA,Bonds",
        "Stock.A,Stock.F",
        "A.O,B.N",
    ],
)
def test_a_dot_in_a_name_is_no_second_currency(read, names):
    market = read(f"Date,{names}\n2024-06-13,10,20\n2024-06-14,11,21\n")
    assert market.relatives[0] == pytest.approx([1.1, 1.05])
