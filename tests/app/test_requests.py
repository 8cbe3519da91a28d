"""The app through its requests. test_browser.py has what needs a browser."""

import html
import io
import re
import signal
import subprocess
import sys
import time
import tomllib
import urllib.request

import pandas as pd
import pytest
from werkzeug.test import Client

import sansregret as sr
from sansregret.app import uploads
from sansregret.app.guard import guarded
from sansregret.app.views import make_app
from sansregret.app.workspace import Workspace

HOST = "http://127.0.0.1:5000"
PAGES = ["exports", "prices", "questions", "audit", "audit/swap", "audit/save", "prices/preview"]


class Owner:
    def __init__(self, files):
        self.files, self.folder = files, files / "uploads"
        self.folder.mkdir()
        self.workspace = Workspace(uploads.Uploads(self.folder))
        self.client = Client(guarded(make_app(self.workspace), "secret"))

    def open(self, path, data=None, **options):
        method = "GET" if data is None else "POST"
        options = {"base_url": HOST, "follow_redirects": True, **options}
        return self.client.open(f"/secret/{path}", method=method, data=data, **options)

    def sees(self, path, data=None):
        reply = self.open(path, data)
        assert reply.status_code == 200
        return " ".join(html.unescape(re.sub("<[^>]*>", " ", reply.text)).split())

    def gives(self, step, *names, called=None):
        given = [(io.BytesIO((self.files / name).read_bytes()), called or name) for name in names]
        return self.sees(f"{step}/add", {"files": given})

    @property
    def value(self):
        return self.workspace.inputs.review.result.audit.money.value


@pytest.fixture
def owner(files):
    return Owner(files)


@pytest.fixture
def audited(owner):
    owner.gives("exports", "plain.csv")
    owner.gives("prices", "prices.csv")
    return owner


