"""Layouts that were first met in real files, written again here with made-up numbers."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from typer.testing import CliRunner

from sansregret import InputError, Market, read_market
from sansregret.cli import commands
from sansregret.market.readers.side_files import rates_in
from sansregret.tables import read_table


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.csv", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_market(tmp_path / name, **options)

    return read


def growth(market):
    return dict(zip(market.assets, market.relatives.prod(axis=0).round(6), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "Date,A,Date,B\n2020-01-17,10,2020-01-17,100\n2020-01-20,10,2020-01-21,110\n2020-01-21,9,,\n",
        "A,,,B,\nDate,PX_LAST,,Date,PX_LAST\n1/17/2020,10,,1/17/2020,100\n"
        "1/20/2020,10,,1/21/2020,110\n1/21/2020,9,,,\n",
        ",A,,B\n2020-01-17,10,2020-01-17,100\n2020-01-20,10,2020-01-21,110\n2020-01-21,9,,\n",
        "Date;A;Date.1;B\n43847;10;43847;100\n43850;10;43851;110\n43851;9;;\n",
        "A Date,A,B Date,B\n43847,10,43847,100\n43850,10,43851,110\n43851,9,,\n",
        "date,A,,B\n20200117,10,20200117,100\n20200120,10,20200121,110\n20200121,9,,\n",
        "A,A day,B,B day\n10,2020-01-17,100,2020-01-17\n"
        "10,2020-01-20,110,2020-01-21\n9,2020-01-21,,\n",
    ],
)
def test_each_asset_keeps_its_own_dates(read, text):
    market = read(text)
    assert market.assets == ("A", "B")
    assert "PX_LAST" in text or read(text, column="b").assets == ("B",)
    assert list(market.dates.day) == [17, 20, 21]
    assert np.array_equal(market.prices, [[10, 100], [10, np.nan], [9, 110]], equal_nan=True)


def test_a_block_keeps_dates_that_are_a_copy_of_another_s(read):
    market = read(
        "Date,A,Date,B,Date,C\n2020-01-17,1,2020-01-16,2,2020-01-17,5\n"
        "2020-01-20,1,2020-01-17,2,2020-01-20,6\n"
    )
    assert np.array_equal(market.prices[:, 2], [np.nan, 5, 6], equal_nan=True)


@pytest.mark.parametrize(
    ("heading", "left", "names"),
    [
        ("", ",", ["a 1", "a 2"]),
        ("", "A US Equity,B Index", ["A US Equity", "B Index"]),
        (",A US Equity,,,B Index,\n,Date,PX_LAST,,Date,PX_LAST\n", ",", ["A US Equity", "B Index"]),
        (",Date,PX_LAST,,Dates,B\n", ",", ["a 1", "B"]),
    ],
)
def test_blocks_of_two_lengths_are_named(read, heading, left, names):
    first = "{},2020-01-17,10,{},2020-01-16,100\n".format(*left.split(","))
    market = read(f"{heading}{first},2020-01-20,9,,2020-01-17,105\n,,,,2020-01-20,110\n")
    assert growth(market) == dict(zip(names, [0.9, 1.1], strict=True))


def test_a_block_without_prices_does_not_date_the_next(read):
    market = read("Date,A,Date,B\n2020-01-16,#N/A,2020-01-20,5\n2020-01-17,#N/A,2020-01-21,6\n")
    assert (growth(market), list(market.dates.day)) == ({"B": 1.2}, [20, 21])


def test_a_whole_heading_names_one_asset_s_field(read):
    text = (
        "Date,(R2) Close,(R2) Dividends,(L1) Close,(L1) Dividends\n"
        "2020-01-13,10,0,5,0\n2020-01-14,9,1,6,0\n"
    )
    assert growth(read(text, column="(r2) close")) == {"(R2)": 1}


def test_a_total_return_that_is_passed_over_is_named(read):
    text = "Date,PX_LAST,PX_VOLUME,Total Return\n2020-01-13,10,5,50\n2020-01-14,10,6,55\n"
    assert "Total Return was not read" in read(text).notes[1]
    market = read(text, column="Total Return")
    assert (growth(market), market.adjusted, len(market.notes)) == ({"a": 1.1}, True, 1)
    text = "Date,SPX,Dividend\n2020-01-13,10,0\n2020-01-14,9,1\n"
    assert "Dividend was not read" in read(text, column="SPX").notes[1]
    assert growth(read(text.replace("SPX", "close"))) == {"a": 1}


def test_a_yearly_rate_of_dividends_on_each_row_is_asked_about(read):
    text = "Date,Price,Dividend,CAPE,GS10\n" + "".join(
        f"2020-0{k},100,3,9,2\n" for k in range(1, 7)
    )
    with pytest.raises(InputError, match=r'36% of the price.*`adjusted_for="nothing"`'):
        read(text, column="Price")
    assert growth(read(text, column="Price", adjusted_for="nothing")) == {"a": 1.159274}
    assert growth(read(text.replace(",3,", ",0.25,"), column="Price")) == {"a": 1.012563}


@pytest.mark.parametrize(
    ("heading", "rows", "last"),
    [
        ("Year,Month", ("2020,9", "2020,10"), "2020-10-31"),
        ("Year,Month", ("2020.0,9.0", "2020.0,10.0"), "2020-10-31"),
        ("Month,Year", ("Dec,2019", "Jan,2020"), "2020-01-31"),
        ("year,month,day", ("2020,1,9", "2020,1,10"), "2020-01-10"),
    ],
)
def test_dates_in_parts(read, heading, rows, last):
    market = read(f"{heading},A\n{rows[1]},11\n{rows[0]},10\n")
    assert (growth(market), market.dates[-1]) == ({"A": 1.1}, pd.Timestamp(last))


def test_a_file_in_gbk_is_told_to_be_saved_as_utf_8(read, tmp_path):
    text = "日期,股票代码,收盘价,前收盘,涨跌额\n"
    text += "2024-06-13,'000001,10,10,0\n2024-06-14,'000001,4,5,-1\n"
    (tmp_path / "a.csv").write_text(text, encoding="gbk")
    with pytest.raises(InputError, match=r"^\S+ is not UTF-8.*GBK, save it as CSV UTF-8"):
        read_market(tmp_path / "a.csv")
    assert "is not UTF-8" in read_table(tmp_path / "a.csv").notes[0]
    assert growth(read(text, column="收盘价")) == {"000001": 0.8}


def test_a_frame_s_assets_keep_their_own_dates():
    text = "Date,A,Date,B\n2020-01-17,10,2020-01-17,100\n2020-01-20,10,2020-01-21,110\n"
    assert Market.from_prices(pd.read_csv(io.StringIO(text))).tradable[:, 1].tolist() == [1, 0, 1]


@pytest.mark.parametrize("first", ["NAV", "Fund", "Value"])
def test_an_asset_s_name_does_not_hide_its_own_dates(read, first):
    rows = "2020-01-17,10,2020-01-17,100\n2020-01-20,10,2020-01-21,110\n"
    rows += "".join(f"#N/A,#N/A,2020-01-{day},110\n" for day in (22, 23, 24))
    market = read(f"Date,{first},Date.1,B\n{rows}")
    assert market.tradable[:3].tolist() == [[1, 1], [1, 0], [0, 1]]


def test_a_row_of_units_is_no_sign_of_an_account(read):
    with pytest.raises(InputError, match="'1x2' is not a number"):
        read("Units,Index,Index\nDate,A,B\n2020-01-13,10,5\n2020-01-14,1x2,5\n2020-01-15,9,5\n")


def test_yahoo_s_tickers_in_several_currencies_are_asked_about(read, tmp_path):
    def text(other):
        return f"Price,Close,Close\nTicker,SAP.DE,{other}\n2020-01-13,10,20\n2020-01-14,11,18\n"

    assert read(text("MC.PA")).n_assets == read(text("^GDAXI")).n_assets == 2
    with pytest.raises(InputError, match=r'SAP.DE, AAPL.*`currency="local"`'):
        read(text("AAPL"))
    assert growth(read(text("AAPL"), currency="local")) == {"SAP.DE": 1.1, "AAPL": 0.9}
    command = ["compare", str(tmp_path / "a.csv"), "-s", "bah"]
    assert CliRunner().invoke(commands, command).exit_code
    for way_on in ["--currency", "local"], ["--assets", "AAPL"]:
        assert not CliRunner().invoke(commands, command + way_on).exit_code


TUSHARE = (
    "ts_code,trade_date,close,pre_close,vol{}\n1.SZ,20240614,9,9,5{}\n1.SZ,20240613,{},8,5{}\n"
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Date,PX_LAST,PX_VOLUME\n2020-01-13,80,100\n2020-01-14,88,130\n", {"a": 1.1}),
        (
            "Start Date,1/13/2020,,,\nEnd Date,1/14/2020,,,\n,,,,\n,A,,B,\n"
            ",Last Price,Volume,Last Price,Volume\nDates,PX_LAST,PX_VOLUME,PX_LAST,PX_VOLUME\n"
            "1/13/2020,10,5,20,6\n1/14/2020,11,7,18,8\n",
            {"A": 1.1, "B": 0.9},
        ),
        (
            "日期,股票代码,开盘,收盘,最高,最低,成交量,涨跌幅\n"
            "2020-01-13,000001,10,10,10,10,10,0.5\n2020-01-14,000001,10,9,10,9,13,-10\n",
            {"000001": 0.9},
        ),
        (TUSHARE.format(",adj_factor", ",10", 10, ",9"), {"1.SZ": 1}),
        (TUSHARE.format(",adj_factor", ",10", 9, ",9"), {"1.SZ": 1}),
        (TUSHARE.format("", "", 10, ""), {"1.SZ": 1}),
        ("trade_date,close,pre_close\n20240613,10,10\n20240614,9,9\n", {"a": 1}),
        ("日期,收盘价,前收盘\n2024-06-13,10,10\n2024-06-14,5.5,5\n", {"a": 1.1}),
        (
            "日期,股票代码,收盘价,前收盘\n2024-06-12,7,10,9\n2024-06-13,7,0,10\n2024-06-14,7,5.5,5\n",
            {"7": 1.1},
        ),
        ("日期,收盘,开盘,高,低\n2024-06-13,10,9,12,8\n2024-06-14,11,9,12,8\n", {"a": 1.1}),
        ("date,close,splits,adj_factor\n20240613,10,0,1\n20240614,5,2,2\n", {"a": 1}),
        ("date,close,splits,trfd\n20240613,10,0,1\n20240614,5,2,1.1\n", {"a": 1.1}),
        ("date,close,dividends\n20240613,10,0\n20240614,9,\n20240614,9,0\n", {"a": 0.9}),
        ("date,A,B\n20240613,10,10\n20240614,9,11\nN/A\n", {"A": 0.9, "B": 1.1}),
        ("date,A,B\n2024-06-13,10,10\n2024-06-14,9,11\n#N/A,#N/A,#N/A\n", {"A": 0.9, "B": 1.1}),
        (
            "gvkey,iid,datadate,tic,ajexdi,prccd,trfd\n001690,01,20200828,A,4,400,2\n"
            "001690,01,20200831,A,1,101,2\n1214,01,20200828,B,1,200,1\n1214,01,20200831,B,1,100,1.5\n",
            {"A": 1.01, "B": 0.75},
        ),
        (
            "Date,P,D,E,CPI,Price\n2020.09,100,12,5,9,7\n2020.1,100,12,5,9,8\n2020.11,100,24,5,9,9\n",
            {"a": 1.01 * 1.02},
        ),
        (
            "Date,A.Open,A.High,A.Low,A.Close,dn,mavg\n"
            "2020-01-13,1,3,1,2,7,8\n2020-01-14,1,3,1,3,9,9\n",
            {"A": 1.5},
        ),
        (
            "Price,Close,Close\nTicker,0700,6758.T\nDate,,\n2020-01-13,10,20\n2020-01-14,11,18\n",
            {"0700": 1.1, "6758.T": 0.9},
        ),
        (
            "Title\n,6758 ,0700\n20200113,10,20\n20200114,11,18\n"
            "\nMore\n,6758 ,0700\n20200113,1,1\n",
            {"6758": 1.1, "0700": 0.9},
        ),
        (
            "Year,Month,Price,Dividend,Earnings,CPI\n2020,9,100,12,5,9\n2020,10,100,12,5,9\n",
            {"a": 1.01},
        ),
        ("CPI,Earnings,Dividend,Price,Date\n9,5,12,100,2020.09\n9,5,12,100,2020.1\n", {"a": 1.01}),
        ("date,s&p500,dividend,earnings,cpi\n2019,100,3,5,9\n2020,100,3,5,9\n", {"a": 1.03}),
        (
            ",A,,,B,,\nDate,LAST_PRICE,PE,EPS,LAST_PRICE,PE,EPS\n"
            "2020-01-13,10,1,1,20,1,1\n2020-01-14,11,2,2,18,2,2\n",
            {"A": 1.1, "B": 0.9},
        ),
        (
            "Date,PX_LAST,Total Return Index (Gross Dividends)\n2020-01-13,9,10\n2020-01-14,9,11\n",
            {"a": 1.1},
        ),
        (
            "As Of,NAV per Share,Ex-Dividends,Shares Outstanding\n"
            '"Jan 14, 2020",9,1,500\n"Jan 13, 2020",10,--,400\n',
            {"a": 1},
        ),
        ("Date,A,A Volume\n2020-01-13,80,100\n2020-01-14,88,130\n", {"A": 1.1}),
        ("Datum;Kurs;Umsatz\n13.01.2020;80;100\n14.01.2020;88;130\n", {"a": 1.1}),
        ("Date,Shares,Bonds\n2020-01-13,80,10\n2020-01-14,88,9\n", {"Shares": 1.1, "Bonds": 0.9}),
        ("Date,Close,Adj Factor\n2020-01-13,10,9\n2020-01-14,9,10\n", {"a": 1}),
        ("Date,A\n2020-01-13,10\n\nDate,A\n2020-01-14,11\n", {"A": 1.1}),
        (
            "date,ticker,close,dividends,capital gains,stock splits,adj close\n"
            "2020-01-13,A,100,0,0,0,1\n2020-01-14,A,96,2,2,0,1\n",
            {"A": 1},
        ),
    ],
)
def test_layouts(read, text, expected):
    assert growth(read(text)) == pytest.approx(expected)


@pytest.mark.parametrize(("close", "paid"), [(96, 4), (98, 2)])
def test_the_fall_tells_whether_yahoo_s_dividend_holds_the_capital_gain(read, close, paid):
    text = "Date,Close,Adj Close,Dividends,Stock Splits,Capital Gains\n2020-01-13,100,1,0,0,0\n"
    assert read(f"{text}2020-01-14,{close},1,2,0,2\n").dividends[1, 0] == paid


def test_tushare_s_previous_close_shows_that_rows_are_missing(read):
    text = TUSHARE.format("", "", 8, "")
    with pytest.raises(InputError, match="rows may be missing"):
        read(text)
    assert growth(read(text, adjusted_for="both")) == {"1.SZ": 1.125}


def test_a_previous_close_that_was_restated_during_a_halt_is_asked_about(read):
    text = "ts_code,trade_date,close,pre_close\nA,20240610,10,10\nA,20240612,9,{}\n"
    text += "".join(f"B,202406{day},5,5\n" for day in (10, 11, 12))
    assert growth(read(text.format(10))) == {"A": 0.9, "B": 1}
    with pytest.raises(
        InputError, match=r'2024-06-12.* of A .*halt, give `adjusted_for="nothing"`'
    ):
        read(text.format(9))
    assert growth(read(text.format(9), adjusted_for="nothing")) == {"A": 1, "B": 1}


def test_decimal_months_and_stray_hours_are_dates(read):
    months = read("Date,P\n2020.09,1\n2020.1,2\n2020.11,3\n").dates
    assert list(months.astype(str)) == ["2020-09-30", "2020-10-31", "2020-11-30"]
    stamps = "2024-01-15 00:00:00 UTC,100,1,5\n2024-01-16 23:29:55 UTC,121,1,5\n"
    coin = read("snapped_at,price,market_cap,total_volume\n" + stamps)
    assert list(coin.dates.astype(str)) == ["2024-01-15", "2024-01-16"]


def unknown_bars():
    random = np.random.default_rng(0)
    closes = (100 * np.exp(random.normal(0, 0.01, 31).cumsum())).round(2)
    ends = np.array([closes[:-1], closes[1:]])
    fields = {"alku": ends[0], "ylin": ends.max(0) + 0.5, "alin": ends.min(0) - 0.5}
    fields |= {"loppu": ends[1], "vaihto": random.integers(10**5, 10**6, 30)}
    return pd.DataFrame(fields, pd.bdate_range("2024-01-15", periods=30))


@pytest.mark.parametrize("columns", [["alku", "ylin", "alin", "loppu"], ["loppu", "vaihto"]])
def test_fields_in_any_language_are_not_taken_for_assets(read, columns):
    text = unknown_bars()[columns].to_csv()
    with pytest.raises(InputError, match=r'fields of one asset.*`column`.*`kind="prices"`'):
        read(text)
    assert read(text, column="loppu").prices[:, 0].tolist() == unknown_bars()["loppu"].tolist()
    assert read(text, kind="prices").n_assets == len(columns)


@pytest.mark.parametrize(
    ("heading", "column"),
    [("A,SMA_20,RSI14", "A"), ("x,Price,y", "Price"), ("A_Close,A_Volume,B", "Close")],
)
def test_a_doubtful_column_is_asked_about(read, heading, column):
    text = f"date,{heading}\n2020-01-13,10,10,7\n2020-01-14,11,11,9\n"
    with pytest.raises(InputError, match=f'`column="{column}"`'):
        read(text)
    assert read(text, column=column).relatives.tolist() == [[1.1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("d,A,B\n2020-01-13,1,2.5p\n2020-01-14,1,2.6p\n2020-01-15,1,2.7p\n", "line 2, column B"),
        ("Date,Close,Ex-date,Dividend\n2020-01-13,9,2020-01-14,1\n2020-01-14,8,,\n", "ex-date"),
        ("date,close,adj_factor\n20200113,9,1\n20200114,8,0.5\n20200115,4,1\n", "falls as often"),
        ("date,close,adj_factor\n20200113,8,2\n20200114,4,1\n", "moves with the close"),
        ("d,a,y,k,z,h\n2020-01-13,9,9,9,9,1000\n2020-01-14,9,9,9,9,1300\n", "fields of one"),
        ("Date,PX_OPEN,PX_VOLUME\n2020-01-13,80,1000\n2020-01-14,80,1300\n", "`column`"),
        ("Date,A\n2020.75,3\n2020.5,2\n2020.25,1\n", "oldest row first"),
        ("d,A\n2020-01-13,1\n2020-01-14,1\n2020-01-15 23:29Z,1\n", "line 4.*has a time zone"),
        ("OFXHEADER:100\nDATA:OFXSGML\n", "is an OFX file"),
        ('<?xml version="1.0"?>\n<prices/>', "is an XML file"),
        ('[{"date": "2020-01-13"}]', "is a JSON file"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Date,Symbol,Quantity,Price\n2024-01-15,A,1,50\n2024-01-16,A,2,51\n", "sansregret audit"),
        ("Account Z12345678\n\nDate,Action,Amount\n01/02/2024,Buy,5\n1,2\n", "sansregret audit"),
        ("Päivä,Laji\n2024-01-15,Osto\n", "not a number"),
    ],
)
def test_an_export_is_refused_without_its_number(read, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(text, name="History_for_Account_Z12345678.csv")
    assert "345678" not in str(refusal.value)


@pytest.mark.parametrize("name", ["prices_202401.csv", "sh600519_daily.csv", "all_20240131.csv"])
def test_a_refusal_shows_a_month_or_a_ticker_in_a_file_s_name(read, name):
    with pytest.raises(InputError, match=f"{name}, line 3"):
        read("date,A\n2024-01-15,1\n2024-01-16,1x2\n2024-01-17,1\n", name=name)


def test_a_year_among_the_assets_is_no_second_column_of_dates(read):
    rows = "2023-01-16,10,2023,20\n2023-01-17,11,2023,18\n"
    assert growth(read("date,A,Year,B\n" + rows)) == {"A": 1.1, "B": 0.9}


def test_prices_beside_a_count_of_shares_can_be_named(read):
    text = "date,ticker,price,shares\n2024-01-15,A,50,9\n2024-01-16,A,55,9\n"
    assert growth(read(text, column="price")) == growth(read(text, kind="prices")) == {"A": 1.1}


def test_olps_files_hold_relatives(tmp_path):
    relatives = np.array([[1.01, 0.98], [1.0, 1.03]])
    savemat(tmp_path / "a.mat", {"data": relatives})
    market = read_market(tmp_path / "a.mat")
    assert (market.name, market.assets) == ("a", ("a01", "a02"))
    assert np.array_equal(market.relatives, relatives)
    savemat(tmp_path / "a.mat", {"x": relatives, "y": relatives})
    with pytest.raises(InputError, match="one matrix of numbers, and has x, y"):
        read_market(tmp_path / "a.mat")
    (tmp_path / "a.mat").write_text("1,2\n" * 50)
    with pytest.raises(InputError, match="MATLAB"):
        read_market(tmp_path / "a.mat")


def test_french_s_rf_is_a_monthly_percentage_known_as_its_month_opens(tmp_path):
    rows = "".join(f"2024{month:02},1.5,0.2,{month / 10}\n" for month in range(1, 13))
    (tmp_path / "f.csv").write_text(
        f"Made up.\n\n,Mkt-RF,SMB,RF\n{rows}\nAnnual\n,Mkt-RF,SMB,RF\n2024,9,9,9\n"
    )
    rates = rates_in(read_table(tmp_path / "f.csv"), in_percent=False)
    assert rates["2024-01-31"] == pytest.approx(1.002**12 - 1)
    assert rates["2024-03-29"] == pytest.approx(1.004**12 - 1)


def test_the_column_adjusted_for_is_believed(read):
    text = "date,close,dividends,adjusted_for\n2024-01-15,100,0,{}\n2024-01-16,100,5,{}\n"
    assert growth(read(text.format("nothing", "nothing"))) == {"a": 1.05}
    assert growth(read(text.format("both", "both"))) == {"a": 1}
    with pytest.raises(InputError, match="holds both, nothing"):
        read(text.format("nothing", "both"))


@pytest.mark.parametrize(
    "text",
    [
        "date,mktrf,smb,rf\n20240131,0.0071,-0.0502,0.0047\n20240229,0.0506,-0.0024,0.0042\n",
        "date,market,SMB,RF\n202401,0.71,-5.02,0.47\n202402,5.06,-0.24,0.42\n",
    ],
)
def test_factors_in_fractions_or_under_other_names_give_the_same_rate(tmp_path, text):
    from sansregret.market.readers.side_files import rates_in
    from sansregret.tables import read_table

    (tmp_path / "f.csv").write_text(text)
    rates = rates_in(read_table(tmp_path / "f.csv"), in_percent=False)
    assert rates["2024-01-31"] == pytest.approx(1.0042**12 - 1)


def test_unknown_fields_beside_each_price_are_asked_about(read):
    text = (
        "date,A_weight,A_price,B_weight,B_price\n2024-01-15,.5,10,.5,20\n2024-01-16,.6,11,.4,20\n"
    )
    with pytest.raises(InputError, match='column="price"'):
        read(text)
    assert growth(read(text, column="price")) == {"A": 1.1, "B": 1}
    assert len(read(text.replace("_price", "")).assets) == 4
