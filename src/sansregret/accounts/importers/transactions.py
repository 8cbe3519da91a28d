"""A draft of transactions as rows of one form, signed as the account sees them."""

import re
from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from sansregret.accounts.importers.actions import TRADING, settle_actions
from sansregret.accounts.importers.coin_fees import settle_fees_in_coins
from sansregret.accounts.importers.drafts import cash_of, cash_rows
from sansregret.accounts.importers.naming import FUTURE, are_futures, are_options, name_assets
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import alike, amend, each, repeated
from sansregret.accounts.questions import Question
from sansregret.accounts.schema import CASH, CONTRACT, TRADES, of_kind, stack
from sansregret.arrays import Floats, Mask
from sansregret.display import show_some
from sansregret.errors import InputError

_SELLS = re.compile(r"\b(sell|sold|st[oc])\b", re.IGNORECASE)
_BUYS = re.compile(r"\b(buy|bought|bt[oc])\b", re.IGNORECASE)
_TO_CLOSE = re.compile(r"\b(to close|closing transaction|[bs]tc)\b", re.IGNORECASE)
_SECURITY = re.compile("bond|bill|fixed|stock|stk|^equity$|fund|etf", re.IGNORECASE)
_DRAFT_ONLY = ["word", "detail", "symbol", "asset_class", "gross"]


def read_transactions(
    rows: pd.DataFrame, section: Section, symbols: Mapping[str, str]
) -> pd.DataFrame:
    """A row for each movement of shares or cash, in the order in which the broker booked them.

    Some kinds wait for the whole history: `history.resolve` takes them.
    """
    rows = rows.reset_index(drop=True)
    name_assets(rows, symbols)
    rows["contracts"] = 0.0
    if section.layout.is_brokers:
        _restore_tiny_quantities(rows)
    settle_actions(rows, section)
    _name_the_currency(rows, section)
    _doubt_futures_with_no_cash(rows, section)
    if not section.layout.is_brokers:
        settle_fees_in_coins(rows, section)
        _ask_if_gross(rows, section)
    _mark_moved_options(rows)
    rows["borrowed"] = of_kind(rows, "short", "cover", "margin")
    rows["to_close"] = of_kind(rows, "option")
    if rows["to_close"].any():
        rows["to_close"] &= each(rows["word"], _TO_CLOSE.search)
    if (covers := of_kind(rows, "cover")).any():
        rows["to_close"] |= covers & are_options(rows)
    # An amount holds a fee in another currency already, unless it is just shares times price.
    bare = (rows["amount"].abs() - (rows["shares"] * rows["price"]).abs()).abs() < 0.005
    abroad, on_top = rows["foreign_fee"] != 0, rows["amount"].isna() | bare
    apart = rows[abroad & on_top]
    extras = [cash_rows(apart, "fee", -apart["foreign_fee"], apart["fee_currency"])]
    _sign_trades(rows)
    _convert_fees(rows, abroad & ~on_top)
    extras += _sign_the_rest(rows, section)
    earned = of_kind(rows, "dividend") & (rows["amount"] > 0)
    amend(rows, ~earned & rows["dividend_shares"].notna(), dividend_shares=np.nan)
    rows = _in_order(stack([rows, *extras]).drop(columns=_DRAFT_ONLY), section)
    # What a row of cash has for a name is mostly a remark, which can hold an account's number.
    traded = rows["label"].isin(rows["label"][(rows["shares"] != 0) | (rows["contracts"] != 0)])
    remark = alike(rows["label"], rows["name"]) & ~traded.to_numpy()
    amend(rows, remark & (rows["asset"] != CASH), asset="")
    amend(rows, remark, label="", name="")
    return rows


def _restore_tiny_quantities(rows: pd.DataFrame) -> None:
    """A few cents buy so little that the quantity can be rounded to 0."""
    uncounted = of_kind(rows, "buy", "reinvest") & (rows["shares"] == 0)
    if uncounted.any():
        shares = cash_of(rows).abs() / rows["price"]
        amend(rows, uncounted & (shares < 0.005), shares=shares)


