"""`auto` on several quantiles, by its definition: every forecast goes through all the past anew."""

import numpy as np
from scipy.special import expit, logit

from reference.slow_auto import within_limits
from sansregret.experts import combine


def faded_mean(entries, memory, prior, prior_rounds, least_round=0):
    """`entries` are pairs of a time and values, in which NaN is no value."""
    if not entries:
        return prior
    times, values = map(np.array, zip(*entries, strict=True))
    rounds = np.unique(times)
    weights = memory ** (len(rounds) - 1.0 - rounds.searchsorted(times))
    round_size = weights.sum() / (memory ** np.arange(len(rounds))).sum()
    extra = prior_rounds * max(round_size, least_round)
    return (weights @ np.nan_to_num(values) + extra * prior) / (weights @ ~np.isnan(values) + extra)


def pinball(errors, taus):
    return np.maximum(taus * errors, (taus - 1) * errors)


def column_ratios(above, below):
    """Of the sums over the rows in which `above` is present."""
    present = ~np.isnan(above)
    return np.nansum(above, 0) / np.where(present.any(0), (present * below).sum(0), np.nan)


def own_blends(frame, models):
    """Each group's, and how much it counts."""
    blends, shares = np.zeros((2, len(frame)))
    for (*_, tau), rows in frame.groupby(["series", "horizon", "tau"]):
        keys = {"time": rows["time"], "issued": rows["issued"]}
        blends[rows.index] = combine(rows[models], rows["y"], tau=tau, **keys).predictions
        known = np.sort(rows["time"][rows["y"].notna()]).searchsorted(rows["issued"], "right")
        shares[rows.index] = 1 - 50 / np.maximum(known, 50)
    return blends, shares


def slow_quantiles(frame, models):
    """The frame has series, horizon, tau, time, issued and y, and some expert in every row."""
    predictions, past = np.empty(len(frame)), []
    own, own_shares = own_blends(frame, models)
    for (issued, series, time), rows in frame.sort_values("tau").groupby(
        ["issued", "series", "time"]
    ):
        x, taus, y = rows[models].to_numpy(), rows["tau"].to_numpy(), rows["y"].iloc[0]
        known = [each for each in past if each["time"] <= issued]
        ours = [each for each in known if each["series"] == series]

        record = faded_mean([(each["time"], each["record"]) for each in known], 0.7, 0.0, 1)
        record = faded_mean([(each["time"], each["record"]) for each in ours], 0.7, record, 6)
        recent_loss = faded_mean([(each["time"], each["loss"]) for each in ours], 0.7, 0.0, 0)
        medians = np.nanmedian(x, axis=1, keepdims=True)
        distances = column_ratios(abs(x - medians), 1)
        usual = max(np.nanmedian(distances), recent_loss)
        weights = np.exp(-4 * record) / (1 + (distances / (5 * usual)) ** 2)
        weights = np.where(np.isnan(x), 0, weights)
        weights = np.maximum(weights - 0.02 * weights.max(axis=1, keepdims=True), 0)
        pooled, share = np.nansum(weights * x, 1) / weights.sum(1), own_shares[rows.index]
        plain = np.sort((1 - share) * pooled + share * own[rows.index])

        centre, tails = np.interp(0.5, taus, plain), np.minimum(taus, 1 - taus).round(9)
        widened = plain.copy()
        for place in np.flatnonzero(tails < 0.5):
            tail = tails[place]
            misses = [
                (each["time"], miss)
                for each in known
                for miss in each["misses"][each["tails"] == tail]
            ]
            presumed = 1 + 0.2 * 0.97 ** len({time for time, _ in misses})
            rate = faded_mean(misses, 0.9, expit(logit(tail) / presumed), 5, least_round=8)
            stretch = np.clip(logit(tail) / logit(min(rate, 0.499999)), 1, 2)
            widened[place] = within_limits(
                centre + stretch * (plain[place] - centre),
                plain[place],
                [each["y"] for each in ours],
            )
        if plain.min() >= 0:
            widened = widened.clip(0)
        predictions[rows.index] = np.sort(widened)

        if not np.isnan(y):
            base = pinball(y - medians, taus[:, None])
            ratios = column_ratios(pinball(y - x, taus[:, None]), base)
            record = np.log(np.clip(ratios / np.nanmedian(ratios), 0.5, 2))
            misses = np.where(taus < 0.5, y < plain, y > plain).astype(float)
            past.append(
                {"time": time, "series": series, "y": y, "record": record, "loss": base.mean()}
                | {"tails": tails, "misses": misses}
            )
    return predictions
