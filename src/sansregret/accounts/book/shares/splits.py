"""Splits, as the prices and the transactions tell of them, made to count once."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import are_among, changed, closes_near, rows_like
from sansregret.accounts.book.shares.counting import EVENT, OPENING, ShareCount
from sansregret.accounts.book.shares.split_dates import (
    redated,
    with_rows_on_their_splits,
    with_their_days,
)
from sansregret.accounts.book.shares.split_ratios import (
    adjustment_shown,
    is_visible,
    jump_for,
    simple_ratio,
)
from sansregret.accounts.findings import Findings
from sansregret.accounts.schema import of_kind
from sansregret.accounts.valuing.repricing import (
    with_earlier_prices_times,
    with_splits,
    without_jumps,
)
from sansregret.accounts.valuing.valuation import Valuation
from sansregret.display import show_date
from sansregret.market import Market
from sansregret.market.jumps import Jump
from sansregret.market.splits import whole_ratio

_AROUND = 5  # closes
_LEAP = 5  # times the close before. Such a rise is far more often a reverse split than real


def with_swaps_as_splits(rows: pd.DataFrame) -> pd.DataFrame:
    """A merger of an asset into another number of its own shares is a split."""
    mergers = rows.loc[of_kind(rows, "merger") & (rows["shares"] != 0), [*EVENT, "shares"]]
    shares = mergers.groupby(EVENT)["shares"].transform
    swapped = (shares("min") < 0) & (shares("max") > 0) & (abs(shares("sum")) > 1e-6)
    return changed(rows, mergers.index[swapped], kind="split")


def reconcile_splits(rows: pd.DataFrame, valuation: Valuation, findings: Findings) -> ShareCount:
    """The count of shares, with prices in which each of its splits is no loss and no gain."""
    splits = with_their_days(_listed_splits(valuation), rows, valuation)
    count = with_rows_on_their_splits(ShareCount(rows, valuation, splits))
    while of_kind(count.rows, "split").any() and len(unlisted := _unlisted(count)):
        # An asset's next split depends on this one, so each round takes one of each asset.
        learnt = []
        for told in unlisted.drop_duplicates("column").to_dict("records"):
            close, ratio = _close_and_ratio(count, told)
            if close is None:
                count, close = _without_jump(count, told, ratio, findings)
            if close is not None:
                learnt.append(told | {"close": close, "ratio": ratio})
        count = _with_new_splits(count, learnt)
    return _with_suspected_splits(count, findings)


def told_splits(count: ShareCount) -> pd.DataFrame:
    """Each split that an account's rows tell of: the `shares` added, and those held `before`."""
    told = _told(count).drop(columns="close").merge(count.splits)
    before, ratio = count.held(told, OPENING), told["ratio"]
    # A fraction of a share may be paid in cash.
    fit = abs(before * (ratio - 1) - told["shares"]) <= 1 + 0.005 * abs(before) * ratio
    gives_total = np.isclose(before * ratio, told["shares"], rtol=0.005)
    return told.assign(before=before, fit=fit, gives_total=gives_total)


def settle_disagreements(count: ShareCount, findings: Findings) -> ShareCount:
    """Ask where a row adds other shares than the ratio in the prices would."""
    while of_kind(count.rows, "split").any() and not (told := told_splits(count))["fit"].all():
        split = told[~told["fit"]].sort_values("date").iloc[0]
        own, due = _rows_of(split, count), split["before"] * (split["ratio"] - 1)
        text = (
            f"By the prices {count.name(split)} splits {split['ratio']:.4g} for 1, which changes "
            f"the {split['before']:g} shares held by {due:g}. The export changes them by "
            f"{split['shares']:g}. Which is right?"
        )
        choices = {
            "export": "The export's count is right, and the difference counts as transferred.",
            "prices": "The ratio in the prices is right.",
        }
        proposal, excess = "prices" if split["gives_total"] else "export", split["shares"] - due
        count = count.changing(own.index, shares=due / len(own), assumed=True)
        answer = ask_about_split(count, split, text, choices, proposal, excess, findings, "ratio")
        if answer == "export":
            count = count.adding(rows_like(own[:1], kind="transfer", shares=excess))
    return count


def ask_about_split(
    count: ShareCount,
    split: Any,
    text: str,
    choices: Mapping[str, str],
    proposal: str,
    shares: float,
    findings: Findings,
    about: str = "split",
) -> str | None:
    """The `shares` in doubt are at stake at their highest price from the split on.

    One split can raise several questions. Those with other choices are `about` something else.
    """
    column, valuation, own = int(split["column"]), count.valuation, _rows_of(split, count)
    if own.empty:
        own = count.rows[(count.rows["column"] == column) & (count.rows["shares"] != 0)][:1]
    key = f"{about} of {valuation.market.assets[column]} on {show_date(split['date'])}"
    stake = shares * np.fmax.reduce(valuation.quotes[int(split["close"]) :, column])
    return findings.ask(key, text, choices, proposal, own, stake)


