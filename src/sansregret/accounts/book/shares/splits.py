"""Splits, as the prices, the transactions and the positions tell of them, made to count once.

`reconcile_splits` joins the prices' splits with the export's, `without_spin_offs` drops those that
added no shares, and `settle_disagreements` asks about the rest. `with_splits_of_positions` does
the same for an account without transactions.
"""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import (
    changed,
    rows_like,
    stated_prices,
    unit_prices,
    with_rows,
)
from sansregret.accounts.book.shares.counting import HOLDING, OPENING, SPLIT, ShareCount, rounding
from sansregret.accounts.findings import Findings
from sansregret.accounts.schema import TRADES, of_kind, place
from sansregret.accounts.valuing.repricing import (
    with_earlier_prices_times,
    with_splits,
    without_jumps,
)
from sansregret.accounts.valuing.securities import with_exports_name
from sansregret.accounts.valuing.valuation import NEAR, Valuation
from sansregret.arrays import Floats, Integers, Mask
from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.splits import whole_ratio

_EVENT = [*HOLDING, "date"]
_SMALLEST_VISIBLE = 1.2  # a smaller split cannot be told from a day's move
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


def without_spin_offs(
    count: ShareCount,
    opened: Callable[[ShareCount], ShareCount],
    valuation: Valuation,
    findings: Findings,
) -> ShareCount:
    """Keep the splits that only the prices list from multiplying shares, where none came.

    Price files pass a spin-off off as a split of its parent.
    `opened` adds to a count what the account held before its export begins.
    """
    if count.splits.empty or count.untold.empty:
        return count
    received, suspects = _spun_off(count.rows), []
    contradicted, rows = _contradicted(count, valuation), count.rows
    may_omit = set(rows["owner"][_may_omit_splits(rows) | rows["cashless"]].unique())
    for split in count.untold.to_dict("records"):
        doubtful = contradicted.get((split["owner"], split["column"])) == split["date"]
        # A broker's full history would list a dividend in shares.
        unlisted = 1 < split["ratio"] < _SMALLEST_VISIBLE and split["owner"] not in may_omit
        doubtful = doubtful or unlisted or _is_odd(split["ratio"])
        if doubtful or (len(received) and len(_received_near(received, split))):
            suspects.append(split | {"doubtful": doubtful})
    if not suspects:
        return count
    trial, splits = opened(_with_none_added(count, suspects)), pd.DataFrame(suspects)
    midway = _index_of(splits, HOLDING).isin(_index_of(trial.moves.query("opening"), HOLDING))
    splits = splits.assign(before=trial.held(splits, OPENING), midway=midway)
    none_came = []
    for split in splits[abs(splits["before"]) > 1e-6].to_dict("records"):
        near = _received_near(received, split)
        if len(near) and _accounts_for_the_fall(near, split, valuation):
            findings.notes.append(
                f"The prices give the spin-off from {_asset_of(split, valuation)} on "
                f"{show_date(split['date'])} as a split. The export's share counts stand."
            )
            rows = changed(rows, near.index, parent=split["column"])
            none_came.append(split)
        elif (split["doubtful"] or split["midway"]) and not _did_split(
            rows, split, valuation, findings
        ):
            none_came.append(split)
    return _with_none_added(replace(count, rows=rows), none_came)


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
        own = _rows_of(split, count.rows, "split")
        name = with_exports_name(_asset_of(split, valuation), own)
        due = split["before"] * (split["ratio"] - 1)
        answer = findings.ask(
            _key_of(split, valuation),
            f"By the prices {name} splits {split['ratio']:.4g} for 1, which changes the "
            f"{split['before']:g} shares held by {due:g}. The export changes them by "
            f"{split['shares']:g}. Which is right?",
            {
                "export": "The export's count is right, and the difference counts as transferred.",
                "prices": "The ratio in the prices is right.",
            },
            "prices" if split["gives_total"] else "export",
            own,
            (split["shares"] - due) * _highest_price(split, valuation),
        )
        rows = changed(count.rows, own.index, shares=due / len(own), assumed=True)
        if answer == "export":
            rows = with_rows(
                rows, rows_like(own[:1], kind="transfer", shares=split["shares"] - due)
            )
        count = replace(count, rows=rows)
    return count


