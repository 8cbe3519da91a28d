"""The audit of someone's own portfolio: where the money went, and which habits cost some."""
