"""A paper's table: one figure, for each strategy on each market, with the best marked."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from sansregret.parameters import look_up
from sansregret.report.backtest import words
from sansregret.report.numbers import UNKNOWN, fixed, percent, probability, wealth
from sansregret.report.tables import HINDSIGHT, Listing, starred
from sansregret.studies import measures
from sansregret.studies.comparison import Comparison

ROUNDING = " † Depends on rounding."
_FORMATS: dict[str, Callable[[float], str]] = {
    **dict.fromkeys(["annual_return", "volatility", "max_drawdown", "turnover"], percent),
    **dict.fromkeys(["break_even_fee", "alpha", "fee"], partial(percent, digits=3)),
    **dict.fromkeys(["alpha_p_value", "p_value", "p_adjusted"], probability),
    **dict.fromkeys(["sharpe", "olps_sharpe", "sortino", "calmar", "beta"], fixed),
    **dict.fromkeys(measures.LOGARITHMS, wealth),
    **dict.fromkeys(["swap_from", "swap_to", "lag"], str),
}


@dataclass(frozen=True)
class League:
    """Its frames have a row for each strategy, and a column for each market."""

    title: str
    figures: pd.DataFrame
    texts: pd.DataFrame
    ranks: pd.DataFrame
    hindsight: "pd.Series[bool]"

    @property
    def mean_rank(self) -> "pd.Series[float]":
        """Unknown for a strategy that lacks a market, since the mean would not be comparable."""
        return self.ranks.dropna(axis="columns", how="all").mean(axis="columns", skipna=False)

    def frame(self) -> pd.DataFrame:
        """The figures in full, for a spreadsheet."""
        columns = [self.figures, self.mean_rank.rename("mean_rank"), self.hindsight]
        return pd.concat(columns, axis="columns").reset_index()

    def listing(
        self, escape: Callable[[str], str] = str, bold: Callable[[str], str] = str
    ) -> Listing:
        """As text. All of it goes through `escape`, and the best of each column through `bold`."""
        places = pd.concat([self.ranks, self.mean_rank], axis="columns").to_numpy()
        texts = pd.concat([self.texts, self.mean_rank.map(fixed)], axis="columns").to_numpy()
        best = places == pd.DataFrame(places).min().to_numpy()
        rows = [
            [
                escape(starred(str(name), hindsight)),
                *(
                    bold(escape(text)) if first else escape(text)
                    for text, first in zip(row, firsts, strict=True)
                ),
            ]
            for (name, hindsight), row, firsts in zip(
                self.hindsight.items(), texts, best, strict=True
            )
        ]
        note = HINDSIGHT if self.hindsight.any() else ""
        if any(text.endswith("†") for text in texts.flat):
            note += ROUNDING
        headings = map(escape, ["strategy", *self.texts.columns, "mean rank"])
        return Listing(escape(self.title), list(headings), rows, escape(note.strip()))


def league_of(result: Comparison, value: str = "final_wealth") -> League:
    value = look_up(value, measures.NAMES, "figure")
    show = _FORMATS.get(value, partial(fixed, digits=3))
    shown = result.pivot(measures.LOGARITHMS.get(value, value))
    texts = shown.map(lambda figure: UNKNOWN if pd.isna(figure) else show(figure))
    hindsight = pd.Series(False, shown.index, name="hindsight")
    for row in result.figures("rounding_low", "rounding_high"):
        hindsight[row["strategy"]] = row["hindsight"]
        if math.isnan(row["rounding_low"]) or row["rounding_low"] < row["rounding_high"]:
            texts.loc[row["strategy"], row["market"]] += "†"
    title = value.replace("_", " ").capitalize().replace("Olps sharpe", "OLPS's Sharpe ratio")
    title += f", with {_shared_terms(result)}"
    return League(title, result.pivot(value), texts, result.ranks(value), hindsight)


def _shared_terms(result: Comparison) -> str:
    terms = {words.terms(run) for run in result}
    if len(terms) == 1:
        return terms.pop()
    # Each market keeps only the groups that it has assets of.
    others = {words.terms(replace(run, limits=None)) for run in result}
    return f"{others.pop()}, and limits that differ" if len(others) == 1 else "terms that differ"