def with_splits_of_positions(
    market: Market,
    closes: Integers,
    shares: Floats,
    firsts: pd.DataFrame,
    findings: Findings,
    *,
    asks: bool,
) -> Market:
    """A jump in price that the count of shares makes up for is a split, or else a bold purchase.

    `closes`, `shares` and `firsts` have each statement's close, share counts and first row.
    It `asks` unless the positions price themselves, and so had no way to list a split.
    """
    if market.splits is not None or market.adjusted or not shares.any():
        return market
    counts, exact = _count_ratios(shares)
    mended = []
    for k, column in np.argwhere(exact | (counts > 1.9) | (counts < 1 / 1.9)):
        moves, count = market.relatives[closes[k] : closes[k + 1], column], counts[k, column]
        jump = _jump_for(count, moves, within=1 / 3 if exact[k, column] else 1 / 5)
        if jump is None:
            continue
        whole = round(count) if count > 1 else 1 / round(1 / count)
        ratio, day = count if exact[k, column] else whole, show_date(market.index[closes[k + 1]])
        change = (
            f"On {day} {_count_in_words(market, shares, k, column)} while its price moves the "
            f"other way, as in a split of {ratio:.3g} for 1"
        )
        if asks:
            key = f"split of {market.assets[column]} on {day}"
            text = f"{change}, which {market.name} does not list. Was it one?"
            choices = {
                "split": "It was a split.",
                "real": "The price really moved, and shares were traded.",
            }
            if findings.ask(key, text, choices, "split", firsts.iloc[[k + 1]]) == "real":
                continue
        else:
            findings.notes.append(f"{change}. It counts as one.")
        mended.append((closes[k] + jump, column, ratio))
    if not mended:
        return market
    relatives = market.relatives.copy()
    for period, column, ratio in mended:
        relatives[period, column] *= ratio
        market = without_jumps(market, [column], [period + 1])
    return replace(market, relatives=relatives)


def refuse_splits_in_closes(
    valuation: Valuation, closes: Integers, shares: Floats, firsts: pd.DataFrame
) -> None:
    """A close beside an adjusted one may be divided by later splits, as Yahoo's is."""
    market, quotes = valuation.market, valuation.quotes[closes]
    if not market.adjusted or market.splits is not None:
        return
    counts, exact = _count_ratios(shares)
    for k, column in np.argwhere(exact):
        if _jump_for(counts[k, column], quotes[[k + 1], column] / quotes[k, column]) is not None:
            continue
        raise InputError(
            f"{place(firsts.iloc[k + 1])}: {_count_in_words(market, shares, k, column)}, as in a "
            f"split, and the closes in {market.name} may be adjusted for splits. Add a column of "
            "splits to the prices, with 1 throughout if there was none, or give values with "
            '`units="values"`.'
        )


