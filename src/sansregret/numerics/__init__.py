"""Stationary vectors, projections and the log-optimal solver. Nothing here knows of markets."""
