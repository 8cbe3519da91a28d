"""Timings, as ratios within one run. `make bench` runs them, and docs/speed.md has the method."""
