"""The state of a daily job: the rows that it has seen, and the predictions that it issued."""
