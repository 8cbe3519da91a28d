"""Splits, as the prices and the transactions tell of them, made to count once and on one day."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.booked_rows import changed, rows_like, unit_prices, with_rows
from sansregret.accounts.findings import Findings
from sansregret.accounts.repricing import with_earlier_prices_times, with_splits, without_jumps
from sansregret.accounts.schema import TRADES, of_kind
from sansregret.accounts.share_counts import OPENING, SPLIT, ShareCount
from sansregret.accounts.valuation import NEAR, Valuation
from sansregret.arrays import Floats, Integers
from sansregret.display import show_date
from sansregret.market.splits import whole_ratio

_EVENT = ["owner", "column", "date"]
SMALLEST_VISIBLE = 1.2  # a smaller split cannot be told from a day's move
_LATEST_ROW = np.timedelta64(366, "D")


def reconcile_splits(
    rows: pd.DataFrame, valuation: Valuation, trade_priced: set[int], findings: Findings
) -> tuple[ShareCount, Valuation]:
    """The count of shares, and prices in which each of its splits is no loss and no gain."""
    count = ShareCount(rows, _dated(_listed_splits(valuation), rows, valuation))
    count = _with_rows_on_their_splits(count)
    if of_kind(count.rows, "merger").any():
        count = replace(count, rows=_swaps_as_splits(count.rows))
    while _tells_of_splits(count) and len(unlisted := _unlisted(count, valuation)):
        # An asset's next split depends on this one, so each round takes one of each asset.
        learnt = []
        for told in unlisted.drop_duplicates("column").to_dict("records"):
            close, ratio = _close_and_ratio(count, told, valuation, trade_priced)
            if close is None:
                count, valuation, close = _without_jump(count, told, ratio, valuation, findings)
            if close is not None:
                learnt.append(told | {"close": close, "ratio": ratio})
        count, valuation = _with_new_splits(count, learnt, valuation)
    return _with_suspected_splits(count, valuation, findings)


def told_splits(count: ShareCount) -> pd.DataFrame:
    """Each split that an account's rows tell of: the `shares` added, and those held `before`."""
    told = _events(count.moves[of_kind(count.moves, "split")])
    told = told.drop(columns="close").merge(count.splits)
    before, ratio = count.held(told, OPENING), told["ratio"]
    # A fraction of a share may be paid in cash.
    fit = abs(before * (ratio - 1) - told["shares"]) <= 1 + 0.005 * abs(before) * ratio
    gives_total = np.isclose(before * ratio, told["shares"], rtol=0.005)
    return told.assign(before=before, fit=fit, gives_total=gives_total)


def settle_disagreements(count: ShareCount, valuation: Valuation, findings: Findings) -> ShareCount:
    """Ask where a row adds other shares than the ratio in the prices would."""
    while _tells_of_splits(count) and not (told := told_splits(count))["fit"].all():
        split = told[~told["fit"]].sort_values("date").iloc[0]
        name, own = asset_of(split, valuation), _rows_of(split, count.rows, "split")
        due = split["before"] * (split["ratio"] - 1)
        answer = findings.ask(
            key_of(split, valuation),
            f"By the prices {name} splits {split['ratio']:.4g} for 1, which changes the "
            f"{split['before']:g} shares held by {due:g}. The export changes them by "
            f"{split['shares']:g}. Which is right?",
            {
                "export": "The export's count is right, and the difference counts as transferred.",
                "prices": "The ratio in the prices is right.",
            },
            "prices" if split["gives_total"] else "export",
            own,
            (split["shares"] - due) * highest_price(split, valuation),
        )
        rows = changed(count.rows, own.index, shares=due / len(own), assumed=True)
        if answer == "export":
            rows = with_rows(
                rows, rows_like(own[:1], kind="transfer", shares=split["shares"] - due)
            )
        count = replace(count, rows=rows)
    return count


def jump_for(ratios: Any, moves: Floats, within: float = 0.5) -> int | None:
    """Which of these moves in a price, if any, is the one that a split of that ratio makes."""
    with np.errstate(all="ignore"):
        misfits = np.nan_to_num(abs(np.log(moves * ratios) / np.log(ratios)), nan=np.inf)
    return int(misfits.argmin()) if len(moves) and misfits.min() < within else None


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
        periods, columns = np.nonzero(_is_visible(implied) & (implied > 0) & (implied < np.inf))
        ratios = np.array([simple_ratio(ratio) for ratio in implied[periods, columns]], float)
    dates = valuation.days[periods + 1]
    return pd.DataFrame({"column": columns, "close": periods + 1, "ratio": ratios, "date": dates})


