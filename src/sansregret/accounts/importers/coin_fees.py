"""Fees that an exchange takes in a coin, which must not pass for as much money."""

import re

import pandas as pd

from sansregret.accounts.importers.drafts import cash_of
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend, distinct
from sansregret.accounts.questions import Question
from sansregret.accounts.schema import of_kind
from sansregret.display import show_some
from sansregret.market.currency_codes import KNOWN_CURRENCIES

_HIGHEST_FEE = 0.05  # of the coins that are bought


def settle_fees_in_coins(rows: pd.DataFrame, section: Section) -> None:
    """A code alone does not tell a coin from a rare currency, so it is asked about."""
    if not section.find("fee_currency"):
        return
    codes = section.text("fee_currency")
    words = pd.DataFrame({"code": codes, "symbol": rows["symbol"], "own": section.text("currency")})
    spellings, places = distinct(words)
    sides = pd.Series([_side_of(*each) for each in spellings]).to_numpy()[places]
    fees = rows["fee"] + rows["foreign_fee"]
    if not (in_coins := (sides != "money") & (fees != 0)).any():
        return
    withheld = in_coins & (sides == "bought") & of_kind(rows, "buy")
    withheld &= fees.between(0, _HIGHEST_FEE * rows["shares"])
    question = Question(
        "fees in coins",
        f"fees are given in {show_some(codes[in_coins].unique())}. Are those coins, or money?",
        {
            "coins": "A fee in the coin that was bought leaves fewer of them. Any other is left "
            "out of the gain, and the coins that paid it stay.",
            "money": "They are money, as the amounts are.",
        },
        "coins" if withheld.any() else None,
        **section.about(rows["line"][in_coins]),
    )
    if section.doubts.ask(question) != "coins":
        return
    worth = rows["shares"] * rows["price"]
    amend(rows, withheld & cash_of(rows).isna(), gross=worth)
    taken_already = cash_of(rows).abs() - worth > 0.5 * fees * rows["price"]
    amend(rows, withheld & ~taken_already, shares=rows["shares"] - fees)
    amend(rows, in_coins, fee=0.0, foreign_fee=0.0, fee_currency="")


def _side_of(code: str, symbol: str, own_currency: str) -> str:
    """In a pair such as ALFAUSDT, the first coin is bought and the second is the money."""
    is_money = code in (*KNOWN_CURRENCIES, "GBX", own_currency) or "USD" in code
    if is_money or not re.fullmatch("[A-Z0-9]+", code) or re.search(f".{code}$", symbol):
        return "money"
    return "bought" if symbol.startswith(code) else "other"
