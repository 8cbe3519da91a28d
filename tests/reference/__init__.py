"""Slow, plain versions of the rules and the ledger, written from their formulas alone."""
