"""Brokers' exports, read into the rows that `accounts.schema` declares."""
