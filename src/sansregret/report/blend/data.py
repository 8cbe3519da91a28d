"""A blend for other programs: as a table of rows, and as JSON."""

from typing import Any

import pandas as pd

from sansregret.display import show_date
from sansregret.experts import Combination, Intervals
from sansregret.experts.inputs.keys import show_delay
from sansregret.report.blend import listings, sentences


def blend_rows(mix: Combination, intervals: Intervals | None) -> pd.DataFrame:
    rows = mix.weights.add_prefix("weight_")
    bounds = [] if intervals is None else [intervals.lower, intervals.upper]
    for place, column in enumerate([mix.outcomes, mix.predictions, *bounds]):
        rows.insert(place, column.name, column.to_numpy())
    if (corrections := mix.corrections.fillna(0)).any():
        rows["correction"] = corrections.to_numpy()
    if mix.live is not None:
        rows["live"] = mix.live.to_numpy()
    return rows


def blend_answer(mix: Combination, intervals: Intervals | None) -> dict[str, Any]:
    keys, ahead = mix.keys, mix.ahead
    coming = blend_rows(mix, intervals).iloc[ahead, 1 : 2 if intervals is None else 4]
    answer = {
        "target": mix.target,
        "by": [key.name for key in keys.by],
        "tau": keys.tau if isinstance(keys.tau, float) else None,
        "block": keys.block,
        "delay": show_delay(keys.lag) if keys.lag and not keys.delay else keys.delay,
        "rule": mix.rule,
        "loss": mix.loss,
        "rows": mix.rows,
        "rows_scored": mix.rows_scored,
        "verdict": " ".join(sentences.verdict(mix)),
        "mean_loss": mix.mean_loss,
        "next_weights": listings.weights_now(mix).to_dict(),
        "predictions": [
            {"row": name, **labels, **numbers}
            for name, labels, numbers in zip(
                listings.row_names(coming.index),
                _labels(coming.index),
                coming.to_dict("records"),
                strict=True,
            )
        ],
    }
    if intervals is not None:
        answer["coverage"] = {"asked": intervals.coverage, "reached": intervals.reached}
    elif keys.tau is not None:
        answer["coverage"] = mix.coverage.to_dict()
    if not mix.rows_scored:
        return answer
    if mix.live is not None:
        answer["rows_live"] = mix.live_record[0]
    if len(listings.main_ranges(mix)):
        answer["ranges"] = mix.ranges.to_dict("index")
    if keys.grouping:
        labels = mix.groups.index.to_frame(index=False).to_dict("records")
        parts = labels, mix.groups.to_dict("records"), mix.next_weights.to_dict("records")  # type: ignore[call-overload]
        answer["groups"] = [
            label | scores | {"next_weights": weights}
            for label, scores, weights in zip(*parts, strict=True)
        ]
    return answer | {
        "best_blend": mix.best_blend.to_dict(),
        "best_blend_loss": mix.best_blend_loss,
        "plain_mean_loss": mix.plain_mean_loss,
        "p_value": mix.p_value,
        "comparisons": mix.comparisons.to_dict("index"),
        "best_expert": mix.best_expert,
        "best_expert_loss": mix.best_expert_loss,
        "experts": mix.experts.to_dict("index"),
    }


def _labels(rows: "pd.Index[Any]") -> list[dict[Any, Any]]:
    """Each key of rows that have several."""
    if rows.nlevels == 1:
        return [{}] * len(rows)
    return [
        {
            name: show_date(key) if hasattr(key, "date") else key
            for name, key in zip(rows.names, row, strict=True)
        }
        for row in rows
    ]
