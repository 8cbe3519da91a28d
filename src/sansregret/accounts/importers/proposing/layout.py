"""A layout for an export that none fits: from its headings, its cells and its rows' arithmetic."""

import re
from typing import Any

import numpy as np

from sansregret.accounts.importers.naming import ISIN, OPTION
from sansregret.accounts.importers.proposing.columns import (
    Column,
    Proposal,
    dated_sample,
    free_columns,
    profiles,
)
from sansregret.accounts.importers.proposing.languages import (
    FUNDING,
    NOT_EXECUTED,
    meaning_of,
    simplified,
)
from sansregret.accounts.importers.proposing.sums import find_sums
from sansregret.accounts.importers.sections import Section, as_text
from sansregret.arrays import Mask
from sansregret.tables import plain
from sansregret.tables.cells import matches

_TRADE_WORDS = ("buy", "sell", "short", "cover", "option")
_DAY_OF_TRADE = "trade|exec|fill|transac|operaz|affars|handel|geschaft|ausfuhr"
_DIGITS = r"(\d(?:[\d.,]*\d)?)"
_VERB = r"(?:^|: )(?i:bought|sold|buy|sell|purchase|sale)"
_TICKER = r"([A-Z][A-Z0-9.]{0,5})"
_IN_TEXT = {
    "shares": (rf"{_DIGITS}(?:/[\d.]+)? [^@]*@", rf"{_VERB} {_DIGITS} "),
    "price": (rf"@ ?[$€£]?{_DIGITS}",),
    "isin": (rf"\b({ISIN})\b",),
    "symbol": (
        rf"\({_TICKER}\)",
        r"^([A-Z][A-Z0-9.]*)/[A-Z]{3}\b",
        rf"\d {_TICKER} +@",
        rf"^{_TICKER} - ",
    ),
    "name": (r"^(?i:bought|sold|buy|sell|purchase|sale|dividend) +[\d.,]+ +([^@]*[^@ ])",),
}


def propose(table: Section) -> Proposal | None:
    """None if the table shows no sign of listing trades."""
    table = dated_sample(table)
    if not len(table):
        return None
    columns = profiles(table)
    proposal = Proposal()
    if not _find_date(columns, proposal):
        return None
    _find_names(columns, proposal)
    trades, sells = _find_actions(columns, proposal)
    trades &= ~_failed(columns)
    _find_in_text(table, columns, proposal, trades)
    find_sums(table, columns, proposal, trades, sells)
    _find_currencies(columns, proposal)
    roles = proposal.roles
    proposal.shows_trades |= roles.keys() >= {"shares", "debit", "credit"}
    if proposal.lacks:
        return proposal if proposal.shows_trades else None
    _find_orders_that_failed(columns, proposal)
    proposal.shows_trades |= "price" in roles and _actions_vary(columns, proposal)
    if "action" not in roles and not proposal.shows_trades:
        # With no words to go by, only signs tell trades from positions.
        signed = [role for role in ("shares", "amount", "gross") if role in roles]
        if not any((columns[roles[role][0]].numbers < 0).any() for role in signed):
            return None
    return proposal


def _actions_vary(columns: list[Column], proposal: Proposal) -> bool:
    """In any language, an asset has several actions, whereas a position keeps its type."""
    roles = proposal.roles
    if "action" not in roles:
        return False
    asset = next(roles[role][0] for role in ("symbol", "isin", "name") if role in roles)
    pairs = set(zip(columns[asset].words, columns[roles["action"][0]].words, strict=True))
    assets = [name for name, word in pairs if name and word]
    return len(assets) > len(set(assets))


def _find_date(columns: list[Column], proposal: Proposal) -> bool:
    executed = ~_failed(columns)

    def rank(column: Column) -> tuple[Any, ...]:
        of_trade = re.search(_DAY_OF_TRADE, simplified(column.heading))
        return (column.words[executed] != "").sum(), column.said != "settlement", bool(of_trade)

    dated = free_columns(columns, proposal, "date")
    if dated:
        best = max(dated, key=rank)
        proposal.roles["date"] = [best.position]
        if any(" as of " in word for word in best.words):
            proposal.extract["date"] = "^(?:.* as of )?(.*)$"
    return bool(dated)


