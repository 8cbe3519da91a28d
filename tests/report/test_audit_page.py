"""What an owner is told, and how the page shows it."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from reference import investors, savers
from reference.markets import noisy

import sansregret as sr
from sansregret.auditing.review import AuditReview
from sansregret.report.audit import close_ups, habit_words, money_tables, money_words

SCRIPT = "<script>alert(1)</script>"
MONTHS = pd.date_range("2015-01-31", periods=61, freq="ME")
NO_HABIT = "No habit of buying, selling or holding cash"


def findings(audit):
    return habit_words.findings(AuditReview(audit))


def facts(audit):
    review = AuditReview(audit)
    return [money_words.outcome(review), *money_words.explanation(review)]


def page(result, folder):
    sr.write_report(result, folder / "report.html")
    return (folder / "report.html").read_text("utf-8")


def switching(foresight, fee=0.0, share=0.5):
    """Each month, tilt to the better of two stocks, to the worse, or to each in turn."""
    moves = noisy(0, 60, 2, 0.05)
    prices = pd.DataFrame(np.vstack([[1, 1], moves.cumprod(axis=0)]), MONTHS, [SCRIPT, "B"])
    first = foresight * (moves[:, 0] - moves[:, 1]) > 0 if foresight else np.arange(60) % 2
    tilt = share * (first - 0.5)
    weights = pd.DataFrame({SCRIPT: 0.5 + tilt, "B": 0.5 - tilt}, MONTHS[:-1])
    return sr.audit(weights, sr.Market.from_prices(prices), fee)


def account(prices, rows, **options):
    """Each row is a month and an action, with a symbol and a count, or else with an amount."""
    prices = pd.DataFrame(prices).set_axis(MONTHS[: len(next(iter(prices.values())))])
    table = []
    for month, action, *rest in rows:
        row = {"date": MONTHS[month], "action": action, "amount": rest[-1]}
        if len(rest) == 2:
            price = prices[rest[0]].iloc[month]
            row |= {"symbol": rest[0], "quantity": rest[1], "price": price}
            row["amount"] *= -price if action == "buy" else price
        table.append(row)
    return sr.audit(pd.DataFrame(table), sr.Market.from_prices(prices, jumps="real"), **options)


def test_the_bad_seller_is_told_what_it_cost():
    run = investors.bad_seller(0)
    audit = sr.audit(run.weights, run.market)
    cost = audit.habits(capital=10_000).loc["selling", "money"]
    assert findings(audit)[0].startswith("Selling cost you money.")
    assert f"left you {cost:,.0f} more" in findings(audit)[0]


def test_at_most_two_things_are_to_change():
    assert [" cost you money" in finding for finding in findings(switching(-1))] == [True, True]


def test_what_went_well_is_said():
    assert [each.startswith("Here you did well.") for each in findings(switching(1))] == [True] * 2


def test_heavy_fees_are_the_first_thing_said_even_beside_a_larger_gain():
    prices = {"A": np.geomspace(10, 30, 13)}
    rows = [(0, "deposit", 20_000), (0, "buy", "A", 1500), (3, "fee", -4000)]
    assert facts(account(prices, rows))[1:3] == [
        "Fees cost you 4,000. In all, they took 20% of what you paid in.",
        "A gained 30,000.",
    ]
    assert facts(switching(0, fee=0.02))[1].startswith("Fees cost you")


def test_good_choices_that_fees_undo_earn_no_praise():
    said = " ".join(findings(switching(1, fee=0.08)))
    assert "turn it round" in said
    assert "Here you did well. Your large holdings" not in said


def test_a_short_history_is_not_judged():
    rows = [(0, "buy", "A", 10), (1, "buy", "B", 10)]
    assert "too short" in findings(account({"A": [5, 6, 7.0], "B": [5, 4, 5.0]}, rows))[0]


def test_a_holding_with_only_its_trades_for_prices_is_left_out_of_habits():
    prices = pd.DataFrame(10 * noisy(0, 61, 2, 0.05).cumprod(axis=0), MONTHS, ["A", "ODD"])
    saver = savers.Saver(prices, np.random.default_rng(0))
    for saver.day in range(0, 60, 2):
        saver.hold([0, 1], [0.4, 0.1 + 0.1 * (saver.day % 4)])
    audit = sr.audit(saver.transactions(), sr.Market.from_prices(prices[["A"]]), accept=True)
    assert audit.attribution.total == pytest.approx(audit.money.gain)
    assert "ODD" in audit.holdings.index
    assert findings(audit)[-1].endswith("no prices but its own trades: ODD.")
    for table in audit.timing(9), audit.changes(9), audit.notable_trades(9):
        assert "ODD" not in table.to_numpy()
    assert audit.habits().loc["sizing", "money"] == pytest.approx(0)


def test_a_short_sale_has_a_line_but_no_part_in_habits():
    prices = {"A": np.geomspace(10, 20, 25), "B": np.geomspace(10, 5, 25), "C": [10.0] * 25}
    rows = [(0, "deposit", 1000), (0, "buy", "A", 100), (1, "sell", "B", 50), (24, "buy", "B", 50)]
    audit = account(prices, rows, accept=True)
    assert audit.attribution.holdings["B"] == pytest.approx(50 * (prices["B"][1] - 5))
    assert "long holdings only" in findings(audit)[-1]


def test_a_swap_acts_on_all_that_was_bought_with_a_loan():
    prices = {"A": [10.0] * 4, "B": [10.0, 10, 15, 15]}
    rows = [(0, "deposit", 1000), (0, "buy", "A", 200), (3, "deposit", 1000)]
    audit = account(prices, rows, accept=True)
    assert audit.swap("A", "B").gain == pytest.approx(1000)


def test_a_few_weeks_of_daily_trades_are_too_short_for_a_habit():
    audit = switching(-1)
    days = pd.date_range("2024-01-01", periods=61)
    market = sr.Market.from_prices(pd.DataFrame(audit.market.prices, days, audit.market.assets))
    daily = sr.audit(audit.weights.set_axis(days), market)
    assert daily.habits()["p_value"].min() < 0.001
    assert "too short" in findings(daily)[0]
    assert daily.timing()["p_value"].min() < 0.001
    assert AuditReview(daily).mistimed.empty


def test_a_habit_whose_range_holds_zero_does_not_stand_out():
    review = AuditReview(switching(-1))
    sure = min(review.verdicts, key=lambda verdict: verdict.p_value)
    review.verdicts[:] = [sure._replace(low=-1.0)]
    assert review.beyond_luck == []


def test_an_export_that_begins_in_the_middle_speaks_only_of_what_it_shows():
    rows = [(0, "deposit", 1000), (6, "sell", "A", 100)]
    audit = account({"A": np.geomspace(10, 20, 25)}, rows, benchmark="A", accept=True)
    assert "of the money that the export shows was in cash" in facts(audit)[1]
    assert AuditReview(audit).verdicts[-1].note == "the export may not show the whole account"


def test_a_certain_trifle_is_no_finding():
    audit = switching(-1, share=1e-4)
    assert audit.habits()["p_value"].min() < 0.001
    assert findings(audit)[0].startswith(NO_HABIT)


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("saves into the index", "so you are level with it"),
        ("keeps 40% in cash", "(39|40|41)% of your money was in cash.*worst fall smaller"),
        ("trades all the time", "^Fees cost you"),
        ("has 80% in one stock", r"On average, [6-9]\d% of your money was in S\d+"),
    ],
)
def test_an_ordinary_investor_is_told_the_cause(kind, said):
    rng = np.random.default_rng(0)
    audit = savers.audited(kind, savers.real_prices(sr.load_dataset("nyse-o"), rng), rng)
    assert any(re.search(said, sentence) for sentence in facts(audit)[:3])


def test_only_deposits_can_show_what_being_out_of_the_market_cost():
    prices = {"SPY": [100.0] * 7 + [70.0] * 6 + [100.0] * 12}
    trades = [(0, "buy", "SPY", 100), (7, "sell", "SPY", 100), (13, "buy", "SPY", 70)]
    alone = account(prices, trades, benchmark="SPY")
    assert "cannot tell" in facts(alone)[0]
    assert np.isnan(alone.habits().loc["market-timing", "money"])
    assert (alone.attribution.cash, len(alone.timing()), len(alone.changes())) == (0, 0, 0)
    whole = account(prices, [(0, "deposit", 10_000), *trades], benchmark="SPY")
    assert "you are 3,000 behind" in facts(whole)[0]
    assert whole.attribution.cash == pytest.approx(-3000)


def test_a_benchmark_that_withdrawals_would_have_emptied_is_said_to_run_out():
    prices = {"SPY": [100.0] * 3, "WIN": [10.0, 100, 100]}
    audit = account(prices, [(0, "buy", "WIN", 100), (1, "sell", "WIN", 90)], benchmark="SPY")
    said = "would have run out on 2015-02-28, and ended 8,000 short. So you are 9,000 ahead."
    assert said in facts(audit)[0]


def test_less_than_a_year_has_no_yearly_return(tmp_path):
    audit = account({"A": np.geomspace(10, 20, 12)}, [(0, "buy", "A", 100)])
    assert not re.search(r"% a year", page(audit, tmp_path))


def test_cents_left_in_an_account_do_not_make_its_months_a_year():
    rows = [(0, "deposit", 1000), (0, "buy", "A", 100), (3, "sell", "A", 100)]
    audit = account({"A": [10.0] + [11.0] * 29}, [*rows, (3, "withdrawal", -1099.6)])
    assert money_words.yearly_rate(AuditReview(audit)) is None


def test_a_settlement_funds_dividends_are_what_the_cash_earned():
    table = pd.DataFrame(
        [
            (MONTHS[0], "deposit", None, None, 1000),
            (MONTHS[0], "buy", "A", 10, -100),
            (MONTHS[1], "dividend", "SPAXX", None, 4),
            (MONTHS[2], "dividend", None, None, 3),
        ],
        columns=["date", "action", "symbol", "quantity", "amount"],
    )
    audit = sr.audit(table, sr.Market.from_prices(pd.DataFrame({"A": 10.0}, MONTHS[:4])))
    assert (audit.attribution.cash, audit.attribution.other) == pytest.approx((4, 3))
    assert facts(audit)[1].endswith("Interest on it added 4.00.")


def test_the_years_add_up_and_a_part_of_one_is_marked():
    prices = {"A": np.geomspace(10, 20, 30), "SPY": np.geomspace(10, 15, 30)}
    rows = [(0, "deposit", 1000), (0, "buy", "A", 90), (14, "deposit", 500)]
    review = AuditReview(account(prices, rows, benchmark="SPY"))
    years, money = review.years, review.audit.money
    assert years[["net_deposits", "gain"]].sum().tolist() == pytest.approx([1500, money.gain])
    assert (1 + years["return"]).prod() == pytest.approx(1 + money.time_weighted)
    assert years.loc[2016, "benchmark_return"] == pytest.approx(1.5 ** (12 / 29) - 1)
    labels = [row[0] for row in money_tables.years(review).listing.rows]
    assert labels == ["2015*", "2016", "2017*"]
    assert "2015-01-31 to 2015-12-31 and 2016-12-31 to" in money_tables.years(review).listing.note


def test_statements_that_miss_the_ends_of_years_give_no_calendar_year():
    days = pd.to_datetime(["2019-06-28", "2020-06-30", "2021-12-31", "2023-12-29", "2024-12-31"])
    market = sr.Market.from_prices(pd.DataFrame({"A": [10, 11, 12, 13, 14]}, days))
    review = AuditReview(sr.audit(pd.DataFrame({"A": [1.0]}, days[:1]), market))
    labels = [row[0] for row in money_tables.years(review).listing.rows]
    assert labels == ["2020*", "2021*", "2023*", "2024"]


def test_the_waterfall_gathers_small_holdings_and_still_adds_up():
    market = sr.load_dataset("djia")
    review = AuditReview(sr.audit(sr.backtest("crp", market).weights[::50], market, 0.01))
    table = money_tables.waterfall(review, 4)
    *lines, total = (float(row[1].replace(",", "")) for row in table.listing.rows)
    assert table.listing.rows[4][0] == "26 other holdings"
    assert sum(lines) == pytest.approx(total, abs=3)
    assert total == round(review.values.iloc[-1] - 10_000)
    assert all(
        0 <= bar.left <= bar.left + bar.width <= 100.001 for row in table.rows for bar in row.bars
    )


def test_the_page_goes_from_money_to_hindsight_in_plain_words(tmp_path):
    audit = switching(-1)
    html = page(sr.Comparison((audit, *sr.compare(["bah", "bcrp"], audit.market))), tmp_path)
    assert re.findall("<h2>(.*)</h2>", html)[:5] == [
        "Where the money went",
        "Your holdings",
        "Your returns",
        "Your habits",
        "In hindsight",
    ]
    assert "turned 10,000 into" in html.partition("<h2>")[0]
    assert all(title in html for title in ("The cost of each habit", "The cost so far", ">bah<"))
    assert "bcrp" not in html
    assert SCRIPT not in html
    assert f"{SCRIPT} and B" in unescape(html)


def test_a_holding_and_a_swap_can_be_looked_at_closely():
    review = AuditReview(switching(-1, fee=0.001))
    best = review.changes.iloc[0]
    assert best["from"] in close_ups.swap_choices(review)[0]
    swap = close_ups.swap_section(review, best["from"], best["to"]).html()
    assert f"which is {best['gain_after_fees']:,.0f} more" in swap
    assert "hindsight" in swap
    holding = close_ups.holding_section(review, SCRIPT).html()
    assert SCRIPT not in swap + holding
    assert holding.count('class="mark ') == len(review.history(SCRIPT).entries)
    assert review.history("B").line.iloc[-1] == pytest.approx(review.attribution.holdings["B"])
    with pytest.raises(sr.InputError, match="never held"):
        close_ups.holding_section(review, "C")


@pytest.mark.parametrize(
    ("relatives", "said"),
    [
        ([[1.0]], "turned 10,000 into 10,000"),
        ([[1.1, 1], [0, 0], [1, 1]], "into 0.00"),
        (np.ones((30, 2)), "bought or sold after the first day"),
        ([[1e9, 1e8]] * 40, "into ∞"),
    ],
    ids=["one asset", "ruin", "flat", "overflow"],
)
def test_an_extreme_audit_has_a_page(relatives, said, tmp_path):
    run = sr.backtest("crp", sr.Market.from_relatives(relatives))
    html = page(sr.audit(run.weights, run.market), tmp_path)
    assert said in html
    assert not re.search(r"\bnan\b", html)


def test_an_account_that_was_emptied_keeps_its_ranges(tmp_path):
    prices = dict(zip("AB", 10 * noisy(0, 61, 2, 0.05).cumprod(axis=0).T, strict=True))
    rows = [(0, "buy", "A"), (10, "buy", "B"), (20, "sell", "A"), (40, "sell", "B")]
    audit = account(prices, [(*row, 100) for row in rows])
    sizing = audit.habits().loc["sizing"]
    assert sizing["low"] < sizing["money"] < sizing["high"]
    assert "ended with 0.00" in page(audit, tmp_path)


def test_a_fund_that_prices_itself_gets_no_figure_for_selling(tmp_path):
    rows = [(day, "A", 10, 100 + k) for k, day in enumerate(MONTHS[:12])]
    rows += [(day, "B", 10, 200 - k) for k, day in enumerate(MONTHS[:5])]
    audit = sr.audit(pd.DataFrame(rows, columns=["date", "ticker", "shares", "value"]))
    assert np.isnan(audit.habits().loc["selling", "money"])
    assert "B" not in audit.changes()["to"].tolist()
    with pytest.raises(sr.InputError, match="known only while it was held"):
        audit.swap("A", "B")
    html = page(audit, tmp_path)
    assert "prices after a sale are unknown" in html
    assert "would have become" not in html