def _dated(splits: pd.DataFrame, rows: pd.DataFrame, valuation: Valuation) -> pd.DataFrame:
    """A split is of its close's day, unless a row since the close before is in new shares."""
    if splits.empty:
        return splits
    before_close = rows["date"] < valuation.days.take(rows["close"], mode="clip")
    before_close &= np.isin(rows["close"], splits["close"]) & of_kind(rows, "split", *TRADES)
    if not before_close.any():
        return splits
    earlier = rows[before_close]
    earlier = earlier.merge(splits[["column", "close", "ratio"]])
    with np.errstate(all="ignore"):
        quotes = valuation.price(earlier["close"], earlier["column"])
        oldness = np.log(unit_prices(earlier, valuation) / quotes) / np.log(earlier["ratio"])
    in_new_shares = of_kind(earlier, "split") | ((oldness < 0.5) & _is_visible(earlier["ratio"]))
    firsts = earlier[in_new_shares].groupby(["column", "close"])["date"].min().rename("first")
    dates = splits.join(firsts, on=["column", "close"])["first"].fillna(splits["date"])
    return splits.assign(date=dates)


def _misdated(count: ShareCount) -> pd.DataFrame:
    """Rows that tell of a listed split, but were `posted` on another day or as another kind."""
    if count.splits.empty or not of_kind(count.rows, "split", "merger", "transfer").any():
        return count.splits[:0]
    moves = count.moves[of_kind(count.moves, "split", "merger", "transfer")]
    groups = moves.groupby([*_EVENT, "kind"], as_index=False, observed=True)
    events = groups.agg({"shares": "sum", "close": "first"})
    pairs = events.rename(columns={"date": "posted", "close": "posted_close"}).merge(count.splits)
    pairs = pairs.assign(gap=abs(pairs["posted"] - pairs["date"])).sort_values("gap")
    called_split = pairs["kind"] == "split"
    near = (pairs["gap"] <= NEAR) | (pairs["posted_close"] == pairs["close"])
    early = pairs["shares"] * (pairs["posted"] < pairs["date"])
    due, due_by_export = (
        (counted.held(pairs, OPENING) - early) * (pairs["ratio"] - 1)
        for counted in (count, replace(count, splits=count.splits[:0]))
    )
    # The export's own count serves too, since an earlier split may turn out to be a spin-off.
    fits = _adds(pairs["shares"], due) | (called_split & _adds(pairs["shares"], due_by_export))
    untold = index_of(pairs).isin(index_of(count.untold))
    fits &= untold & (pairs["gap"] <= _LATEST_ROW)
    # One split can come in several rows, on different days.
    lacking = due - (count.held(pairs, SPLIT) - count.held(pairs, OPENING))
    completes = abs(lacking - pairs["shares"]) < abs(lacking)
    near &= untold | completes | (pairs["gap"] == pd.Timedelta(0))
    pairs = pairs[(called_split & (near | fits)) | (near & fits)]
    pairs = pairs.drop_duplicates(["owner", "column", "posted", "kind"])
    pairs = pairs[(pairs["kind"] != "split") | (pairs["posted"] != pairs["date"])]
    # One match changes the shares that an asset's next split finds.
    return pd.DataFrame(pairs.drop_duplicates(["owner", "column"]))


def _adds(shares: Any, due: Any) -> Any:
    """Whether these are the shares that are due, less any fraction that was paid in cash."""
    rounded = 0.005 * abs(due)
    return (due - shares > -rounded) & (due - shares < np.minimum(1, abs(due) / 2) + rounded)


def _with_rows_on_their_splits(count: ShareCount) -> ShareCount:
    while len(matches := _misdated(count)):
        count = replace(count, rows=_redated(count.rows, matches))
    return count


def _redated(rows: pd.DataFrame, splits: pd.DataFrame) -> pd.DataFrame:
    """The rows of each `kind` that were `posted` for a split become that split's."""
    own = rows.loc[rows["shares"] != 0, [*_EVENT, "kind"]].rename(columns={"date": "posted"})
    own = own.reset_index(names="label").merge(splits)
    cells = {key: own[key].to_numpy() for key in ("date", "close")}
    return changed(rows, own["label"].to_numpy(), kind="split", **cells)