def _doubt_futures_with_no_cash(rows: pd.DataFrame, section: Section) -> None:
    """A future's cash is quantity times price times a multiplier, which no row gives."""
    unpaid = of_kind(rows, *TRADING, "option") & cash_of(rows).isna() & (rows["price"] > 0)
    if not unpaid.any():
        return
    advice = "Add each trade's amount to the export. In a Flex query, that is the field TradeMoney."
    # Interactive Brokers' futures are apart from `are_futures`, since they are not settled daily.
    by_class = are_futures(rows) | rows["asset_class"].isin(["FUT", "FOP"])
    if len(lines := rows["line"][unpaid & by_class]):
        place = f"{section.source}, {section.line_word} {lines.iloc[0]}"
        raise InputError(f"{place}: the row trades a future, but gives no cash. {advice}")
    by_name = each(rows["symbol"], FUTURE.fullmatch) & ~each(rows["asset_class"], _SECURITY.search)
    if len(named := rows[unpaid & by_name]):
        question = Question(
            "futures with no amount",
            f"the rows may trade futures ({show_some(named['symbol'].unique())}), whose cash does "
            f"not follow from quantity and price. {advice}",
            {"shares": "They are no futures, and each costs its quantity times its price."},
            **section.about(named["line"]),
        )
        section.doubts.ask(question)


def are_gross(shares: Floats, prices: Floats, amounts: Floats, charges: Floats) -> bool:
    """Whether the amounts of trades are shares times price, and so leave out the charges."""
    gaps = abs(abs(amounts) - abs(shares * prices))
    telling = (abs(charges) > 0.011) & (gaps < 2 * abs(charges))
    return bool(2 * (telling & (gaps < 0.25 * abs(charges))).sum() > telling.sum())


def _ask_if_gross(rows: pd.DataFrame, section: Section) -> None:
    charges = (rows["fee"] + rows["tax"]).to_numpy()
    trades = of_kind(rows, *TRADING) & (charges != 0)
    shares, prices, amounts = (rows[x].to_numpy()[trades] for x in ("shares", "price", "amount"))
    if not are_gross(shares, prices, amounts, charges[trades]):
        return
    heading = section.heading("amount") or section.heading("debit")
    question = Question(
        f"amounts under {heading}",
        f"the amounts under {heading} are shares times price, though their rows have fees or tax. "
        "Were those paid on top?",
        {
            "gross": "The amounts are before fees and tax, which were paid on top.",
            "net": "The amounts are the cash that moved, after fees and tax.",
        },
        "gross",
        stake=float(abs(charges).sum()),
        currency=rows["currency"].iloc[0],
        **section.about(rows["line"][trades]),
    )
    if section.doubts.ask(question) == "gross":
        rows["gross"], rows["amount"] = cash_of(rows), np.nan
        amend(rows, charges != 0, assumed=question.key not in section.doubts.answers)


def _name_the_currency(rows: pd.DataFrame, section: Section) -> None:
    """Where only prices name a currency, the amounts are in the one in which they add up."""
    priced = of_kind(rows, *TRADING) & (rows["price_currency"] != "") & (rows["price"] > 0)
    if (rows["currency"] != "").any() or not priced.any():
        return
    trades = rows[priced]
    if cash_of(trades).isna().all():
        amend(rows, priced, currency=rows["price_currency"])
        return
    pence = trades["price_currency"] == "GBX"
    codes = trades["price_currency"].astype(str).mask(pence, "GBP")
    worth = (trades["shares"] * trades["price"]).abs() / np.where(pence, 100, 1)
    misfits = (cash_of(trades).abs() / worth - 1).abs().groupby(codes).median()
    if (misfits < 0.015).sum() == 1:
        rows["currency"] = repeated(str(misfits.idxmin()), len(rows))
        return
    question = Question(
        "currency of the amounts",
        "the amounts name no currency, and are not shares times price. Which is theirs?",
        {code: f"The account is kept in {code}." for code in [*misfits.index, "EUR", "GBP", "USD"]},
        str(misfits.idxmin()) if misfits.min() < 0.04 else None,
        typed="another currency's code, such as CHF",
        **section.about(trades["line"][:1]),
    )
    code = (section.doubts.ask(question) or "").strip().upper()
    if not re.fullmatch("([A-Z]{3})?", code):
        raise InputError(f"The answer to '{question.key}' takes a code such as CHF, not '{code}'.")
    rows["currency"] = repeated(code, len(rows))


