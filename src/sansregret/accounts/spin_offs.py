"""Price files pass a spin-off off as a split of its parent, though no such shares come."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.booked_rows import changed, rows_like, with_rows
from sansregret.accounts.findings import Findings
from sansregret.accounts.schema import of_kind
from sansregret.accounts.share_counts import OPENING, ShareCount, rounding
from sansregret.accounts.splits import (
    SMALLEST_VISIBLE,
    asset_of,
    highest_price,
    index_of,
    key_of,
    simple_ratio,
)
from sansregret.accounts.valuation import NEAR, Valuation
from sansregret.display import show_date

_HOLDING = ["owner", "column"]


def without_spin_offs(
    count: ShareCount,
    opened: Callable[[ShareCount], ShareCount],
    valuation: Valuation,
    findings: Findings,
) -> ShareCount:
    """Keep the splits that only the prices list from multiplying shares, where none came.

    `opened` adds to a count what the account held before its export begins.
    """
    if count.splits.empty or count.untold.empty:
        return count
    received, suspects = _spun_off(count.rows), []
    contradicted, rows = _contradicted(count, valuation), count.rows
    may_omit = set(
        rows["owner"][
            rows["trades_alone"] | rows["cashless"] | (rows["broker"] == "plain")
        ].unique()
    )
    for split in count.untold.to_dict("records"):
        doubtful = contradicted.get((split["owner"], split["column"])) == split["date"]
        # A broker's full history would list a dividend in shares.
        unlisted = 1 < split["ratio"] < SMALLEST_VISIBLE and split["owner"] not in may_omit
        doubtful = doubtful or unlisted or _is_odd(split["ratio"])
        if doubtful or (len(received) and len(_near(received, split))):
            suspects.append(split | {"doubtful": doubtful})
    if not suspects:
        return count
    trial, splits = opened(_with_none_added(count, suspects)), pd.DataFrame(suspects)
    midway = index_of(splits, _HOLDING).isin(index_of(trial.moves.query("opening"), _HOLDING))
    splits = splits.assign(before=trial.held(splits, OPENING), midway=midway)
    none_came = []
    for split in splits[abs(splits["before"]) > 1e-6].to_dict("records"):
        near = _near(received, split)
        if len(near) and _accounts_for_the_fall(near, split, valuation):
            findings.notes.append(
                f"The prices give the spin-off from {asset_of(split, valuation)} on "
                f"{show_date(split['date'])} as a split. The export's share counts stand."
            )
            rows = changed(rows, near.index, parent=split["column"])
            none_came.append(split)
        elif (split["doubtful"] or split["midway"]) and not _did_split(
            rows, split, valuation, findings
        ):
            none_came.append(split)
    return _with_none_added(replace(count, rows=rows), none_came)


def _with_none_added(count: ShareCount, splits: list[dict[Any, Any]]) -> ShareCount:
    """A split's row that adds no shares keeps its ratio from multiplying them."""
    return replace(count, rows=with_rows(count.rows, rows_like(pd.DataFrame(splits), kind="split")))


def _near(received: pd.DataFrame, split: Any) -> pd.DataFrame:
    own = (received["owner"] == split["owner"]) & (split["ratio"] > 1)
    return pd.DataFrame(received[own & (abs(received["date"] - split["date"]) <= NEAR)])


def _spun_off(rows: pd.DataFrame) -> pd.DataFrame:
    """The shares that came in, or the cash for their fraction, while none left."""
    mergers = rows[of_kind(rows, "merger")]
    left = index_of(mergers[mergers["shares"] < 0], ["owner", "date"])
    return mergers[~index_of(mergers, ["owner", "date"]).isin(left)]


def _accounts_for_the_fall(received: pd.DataFrame, split: Any, valuation: Valuation) -> bool:
    """Whether what came is worth the shares that a split would have added, but for a fraction."""
    lost = split["before"] * (split["ratio"] - 1) * valuation.price(split["close"], split["column"])
    closes = np.maximum(received["close"], split["close"])
    prices = valuation.price(closes, received["column"]) * (received["column"] >= 0)
    came = (received["shares"] * prices + received["amount"]).sum()
    return bool(-0.3 * lost <= lost - came <= 0.3 * lost + prices.max())


def _contradicted(count: ShareCount, valuation: Valuation) -> dict[Any, Any]:
    """For each holding that the export closes without the prices' splits, its last one's day."""
    left = count.moves.groupby(_HOLDING)["shares"].sum()
    ends = left.reset_index().assign(date=pd.Timestamp.max.normalize())
    slack = rounding(valuation.quotes[-1, ends["column"]])
    closed = left.index[(abs(left.to_numpy()) < slack) & (abs(count.held(ends)) > slack)]
    days = count.untold.groupby(_HOLDING)["date"].max()
    return dict(days[days.index.isin(closed)].items())


def _did_split(rows: pd.DataFrame, split: Any, valuation: Valuation, findings: Findings) -> bool:
    added = split["before"] * (split["ratio"] - 1)
    answer = findings.ask(
        key_of(split, valuation),
        f"By the prices {asset_of(split, valuation)} splits {split['ratio']:.4g} for 1 on "
        f"{show_date(split['date'])}, but the export shows no such change in your "
        f"{split['before']:g} shares. Price files often give a spin-off as a split. Did it split?",
        {
            "export": "No: the export's share counts are right.",
            "prices": f"Yes: the shares changed by {added:g}.",
        },
        "export",
        rows[(rows["column"] == split["column"]) & (rows["owner"] == split["owner"])][:1],
        added * highest_price(split, valuation),
    )
    return answer == "prices"


def _is_odd(ratio: float) -> bool:
    """Whether no company would choose it for a split, or for a dividend in shares."""
    in_percent = 1 < ratio < SMALLEST_VISIBLE and np.isclose(200 * ratio, round(200 * ratio))
    return ratio > 1 and not in_percent and abs(simple_ratio(ratio) / ratio - 1) > 1e-4
