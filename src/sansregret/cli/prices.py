"""sansregret prices"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sansregret.cli import holdings, options, terminal
from sansregret.errors import InputError

if TYPE_CHECKING:
    from sansregret.market.download import Download

DEFAULT_BENCHMARK = "SPY"
DEFAULT_YEARS = 10
# An account's prices start this much before its first row, which may fall on a holiday.
DAYS_AHEAD = 7


def prices(
    out: Annotated[Path, Option(metavar="FILE", help="Where to write: .parquet or .csv.")],
    tickers: Annotated[
        list[str] | None, Argument(metavar="[SYMBOL]…", help="Yahoo's tickers, or ISINs.")
    ] = None,
    exports: Annotated[
        list[Path] | None,
        Option("--for", metavar="ACCOUNT", help="All that this account held. Repeatable."),
    ] = None,
    benchmark: Annotated[
        str, Option(metavar="SYMBOL", help="Fetched too with --for, unless it is none.")
    ] = DEFAULT_BENCHMARK,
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
    import pandas as pd

    from sansregret.market.calendar import span_of
    from sansregret.market.download import download
    from sansregret.tables import check_table_output, write_table

    inputs = [path for path in (*(exports or ()), symbols, positions, layout) if path is not None]
    check_table_output(out, inputs)
    wanted = [ticker for given in tickers or () for ticker in given.split(",") if ticker]
    currencies, isins = [currency] if currency else [], {}
    first = pd.Timestamp.now().normalize() - pd.DateOffset(years=DEFAULT_YEARS)
    if exports:
        from sansregret.accounts import read_account

        account = read_account(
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
        wanted += account.symbols
        currencies += account.currencies
        isins = dict(account.foreign_isins)
        if account.span is not None:
            first = account.span[0].normalize() - pd.Timedelta(days=DAYS_AHEAD)
        if benchmark.lower() != "none":
            wanted.append(benchmark)
            terminal.note(f"Fetching {benchmark} too, for the audit's --benchmark {benchmark}.")
    if not wanted:
        raise InputError("Name some symbols, or give an account with --for.")
    first, last = span_of(start)[0] if start else first, span_of(end)[1] if end else None
    if last is not None and last < first:
        raise InputError(f"--end is before the start, {first:%Y-%m-%d}. Give an earlier --start.")
    result = download(wanted, first, last, currencies=currencies, isins=isins)
    _check_whole(result, partial)
    write_table(result.table, out, inputs=inputs)
    _say_what_came(result, out)


def _check_whole(result: "Download", partial: bool) -> None:
    if not result.failed or (partial and result.prices):
        return
    advice = (
        "Spell each as Yahoo does, as in VOD.L or SAP.DE; for an account, give that in --symbols."
    )
    rest = " To write the rest without them, add --partial." if result.prices else ""
    raise InputError(f"Nothing was written. These failed: {_failures(result)}. {advice}{rest}")


def _failures(result: "Download") -> str:
    by_cause: dict[str, list[str]] = {}
    for symbol, cause in result.failed.items():
        by_cause.setdefault(cause, []).append(symbol)
    return "; ".join(f"{', '.join(symbols)} ({cause})" for cause, symbols in by_cause.items())


def _say_what_came(result: "Download", out: Path) -> None:
    from sansregret.display import show_count

    for symbol, rows in result.prices.items():
        ticker, currency = rows[["ticker", "currency"]].iloc[0]
        terminal.say(
            f"{symbol if ticker == symbol.upper() else f'{symbol} as {ticker}'}: "
            f"{rows['date'].iloc[0]:%Y-%m-%d} to {rows['date'].iloc[-1]:%Y-%m-%d} in {currency}, "
            f"{show_count(int((rows['dividends'] > 0).sum()), 'dividend')}, "
            f"{show_count(int((rows['splits'] != 1).sum()), 'split')}"
        )
    if result.rates:
        terminal.say(f"Exchange rates: {', '.join(result.rates)}")
    lacking = f", which is partial. It lacks {_failures(result)}." if result.failed else ""
    terminal.note(f"Wrote {out}{lacking}")
