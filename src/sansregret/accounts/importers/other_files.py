"""What a file seems to be, if it is no export of transactions or positions."""

import re

from sansregret.accounts.importers.proposing.languages import role_of, simplified
from sansregret.accounts.importers.sections import Section
from sansregret.errors import InputError

_WANTED = "An audit takes your broker's list of transactions, or the positions that you held."
_GAINS = "a report of realised gains, which leaves out what is still held"
_BOUGHT = "acquired|open date|buy (date|price)"


def refuse_lookalikes(table: Section) -> None:
    """Sold lots, accrued dividends and one table of a long report would pass for a history."""
    if list(table.headings[1:2]) == ["Header"]:
        seems = (
            "a report of Interactive Brokers other than its activity statement in English. "
            "Download that one, with English as its language"
        )
        raise _refusal(table, seems)
    if table.headed("Pos Effect") and table.headed("Price Improvement|Time Placed|Time Canceled"):
        seems = "thinkorswim's orders of one day, with no fees. Export its Account Statement"
        raise _refusal(table, seems)
    if table.headed("GrossRate") and table.headed("ExDate"):
        raise _refusal(table, "dividends as they accrued, which move no cash")
    lots = _has(table, _BOUGHT) and _has(table, "date sold|close date|proceeds|sell (date|price)")
    round_trips = all(_has(table, said) for said in ("open time", "close time", "profit"))
    round_trips |= _has(table, "take profit") and _has(table, "stop loss")  # in any language
    if round_trips or (lots and not table.find("action")):
        raise _refusal(table, _GAINS)


def refuse_other_files(table: Section) -> None:
    """For a table that no layout fits, and for which none can be proposed."""
    roles = {role_of(heading) for heading in table.headings}
    weighs = _has(table, "weight|alloc|fraction|percent|pct") or "%" in "".join(table.headings)
    says_how_much = weighs or roles & {"date", "shares", "amount"}
    if table.headed("CurrencyPrimary"):
        seems = "a Flex query that lacks a field, such as Type for its cash transactions"
    elif _has(table, r"^(adj |adjusted )?close\b") and not roles & {"action", "amount"}:
        seems = "prices. Give it as the prices, after the account"
    elif _has(table, _BOUGHT) and _has(table, "gain|profit"):
        seems = _GAINS
    elif _has(table, "(prediction|forecast)s?$"):
        seems = "forecasts"
    elif _has(table, "^(symbol|ticker)$") and len(table.headings) > 3 and not says_how_much:
        seems = "a list of securities, as from a screener: no column says how much was held"
    elif not roles & {"date", "settlement"} or not roles & {"amount", "debit", "credit"}:
        return
    elif roles & {"text", "action", "debit"} and not roles & {"shares", "symbol", "isin"}:
        seems = "a statement of cash, as of a bank or a card: no column has an asset or a quantity"
    elif "action" in roles and "shares" not in roles:
        seems = "a list of payments, such as dividends: no column has a quantity of shares"
    else:
        return
    raise _refusal(table, seems)


def _has(table: Section, pattern: str) -> bool:
    return any(re.search(pattern, simplified(heading)) for heading in table.headings)


def _refusal(table: Section, seems: str) -> InputError:
    return InputError(
        f"{table.source} seems to hold {seems}. {_WANTED} If it is one of those, name its columns "
        "in a mapping file, `layout`."
    )
