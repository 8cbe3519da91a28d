"""What a file seems to be, if it is no export of transactions or positions."""

import re

from sansregret.accounts.importers.languages import role_of, simplified
from sansregret.accounts.importers.sections import Section
from sansregret.errors import InputError

_WANTED = "An audit takes your broker's list of transactions, or the positions that you held."


def refuse_other_files(table: Section) -> None:
    """For a table that no layout fits, and for which none can be proposed."""
    headings = [simplified(heading) for heading in table.headings]
    roles = {role_of(heading) for heading in table.headings}

    def has(pattern: str) -> bool:
        return any(re.search(pattern, heading) for heading in headings)

    if has(r"^(adj |adjusted )?close\b") and not roles & {"action", "amount"}:
        seems = "prices. Give it as the prices, after the account"
    elif has("acquired|open date|buy (date|price)") and has("gain|profit|proceeds|sell price"):
        seems = "a report of realised gains, which leaves out what is still held"
    elif has("(prediction|forecast)s?$"):
        seems = "forecasts"
    elif not roles & {"date", "settlement"} or not roles & {"amount", "debit", "credit"}:
        return
    elif roles & {"text", "action", "debit"} and not roles & {"shares", "symbol", "isin"}:
        seems = "a statement of cash, as of a bank or a card: no column has an asset or a quantity"
    elif "action" in roles and "shares" not in roles:
        seems = "a list of payments, such as dividends: no column has a quantity of shares"
    else:
        return
    raise InputError(
        f"{table.source} seems to hold {seems}. {_WANTED} If it is one of those, name its columns "
        "in a mapping file, `layout`."
    )