def _swaps_as_splits(rows: pd.DataFrame) -> pd.DataFrame:
    """A merger of an asset into another number of its own shares is a split."""
    mergers = rows.loc[of_kind(rows, "merger") & (rows["shares"] != 0), [*_EVENT, "shares"]]
    shares = mergers.groupby(_EVENT)["shares"].transform
    swapped = (shares("min") < 0) & (shares("max") > 0) & (abs(shares("sum")) > 1e-6)
    return changed(rows, mergers.index[swapped], kind="split")


def _unlisted(count: ShareCount, valuation: Valuation) -> pd.DataFrame:
    """The splits that rows tell of, within the prices' span, and the prices do not."""
    told = _events(count.moves[of_kind(count.moves, "split")])
    told = told[told["close"].between(1, valuation.market.n_periods) & (abs(told["shares"]) > 1e-9)]
    listed = index_of(told, _EVENT[1:]).isin(index_of(count.splits, _EVENT[1:]))
    return told[~listed].sort_values("date")


def _close_and_ratio(
    count: ShareCount, told: Any, valuation: Valuation, trade_priced: set[int]
) -> tuple[int | None, float]:
    """A split's ratio comes from its row, and its close from the jump in the price, if any."""
    column = int(told["column"])
    closes = _closes_near(told, valuation)
    days = pd.DataFrame({"owner": told["owner"], "column": column, "date": valuation.days[closes]})
    befores = count.held(days, OPENING) - told["shares"] * (days["date"] > told["date"]).to_numpy()
    with np.errstate(all="ignore"):
        ratios = np.where(befores > 0, 1 + told["shares"] / befores, np.nan)
        moves = valuation.quotes[closes, column] / valuation.quotes[closes - 1, column]
    k = int(np.searchsorted(closes, told["close"]))
    ratio, market = ratios[k], valuation.market
    if market.splits is not None:
        moves *= market.splits[closes, column]
    unseen = column in trade_priced or not market.tradable[closes, column].any()
    if not (ratio > 0 and (unseen or not _is_visible(ratio))):
        jump = jump_for(ratios, moves) if jump_for(ratio, moves[[k]]) is None else k
        if jump is None and not unseen:
            # The export may lack the shares that were split, so that only the price tells.
            ratios = np.array([whole_ratio(move) for move in moves], float)
            jump = jump_for(np.where((ratios - 1) * told["shares"] > 0, ratios, np.nan), moves)
        if jump is None:
            return None, ratio
        k, ratio = jump, ratios[jump]
        whole = whole_ratio(moves[k])
        if whole and abs(whole - ratio) * befores[k] < 1:  # a fraction was paid in cash
            ratio = whole
    return int(closes[k]), ratio


def _without_jump(
    count: ShareCount, told: Any, ratio: float, valuation: Valuation, findings: Findings
) -> tuple[ShareCount, Valuation, int | None]:
    """Ask about a split that the prices do not show. Returns its close if it stays one."""
    rows, column, close = count.rows, int(told["column"]), int(told["close"])
    own, name = _rows_of(told, rows, "split"), asset_of(told, valuation)
    choices = {
        "export": "The export's count is right, and the shares count as transferred.",
        "prices": "There was no split, and the row changes nothing.",
    }
    proposal, case = "export", "but the export shows none that could have split"
    if ratio > 0:
        case = (
            f"as in {ratio:.4g} for 1, but its price in {valuation.market.name} makes no such jump"
        )
        case += ". The prices may be adjusted for splits"
        choices["adjusted"] = (
            "The prices are adjusted for this split, so earlier ones are restored."
        )
        trades = rows[of_kind(rows, *TRADES) & (rows["column"] == column) & (rows["close"] < close)]
        with np.errstate(all="ignore"):
            levels = unit_prices(trades, valuation) / valuation.price(trades["close"], column)
            if not (np.log(levels[-1:]) / np.log(ratio) < 0.5).any():
                proposal = "adjusted"
    answer = findings.ask(
        key_of(told, valuation),
        f"A split changes the shares of {name} by {told['shares']:g}, {case}. What happened?",
        choices,
        proposal,
        own,
        told["shares"] * highest_price(told, valuation),
    )
    if answer == "adjusted":
        market = with_earlier_prices_times(valuation.market, column, close, ratio)
        return count, replace(valuation, market=market), close
    shares = own["shares"] if answer == "export" else 0.0
    rows = changed(rows, own.index, kind="transfer", shares=shares, assumed=True)
    return replace(count, rows=rows), valuation, None


