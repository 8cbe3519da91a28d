import csv
import gzip
import io
from decimal import Decimal
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sansregret import InputError
from sansregret.tables import is_long, pivot, read_table
from sansregret.tables.sizes import LIMITS


@pytest.fixture
def read(tmp_path):
    def read(text, /, **options):
        (tmp_path / "a.csv").write_bytes(text.encode())
        return read_table(tmp_path / "a.csv", **options)

    return read


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    cents=st.lists(
        st.tuples(st.integers(-(10**9), 10**9), st.none() | st.integers(0, 10**6)),
        min_size=1,
        max_size=6,
    ),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\u00a0", ",")]),
    money=st.sampled_from(["{}", "${}", "{} €", " {} "]),
    spelling=st.sampled_from(
        ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%Y%m%d", "%d-%b-%y", "%B %d, %Y", "%Y/%m/%d %H:%M"]
    ),
    missing=st.sampled_from(["", "NA", "null", "#N/A", "-"]),
    above=st.sampled_from([[], [["My prices"], []], [["Account", "12345"], ["", "", ""]]]),
    below=st.sampled_from([[], [[], ["Source: a bank"]], [["Total", "1", "2"]]]),
    order=st.permutations(range(3)),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_a_table_survives_any_layout(
    tmp_path_factory,
    cents,
    separator,
    marks,
    money,
    spelling,
    missing,
    above,
    below,
    order,
    quoting,
    ending,
    encoding,
):
    def spell(value):
        digits = f"{value:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})
        return missing if np.isnan(value) else money.format(digits)

    values = np.array(cents, dtype=float) / 100
    dates = pd.date_range("2021-03-28", periods=len(values))
    rows = [[d.strftime(spelling), *map(spell, row)] for d, row in zip(dates, values, strict=True)]
    arranged = [[row[k] for k in order] for row in [["DATE", "A", "B"], *rows]]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending)
    writer.writerows(above + arranged + below)
    path = tmp_path_factory.getbasetemp() / "layout.csv"
    path.write_bytes(text.getvalue().encode(encoding))

    table = read_table(path)
    assert table.dates.equals(dates)
    assert np.array_equal(table.numbers(["A", "B"]), values, equal_nan=True)
    assert table.place(0).endswith(f"line {len(above) + 2}")


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("45322", "2024-01-31"),
        ("1706659200", "2024-01-31"),
        ("1706659200000", "2024-01-31"),
        ("2024-01", "2024-01-31"),
        ("Jan 2024", "2024-01-31"),
        ("2024013116", "2024-01-31 16:00"),
        ("2024-01-31 16:00:00 UTC", "2024-01-31 16:00Z"),
        ("2024Q1", "2024-03-31"),
        ("1984", "1984-12-31"),
        ("31JAN2024", "2024-01-31"),
        ("7/31/62", "1962-07-31"),
        ("Wed, 31 Jan 2024", "2024-01-31"),
        ("1/31/2024 4:00:00 PM", "2024-01-31 16:00"),
        ("31.01.2024 16:00 +01:00", "2024-01-31 15:00Z"),
        ("2024-01-31 00:00:00+09:00", "2024-01-31"),
        ("2024-01-31;16:30", "2024-01-31 16:30"),
    ],
)
def test_date_spellings(read, cell, moment):
    heading = "Date;Time" if ";" in cell else "Date"
    table = read(f"{heading};A\n{cell};5\n")
    assert list(table.dates) == [pd.Timestamp(moment)]
    assert list(table.frame) == ["A"]


