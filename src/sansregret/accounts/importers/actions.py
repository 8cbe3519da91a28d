"""Questions about rows whose action is unknown, or that lack what their action needs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sansregret.accounts.importers.drafts import cash_of, size_of
from sansregret.accounts.importers.layouts import ACTIONS, PLAIN, PROPOSED
from sansregret.accounts.importers.naming import are_futures, are_options
from sansregret.accounts.importers.proposing.action import (
    INCOME,
    are_returns,
    is_borne_out,
    propose_action,
    with_evidence,
)
from sansregret.accounts.importers.proposing.languages import (
    FUNDING,
    meaning_of,
    names_a_fee,
    role_of,
)
from sansregret.accounts.importers.sections import Section, as_text
from sansregret.accounts.importers.text import amend, distinct, each, reworded, spread
from sansregret.accounts.questions import Question, show_money
from sansregret.accounts.schema import CASH, of_kind
from sansregret.arrays import Mask
from sansregret.display import show_count, show_shares, without_numbers
from sansregret.errors import InputError
from sansregret.tables import plain
from sansregret.tables.cells import matches

TRADING = ("buy", "sell", "trade", "cancel", "short", "cover", "reinvest")
_OF_CASH = ("cash", "dividend", "interest", "fee", "tax", "ignore")
_OF_SHARES = ("transfer", "split", "merger", "ignore")
_OF_BOTH = ("buy", "sell", "option", "reinvest", "dividend", "transfer", "merger", "ignore")
_RETURNS = ("dividend", "interest", "fee", "tax", "merger")
"""As the meaning of cash, all of these give the same value and the same gain."""
_SIDES = {"buytoopen": "buy", "selltoclose": "sell", "selltoopen": "short", "buytoclose": "cover"}
_STOCK = re.compile(r"equity|stock|etf|crypto\w*", re.IGNORECASE)
_MOST_WORDS = 5
_NO_SUM = re.compile(r"equity|rate|\bfx\b", re.IGNORECASE)


def settle_actions(rows: pd.DataFrame, section: Section) -> None:
    """Give every row a `kind` that it can be booked by: its own, the owner's or a proposed one."""
    _ignore_idle(rows, section)
    _ask_unknown(rows, section)
    _tell_stocks_from_options(rows)
    _charge_funding_alone(rows)
    _ask_incomplete(rows, section)
    if not section.layout.is_brokers:
        _refuse_contradictions(rows, section)


def _ignore_idle(rows: pd.DataFrame, section: Section) -> None:
    """A row that moves neither cash nor shares needs no question, whatever its words."""
    idle = of_kind(rows, "", "ask") & (rows["shares"] == 0).to_numpy()
    if idle.any():
        idle &= ~(size_of(rows) > 0)
        slipped = rows["line"].isin(_lines_with_stray_sums(section, rows["line"][idle]))
        amend(rows, idle & ~slipped, kind="ignore", cash_balance=np.nan)


def _tell_stocks_from_options(rows: pd.DataFrame) -> None:
    """Some brokers say "buy to open" of stocks too. Selling to open is then a short sale."""
    stocks = of_kind(rows, "option") & each(rows["asset_class"], _STOCK.fullmatch)
    if stocks.any():
        words, details = (reworded(rows[key], plain) for key in ("word", "detail"))
        for word, kind in _SIDES.items():
            amend(rows, stocks & ((words == word) | (details == word)), kind=kind)


def _charge_funding_alone(rows: pd.DataFrame) -> None:
    """Its quantity and price are those of the position that it is charged on."""
    funding = of_kind(rows, "fee", "tax") & each(rows["word"], FUNDING.match)
    amend(rows, funding & (rows["symbol"] != "") & cash_of(rows).isna(), shares=0.0, gross=0.0)


def _ask_unknown(rows: pd.DataFrame, section: Section) -> None:
    layout, unknown = section.layout, of_kind(rows, "", "ask").copy()
    # In a layout that is no broker's, even a familiar word can mean something else.
    answered = any(key.startswith("action: ") for key in section.doubts.answers)
    if layout.name == PROPOSED or (answered and not layout.is_brokers):
        unknown |= (rows["word"] != "").to_numpy() & ~of_kind(rows, "ignore")
    if not unknown.any():
        return
    evidence = with_evidence(rows)
    signed = bool((cash_of(rows) < 0).any())
    users_words = replace(layout, actions={})
    for stem, own in _by_meaning(rows, unknown, section):
        key, group = f"action: {stem or 'none'}", evidence[own]
        proposal, known = propose_action(stem, group, signed), set(group["kind"]) - {"", "ask"}
        doubted = layout.name == PROPOSED and not _agree(known, proposal)
        doubted &= not users_words.action(*group[["word", "detail"]].iloc[0])
        if known and not doubted and key not in section.doubts.answers:
            continue
        text = f"the action '{stem}' is unknown" if stem else "the row has no action"
        offered: Sequence[str] = _OF_SHARES
        sure = layout.is_brokers and is_borne_out(stem, group, signed)
        if layout.is_brokers and proposal in _RETURNS and are_returns(group):
            offered, sure = _RETURNS, True
        elif (size_of(group) > 0).any():
            offered = _OF_BOTH if group["shares"].any() else _OF_CASH
        text += f". {_what_they_do(group)} What does it mean?"
        _ask(rows, own, section, key, text, proposal, offered, sure=sure)