def _find_names(columns: list[Column], proposal: Proposal) -> None:
    def are_tickers(column: Column) -> bool:
        words = column.words[column.words != ""]
        ticker_like = np.mean(
            [bool(re.fullmatch(r"[A-Z][A-Z0-9.:/-]{0,11}", w) or OPTION.match(w)) for w in words]
        )
        # V is Visa as well as a sale, so only a vague heading such as Code leaves it in doubt.
        acts = np.mean([meaning_of(w) not in ("", "option") for w in words]) >= 0.3
        return bool(ticker_like > 0.7 and (not acts or re.search("(?i)symb|tick", column.heading)))

    def take(role: str, found: list[Column]) -> None:
        if found:
            proposal.roles[role] = [found[0].position]

    take("isin", free_columns(columns, proposal, "isin"))
    for holds in ("text", "number"):
        take("account", free_columns(columns, proposal, holds, "account"))
    take("asset_class", free_columns(columns, proposal, "text", "asset_class"))
    said_symbols = free_columns(columns, proposal, "text", "symbol")
    symbols = [each for each in said_symbols if are_tickers(each)]
    symbols += [
        each for each in free_columns(columns, proposal, "text", "name") if are_tickers(each)
    ]
    if not symbols and "isin" not in proposal.roles:
        symbols = [each for each in said_symbols if _trade_words(each).mean() < 0.1]
        symbols += free_columns(columns, proposal, "number", "symbol")
        symbols += [
            each for each in free_columns(columns, proposal, "text", "") if are_tickers(each)
        ]
    take("symbol", sorted(symbols, key=lambda each: not plain(each.heading).startswith("symbol")))
    take("name", free_columns(columns, proposal, "text", "name"))


def _find_orders_that_failed(columns: list[Column], proposal: Proposal) -> None:
    """An order that was cancelled can be partly filled, if a column counts the filled shares."""
    shares = columns[proposal.roles["shares"][0]]
    if "fill" in simplified(shares.heading) and (shares.numbers == 0).any():
        proposal.skip[shares.position] = sorted(set(shares.words[shares.numbers == 0]))
        return
    for column in free_columns(columns, proposal, "text", "status"):
        if words := sorted(set(column.words[_failed([column])])):
            proposal.skip[column.position] = words


def _failed(columns: list[Column]) -> Mask:
    """The rows whose status says that the order did not trade."""
    failed = np.zeros(len(columns[0].words), bool)
    for column in (each for each in columns if each.said == "status"):
        failed |= [bool(re.search(NOT_EXECUTED, simplified(word))) for word in column.words]
    return failed


def _meanings(column: Column) -> Any:
    return np.array([meaning_of(word[:40]) for word in column.words])


def _trade_words(column: Column) -> Mask:
    return np.isin(_meanings(column), _TRADE_WORDS)


def _find_actions(columns: list[Column], proposal: Proposal) -> tuple[Mask, Mask]:
    """Returns the rows that words call trades, and those that they call sales."""

    def score(column: Column) -> float:
        brief = np.mean([len(word) < 30 and not re.search(r"\d", word) for word in column.words])
        hinted = 0.3 * (column.said == "action") * (column.words != "").mean()
        return float((_meanings(column) != "").mean() * (1 + brief) / 2 + hinted)

    free = free_columns(columns, proposal, "text", "action", "text", "", "symbol")
    texts = [x for x in free if x.said == "action" or (_meanings(x) != "").mean() > 0.2]
    nothing = np.zeros(len(columns[0].words), bool)
    if not texts:
        return nothing, nothing
    first = max(texts, key=score)
    # The funding of an open position has its side too, so another column must tell it from trades.
    if _trade_words(first).all():
        kinds = ((x, set(map(simplified, x.words))) for x in texts if x.said == "action")
        funded = (x for x, words in kinds if "trade" in words and any(map(FUNDING.match, words)))
        first = next(funded, first)
    meanings = _meanings(first)
    proposal.roles["action"] = [first.position]
    # A second column can say which way an order went, or what the rows of a catch-all word are.
    seconds = {each.position: _meanings(each) for each in free if each is not first}
    unclear = np.isin(meanings, ["", "transfer"])
    gains = {k: (unclear & np.isin(said, _TRADE_WORDS)).sum() for k, said in seconds.items()}
    for k, said in seconds.items():
        gains[k] += ((first.words == "") & (said != "")).sum()
    if gains and max(gains.values()):
        second = max(gains, key=gains.__getitem__)
        proposal.roles["detail"] = [second]
        meanings = np.where(unclear, seconds[second], meanings)
    elif not {"buy", "sell"} <= set(meanings):
        # Two words, such as credit and debit, may be all that tells a purchase from a sale.
        sides = (x for x in free if x is not first and len(set(x.words[unclear])) == 2)
        if np.isin(meanings, _TRADE_WORDS).any():  # then they are more often two owners or brokers
            sides = (x for x in sides if any(simplified(w).startswith("debit") for w in x.words))
        if side := next((x for x in sides if not x.said and all(map(str.isalpha, x.words))), None):
            proposal.roles["detail"] = [side.position]
    trades = np.isin(meanings, _TRADE_WORDS)
    proposal.shows_trades = bool(np.isin(meanings, ["buy", "sell", "option"]).any())
    if not (meanings != "").any() and len(set(first.words)) < 2:
        del proposal.roles["action"]
    return trades, np.isin(meanings, ["sell", "short"])


