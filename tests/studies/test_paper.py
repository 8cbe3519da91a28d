import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sansregret as sr
from sansregret.report.paper import words as paper_words
from sansregret.studies import paper
from sansregret.studies.paper import claims, estimates
from sansregret.studies.paper.experiments import ETAS, NEW, SLOWED


@pytest.fixture(scope="module")
def result():
    return paper.reproduce(paper.Design((9000,), (3,), (2, 4), 4, 64, (2, 3)))


def test_counter_examples(result):
    rows = result.counter_examples.set_index("strategy")
    regrets = rows["internal_regret"]
    expected = [1663.89, 144.289, 1.21022]
    assert regrets[["eg", "b1exp", "gbh"]].tolist() == pytest.approx(expected, rel=5e-6)
    for name in "blackwell", "b1exp", "gbh":
        assert regrets[name] <= rows.loc[name, "internal_bound"]
    assert regrets["hedge"] > rows.loc["blackwell", "internal_bound"]


def test_covers_figures_are_matched_to_his_digits(result):
    published = result.cover_pairs.dropna()
    assert len(published) == 9
    assert published["final_wealth"].round(4).tolist() == published["cover"].tolist()


def test_every_eta_is_run(result):
    table = result.eta_whole_market.set_index(["strategy", "eta"])["mean_wealth"]
    assert set(table["eg"].index) == {*ETAS, "auto", "theorem"}
    assert table["b1exp", "1"] == pytest.approx(27.053888, abs=1e-6)


def test_at_a_small_eta_b1exp_moves_like_the_slowed_eg():
    market = sr.load_dataset("djia")
    b1exp, slowed = (sr.backtest(rule, market).weights for rule in (sr.B1EXP(0.015), sr.EG(0.001)))
    assert (b1exp - slowed).abs().max(axis=None) < 0.01 * (b1exp - 1 / 30).abs().max(axis=None)


def test_commissions_are_charged_on_purchases_alone(result):
    runs = result.subset_runs.set_index(["setting", "strategy", "size", "sample"])
    row = runs.loc["monthly with costs", "crp", 4, 0]
    holdings = np.full(4, 1 / 4 / 1.02)
    months = sr.load_dataset("nyse-o").select(row["assets"]).resample("month").relatives
    for relatives in months[:-1]:
        holdings = holdings * relatives
        each = holdings.mean()
        for _ in range(30):
            each = (holdings.sum() - 0.02 * np.maximum(each - holdings, 0).sum()) / 4
        holdings = np.full(4, each)
    assert row["final_wealth"] == pytest.approx(holdings @ months[-1], rel=1e-10)
    assert row["log_wealth"] == pytest.approx(np.log(row["final_wealth"]))


def test_a_tie_is_not_a_win(result):
    duels = result.duels.set_index(["setting", "size", "rival"]).sort_index()
    assert duels.loc[("daily", "2", "eg"), "wins"] == 0


def by_size(values, sizes=1):
    return pd.Series(values, pd.Index(np.arange(len(values)) % sizes, name="size"))


def test_intervals_agree_with_scipy():
    values = np.random.default_rng(0).normal(size=30)
    student = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimates.mean(by_size(values))[1:] == pytest.approx(student)
    for wins in 0, 11, 30:
        wilson = stats.binomtest(wins, 30).proportion_ci(method="wilson")
        assert estimates.share(by_size(np.arange(30) < wins))[1:] == pytest.approx(wilson, abs=1e-7)


def test_intervals_cover_the_truth_whatever_sizes_add():
    random, of_size = np.random.default_rng(0), np.arange(60) % 3 * 10.0
    means = links = 0
    for _ in range(200):
        first, second = (by_size(of_size + random.normal(size=60), 3) for _ in range(2))
        mean, link = estimates.mean(first), estimates.correlation(first, second)
        means += mean.low < 10 < mean.high
        links += link.low < 0 < link.high
    assert 180 <= means < 200
    assert 180 <= links < 200


def invented(log_wealths):
    return pd.concat(
        pd.DataFrame({"sample": range(len(values)), "log_wealth": values}).assign(
            setting="daily", size=5, strategy=name
        )
        for name, values in log_wealths.items()
    )