def _by_meaning(rows: pd.DataFrame, among: Mask, section: Section) -> Iterator[tuple[str, Mask]]:
    """A word such as Journal can stand for deposits and fees, which their text tells apart."""
    answers = section.doubts.answers
    for stem, own in _by_stem(rows, among, section):
        of_fees, fees = f"{stem} + fee", np.zeros(len(rows), bool)
        vague = stem and " + " not in stem and meaning_of(stem) in ("", "transfer")
        if vague and (f"action: {of_fees}" in answers or f"action: {stem}" not in answers):
            fees = own & ((rows["shares"] == 0) & (cash_of(rows) < 0)).to_numpy()
            fees &= rows["line"].isin(_lines_that_say_fee(section, rows["line"][fees])).to_numpy()
        yield from (group for group in ((stem, own & ~fees), (of_fees, fees)) if group[1].any())


def _lines_that_say_fee(section: Section, lines: "pd.Series[int]") -> Any:
    part = section.only(np.isin(section.lines, lines))
    says_fee = np.zeros(len(part), bool)
    for position, heading in enumerate(part.headings):
        if role_of(heading) == "text":
            says_fee |= each(part.text_at(position), names_a_fee)
    return part.lines[says_fee]


def _lines_with_stray_sums(section: Section, lines: "pd.Series[int]") -> Any:
    """Those with a sum under a heading that has no role, as where a row's cells have slipped."""
    part = section.only(np.isin(section.lines, lines))
    stray = np.zeros(len(part), bool)
    for position in set(range(len(part.headings))) - part.layout.named(part.headings):
        heading, cells = part.headings[position], as_text(part.columns[position])
        if heading and role_of(heading) != "cash_balance" and not _NO_SUM.search(heading):
            stray |= matches(cells, r"^[-+]?\d+[.,]\d+$") & matches(cells, "[1-9]")
    return part.lines[stray]


