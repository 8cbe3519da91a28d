"""The rule `auto` in plain NumPy: square loss, every expert present, no delay."""

import numpy as np

from sansregret.experts.kernels.auto import LINEAR, MEMBER_PRIOR, MEMBERS, NUDGES


def shares(weights):
    return weights / weights.sum(axis=-1, keepdims=True)


class MetaLearner:
    def __init__(self, prior, boldness, memory):
        self.prior, self.boldness, self.memory = np.array(prior), boldness, memory
        self.regrets = self.squares = self.records = 0.0
        self.votes = shares(self.prior)

    def learn(self, proposals, outcome, weight, rounding):
        blend, losses = self.votes @ proposals, (proposals - outcome) ** 2
        r = weight * ((blend - outcome) ** 2 - losses) * (abs(blend - proposals) > rounding)
        self.regrets = self.memory * self.regrets + r
        self.squares = self.memory**2 * self.squares + r**2
        self.records = 0.99 * self.records + weight * losses
        fair = 1.5 * self.records.min() + 1e-9 * self.records.max()
        earned = np.exp(self.boldness * self.regrets / np.sqrt(self.squares + 1e-300))
        self.votes = shares(self.prior * earned * np.minimum(fair / self.records, 1) ** 2)


def slow_auto(forecasts, outcomes):
    boldness, strictness, caution, memory = np.array(MEMBERS).T[:, :, None]
    nudge_prior, error_share, error_memory, pull = np.array(NUDGES).T
    stacker, nudger = MetaLearner(MEMBER_PRIOR, 0.7, 0.97), MetaLearner(nudge_prior, 1.1, 0.99)
    weights = np.ones((len(MEMBERS), forecasts.shape[1]))
    regrets = squares = errors = median_error = log_typical = 0.0
    predictions = []
    for t, (x, y) in enumerate(zip(forecasts, outcomes, strict=True)):
        distances = abs(x - np.median(x))
        usual = max(np.sort(distances)[len(x) // 2], np.sqrt(median_error))
        members = shares(weights / (1 + (distances / (10 * usual)) ** 2)) @ x
        blend = stacker.votes @ members
        gap = outcomes[t - 1] - blend if t else 0.0
        nudged = np.clip(blend + error_share * errors + pull * gap, x.min(), x.max())
        predictions.append(nudger.votes @ nudged)

        median_error += ((y - np.median(x)) ** 2 - median_error) / min(t + 1, 30)
        losses, rounding, most = (x - y) ** 2, 1e-12 * abs(x).max(), 10 * np.ptp(x)
        log_typical += (np.log(losses.mean()) - log_typical) / min(t + 1, 200)
        typical = np.exp(log_typical)
        if t == 0:
            unit, own, average = typical, 0.3, 0.3
        unit = np.clip(unit, typical / 10, typical * 10)
        weight = min(1, 100 * typical / losses.mean()) / unit
        stacker.learn(members, y, weight, rounding)
        nudger.learn(nudged, y, weight, rounding)
        errors = error_memory * errors + (1 - error_memory) * np.clip(y - blend, -most, most)

        p = members[:, None]
        r = weight * np.where(np.c_[list(LINEAR)], 2 * (p - y) * (p - x), (p - y) ** 2 - losses)
        r *= abs(p - x) > rounding
        regrets, squares = memory * regrets + r, memory**2 * squares + r**2
        own, average = 0.99 * own + weight * losses, 0.99 * average + weight * losses.mean()
        floored = squares + 1e-4 * squares.max(axis=1, keepdims=True)
        weights = np.exp(boldness * regrets / np.sqrt(squares + 1e-300))
        weights /= (own / average) ** strictness * np.sqrt(floored) ** caution
    return without_bias(np.array(predictions), outcomes, np.ptp(forecasts, axis=1))


def within_limits(value, blend, known):
    if min(known, default=0) < 0:
        return value
    ceiling = 1 if max([*known, blend]) <= 1 else np.inf
    return np.clip(value, min(blend, 0), ceiling)


def without_bias(blends, outcomes, spans):
    mean = variance = saving = share = 0.0
    predictions = []
    for t, (blend, y) in enumerate(zip(blends, outcomes, strict=True)):
        predictions.append(within_limits(blend + share * mean, blend, outcomes[:t]))
        saved = (y - blend) ** 2 - (y - within_limits(blend + mean, blend, outcomes[:t])) ** 2
        n, deviation = min(t + 1, 150), y - blend - mean
        kept = min(1, 10 * np.sqrt(variance + mean**2) / abs(deviation)) if n >= 6 else 1
        mean += kept * deviation / n
        variance = (1 - 1 / n) * (variance + (kept * deviation) ** 2 / n)
        saving += (kept * saved - saving) / min(n, 50)
        share = 0.0
        if n > 1 and saving > 0:
            doubt = (9 + 30 / (n - 1)) * variance / (n - 1)
            doubt += np.interp(n, [6, 12], [1, 0]) * spans[t] ** 2
            share = max(0, 1 - doubt / mean**2)
    return predictions
