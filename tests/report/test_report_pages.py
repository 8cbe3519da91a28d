import numpy as np
import pandas as pd
import pytest

import sansregret as sr
from sansregret.report.backtest import words
from sansregret.report.document import Page, Section
from sansregret.report.drawing.style import blank_figure
from sansregret.report.numbers import wealth
from sansregret.report.tables import Listing

SCRIPT = "<script>alert(1)</script>"
NAMES = [SCRIPT, "=1+1", "$x$", "_hidden", '"><img src=x onerror=a()>', "株式", "W" * 120]


@pytest.fixture(scope="module")
def market():
    moves = np.random.default_rng(0).lognormal(0, 0.01, (60, len(NAMES)))
    moves[:, 0] *= 0.98  # so that the findings must name it
    prices = pd.DataFrame(moves.cumprod(axis=0), pd.bdate_range("2020-01-01", periods=60), NAMES)
    return sr.Market.from_prices(prices, name=SCRIPT)


@pytest.fixture(scope="module")
def audit(market):
    return sr.audit(pd.DataFrame(0.25, market.dates[::20], NAMES[:4]), market, fee=0.001)


def open_page(browser, path):
    """Opened on a phone, where it must ask for nothing, run nothing and fit the screen."""
    page, trouble, requests = browser.new_page(viewport={"width": 390, "height": 800}), [], []
    for event in "console", "pageerror":
        page.on(event, lambda message: trouble.append(str(message)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert (trouble, requests) == ([], [path.as_uri()])
    assert page.locator("script, img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    return page


def report(result, folder, **options):
    sr.write_report(result, folder / "report.html", **options)
    return folder / "report.html"


def findings(page):
    return page.locator("main > :first-child p").all_inner_texts()


def test_a_comparison_has_sections_for_each_market(browser, market, tmp_path):
    result = sr.compare(["eg", "bcrp"], [market, sr.load_dataset("djia")])
    page = open_page(browser, report(result, tmp_path))
    assert findings(page) == [
        f"{SCRIPT}: {words.worst_swap(result[0])}",
        f"djia: {words.worst_swap(result[2])}",
    ]
    assert page.locator("figure svg").count() == 8


def test_a_mix_shows_its_allocation(browser, market, tmp_path):
    run = sr.backtest(sr.Mix("gbh", ["eg", "bah"]), market)
    page = open_page(browser, report(run, tmp_path))
    assert f"turned 1 into {wealth(run.log_wealth)}" in findings(page)[0]
    inside = page.locator("section", has_text=f"Inside {run.name}")
    assert sorted(inside.locator("tbody th").all_inner_texts()) == ["bah", "eg"]
    assert inside.locator("figure svg").count() == 2


def test_an_audit_fits_a_phone_and_keeps_its_names_literal(browser, market, tmp_path):
    held = pd.DataFrame(0.12, market.dates[::10], NAMES)
    result = sr.audit(held, market, fee=0.001, benchmark=NAMES[-1])
    page = open_page(browser, report(result, tmp_path))
    assert sorted(page.locator(".holdings tbody th").all_inner_texts()) == sorted(NAMES)
    total = page.locator(".waterfall tbody td").last.inner_text()
    assert total == f"{10_000 * result.attribution.total:+,.0f}"
    light = page.evaluate("getComputedStyle(document.body).color")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).color") != light
    page.emulate_media(color_scheme="dark", media="print")
    assert page.evaluate("getComputedStyle(document.body).color") == light


def test_a_sweep_names_its_leader_and_owns_up_to_being_partial(browser, market, tmp_path):
    table = sr.sweep(["eg:eta=0.1/5", "bcrp"], market, sizes=3, samples=4, fees=[0, 0.01])
    page = open_page(browser, report(table.assign(partial=True), tmp_path))
    means = table.query("fee > 0 and not hindsight").groupby("strategy")["log_wealth"].mean()
    partial, _, with_fee, _ = findings(page)
    assert "stopped early" in partial
    assert with_fee.startswith(
        f"Fee 1%: {means.idxmax()} typically turned 1 into {wealth(means.max())}"
    )
    assert page.locator("h2").all_inner_texts()[1:] == [
        "Sensitivity to eta (no fee)",
        "Sensitivity to fee",
    ]


def test_every_part_of_a_page_is_literal_and_a_wide_figure_fits(browser, tmp_path):
    figure, _ = blank_figure(1, 3)
    listing = Listing(SCRIPT, [SCRIPT], [[SCRIPT]], SCRIPT)
    Page(SCRIPT, [SCRIPT], [Section(SCRIPT, [SCRIPT, listing, figure])], SCRIPT).write(
        tmp_path / "a.html"
    )
    assert open_page(browser, tmp_path / "a.html").inner_text("body").count(SCRIPT) == 9


@pytest.mark.parametrize(
    ("relatives", "said"),
    [
        ([[1.0]], "turned 1 into 1.000"),
        ([[1.1, 1], [0, 0], [1, 1]], "turned 1 into 0,"),
        ([[1e9, 1e9]] * 40, "turned 1 into 1.00e360"),
    ],
    ids=["one asset", "ruin", "overflow"],
)
def test_an_extreme_run_has_a_report(relatives, said, tmp_path):
    run = sr.backtest("crp", sr.Market.from_relatives(relatives))
    assert said in report(run, tmp_path).read_text("utf-8").partition("<h2>")[0]


def test_a_failure_leaves_the_old_report(audit, tmp_path):
    (tmp_path / "report.html").write_text("old")
    with pytest.raises(sr.InputError, match="capital"):
        report(audit, tmp_path, capital=-1)
    with pytest.raises(sr.InputError, match="no column strategy"):
        report(audit.weights, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
