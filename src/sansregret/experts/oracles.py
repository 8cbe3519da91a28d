"""Oracles: what would have lost least, in hindsight. `errors` are forecasts less outcomes."""

import math
from collections.abc import Callable

import numpy as np

from sansregret.arrays import Floats, Integers
from sansregret.compiled import Call
from sansregret.numerics.quadratic import Quadratic

SHORT = 2000  # rows that a linear programme takes in its stride
THINNING = 8


def least_squares(products: Floats) -> Floats:
    """Minimise Σ (errors @ weights)², given `errors.T @ errors`."""
    n, best = len(products), products.diagonal().argmin()
    problem = Quadratic.create(n)
    problem.point[best] = 1.0
    if products[best, best] > 0:
        # On the simplex a constant changes nothing, and it makes the matrix invertible.
        problem.hessian[:n, :n] = products / products[best, best] + 1
        problem.gradient[:] = problem.hessian[best]
        Call(problem.solve)()
    return problem.point[:n]


def least_kinked(errors: Floats, below: Floats, above: Floats) -> Floats:
    """Minimise Σ max(below · e, above · e), where e = errors @ weights. Each row has its slopes.

    As in Portnoy and Koenker's quantile regression, a sample tells on which side of the kink most
    rows lie, and only the doubtful ones enter the programme. If no other row then changes sides,
    the answer is exact.
    """
    rows, n = errors.shape
    sizes = np.abs(errors).mean(axis=0)
    if sizes.min() == 0:
        return np.eye(1, n, int(sizes.argmin())).ravel()
    doubtful, guess = np.ones(rows, bool), np.zeros(rows)
    if rows > SHORT:
        # Large rows decide the answer, so rows are drawn by their size, and then scaled to 1.
        heights = np.abs(errors) @ (1 / sizes)
        marks = (np.arange(rows // THINNING) + 0.5) / (rows // THINNING) * heights.sum()
        drawn, times = np.unique(heights.cumsum().searchsorted(marks), return_counts=True)
        sample = errors[drawn] * (times / heights[drawn])[:, None]
        guess = errors @ least_kinked(sample, below[drawn], above[drawn])
        margins = np.abs(guess) / np.maximum(heights, 1e-300)
        doubtful[margins.argsort()[int(1.5 * math.sqrt(THINNING * n * rows)) :]] = False
    while True:
        settled = np.where(doubtful, 0.0, np.where(guess > 0, above, below)) @ errors
        weights = _solve_dual(errors[doubtful], settled, sizes, np.c_[below, above][doubtful])
        blend = errors @ weights
        crossed = ~doubtful & np.where(guess > 0, blend < 0, blend > 0)
        if not crossed.any():
            return weights
        doubtful |= crossed


def _solve_dual(errors: Floats, settled: Floats, sizes: Floats, slopes: Floats) -> Floats:
    """Choose each row's slope to maximise the least of `slopes @ errors + settled`.

    That has one constraint for each expert, whose multipliers are the weights. Each is divided by
    the size of its expert's errors, because the solver's tolerances are absolute.
    """
    from scipy.optimize import linprog

    result = linprog(
        np.append(np.zeros(len(errors)), -1.0),
        A_ub=np.vstack([-errors / sizes, sizes.min() / sizes]).T,
        b_ub=settled / sizes,
        bounds=np.vstack([slopes, [-np.inf, np.inf]]),
        method="highs-ipm",
        options={"presolve": False},
    )
    if not result.success:
        raise ArithmeticError(f"The best fixed blend was not found: {result.message}")
    return _normalised(-result.ineqlin.marginals / sizes)


def least_smooth(
    forecasts: Floats, losses: Callable[[Floats], Floats], slopes: Callable[[Floats], Floats]
) -> Floats:
    """Minimise Σ losses(forecasts @ weights) by local search, from the best simple blend."""
    from scipy.optimize import LinearConstraint, minimize

    def cost(weights: Floats) -> float:
        return float(losses(forecasts @ weights).sum())

    n = forecasts.shape[1]
    start: Floats = min([np.full(n, 1 / n), *np.eye(n)], key=cost)
    unit = abs(cost(start)) or 1.0
    # The same on the simplex as the forecasts themselves, without their common level.
    offsets = (forecasts - forecasts.mean(axis=1, keepdims=True)) / unit
    result = minimize(
        lambda weights: cost(_normalised(weights)) / unit,
        start,
        jac=lambda weights: slopes(forecasts @ _normalised(weights)) @ offsets,
        method="SLSQP",
        bounds=[(0, 1)] * n,
        constraints=LinearConstraint(np.ones(n), 1, 1),
        options={"ftol": 1e-12, "maxiter": 500},
    )
    return min(_normalised(result.x), start, key=cost)


def best_path(losses: Floats, switches: int) -> Integers:
    """The expert for each row that minimises the total loss, with at most so many switches.

    `best[m][t]` is the least loss on the first t rows with m switches. The last stretch is one
    expert's from some row s on, so it is the least of best[m − 1][s] + totals[t] − totals[s].
    """
    path: Integers = losses.argmin(axis=1)
    if np.count_nonzero(np.diff(path)) <= switches:
        return path
    totals = np.vstack([np.zeros(losses.shape[1]), losses.cumsum(axis=0)])
    best = [totals.min(axis=1)]
    for _ in range(switches - 1):
        best.append((totals + np.minimum.accumulate(best[-1][:, None] - totals)).min(axis=1))
    end = len(losses)
    for before in reversed(best[:switches]):
        costs = before[: end + 1, None] + totals[end] - totals[: end + 1]
        start, expert = divmod(int(costs.argmin()), losses.shape[1])
        path[start:end], end = expert, start
    path[:end] = totals[end].argmin()
    return path


def _normalised(weights: Floats) -> Floats:
    positive = np.maximum(weights, 0.0)
    normalised: Floats = positive / positive.sum()
    return normalised
