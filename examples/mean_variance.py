"""An outside optimiser as a strategy. Any function from returns to long-only weights fits here.

sansregret compare nyse-o -s examples/mean_variance.py::MeanVariance:aversion=5/50 --score-from 1964
"""

from functools import partial

import numpy as np
from scipy.optimize import minimize

import sansregret as sr


def markowitz(returns, aversion=10):
    """The weights with the best mean less `aversion` / 2 times the variance, or None."""
    scale = returns.to_numpy().std() or 1.0  # the optimiser's tolerances suit numbers near 1
    mean = returns.mean().to_numpy() / scale
    risk = aversion * returns.cov().to_numpy() / scale
    found = minimize(
        lambda w: (w @ risk @ w / 2 - mean @ w, risk @ w - mean),
        np.full(len(mean), 1 / len(mean)),
        jac=True,
        bounds=[(0, 1)] * len(mean),
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
    )
    return found.x / found.x.sum() if found.success else None


class MeanVariance(sr.Refit):
    """The same as a class, so that the command line can name it and vary its parameters."""

    def __init__(self, window=126, every=21, aversion=10):
        super().__init__(partial(markowitz, aversion=aversion), window, every)


if __name__ == "__main__":
    rule = sr.Refit(markowitz, window=126, every="month")
    print(sr.compare([rule, "gbh", "bah"], sr.load_dataset("nyse-o"), 0.001, score_from="1964"))
