"""The verdicts on the paper's claims, and the terms of its reproduction, in plain words."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from sansregret.report.numbers import fixed, percent
from sansregret.strategies.generalised import GUP
from sansregret.studies.paper import QUICK, Design, Reproduction
from sansregret.studies.paper.claims import all_together
from sansregret.studies.paper.experiments import ETAS, NEW, SLOWED, TRADING

Row = Mapping[Any, Any]

INTERVALS = (
    "Brackets are 95% intervals, each on its own. They cover the value that all possible subsets "
    "of these 36 stocks would give. The subsets overlap and share one history, of firms that "
    "survived it, so the intervals say nothing of other stocks or other years."
)
COSTS = (
    "Costs are commissions on purchases: "
    + " and ".join(f"{commission:.0%} {trading}" for trading, (_, commission) in TRADING.items())
    + "."
)
_SAID = {"holds": "holds", "fails": "fails", "undecided": "is undecided"}


def gain(log_ratio: float) -> str:
    """A difference in log wealth, as a signed percentage."""
    text = percent(
        math.expm1(log_ratio), 2 if abs(log_ratio) < 0.03 else 1 if log_ratio < 0.7 else 0
    )
    return text if text.startswith("-") else f"+{text}"


def interval(row: Row, name: str, show: Callable[[float], str]) -> str:
    value, low, high = (show(row[name + end]) for end in ("", "_low", "_high"))
    return f"{value} [{low}, {high}]"


def setting(design: Design) -> str:
    text = (
        f"Stoltz and Lugosi's experiments on Cover's NYSE stocks, 1962 to 1984: {design.samples} "
        f"random subsets at each of {len(design.sizes)} sizes from {min(design.sizes)} to "
        f"{max(design.sizes)}."
    )
    if design == QUICK:
        text += " This is the quick version, too small to settle much."
    return text


def findings(result: Reproduction) -> list[str]:
    paragraphs = headline, stability, control, outperformance, margin, swap_regret
    return [*(paragraph(result) for paragraph in paragraphs), INTERVALS]


def headline(result: Reproduction) -> str:
    verdicts = result.wealth_claim["verdict"]
    counts = verdicts.value_counts()
    rest = "".join(
        f"; it {_SAID[verdict]} in {counts[verdict]}"
        for verdict in ("fails", "undecided")
        if verdict in counts
    )
    *by_size, on_example = result.swap_claim["verdict"]
    on_stocks = all_together(by_size)
    return (
        "The claim that low internal regret goes with stability under a bad η "
        f"{_SAID[all_together(result.stability_claim['verdict'])]}. The claim that the new "
        "strategies usually beat both EG and the universal portfolio holds in "
        f"{counts.get('holds', 0)} of {len(verdicts)} cases (a strategy in a setting){rest}. The "
        "bound on the swap regret of the generalised universal portfolio, with a sample of its "
        f"maps, {_SAID[on_stocks]} on the stocks, and {_SAID[on_example]} on the counter-example."
    )


def stability(result: Reproduction) -> str:
    tests = result.stability_claim.set_index("test").to_dict("index")
    loss, regret, link = tests["loss"], tests["regret"], tests["link"]
    return (
        f"With η from {ETAS[0]} to {ETAS[-1]}, the worst choice costs EG "
        f"{_lost(loss['eg'])} of the wealth of the best, and B1EXP "
        f"{_lost(loss['b1exp'])}: a gap of {interval(loss, 'effect', fixed)} in "
        f"log wealth. Their largest internal regrets average {fixed(regret['eg'])} and "
        f"{fixed(regret['b1exp'])}: a gap of {interval(regret, 'effect', fixed)}. From subset to "
        f"subset, the two gaps have a rank correlation of {interval(link, 'effect', fixed)}."
    )


def control(result: Reproduction) -> str:
    loss = result.stability_claim.set_index("test").to_dict("index")["loss"]
    return (
        "One η is not one step size, though: on N stocks with near-equal weights, B1EXP moves like "
        f"EG at 2η/N. With EG slowed to that rate, its worst choice costs {_lost(loss[SLOWED])}, "
        f"and the gap to B1EXP is {interval(loss, 'control', partial(fixed, digits=3))}."
    )


def outperformance(result: Reproduction) -> str:
    claim = result.wealth_claim
    held = claim[claim["verdict"] == "holds"]
    settings = {name: held["setting"][held["strategy"] == name].tolist() for name in NEW}
    sentences = [
        f"{name.upper()} beats both on most subsets in {len(where)} of "
        f"{claim['setting'].nunique()} settings ({', '.join(where)})."
        for name, where in settings.items()
        if where
    ]
    sentences += [
        f"Yet {row['strategy'].upper()}'s losses there ({row['setting']}) outweigh its wins: its "
        f"geometric mean wealth differs by {interval(row, 'lead_over_eg', gain)} from EG's."
        for row in held[held["lead_over_eg_high"] < 0].to_dict("records")
    ]
    if never := ", ".join(name.upper() for name, where in settings.items() if not where):
        sentences.append(f"Not shown to beat both on most subsets in any setting: {never}.")
    return " ".join([*sentences, COSTS])


def margin(result: Reproduction) -> str:
    duels = result.duels.set_index(["setting", "size", "rival"]).to_dict("index")
    eg, up, crp = (
        interval(duels["daily", "all", rival], "lead", gain) for rival in ("eg", "up", "crp")
    )
    return (
        f"Daily and without costs, B1EXP's wealth differs by {eg} from EG's, by {up} from the "
        f"universal portfolio's, and by {crp} from that of plain equal weights."
    )


def swap_regret(result: Reproduction) -> str:
    stocks, duels = result.swap_claim[:-1], result.swap_duels
    lower = ", ".join(duels["rival"][duels["verdict"] == "holds"].str.upper())
    runs = result.swap_counter_example
    last = runs[runs["n"] == runs["n"].max()].set_index("strategy").to_dict("index")
    gup, eg = last["gup"], last["eg"]
    text = (
        "Swap regret is what the best map of a strategy's own weights would have gained. The "
        "theorem allows GUP, the generalised universal portfolio, N(N−1) ln(n+1) + 1. On small "
        f"subsets of the stocks, GUP uses at most {percent(stocks['gup'].max(), 0)} of that, and "
        f"its rivals {percent(stocks[duels['rival']].to_numpy().max(), 0)}. Its mean is shown to "
        f"be below that of {lower or 'no rival'}. After {gup['n']:,} rounds of the "
        f"counter-example, GUP has {gup['swap_regret']:,.0f} and EG {eg['swap_regret']:,.0f}, "
        f"against a bound of {gup['bound']:,.0f}."
    )
    if gup["swap_regret"] > gup["bound"]:
        text += (
            " That does not refute the theorem, which is for all maps: a sample misses the best "
            "one, and falls behind it a little in every round."
        )
    return text


def choices(design: Design) -> list[str]:
    return [
        "The paper's own tables and its grid for η were not available, so only Cover's figures "
        "are set beside published ones. B1POL, B2POL, GBH2, GUP and the commissions follow "
        "summaries of the journal version (Machine Learning 59, 2005).",
        f"These choices are ours: the grid for η; η = 0.05 elsewhere; the subsets, from seed "
        f"{design.seed}; months that end on their last trading day; the tests of the claims; "
        f"GUP's sample of about {GUP.maps} maps; "
        f"and {design.universal_samples:,} quasi-random portfolios for the universal portfolio "
        "above three stocks, with quadrature up to three.",
        "A commission c on purchases is charged exactly, as a fee of c/(2 + c) on both sides of "
        "each trade, and the first purchase pays the whole of c. No strategy knows of it, and "
        "BCRP is the best before costs.",
    ]


def _lost(log_ratio: float) -> str:
    return percent(-math.expm1(-log_ratio), 0)
