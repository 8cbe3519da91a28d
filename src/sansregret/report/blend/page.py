"""The page on a blend of forecasts, for someone who must decide whether to use it."""

from sansregret.experts import Combination, Intervals
from sansregret.report.blend import figures, listings, sentences
from sansregret.report.document import Block, Page, Section


def blend_page(mix: Combination, intervals: Intervals | None = None) -> Page:
    """Without `intervals`, a point blend is shown with its 90% ones, once they can be judged."""
    if intervals is None and mix.keys.tau is None and mix.loss not in ("log", "brier"):
        intervals = mix.intervals()
        intervals = intervals if intervals.covered.count() else None
    sections = []
    if mix.ahead.any():
        sections.append(Section("The next predictions", [listings.predictions(mix, intervals)]))
    if mix.rows_scored:
        sections += _record(mix, intervals)
    sections.append(Section("How it was made", [sentences.setting(mix)]))
    title = f"A blend of forecasts{sentences.of_what(mix)}"
    return Page(
        title,
        sentences.findings(mix, intervals),
        sections,
        sentences.extent(mix),
        sentences.CAUTION,
    )


def _record(mix: Combination, intervals: Intervals | None) -> list[Section]:
    about: list[Block] = [
        "The blend weighs several forecasters, called experts, by how each has done so far. Loss "
        "measures the errors, so less is better. The plain mean gives every expert the same "
        "weight, and is hard to beat. What is best in hindsight could not be known in advance.",
        listings.comparisons(mix),
        figures.blend_loss(mix),
        figures.blend_weights(mix),
        listings.experts(mix),
    ]
    sections = [Section("The record", about)]
    if len(mix.group_changes) > 1:
        sections.append(Section("Where it helped", [figures.group_loss(mix), listings.groups(mix)]))
    if mix.keys.tau is not None or (intervals is not None and intervals.covered.count()):
        held: list[Block] = [listings.ranges(mix)] if len(listings.main_ranges(mix)) else []
        held.append(figures.coverage(intervals or mix))
        sections.append(Section("Whether its ranges hold", held))
    return sections
