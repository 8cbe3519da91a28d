"""Prices, accounts, forecasts and side files give the same answers to the same cells."""

import pickle

import pandas as pd
import pyarrow as pa
import pytest
from typer.testing import CliRunner

import sansregret as sr
from sansregret import InputError
from sansregret.cli import commands
from sansregret.market.readers.side_files import feature_in
from sansregret.tables import Ambiguous, numbers_in, read_dates, read_rectangle, read_table

DAYS = ["2024-01-15", "2024-01-16", "2024-01-17", "2024-01-18"]


def prices(path):
    market = sr.read_market(path)
    return market.dates, market.prices[:, 0]


def account(path):
    rows = sr.read_account(path).transactions
    return rows["date"], rows["amount"]


def forecasts(path):
    out = path.with_name("out.csv")
    arguments = ["combine", str(path), "--experts", "one,two", "--out", str(out)]
    result = CliRunner().invoke(commands, arguments)
    if result.exit_code:
        raise InputError(f"{result.exception} {' '.join(result.output.split())}")
    written = pd.read_csv(out)
    return written["date"], written["outcome"]


def feature(path):
    frame, _ = feature_in(read_table(path), "score")
    return frame.index, frame.iloc[:, 0]


# Each reader, with its heading and the rest of a row, in which {} is the number.
READERS = {
    prices: ("date,A,remark", "{},"),
    account: ("date,action,amount,description", "deposit,{},"),
    forecasts: ("date,actual,one,two,remark", "{},11,13,"),
    feature: ("date,ticker,score,remark", "A,{},"),
}


@pytest.fixture(params=READERS, ids=lambda reader: reader.__name__)
def read(request, tmp_path):
    heading, rest = READERS[request.param]

    def read(days=DAYS, numbers=(10.5, 11, 12, 13), remark="", respell=str, totals=False):
        rows = [f"{day},{rest.format(number)}" for day, number in zip(days, numbers, strict=True)]
        rows[0] += remark
        if totals:
            rows.append("Total," + rest.format(46.5).replace("deposit", "").replace("A", ""))
        (tmp_path / "a.csv").write_text(respell("\n".join([heading, *rows, ""])))
        dates, values = request.param(tmp_path / "a.csv")
        return list(pd.DatetimeIndex(dates).strftime("%Y-%m-%d")), list(values)

    return read


@pytest.mark.parametrize(
    "changes",
    [
        {"totals": True},
        {"days": ["2024-01-15", "16/01/2024", "45308", "18 Jan 2024"]},
        {"days": [45306, 45307, 45308, 45309]},
        {"respell": lambda text: "My table\n\n" + text.replace("\n", "\r\n\r\n")},
        {"respell": lambda text: text.replace(",", ";").replace(".", ",")},
        {"respell": lambda text: text.replace(",", "\t")},
    ],
    ids=["totals", "mixed dates", "serial days", "title", "semicolons", "tabs"],
)
def test_the_same_rows(read, changes):
    assert read(**changes) == (DAYS, [10.5, 11, 12, 13])


def test_the_same_line_after_a_cell_of_two_lines(read):
    with pytest.raises(InputError, match=r"line 5\b.*'1x2'"):
        read(numbers=(10, 11, "1x2", 13), remark='"one\ntwo"')


def test_the_same_doubt_about_dates(read):
    with pytest.raises(InputError, match=r"date.format"):
        read(days=[f"0{day}/05/2024" for day in (1, 2, 3, 4)])


def test_an_ambiguity_carries_its_readings():
    cells = pa.array(["01/01/2024", "01/02/2024"])
    with pytest.raises(Ambiguous) as doubt:
        read_dates(cells, None, str)
    error = pickle.loads(pickle.dumps(doubt.value))
    assert (error.option, error.row, error.cell) == ("date_format", 1, "01/02/2024")
    assert error.readings == {"%d/%m/%Y": "2024-02-01", "%m/%d/%Y": "2024-01-02"}
    assert read_dates(cells, None, str, usual_format="%m/%d/%y")[1].day == 2
    with pytest.raises(Ambiguous) as doubt:
        numbers_in(pa.array(["5", "1.234"]), None, str)
    assert (doubt.value.row, doubt.value.readings) == (1, {".": "1.234", ",": "1234"})


def test_days_that_a_spreadsheet_may_have_swapped_are_refused():
    with pytest.raises(InputError, match=r"'2024-11-01'.*swapped"):
        read_dates(pa.array(["2024-11-01", "2024-12-01", "15/01/2024"]), None, str)
    assert read_dates(pa.array(["2024-01-11", "15/01/2024"]), None, str).day.tolist() == [11, 15]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_every_cell_knows_its_line(tmp_path, ending):
    text = 'Title\n\na; "b;c";d\n1;"two\nlines"; 3\n4;5\n6;7;8\n'
    (tmp_path / "a.csv").write_bytes(text.replace("\n", ending).encode())
    cells = read_rectangle(tmp_path / "a.csv")
    assert cells.rows([0, 2, 4]) == [["Title", "", ""], ["a", "b;c", "d"], ["4", "5", ""]]
    assert cells.lines.tolist() == [1, 2, 3, 4, 6, 7]
    assert cells.widths[[0, 3, 4]].tolist() == [1, 3, 2]
    (tmp_path / "a.csv").write_text('a,b\n1,"open\n2,3\n')
    with pytest.raises(InputError, match="line 2: a quotation mark"):
        read_rectangle(tmp_path / "a.csv")