def _with_new_splits(
    count: ShareCount, learnt: list[dict[Any, Any]], valuation: Valuation
) -> tuple[ShareCount, Valuation]:
    """Each has a `column`, a `close` and a `ratio`, and the `owner` and `date` of its row."""
    if not learnt:
        return count, valuation
    new = (
        pd.DataFrame(learnt)
        .rename(columns={"date": "posted"})
        .drop(columns="shares", errors="ignore")
    )
    market = with_splits(valuation.market, new["column"], new["close"], new["ratio"])
    valuation = replace(valuation, market=market)
    new = _dated(new.assign(kind="split", date=valuation.days[new["close"]]), count.rows, valuation)
    splits = pd.concat([count.splits, new[list(count.splits)]], ignore_index=True)
    # Another account may tell of it on another day.
    return _with_rows_on_their_splits(ShareCount(_redated(count.rows, new), splits)), valuation


def _with_suspected_splits(
    count: ShareCount, valuation: Valuation, findings: Findings
) -> tuple[ShareCount, Valuation]:
    """Ask about a held asset whose price jumps as at a split, of which nobody tells."""
    for jump in valuation.market.jumps:
        if jump.cause != "split" or not jump.asks:
            continue
        column, ratio = valuation.market.assets.index(jump.asset), jump.ratio
        split = pd.DataFrame({"owner": count.rows["owner"].unique()})
        split = split.assign(column=column, close=jump.close, date=valuation.days[jump.close])
        if not (held := abs(count.held(split, OPENING)).sum()) > 1e-6:
            continue
        own = count.rows[(count.rows["column"] == column) & (count.rows["shares"] != 0)]
        left = own["shares"].sum()
        # The export's counts stand, unless they make sense only with the split.
        needed = (left < -1e-6 and ratio > 1) or abs(left + held * (ratio - 1)) < min(1, held / 100)
        answer = findings.ask(
            key_of(split.iloc[0], valuation),
            f"{jump.asset} moves by {jump.relative - 1:+.0%} on {show_date(jump.when)}, while it "
            "is held. That looks like a split, but neither the prices nor the export list one.",
            {"split": f"It split {ratio:.4g} for 1.", "real": "The price really moved so."},
            "split" if needed else "real",
            own[:1],
            held * (ratio - 1) * highest_price(split.iloc[0], valuation),
        )
        if answer == "split":
            learnt = split.assign(ratio=ratio)[:1].to_dict("records")
            count, valuation = _with_new_splits(count, learnt, valuation)
        else:
            market = without_jumps(valuation.market, [column], [jump.close])
            valuation = replace(valuation, market=market)
    return count, valuation


def _tells_of_splits(count: ShareCount) -> bool:
    return bool(of_kind(count.rows, "split").any())


def _events(moves: pd.DataFrame) -> pd.DataFrame:
    """The net `shares` of each account, asset and day."""
    return moves.groupby(_EVENT, as_index=False).agg({"shares": "sum", "close": "first"})


def index_of(table: pd.DataFrame, keys: list[str] = _EVENT) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(table[keys])


def _rows_of(event: Any, rows: pd.DataFrame, kind: str) -> pd.DataFrame:
    own = (rows["column"] == event["column"]) & (rows["owner"] == event["owner"])
    return pd.DataFrame(rows[own & (rows["date"] == event["date"]) & of_kind(rows, kind)])


def _closes_near(event: Any, valuation: Valuation) -> Integers:
    """The closes, but the first, at which the prices may show an event."""
    day, close = event["date"].to_datetime64(), int(event["close"])
    first, last = np.searchsorted(valuation.days, np.array([day - NEAR, day + NEAR]))
    return np.arange(max(min(first, close), 1), min(max(last, close) + 1, len(valuation.days)))


def asset_of(event: Any, valuation: Valuation) -> str:
    return valuation.market.assets[int(event["column"])]


def key_of(event: Any, valuation: Valuation) -> str:
    return f"split of {asset_of(event, valuation)} on {show_date(event['date'])}"


def highest_price(event: Any, valuation: Valuation) -> float:
    """From the event on. NaN if there is none."""
    return float(np.fmax.reduce(valuation.quotes[int(event["close"]) :, int(event["column"])]))


def _is_visible(ratios: Any) -> Any:
    return (ratios > SMALLEST_VISIBLE) | (ratios < 1 / SMALLEST_VISIBLE)


def simple_ratio(ratio: float) -> Fraction:
    """The nearest ratio of the kind that companies choose, such as 3 for 2 or 1 for 15."""
    return (
        Fraction(ratio).limit_denominator(20) if ratio > 1 else 1 / simple_ratio(1 / ratio + 1e-12)
    )