def refuse_splits_after_prices(
    gaps: pd.DataFrame, rows: pd.DataFrame, valuation: Valuation
) -> None:
    """Shares that the trades do not explain may come from a split after the prices end.

    A broker's full export would list that split, and a position's own price would show it.
    """
    if gaps.empty or not _may_omit_splits(rows).any():
        return
    late = gaps[gaps["date"] > valuation.days[-1] + NEAR]
    prices = late["price"].fillna(late["value"] / late["stated"])
    moves = (
        stated_prices(late.assign(price=prices), valuation) / valuation.quotes[-1, late["column"]]
    )
    if (unseen := np.isnan(moves) | _is_visible(moves)).any():
        row, market = late[unseen].iloc[0], valuation.market
        raise InputError(
            f"{place(row)}: the trades do not explain the shares of {row['asset']}, which may have "
            f"split after {market.name} ends on {show_date(market.index[-1])}. Give prices up to "
            f"{show_date(row['date'])}. To stop the audit sooner, give `end`."
        )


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
        ratios = np.array([_simple_ratio(ratio) for ratio in implied[periods, columns]], float)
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
    untold = _index_of(pairs).isin(_index_of(count.untold))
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
    listed = _index_of(told, _EVENT[1:]).isin(_index_of(count.splits, _EVENT[1:]))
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
        jump = _jump_for(ratios, moves) if _jump_for(ratio, moves[[k]]) is None else k
        if jump is None and not unseen:
            # The export may lack the shares that were split, so that only the price tells.
            ratios = np.array([whole_ratio(move) for move in moves], float)
            jump = _jump_for(np.where((ratios - 1) * told["shares"] > 0, ratios, np.nan), moves)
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
    own = _rows_of(told, rows, "split")
    name = with_exports_name(_asset_of(told, valuation), own)
    choices = {
        "export": "The export's count is right, and the shares count as transferred.",
        "prices": "There was no split, and the row changes nothing.",
    }
    proposal, case = "export", "but the export shows none that could have split"
    if ratio > 0:
        case = (
            f"as in {ratio:.4g} for 1, but its price in {valuation.market.name} makes no such "
            "jump. The prices may be adjusted for splits"
        )
        choices["adjusted"] = (
            "The prices are adjusted for this split, so earlier ones are restored."
        )
        trades = rows[of_kind(rows, *TRADES) & (rows["column"] == column) & (rows["close"] < close)]
        with np.errstate(all="ignore"):
            levels = unit_prices(trades, valuation) / valuation.price(trades["close"], column)
            if not (np.log(levels[-1:]) / np.log(ratio) < 0.5).any():
                proposal = "adjusted"
    answer = findings.ask(
        _key_of(told, valuation),
        f"A split changes the shares of {name} by {told['shares']:g}, {case}. What happened?",
        choices,
        proposal,
        own,
        told["shares"] * _highest_price(told, valuation),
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
    new = pd.DataFrame(learnt, columns=[*_EVENT, "close", "ratio"])
    new = new.rename(columns={"date": "posted"})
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
            _key_of(split.iloc[0], valuation),
            f"{with_exports_name(jump.asset, own)} moves by {jump.relative - 1:+.0%} on "
            f"{show_date(jump.when)}, while it is held. That looks like a split, but "
            "neither the prices nor the export list one.",
            {"split": f"It split {ratio:.4g} for 1.", "real": "The price really moved so."},
            "split" if needed else "real",
            own[:1],
            held * (ratio - 1) * _highest_price(split.iloc[0], valuation),
        )
        if answer == "split":
            learnt = split.assign(ratio=ratio)[:1].to_dict("records")
            count, valuation = _with_new_splits(count, learnt, valuation)
        else:
            market = without_jumps(valuation.market, [column], [jump.close])
            valuation = replace(valuation, market=market)
    return count, valuation


def _with_none_added(count: ShareCount, splits: list[dict[Any, Any]]) -> ShareCount:
    """A split's row that adds no shares keeps its ratio from multiplying them."""
    rows, owners = count.rows, [split["owner"] for split in splits]
    cashless = np.isin(owners, rows["owner"][rows["cashless"]].unique())
    added = rows_like(pd.DataFrame(splits), kind="split", cashless=cashless)
    return replace(count, rows=with_rows(rows, added))


def _received_near(received: pd.DataFrame, split: Any) -> pd.DataFrame:
    own = (received["owner"] == split["owner"]) & (split["ratio"] > 1)
    return pd.DataFrame(received[own & (abs(received["date"] - split["date"]) <= NEAR)])


def _spun_off(rows: pd.DataFrame) -> pd.DataFrame:
    """The shares that came in, or the cash for their fraction, while none left."""
    mergers = rows[of_kind(rows, "merger")]
    left = _index_of(mergers[mergers["shares"] < 0], ["owner", "date"])
    return mergers[~_index_of(mergers, ["owner", "date"]).isin(left)]


def _accounts_for_the_fall(received: pd.DataFrame, split: Any, valuation: Valuation) -> bool:
    """Whether what came is worth the shares that a split would have added, but for a fraction."""
    lost = split["before"] * (split["ratio"] - 1) * valuation.price(split["close"], split["column"])
    closes = np.maximum(received["close"], split["close"])
    prices = valuation.price(closes, received["column"]) * (received["column"] >= 0)
    came = (received["shares"] * prices + received["amount"]).sum()
    return bool(-0.3 * lost <= lost - came <= 0.3 * lost + prices.max())


def _contradicted(count: ShareCount, valuation: Valuation) -> dict[Any, Any]:
    """For each holding that the export closes without the prices' splits, its last one's day."""
    left = count.moves.groupby(HOLDING)["shares"].sum()
    ends = left.reset_index().assign(date=pd.Timestamp.max.normalize())
    slack = rounding(valuation.quotes[-1, ends["column"]])
    closed = left.index[(abs(left.to_numpy()) < slack) & (abs(count.held(ends)) > slack)]
    days = count.untold.groupby(HOLDING)["date"].max()
    return dict(days[days.index.isin(closed)].items())


