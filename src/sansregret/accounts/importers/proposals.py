"""A layout for an export that none fits: from its headings, its cells and its rows' arithmetic."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import combinations, permutations
from typing import Any

import numpy as np
import pyarrow.compute as pc

from sansregret.accounts.importers.languages import (
    NOT_EXECUTED,
    meaning_of,
    role_of,
    simplified,
)
from sansregret.accounts.importers.layouts import choices_in, find_headings
from sansregret.accounts.importers.naming import ISIN
from sansregret.accounts.importers.sections import (
    Section,
    as_text,
    extracted,
    numbers_with_both_marks,
)
from sansregret.accounts.importers.transactions import are_gross
from sansregret.arrays import Floats, Mask
from sansregret.errors import InputError
from sansregret.tables import find_decimal, numbers_in, plain
from sansregret.tables.cells import COMPACT_DAY, DATE, MISSING, NUMBER, SERIAL_DAY, matches

_SAMPLE_ROWS = 3000
_MOST_NUMERIC = 10  # that are searched for shares, price and amount
_TRADE_WORDS = ("buy", "sell", "short", "cover", "option")
_DIGITS = r"(\d(?:[\d.,]*\d)?)"
_IN_TEXT = {
    "shares": (rf"{_DIGITS}(?:/[\d.]+)? [^@]*@", rf"^(?i:bought|sold|buy|sell) {_DIGITS} "),
    "price": (rf"@ ?[$€£]?{_DIGITS}",),
    "isin": (rf"\b({ISIN})\b",),
    "symbol": (r"\(([A-Z][A-Z0-9.]{0,5})\)", r"^([A-Z][A-Z0-9.]*)/[A-Z]{3}\b"),
}


@dataclass
class Proposal:
    """The positions of the columns for each role, and what else a mapping file would say."""

    roles: dict[str, list[int]] = field(default_factory=dict)
    extract: dict[str, str] = field(default_factory=dict)
    skip: dict[int, list[str]] = field(default_factory=dict)
    shows_trades: bool = False
    """Whether words such as buy, fees, or cash against the shares rule out positions."""

    @property
    def lacks(self) -> str:
        """What no column was found for, without which there are no trades. Or ""."""
        needs = {
            "the asset": {"symbol", "isin", "name"},
            "the shares": {"shares"},
            "the price or the amount": {"price", "amount", "gross", "debit", "credit"},
        }
        return " or for ".join(what for what, roles in needs.items() if not roles & set(self.roles))

    def mapping(self, headings: Any) -> dict[str, Any]:
        """As the keys of a mapping file."""
        columns = {role: [_spelling(k, headings) for k in ks] for role, ks in self.roles.items()}
        entry: dict[str, Any] = {} if "action" in self.roles else {"trades_alone": True}
        entry["columns"] = {role: x[0] if len(x) == 1 else x for role, x in columns.items() if x}
        if extract := {role: x for role, x in self.extract.items() if role in entry["columns"]}:
            entry["extract"] = extract
        if self.skip:
            entry["skip"] = {_spelling(k, headings): words for k, words in self.skip.items()}
        return entry


@dataclass(frozen=True)
class _Column:
    position: int
    heading: str
    said: str
    """The role that its heading suggests."""
    holds: str
    """One of date, number, currency, isin, text and nothing."""
    words: Any
    numbers: Floats


def propose(table: Section) -> Proposal | None:
    """None if the table shows no sign of listing trades."""
    table = _sample(table)
    if not len(table):
        return None
    columns = _profiles(table)
    proposal = Proposal()
    if not _find_date(columns, proposal):
        return None
    _find_names(columns, proposal)
    trades, sells = _find_actions(columns, proposal)
    _find_in_text(table, columns, proposal, trades)
    _find_sums(table, columns, proposal, trades, sells)
    _find_currencies(columns, proposal)
    roles = proposal.roles
    if proposal.lacks:
        return proposal if proposal.shows_trades else None
    _find_orders_that_failed(columns, proposal)
    if "action" not in roles and not proposal.shows_trades:
        # With no words to go by, only signs tell trades from positions.
        signed = [role for role in ("shares", "amount", "gross") if role in roles]
        if not any((columns[roles[role][0]].numbers < 0).any() for role in signed):
            return None
    return proposal


def _sample(table: Section) -> Section:
    """The first rows that have a date in any column."""
    table = table.only(np.arange(len(table)) < _SAMPLE_ROWS)
    dated = np.zeros(len(table), bool)
    for heading, cells in zip(table.headings, table.columns, strict=True):
        dated |= _are_dates(as_text(cells), heading)
    return table.only(dated)


def _are_dates(cells: Any, heading: str) -> Mask:
    pattern = rf"{DATE}|^\d{{8}};\d{{6}}$|\d as of \d"
    if role_of(heading) in ("date", "settlement"):
        pattern += f"|{COMPACT_DAY}|{SERIAL_DAY}"
    return matches(cells, pattern)


def _profiles(table: Section) -> list[_Column]:
    texts = [as_text(cells) for cells in table.columns]
    numeric = [cells for cells in texts if matches(cells, NUMBER).any()]
    decimal = table.decimal or find_decimal(numeric) or table.usual_decimal or "."
    columns: list[_Column] = []
    for position, (heading, cells) in enumerate(zip(table.headings, texts, strict=True)):
        words = np.array(cells.to_pylist(), object)
        filled = np.array([word.lower() not in MISSING for word in words], bool)
        words[~filled] = ""
        said, holds, numbers = role_of(heading), "text", np.full(len(words), np.nan)
        if not filled.any():
            holds = "nothing"
        elif _are_dates(cells, heading)[filled].mean() > 0.8:
            holds = "date"
        elif matches(cells, f"^{ISIN}$")[filled].mean() > 0.6:
            holds = "isin"
        elif said.endswith("currency") and matches(cells, "^[A-Za-z]{3}$")[filled].mean() > 0.8:
            holds = "currency"
        elif matches(cells, NUMBER)[filled].mean() > 0.8:
            with suppress(InputError):
                mark = table.decimal or find_decimal([cells]) or decimal
                only = pc.if_else(matches(cells, NUMBER) & ~matches(cells, r"\d\pL$"), cells, None)
                numbers, holds = numbers_with_both_marks(only, mark, str), "number"
        if holds == "number" and not heading and _heads_its_neighbour(columns[-1]):
            said, heading = columns[-1].said, columns[-1].heading
            columns[-1] = replace(columns[-1], said="currency", holds="currency")
        columns.append(_Column(position, heading, said, holds, words, numbers))
    return columns


def _heads_its_neighbour(column: _Column) -> bool:
    """A sum's heading can stand over its currency, with its numbers in the next column."""
    return bool(column.said) and all(re.fullmatch("([A-Z]{3})?", word) for word in column.words)


