"""Spin-offs: shares that come for nothing, while their parent's price falls by their worth.

Price files hide that fall in two ways. They pass it off as a split of the parent, or they divide
the parent's earlier closes by it. Either would count the new shares as a gain.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import (
    are_among,
    are_paid_in_kind,
    closes_near,
    in_money,
    may_omit_splits,
    near,
    rows_like,
)
from sansregret.accounts.book.shares.counting import HOLDING, OPENING, ShareCount
from sansregret.accounts.book.shares.split_ratios import (
    SMALLEST_VISIBLE,
    adjustment_shown,
    is_odd,
    split_misfits,
)
from sansregret.accounts.book.shares.splits import ask_about_split
from sansregret.accounts.findings import Findings
from sansregret.accounts.schema import TRADES, of_kind
from sansregret.accounts.valuing.repricing import with_earlier_prices_times
from sansregret.accounts.valuing.valuation import Valuation
from sansregret.arrays import Mask
from sansregret.display import show_date

_TELLING_FALL = 1.05  # a smaller one is lost in a day's moves
_DEEPEST_FALL = 4  # a parent keeps at least a quarter of its value


def without_false_splits(
    count: ShareCount, opened: Callable[[ShareCount], ShareCount], findings: Findings
) -> ShareCount:
    """Keep the splits that only the prices list from multiplying shares, where none came.

    `opened` adds to a count what the account held before its export begins.
    """
    if count.untold.empty:
        return count
    received, splits = _spun_off(count.rows), count.untold
    splits = splits.assign(doubtful=_are_doubtful(count))
    events = splits.to_dict("records")
    splits = splits[[each["doubtful"] or len(_came_with(each, received)) > 0 for each in events]]
    if splits.empty:
        return count
    trial = opened(_with_none_added(count, splits))
    splits["doubtful"] |= are_among(splits, trial.moves.query("opening"), HOLDING)
    splits = splits.assign(before=trial.held(splits, OPENING))
    none_came, parents = [], dict[Any, Any]()
    for split in splits[abs(splits["before"]) > 1e-6].to_dict("records"):
        came = _came_with(split, received)
        if len(came) and _accounts_for_the_fall(came, split, count.valuation):
            findings.notes.append(
                f"The prices give the spin-off from {count.name(split)} on "
                f"{show_date(split['date'])} as a split. The export's share counts stand."
            )
            parents |= dict.fromkeys(came.index, split["column"])
            none_came.append(split)
        elif split["doubtful"] and split["listed"] and not _did_split(count, split, findings):
            none_came.append(split)
    count = count.changing(list(parents), parent=list(parents.values()))
    return _with_none_added(count, pd.DataFrame(none_came)) if none_came else count


def with_parents(count: ShareCount, findings: Findings) -> ShareCount:
    """Find the holding that each spin-off came from, and ask where none shows its fall."""
    received, valuation = _spun_off(count.rows), count.valuation
    paid = in_money(received, -received["amount"].clip(upper=0), valuation)  # as for rights
    received = received.assign(worth=received["shares"] * valuation.price_of(received) - paid)
    priced = received["close"].between(1, valuation.market.n_periods) & (received["worth"] > 0)
    parents: dict[Any, Any] = {}
    for _, came in received[priced & (received["parent"] < 0)].groupby(["owner", "date"]):
        suspects = _possible_parents(count, came)
        fallen = suspects["ratio"][suspects["fell"] & (suspects["ratio"] > _TELLING_FALL)]
        if len(fallen):
            parents |= dict.fromkeys(came.index, fallen.idxmax())
        else:
            count = _with_missing_fall_settled(count, came, suspects, findings)
    return count.changing(list(parents), parent=list(parents.values()))


@np.errstate(all="ignore")
def _possible_parents(count: ShareCount, came: pd.DataFrame) -> pd.DataFrame:
    """By column, the `ratio` by which each holding would fall as the parent, and if it `fell`."""
    event, quotes = came.iloc[0], count.valuation.quotes
    values = count.holdings_before(event["owner"], event["date"]) * quotes[event["close"]]
    ratios, closes = 1 + came["worth"].sum() / values, closes_near(event, count.valuation)
    fell = split_misfits(ratios, quotes[closes] / quotes[closes - 1]).min(axis=0) < 0.5
    columns = np.flatnonzero((values > 0) & (ratios < _DEEPEST_FALL))
    return pd.DataFrame({"ratio": ratios[columns], "fell": fell[columns]}, columns)


def _with_missing_fall_settled(
    count: ShareCount, came: pd.DataFrame, suspects: pd.DataFrame, findings: Findings
) -> ShareCount:
    event, market, day = came.iloc[0], count.valuation.market, show_date(came["date"].iloc[0])
    adjusted = []
    for column in suspects.index[suspects["ratio"] > _TELLING_FALL]:
        shown = adjustment_shown(count, column, event["close"], suspects["ratio"][column])
        if len(shown) and abs(np.median(shown) - 1) < 0.4:
            adjusted.append(column)
    # Of shares that were all paid in, no trade can tell.
    earlier = count.moves[count.moves["close"] < event["close"]]
    paid_in = set(earlier["column"][are_paid_in_kind(earlier)]) & set(suspects.index)
    columns = adjusted or sorted(paid_in - set(earlier["column"][of_kind(earlier, *TRADES)]))
    # Where trades show all that was paid, the parent's fall may just be too small to see.
    whole = not columns and not count.rows["opening"].any()
    could_hide = whole and (suspects["ratio"] <= _TELLING_FALL).any()
    parents = {market.assets[column]: column for column in columns}
    choices = {name: f"From {name}, whose earlier closes are restored." for name in parents}
    choices["transfer"] = "They count as paid in, which is no gain."
    choices["closes"] = "The closes are as they were quoted, and the shares count as they stand."
    proposal = "closes" if could_hide or suspects["fell"].any() else "transfer"
    answer = findings.ask(
        f"spin-off of {market.assets[event['column']]} on {day}",
        f"On {day}, {event['shares']:g} shares of {count.name(event)} come as in a spin-off, but "
        f"no holding's price in {market.name} plainly falls by what they are worth, so they would "
        "count as a gain. Their parent's closes may be adjusted for it, or the export may not show "
        "the parent. Where did they come from?",
        choices,
        market.assets[adjusted[0]] if len(adjusted) == 1 else proposal,
        came,
        came["worth"].sum(),
    )
    if answer in parents:
        parent, ratio = parents[answer], suspects["ratio"][parents[answer]]
        market = with_earlier_prices_times(market, parent, event["close"], ratio)
        return count.priced_by(market).changing(came.index, parent=parent)
    if answer == "transfer":
        return count.changing(came.index, kind="transfer", assumed=True)
    return count


def _spun_off(rows: pd.DataFrame) -> pd.DataFrame:
    """The shares that came in, or the cash for their fraction, while none left."""
    mergers = rows[of_kind(rows, "merger")]
    return mergers[~are_among(mergers, mergers[mergers["shares"] < 0], ["owner", "date"])]


def _came_with(split: Any, received: pd.DataFrame) -> pd.DataFrame:
    return near(received, split) if len(received) and split["ratio"] > 1 else received[:0]


def _are_doubtful(count: ShareCount) -> Mask:
    """For each split that no row tells of, whether there is a sign that it was none."""
    rows, splits = count.rows, count.untold
    # A broker's full history would list a dividend in shares.
    may_omit = splits["owner"].isin(rows["owner"][may_omit_splits(rows) | rows["cashless"]])
    unlisted = splits["ratio"].between(1, SMALLEST_VISIBLE, inclusive="neither") & ~may_omit
    # The export closes the holding, but the prices' splits leave some of it. The last is suspect.
    ends = splits.assign(date=pd.Timestamp.max.normalize())
    left = replace(count, splits=count.splits[:0]).held(ends)
    slack = count.rounding[splits["column"]]
    last = splits["date"] == splits.groupby(HOLDING)["date"].transform("max")
    contradicted = last & (abs(left) < slack) & (abs(count.held(ends)) > slack)
    return np.asarray(unlisted | contradicted | splits["ratio"].map(is_odd))


def _with_none_added(count: ShareCount, splits: pd.DataFrame) -> ShareCount:
    """A split's row that adds no shares keeps its ratio from multiplying them."""
    cashless = splits["owner"].isin(count.rows["owner"][count.rows["cashless"]])
    return count.adding(rows_like(splits, kind="split", cashless=cashless))


def _accounts_for_the_fall(came: pd.DataFrame, split: Any, valuation: Valuation) -> bool:
    """Whether what came is worth the shares that a split would have added, but for a fraction."""
    lost = split["before"] * (split["ratio"] - 1) * valuation.price_of(split)
    closes = np.maximum(came["close"], split["close"])
    prices = valuation.price(closes, came["column"]) * (came["column"] >= 0)
    worth = (came["shares"] * prices + came["amount"]).sum()
    return bool(-0.3 * lost <= lost - worth <= 0.3 * lost + prices.max())


def _did_split(count: ShareCount, split: Any, findings: Findings) -> bool:
    added = split["before"] * (split["ratio"] - 1)
    text = (
        f"By the prices {count.name(split)} splits {split['ratio']:.4g} for 1 on "
        f"{show_date(split['date'])}, but the export shows no such change in your "
        f"{split['before']:g} shares. Price files often give a spin-off as a split. Did it split?"
    )
    choices = {
        "export": "No, or else its trades tell of it: the export's share counts are right.",
        "prices": f"Yes, and the export lacks it: the shares changed by {added:g} more.",
    }
    return ask_about_split(count, split, text, choices, "export", added, findings) == "prices"
