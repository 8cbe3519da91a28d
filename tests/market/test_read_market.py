import numpy as np
import pandas as pd
import pytest

from sansregret import InputError, Market, read_market
from sansregret.tables.sizes import LIMITS

DATES = pd.bdate_range("2021-03-24", periods=12, name="Date")
STEPS = np.random.default_rng(1).normal(0, 0.02, (12, 3)).cumsum(axis=0)
PRICES = pd.DataFrame(([2100, 310, 17] * np.exp(STEPS)).round(2), DATES, ["ANT", "BEE", "COW"])
RELATIVES = (PRICES / PRICES.shift()).iloc[1:]


def bars(prices):
    """Only the close moves, so reading any other field gives the wrong wealth."""
    return prices.to_frame("Close").assign(Open=5.0, High=6.0, Low=4.0, Volume=1000)


def yfinance():
    return pd.concat({a: bars(PRICES[a]) for a in PRICES}, axis=1, names=["Ticker", "Price"])


def long():
    return yfinance().stack("Ticker", future_stack=True).rename(columns=str.lower)


def yahoo(folder):
    for asset, prices in PRICES.items():
        bars(prices).assign(**{"Close": 9.5, "Adj Close": prices}).to_csv(folder / f"{asset}.csv")
    (folder / "README.txt").write_text("Downloaded by hand.")


def investing(folder):
    for asset, prices in PRICES[::-1].items():
        table = bars(prices).rename(columns={"Close": "Price"}).map("{:,.2f}".format)
        table = table.assign(**{"Vol.": "1.5M", "Change %": "0.5%"})
        path = folder / f"{asset} Historical Data.csv"
        table.to_csv(path, date_format="%m/%d/%Y", encoding="utf-8-sig", quoting=1)


def nasdaq(folder):
    for asset, prices in PRICES[::-1].items():
        table = bars(prices).rename(columns={"Close": "Close/Last"}).map("${}".format)
        table.to_csv(folder / f"{asset}.csv", date_format="%m/%d/%Y")


def european(folder):
    table = PRICES.map(lambda price: f"{price:,.2f}".translate(str.maketrans(",.", ".,")))
    text = table.rename_axis("Datum").to_csv(sep=";", date_format="%d.%m.%Y")
    (folder / "a.csv").write_text(f"Kurse für März;;;\n;;;\n{text};;;\n", "cp1252")


def flattened(folder):
    table = yfinance()
    table.set_axis([f"{a}_{field}" for a, field in table], axis=1).to_csv(folder / "a.csv")


LAYOUTS = {
    "clean": lambda folder: PRICES.to_csv(folder / "a.csv"),
    "compressed": lambda folder: PRICES.to_csv(folder / "a.tsv.gz", sep="\t"),
    "zipped": lambda folder: PRICES.to_csv(folder / "a.zip"),
    "parquet": lambda folder: PRICES.to_parquet(folder / "a.parquet"),
    "shuffled": lambda folder: PRICES.sample(frac=1, random_state=0).to_csv(folder / "a.csv"),
    "repeated row": lambda folder: pd.concat([PRICES, PRICES[3:4]]).to_csv(folder / "a.csv"),
    "yfinance by ticker": lambda folder: yfinance().to_csv(folder / "a.csv"),
    "yfinance": lambda folder: yfinance().swaplevel(axis=1).to_csv(folder / "a.csv"),
    "yfinance parquet": lambda folder: yfinance().to_parquet(folder / "a.parquet"),
    "yfinance workbook": lambda folder: yfinance().to_excel(folder / "a.xlsx"),
    "long": lambda folder: long().to_csv(folder / "a.csv"),
    "long, counted": lambda folder: long().reset_index().to_csv(folder / "a.csv"),
    "workbook": lambda folder: PRICES.rename_axis(None).to_excel(
        folder / "a.xlsx", startrow=2, startcol=1
    ),
    **{write.__name__: write for write in (yahoo, investing, nasdaq, european, flattened)},
}


def assert_is_the_market(market):
    assert market.assets == tuple(PRICES)
    assert market.dates.equals(DATES)
    assert market.relatives.mean(axis=1).prod() == pytest.approx(RELATIVES.mean(axis=1).prod())
    assert market.relatives.prod(axis=0).mean() == pytest.approx(RELATIVES.prod().mean())


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "a.csv").write_text(text)
        return read_market(tmp_path / "a.csv", **options)

    return read


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_market(tmp_path, layout):
    LAYOUTS[layout](tmp_path)
    assert_is_the_market(read_market(tmp_path))


def test_each_kind_gives_the_same_market(read):
    returns = RELATIVES - 1
    assert_is_the_market(read(RELATIVES.to_csv(), kind="relatives"))
    assert_is_the_market(read(returns.to_csv(), kind="returns"))
    for kind in ("returns", "percent"):
        assert_is_the_market(read(returns.map("{:.9%}".format).to_csv(), kind=kind))
    assert_is_the_market(read((PRICES / PRICES.iloc[0]).to_csv()))


def test_stacked_tables_of_percentages(read):
    table = ",Food  ,Oil  \n192607,  1.50,-99.99\n192608, -2.00,  3.00\n192609, -999,  1.00\n"
    text = f"Made in 2024, from prices.\n\n  Monthly\n{table}\n  Annual\n,Food,Oil\n1927,5,6\n"
    market = read(text + "\nCopyright 2024\n", kind="percent")
    assert market.assets == ("Food", "Oil")
    assert market.relatives == pytest.approx(np.array([[1.015, 1], [0.98, 1.03], [1, 1.01]]))
    assert market.dates.equals(pd.date_range("1926-06-30", periods=4, freq="ME"))
    assert "first of 2 stacked tables" in market.notes[1]


