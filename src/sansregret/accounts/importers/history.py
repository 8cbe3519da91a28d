"""What only the whole history can settle, once its files are joined and in order of date."""

import re
from collections import defaultdict, deque
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.importers.drafts import cash_rows
from sansregret.accounts.importers.naming import CUSIP, ISIN, OPTION, are_bonds
from sansregret.accounts.importers.text import amend, distinct, each, reworded, spread
from sansregret.accounts.owners import have_cash, pooled
from sansregret.accounts.schema import CASH, MONEY_MARKET, TRADES, of_kind, stack
from sansregret.arrays import Mask

_DAYS_TO_REINVEST = np.timedelta64(7, "D")
_HOLDING = ["owner", "asset"]
_RIGHTS = r"(?i)\b(?:rts|rights)\b"
_WITH_EXCHANGE = re.compile(r"[A-Z0-9]+[a-z]")
_HOUSE_CODE = re.compile(r"[A-Z]\d{6}")


def resolve(rows: pd.DataFrame, positions: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """The rows with only the schema's kinds, and for each ticker that changed, its later one."""
    _give_each_security_one_ticker(rows)
    _drop_letters_of_exchanges(rows)
    _join_tickers_of_one_isin(rows)
    _count_bonds_in_hundreds(rows)
    _hold_funds_where_there_is_no_cash(rows, positions)
    rows = _with_reinvested_dividends(rows)
    _count_funds_as_cash(rows)
    _close_options(rows)
    _apply_split_ratios(rows)
    _ignore_reversals(rows)
    _tell_splits_from_mergers(rows)
    _give_new_isins_as_mergers(rows)
    rows = _one_row_a_split(rows)
    return rows, _follow_renamings(rows)


def _give_each_security_one_ticker(rows: pd.DataFrame) -> None:
    """What was bought can go by the broker's own code later, or by its ticker less the exchange."""
    pairs, codes = distinct(rows[["asset", "name"]])
    bought: defaultdict[str, set[str]] = defaultdict(set)
    for asset, name in (pairs[code] for code in np.unique(codes[of_kind(rows, "buy")])):
        if not _HOUSE_CODE.fullmatch(asset):
            bought[name].add(asset)
    known = set[str]().union(*bought.values())
    spun_off = set(rows["asset"][of_kind(rows, "merger") & (rows["shares"] > 0)].unique())
    spun_off -= set(rows["asset"][rows["shares"] < 0].unique())

    def ticker(asset: str, name: str) -> str:
        if asset in known or not asset or not name:
            return ""
        # A spin-off can arrive under its CUSIP, before it has a ticker.
        is_code = _HOUSE_CODE.fullmatch(asset) or (CUSIP.fullmatch(asset) and asset in spun_off)
        fitting = [x for x in bought[name] if is_code or x.rpartition(".")[0] == asset]
        return fitting[0] if len(fitting) == 1 and not CUSIP.fullmatch(fitting[0]) else ""

    tickers = spread([ticker(*pair) for pair in pairs], codes).set_axis(rows.index)
    amend(rows, tickers != "", asset=tickers, label=tickers)


def _drop_letters_of_exchanges(rows: pd.DataFrame) -> None:
    """At Interactive Brokers a stock can be both ALFA and ALFAd. Its name tells that it is one."""
    if not (own := rows["broker"] == "Interactive Brokers").any():
        return
    pairs = set(distinct(rows.loc[own & (rows["name"] != ""), ["asset", "name"]])[0])
    spelt = [x for x, name in pairs if _WITH_EXCHANGE.fullmatch(x) and (x[:-1], name) in pairs]
    tickers = reworded(rows["asset"], lambda ticker: ticker[:-1])
    amend(rows, own & rows["asset"].isin(spelt), asset=tickers, label=tickers)


def _join_tickers_of_one_isin(rows: pd.DataFrame) -> None:
    """Shares that were bought under one ticker and sold under another go by the later one."""
    coded = of_kind(rows, *TRADES) & each(rows["isin"], re.compile(ISIN).fullmatch)
    trades = rows.loc[coded, [*_HOLDING, "isin", "shares"]]
    left = trades.groupby(["owner", "isin", "asset"], observed=True)["shares"].sum()
    ends = left.groupby(["owner", "isin"], observed=True).agg(["min", "max"])
    for owner, isin in ends.index[(ends["min"] < -1e-6) & (ends["max"] > 1e-6)]:
        own = (rows["owner"] == owner) & (rows["isin"] == isin)
        if not (own & of_kind(rows, "split", "merger", "reorganisation")).any():
            last = rows[own & of_kind(rows, *TRADES)].iloc[-1]
            amend(rows, own, asset=last["asset"], label=last["label"])


def _count_bonds_in_hundreds(rows: pd.DataFrame) -> None:
    """A bond's price is for a hundred of its face value, though a repayment's can be for one."""
    bonds = are_bonds(rows, rows["amount"].to_numpy()) | _are_repaid_at_par(rows)
    if bonds.any():
        per_unit = (rows["shares"] * rows["price"]).abs() < 2 * rows["amount"].abs()
        amend(rows, bonds & per_unit, price=100 * rows["price"])
        amend(rows, bonds, shares=rows["shares"] / 100, share_balance=rows["share_balance"] / 100)


def _are_repaid_at_par(rows: pd.DataFrame) -> Mask:
    """Of a bond from before the export, only its repayment tells: 1 for each of its quantity."""
    events = rows[each(rows["asset"], CUSIP.fullmatch) & of_kind(rows, "merger", "sell")]
    events = events[~(events["price"] > 0)]  # a money-market fund costs 1 too
    days = events.groupby([*_HOLDING, "date"], observed=True)[["shares", "amount"]].sum()
    face = -days["shares"]
    repaid = days[(face > 0) & (face % 1000 == 0) & np.isclose(days["amount"], face)]
    return rows["asset"].isin(repaid.index.get_level_values("asset")).to_numpy()


def _hold_funds_where_there_is_no_cash(rows: pd.DataFrame, positions: pd.DataFrame) -> None:
    """A list of trades alone has no cash, so a money-market fund that it buys is a holding."""
    funds = (rows["asset"] == CASH).to_numpy() & each(rows["label"], MONEY_MARKET.fullmatch)
    if not funds.any():
        return
    funds &= ~have_cash(*pooled(rows, positions))
    # A settlement fund is filled by sweeps, or unseen, so that only its dividends buy any.
    spent = -rows["amount"].where(of_kind(rows, "buy", "dividend"), 0.0)
    spent += rows["shares"].where(of_kind(rows, "merger", "transfer"), 0.0).clip(lower=0)
    by_fund = rows.assign(spent=spent, swept=of_kind(rows, "sweep")).groupby(
        ["owner", "label"], observed=True
    )
    funds &= (
        (by_fund["spent"].transform("sum") > 1) & ~by_fund["swept"].transform("any")
    ).to_numpy()
    amend(rows, funds, asset=rows["label"])
    uncounted = funds & of_kind(rows, *TRADES, "reinvest") & (rows["shares"] == 0)
    amend(rows, uncounted, shares=-rows["amount"])  # a share costs 1


def _with_reinvested_dividends(rows: pd.DataFrame) -> pd.DataFrame:
    """Each reinvestment is a purchase, with a dividend unless one of the last week paid for it."""
    reinvests = of_kind(rows, "reinvest")
    if not reinvests.any():
        return rows
    paid = of_kind(rows, "dividend", "interest") & (rows["amount"] > 0)
    events = rows.assign(spends=reinvests)[reinvests | paid]
    events = events.sort_values(["date", "spends"], kind="stable")
    unspent: defaultdict[Any, deque[list[Any]]] = defaultdict(deque)
    untold = []
    holdings = events.groupby(_HOLDING, observed=True).ngroup()
    columns = (events[key].to_numpy() for key in ("date", "amount", "spends"))
    for label, holding, day, amount, spends in zip(events.index, holdings, *columns, strict=True):
        dividends = unspent[holding]
        while dividends and day - dividends[0][0] > _DAYS_TO_REINVEST:
            dividends.popleft()
        if not spends:
            dividends.append([day, amount])
        elif not _spend(dividends, -amount):
            untold.append(label)
    amend(rows, reinvests, kind="buy")
    bought = rows.loc[untold]
    added = cash_rows(bought, "dividend", -bought["amount"], bought["currency"])
    added["sequence"] -= 0.5
    return stack([rows, added]).sort_values("date", kind="stable", ignore_index=True)


def _spend(dividends: deque[list[Any]], cost: float) -> bool:
    """Pay for a reinvestment from these dividends. Other cash can make up less than half."""
    left, used = cost, 0
    for _, amount in dividends:
        if left < 0.005:
            break
        left, used = left - amount, used + 1
    if left > cost / 2:
        return False
    spent = [dividends.popleft() for _ in range(used)]
    if left < -0.005 and spent:
        dividends.appendleft([spent[-1][0], -left])
    return True


def _count_funds_as_cash(rows: pd.DataFrame) -> None:
    """A trade of what counts as cash is a sweep. A bill's gain is interest when it is repaid."""
    sweeps = (rows["asset"] == CASH).to_numpy() & of_kind(rows, *TRADES, "merger")
    sweeps &= ~(of_kind(rows, "merger") & (rows["shares"] == 0))
    if not sweeps.any():
        return
    trades = rows[sweeps]
    # The broker's balance leaves the fund out, and the book's cash does not.
    first = rows["sequence"].where(sweeps).groupby(rows["owner"]).transform("min")
    amend(rows, rows["sequence"] >= first, cash_balance=np.nan)
    amend(rows, sweeps, kind="sweep", shares=0.0, amount=0.0, fee=0.0, share_balance=np.nan)
    bills = trades[trades["shares"] != 0]
    sums = bills.groupby(["owner", "label"], observed=True)[["shares", "amount"]].cumsum()
    repaid = bills.assign(total=sums["amount"])[sums["shares"].abs() < 1e-6]
    earlier = repaid.groupby(["owner", "label"], observed=True)["total"].shift(fill_value=0.0)
    gains = (repaid["total"] - earlier).reindex(rows.index)
    amend(rows, gains.abs() > 0.005, kind="interest", amount=gains)


def _close_options(rows: pd.DataFrame) -> None:
    """An expiry or an assignment closes its contracts, or with no quantity all that are open.

    One that finds none of its own closes contracts from before the export.
    """
    closing = of_kind(rows, "option_close")
    if not closing.any():
        return
    holdings = [rows[key] for key in _HOLDING]
    opened = (
        rows["contracts"].where(~closing, 0.0).groupby(holdings, observed=True).transform("sum")
    )
    wanted = rows["contracts"].where(rows["contracts"] > 0, opened.abs()).where(closing, 0.0)
    closed = wanted.groupby(holdings, observed=True).cumsum().clip(upper=opened.abs())
    by_row = closed - closed.groupby(holdings, observed=True).shift(fill_value=0.0)
    traded = ((rows["contracts"] != 0) & ~closing).groupby(holdings, observed=True).transform("any")
    amend(rows, closing, kind="option", contracts=-np.sign(opened) * by_row)
    earlier = closing & ~traded & each(rows["asset"], OPTION.fullmatch)
    amend(rows, earlier, contracts=-wanted.mask(wanted == 0, 1.0), to_close=True)


def _apply_split_ratios(rows: pd.DataFrame) -> None:
    """A split that is given as a ratio adds its share of what was held the day before."""
    ratios = of_kind(rows, "split_ratio")
    if not ratios.any():
        return
    splits = rows[ratios].drop_duplicates([*_HOLDING, "date"])
    amend(rows, ratios, kind="ignore", shares=0.0)
    for label, split in splits.iterrows():
        held = _held_before(rows, split).get(split["asset"], 0.0)
        if held > 1e-9 and split["shares"] > 0:
            amend(rows, rows.index == label, kind="split", shares=held * (split["shares"] - 1))


def _ignore_reversals(rows: pd.DataFrame) -> None:
    """Shares that come and go again on one day, for no cash, are no side of any event."""
    legs = rows[of_kind(rows, "reorganisation", "merger") & (rows["amount"] == 0)]
    if legs.empty:
        return
    same = [*(legs[key] for key in ("date", *_HOLDING)), legs["shares"].abs()]
    turns = legs.groupby([*same, legs["shares"] > 0], observed=True).cumcount()
    paired = legs["shares"].groupby([*same, turns], observed=True).transform("size") == 2
    undone = rows.index.isin(legs.index[paired])
    amend(rows, undone, kind="ignore", shares=0.0, share_balance=np.nan)


def _tell_splits_from_mergers(rows: pd.DataFrame) -> None:
    """A split changes the number of one company's shares, which may get a new ISIN."""
    either = of_kind(rows, "reorganisation")
    events = rows[either & (rows["shares"] != 0)]
    amend(rows, either, kind="merger")
    if events.empty:
        return
    names = events["name"].astype(str).where(events["name"] != "", events["asset"].astype(str))
    companies = names.str.casefold().str.split().str[0].fillna("")
    companies = companies.mask(names.str.contains(_RIGHTS), names)  # which are no shares of it
    for (owner, day, _), legs in events.groupby(["owner", "date", companies]):
        shares, before = legs["shares"], _held_before(rows, legs.iloc[0])
        held = before.reindex(legs["asset"].unique(), fill_value=0.0)
        # The buyer of a company that leaves on this day can be held already.
        others = events[(events["owner"] == owner) & (events["date"] == day)].drop(index=legs.index)
        emptied = np.isclose(before.reindex(others["asset"].astype(str)), -others["shares"])
        if shares.min() > 0 and emptied.any() and (others["shares"] < 0).all():
            continue
        # Rights that turn into shares of a stock that is held are no split of it.
        both_ways = shares.min() < 0 < shares.max() and len(held) <= 2 and (held > 1e-9).sum() <= 1
        of_one_holding = len(held) == 1 and held.iloc[0] > 0 and held.iloc[0] + shares.sum() > 1e-6
        changed = abs(shares.sum()) > 1e-9 and (legs["amount"] == 0).all()
        if (both_ways or of_one_holding) and changed:
            amend(rows, rows.index.isin(legs.index), kind="split")


def _held_before(rows: pd.DataFrame, event: Any) -> "pd.Series[float]":
    before = rows.loc[(rows["date"] < event["date"]) & (rows["owner"] == event["owner"])]
    held: pd.Series[float] = before.groupby("asset", observed=True)["shares"].sum()
    return held.set_axis(held.index.astype(str))


def _give_new_isins_as_mergers(rows: pd.DataFrame) -> None:
    """Prices can list the old ISIN and the new one apart. If they do not, the book sees a split."""
    legs = rows[of_kind(rows, "split") & (rows["isin"] != "")]
    events = legs.groupby(["date", *_HOLDING], observed=True)
    shares = events["shares"].transform
    swapped = (events["isin"].transform("nunique") > 1) & (shares("min") < 0) & (shares("max") > 0)
    amend(rows, rows.index.isin(legs.index[swapped]), kind="merger")


def _one_row_a_split(rows: pd.DataFrame) -> pd.DataFrame:
    """Some brokers take all the old shares away, and then give the new ones."""
    splits = rows[of_kind(rows, "split")]
    if splits.empty:
        return rows
    keys = ["date", *_HOLDING]
    added = splits.groupby(keys, observed=True)["shares"].transform("sum")
    rows.loc[splits.index, "shares"], rows.loc[splits.index, "price"] = added, np.nan
    rows.loc[splits.index, "share_balance"] = np.nan
    amend(rows, of_kind(rows, "split") & (rows["shares"] == 0), kind="ignore")
    return rows.drop(index=splits.index[splits.duplicated(keys)]).reset_index(drop=True)


def _follow_renamings(rows: pd.DataFrame) -> dict[str, str]:
    """Name the shares that a split or a merger takes away, and list the changes of ticker.

    Brokers give such shares a CUSIP or no symbol at all, in place of their old ticker.
    """
    events = rows[of_kind(rows, "split", "merger") & (rows["shares"] != 0)]
    later_names: dict[str, str] = {}
    for label, old in events[events["shares"] < 0].iterrows():
        same_event = (events[["date", "kind", "owner"]] == old[["date", "kind", "owner"]]).all(
            axis=1
        )
        partners = events[same_event & (events["shares"] > 0)]
        name = old["asset"]
        nameless = name in ("", old["name"])
        if nameless or (CUSIP.fullmatch(name) and (rows["asset"] == name).sum() == 1):
            held = _held_before(rows, old)
            fitting = held.index[np.isclose(held, -old["shares"], rtol=1e-6)]
            if len(fitting) == 1:
                name = fitting[0]
                amend(rows, rows.index == label, asset=name)
        if old["kind"] == "merger":
            partners = partners[np.isclose(partners["shares"], -old["shares"])]
        elif _held_before(rows, old).get(name, 0.0) + old["shares"] > 1e-6:
            continue  # some shares stay, so another company's split of that day is a coincidence
        successors = partners["asset"].unique()
        if len(successors) != 1 or successors[0] == name:
            continue
        if old["kind"] == "merger":
            later_names = {k: successors[0] if v == name else v for k, v in later_names.items()}
            later_names[name] = successors[0]
        elif nameless and name == old["asset"]:
            amend(rows, rows.index == label, asset=successors[0])
        elif CUSIP.fullmatch(name) or name == old["isin"]:
            amend(rows, rows["asset"] == name, asset=successors[0], isin=partners["isin"].iloc[0])
        else:
            amend(rows, rows.index.isin([label, *partners.index]), kind="merger")
    return later_names