def _free(columns: list[_Column], proposal: Proposal, holds: str, *said: str) -> list[_Column]:
    """The columns with no role yet, in the order of what their headings say, if that is given."""
    taken = {position for positions in proposal.roles.values() for position in positions}
    found = [each for each in columns if each.holds == holds and each.position not in taken]
    return [each for hint in said for each in found if each.said == hint] if said else found


def _find_date(columns: list[_Column], proposal: Proposal) -> bool:
    def rank(column: _Column) -> tuple[Any, ...]:
        of_trade = re.search("trade|exec|fill|transac|operaz|affars", simplified(column.heading))
        return (column.words != "").mean() > 0.9, column.said != "settlement", bool(of_trade)

    dated = _free(columns, proposal, "date")
    if dated:
        best = max(dated, key=rank)
        proposal.roles["date"] = [best.position]
        if any(" as of " in word for word in best.words):
            proposal.extract["date"] = "^(?:.* as of )?(.*)$"
    return bool(dated)


def _find_names(columns: list[_Column], proposal: Proposal) -> None:
    def are_tickers(column: _Column) -> bool:
        words = column.words[column.words != ""]
        ticker_like = np.mean([bool(re.fullmatch(r"[A-Z][A-Z0-9.:/-]{0,11}", w)) for w in words])
        return bool(
            ticker_like > 0.7
            and np.mean([meaning_of(w) not in ("", "option") for w in words]) < 0.3
        )

    def take(role: str, found: list[_Column]) -> None:
        if found:
            proposal.roles[role] = [found[0].position]

    take("isin", _free(columns, proposal, "isin"))
    for holds in ("text", "number"):
        take("account", _free(columns, proposal, holds, "account"))
    take("asset_class", _free(columns, proposal, "text", "asset_class"))
    said_symbols = _free(columns, proposal, "text", "symbol")
    symbols = [each for each in said_symbols if are_tickers(each)]
    symbols += [each for each in _free(columns, proposal, "text", "name") if are_tickers(each)]
    if not symbols and "isin" not in proposal.roles:
        symbols = [each for each in said_symbols if _trade_words(each).mean() < 0.1]
        symbols += _free(columns, proposal, "number", "symbol")
        symbols += [each for each in _free(columns, proposal, "text", "") if are_tickers(each)]
    take("symbol", sorted(symbols, key=lambda each: "symbol" not in plain(each.heading)))
    take("name", _free(columns, proposal, "text", "name"))