def _listed_splits(valuation: Valuation) -> pd.DataFrame:
    market, quotes = valuation.market, valuation.quotes
    periods = columns = np.empty(0, np.int64)
    ratios = np.empty(0)
    if market.splits is not None:
        periods, columns = np.nonzero(market.splits[1:] != 1)
        ratios = market.splits[periods + 1, columns]
    elif market.adjusted:
        with np.errstate(all="ignore"):
            implied = market.relatives * quotes[:-1] / quotes[1:]
        periods, columns = np.nonzero(is_visible(implied) & (implied > 0) & (implied < np.inf))
        ratios = np.array([simple_ratio(ratio) for ratio in implied[periods, columns]], float)
    dates = valuation.days[periods + 1]
    cells = {"column": columns, "close": periods + 1, "ratio": ratios, "date": dates}
    return pd.DataFrame(cells).assign(listed=True)


def _unlisted(count: ShareCount) -> pd.DataFrame:
    """The splits that rows tell of, within the prices' span, and the prices do not."""
    told, last = _told(count), count.valuation.market.n_periods
    told = told[told["close"].between(1, last) & (abs(told["shares"]) > 1e-9)]
    return told[~are_among(told, count.splits, ["column", "date"])].sort_values("date")


def _close_and_ratio(count: ShareCount, told: Any) -> tuple[int | None, float]:
    """A split's ratio comes from its row, and its close from the jump in the price, if any."""
    column, valuation = int(told["column"]), count.valuation
    closes = closes_near(told, valuation)
    days = pd.DataFrame({"owner": told["owner"], "column": column, "date": valuation.days[closes]})
    befores = count.held(days, OPENING) - told["shares"] * (days["date"] > told["date"]).to_numpy()
    with np.errstate(all="ignore"):
        ratios = np.where(befores > 0, 1 + told["shares"] / befores, np.nan)
        moves = valuation.quotes[closes, column] / valuation.quotes[closes - 1, column]
    k = int(np.searchsorted(closes, told["close"]))
    ratio, market = ratios[k], valuation.market
    if market.splits is not None:
        moves *= market.splits[closes, column]
    unseen = column in valuation.trade_priced or not market.tradable[closes, column].any()
    if not (ratio > 0 and (unseen or not is_visible(ratio))):
        jump = jump_for(ratios, moves) if jump_for(ratio, moves[[k]]) is None else k
        if jump is None and not unseen:
            # The export may lack the shares that were split, so that only the price tells.
            own = (each for each in market.jumps if each.asset == market.assets[column])
            sure = {each.close: each.ratio for each in own if each.cause == "split" and each.asks}
            pairs = zip(closes, moves, strict=True)
            ratios = np.array([sure.get(close, whole_ratio(move)) for close, move in pairs], float)
            jump = jump_for(np.where((ratios - 1) * told["shares"] > 0, ratios, np.nan), moves)
        if jump is None:
            return None, ratio
        k, ratio = jump, ratios[jump]
        whole = whole_ratio(moves[k])
        if whole and abs(whole - ratio) * befores[k] < 1:  # a fraction was paid in cash
            ratio = whole
    return int(closes[k]), ratio


def _without_jump(
    count: ShareCount, told: Any, ratio: float, findings: Findings
) -> tuple[ShareCount, int | None]:
    """Ask about a split that the prices do not show. Returns its close if it stays one."""
    column, close, market = int(told["column"]), int(told["close"]), count.valuation.market
    choices = {
        "export": "The export's count is right, and the shares count as transferred.",
        "prices": "There was no split, and the row changes nothing.",
    }
    proposal, case = "export", "but the export shows none that could have split"
    about = "split row" if ratio > 0 else "unseen split"
    if ratio > 0:
        case = (
            f"as in {ratio:.4g} for 1, but its price in {market.name} makes no such jump. The "
            "prices may be adjusted for splits"
        )
        choices["adjusted"] = "The prices are adjusted for it, so earlier ones are restored."
        if not (adjustment_shown(count, column, close, ratio)[-1:] < 0.5).any():
            proposal = "adjusted"
    text = f"A split changes the shares of {count.name(told)} by {told['shares']:g}, {case}."
    answer = ask_about_split(
        count, told, f"{text} What happened?", choices, proposal, told["shares"], findings, about
    )
    if answer == "adjusted":
        return count.priced_by(with_earlier_prices_times(market, column, close, ratio)), close
    own = _rows_of(told, count)
    shares = own["shares"] if answer == "export" else 0.0
    return count.changing(own.index, kind="transfer", shares=shares, assumed=True), None


