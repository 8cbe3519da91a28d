"""What an account held before its export begins, and the shares that it sold short."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from sansregret.accounts.book.rows import are_among, in_money, rows_like
from sansregret.accounts.book.shares.counting import EVENT, HOLDING, OPENING, SPLIT, ShareCount
from sansregret.accounts.book.shares.splits import told_splits
from sansregret.accounts.book.shares.unearned_dividends import (
    shares_beyond_the_book,
    unearned_dividends,
)
from sansregret.accounts.findings import Findings
from sansregret.accounts.schema import of_kind
from sansregret.accounts.valuing.securities import familiar_names
from sansregret.accounts.valuing.valuation import NEAR, Valuation
from sansregret.display import show_shares, show_some

MIDWAY = "begins in the middle"
_LOWEST_YIELD = 0.02  # so a dividend of 200 can hide a holding of 10,000
_COIN = re.compile(r"\w+-(USD[CT]?|EUR|GBP)")
_OPENING = (
    "The export begins in the middle. The fewest shares that make it consistent count as paid in "
    "at its start, and so does a dividend of shares that it never shows."
)
_SHORT = "The shares were sold short, and are booked as they stand."


def with_opening_shares(count: ShareCount, lacking: pd.DataFrame) -> ShareCount:
    """Add what each `owner` began with, given as the `shares` that are lacking on some `date`."""
    if lacking.empty:
        return count
    rows, valuation = count.rows, count.valuation
    dates = pd.concat([rows[["owner", "date"]], lacking[["owner", "date"]]])
    opening = lacking.assign(date=lacking["owner"].map(dates.groupby("owner")["date"].min()))
    shares = lacking["shares"] / count.growth(lacking) * count.growth(opening, OPENING)
    closes = np.where(
        opening["date"] <= rows["date"].min(), 0, valuation.closes_on_or_after(opening["date"])
    )
    # Shares that have no price yet are paid in when they get one.
    firsts = valuation.first_priced[opening["column"]].clip(max=valuation.market.n_periods)
    opening = opening.assign(close=np.maximum(closes, firsts))
    return count.adding(rows_like(opening, kind="transfer", shares=shares, opening=True))


def settle_shortfalls(count: ShareCount, stated: pd.DataFrame, findings: Findings) -> ShareCount:
    """Ask about shares that leave, split or pay a dividend though they were never bought."""
    count, valuation = _with_earlier_shorts(count, findings), count.valuation
    short = _shortfalls(count)
    earning = shares_beyond_the_book(count, stated["owner"])
    unseen = pd.concat([_split_but_unseen(count), _moved_but_unseen(count), earning])
    unearned = unearned_dividends(count, [*short["column"], *earning["column"]], stated["owner"])
    short = short[~are_among(short, stated[stated["shares"] < 0], HOLDING)]  # as the broker states
    if short.empty and unseen.empty and unearned.empty:
        return count
    midway = short["stays"].any() or len(unseen) or len(unearned) or count.rows["opening"].any()
    was_held = short["stays"] | short["column"].isin(unseen["column"])
    if midway or MIDWAY in findings.doubts.answers:
        # Then a later purchase of more shares is no sign of a cover.
        was_held |= ~short["exactly"] & ~short["brief"]
    lacking, covered = _largest(pd.concat([short[was_held], unseen]), count), short[~was_held]
    if (len(lacking) or len(unearned)) and _begins_midway(lacking, unearned, valuation, findings):
        count = with_opening_shares(count, lacking)
        unearned = unearned[~unearned["column"].isin(lacking["column"])]
        paid_in = {"kind": "deposit", "fee": 0.0, "tax": 0.0, "assumed": True, "opening": True}
        count = count.changing(unearned.index, **paid_in)
    if len(covered):
        of_coins = all(map(_COIN.fullmatch, covered["asset"]))  # which come from wallets unlisted
        answer = findings.ask(
            "short sales",
            f"{_listed(covered, valuation)} left the account before being bought, and later rows "
            "make up for that. Was it a short sale?",
            {"short": _SHORT, "opening": "The shares were held before the export begins."},
            "opening" if of_coins or (midway and not covered["brief"].any()) else "short",
            covered,
            _worth(covered, valuation),
        )
        if answer == "opening":
            count = with_opening_shares(count, covered)
    return count


def _with_earlier_shorts(count: ShareCount, findings: Findings) -> ShareCount:
    """A cover that finds no short to close would leave shares that the account does not have."""
    covers = count.rows[count.rows["borrowed"] & (count.rows["shares"] > 0)]
    if covers.empty:
        return count
    # The shares may be held long beside a short, or have been sold short by a plain sale.
    declared = count.rows["borrowed"] | (of_kind(count.rows, "split") & (count.rows["shares"] < 0))
    shorted = replace(count, rows=count.rows[declared]).held(covers)
    that_day = covers.groupby(EVENT)["shares"].transform("sum").to_numpy()
    excess = np.min([shorted, count.held(covers), count.held(covers, SPLIT) + that_day], axis=0)
    lacking = covers.assign(shares=excess)[excess > count.rounding[covers["column"]]]
    if lacking.empty:
        return count
    lacking, valuation = _largest(lacking, count), count.valuation
    answer = findings.ask(
        "shorts covered but never sold",
        f"The export covers {_listed(lacking, valuation)} that it never sold short. Does it begin "
        "in the middle? If so, it is best to export from the account's first day.",
        {
            "opening": "They were sold short before the export begins, and the account starts "
            "with that debt.",
            "new": "The rows are plain purchases, whatever they say.",
        },
        "opening",
        lacking,
        _worth(lacking, valuation),
    )
    if answer != "opening":
        return count
    return with_opening_shares(count, lacking.assign(shares=-lacking["shares"]))


def _is_declared_short(moves: pd.DataFrame, rows: pd.DataFrame) -> bool:
    """Whether a holding stays within the shares that the export calls sold short, or covered."""
    declared = moves[rows["borrowed"][moves.index]]
    if declared.empty:
        return False
    shares = declared["shares"] / declared["growth"]
    most = max(shares.clip(lower=0).sum(), -shares.clip(upper=0).sum())
    most -= moves["shares"][of_kind(moves, "split")].clip(upper=0).sum()
    return bool(-moves["first_shares"].min() <= 1.001 * most)


def _shortfalls(count: ShareCount) -> pd.DataFrame:
    """The row at which each holding is furthest below 0, with the `shares` that it lacks."""
    moves = count.moves
    held, slack = count.held(moves), count.rounding_at(moves)
    if not (held < -slack).any():
        return count.rows[:0].assign(stays=False, exactly=False, brief=False)
    moves = moves.assign(held=held, below=held < -slack, empty=abs(held) <= slack)
    moves = moves[moves["column"].isin(moves["column"][moves["below"]])].sort_values("date")
    moves = moves.assign(growth=count.growth(moves))
    moves = moves.assign(first_shares=moves["held"] / moves["growth"])
    found = {}
    for _, own in moves.groupby(HOLDING):
        if own["below"].any() and not _is_declared_short(own, count.rows):
            after = own[own["date"] > own["date"][own["below"]].max()]
            brief = after["date"].min() - own["date"][own["below"]].min() <= NEAR
            lowest = own.sort_values(["first_shares", "shares"]).index[0]
            found[lowest] = (-own["held"][lowest], after.empty, after["empty"][:1].any(), brief)
    types = {"shares": float, "stays": bool, "exactly": bool, "brief": bool}
    facts = pd.DataFrame(list(found.values()), list(found), list(types)).astype(types)
    return count.rows.loc[list(found)].drop(columns="shares").join(facts)


def _split_but_unseen(count: ShareCount) -> pd.DataFrame:
    """A split that adds more than it should shows that more shares were held."""
    if not of_kind(count.rows, "split").any() or (told := told_splits(count))["fit"].all():
        return count.rows[:0]
    implied = told["shares"] / (told["ratio"] - 1)
    # After a reverse split of whole shares, the fraction was paid in cash.
    whole = (told["ratio"] < 1) & (told["shares"] % 1 == 0)
    implied = implied.mask(whole, np.floor(implied * told["ratio"] + 1e-9) - told["shares"])
    told = told.assign(lacking=implied - told["before"])
    told = told[~told["fit"] & ~told["gives_total"] & (told["lacking"] > 0)]
    splits = count.rows[of_kind(count.rows, "split")].drop_duplicates(EVENT)
    rows = splits.merge(told[[*EVENT, "lacking"]])
    return rows.assign(shares=rows["lacking"])


def _moved_but_unseen(count: ShareCount) -> pd.DataFrame:
    """Several holdings that leave and come back on one day, as at a change of broker, were held."""
    moves = count.moves[of_kind(count.moves, "transfer")]
    comes_back = abs(moves.groupby(EVENT)["shares"].transform("sum")) < 1e-9
    out = moves[(moves["shares"] < 0) & comes_back]
    if out.empty:
        return count.rows[:0]
    out = out.assign(held=np.maximum(count.held(out, OPENING), count.held(out))).query("held > 0")
    out = out[out.groupby(["owner", "date"])["column"].transform("nunique") > 1]
    lacking = -out["shares"] - out["held"]
    unseen = lacking > count.rounding[out["column"]]
    return count.rows.loc[out.index[unseen]].assign(shares=lacking[unseen])


def _largest(lacking: pd.DataFrame, count: ShareCount) -> pd.DataFrame:
    first_shares = (lacking["shares"] / count.growth(lacking)).to_numpy()
    return lacking.iloc[np.argsort(-first_shares)].drop_duplicates(HOLDING)


def _begins_midway(
    lacking: pd.DataFrame, unearned: pd.DataFrame, valuation: Valuation, findings: Findings
) -> bool:
    cases, choices = [], {"opening": _OPENING}
    if len(lacking):
        cases.append(
            f"The export sells, moves, splits or earns dividends on {_listed(lacking, valuation)} "
            "that it never bought."
        )
        choices["short"] = _SHORT
    if (lacking["close"] >= len(valuation.days)).any():
        cases.append("If they come from a split after the prices end, add later prices.")
    if len(unearned):
        payers = show_some(dict.fromkeys(familiar_names(unearned, unearned["asset"])))
        cases.append(
            f"Dividends come from {payers}, of which no shares, or far too few, had been bought."
        )
    if len(unearned) or of_kind(lacking, "dividend").any():
        choices["income"] = (
            "The dividends are income, and no shares are added: the export is whole, or the shares "
            "were sold just before it begins."
        )
    received = pd.Series(abs(in_money(unearned, unearned["amount"], valuation)))
    hidden = received.groupby(unearned["asset"].to_numpy()).max().sum() / _LOWEST_YIELD
    answer = findings.ask(
        MIDWAY,
        f"{' '.join(cases)} Does the export begin in the middle? If so, it is best to export from "
        "the account's first day, or to give what it held at some date as `positions`.",
        choices,
        "opening",
        pd.concat([lacking, unearned]),
        _worth(lacking, valuation) + max(hidden, received.sum()),
    )
    return answer == "opening"


def _listed(lacking: pd.DataFrame, valuation: Valuation) -> str:
    names = familiar_names(lacking, valuation.market.columns[lacking["column"].to_numpy(np.int64)])
    counts = zip(lacking["shares"], names, strict=True)
    return show_some(
        f"{show_shares(shares)} share{'' if shares == 1 else 's'} of {name}"
        for shares, name in counts
    )


def _worth(lacking: pd.DataFrame, valuation: Valuation) -> float:
    """At their close or at the last, whichever is more."""
    columns = lacking["column"].to_numpy(np.int64)
    then = valuation.price(lacking["close"].to_numpy(np.int64), columns)
    return float(lacking["shares"] @ np.maximum(then, valuation.price(-1, columns)))