def _ask_incomplete(rows: pd.DataFrame, section: Section) -> None:
    cash, shares = cash_of(rows).to_numpy(), rows["shares"].to_numpy()
    trades, named = of_kind(rows, *TRADING) & ~are_options(rows), (rows["asset"] != "").to_numpy()
    of_stock, paid = named & (rows["asset"] != CASH).to_numpy(), abs(cash) > 0
    unpaid = np.isnan(cash) & ~(size_of(rows) > 0)
    needs_cash = of_kind(rows, *INCOME, "fee", "tax") | (trades & (shares != 0))
    needs_cash |= of_kind(rows, "deposit", "withdrawal", "transfer", "cash") & (shares == 0)
    uncounted = trades & (shares == 0) & (rows["asset"] != CASH).to_numpy()
    uncounted_options = np.zeros(len(rows), bool)
    # A broker can leave one side of an exchange unsaid, or settle a derivative in cash alone.
    if not section.layout.is_brokers:
        needs_cash |= of_kind(rows, "exchange")
        uncounted_options = of_kind(rows, "option") & (shares == 0) & paid
    only_shares = of_stock & (shares > 0) & (cash == 0) & ~(rows["price"] > 0).to_numpy()
    withdrawals = of_kind(rows, "withdrawal") & (shares == 0) & (cash[trades] < 0).any()
    signed_words = set(rows["word"][withdrawals & (cash < 0)])
    events = of_kind(rows, "merger", "reorganisation")
    days_of_events = rows["date"][events & of_stock & (shares != 0)]
    unnamed_cash = events & (shares == 0) & ~of_stock & paid
    doubts: list[tuple[str, Mask, str, str | None, Sequence[str]]] = [
        (
            "no quantity",
            uncounted,
            "the row has no quantity, so the trade cannot be booked. Give the shares in the file",
            None if section.find("action") and named[uncounted].any() else "cash",
            ("cash", "fee", "dividend", "ignore"),
        ),
        (
            "no contracts",
            uncounted_options,
            "the option has no quantity, so it cannot be told whether it is still open. Give its "
            "contracts in the file",
            "option",
            ("option", "ignore"),
        ),
        (
            "dividend in shares",
            of_kind(rows, "dividend") & only_shares,
            "a dividend has shares but no cash. Give its amount in the file",
            "split",
            ("split", "transfer", "ignore"),
        ),
        (
            "no asset",
            (shares != 0) & ~named & (trades | (of_kind(rows, "transfer") & ~paid)),
            "the row names no asset. Give its symbol or its ISIN in the file",
            None,
            ("cash", "ignore"),
        ),
        (
            "no amount",
            unpaid & needs_cash,
            "the row has no amount. Give the cash that moved in the file",
            None,
            ("transfer", "ignore"),
        ),
        (
            "purchase below 0",
            of_kind(rows, "buy", "reinvest") & (shares < 0),
            "a purchase has a quantity below 0. Correct it in the file",
            "cancel" if (cash[of_kind(rows, "buy", "reinvest") & (shares < 0)] > 0).all() else None,
            ("cancel", "trade", "ignore"),
        ),
        (
            "cash the wrong way",
            _go_the_wrong_way(rows, section),
            "a sale takes cash, or a purchase brings it. Correct it in the file",
            "cancel",
            ("cancel", "buy", "sell", "ignore"),
        ),
        (
            "withdrawal above 0",
            withdrawals & (cash > 0) & each(rows["word"], signed_words.__contains__),
            "a withdrawal is above 0, though others are below. Correct it in the file",
            "cash",
            ("cash", "withdrawal"),
        ),
        (
            "exchange of shares",
            of_kind(rows, "exchange") & (shares != 0) & of_stock,
            "shares seem to move, though an exchange moves only cash. Correct it in the file",
            "trade",
            ("trade", "exchange"),
        ),
        (
            "merger of no asset",
            unnamed_cash,
            "the cash of a merger names no asset. Give its symbol in the file",
            "merger" if rows["date"][unnamed_cash].isin(days_of_events).all() else "cash",
            ("cash", "merger"),
        ),
    ]
    if section.layout.name == PLAIN:
        worth = abs(shares) * rows["price"].to_numpy()
        paid_for = of_kind(rows, "cash", "margin") & of_stock & np.isclose(abs(cash), worth, 0.05)
        text = "the amount is its shares times their price, as in a trade. Correct it in the file"
        doubts.append(("cash for shares", paid_for & paid, text, "trade", ("trade", "cash")))
    spent = of_kind(rows, "dividend") & (cash < 0) & (shares > 0)
    if spent.any():
        # A dividend that is taken back mentions its shares too, but at far less than their price.
        spent &= ~(size_of(rows) < 0.5 * shares * with_evidence(rows)["usual_price"].to_numpy())
        spent &= (rows["price"] > 0).to_numpy() | (not section.find("price"))
        text = "a dividend takes cash and brings shares. Correct it in the file"
        doubts.append(("dividend that buys", spent, text, "reinvest", ("reinvest", "dividend")))
    for cause, faulty, text, proposal, offered in doubts:
        for stem, own in _by_stem(rows, faulty, section):
            asking = f"{text}, or say how '{stem or 'it'}' counts here."
            _ask(rows, own, section, f"{cause}: {stem or 'trade'}", asking, proposal, offered)


def _go_the_wrong_way(rows: pd.DataFrame, section: Section) -> Mask:
    """Trades whose cash denies their action, in a file that gives its trades signs."""
    cash, shares = cash_of(rows).to_numpy(), rows["shares"].to_numpy()
    cash = np.where(are_futures(rows), np.nan, cash)  # which may be a gain or a loss
    purchases = of_kind(rows, "buy", "cover") & (shares > 0)
    sales = of_kind(rows, "sell", "short") & (shares != 0)
    # A tiny sale can cost more in fees than it brings.
    charges = (rows["fee"].abs() + rows["tax"].abs()).to_numpy()
    paying, costing = purchases & (cash > 0), sales & (cash < -charges - 0.005)
    signed_sales = (sales & (shares < 0) & (cash > 0)).any()
    # One sign in a typed file is most often a slip, and some brokers give all sums one sign.
    all_below_0 = not section.layout.is_brokers and not (cash[purchases | sales] > 0).any()
    if section.layout.name == PLAIN or all_below_0:
        return np.asarray(costing & (shares > 0) & signed_sales)
    signed_purchases = (purchases & (cash < 0)).sum() >= max(paying.sum(), 1)
    return np.asarray((paying & signed_purchases) | (costing & (signed_purchases | signed_sales)))