def _with_new_splits(count: ShareCount, learnt: list[dict[Any, Any]]) -> ShareCount:
    """Each has a `column`, a `close` and a `ratio`, and the `owner` and `date` of its row."""
    if not learnt:
        return count
    new = pd.DataFrame(learnt, columns=[*EVENT, "close", "ratio"])
    market = with_splits(count.valuation.market, new["column"], new["close"], new["ratio"])
    count = count.priced_by(market)
    new = new.assign(kind="split", posted=new["date"], date=count.valuation.days[new["close"]])
    new = with_their_days(new, count.rows, count.valuation).assign(listed=False)
    by_day = pd.concat([count.splits, new]).groupby(["column", "close", "date"], as_index=False)
    splits = by_day.agg({"ratio": "prod", "listed": "any"})  # an asset has one split a day
    # Another account may tell of it on another day.
    return with_rows_on_their_splits(redated(replace(count, splits=splits), new))


def _with_suspected_splits(count: ShareCount, findings: Findings) -> ShareCount:
    """Ask about a held asset whose price jumps as at a split, of which nobody tells."""
    for jump in (*count.valuation.market.jumps, *_leaps(count.valuation)):
        if jump.cause != "split" or not jump.asks:
            continue
        market, ratio, day = count.valuation.market, jump.ratio, count.valuation.days[jump.close]
        column = market.assets.index(jump.asset)
        owners = pd.DataFrame({"owner": count.rows["owner"].unique()})
        owners = owners.assign(column=column, close=jump.close, date=day, ratio=ratio)
        if not (held := abs(count.held(owners, OPENING)).sum()) > 1e-6:
            continue
        split, added = owners.to_dict("records")[0], held * (ratio - 1)
        left = count.moves["shares"][count.moves["column"] == column].sum()
        # The export's counts stand, unless they make sense only with the split.
        needed = (left < -1e-6 and ratio > 1) or abs(left + added) < min(1, held / 100)
        text = (
            f"{count.name(split)} moves by {jump.relative - 1:+.0%} on {show_date(jump.when)}, "
            "while it is held. That looks like a split, but neither the prices nor the export "
            "list one."
        )
        choices = {"split": f"It split {ratio:.4g} for 1.", "real": "The price really moved so."}
        needed |= jump.relative > _LEAP and left + added > -1e-6
        proposal = "split" if needed and _lasts(market, column, jump.close) else "real"
        if ask_about_split(count, split, text, choices, proposal, added, findings) == "split":
            count = _with_new_splits(count, [split])
        else:
            count = count.priced_by(without_jumps(market, [column], [jump.close]))
    return count


def _leaps(valuation: Valuation) -> list[Jump]:
    """Even prices that list their splits can miss a reverse one, which would be a huge gain."""
    market, leaps = valuation.market, []
    handled = (
        jump for jump in market.jumps if jump.asks or jump.explained or jump.cause != "split"
    )
    known = {(jump.asset, jump.close) for jump in handled}
    for column in np.flatnonzero(market.relatives.max(axis=0, initial=0) > _LEAP).tolist():
        for close in (np.flatnonzero(market.relatives[:, column] > _LEAP) + 1).tolist():
            asset, size = market.assets[column], float(market.relatives[close - 1, column])
            overnight = market.tradable[close - 1, column] and column not in valuation.trade_priced
            if overnight and (asset, close) not in known and _lasts(market, column, close):
                when, ratio = market.index[close], whole_ratio(size) or 1 / round(size)
                leaps.append(Jump("split", asset, close, when, size, asks=True, ratio=ratio))
    return leaps


def _lasts(market: Market, column: int, close: int) -> bool:
    """Whether much of a move is left over the closes around it, as it is not of a wrong price."""
    around = market.relatives[max(close - 1 - _AROUND, 0) : close + _AROUND, column].prod()
    return bool(around > 0 and np.log(around) / np.log(market.relatives[close - 1, column]) > 0.25)


def _told(count: ShareCount) -> pd.DataFrame:
    """The net `shares` that splits add to each account and asset on each day."""
    moves = count.moves[of_kind(count.moves, "split")]
    return moves.groupby(EVENT, as_index=False).agg({"shares": "sum", "close": "first"})


def _rows_of(split: Any, count: ShareCount) -> pd.DataFrame:
    rows = count.rows[of_kind(count.rows, "split") & (count.rows["source"] != "")]
    return pd.DataFrame(rows[np.logical_and.reduce([rows[key] == split[key] for key in EVENT])])
