"""The page on a blend of forecasts, for someone who must decide whether to use it."""

from sansregret.experts import Combination, Intervals
from sansregret.report.blend import figures, words
from sansregret.report.document import Block, Page, Section


def blend_page(mix: Combination, intervals: Intervals | None = None) -> Page:
    """Without `intervals`, a point blend is shown with its 90% ones, once they can be judged."""
    if intervals is None and mix.keys.tau is None and mix.loss not in ("log", "brier"):
        intervals = mix.intervals()
        intervals = intervals if intervals.covered.count() else None
    sections = []
    if mix.ahead.any():
        sections.append(Section("The next predictions", [words.predictions(mix, intervals)]))
    if mix.rows_scored:
        sections += _record(mix, intervals)
    sections.append(Section("How it was made", [words.setting(mix)]))
    title = "A blend of forecasts" + ("" if mix.target is None else f" of {mix.target}")
    return Page(title, words.findings(mix, intervals), sections, words.extent(mix), words.CAUTION)


def _record(mix: Combination, intervals: Intervals | None) -> list[Section]:
    about: list[Block] = [
        "The blend weighs several forecasters, called experts, by how each has done so far. Loss "
        "measures the errors, so less is better. The plain mean gives every expert the same "
        "weight, and is hard to beat. What is best in hindsight could not be known in advance.",
        figures.blend_loss(mix),
        figures.blend_weights(mix),
        words.comparisons(mix),
        words.experts(mix),
    ]
    sections = [Section("The record", about)]
    if len(mix.group_changes) > 1:
        sections.append(Section("Where it helped", [figures.group_loss(mix), words.groups(mix)]))
    if mix.keys.tau is not None or (intervals is not None and intervals.covered.count()):
        sections.append(Section("Whether its ranges hold", [figures.coverage(intervals or mix)]))
    return sections
