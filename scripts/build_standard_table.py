"""Rewrite docs/standard-table.csv, and its summary in docs/catalogue.md. It takes a few minutes."""

import re
from pathlib import Path

import pandas as pd

import sansregret as sr
from sansregret.strategies import catalogue

DATASETS = ["nyse-o", "nyse-n", "tse", "sp500", "msci", "djia"]
MARGIN = 1.1
DOCS = Path(__file__).parents[1] / "docs"


def leads(result: sr.Comparison) -> pd.DataFrame:
    """Where each on-line strategy ends well above both buy and hold and equal weights."""
    wealth = result.pivot("final_wealth")
    online = [name for name, kind in catalogue().items() if not kind.hindsight]
    return wealth.loc[online] >= MARGIN * wealth.loc[["bah", "crp"]].max()


def summary(results: dict[str, sr.Comparison]) -> str:
    tables = {terms: leads(result) for terms, result in results.items()}
    counts = pd.DataFrame({terms: table.sum(axis=1) for terms, table in tables.items()})
    counts = counts.sort_values(["At 0.25%", "A period late", "No fees"], ascending=False)
    lines = [f"| Strategy | {' | '.join(tables)} |", "|---" * (1 + len(tables)) + "|"]
    for name in counts.index[counts.any(axis=1)]:
        dots = ("".join("○●"[lead] for lead in table.loc[name]) for table in tables.values())
        lines.append(f"| `{name}` | {' | '.join(dots)} |")
    never = ", ".join(f"`{name}`" for name in sorted(counts.index[~counts.any(axis=1)]))
    return "\n".join([*lines, "", f"These lead nowhere: {never}."])


def main() -> None:
    free = sr.compare(list(catalogue()), map(sr.load_dataset, DATASETS))
    results = {
        "No fees": free,
        "At 0.25%": free.rerun(fee=0.0025),
        "A period late": free.rerun(lag=1),
    }
    wealth = {terms: result.pivot("final_wealth") for terms, result in results.items()}
    table = pd.concat(wealth, names=["terms", "strategy"])
    table.to_csv(DOCS / "standard-table.csv", float_format="%.4g")
    page = DOCS / "catalogue.md"
    old_summary = re.compile(r"^\| Strategy \|.*?lead nowhere:.*?$", re.DOTALL | re.MULTILINE)
    page.write_text(old_summary.sub(lambda _: summary(results), page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
