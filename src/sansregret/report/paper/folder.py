"""The paper's reproduction as a folder: a page, and its tables and figures as files."""

from pathlib import Path

from matplotlib.figure import Figure

from sansregret import progress
from sansregret.output import AnyPath, atomic_output
from sansregret.report.document import Block, Page, Section
from sansregret.report.paper import figures, tables, words
from sansregret.studies.paper import Reproduction
from sansregret.studies.sweeping import write_sweep
from sansregret.tables import write_table

PAGE = "report.html"


def write_reproduction(result: Reproduction, folder: AnyPath) -> None:
    """Write report.html, a CSV file for each table and a PNG file for each figure."""
    folder, drawn = Path(folder), _draw(result)
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in result.tables.items():
        write = write_sweep if "assets" in table else write_table
        write(table, folder / f"{name}.csv")
    with progress.task("Drawing", len(drawn)) as advance:
        for name, figure in drawn.items():
            with atomic_output(folder / f"{name}.png") as draft:
                figure.savefig(draft)
            advance(1)
    with progress.task("Writing the page"):
        _page(result, drawn).write(folder / PAGE)


def _draw(result: Reproduction) -> dict[str, Figure]:
    drawn = {
        f"counter_example_{example}": figures.counter_example(result, example)
        for example in ("experts", "market")
    }
    drawn["swap_regret"] = figures.swap_regret(result)
    for name, summary, where in [
        ("whole_market", result.eta_whole_market, "All 36 stocks, daily, without costs"),
        ("subsets", result.eta_overall, "Means over the subsets, daily, without costs"),
    ]:
        drawn[f"eta_{name}_wealth"] = figures.against_eta(summary, "mean_log_wealth", where)
        drawn[f"eta_{name}_regret"] = figures.against_eta(summary, "internal_regret", where)
    for setting in result.subset_overall["setting"].unique():
        drawn[f"{_stem(setting)}_wealth"] = figures.wealth_by_size(result, setting)
        drawn[f"{_stem(setting)}_lead"] = figures.lead_by_size(result, setting)
    return drawn


def _page(result: Reproduction, drawn: dict[str, Figure]) -> Page:
    design = result.design
    examples: list[Block] = [
        "In three regimes the best choice changes twice. Hedge, and its market twin EG, keep "
        "within their bounds on external regret, but have none on internal regret. Each point is "
        "a whole game of n rounds, at the theorem's η for that n.",
        drawn["counter_example_experts"],
        drawn["counter_example_market"],
        tables.counter_examples(result),
    ]
    rates: list[Block] = [
        f"On all 36 stocks, and on {design.samples} subsets of each size in "
        f"{', '.join(map(str, design.eta_sizes))}, over which wealth is a geometric mean. Auto is "
        "AdaHedge. The theorem's η takes its bounds on prices from the data, so it looks ahead. "
        "Slowed EG runs at 2η/N.",
        *(figure for name, figure in drawn.items() if name.startswith("eta_")),
        tables.against_eta(result.eta_whole_market, "All 36 stocks"),
        tables.against_eta(result.eta_overall, "Means over the subsets"),
    ]
    subsets: list[Block] = [
        "All strategies see the same subsets. up is Cover's universal portfolio, bah is buy and "
        "hold, and crp keeps equal weights. With two stocks, B1EXP is EG, and that tie is not a "
        "win. subset_summary.csv and duels.csv have these tables for each size."
    ]
    for setting in result.subset_overall["setting"].unique():
        pair = (drawn[f"{_stem(setting)}_{what}"] for what in ("wealth", "lead"))
        subsets += [tables.on_subsets(result, setting), *pair]
    swaps: list[Block] = [
        "A map sends a share of whatever is held in each asset to each other, so maps contain "
        "every swap and every constant portfolio. gup is buy and hold over a sample of maps. It "
        f"runs daily and without costs, on {design.samples} subsets of each size in "
        f"{', '.join(map(str, design.swap_sizes))}, and on the counter-example's market.",
        tables.swap_duels(result),
        drawn["swap_regret"],
    ]
    claims = tables.stability_claim, tables.wealth_claim, tables.swap_claim
    sections = [
        Section("The three claims", [claim(result) for claim in claims]),
        Section("Random subsets", subsets),
        Section("The choice of η", rates),
        Section("Cover's pairs of stocks", [tables.cover_pairs(result)]),
        Section("The counter-examples", examples),
        Section("Swap regret", swaps),
        Section("Which choices are ours", words.choices(design)),
    ]
    title = "Internal regret in on-line portfolio selection: do the claims hold?"
    return Page(title, words.findings(result), sections, words.setting(design))


def _stem(setting: str) -> str:
    return "subsets_" + setting.replace(" ", "_")
