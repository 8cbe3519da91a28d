"""sansregret prices"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sansregret.cli import holdings, options, questions, terminal
from sansregret.errors import InputError

if TYPE_CHECKING:
    from sansregret.market.downloads import Download


@holdings.discreet
def prices(
    out: Annotated[Path, Option(metavar="FILE", help="Where to write: .parquet or .csv.")],
    tickers: Annotated[
        list[str] | None, Argument(metavar="[SYMBOL]…", help="Yahoo's tickers, or ISINs.")
    ] = None,
    exports: Annotated[
        list[Path] | None,
        Option("--for", metavar="ACCOUNT", help="All that this account held. One file or several."),
    ] = None,
    benchmark: Annotated[
        str | None,
        Option(metavar="SYMBOL", help="The audit's index: SPY by default with --for, or none."),
    ] = None,
    start: Annotated[
        str | None, Option(metavar="DATE", help="By default the account's, or ten years ago.")
    ] = None,
    end: Annotated[str | None, Option(metavar="DATE", help="By default today.")] = None,
    currency: Annotated[
        str | None, Option(metavar="CODE", help="Fetch the rates for this currency too.")
    ] = None,
    partial: Annotated[
        bool, Option("--partial", help="Write the file even if some symbols fail.")
    ] = False,
    trust: Annotated[
        list[str] | None,
        Option(metavar="SYMBOL", help="Keep it, though its data seem wrong. Repeatable."),
    ] = None,
    symbols: holdings.Symbols = None,
    positions: holdings.Positions = None,
    layout: holdings.Layout = None,
    date_format: options.DateFormat = None,
    decimal: options.Decimal = None,
    sheet: options.Sheet = None,
) -> None:
    """Download closes, dividends, splits and exchange rates from Yahoo Finance.

    Only this command uses the network, and it sends only symbols and dates.
    """
    from sansregret.accounts.importers.exports import read_provisionally
    from sansregret.auditing.price_request import DEFAULT_BENCHMARK, default_start, price_request
    from sansregret.market.calendar import span_of
    from sansregret.market.downloads import PriceRequest, Wanted
    from sansregret.tables import check_table_output, table_stem

    if exports:
        # A shell spreads `--for *.csv` over the symbols, and a file's name must not go to Yahoo.
        spread = [path for path in map(Path, tickers or ()) if path.exists() or table_stem(path)]
        exports = [*exports, *spread]
        tickers = [name for name in tickers or () if Path(name) not in exports]
    inputs = [path for path in (*(exports or ()), symbols, positions, layout) if path is not None]
    check_table_output(out, inputs)
    request = PriceRequest([], default_start())
    if exports:
        with questions.asking(as_json=False):
            account = read_provisionally(
                exports,
                positions=positions,
                symbols=symbols,
                layout=layout,
                date_format=date_format,
                decimal=decimal,
                sheet=sheet,
            )
        for line in account.notes:
            terminal.note(line)
        request, benchmark = price_request(account), benchmark or DEFAULT_BENCHMARK
    request = replace(
        request,
        securities=[*map(Wanted, _names(tickers)), *request.securities],
        start=span_of(start)[0] if start else request.start,
        end=span_of(end)[1] if end else None,
        currencies=[*request.currencies, currency] if currency else request.currencies,
        benchmark=None if str(benchmark).lower() == "none" else benchmark,
        trusted=_names(trust),
    )
    if not request.securities and request.benchmark is None:
        raise InputError("Name some symbols, or give an account with --for.")
    if request.end is not None and request.end < request.start:
        raise InputError(
            f"--end is before the start, {request.start:%Y-%m-%d}. Give an earlier --start."
        )
    if request.benchmark is not None:
        terminal.note(f"Fetching {request.benchmark} too, as the audit's benchmark.")
    # An audit can go on without a holding's prices, and asks before it does.
    dispensable = {each.symbol for each in request.securities} - set(_names(tickers))
    result = request.fetch()
    whole = not result.failed and result.lacking.keys() <= dispensable
    if not result.prices or not (whole or partial):
        raise _not_written(result, out, inputs)
    _write(result, out, inputs)
    if exports and result.lacking.keys() & dispensable:
        terminal.note(
            "For a holding with no prices, the audit will propose a value from your export. If "
            "Yahoo has it under another ticker, give that in --symbols, and run this again."
        )


def _names(given: list[str] | None) -> list[str]:
    return [name for names in given or () for name in names.split(",") if name]


def _write(result: "Download", out: Path, inputs: list[Path]) -> None:
    from sansregret.tables import write_table

    write_table(result.table, out, inputs=inputs)
    for line in result.summary:
        terminal.say(line)
    if result.missing:
        terminal.note(f"Wrote {out}, which is partial. It lacks {result.missing}.")
    else:
        terminal.note(f"Wrote {out}")


def _not_written(result: "Download", out: Path, inputs: list[Path]) -> InputError:
    """An earlier, whole file stays as it is. What came before an outage is kept beside it."""
    from sansregret.tables import write_table

    message = f"{out} was not written. These failed: {result.missing}."
    if result.lacking:
        message += (
            " Spell each as Yahoo does, as in VOD.L or SAP.DE; for an account, give that in "
            "--symbols."
        )
    if result.failed:
        message += " Try again later."
    if result.failed and result.prices:
        beside = out.with_name(f"partial-{out.name}")
        write_table(result.table, beside, inputs=inputs)
        message += f" What came is in {beside}."
    if result.prices:
        message += " To write the rest without them, add --partial."
    return InputError(message)
