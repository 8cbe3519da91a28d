"""The compiled states that blend one row of forecasts, and later learn from its outcome.

Start with `blender`. A rule that tunes itself is a `committee`: its *members* are learners that run
side by side, in a *bank*, and each blends the experts. A further learner, the `chair`, blends them.
The default, `auto`, puts `outliers` before a committee and nudges after it.
"""
