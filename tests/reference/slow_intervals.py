"""Intervals by their definition, for one group in which every row has an outcome."""

import numpy as np

from reference.slow_auto import within_limits


def running_mean(values, reach=100):
    mean = 0.0
    for count, value in enumerate(values, 1):
        mean += (value - mean) / min(count, reach)
    return mean


def lead_scales(errors, bands, last):
    scales = np.empty(last + 1)
    root = running_mean(np.sqrt(errors[bands == bands.min()]))
    for band in range(last + 1):
        own = np.sqrt(errors[bands == band])
        if band > bands.min():
            count = min(len(own), 100)
            root = (count * running_mean(own) + 3 * root * 1.25**0.25) / (count + 3)
        scales[band] = root**2
    return scales


def rising_line(sizes, errors, spreads):
    (slope, _), covariance = np.polyfit(sizes, errors, 1, w=1 / spreads, cov=True)
    size, error = (np.average(values, weights=spreads**-2) for values in (sizes, errors))
    slope = np.clip(slope * max(1 - covariance[0, 0] / slope**2, 0), 0, 0.95 * error / size)
    return error - slope * size, slope


def slow_intervals(frame, coverage):
    """The frame has time, issued, y and prediction. Gives a lower and an upper bound a row."""
    rows = frame.sort_values(["time", "issued"])
    y, predictions = rows["y"].to_numpy(), rows["prediction"].to_numpy()
    errors, sizes = abs(y - predictions), abs(predictions)
    bands = np.floor(np.log(rows["time"] - rows["issued"]) / np.log(1.25)).to_numpy(int)
    known = rows["time"].searchsorted(rows["issued"], "right")
    redundancy = np.sqrt(1 + (np.arange(len(y)) - known) / 4)
    bounds = np.full((len(y), 2), np.nan)
    for row in np.flatnonzero(known >= 10):
        n = known[row]
        scales = lead_scales(errors[:n], bands[:n], bands.max())[bands]
        recent = np.arange(n)[-int(100 * min(running_mean(redundancy[:n]), 4)) :]
        scaled, spreads = (errors / scales)[recent], np.ones(len(y))
        for _ in range(2):
            base, slope = rising_line(sizes[recent], scaled, spreads[recent])
            spreads = base + slope * sizes
        rank = min(int(np.ceil(coverage * (len(recent) + 1) - 1e-9)), len(recent))
        missed = (y < bounds[:, 0]) | (y > bounds[:, 1])
        stretch = (0.1 / redundancy * (missed - (1 - coverage)))[:n][known[:n] >= 10].sum()
        width = np.sort(scaled / spreads[recent])[rank - 1] * np.exp(stretch)
        width *= scales[row] * spreads[row]
        bounds[row] = [
            within_limits(predictions[row] + side * width, predictions[row], y[:n])
            for side in (-1, 1)
        ]
    return bounds[np.argsort(rows.index)]
