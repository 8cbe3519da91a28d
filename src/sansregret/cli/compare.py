"""sansregret compare"""

from sansregret.cli import options, terminal
from sansregret.cli.options import Source, with_source

THE_PAPERS = ["bah", "crp", "up", "eg", "b1exp", "b1pol", "b2pol", "gbh", "gbh2", "best", "bcrp"]


@with_source
def compare(
    data: options.Data,
    source: Source,
    specs: options.Specs = None,
    fee: options.Fee = 0.0,
    every: options.Every = None,
    score_from: options.ScoreFrom = None,
    mix: options.MixParent = None,
    walk_forward: options.WalkForward = None,
    as_json: options.Json = False,
    report: options.Report = None,
) -> None:
    """How would these strategies have done, and what do they regret?

    Without -s it runs the strategies of Stoltz and Lugosi's paper.
    """
    from sansregret.report import tables, words
    from sansregret.strategies import expand
    from sansregret.studies import comparison

    options.check_report(report, [data])
    rules = expand(specs or THE_PAPERS)
    rules += options.mixtures(rules, mix, walk_forward)
    result = comparison.compare(rules, source.load(data, every), fee, score_from=score_from)
    if as_json:
        terminal.show_json(result.rows)
    else:
        listings = tables.all_of(result.rows)
        terminal.say(words.setting(result[0]))
        terminal.say()
        for listing in listings:
            terminal.show(listing)
        for sentence in [*words.comparison(result), words.CAUTION]:
            terminal.say(sentence)
    if report is not None:
        from sansregret.report.pages import write_report

        write_report(result, report)
        terminal.note(f"Wrote {report}")
