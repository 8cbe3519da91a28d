"""The experiments of Stoltz and Lugosi's paper, and what they say of its claims."""

from concurrent.futures import Executor
from dataclasses import dataclass, fields

import pandas as pd

from sansregret.market import load_dataset
from sansregret.studies.paper import claims, examples, swap_regret
from sansregret.studies.paper.experiments import FULL, QUICK, Design, Experiments
from sansregret.studies.summary import summarise


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction:
    design: Design
    counter_examples: pd.DataFrame
    cover_pairs: pd.DataFrame
    eta_runs: pd.DataFrame
    eta_whole_market: pd.DataFrame
    eta_overall: pd.DataFrame
    """By strategy and η, over the subsets."""
    subset_runs: pd.DataFrame
    subset_summary: pd.DataFrame
    """By setting, size and strategy."""
    subset_overall: pd.DataFrame
    """By setting and strategy."""
    duels: pd.DataFrame
    stability_claim: pd.DataFrame
    wealth_claim: pd.DataFrame
    swap_runs: pd.DataFrame
    swap_counter_example: pd.DataFrame
    swap_claim: pd.DataFrame
    swap_duels: pd.DataFrame

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {field.name: getattr(self, field.name) for field in fields(self)[1:]}


def reproduce(
    design: Design = FULL, workers: int | None = None, executor: Executor | None = None
) -> Reproduction:
    """Run every experiment on NYSE(O). `workers` and `executor` are those of `sweep`."""
    nyse = load_dataset("nyse-o")
    experiments = Experiments(nyse, design, workers, executor)
    counter_examples, pairs = examples.counter_examples(design.horizons), examples.cover_pairs(nyse)
    whole = experiments.against_eta(None)
    rates = pd.concat(map(experiments.against_eta, design.eta_sizes), ignore_index=True)
    runs = experiments.on_subsets()
    swap_runs = swap_regret.on_subsets(nyse, design, workers)
    swap_counter_example = swap_regret.on_the_counter_example(design)
    return Reproduction(
        design=design,
        counter_examples=counter_examples,
        cover_pairs=pairs,
        eta_runs=pd.concat([rates, whole], ignore_index=True),
        eta_whole_market=summarise(whole, ["strategy", "eta"]),
        eta_overall=summarise(rates, ["strategy", "eta"]),
        subset_runs=runs,
        subset_summary=summarise(runs, ["setting", "size", "strategy", "hindsight"]),
        subset_overall=summarise(runs, ["setting", "strategy", "hindsight"]),
        duels=claims.duels(runs),
        stability_claim=claims.stability(rates),
        wealth_claim=claims.outperformance(runs),
        swap_runs=swap_runs,
        swap_counter_example=swap_counter_example,
        swap_claim=claims.swap_bound(swap_runs, swap_counter_example),
        swap_duels=claims.swap_duels(swap_runs),
    )


__all__ = ["FULL", "QUICK", "Design", "Reproduction", "reproduce"]
