"""The audit of someone's own portfolio: where the money went, and which habits cost some.

Read it in this order:

- `from_account`: `audit()`, from an account and prices to an `Audit`.
- `audit`: the `Audit`, which is a `Run` with the owner's statements and real money.
- `account_lines`, `holdings` and `years`: the attribution of real sums, and the two tables.
- `review`: what the owner is told, for the terminal, JSON and the page. `report.audit` words it.

What any `Run` can be asked lies below, in `analysis`: the attribution of weights, the habits and
their tests against luck. `run.findings` puts those on every run.
"""
