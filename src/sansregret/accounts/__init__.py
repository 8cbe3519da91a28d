"""Real accounts: brokers' exports, the book of shares and cash, and the owner's money."""

from sansregret.accounts.account import Account
from sansregret.accounts.importers.exports import read_account
from sansregret.accounts.money import Money

__all__ = ["Account", "Money", "read_account"]