def test_the_repeated_hour_keeps_its_rows_and_their_order(read):
    text = "time,load\n2023-10-29 02:30{},-1\n2023-10-29 02:00{},-2\n2023-10-29 02:30{},3\n"
    local, zoned = read(text.format("", "", "")), read(text.format("+02:00", "+01:00", "+01:00"))
    assert list(local.dates.strftime("%H:%M")) == ["02:30", "02:00", "02:30"]
    assert list(zoned.dates.strftime("%H:%M")) == ["00:30", "01:00", "01:30"]
    assert local.frame["load"].tolist() == zoned.frame["load"].tolist() == [-1, -2, 3]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("1,2\n3,4\n", {"column 1": [1, 3], "column 2": [2, 4]}),
        (",0,1\n0,5,6\n1,7,8\n", {"0": [5, 7], "1": [6, 8]}),
        ("Date,7203,6758\n2024-01-31,5,6\n", {"7203": [5], "6758": [6]}),
        (",7203,6758\n2024-01-31,5,6\n", {"7203": [5], "6758": [6]}),
        ("Day,A\n20240131,5\n", {"A": [5]}),
        ("A,B\n2024-01-31,5,6\n", {"A": [5], "B": [6]}),
        ("Date,A,B\n,USD,EUR\n2024-01-31,5,6\n", {"A": [5], "B": [6]}),
        ("A,B\n1,2\n# a remark\n\nA,B\n3,4\n", {"A": [1], "B": [2]}),
        ("A,B\n1,2\nA,B\n3,4\n", {"A": [1, 3], "B": [2, 4]}),
        ("A,B,\n(1.5),−2,\n+3,1e3,\n", {"A": [-1.5, 3], "B": [-2, 1000]}),
        ('"A","B"\n1.234,5\n', {"A": [1.234], "B": [5]}),
        ("A;B\n1.234;0,5\n", {"A": [1234], "B": [0.5]}),
        ("A\n1,5\n2,25\n", {"A": [1.5, 2.25]}),
        ("Symbol,Shares\n0700,5\nNA,6\n", {"Symbol": ["0700", "NA"], "Shares": [5, 6]}),
        ("what,n\nIBM,5\nSUM,6\n", {"what": ["IBM", "SUM"], "n": [5, 6]}),
        ("what,n\n3M,5\nIBM,6\n", {"what": ["3M", "IBM"], "n": [5, 6]}),
    ],
)
def test_headings_and_cells(read, text, columns):
    assert read(text).frame.to_dict("list") == columns


def test_a_typo_matters_only_in_a_column_that_is_used(read):
    table = read("A,B,C\n1,2,5%\n\n3,4o1.5,6%\n")
    assert table.numbers(["a", "C"]).tolist() == [[1, 5], [3, 6]]
    assert table.percent == {"C"}
    with pytest.raises(InputError, match=r"a.csv, line 4, column B: '4o1.5' is not a number"):
        table.numbers()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("Date,A\n", "no rows"),
        ("A\0,\0B\0", "not UTF-8"),
        ("A;B\n1.234;5\n", "line 2, column A.*`decimal"),
        ('A,B\n"1,234",5\n', "line 2, column A.*`decimal"),
        ("A;B\n1.5;2.5\n1,5;3.5\n", "line 3, column A.*`decimal"),
        ("A,B\n5%,1\n0.06,2\n", "line 3.*no % sign"),
        ("A,B\nabout 5,1\n6,2\n", "line 2, column A"),
        ("A,B\n1,2\nx,y\n3,4\n", "line 3, column A"),
        ("A\n1\nx\n3\n", "line 3, column A"),
        ("A,B\n1,inf\n", "line 2, column B.*infinite"),
        ("A,A\n1,2\n", "2 columns named A"),
        ("A,B\n1,2\n3\n5,6\n", "line 3: the row has 1 cells"),
        ("Date,A\n2024-01-31,1,5\n", "line 2: the row has 3 cells"),
        ('A,B\n1,"x\n2,y\n3,z\n', "line 2: a quotation mark"),
        ("Date,A\n2024-01-31,1\n,2\n", "line 3, column Date: the date is missing"),
        ("Date,A\n2024-01-31,1\n2024-02-30,2\n", "line 3, column Date: '2024-02-30'"),
        ("Date,A\nyesterday,1\n2024-02-03,2\n", "line 2, column Date: 'yesterday'"),
        ("Date,A\n13/01/2024,1\n01/14/2024,2\n", "`date_format"),
        ("Date,A\n31 janvier 2024,1\n", "`date_format"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text).numbers()


def test_options_settle_what_is_ambiguous(read):
    text = "Date;A\n01/02/2023;1.234\n"
    table = read(text, date_format="%d/%m/%Y", decimal=",")
    assert table.frame["A"].to_dict() == {pd.Timestamp("2023-02-01"): 1234}
    table = read(text, date_format="%m/%d/%Y", decimal=".")
    assert table.frame["A"].to_dict() == {pd.Timestamp("2023-01-02"): 1.234}
    with pytest.raises(InputError, match="`date_format` takes"):
        read(text, date_format="dd/mm/yyyy")


