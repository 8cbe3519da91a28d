"""Fees that an exchange takes in a coin, which must not pass for as much money."""

import re

import pandas as pd

from sansregret.accounts.importers.drafts import cash_of
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend, distinct, filled
from sansregret.accounts.questions import Question
from sansregret.accounts.schema import of_kind
from sansregret.display import show_some
from sansregret.market.currency_codes import KNOWN_CURRENCIES

_USUAL_FEE = 0.05  # or less, of the coins that are bought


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
    withheld = in_coins & (sides == "bought") & of_kind(rows, "buy", "trade")
    withheld &= fees.between(0, rows["shares"], "neither")
    question = Question(
        "fees in coins",
        f"fees are given in {show_some(codes[in_coins].unique())}. Are those coins, or money?",
        {
            "coins": "A fee in the coin that was bought leaves fewer of them. Any other is left "
            "out of the gain, and the coins that paid it stay.",
            "money": "They are money, as the amounts are.",
        },
        "coins" if (withheld & (fees < _USUAL_FEE * rows["shares"])).any() else None,
        **section.about(rows["line"][in_coins]),
    )
    as_money = section.doubts.ask(question) == "money"
    amend(rows, in_coins, fee=fees if as_money else 0.0, foreign_fee=0.0, fee_currency="")
    if not as_money:
        _withhold(rows, withheld, fees)


def _withhold(rows: pd.DataFrame, where: "pd.Series[bool]", coins: "pd.Series[float]") -> None:
    """The same cash buys fewer coins, unless it shows that the quantity is after the fee."""
    worth = rows["shares"] * rows["price"]
    beyond = rows["amount"].abs().sub(rows["tax"]).fillna(rows["gross"].abs()) - worth
    where = where & ~(beyond / (coins * rows["price"])).between(0.5, 1.5)
    of_price = filled(rows["price_currency"], rows["currency"])
    amend(rows, where & cash_of(rows).isna(), gross=worth, currency=of_price)
    amend(rows, where, shares=rows["shares"] - coins)


def _side_of(code: str, symbol: str, own_currency: str) -> str:
    """In a pair such as ALFAUSDT, the first coin is bought and the second is the money."""
    coin, pair, own = code.upper(), symbol.upper(), own_currency.upper()
    quoted_in = not own and pair.endswith(coin) and pair != coin
    if coin in (*KNOWN_CURRENCIES, "GBX", own, "") or "USD" in coin or quoted_in:
        return "money"
    if pair.startswith(coin):
        return "bought"
    return "other" if re.fullmatch("[A-Z0-9]+", code) else "money"  # as Euro and kr are