def _find_orders_that_failed(columns: list[_Column], proposal: Proposal) -> None:
    """An order that was cancelled can be partly filled, if a column counts the filled shares."""
    shares = columns[proposal.roles["shares"][0]]
    if "fill" in simplified(shares.heading) and (shares.numbers == 0).any():
        proposal.skip[shares.position] = sorted(set(shares.words[shares.numbers == 0]))
        return
    for column in _free(columns, proposal, "text", "status"):
        if words := sorted(w for w in set(column.words) if re.search(NOT_EXECUTED, simplified(w))):
            proposal.skip[column.position] = words


def _meanings(column: _Column) -> Any:
    return np.array([meaning_of(word[:40]) for word in column.words])


def _trade_words(column: _Column) -> Mask:
    return np.isin(_meanings(column), _TRADE_WORDS)


def _find_actions(columns: list[_Column], proposal: Proposal) -> tuple[Mask, Mask]:
    """Returns the rows that words call trades, and those that they call sales."""

    def score(column: _Column) -> float:
        brief = np.mean([len(word) < 30 and not re.search(r"\d", word) for word in column.words])
        hinted = 0.3 * (column.said == "action") * (column.words != "").mean()
        return float((_meanings(column) != "").mean() * (1 + brief) / 2 + hinted)

    free = _free(columns, proposal, "text", "action", "text", "", "symbol")
    texts = [x for x in free if x.said == "action" or (_meanings(x) != "").mean() > 0.2]
    nothing = np.zeros(len(columns[0].words), bool)
    if not texts:
        return nothing, nothing
    first = max(texts, key=score)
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
    trades = np.isin(meanings, _TRADE_WORDS)
    proposal.shows_trades = bool(np.isin(meanings, ["buy", "sell"]).any())
    if not (meanings != "").any() and len(set(first.words)) < 2:
        del proposal.roles["action"]
    return trades, np.isin(meanings, ["sell", "short"])


def _find_in_text(table: Section, columns: list[_Column], proposal: Proposal, trades: Mask) -> None:
    """What no column has to itself can stand inside a description."""
    numeric = {each.said for each in columns if each.holds == "number"}
    named = proposal.roles.keys() & {"symbol", "isin"}
    wanted = [role for role in ("shares", "price") if role not in numeric]
    wanted += [] if named else ["isin", "symbol"]
    for role in wanted if trades.any() else ():
        for column in (each for each in columns if each.holds == "text"):
            cells = as_text(table.columns[column.position]).filter(trades)
            fitting = (x for x in _IN_TEXT[role] if matches(cells, x).mean() > 0.7)
            if role not in proposal.roles and (pattern := next(fitting, None)):
                proposal.roles[role], proposal.extract[role] = [column.position], pattern
    if not proposal.roles.keys() & {"symbol", "name"}:
        hints = ("text",) if "isin" in proposal.roles else ("text", "")
        for column in _free(columns, proposal, "text", *hints)[:1]:
            proposal.roles["name"] = [column.position]