def _find_in_text(table: Section, columns: list[Column], proposal: Proposal, trades: Mask) -> None:
    """What no column has to itself can stand inside a description."""
    numeric = {each.said for each in columns if each.holds == "number"}
    named = proposal.roles.keys() & {"symbol", "isin"}
    wanted = [role for role in ("shares", "price") if role not in numeric]
    wanted += [] if named else ["isin", "symbol", "name"]
    for role in wanted if trades.any() else ():
        for column in (each for each in columns if each.holds == "text"):
            cells = as_text(table.columns[column.position]).filter(trades)
            fitting = (x for x in _IN_TEXT[role] if matches(cells, x).mean() > 0.7)
            if role not in proposal.roles and (pattern := next(fitting, None)):
                proposal.roles[role], proposal.extract[role] = [column.position], pattern
    if not proposal.roles.keys() & {"symbol", "name"}:
        hints = ("text",) if "isin" in proposal.roles else ("text", "")
        for column in free_columns(columns, proposal, "text", *hints)[:1]:
            proposal.roles["name"] = [column.position]


def _find_currencies(columns: list[Column], proposal: Proposal) -> None:
    roles = proposal.roles
    for role in ("price_currency", "fee_currency"):
        for column in free_columns(columns, proposal, "currency", role)[:1]:
            roles[role] = [column.position]
    free = free_columns(columns, proposal, "currency", "currency")
    cash = next((columns[roles[x][0]] for x in ("amount", "gross", "debit") if x in roles), None)
    price = columns[roles["price"][0]] if "price" in roles else None

    def nearness(column: Column, other: Column | None) -> tuple[Any, ...]:
        if other is None:
            return ((column.words != "").mean(),)
        shared = set(simplified(column.heading).split()) & set(simplified(other.heading).split())
        said_cash = re.search("account|base|cash|settle|compte", simplified(column.heading))
        full = (column.words[np.isfinite(other.numbers)] != "").all()
        return full, len(shared), bool(said_cash), -abs(column.position - other.position - 0.1)

    if free:
        best = max(free, key=lambda column: nearness(column, cash))
        roles["currency"] = [best.position]
        free.remove(best)
    if price is None or "price_currency" in roles or "currency" not in roles:
        return
    beside = [each for each in free if abs(each.position - price.position) == 1]
    if beside:
        roles["price_currency"] = [beside[-1].position]
    elif cash is not None and not free and "shares" in roles and price.holds == "number":
        # One column of currencies is the price's, if trades do not come to shares times price.
        worth = abs(columns[roles["shares"][0]].numbers * price.numbers)
        with np.errstate(all="ignore"):
            ratios = abs(cash.numbers) / worth
        codes = columns[roles["currency"][0]].words
        for code in set(codes) - {""}:
            own = ratios[(codes == code) & np.isfinite(ratios) & (worth > 200)]
            if len(own) and abs(np.median(own) - 1) > 0.04 and not 50 < np.median(own) < 101:
                roles["price_currency"] = roles.pop("currency")
                return