@pytest.mark.parametrize("path", ["/", "/exports", "/wrong/", "/secre/", "/é/", "/static/app.js"])
def test_nothing_is_served_without_the_token(owner, path):
    assert owner.client.get(path, base_url=HOST).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test:5000"},
        {"Host": "127.0.0.1.example.test:5000"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:5001"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(owner, headers):
    assert owner.open("exports/example", {}, headers=headers).status_code == 403
    assert not owner.workspace.inputs.exports.files
    assert owner.open("exports", headers={"Origin": HOST}).status_code == 200


@pytest.mark.parametrize("page", [*PAGES, "", "audit/holding?asset=ALFA", "audit/save/audit.html"])
def test_every_page_has_an_empty_state(owner, page):
    assert "sansregret" in owner.sees(page)
    assert "default-src 'none'" in owner.open(page).headers["Content-Security-Policy"]


def test_the_page_shows_what_the_library_computes(audited, files):
    market = sr.read_market(files / "prices.csv")
    result = sr.audit(files / "plain.csv", market, benchmark="SPY")
    assert f"{result.money.benchmark_value:,.0f}" in audited.sees("audit", {"benchmark": "spy"})
    assert audited.value == 2150
    saved = pd.read_csv(io.StringIO(audited.open("audit/save/holdings.csv").text), index_col=0)
    assert saved["attribution"].to_dict() == pytest.approx({"ALFA": 150, "BRVO": -100})
    best = result.changes(1).iloc[0]
    gain = result.swap(best["from"], best["to"]).gain
    assert f"+{gain:,.0f}" in audited.sees(f"audit/swap?from={best['from']}&to={best['to']}")
    assert "Bought" in audited.sees("audit/holding?asset=ALFA")


def test_the_brokers_total_is_checked(audited):
    shown = audited.sees("questions", {"value": "3000"})
    (question,) = audited.workspace.inputs.open_questions
    assert question.proposal is None
    assert "2,150.00, is not within 1% of the broker's 3,000.00" in shown
    shown = audited.sees("questions", {"value": "$2,150.00"})
    (check,) = audited.workspace.inputs.review.result.audit.checks
    assert check.agrees
    assert check.text in shown


@pytest.mark.parametrize(
    ("path", "data", "message"),
    [
        ("questions", {"value": "a lot"}, "not plainly a sum"),
        ("audit", {"start": "soon"}, "not a date"),
        ("audit", {"benchmark": "NONE"}, "no asset 'NONE'"),
        ("audit", {"currency": "../x"}, ""),
        ("prices/options", {"max_gap": "-1"}, "not a whole number"),
        ("exports/options", {"decimal": "x"}, "Decimal mark"),
        ("exports/add", {}, "Choose a file"),
        ("exports/add", {"files": (io.BytesIO(b"= ="), "answers.toml")}, "not a mapping file"),
        ("audit/holding?asset=NONE", None, "NONE"),
        ("audit/swap?from=ALFA&to=NONE", None, "NONE"),
    ],
)
def test_bad_input_gets_a_message_and_loses_nothing(audited, path, data, message):
    assert message in audited.sees(path, data)
    for page in PAGES:
        assert str(audited.folder) not in audited.sees(page)
    if data and "files" not in data:
        audited.sees(path, dict.fromkeys(data, ""))
    assert audited.value == 2150


def test_a_benchmark_is_never_a_file_or_a_rule(audited, files):
    (files / "rule.py").write_text(f"open({str(files / 'ran')!r}, 'w')")
    for benchmark in f"{files / 'rule.py'}::Rule", str(files / "prices.csv"), "gbh":
        assert "There is no asset" in audited.sees("audit", {"benchmark": benchmark})
    assert not (files / "ran").exists()


@pytest.mark.parametrize("name", ["../../plain.csv", "/plain.csv", "..\\plain.csv", "~", ".."])
def test_a_files_name_is_never_a_path(owner, files, name):
    before = {*files.iterdir()}
    assert "1 deposit" in owner.gives("exports", "plain.csv", called=name)
    assert ([file.name for file in owner.folder.iterdir()], {*files.iterdir()}) == (["1"], before)


def test_text_from_files_stays_text(owner, files):
    odd = "=<img src=x onerror=a()>"
    for name in "plain.csv", "prices.csv":
        (files / name).write_text((files / name).read_text().replace("ALFA", odd))
    owner.gives("exports", "plain.csv", called="<img src=x>.csv")
    owner.gives("prices", "prices.csv", called="<img src=x>.csv")
    for page in [*PAGES, f"audit/holding?asset={odd}", "audit/save/audit.html"]:
        assert "<img" not in owner.open(page).text
    assert odd in owner.sees("audit")
    assert f"'{odd}" in owner.open("audit/save/transactions.csv").text


def test_an_export_in_json_is_audited(owner, files):
    pd.read_csv(files / "plain.csv", dtype=str).to_json(files / "plain.json", orient="records")
    owner.gives("exports", "plain.json")
    owner.gives("prices", "prices.csv")
    assert (
        owner.value
        == sr.audit(files / "plain.csv", sr.read_market(files / "prices.csv")).money.value
    )


def test_no_page_shows_an_account_number(owner):
    owner.gives("exports", "plain.csv", called="History_for_Account_X12345678.csv")
    assert not any("12345678" in owner.open(page).text for page in PAGES)


def test_uploads_have_a_limit_and_go_when_they_are_removed(audited, monkeypatch):
    monkeypatch.setattr(uploads, "MOST_BYTES", 2500)
    assert "too much" in audited.gives("exports", "prices.csv")
    assert (audited.value, len([*audited.folder.iterdir()])) == (2150, 2)
    audited.sees("exports/clear", {})
    assert not [*audited.folder.iterdir()]


def test_the_example_never_replaces_the_owners_files(audited):
    assert "would replace" in audited.sees("exports/example", {})
    audited.sees("exports/clear", {})
    assert "invented" in audited.sees("exports/example", {})


def test_nothing_is_sent_until_it_was_shown_and_confirmed(owner, yahoo):
    owner.gives("exports", "plain.csv")
    assert "ALFA BRVO SPY" in owner.sees("prices/preview?benchmark=SPY")
    assert "Nothing was sent" in owner.sees("prices/fetch", {"shown": "ALFA", "benchmark": "SPY"})
    assert not yahoo.asked


def test_another_name_is_among_the_saved_answers(owner, files):
    (files / "plain.csv").write_text((files / "plain.csv").read_text().replace("ALFA", "OLD"))
    owner.gives("exports", "plain.csv")
    owner.gives("prices", "prices.csv")
    owner.sees("prices/names", {"label": ["OLD", "BRVO"], "name": ["ALFA", ""]})
    assert owner.value == 2150
    assert tomllib.loads(owner.open("audit/save/answers.toml").text) == {"symbols": {"OLD": "ALFA"}}


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_the_command_prints_its_address_and_leaves_nothing(environment, tmp_path, stop):
    line = [sys.executable, "-m", "sansregret", "app", "--no-browser"]
    # A job in the background inherits an ignored Ctrl-C.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(line, env=environment, stdout=subprocess.PIPE, **options) as app:
        try:
            address = app.stdout.readline().decode().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{32}/", address)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"Try the example" in direct.open(address).read()
            assert [*(tmp_path / "temporary").iterdir()]
        finally:
            app.send_signal(getattr(signal, stop))
    assert not [*(tmp_path / "temporary").iterdir()]


def answer_name(owner):
    return re.search(r'<select name="(\w+)"', owner.open("questions").text)[1]


def test_price_files_add_up_and_go_one_by_one(owner, files):
    prices = pd.read_csv(files / "prices.csv", index_col=0)
    for name in "ALFA", "BRVO":
        prices[[name]].to_csv(files / f"{name}.csv")
    owner.gives("exports", "plain.csv")
    assert "There is no asset 'BRVO'" in owner.gives("prices", "ALFA.csv")
    for _ in range(2):  # the second takes the place of the first
        owner.gives("prices", "BRVO.csv")
        assert owner.value == 2150
    assert "Keep one" in owner.gives("prices", "prices.csv")
    owner.sees("prices/remove", {"file": owner.workspace.inputs.prices.files[-1].stored.name})
    assert (owner.value, len([*owner.folder.iterdir()])) == (2150, 3)


def fetch(owner, benchmark):
    shown = re.search(r'"shown" value="(.*?)"', owner.open(f"prices/preview?{benchmark=!s}").text)
    owner.open("prices/fetch", {"shown": shown[1], "benchmark": benchmark})
    while owner.workspace.fetching.running:
        time.sleep(0.01)
    return owner.sees("prices")


def test_a_file_fills_in_what_yahoo_lacks(owner, files, yahoo):
    del yahoo.charts["BRVO"]
    pd.read_csv(files / "prices.csv", index_col=0)[["BRVO"]].to_csv(files / "BRVO.csv")
    owner.gives("exports", "plain.csv")
    assert "did not come: BRVO" in fetch(owner, "SPY")
    assert 'href="/secret/prices#names"' in owner.open("questions").text
    owner.gives("prices", "BRVO.csv")
    assert "Against SPY" in owner.sees("audit")
    assert owner.value == 2150

    # Another benchmark needs another download, which keeps the owner's file.
    yahoo.charts["QQQ"] = yahoo.charts["SPY"]
    assert "Get prices for this benchmark" in owner.sees("audit", {"benchmark": "NONE"})
    assert 'value="NONE"' in owner.open("prices").text
    fetch(owner, "QQQ")
    assert "Against QQQ" in owner.sees("audit")
    assert owner.value == 2150


def test_a_second_download_loses_no_prices_and_no_option(owner, yahoo):
    owner.gives("exports", "plain.csv")
    fetch(owner, "SPY")
    owner.sees("prices/options", {"jumps": "real"})
    yahoo.charts["QQQ"] = yahoo.charts.pop("SPY")
    del yahoo.charts["BRVO"]
    forget_replies()
    assert "did not come" not in fetch(owner, "QQQ")
    assert "Against QQQ" in owner.sees("audit")
    assert (owner.value, owner.workspace.inputs.prices.options) == (2150, {"jumps": "real"})

    forget_replies()
    fetch(owner, "BRVO")
    assert "Against BRVO" in owner.sees("audit")


def forget_replies():
    import yfinance

    yfinance.data.YfData.cache_get.cache_clear()


def test_yfinance_notes_the_tickers_only_in_the_folder_that_is_deleted(owner, yahoo):
    owner.gives("exports", "plain.csv")
    fetch(owner, "SPY")
    assert any(b"ALFA" in file.read_bytes() for file in (owner.folder / "yfinance").iterdir())


def test_an_older_tab_that_names_a_removed_file_changes_nothing(owner):
    owner.sees("exports/example", {})
    inputs = owner.workspace.inputs
    for path in "prices/remove", "exports/as-prices":
        owner.sees(path, {"file": "7"})
    assert owner.workspace.inputs is inputs


def test_prices_among_the_exports_can_be_used_as_prices(owner, files):
    prices = pd.read_csv(files / "prices.csv").melt("date", var_name="ticker", value_name="close")
    prices.to_csv(files / "long.csv", index=False)
    assert owner.gives("exports", "plain.csv", "long.csv").count("Use as prices") == 1
    owner.sees("exports/as-prices", {"file": "2"})
    assert owner.value == 2150


def test_a_role_that_cannot_work_is_refused_beside_its_column(owner):
    owner.gives("exports", "unknown.csv")
    roles = ["", "action", "symbol", "shares", "price", "amount"]
    reply = owner.open("questions", {answer_name(owner): roles})
    assert "no column of dates" in reply.text
    assert "The role of Tag" in reply.text
    assert "Change your answers" in owner.sees("exports")
    assert "Xyzzy" in owner.sees("questions", {answer_name(owner): ["date", *roles[1:]]})


def test_the_layout_of_a_removed_export_does_not_block_another(owner, files):
    other = (files / "unknown.csv").read_text("utf-8").replace("Tag;", "Datum;")
    (files / "other.csv").write_text(other, "utf-8")
    owner.gives("exports", "unknown.csv")
    roles = ["date", "action", "symbol", "shares", "price", "amount"]
    owner.sees("questions", {answer_name(owner): roles})
    owner.sees("exports/remove", {"file": "1"})
    assert "2 buys" in owner.gives("exports", "other.csv")


def test_a_saved_answer_can_be_asked_again(audited, files):
    with (files / "plain.csv").open("a") as export:
        export.write("2024-02-20,Xyzzy,,,,300\n")
    (files / "answers.toml").write_text('[answers]\n"action: Xyzzy" = "ignore"')
    (files / "other.toml").write_text('[project]\nname = "x"')
    audited.sees("exports/remove", {"file": "1"})
    audited.gives("exports", "plain.csv", "answers.toml")
    assert "no key 'project'" in audited.gives("exports", "other.toml")
    assert audited.value == 2150
    assert "action: Xyzzy ignore Ask again" in audited.sees("questions")
    assert "raises 1 question" in audited.sees("questions/again", {"key": "action: Xyzzy"})


def test_the_date_format_is_among_the_saved_answers(audited, files):
    text = (files / "plain.csv").read_text().replace("2024-01-15", "01/02/2024")
    (files / "plain.csv").write_text(text)
    audited.sees("exports/options", {"date_format": "%d/%m/%Y"})
    mapping = tomllib.loads(audited.open("audit/save/answers.toml").text)
    assert sr.read_account(files / "plain.csv", layout=mapping).span[0] == pd.Timestamp(
        "2024-02-01"
    )