def _mark_moved_options(rows: pd.DataFrame) -> None:
    """Beside contracts that move without a trade, an amount is their value."""
    moved = of_kind(rows, "transfer", "deposit", "withdrawal") & (rows["shares"] != 0)
    rows["in_kind"] = moved & are_options(rows) if moved.any() else False
    if rows["in_kind"].any():
        prices = (cash_of(rows) / rows["shares"]).abs() / CONTRACT
        amend(rows, rows["in_kind"] & ~(rows["price"] > 0), price=prices)
        amend(rows, rows["in_kind"], amount=np.nan, gross=0.0)


def _sign_trades(rows: pd.DataFrame) -> None:
    shares, price, amount = (rows[key].to_numpy() for key in ("shares", "price", "amount"))
    moving = (*TRADING, "transfer", "deposit", "withdrawal", "split", "merger", "reorganisation")
    options = of_kind(rows, "option") | (are_options(rows) & of_kind(rows, *moving))
    trades = of_kind(rows, *TRADING) | options
    direction = _directions(rows, options)
    settled = _are_settled_daily(rows, options, direction)
    # A split or a merger gives an option new terms, for no cash.
    adjusted = options & of_kind(rows, "split", "merger", "reorganisation")
    signed_moves = adjusted | (rows["in_kind"] & ~of_kind(rows, "withdrawal"))
    amend(rows, adjusted & cash_of(rows).isna(), gross=0.0)

    # With no amount, a trade is paid in the currency of its price.
    unpaid = trades & cash_of(rows).isna().to_numpy()
    pence = (rows["price_currency"] == "GBX").to_numpy()
    amend(rows, unpaid & ~pence & (rows["price_currency"] != ""), currency=rows["price_currency"])
    amend(rows, unpaid & pence, currency="GBP")
    scale = np.select([options, pence], [CONTRACT, 0.01], 1.0)
    worth = np.where(unpaid, np.nan_to_num(abs(shares) * price * scale), abs(rows["gross"]))
    charges = (rows["fee"] + rows["tax"]).to_numpy()
    # A tiny sale can cost more in fees than it brings.
    small = (abs(shares) * price * scale < charges) | (abs(amount) <= charges)
    stated = np.where((amount < 0) & small, amount, -direction * abs(amount))
    amount = np.where(np.isnan(amount), -direction * worth - charges, stated)
    as_written = rows["amount"].fillna(rows["gross"].fillna(0.0) - charges)
    amend(rows, trades, amount=amount, shares=direction * abs(shares))
    amend(rows, settled, amount=as_written, shares=0.0)

    _add_unlisted_commissions(rows, trades & ~options)
    amend(rows, trades & ~of_kind(rows, "reinvest"), kind="buy")
    amend(rows, trades & (direction < 0), kind="sell")
    amend(rows, options, kind="option", contracts=rows["shares"], shares=0.0)
    # An expiry or an assignment moves no cash, and its sign follows from the open position.
    closing = options & (abs(rows["amount"] + charges) < 0.005) & ~signed_moves & ~settled
    amend(rows, closing, kind="option_close", contracts=abs(shares), amount=-charges)


def _are_settled_daily(rows: pd.DataFrame, options: Mask, direction: Floats) -> Mask:
    """Futures whose amounts are each day's gain or loss, with either sign. They have no worth."""
    futures = options & are_futures(rows)
    if not futures.any():
        return futures
    cash = cash_of(rows).to_numpy()
    signed = (of_kind(rows, "buy", "option") & ~futures & (direction > 0) & (cash < 0)).any()
    unpaid = futures & (direction != 0) & ((cash == 0) | (signed & (direction * cash > 0)))
    return np.asarray(futures & rows["asset"].isin(rows["asset"][unpaid]))