def test_sheets(tmp_path):
    path = tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"A": [1.234, 2.345]}).to_excel(book, sheet_name="Old")
        pd.DataFrame({"B": [3, 4]}).to_excel(book, sheet_name="New")
    with pytest.raises(InputError, match=r"Old, New.*`sheet`"):
        read_table(path)
    pd.DataFrame(columns=["A", "B"]).to_excel(tmp_path / "b.xlsx")
    with pytest.raises(InputError, match="no rows"):
        read_table(tmp_path / "b.xlsx")
    assert read_table(path, sheet="old").numbers().tolist() == [[1.234], [2.345]]
    assert read_table(path, sheet="2").frame.to_dict("list") == {"B": [3, 4]}


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "csv.xz", "zip", "xlsx", "parquet"])
def test_a_missing_or_damaged_file_is_refused(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    with pytest.raises(InputError, match="no file"):
        read_table(path)
    path.write_text("A,B\n1,2\n3,4\n")
    with pytest.raises(InputError, match=path.name):
        read_table(path)


@pytest.mark.parametrize("unit", ["bytes", "rows", "columns", "cells"])
def test_limits(read, monkeypatch, unit):
    monkeypatch.setitem(LIMITS, unit, 2)
    with pytest.raises(InputError, match=f"limit of 2 {unit}"):
        read("A,B,C\n1,2,3\n4,5,6\n")


def test_limits_hold_for_what_a_small_file_unpacks_to(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["Z1000"] = 1
    book.save(tmp_path / "a.xlsx")
    monkeypatch.setitem(LIMITS, "cells", 10_000)
    with pytest.raises(InputError, match="10,000 cells"):
        read_table(tmp_path / "a.xlsx")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 1000))
    monkeypatch.setitem(LIMITS, "bytes", 1000)
    with pytest.raises(InputError, match="unpacked"):
        read_table(tmp_path / "a.csv.gz")


def test_pivot(read):
    text = "date,fund,price,Weight\n2024-02-29,B,9,100%\n2024-01-31,A,8,40%\n2024-01-31,B,9,60%\n"
    wide = pivot(read(text), ["weight", "value"])
    assert np.array_equal(wide.numbers(["A", "B"]), [[40, 60], [np.nan, 100]], equal_nan=True)
    assert (wide.value_column, wide.percent) == ("Weight", {"A", "B"})
    assert wide.place(0, "B").endswith("line 4, column B")
    assert not is_long(wide)
    repeated = read(text + "2024-01-31,B,9,60%\n")
    with pytest.raises(InputError, match=r"line 5: B has a second Weight.*line 4"):
        pivot(repeated, ["weight"])
    with pytest.raises(InputError, match="Name it shares"):
        pivot(repeated, ["shares"])


def test_one_asset_may_be_spelled_in_several_ways(read):
    text = "date,ticker,value\n2024-01-29,abc,1\n2024-01-30,ABC,2\n2024-01-31,ABC,3\n"
    assert pivot(read(text)).frame.to_dict("list") == {"ABC": [1, 2, 3]}
    assert list(pivot(read(text + "2024-01-31,abc,4\n")).frame) == ["abc", "ABC"]


def test_an_unnamed_first_column_labels_the_rows(read):
    days, counted = read(",A\n45324,5\n45327,6\n"), read(",A\n21,5\n42,6\n")
    assert list(days.frame) == list(counted.frame) == ["A"]
    assert list(days.dates.astype(str)) == ["2024-02-02", "2024-02-05"]
    assert counted.dates is None


@pytest.mark.parametrize(
    "cell", ["2.5", " 2.5 ", "", "NA", "nan", "$2.5", "2.5%", "1e3", "2.x", "inf", "0x10"]
)
@pytest.mark.parametrize("extra", ["", "," * 14, "# a remark", "Total" + ",1.5" * 14])
@pytest.mark.parametrize("decimal", [None, ","])
def test_the_inner_columns_of_a_wide_table_read_as_they_do_when_quoted(read, cell, extra, decimal):
    rows = [[f"2020-01-{day}", *["1.250"] * 14] for day in range(11, 16)]
    rows[1][10] = cell
    body = "\n".join([*map(",".join, rows), extra][: 5 + bool(extra)])
    names = ",".join("ABCDEFGHIJKLMN")
    bare, quoted = (read(f"{date},{names}\n{body}", decimal=decimal) for date in ("date", '"date"'))
    pd.testing.assert_frame_equal(bare.frame, quoted.frame)
    assert (bare.faults, bare.notes, bare.percent) == (quoted.faults, quoted.notes, quoted.percent)
    assert bare.frame["K"].iloc[0] == (1250 if decimal else 1.25)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_keep_their_letters(tmp_path, encoding):
    (tmp_path / "a.txt").write_text("Müller\tMöller\r\n1\u00a0234,5 €\t£2\r\n", encoding)
    frame = read_table(tmp_path / "a.txt").frame
    assert frame.to_dict("list") == {"Müller": [1234.5], "Möller": [2]}


