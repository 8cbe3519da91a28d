"""The paper's rules, on logarithms, in extended precision where the platform has it."""

import math

import numpy as np

WIDE = np.longdouble


def stationary_from_logs(log_rates):
    """By Grassmann-Taksar-Heyman, one state at a time."""
    a, n = log_rates.astype(WIDE), len(log_rates)
    for k in range(n - 1, 0, -1):
        a[:k, k] -= np.logaddexp.reduce(a[k, :k])
        a[:k, :k] = np.logaddexp(a[:k, :k], a[:k, k, None] + a[k, :k])
    logs = np.zeros(n, WIDE)
    for k in range(1, n):
        logs[k] = np.logaddexp.reduce(logs[:k] + a[:k, k])
    return softmax(logs)


def softmax(logs):
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def linear_regrets(p, x):
    g = x / (p @ x)
    return p[:, None] * (g - g[:, None])


def swapped_growths(p, x):
    """What each modified portfolio made, over what p made."""
    others = np.array([np.delete(p * x, i).sum() for i in range(len(p))])
    return (others[:, None] + p[:, None] * x) / (p @ x)


class Rate:
    """A fixed η, or AdaHedge's."""

    def __init__(self, eta, count):
        self.eta, self.count, self.gap, self.regrets = eta, count, 0.0, np.zeros(count, WIDE)

    def add(self, r):
        if self.eta == "auto":
            term = r.max()
            if self.gap > 0:
                logs = self.logs() - np.logaddexp.reduce(self.logs())
                term = np.logaddexp.reduce(logs + self.now() * r) / self.now()
            self.gap += max(term, 0)
        self.regrets += r

    def now(self):
        if self.eta != "auto":
            return self.eta
        return math.log(self.count) / self.gap if self.gap > 0 else 0.0

    def logs(self):
        return self.now() * self.regrets


def answers(name, relatives, weights=None, eta=0.05):
    """Each period's weights. Given the `weights` played, each is the answer to their history."""
    n = relatives.shape[1]
    off, result = ~np.eye(n, dtype=bool), [np.full(n, 1 / n, WIDE)]
    rate, logs, singles = Rate(eta, n if name == "eg" else n * (n - 1)), np.zeros((n, n), WIDE), 0
    for t, x in enumerate(relatives.astype(WIDE)):
        p = result[-1] if weights is None else weights[t].astype(WIDE)
        if name == "eg":
            rate.add(x / (p @ x) - 1)
            result.append(softmax(rate.logs()))
            continue
        if name == "b1exp":
            rate.add(linear_regrets(p, x)[off])
            logs[off] = rate.logs()
        else:
            logs = logs + np.log(swapped_growths(p, x))
            singles = singles + np.log(x / (p @ x))
        result.append(stationary_from_logs(np.logaddexp(logs, singles) if name == "gbh2" else logs))
    return np.array(result, float)


def polynomial_rates(name, relatives, weights):
    """The rates after each period, scaled to a largest of 1."""
    n = relatives.shape[1]
    regrets = np.zeros((n, n))
    for p, x in zip(weights, relatives, strict=False):
        r = linear_regrets(p, x)
        regrets += r if name == "b1pol" else np.log1p(r)
        yield (np.maximum(regrets, 0) / max(regrets.max(), 1e-300)) ** (
            math.ceil(4 * math.log(n)) - 1
        )


def pair_regrets(weights, relatives, tradable=None):
    n = relatives.shape[1]
    total = np.zeros((n, n))
    for t, x in enumerate(relatives):
        both = True if tradable is None else np.outer(tradable[t], tradable[t])
        if weights[t].any():
            with np.errstate(divide="ignore"):
                total += np.where(both, np.log(swapped_growths(weights[t], x)), 0)
    np.fill_diagonal(total, 0)
    return total