def test_the_price_column_is_named_and_can_be_chosen(tmp_path):
    yahoo(tmp_path)
    market = read_market(tmp_path)
    assert market.adjusted is True
    assert market.notes[0].endswith(
        "3 assets (ANT, BEE, COW), 11 periods, 2021-03-24 to 2021-04-08, daily, "
        "prices from Adj Close, with volumes, no gaps."
    )
    quoted = read_market([tmp_path / "COW.csv", tmp_path / "ANT.csv"], column="close")
    assert (quoted.assets, quoted.adjusted) == (("COW", "ANT"), False)
    assert (quoted.prices == 9.5).all()


def test_files_are_joined_by_date(tmp_path):
    (tmp_path / "A.csv").write_text("Date,Close\n2024-01-02,5\n2024-01-03,null\n2024-01-04,6\n")
    (tmp_path / "B.csv").write_text("Date,Close\n2024-01-04,8\n2024-01-05,10\n")
    market = read_market(tmp_path)
    assert market.relatives.tolist() == [[1, 1], [1.2, 1], [1, 1.25]]
    assert market.tradable.tolist() == [[1, 0], [0, 0], [1, 1], [0, 1]]
    assert "gaps in 2 assets (4 values missing)" in market.notes[0]
    with pytest.raises(InputError, match="A is in both"):
        read_market([tmp_path, tmp_path / "A.csv"])
    (tmp_path / "C.csv").write_text("Close\n8\n9\n")
    with pytest.raises(InputError, match="has no dates"):
        read_market(tmp_path)


def test_rows_out_of_order_are_noted(read):
    assert "out of order" in read(PRICES.iloc[[1, 0, 2]].to_csv()).notes[1]
    assert len(read(PRICES[::-1].to_csv()).notes) == 1


def test_a_repeated_row_may_differ_only_in_its_volume(read):
    text = "date,close,{}\n2024-01-15,10,0\n2024-01-16,11,1\n2024-01-16,11,2\n"
    assert read(text.format("volume")).features["volume"].tolist() == [[0], [2]]
    with pytest.raises(InputError, match="line 4: 2024-01-16 appears twice"):
        read(text.format("dividends"))


def test_a_split_is_pointed_out(read):
    split = PRICES.copy()
    split.loc["2021-04-01":, "BEE"] /= 4
    assert len(read(PRICES.to_csv()).notes) == 1
    assert read(split.to_csv()).notes[1].startswith("BEE moves by -7")


def test_columns_that_are_not_assets_are_left_out_and_named(read):
    market = read("period,A,Volume,Remark\n0,5,100,\n1,6,200,split?\n")
    assert market.assets == ("A",)
    assert "period, Volume, Remark" in market.notes[1]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (RELATIVES.to_csv(), {}, "a.csv.*kind=.relatives"),
        ((RELATIVES - 1).to_csv(), {}, r"line \d+, column [A-Z]+.*kind=.returns"),
        ((100 * RELATIVES - 100).to_csv(), {"kind": "returns"}, "kind=.percent"),
        (RELATIVES.to_csv(), {"kind": "returns"}, "too high for returns"),
        (PRICES.to_csv(), {"kind": "relatives"}, "too high for relatives"),
        (PRICES.to_csv(), {"kind": "yields"}, "`kind` takes"),
        ("A\n1%\n2%\n", {}, "kind=.percent"),
        ("Date,A\n2024-01-02,5\n2024-01-02,6\n", {}, "line 3: 2024-01-02 appears twice.*line 2"),
        ("Date,A,B\n2024-01-02,5,7\n2024-01-03,6,7o.5\n", {}, "line 3, column B: '7o.5'"),
        ("Date,A\n01/02/2024,5\n01/03/2024,6\n", {}, "line 2.*`date_format"),
        ("date,ticker,close\n2024-01-02,A,5\n2024-01-03,A,-6\n", {}, "line 3, column close"),
        ("date,ticker,bid,ask\n2024-01-02,A,5,6\n", {}, "bid, ask.*`column`"),
        ("ticker,close\nA,5\nB,6\n", {}, "needs a column of dates"),
        (PRICES.T.to_csv(), {}, "Transpose"),
        ("Date,Open,High,Low\n2024-01-02,5,6,4\n", {}, "`column`"),
        (long().to_csv(), {"column": "clos"}, "Did you mean close"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_refusals_name_the_place_and_the_remedy(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


@pytest.mark.parametrize("unit", ["assets", "periods"])
def test_limits(read, monkeypatch, unit):
    monkeypatch.setitem(LIMITS, unit, 2)
    with pytest.raises(InputError, match=f"limit of 2 {unit}"):
        read(PRICES.to_csv())


def test_a_folder_without_tables_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no CSV"):
        read_market(tmp_path)


def test_prices_that_hover_around_one_are_read_once_the_user_says_so(tmp_path):
    file = tmp_path / "stablecoins.csv"
    pegged = 1 + np.random.default_rng(0).normal(0, 0.01, (40, 2))
    pd.DataFrame(pegged, columns=["A", "B"]).to_csv(file, index=False)
    with pytest.raises(ValueError, match='kind="prices"'):
        read_market(file)
    assert read_market(file, kind="prices").relatives == pytest.approx(pegged[1:] / pegged[:-1])


@pytest.mark.parametrize("wrap", [np.asarray, lambda values: pd.DataFrame(values, DATES)])
def test_a_market_does_not_share_the_caller_s_numbers(wrap):
    values = np.full((12, 60), 5.0)
    market = Market.from_prices(wrap(values))
    values[:] = 7
    assert (market.prices == 5).all()