def _convert_fees(rows: pd.DataFrame, held: "pd.Series[bool]") -> None:
    """Add to `fee` the foreign one that an amount holds, where the trade's own sums tell it."""
    amend(rows, ~(held & of_kind(rows, *TRADES, "option")), foreign_fee=0.0, fee_currency="")
    if not held.any():
        return
    priced = held & of_kind(rows, *TRADES) & (rows["price"] > 0)
    worth, paid = rows["shares"] * rows["price"], -rows["amount"] - rows["tax"]
    at_home = priced & alike(rows["price_currency"], rows["currency"]) & (paid > worth)
    amend(rows, at_home, fee=paid - worth, foreign_fee=0.0, fee_currency="")
    rate = (paid - rows["fee"]) / (worth + rows["foreign_fee"])
    abroad = priced & ~at_home & alike(rows["fee_currency"], rows["price_currency"]) & (rate > 0)
    fees = rows["fee"] + rate * rows["foreign_fee"]
    amend(rows, abroad, fee=fees, foreign_fee=0.0, fee_currency="")


def _directions(rows: pd.DataFrame, options: Mask) -> Floats:
    """1 where a trade buys, and -1 where it sells."""
    shares, cash = rows["shares"].to_numpy(), cash_of(rows).to_numpy()
    either = of_kind(rows, "trade")
    unsigned = not (shares[either] < 0).any() and (cash[either] < 0).any()
    by_cash = of_kind(rows, "cancel") | (options & ~either) | (either & unsigned)
    buys, sells = of_kind(rows, "buy", "reinvest", "cover"), of_kind(rows, "sell", "short")
    if (worded := of_kind(rows, "option")).any():
        buys = buys | (worded & each(rows["word"], _BUYS.search))
        sells = sells | (worded & each(rows["word"], _SELLS.search))
    cases = [buys, sells, by_cash & (abs(cash) > 0)]
    return np.select(cases, [1.0, -1.0, -np.sign(cash)], np.sign(shares))


def _add_unlisted_commissions(rows: pd.DataFrame, trades: Mask) -> None:
    """What a trade cost beyond its shares times its price, unless rounding could explain it."""
    priced = (rows["price"] > 0) & alike(rows["price_currency"], rows["currency"])
    unlisted = trades & priced & (rows["fee"] == 0)
    # An export that lists the fees of trades, in a column or in rows, lists them all.
    charges = rows.loc[of_kind(rows, "fee"), ["date", "asset"]]
    in_rows = len(charges) and len(
        charges.merge(rows.loc[trades, ["date", "asset"]].drop_duplicates())
    )
    if not unlisted.any() or (rows["fee"][trades] != 0).any() or in_rows > 0.5 * trades.sum():
        return
    worth = rows["shares"] * rows["price"]
    extra = (-rows["amount"] - (worth + 1e-9).round(2) - rows["tax"]).round(2)
    # A price is rounded to a cent, and a fund's fraction of a share to a thousandth.
    rounding = 0.011 + 0.005 * rows["shares"].abs()
    in_thousandths = (rows["shares"] % 1 != 0) & (rows["shares"].round(3) == rows["shares"])
    rounding += np.where(in_thousandths, 0.0005 * rows["price"], 0.0)
    # A gap that is a gain, or that no broker would charge, shows a price in other units.
    odd = unlisted & ((extra < -rounding - 0.02 * worth.abs()) | (extra > 50 + 0.1 * worth.abs()))
    amend(rows, unlisted & (extra > rounding) & ~rows["asset"].isin(rows["asset"][odd]), fee=extra)


