"""The book of an account's transactions. `keeping` has its steps in order."""