def _ask(
    rows: pd.DataFrame,
    own: Mask,
    section: Section,
    key: str,
    text: str,
    proposal: str | None,
    offered: Sequence[str],
    *,
    sure: bool = False,
) -> None:
    """Give these rows the kind that the owner chose, or else the proposal.

    A proposal that is `sure` puts nothing at stake, so an audit only lists it.
    """
    group = rows[own]
    moved = group[(group["shares"] != 0) & (group["asset"] != "")]
    if sure or (proposal in _OF_CASH and (size_of(group) > 0).all()):
        moved = moved[:0]  # these shares are in no doubt, or only mentioned
    counts = moved["shares"].abs().groupby(moved["asset"], observed=True).sum()
    currencies = group["currency"].unique()
    stake = float(np.nansum(size_of(group))) if len(currencies) == 1 and proposal else None
    question = Question(
        key,
        text,
        {action: ACTIONS[action] for action in [*filter(None, [proposal]), *offered]},
        proposal,
        stake=0.0 if sure else stake,
        currency=currencies[0],
        shares={str(asset): count for asset, count in counts.items()},
        typed="another kind of action",
        **section.about(group["line"]),
    )
    answer = section.doubts.ask(question) or "ignore"
    if answer not in ACTIONS or answer == "ask":
        kinds = ", ".join(action for action in ACTIONS if action != "ask")
        raise InputError(f"The answer to '{key}' cannot be '{answer}'. Give one of: {kinds}.")
    amend(rows, own, kind=answer, assumed=key not in section.doubts.answers)


def _by_stem(rows: pd.DataFrame, among: Mask, section: Section) -> Iterator[tuple[str, Mask]]:
    """The rows of each action. A broker's second column is free text, unless it was asked for."""
    if not among.any():
        return
    spellings, codes = distinct(rows.loc[among, ["word", "detail", "symbol", "name"]])
    layout, stems = section.layout, []
    for word, detail, *names in spellings:
        with_detail = detail and (not layout.is_brokers or layout.action(word, detail) == "ask")
        parts = [word, detail] if with_detail else [word]
        stems.append(" + ".join(filter(None, (_stem(part, names) for part in parts))))
    by_row = spread(stems, codes)
    for stem in by_row.unique():
        own = among.copy()
        own[among] = by_row == stem
        yield stem, own


def _stem(text: str, names: Sequence[str]) -> str:
    """An action without what differs from row to row: the asset's names, numbers and the like.

    >>> _stem("EXCHANGED TO ALFA INC (ALFA) (Cash)", ["ALFA", "ALFA INC"])
    'EXCHANGED TO'
    >>> _stem("ALFA - Dividenda", ["ALFA", ""])
    'Dividenda'
    """
    for name in filter(None, names):
        text = text.removeprefix(f"{name} - ")
        start = f" {text} ".replace("(", " ").replace(")", " ").find(f" {name[:20]}", 1)
        text = text[:start] if start > 0 and len(name) > 1 else text
    first, *rest = re.sub(r"\((Cash|Margin)\)", "", text).split() or [""]
    words = [re.sub(r"\d{3,}", "…", first)]
    for word in rest[: _MOST_WORDS - 1]:
        if re.search(r"[\d@]", word):
            break
        words.append(word)
    return without_numbers(" ".join(words)).rstrip(" (:,-–")


def _agree(known: set[str], proposal: str | None) -> bool:
    """Whether a word's plain meaning books its rows as the proposal would."""
    by_sign = {"transfer", "deposit", "withdrawal", "cash"}
    return known == {proposal} or (known <= by_sign and proposal in by_sign)


def _what_they_do(rows: pd.DataFrame) -> str:
    parts = []
    for currency, cash in cash_of(rows).groupby(rows["currency"], observed=True):
        for verb, total in (("in", cash[cash > 0].sum()), ("out", -cash[cash < 0].sum())):
            if total:
                parts.append(f"{show_money(total, str(currency))} {verb}")
    if (rows["shares"] != 0).any():
        parts.append(f"{show_shares(rows['shares'].abs().sum())} shares")
    return f"It has {show_count(len(rows), 'row')}, with {' and '.join(parts) or 'no sum'}."


def _refuse_contradictions(rows: pd.DataFrame, section: Section) -> None:
    """A word such as Order may stand for purchases and sales, which another column tells apart."""
    buys = of_kind(rows, "buy")[: len(section)]
    for position in set(range(len(section.headings))) - section.layout.named(section.headings):
        sales = buys & each(section.text_at(position), lambda word: word.casefold() == "sell")
        if sales.any():
            heading = section.headings[position]
            raise InputError(
                f"{section.place(int(sales.argmax()), position)}: the row says sell, but its "
                f'action counts as buy. Add detail = "{heading}" under [columns] in `layout`, and '
                'name both words of an action, as in sell = "ORDER + SELL".'
            )
