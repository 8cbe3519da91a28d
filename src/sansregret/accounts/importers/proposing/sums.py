"""Which columns are the shares, the price, the amount and the charges, by the rows' arithmetic."""

import re
from contextlib import suppress
from itertools import combinations, permutations
from typing import Any

import numpy as np

from sansregret.accounts.importers.proposing.columns import Column, Proposal, free_columns
from sansregret.accounts.importers.proposing.languages import simplified
from sansregret.accounts.importers.sections import Section, as_text, extracted
from sansregret.accounts.importers.transactions import are_gross
from sansregret.arrays import Floats, Mask
from sansregret.errors import InputError
from sansregret.tables import find_decimal, numbers_in, plain

_MOST_NUMERIC = 10  # that are searched for shares, price and amount


def find_sums(
    table: Section, columns: list[Column], proposal: Proposal, trades: Mask, sells: Mask
) -> None:
    roles = proposal.roles
    found: dict[str, Floats] = {}
    for role in ("shares", "price"):
        if role in proposal.extract:
            cells = extracted(as_text(table.columns[roles[role][0]]), proposal.extract[role])
            with suppress(InputError):
                found[role] = numbers_in(cells, find_decimal([cells]) or ".", str)
    for role in ("debit", "credit", "share_balance", "cash_balance"):
        for column in free_columns(columns, proposal, "number", role)[:1]:
            roles[role] = [column.position]
    charges = _distinct(free_columns(columns, proposal, "number", "fee", "tax"))[:6]
    free = free_columns(columns, proposal, "number", "shares", "price", "amount", "", "action")
    filled = {each.said for each in free if "fill" in plain(each.heading)}
    free = [x for x in free if not (x.said in filled and "order" in plain(x.heading))]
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
        all_charges = _sum(charges, len(rows))  # which a column called Total can be
        rivals = [x for x in rivals if not np.allclose(_sum([x], len(rows)), all_charges)]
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
    # A balance that does not follow the amounts is something else, such as a value or a debt.
    if balance is not None and max(_follows(balance, x) for x in (amount, amount - paid)) < 0.5:
        del roles["cash_balance"]


def _repeats_amounts(charge: Column, amount: Floats, shares: Floats) -> bool:
    """A column such as Charge amount can be what a card was charged for a deposit."""
    given = abs(charge.numbers) > 0
    repeats = abs(abs(charge.numbers) - abs(amount)) < 0.1 * abs(amount)
    return bool((repeats & (amount > 0) & ~(abs(shares) > 0))[given].all() and given.any())


def _is_a_count(column: Column) -> bool:
    """As of rows or of orders: whole numbers that are all different, and in order."""
    steps = np.diff(column.numbers)
    return bool(len(steps) > 2 and ((steps >= 1).all() or (steps <= -1).all()))


def _distinct(columns: list[Column]) -> list[Column]:
    """Less those that repeat an earlier column's numbers."""
    by_numbers = {abs(np.nan_to_num(each.numbers)).tobytes(): each for each in columns[::-1]}
    return list(by_numbers.values())[::-1]


def _sum(charges: Any, count: int) -> Floats:
    return sum((abs(np.nan_to_num(each.numbers)) for each in charges), np.zeros(count))


def _best_product(
    free: list[Column], known: dict[str, Floats], rows: Mask, charges: list[Column]
) -> dict[str, Column]:
    """The columns for which shares times price comes to the amount. Headings settle ties."""
    wanted = [role for role in ("shares", "price", "amount") if role not in known]
    slack = _sum(charges, len(rows))[rows]

    def score(chosen: dict[str, Column]) -> float:
        numbers = {role: abs(x[rows]) for role, x in known.items()}
        numbers |= {role: abs(column.numbers[rows]) for role, column in chosen.items()}
        hints = sum(1.0 if x.said == role else -0.6 for role, x in chosen.items())
        hints += sum(0.3 for x in chosen.values() if re.search("(?i)fill|exec", x.heading))
        hints -= sum(0.1 for x in chosen.values() if plain(x.heading) == "volume")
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
    rivals: list[Column],
    worth: Floats,
    sells: Mask,
    charges: list[Column],
    balance: Floats | None,
) -> Column:
    """The cash that moved: it explains the balance, every row has it, and it is after charges."""
    net = worth + np.where(sells, -1, 1) * _sum(charges, len(worth))

    def score(column: Column) -> float:
        heading = simplified(column.heading)
        said_net = bool(
            re.search(
                r"\bnet|tota+l|gesamt|settle|cash|belopp|bedrag|operation|发生|受渡|淨", heading
            )
        )
        said_gross = bool(re.search(r"gross|brut|principal|sub ?total|lo[ck]al|foreign", heading))
        follows = 0.0 if balance is None else _follows(balance, column.numbers)
        fits = (abs(abs(column.numbers) - net) < 0.02).sum() / max(np.isfinite(net).sum(), 1)
        given = (abs(column.numbers) > 0).mean()
        return float(4 * follows + 3 * given + 0.5 * fits + 0.6 * (said_net - 2 * said_gross))

    return max(rivals, key=score)


def _paid_charges(
    charges: list[Column], amount: Floats, worth: Floats, sells: Mask
) -> list[Column]:
    """One column of charges can be the total of others. The rows' arithmetic tells which count."""

    def fits(some: tuple[Column, ...]) -> int:
        paid = _sum(some, len(worth))
        net = worth + np.where(sells, -paid, paid)
        # An amount that is just as near to shares times price may be before all charges.
        slack = np.minimum(0.011 + 1e-4 * worth, abs(abs(amount) - worth))
        return int((abs(abs(amount) - net) < slack).sum())

    counts = range(len(charges), 0, -1)
    subsets = [some for count in counts for some in combinations(charges, count)]
    return list(max(subsets, key=fits, default=()))


def _follows(balance: Floats, amounts: Floats) -> float:
    """The share of rows at which the balance changes by the amount, in either order of rows."""
    changes = np.diff(balance)
    pairs = [(changes, amounts[1:]), (-changes, amounts[:-1])]
    if not (amounts < 0).any():
        pairs = [(abs(steps), sizes) for steps, sizes in pairs]
    orders = (abs(steps - sizes) < 0.011 for steps, sizes in pairs)
    return max(float(fits.mean()) if len(fits) else 0.0 for fits in orders)
