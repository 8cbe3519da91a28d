"""Prices and exchange rates that are missing, or that the account's own trades contradict."""
