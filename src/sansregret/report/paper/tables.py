"""The tables of the paper's reproduction, as text."""

import math
from functools import partial

import pandas as pd

from sansregret.report.numbers import fixed, percent
from sansregret.report.paper.words import COSTS, gain, interval
from sansregret.report.tables import Listing, starred
from sansregret.studies.paper import Reproduction
from sansregret.studies.paper.experiments import SLOWED

_HINDSIGHT = "* Chosen with hindsight."
_TESTS = {
    "regret": "largest internal regret at any η",
    "loss": "log wealth from best η to worst",
    "link": "rank correlation of the two gaps",
}
_RATED = "eg", "b1exp", SLOWED
_whole_percent = partial(percent, digits=0)


def stability_claim(result: Reproduction) -> Listing:
    rows = [
        [
            _TESTS[row["test"]],
            row["verdict"],
            interval(row, "effect", fixed),
            *(fixed(row[name]) for name in _RATED),
        ]
        for row in result.stability_claim.to_dict("records")
    ]
    return Listing(
        "Does low internal regret go with stability under a bad η?",
        ["test", "verdict", "effect", *_RATED],
        rows,
        "The first two effects are EG's mean less B1EXP's. The claim needs all three above 0. "
        "They show a link, not a cause. Slowed EG runs at 2η/N.",
    )


def wealth_claim(result: Reproduction, *, with_leads: bool = True) -> Listing:
    rivals = ("eg", "up") if with_leads else ()
    rows = [
        [
            f"{row['strategy']}, {row['setting']}",
            row["verdict"],
            interval(row, "wins", _whole_percent),
            *(interval(row, f"lead_over_{rival}", gain) for rival in rivals),
        ]
        for row in result.wealth_claim.to_dict("records")
    ]
    return Listing(
        "Do the new strategies usually beat both EG and the universal portfolio?",
        ["case", "verdict", "beats both", *(f"wealth against {rival}" for rival in rivals)],
        rows,
        f"Usually means on more than half of the subsets. {COSTS}",
    )


def swap_claim(result: Reproduction) -> Listing:
    claim = result.swap_claim
    rows = [
        [market, verdict, *(percent(share, 1) for share in used)]
        for market, verdict, *used in claim.itertuples(index=False)
    ]
    return Listing(
        "Does the generalised universal portfolio keep within its bound on swap regret?",
        list(claim.columns),
        rows,
        "The largest share of N(N−1) ln(n+1) + 1 that each strategy used in any run. The theorem "
        "is for gup alone, and for the exact integral over maps, of which gup takes a sample.",
    )


def swap_duels(result: Reproduction) -> Listing:
    rows = [
        [
            row["rival"],
            row["verdict"],
            fixed(row["swap_regret"], 3),
            interval(row, "effect", partial(fixed, digits=3)),
            interval(row, "lead", gain),
        ]
        for row in result.swap_duels.to_dict("records")
    ]
    headings = ["rival", "verdict", "its swap regret", "less gup's", "gup's wealth against it"]
    return Listing("Is gup's swap regret lower, on average over the subsets?", headings, rows)


def counter_examples(result: Reproduction) -> Listing:
    table = result.counter_examples
    figures = ["internal_regret", "internal_bound", "external_regret", "external_bound"]
    rows = [
        [f"{row['strategy']}, {row['example']}", *(fixed(row[name]) for name in figures)]
        for row in table[table["n"] == table["n"].max()].to_dict("records")
    ]
    headings = ["rule", *(name.replace("_", " ") for name in figures)]
    return Listing(f"After {table['n'].max():,} rounds", headings, rows)


def cover_pairs(result: Reproduction) -> Listing:
    rows = []
    for _, pairs in result.cover_pairs.groupby("strategy", sort=False):
        lines = pairs.to_dict("records")
        name = starred(lines[0]["strategy"], lines[0]["hindsight"])
        rows.append([name, *(fixed(line["final_wealth"], 4) for line in lines)])
        if not math.isnan(lines[0]["cover"]):
            rows.append(["… as Cover published", *(fixed(line["cover"], 4) for line in lines)])
    headings = ["strategy", *result.cover_pairs["pair"].unique()]
    note = f"Cover (1991), tables 8.1 to 8.3. His grid has the weights k/20. {_HINDSIGHT}"
    return Listing("What 1 became", headings, rows, note)


def against_eta(table: pd.DataFrame, title: str) -> Listing:
    """From a table with a row for each strategy and η."""
    figures = table.pivot(index="eta", columns="strategy").to_dict("index")
    rows = [
        [
            eta,
            *(fixed(figures[eta]["geometric_mean_wealth", name]) for name in _RATED),
            *(fixed(figures[eta]["internal_regret", name], 3) for name in _RATED),
        ]
        for eta in table["eta"].unique()
    ]
    headings = ["η", *(f"{name} {what}" for what in ("wealth", "regret") for name in _RATED)]
    return Listing(title, headings, rows)


def on_subsets(result: Reproduction, setting: str) -> Listing:
    duels = result.duels.set_index(["setting", "size", "rival"]).to_dict("index")
    overall, rows = result.subset_overall, []
    for row in overall[overall["setting"] == setting].to_dict("records"):
        duel = duels.get((setting, "all", row["strategy"]))
        means = ("mean_wealth", "geometric_mean_wealth", "wealth_deviation")
        rows.append(
            [
                starred(row["strategy"], row["hindsight"]),
                *(fixed(row[name]) for name in means),
                fixed(row["internal_regret"], 3),
                interval(duel, "wins", _whole_percent) if duel else "",
                interval(duel, "lead", gain) if duel else "",
            ]
        )
    headings = ["strategy", "mean", "geometric", "deviation", "internal regret"]
    headings += ["b1exp beats it", "b1exp's wealth against it"]
    return Listing(f"Wealth over all sizes: {setting}", headings, rows, _HINDSIGHT)
