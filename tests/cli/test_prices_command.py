"""yfinance runs as it is, on made-up replies in the form that its source parses."""

import itertools
import sys

import numpy as np
import pandas as pd
import pytest

import sansregret as sr

yfinance = pytest.importorskip("yfinance")
from reference.yahoo import chart, serve  # noqa: E402

DAYS = pd.bdate_range("2024-01-15", periods=5)
CHARTS = {
    "ALFA": chart(DAYS, "USD", [50, 49, 49, 49, 51], {"dividends": {1: 1.0}, "splits": {3: 2}}),
    "BRK-B": chart(DAYS, "USD", [400] * 5),
    "SPY": chart(DAYS, "USD", [470, 471, 472, 473, 474]),
    "BRVO.L": chart(DAYS, "GBp", [5000, 5000, None, 0, 5500]),
    "FUND": chart(
        DAYS, "USD", [20, 17, 17, 17, 17], {"dividends": {1: 1}, "capitalGains": {1: 2}}, "ETF"
    ),
    "GBPUSD=X": chart(DAYS, "USD", [1.25, 1.25, 1.25, 1.25, 1.5]),
    "EURUSD=X": chart(DAYS, "USD", [1.25] * 5),
}


@pytest.fixture(autouse=True)
def yahoo(monkeypatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("yfinance")
    return serve(monkeypatch, folder, CHARTS, {"XX0000000002": ["BRVO.L"]})


def charts_asked(yahoo):
    return {name for name, params in yahoo.asked if "interval" in params}


def growth(command, symbol, more=""):
    done = command(f"prices {symbol} --start 2024 --out p.csv {more}")
    assert done.status == 0, done.err
    return sr.read_market("p.csv").relatives.prod()


@pytest.mark.parametrize("name", ["p.parquet", "p.csv"])
def test_the_file_has_quoted_prices_and_all_that_goes_with_them(command, name):
    done = command(f"prices alfa XX0000000002 FUND --start 2024 --out {name}")
    assert done.status == 0
    assert "XX0000000002 as BRVO.L: 2024-01-15 to 2024-01-19 in GBX" in done.out
    market = sr.read_market(name, currency="local")
    assert market.assets == ("ALFA", "BRVO.L", "FUND")
    assert market.dates.equals(DAYS)
    assert market.quoted[:, 0].tolist() == [100, 98, 98, 49, 51]
    assert market.dividends[1].tolist() == [2, 0, 3]
    assert market.splits[:, 0].tolist() == [1, 1, 1, 2, 1]
    assert market.features["volume"][:, 0].tolist() == [500, 500, 500, 1000, 1000]
    assert market.currencies == ("USD", "GBX", "USD")
    assert dict(market.identifiers) == {"XX0000000002": "BRVO.L"}
    in_dollars = sr.read_market(name).relatives.prod(axis=0)
    assert in_dollars == pytest.approx([51 / 49, 1.1 * 1.2, 1])


def test_a_split_after_the_end_is_undone_too(command):
    command("prices ALFA BRK.B --start 2024 --end 2024-01-16 --out p.csv")
    market = sr.read_market("p.csv")
    assert market.assets == ("ALFA", "BRK-B")
    assert market.quoted.tolist() == [[100, 400], [98, 400]]


def test_failed_symbols_are_named_and_nothing_is_written(command, tmp_path):
    (tmp_path / "p.csv").write_text("the last download")
    done = command("prices ALFA GONE XX0000000009 --start 2024 --out p.csv")
    assert done.status == 2
    assert "GONE, XX0000000009 (Yahoo has no prices for it)" in " ".join(done.err.split())
    assert "--partial" in done.err
    assert (tmp_path / "p.csv").read_text() == "the last download"
    done = command("prices ALFA GONE --start 2024 --out p.csv --partial")
    assert "partial. It lacks GONE" in done.err
    assert sr.read_market("p.csv").assets == ("ALFA",)


TROUBLES = [(429, "too many"), (503, "out of service"), (TimeoutError(), "reached")]


@pytest.mark.parametrize(("trouble", "_"), TROUBLES)
def test_a_busy_service_is_asked_again_after_a_pause(command, yahoo, trouble, _):
    yahoo.troubles["SPY"] = iter([trouble] * 4)
    assert command("prices ALFA SPY --start 2024 --out p.csv").status == 0
    assert sr.read_market("p.csv").assets == ("ALFA", "SPY")
    assert yahoo.pauses[:2] == [1, 2]


@pytest.mark.parametrize(("trouble", "message"), TROUBLES)
def test_an_outage_loses_nothing_that_came(command, yahoo, tmp_path, trouble, message):
    yahoo.troubles = dict.fromkeys(["SPY", "FUND"], itertools.repeat(trouble))
    done = command("prices ALFA SPY FUND BRK-B --start 2024 --out p.csv")
    assert (done.status, (tmp_path / "p.csv").exists()) == (2, False)
    assert message in " ".join(done.err.split())
    assert "BRK-B" not in charts_asked(yahoo)
    assert sr.read_market("partial-p.csv").assets == ("ALFA",)
    assert command("prices ALFA SPY BRK-B --start 2024 --out p.csv --partial").status == 0
    assert sr.read_market("p.csv").assets == ("ALFA", "BRK-B")
    assert yfinance.config.debug.hide_exceptions


LONG = pd.bdate_range("2024-01-15", periods=60)
WALK = 100 * np.exp(np.random.default_rng(0).normal(0, 0.005, 60).cumsum())
LATER = np.arange(60) >= 30


def test_a_dividend_in_the_wrong_unit_is_repaired(command, yahoo):
    closes = np.where(LATER, 0.99 * WALK, WALK)
    yahoo.charts["X"] = chart(LONG, "USD", closes, {"dividends": {30: 99.0}})
    assert growth(command, "X") == pytest.approx(WALK[-1] / WALK[0], rel=1e-3)


def test_pence_that_turn_into_pounds_are_repaired(command, yahoo):
    yahoo.charts["X.L"] = chart(LONG, "GBp", np.where(LATER, WALK, WALK / 100))
    assert growth(command, "X.L") == pytest.approx(WALK[-1] / WALK[0])


def test_what_is_still_implausible_is_asked_about(command, yahoo):
    yahoo.charts["X"] = chart(LONG[:2], "USD", [1, 37])
    done = command("prices X --start 2024 --out p.csv")
    assert done.status == 2
    assert "multiplied by 37 on 2024-01-16; if that is true, name it in --trust" in " ".join(
        done.err.split()
    )
    assert growth(command, "X", "--trust x") == pytest.approx(37)


@pytest.mark.parametrize("dividend", [2.0, 4.0])
def test_a_capital_gain_counts_once_whether_or_not_the_dividend_has_it(command, yahoo, dividend):
    actions = {"dividends": {30: dividend}, "capitalGains": {30: 2.0}}
    yahoo.charts["X"] = chart(LONG, "USD", np.where(LATER, 96.0, 100.0), actions, "MUTUALFUND")
    assert growth(command, "X") == pytest.approx(1)


def test_our_own_file_says_that_its_closes_are_as_quoted(command, yahoo):
    """A special dividend with a consolidation leaves the quoted price where it was."""
    actions = {"dividends": {30: 25.0}, "splits": {30: 0.8}}
    yahoo.charts["X"] = chart(LONG, "USD", np.where(LATER, 100.0, 125.0), actions)
    assert growth(command, "X") == pytest.approx(1)


def test_our_own_file_holds_prices_even_if_they_hover_around_one(command, yahoo):
    yahoo.charts["COIN"] = chart(LONG, "USD", np.resize([0.999, 1.001], len(LONG)))
    assert growth(command, "COIN") == pytest.approx(1, abs=0.003)


def test_kuwaits_fils_are_thousandths(command, yahoo):
    yahoo.charts["X.KW"] = chart(DAYS, "KWF", [500] * 5)
    yahoo.charts["KWDUSD=X"] = chart(DAYS, "USD", [3.2] * 5)
    command("prices X.KW SPY --start 2024 --out p.csv")
    assert sr.read_market("p.csv", currency="USD").prices[0, 0] == pytest.approx(1.6)


@pytest.mark.parametrize(
    ("row", "ticker"),
    [
        ("DTE,,20,EUR", "DTE.DE"),
        ("DTE,,110,USD", "DTE"),
        ("DTE,,88,EUR", "DTE"),  # the American company, bought in euros
        ("DTE,XX0000000010,20,EUR", "DTE.DE"),
        ("WRLD,XX0000000028,50,USD", "WRDU.L"),
        (",XX0000000028,40,GBP", "WRDP.L"),
    ],
)
def test_the_listing_is_the_one_that_fits_the_trades(command, yahoo, tmp_path, row, ticker):
    listings = {"DTE": ("USD", 110), "DTE.DE": ("EUR", 20), "DTE.MX": ("MXN", 400)}
    listings |= {"WRLD": ("USD", 130), "WRDP.L": ("GBp", 4000), "WRDU.L": ("USD", 50)}
    yahoo.charts |= {name: chart(DAYS, code, [x] * 5) for name, (code, x) in listings.items()}
    yahoo.isins = {"XX0000000010": ["DTE.MX", "DTE.DE"], "XX0000000028": ["WRDP.L", "WRDU.L"]}
    heading = "date,action,quantity,symbol,isin,price,currency"
    (tmp_path / "a.csv").write_text(f"{heading}\n2024-01-16,buy,10,{row}\n")
    assert command("prices --for a.csv --out p.csv").status == 0
    assert sr.read_market("p.csv", currency="local").assets == (ticker, "SPY")
    money = command("audit a.csv p.csv --json").data["money"]
    assert money["value"] == pytest.approx(10 * float(row.split(",")[2]), rel=0.21)


def test_a_holding_that_yahoo_has_dropped_stops_neither_command(command, tmp_path):
    rows = ["2024-01-15,buy,ALFA,10,100", "2024-01-15,buy,GONE,10,30", "2024-01-17,sell,GONE,5,40"]
    (tmp_path / "a.csv").write_text("\n".join(["date,action,symbol,quantity,price", *rows]))
    done = command("prices --for a.csv --out p.csv")
    assert (done.status, "It lacks GONE" in " ".join(done.err.split())) == (0, True)
    assert command("audit a.csv p.csv").status == 2
    money = command("audit a.csv p.csv --accept --json").data["money"]
    assert money["value"] == pytest.approx(20 * 51 + 5 * 40)


def test_both_commands_take_several_exports_and_send_no_files_name(command, yahoo, tmp_path):
    heading = "date,action,symbol,quantity,price\n"
    (tmp_path / "a.csv").write_text(heading + "2024-01-15,buy,ALFA,10,100")
    (tmp_path / "b-12345678.csv").write_text(heading + "2024-01-17,buy,BRK-B,1,400")
    assert command("prices --for a.csv b-12345678.csv --out p.csv").status == 0
    assert charts_asked(yahoo) == {"ALFA", "BRK-B", "SPY"}
    assert command("audit a.csv b-12345678.csv p.csv --json").data["money"]["value"] == 1420
    done = command("audit a.csv b-12345678.csv")
    assert (done.status, "12345678" in done.err) == (2, False)


def test_without_the_extra_the_cure_is_named(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "yfinance", None)
    assert 'pip install ".[download]"' in command("prices ALFA --out p.csv").err


def test_an_account_is_audited_in_two_commands(command, yahoo, tmp_path):
    (tmp_path / "activity.csv").write_text(
        "date,action,symbol,isin,quantity,price,amount,currency\n"
        "2024-01-15,deposit,,,,,1000,USD\n"
        "2024-01-15,deposit,,,,,100,GBP\n"
        "2024-01-15,buy,ALFA,,10,100,-1000,USD\n"
        "2024-01-15,buy,BRVO,XX0000000002,2,50,-100,GBP\n"
    )
    fetched = command("prices --for activity.csv --out p.parquet")
    assert "SPY too" in fetched.err
    assert charts_asked(yahoo) == {"ALFA", "BRVO.L", "SPY", "GBPUSD=X"}
    audit = command("audit activity.csv p.parquet --currency USD --json")
    assert audit.data["money"]["benchmark_value"] == pytest.approx(1125 * 474 / 470)
    assert audit.data["money"]["value"] == pytest.approx(20 * 51 + 2 * 55 * 1.5)


def test_nothing_but_symbols_is_sent(command, yahoo, tmp_path):
    rows = "date,action,symbol,quantity,price\n2024-01-15,buy,My Trust,1,5\n"
    (tmp_path / "a.csv").write_text(rows)
    assert "My Trust (it is not a ticker" in command("prices --for a.csv --out p.csv").err
    assert {name for name, _ in yahoo.asked} == {"SPY"}


def test_a_question_that_stops_the_download_says_how_to_draft_its_answer(command, tmp_path):
    (tmp_path / "a.csv").write_text("Day,Way,Total\n2024-01-15,Buy,-5\n2024-01-16,Buy,-6")
    done = command("prices --for a.csv --out p.csv")
    assert done.status == 2
    assert "--draft" in done.err
