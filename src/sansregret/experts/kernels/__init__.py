"""The compiled states that blend one row of forecasts, and later learn from its outcome.

Start with `blender`. A rule that tunes itself uses `stacking`: its *members* are learners that run
side by side, in a *bank*, and each blends the experts. A `meta_learner` blends the members. The
default, `auto`, puts `outliers` before such a stack, and nudges and `bias` after it. Given several
quantiles at once, it weighs the experts by `skill`, and `widening` follows.
"""
