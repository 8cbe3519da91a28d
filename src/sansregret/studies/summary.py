"""A sweep's table, averaged over its subsets."""

import numpy as np
import pandas as pd


@np.errstate(all="ignore")
def summarise(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """For each group of runs: the means and spread of wealth, and the mean of each regret."""
    groups = table.groupby(by, sort=False)
    regrets = [column for column in table if str(column).endswith("_regret")]
    summary = groups.agg(
        runs=("log_wealth", "size"),
        mean_wealth=("final_wealth", "mean"),
        wealth_deviation=("final_wealth", "std"),
        mean_log_wealth=("log_wealth", "mean"),
        lowest_log_wealth=("log_wealth", "min"),
        highest_log_wealth=("log_wealth", "max"),
    )
    summary.insert(2, "geometric_mean_wealth", np.exp(summary["mean_log_wealth"]))
    return summary.join(groups[regrets].mean()).reset_index()
