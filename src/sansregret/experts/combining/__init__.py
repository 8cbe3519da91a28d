"""Blends of forecasts: `combine` for a table, `Combiner` as rows come, and what builds on them."""
