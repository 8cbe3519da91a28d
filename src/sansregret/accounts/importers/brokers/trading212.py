"""Trading 212."""

import pandas as pd

from sansregret.accounts.importers.drafts import cash_rows, draft_rows
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.importers.text import amend
from sansregret.accounts.schema import of_kind, stack


def transactions(section: Section) -> pd.DataFrame:
    rows = draft_rows(section)
    # One column has a trade's fee above 0, and a conversion's below.
    rows[["fee", "foreign_fee"]] = rows[["fee", "foreign_fee"]].abs()
    # A takeover is a sale of the old shares for nothing, and a distribution of the new ones.
    taken = of_kind(rows, "sell") & (rows["amount"] == 0) & ~(rows["price"] > 0)
    amend(rows, taken, kind="merger", shares=-rows["shares"].abs())
    given, received = (section.headed(f"Currency conversion {x} amount") for x in ("from", "to"))
    if not (given and received):
        return rows
    # One row has both sides of a currency exchange, and its fee.
    exchanges = of_kind(rows, "exchange")
    sides = []
    for sign, position in ((-1, given[0]), (1, received[0])):
        amounts = sign * abs(section.numbers_at(position))
        currencies = section.currencies_at(position, "amount")
        sides.append(cash_rows(rows, "exchange", amounts, currencies)[exchanges])
    amend(rows, exchanges, kind="fee", amount=-rows["fee"])
    return stack([rows[~exchanges | (rows["fee"] != 0)], *sides])