def _sign_the_rest(rows: pd.DataFrame, section: Section) -> list[pd.DataFrame]:
    """Shares and cash of all but trades. Returns the rows for the charges that they hold."""
    among = partial(of_kind, rows)
    others = ~among(*TRADES, "reinvest", "option", "option_close")
    shares = rows["shares"].to_numpy(copy=True)
    of_stock = ~rows["asset"].isin(["", CASH]).to_numpy()
    out = among("withdrawal", "split_close")
    shares[out] = -abs(shares[out])
    amount = _cash_of_others(rows, section, others, of_stock)
    amend(rows, among("split_close"), kind="split")
    amend(rows, among("margin"), kind="interest")
    for role in ("fee", "tax"):
        amend(rows, among(role), **{role: 0.0})
    charges = (rows["fee"] + rows["tax"]).to_numpy()

    moves = among("deposit", "withdrawal", "transfer", "cash")
    in_cash = moves & (among("cash") | (shares == 0) | ~of_stock)
    amend(rows, moves, kind="transfer")
    amend(rows, in_cash, kind="deposit")
    amend(rows, in_cash & (amount + charges < 0), kind="withdrawal")

    # Beside shares that move without a trade, an amount is their value, unless it pays for them.
    reorganised = among("merger", "reorganisation")
    valued = among("transfer", "split", "split_ratio") | (reorganised & (shares * amount >= 0))
    valued &= shares != 0
    with np.errstate(all="ignore"):
        unpriced = among("transfer") & ~(rows["price"] > 0) & (amount + charges != 0)
        amend(rows, unpriced, price=abs(amount / shares), price_currency=rows["currency"])
    apart = valued | among("deposit", "withdrawal", "exchange")
    amount = np.where(valued | among("sweep", "ignore"), 0.0, amount + apart * charges)
    extras = []
    for role in ("fee", "tax"):
        charged = rows[apart & (rows[role] != 0)]
        extras.append(cash_rows(charged, role, -charged[role], charged["currency"]))
        amend(rows, apart | among("sweep", "ignore"), **{role: 0.0})

    # A fund takes its fee by selling shares.
    in_shares = among("fee") & (shares < 0) & of_stock
    sold = rows[in_shares]
    extras.append(cash_rows(sold, "fee", -abs(amount[in_shares]), sold["currency"]))
    amend(rows, in_shares, kind="sell")
    kept = among(*TRADES, "reinvest", "transfer", "split", "split_ratio") | reorganised
    rows["shares"] = np.where(kept, shares, 0.0)
    rows["amount"] = np.where(in_shares, abs(amount), amount)
    return extras


def _cash_of_others(rows: pd.DataFrame, section: Section, others: Mask, of_stock: Mask) -> Floats:
    """Each row's amount after its charges. NaN stays only where an exchange leaves it unsaid."""
    among = partial(of_kind, rows)
    shares, price = rows["shares"].to_numpy(), rows["price"].to_numpy()
    cash, is_net = cash_of(rows).to_numpy(copy=True), rows["amount"].notna().to_numpy(copy=True)
    charges, costs = (rows["fee"] + rows["tax"]).to_numpy(), among("fee", "tax", "margin")
    by_price = among("dividend", "interest", "fee", "tax") | ~of_stock
    cash = np.where(others & np.isnan(cash) & by_price, shares * price, cash)
    in_units = among("deposit", "withdrawal", "transfer") & (rows["asset"] == CASH).to_numpy()
    cash = np.where(in_units & ~(abs(cash) > 0), shares, cash)
    is_net &= ~(costs & (cash == 0))  # the charge stands in its own column
    if not (section.layout.signed or (cash[costs] < 0).any()):
        cash[costs] = -abs(cash[costs])
    cash[among("withdrawal")] = -abs(cash[among("withdrawal")])
    unsaid = among("exchange") & np.isnan(cash)
    return np.where(is_net | ~others | unsaid, cash, np.nan_to_num(cash) - charges)


def _in_order(rows: pd.DataFrame, section: Section) -> pd.DataFrame:
    """Oldest first. Of the rows that one line became, the last has its balances."""
    own = rows[["date", "amount", "cash_balance"]].iloc[: len(section)]
    steps = np.sign(np.diff(own["date"].to_numpy()).astype(np.int64)).sum()
    if (stated := own[own["cash_balance"].notna()]).size:
        changes, amounts = np.diff(stated["cash_balance"]), stated["amount"].to_numpy()
        forwards = np.isclose(changes, amounts[1:], atol=0.011).sum()
        steps = forwards - np.isclose(-changes, amounts[:-1], atol=0.011).sum() or steps
    if len(rows) == len(section) and rows["line"].is_monotonic_increasing:
        return rows.iloc[:: -1 if steps < 0 else 1].reset_index(drop=True)
    lines = rows["line"].to_numpy() * (-1 if steps < 0 else 1)
    is_own = np.arange(len(rows)) < len(section)
    return rows.iloc[np.lexsort((is_own, lines))].reset_index(drop=True)