def test_verdicts_on_wealth_follow_the_numbers(result):
    noise = np.linspace(-0.5, 0.5, 40)
    leads = dict(zip(NEW, [2 + noise, noise, 1 + noise, 2 + noise, -1 + noise], strict=True))
    claim = claims.outperformance(invented({"eg": 0 * noise, "up": 0 * noise + 1, **leads}))
    assert claim["verdict"].tolist() == ["holds", "fails", "undecided", "holds", "fails"]
    assert claim["lead_over_up"].tolist() == pytest.approx([1, -1, 0, 1, -2])
    headline = paper_words.headline(replace(result, wealth_claim=claim))
    assert "holds in 2 of 5 cases" in headline
    assert "it fails in 2; it is undecided in 1" in headline


@pytest.mark.parametrize(("fragile", "verdict"), [("eg", "holds"), ("b1exp", "fails")])
def test_the_verdict_on_stability_follows_the_numbers(result, fragile, verdict):
    harm, noise = np.linspace(1, 2, 40), np.random.default_rng(0).normal(0, 0.1, 40)
    tables = []
    for eta in ETAS:
        losses = {name: -harm * float(eta) * (name == fragile) for name in ("eg", "b1exp", SLOWED)}
        tables.append(invented(losses).assign(eta=eta))
    runs = pd.concat(tables, ignore_index=True)
    runs["internal_regret"] = -runs["log_wealth"] * (1 + noise[runs["sample"]])
    claim = claims.stability(runs)
    assert claim["verdict"].tolist() == [verdict, verdict, "holds"]
    assert f"η {verdict}." in paper_words.headline(replace(result, stability_claim=claim))


def test_a_sample_of_maps_keeps_the_bound_on_stocks_but_not_on_a_long_counter_example(result):
    example = result.swap_counter_example.set_index("strategy")
    assert example["bound"].tolist() == pytest.approx([6 * np.log(9001) + 1] * 5)
    assert example.loc["eg", "swap_regret"] >= 1663.88  # its internal regret
    assert example.loc["gup", "swap_regret"] < example.loc["eg", "swap_regret"] / 10
    assert result.swap_claim["verdict"].tolist() == ["holds", "holds", "fails"]
    assert "does not refute" in paper_words.swap_regret(result)


def test_the_verdicts_on_swap_regret_follow_the_numbers(result):
    runs = result.swap_runs.copy()
    runs.loc[runs["strategy"] == "gup", "swap_regret"] = 30.0  # too much for 2 stocks, not for 3
    claim = claims.swap_bound(runs, result.swap_counter_example.assign(swap_regret=1.0))
    assert claim["verdict"].tolist() == ["fails", "holds", "holds"]
    headline = paper_words.headline(replace(result, swap_claim=claim))
    assert headline.endswith("fails on the stocks, and holds on the counter-example.")
    assert set(claims.swap_duels(runs)["verdict"]) == {"fails"}


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper") / "new" / "folder"
    command = [sys.executable, "-m", "sansregret", "reproduce", "--quick", "--out", folder]
    return folder, subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_quick_version_writes_everything(quick, result):
    folder, printed = quick
    assert {path.stem for path in folder.glob("*.csv")} == set(result.tables)
    assert len(list(folder.glob("*.png"))) == 15
    runs = pd.read_csv(folder / "subset_runs.csv")
    assert len(runs) == 4 * 10 * len(paper.QUICK.sizes) * paper.QUICK.samples
    held = (pd.read_csv(folder / "wealth_claim.csv")["verdict"] == "holds").sum()
    assert f"holds in {held} of 20 cases" in " ".join(printed.split())
    assert "quick version" in " ".join(printed.split())


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_opens_offline_and_fits_a_phone(quick):
    playwright = pytest.importorskip("playwright.sync_api")
    address, requests, messages = (quick[0] / "report.html").as_uri(), [], []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(address)
        assert page.locator("figure svg").count() == 15
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert (requests, messages) == ([address], [])
