"""Print the audit's false alarms and true finds, as docs/habits.md has them. It takes minutes.

Name some of weights, savers, told and finds to print only those tables.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

import sansregret as sr
from sansregret.analysis.luck import SIDE_TESTS
from sansregret.auditing.review import AuditReview
from sansregret.report.audit import habit_words, money_words

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from reference import investors, savers

LENGTHS = 12, 40, 120, 500, 2500
AUDITS = 40  # of each investor in each market, at each length
SAVERS, ON_REAL_PRICES = 100, 15  # audits of each kind
PLANTED = 200


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def rates(shares: np.ndarray) -> str:
    return " / ".join(f"{100 * share:.1f}" for share in np.atleast_1d(shares))


def false_alarms_of_weights() -> None:
    print("False alarms, in % of audits: any finding / swaps\n")
    row("Statements", *(f"{length:,}" for length in LENGTHS))
    row(*["---"] * (len(LENGTHS) + 1))

    def alarms(market: str, investor: str, length: int, seed: int) -> list[bool]:
        run = investors.unskilled(market, investor, length, seed)
        # An audit would multiply these two p-values. A run is far quicker to make.
        pairs = run.timing()["p_value"].min() * SIDE_TESTS < 0.05
        # Whoever goes by past winners really does lean to selling gains, or losses.
        leaning = investor == "random" and run.disposition.p_value * SIDE_TESTS < 0.05
        habits = run.habits()["p_value"].min() < 0.05
        return [habits or pairs or leaning, run.regret.p_value < 0.05]

    found = {
        (market, investor, length): np.mean(
            [alarms(market, investor, length, seed) for seed in range(AUDITS)], axis=0
        )
        for market in investors.MARKETS
        for investor in investors.INVESTORS
        for length in LENGTHS
    }
    for group in [*investors.MARKETS, *investors.INVESTORS]:
        cells = ([found[key] for key in found if {group, length} < set(key)] for length in LENGTHS)
        row(group, *(rates(np.mean(cell, axis=0)) for cell in cells))
    in_cash = (
        [investors.all_in_cash(length, seed).regret.p_value < 0.05 for seed in range(PLANTED)]
        for length in LENGTHS
    )
    row("all in cash, swaps", *(rates(np.mean(cell)) for cell in in_cash))


def on_real_prices(kind: str, seed: int) -> sr.Audit:
    rng = np.random.default_rng([seed, list(savers.KINDS).index(kind)])
    return savers.audited(kind, savers.real_prices(sr.load_dataset("nyse-o"), rng), rng)


def ordinary_savers() -> None:
    print("\nFindings in % of audits, and the part of the gap that was most often said first\n")
    row("Investor", "False alarms", "Findings on real prices", "Said first")
    row(*["---"] * 4)
    for kind in savers.KINDS:
        false = [investors.findings(investors.ordinary(kind, seed)).any() for seed in range(SAVERS)]
        audits = [on_real_prices(kind, seed) for seed in range(ON_REAL_PRICES)]
        real = [investors.findings(audit).any() for audit in audits]
        firsts = Counter(next(iter(AuditReview(audit).main_parts), "no gap") for audit in audits)
        part, count = firsts.most_common(1)[0]
        row(kind, rates(np.mean(false)), rates(np.mean(real)), f"{part}, {count / len(audits):.0%}")


def what_each_is_told() -> None:
    for kind in savers.KINDS:
        review = AuditReview(on_real_prices(kind, 0))
        said = money_words.outcome(review), *money_words.explanation(review)
        print(f"\nOne who {kind}:", *said, *habit_words.findings(review), sep="\n  ")


def true_finds() -> None:
    sellers = [investors.bad_seller(seed).habits().loc["selling"] for seed in range(PLANTED)]
    found = np.mean([seller["p_value"] < 0.05 and seller["regret"] > 0 for seller in sellers])
    print(f"\nThe bad seller is found in {found:.1%} of {PLANTED} audits.")
    months, outcomes = sr.load_dataset("nyse-o").resample("month"), []
    for seed in range(PLANTED):
        run, pair = investors.bad_timer(months, seed)
        a, b, _, p_value = run.timing(1).iloc[0]
        outcomes.append([{a, b} == pair, {a, b} == pair and p_value < 0.05])
    first, flagged = np.mean(outcomes, axis=0)
    print(f"The mistimed pair ranks first in {first:.1%}, and is flagged in {flagged:.1%}.")


TABLES = {
    "weights": false_alarms_of_weights,
    "savers": ordinary_savers,
    "told": what_each_is_told,
    "finds": true_finds,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        TABLES[name]()
