"""sansregret audit"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sansregret.cli import holdings, options, questions
from sansregret.cli.conditions import Benchmark, benchmark_from, files_among
from sansregret.cli.options import Source, with_source
from sansregret.errors import InputError
from sansregret.output import check_output


@holdings.discreet
@with_source
def audit(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="ACCOUNT… [DATA]",
            help="Transactions or dated positions: files, a folder, or the word example. Then the "
            "prices, which positions with shares and values do not need.",
        ),
    ],
    source: Source,
    benchmark: Benchmark = None,
    positions: holdings.Positions = None,
    symbols: holdings.Symbols = None,
    layout: holdings.Layout = None,
    accept: holdings.Accept = False,
    draft: Annotated[
        Path | None,
        Option(metavar="FILE.toml", help="Write the proposals as a mapping file for --layout."),
    ] = None,
    value: Annotated[
        float | None,
        Option(parser=options.money, metavar="SUM", help="Your broker's total, to check the book."),
    ] = None,
    price_tolerance: holdings.PriceTolerance = 0.3,
    units: Annotated[
        str | None, Option(metavar="KIND", help="fractions, percent, values or shares.")
    ] = None,
    capital: Annotated[
        float, Option(metavar="MONEY", help="The sum to start with, if there are no transactions.")
    ] = 10_000,
    top: Annotated[
        int,
        Option(metavar="N", help="How many pairs, trades and swaps the report and the JSON list."),
    ] = 3,
    fee: holdings.OwnFee = None,
    as_json: options.Json = False,
    report: options.Report = None,
) -> None:
    """Where did my money go, against an index, and do any of my habits cost some?

    Try: sansregret audit example
    """
    from sansregret.auditing import example, from_account
    from sansregret.cli.audit_output import show

    exports, data = (paths[:-1], str(paths[-1])) if len(paths) > 1 else (paths, None)
    inputs = files_among(None, *paths, benchmark, positions, symbols, layout, source.rates)
    options.check_report(report, list(inputs))
    if draft is not None:
        check_output(draft, [*inputs, *filter(None, [report])])
        if draft.exists() and draft.suffix.lower() != ".toml":
            raise InputError(f"--draft would overwrite {draft}. Give a name that ends in .toml.")
    invented = exports == [Path("example")] and not exports[0].exists()
    if invented:
        exports, data = [example.ACCOUNT], data or example.DATASET
    with questions.asking(as_json, layout, draft):
        activity = holdings.account_from(exports, source, positions, symbols, layout, accept)
        market = None if data is None else holdings.prices_for_account(data, source)
        if invented and market is not None:
            market = example.with_prices(market)
        assets = source.assets and [name.strip() for name in source.assets.split(",")]
        result = from_account.audit(
            activity,
            market,
            fee,
            units=units,
            start=source.start,
            end=source.end,
            benchmark=benchmark_from(benchmark, source),
            assets=assets or None,
            currency=source.currency,
            rates=source.rates if market is None else None,
            price_tolerance=price_tolerance,
            value=value,
        )
    if draft is not None:
        questions.write_draft(draft, layout, (each.question for each in result.assumptions))
    show(result, capital, top, as_json, report, example.INVENTED if invented else "")
