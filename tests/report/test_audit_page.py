import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from reference import investors
from reference.markets import noisy

import sansregret as sr
from sansregret.auditing.review import AuditReview
from sansregret.report.audit import words as audit_words

SCRIPT = "<script>alert(1)</script>"
MONTHS = pd.date_range("2015-01-31", periods=61, freq="ME")


def findings(audit):
    return audit_words.what_to_change(AuditReview.of(audit, 10_000, 3))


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


def test_the_bad_seller_is_told_what_it_cost():
    run = investors.bad_seller(0)
    audit = sr.audit(run.weights, run.market)
    cost = audit.habits(capital=10_000).loc["selling", "money"]
    assert findings(audit)[0].startswith("Selling cost you money.")
    assert f"left you {cost:,.0f} more" in findings(audit)[0]


def test_at_most_two_things_are_to_change():
    assert [" cost you money" in finding for finding in findings(switching(-1))] == [True, True]


def test_what_went_well_is_said():
    first, *others = findings(switching(1))
    assert first == "No habit has a cost that stands out from luck."
    assert [finding.startswith("Here you did well.") for finding in others] == [True, True]


def test_fees_are_a_finding_without_any_bad_choice():
    assert findings(switching(0))[0].startswith("Nothing stands out from luck.")
    assert findings(switching(0, fee=0.02))[0].startswith("Fees cost you")


def test_good_choices_that_fees_undo_earn_no_praise():
    said = " ".join(findings(switching(1, fee=0.08)))
    assert "turn it round" in said
    assert "Here you did well. Your large holdings" not in said


def test_a_certain_trifle_is_no_finding():
    audit = switching(-1, share=1e-4)
    assert audit.habits()["p_value"].min() < 0.001
    assert findings(audit)[0].startswith("Nothing stands out from luck.")


def test_the_page_goes_from_money_to_hindsight_in_plain_words(tmp_path):
    audit = switching(-1)
    html = page(sr.Comparison((audit, *sr.compare(["bah", "bcrp"], audit.market))), tmp_path)
    assert re.findall("<h2>(.*)</h2>", html)[:3] == ["Your money", "Your habits", "In hindsight"]
    lead = html.partition("<h2>")[0]
    assert lead.index("turned 10,000 into") < lead.index("cost you money")
    assert all(title in html for title in ("The cost of each habit", "The cost so far", ">bah<"))
    assert "bcrp" not in html
    assert SCRIPT not in html
    assert f"{SCRIPT} and B" in unescape(html)


@pytest.mark.parametrize(
    ("relatives", "said"),
    [
        ([[1.0]], "too short to tell"),
        ([[1.1, 1], [0, 0], [1, 1]], "into 0.00"),
        (np.ones((30, 2)), "Nothing stands out"),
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
    prices = pd.DataFrame(10 * noisy(0, 61, 2, 0.05).cumprod(axis=0), MONTHS, ["A", "B"])
    trades = pd.DataFrame(
        [(0, "buy", "A"), (10, "buy", "B"), (20, "sell", "A"), (40, "sell", "B")],
        columns=["date", "action", "symbol"],
    )
    trades["price"] = [prices[row.symbol].iloc[row.date] for row in trades.itertuples()]
    trades = trades.assign(date=MONTHS[trades["date"]], quantity=100)
    audit = sr.audit(trades, sr.Market.from_prices(prices))
    sizing = audit.habits().loc["sizing"]
    assert sizing["low"] < sizing["money"] < sizing["high"]
    assert "ended with 0.00" in page(audit, tmp_path)


def test_a_fund_that_prices_itself_gets_no_figure_for_selling(tmp_path):
    rows = [(day, "A", 10, 100 + k) for k, day in enumerate(MONTHS[:12])]
    rows += [(day, "B", 10, 200 - k) for k, day in enumerate(MONTHS[:5])]
    audit = sr.audit(pd.DataFrame(rows, columns=["date", "ticker", "shares", "value"]))
    assert np.isnan(audit.habits().loc["selling", "money"])
    assert "B" not in audit.changes()["to"].tolist()
    html = page(audit, tmp_path)
    assert "prices after a sale are unknown" in html
    assert "would have become" not in html