def _did_split(rows: pd.DataFrame, split: Any, valuation: Valuation, findings: Findings) -> bool:
    added = split["before"] * (split["ratio"] - 1)
    own = rows[(rows["column"] == split["column"]) & (rows["owner"] == split["owner"])][:1]
    name = with_exports_name(_asset_of(split, valuation), own)
    answer = findings.ask(
        _key_of(split, valuation),
        f"By the prices {name} splits {split['ratio']:.4g} for 1 on "
        f"{show_date(split['date'])}, but the export shows no such change in your "
        f"{split['before']:g} shares. Price files often give a spin-off as a split. Did it split?",
        {
            "export": "No: the export's share counts are right.",
            "prices": f"Yes: the shares changed by {added:g}.",
        },
        "export",
        own,
        added * _highest_price(split, valuation),
    )
    return answer == "prices"


def _is_odd(ratio: float) -> bool:
    """Whether no company would choose it for a split, or for a dividend in shares."""
    in_percent = 1 < ratio < _SMALLEST_VISIBLE and np.isclose(200 * ratio, round(200 * ratio))
    return ratio > 1 and not in_percent and abs(_simple_ratio(ratio) / ratio - 1) > 1e-4


def _count_ratios(shares: Floats) -> tuple[Floats, Mask]:
    """Each count over the one before, and whether that is a split's exact ratio."""
    both = (shares[1:] > 0) & (shares[:-1] > 0)
    counts = np.divide(shares[1:], shares[:-1], out=np.ones(both.shape), where=both)
    factors = np.maximum(counts, 1 / counts)
    whole = (abs(factors.round() / factors - 1) < 0.005) & (factors > 1.5)
    return counts, whole | (abs(factors - 1.5) < 0.005)


def _count_in_words(market: Market, shares: Floats, k: int, column: int) -> str:
    before, after = shares[k : k + 2, column]
    return f"the shares of {market.assets[column]} go from {before:,.6g} to {after:,.6g}"


def _jump_for(ratios: Any, moves: Floats, within: float = 0.5) -> int | None:
    """Which of these moves in a price, if any, is the one that a split of that ratio makes."""
    with np.errstate(all="ignore"):
        misfits = np.nan_to_num(abs(np.log(moves * ratios) / np.log(ratios)), nan=np.inf)
    return int(misfits.argmin()) if len(moves) and misfits.min() < within else None


def _may_omit_splits(rows: pd.DataFrame) -> Mask:
    """A list of trades, or one that was typed, need not tell of a split."""
    return np.asarray(rows["trades_alone"] | (rows["broker"] == "plain"))


def _tells_of_splits(count: ShareCount) -> bool:
    return bool(of_kind(count.rows, "split").any())


def _events(moves: pd.DataFrame) -> pd.DataFrame:
    """The net `shares` of each account, asset and day."""
    return moves.groupby(_EVENT, as_index=False).agg({"shares": "sum", "close": "first"})


def _index_of(table: pd.DataFrame, keys: list[str] = _EVENT) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(table[keys])


def _rows_of(event: Any, rows: pd.DataFrame, kind: str) -> pd.DataFrame:
    own = (rows["column"] == event["column"]) & (rows["owner"] == event["owner"])
    return pd.DataFrame(rows[own & (rows["date"] == event["date"]) & of_kind(rows, kind)])


def _closes_near(event: Any, valuation: Valuation) -> Integers:
    """The closes, but the first, at which the prices may show an event."""
    day, close = event["date"].to_datetime64(), int(event["close"])
    first, last = np.searchsorted(valuation.days, np.array([day - NEAR, day + NEAR]))
    return np.arange(max(min(first, close), 1), min(max(last, close) + 1, len(valuation.days)))


def _asset_of(event: Any, valuation: Valuation) -> str:
    return valuation.market.assets[int(event["column"])]


def _key_of(event: Any, valuation: Valuation) -> str:
    return f"split of {_asset_of(event, valuation)} on {show_date(event['date'])}"


def _highest_price(event: Any, valuation: Valuation) -> float:
    """From the event on. NaN if there is none."""
    return float(np.fmax.reduce(valuation.quotes[int(event["close"]) :, int(event["column"])]))


def _is_visible(ratios: Any) -> Any:
    return (ratios > _SMALLEST_VISIBLE) | (ratios < 1 / _SMALLEST_VISIBLE)


def _simple_ratio(ratio: float) -> Fraction:
    """The nearest ratio of the kind that companies choose, such as 3 for 2 or 1 for 15."""
    return (
        Fraction(ratio).limit_denominator(20) if ratio > 1 else 1 / _simple_ratio(1 / ratio + 1e-12)
    )
