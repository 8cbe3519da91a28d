"""The field's rules that have no published figure. Each yields the weights after each period."""

import math

import numpy as np
from scipy.optimize import minimize


def project(v):
    ordered = np.sort(v)[::-1]
    cuts = (ordered.cumsum() - 1) / np.arange(1, len(v) + 1)
    return np.maximum(v - cuts[ordered > cuts][-1], 0)


def uniform(x):
    return np.full(x.shape[1], 1 / x.shape[1])


def drift(b, x):
    return b * x / (b @ x)


def best_log_wealth(rows):
    found = minimize(
        lambda b: (-np.log(rows @ b).sum(), -(rows.T @ (1 / (rows @ b)))),
        uniform(rows),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * rows.shape[1],
        constraints={"type": "eq", "fun": lambda b: b.sum() - 1},
        tol=1e-15,
    )
    return np.log(rows @ (found.x / found.x.sum())).sum()


def wmamr(x, window=5, epsilon=0.5):
    b = uniform(x)
    for t in range(1, len(x) + 1):
        mean = x[max(t - window, 0) : t].mean(axis=0)
        centred = mean - mean.mean()
        b = project(b - max(b @ mean - epsilon, 0) / (centred @ centred) * centred)
        yield b


def tco(x, variant, fee, eta=10, window=5):
    b, prices = uniform(x), x.cumprod(axis=0)
    for t in range(1, len(x) + 1):
        held, f = drift(b, x[t - 1]), 1 / x[t - 1]
        if variant == 2:
            f = prices[t - window : t].mean(axis=0) / prices[t - 1] if t > window else x[t - 1]
            f = f if t > 1 else np.ones(len(b))
        d = eta * (f - f.mean()) / (held @ f)
        b = project(held + np.sign(d) * np.maximum(abs(d) - 10 * eta * fee, 0))
        yield b


def soft_bayes(x):
    b, n = uniform(x), x.shape[1]
    for t, row in enumerate(x, 1):
        eta, following = (math.sqrt(math.log(n) / (2 * n * s)) for s in (t, t + 1))
        b = b * (1 - eta + eta * row / (b @ row)) * following / eta + (1 - following / eta) / n
        yield b


def switching(x, gamma=0.25):
    b, n = uniform(x), x.shape[1]
    moves = np.where(np.eye(n), 1 - gamma, gamma / (n - 1))
    for row in x:
        b = drift(b, row) @ moves
        yield b


def best_so_far(x, top=1, window=None, every=1):
    b = uniform(x)
    for t in range(1, len(x) + 1):
        if t % every == 0:
            wealth = x[max(t - (window or t), 0) : t].prod(axis=0)
            b = np.where(wealth >= np.sort(wealth)[-top], wealth, 0)
        yield b / b.sum()


def matches(x, name, window, level):
    """After each period, the rows that the rule should be log-optimal on."""
    for t in range(1, len(x) + 1):
        if name == "ftl":
            yield x[:t]
            continue
        if t <= window + 1:
            yield x[:0]
            continue
        past = np.array([x[s - window : s].ravel() for s in range(window, t)])
        now = x[t - window : t].ravel()
        distances = np.linalg.norm(past - now, axis=1)
        if name == "corn":
            chosen = np.corrcoef(past, now)[-1, :-1] >= level
        elif name == "bk":
            chosen = distances <= level
        else:
            chosen = distances.argsort()[: max(int(level * len(past) + 1e-9), 1)]
        yield x[window:t][chosen]