def _find_sums(
    table: Section, columns: list[_Column], proposal: Proposal, trades: Mask, sells: Mask
) -> None:
    roles = proposal.roles
    found: dict[str, Floats] = {}
    for role in ("shares", "price"):
        if role in proposal.extract:
            cells = extracted(as_text(table.columns[roles[role][0]]), proposal.extract[role])
            with suppress(InputError):
                found[role] = numbers_in(cells, find_decimal([cells]) or ".", str)
    for role in ("debit", "credit", "share_balance", "cash_balance"):
        for column in _free(columns, proposal, "number", role)[:1]:
            roles[role] = [column.position]
    charges = _distinct(_free(columns, proposal, "number", "fee", "tax"))[:6]
    free = _free(columns, proposal, "number", "shares", "price", "amount", "", "action")
    free = [each for each in free if each.said or not _is_a_count(each)][:_MOST_NUMERIC]
    if len(roles.keys() & {"debit", "credit"}) == 2:
        credit, debit = (columns[roles[role][0]].numbers for role in ("credit", "debit"))
        found["amount"] = np.nan_to_num(credit) - abs(np.nan_to_num(debit))
    rows = trades if trades.any() else np.ones(len(trades), bool)
    for role, column in _best_product(free, found, rows, charges).items():
        roles[role], found[role] = [column.position], column.numbers
    shares, price = (found.get(role, np.full(len(rows), np.nan)) for role in ("shares", "price"))
    if not trades.any():
        sells = shares < 0
    worth = np.where(rows, abs(shares * price), np.nan)
    balance = columns[roles["cash_balance"][0]].numbers if "cash_balance" in roles else None
    if "amount" in roles:
        taken = roles.get("shares", []) + roles.get("price", [])
        rivals = [x for x in free if x.said == "amount" and x.position not in taken]
        best = _best_amount([columns[roles["amount"][0]], *rivals], worth, sells, charges, balance)
        roles["amount"], found["amount"] = [best.position], best.numbers
    amount = found.get("amount", np.full(len(rows), np.nan))
    proposal.shows_trades |= bool((shares * amount < 0).mean() > 0.5)
    charges = [x for x in charges if not _repeats_amounts(x, amount, shares)]
    charges = _paid_charges(charges, amount, worth, sells)
    for column in charges:
        roles.setdefault(column.said, []).append(column.position)
    proposal.shows_trades |= bool(
        "fee" in roles and np.nansum(abs(columns[roles["fee"][0]].numbers))
    )
    paid = _sum(charges, len(rows))
    if "amount" in roles:
        said_gross = re.search(
            r"gross|brut|principal", simplified(columns[roles["amount"][0]].heading)
        )
        if are_gross(np.where(rows, shares, np.nan), price, amount, paid) or (
            said_gross and "price" not in roles
        ):
            roles["gross"] = roles.pop("amount")
    # A balance that does not follow the amounts is something else, such as the account's value.
    if (
        balance is not None
        and max(_follows(balance, amount), _follows(balance, amount - paid)) < 0.5
    ):
        del roles["cash_balance"]


def _repeats_amounts(charge: _Column, amount: Floats, shares: Floats) -> bool:
    """A column such as Charge amount can be what a card was charged for a deposit."""
    given = abs(charge.numbers) > 0
    repeats = abs(abs(charge.numbers) - abs(amount)) < 0.1 * abs(amount)
    return bool((repeats & (amount > 0) & ~(abs(shares) > 0))[given].all() and given.any())


def _is_a_count(column: _Column) -> bool:
    """As of rows or of orders: whole numbers that are all different, and in order."""
    steps = np.diff(column.numbers)
    return bool(len(steps) > 2 and ((steps >= 1).all() or (steps <= -1).all()))


def _distinct(columns: list[_Column]) -> list[_Column]:
    """Less those that repeat an earlier column's numbers."""
    by_numbers = {abs(np.nan_to_num(each.numbers)).tobytes(): each for each in columns[::-1]}
    return list(by_numbers.values())[::-1]


def _sum(charges: Any, count: int) -> Floats:
    return sum((abs(np.nan_to_num(each.numbers)) for each in charges), np.zeros(count))