@pytest.mark.parametrize("heading", ["timestamp,A\n", "ts,A\n", ",A\n", ""])
@pytest.mark.parametrize("zeros", [0, 3, 6, 9])
def test_times_since_1970_are_dates(read, heading, zeros):
    table = read(f"{heading}{1704153600 * 10**zeros},5\n{1704240000 * 10**zeros},6\n")
    assert list(table.dates.astype(str)) == ["2024-01-02", "2024-01-03"]
    assert table.numbers().tolist() == [[5], [6]]


def test_numbered_columns_beside_a_named_one(read):
    assert list(read("quarter,actual,1,2,3\n2031.1,5.1,5,5.4,4.8\n").frame)[1:3] == ["actual", "1"]


def test_stated_columns_stay_text(read):
    table = read("Data,location,y\n2024,01,5\n2025,NA,6\n", text=["data", "Location", "absent"])
    assert table.dates is None
    assert table.frame.to_dict("list") == {
        "Data": ["2024", "2025"],
        "location": ["01", "NA"],
        "y": [5, 6],
    }


def test_a_workbook_reads_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    for row in [["A", "B", "C", "D"], [0.07, 1, "#N/A", 2], [0.01234, "#REF!", 3, 4]]:
        book.active.append(row)
    for row in (2, 3):
        book.active.cell(row, 1).number_format = "0.00%"
        book.active.cell(row, 4).number_format = '0"%"'
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx")
    assert table.percent == {"A"}
    assert np.array_equal(table.numbers("ACD"), [[7, np.nan, 2], [1.234, 3, 4]], equal_nan=True)
    with pytest.raises(InputError, match="line 3, column B: '#REF!' is not a number"):
        table.numbers()


def test_archives(tmp_path):
    path = tmp_path / "a.zip"
    with ZipFile(path, "w") as archive:
        for name in ("in/a.csv", "in/.DS_Store", "__MACOSX/in/._a.csv"):
            archive.writestr(name, "A\n1\n")
    assert read_table(path).numbers().tolist() == [[1]]
    locked = bytearray(path.read_bytes())
    locked[locked.index(b"PK\x01\x02") + 8] |= 1
    path.write_bytes(locked)
    with pytest.raises(InputError, match="password"):
        read_table(path)


def test_a_partitioned_parquet_folder_is_one_table(tmp_path):
    frame = pd.DataFrame({"date": pd.Timestamp("2024-01-02"), "ticker": ["0700", "NA"]})
    frame.assign(close=[Decimal("1.234"), Decimal("2.5")], year=2024).to_parquet(
        tmp_path / "prices", partition_cols=["year", "ticker"]
    )
    assert pivot(read_table(tmp_path / "prices")).frame.to_dict("list") == {
        "0700": [1.234],
        "NA": [2.5],
    }


@pytest.mark.parametrize("mark", [";", "|", "\t"])
def test_another_separator_within_cells_is_text(read, mark):
    rows = [f"2024-01-{day},A{mark}B{mark}C" for day in range(13, 20)]
    table = read("\n".join(["date,tickers", *rows, "2024-01-20,A"]))
    assert table.frame["tickers"].tolist() == [f"A{mark}B{mark}C"] * 7 + ["A"]


@pytest.mark.parametrize("count", [1, 3, 150])
def test_rows_of_a_name_and_two_dates_are_no_headings(read, count):
    table = read("ticker,start,end\n" + "AB,2020-01-15,2021-01-15\n" * count + "\n")
    assert table.frame["ticker"].tolist() == ["AB"] * count


@pytest.mark.parametrize("count", [5, 150])
def test_rows_of_words_are_not_dropped_as_headings(read, count):
    rows = [*["AB,Energy"] * count, "7203,Cars"]
    with pytest.raises(InputError, match="rows without a date or a number"):
        read("\n".join(["ticker,sector", *rows]))
    with pytest.raises(InputError, match="rows without a date or a number"):
        read("\n".join(["ticker,sector", *rows[:5], "1,2", "3,4"]))
    numbered = [f"{row},{k}" for k, row in enumerate(rows)]
    assert len(read("\n".join(["ticker,sector,row", *numbered])).frame) == count + 1


def test_digits_under_code_are_names_but_prices_are_not(read):
    long = read("date,code,weight\n2024-01-15,000001,1\n2024-01-16,600519,1\n")
    assert pivot(long).frame.columns.tolist() == ["000001", "600519"]
    assert read("date,CODE\n2024-01-15,12\n2024-01-16,12.5\n").numeric_columns == ["CODE"]
