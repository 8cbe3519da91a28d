"""Real accounts: brokers' exports, the book of shares and cash, and the owner's money.

Read it in this order:

- `importers` turn exports into an `Account`, whose `records` are rows of one `schema`.
- `following` takes an account and its prices to `statements`: through the `book` and its `returns`
  if it has transactions, and else through `positions`. Both rest on `valuing`.
- Each step leaves its `questions` in `findings`. The answers are kept in a `mapping_file`.
"""

from sansregret.accounts.account import Account
from sansregret.accounts.importers.exports import read_account
from sansregret.accounts.money import Money

__all__ = ["Account", "Money", "read_account"]