def _best_product(
    free: list[_Column], known: dict[str, Floats], rows: Mask, charges: list[_Column]
) -> dict[str, _Column]:
    """The columns for which shares times price comes to the amount. Headings settle ties."""
    wanted = [role for role in ("shares", "price", "amount") if role not in known]
    slack = _sum(charges, len(rows))[rows]

    def score(chosen: dict[str, _Column]) -> float:
        numbers = {role: abs(x[rows]) for role, x in known.items()}
        numbers |= {role: abs(column.numbers[rows]) for role, column in chosen.items()}
        hints = sum(1.0 if x.said == role else -0.6 for role, x in chosen.items())
        hints += sum(0.3 for x in chosen.values() if re.search("(?i)fill|exec", x.heading))
        hints += sum(0.2 * (numbers[role] > 0).mean() for role in chosen)
        if len(numbers) < 3:
            return float(hints - 9 * any(x.said != role for role, x in chosen.items()))
        worth, amount = numbers["shares"] * numbers["price"], numbers["amount"]
        fits = (abs(worth - amount) <= slack + 0.02 * amount) & (amount > 0)
        fits &= (numbers["shares"] != 1) & (numbers["price"] != 1)  # a factor of 1 proves nothing
        # With no headings to go by, shares are the rounder of the two factors.
        return float(hints + 4 * fits.mean() + 0.01 * (numbers["shares"] % 1 == 0).mean())

    options = [
        dict(zip(some, picked, strict=True))
        for count in range(len(wanted) + 1)
        for some in combinations(wanted, count)
        for picked in permutations(free, count)
    ]
    return max(options, key=score)


def _best_amount(
    rivals: list[_Column],
    worth: Floats,
    sells: Mask,
    charges: list[_Column],
    balance: Floats | None,
) -> _Column:
    """The cash that moved: it explains the balance, every row has it, and it is after charges."""
    net = worth + np.where(sells, -1, 1) * _sum(charges, len(worth))

    def score(column: _Column) -> float:
        heading = simplified(column.heading)
        said_net = bool(
            re.search(r"\bnet|tota+l|gesamt|settle|cash|belopp|bedrag|operation", heading)
        )
        said_gross = bool(re.search(r"gross|brut|principal|sub ?total|lo[ck]al|foreign", heading))
        follows = 0.0 if balance is None else _follows(balance, column.numbers)
        fits = (abs(abs(column.numbers) - net) < 0.02).sum() / max(np.isfinite(net).sum(), 1)
        given = (abs(column.numbers) > 0).mean()
        return float(4 * follows + 3 * given + 0.5 * fits + 0.6 * (said_net - 2 * said_gross))

    return max(rivals, key=score)


def _paid_charges(
    charges: list[_Column], amount: Floats, worth: Floats, sells: Mask
) -> list[_Column]:
    """One column of charges can be the total of others. The rows' arithmetic tells which count."""

    def fits(some: tuple[_Column, ...]) -> int:
        paid = _sum(some, len(worth))
        net = worth + np.where(sells, -paid, paid)
        return int(((abs(abs(amount) - net) < 0.011 + 1e-4 * worth) & (paid > 0)).sum())

    counts = range(len(charges), 0, -1)
    subsets = [some for count in counts for some in combinations(charges, count)]
    return list(max(subsets, key=fits, default=()))


def _follows(balance: Floats, amounts: Floats) -> float:
    """The share of rows at which the balance changes by the amount, in either order of rows."""
    changes, sizes = abs(np.diff(balance)), abs(amounts)
    orders = (abs(changes - each) < 0.011 for each in (sizes[1:], sizes[:-1]))
    return max(float(fits.mean()) if len(fits) else 0.0 for fits in orders)


def _find_currencies(columns: list[_Column], proposal: Proposal) -> None:
    roles = proposal.roles
    for role in ("price_currency", "fee_currency"):
        for column in _free(columns, proposal, "currency", role)[:1]:
            roles[role] = [column.position]
    free = _free(columns, proposal, "currency", "currency")
    cash = next((columns[roles[x][0]] for x in ("amount", "gross", "debit") if x in roles), None)
    price = columns[roles["price"][0]] if "price" in roles else None

    def nearness(column: _Column, other: _Column | None) -> tuple[Any, ...]:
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


def _spelling(position: int, headings: Any) -> str:
    """How a mapping file names a column: by its heading, or by its number if that is not enough."""
    heading = headings[position]
    unique = plain(heading) and find_headings(choices_in(heading), headings) == [position]
    return heading if unique else f"#{position + 1}"
