"""Fees that an exchange takes in a coin, which must not pass for as much money."""

import pandas as pd

from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend, distinct
from sansregret.accounts.questions import Question
from sansregret.accounts.schema import of_kind
from sansregret.display import show_some
from sansregret.market.currency_codes import KNOWN_CURRENCIES


def settle_fees_in_coins(rows: pd.DataFrame, section: Section) -> None:
    """A fee in the coin that was bought leaves fewer of them. One in a third coin has no price."""
    if not section.find("fee_currency"):
        return
    coins = section.text("fee_currency")
    pairs, codes = distinct(pd.DataFrame({"symbol": rows["symbol"], "coin": coins}))
    sides = pd.Series([_side_of(*pair) for pair in pairs]).to_numpy()[codes]
    fees = rows["fee"] + rows["foreign_fee"]
    withheld = (sides == "bought") & of_kind(rows, "buy") & (rows["price"] > 0)
    unpriced = (sides != "money") & ~withheld & (fees != 0)
    amend(rows, withheld | unpriced, fee=0.0, foreign_fee=0.0, fee_currency="")
    worth = fees * rows["price"]
    amend(
        rows, withheld, shares=rows["shares"] - fees, fee=worth, gross=rows["gross"].abs() - worth
    )
    if unpriced.any():
        question = Question(
            "fees in coins",
            f"fees were paid in {show_some(coins[unpriced].unique())}, and the rows give no price "
            "for that. It is best to give them in money.",
            {"leave out": "The gain is before those fees, and the coins that paid them stay."},
            "leave out",
            **section.about(rows["line"][unpriced]),
        )
        section.doubts.ask(question)


def _side_of(symbol: str, coin: str) -> str:
    """In a pair such as ALFAUSDT, the first coin is bought and the second is the money."""
    symbol, coin = symbol.upper(), coin.upper()
    if not coin.isalnum() or coin in (*KNOWN_CURRENCIES, "GBX"):
        return "money"
    if symbol.startswith(coin):
        return "bought"
    return "money" if symbol.endswith(coin) else "other"
