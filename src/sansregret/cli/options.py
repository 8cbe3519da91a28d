"""Options that mean the same in every command."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from sansregret.cli import terminal
from sansregret.errors import InputError
from sansregret.typed_numbers import as_money, as_share

if TYPE_CHECKING:
    from sansregret.engine import Strategy
    from sansregret.market import Market


def _as_parser(read: Callable[[str], float]) -> Callable[[str], float]:
    """Typer names the option in its message only for its own kind of error."""

    def parse(text: str) -> float:
        try:
            return read(text)
        except InputError as error:
            raise BadParameter(str(error)) from None

    return parse


share, money = _as_parser(as_share), _as_parser(as_money)

Data = Annotated[
    str, Argument(metavar="DATA", help="A data set's name, a file, or a folder of files.")
]
Specs = Annotated[
    list[str] | None,
    Option(
        "--strategy",
        "-s",
        metavar="SPEC",
        help="Like gbh, eg:eta=0.01/0.1, weights.csv or rules.py::MyRule. Repeatable.",
    ),
]
Fee = Annotated[
    float,
    Option(parser=share, metavar="SHARE", help="On each unit of value traded: 0.001 or 0.1%."),
]
Every = Annotated[
    str | None,
    Option(metavar="PERIOD", help="Thin the prices to one a week, a month, or k periods."),
]
ScoreFrom = Annotated[
    str | None, Option(metavar="DATE", help="Rules warm up on the history before it.")
]
MixParent = Annotated[
    str | None, Option("--mix", metavar="SPEC", help="Let this strategy allocate among the others.")
]
WalkForward = Annotated[
    str | None,
    Option(
        metavar="WINDOW/EVERY",
        help="Like 252/21: each 21 periods, follow the best of the last 252.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print JSON instead.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write a page with figures too.")]
DateFormat = Annotated[
    str | None, Option(metavar="FORMAT", help="Like %d/%m/%Y, if dates are ambiguous.")
]
Decimal = Annotated[str | None, Option(metavar="MARK", help=". or , if numbers are ambiguous.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]


@dataclass(frozen=True)
class Source:
    """How to read DATA, and which part of it."""

    assets: Annotated[str | None, Option(metavar="A,B,…", help="Only these assets.")] = None
    start: Annotated[
        str | None, Option(metavar="DATE", help="Or a row, like row250, if there are no dates.")
    ] = None
    end: Annotated[str | None, Option(metavar="DATE")] = None
    cash: Annotated[
        float | None, Option(parser=share, metavar="RATE", help="Add cash at this yearly rate.")
    ] = None
    kind: Annotated[
        str | None,
        Option(
            "--kind", metavar="KIND", help="prices (the default), relatives, returns or percent."
        ),
    ] = None
    column: Annotated[
        str | None, Option(metavar="NAME", help="The column that holds the price.")
    ] = None
    adjusted_for: Annotated[
        str | None,
        Option(metavar="WHAT", help="What closes allow for already: nothing, splits or both."),
    ] = None
    jumps: Annotated[
        str | None,
        Option(metavar="WHAT", help="Moves that look like unlisted splits are: splits or real."),
    ] = None
    zeros: Annotated[
        str | None, Option(metavar="WHAT", help="A price of 0 means: missing or loss.")
    ] = None
    currency: Annotated[
        str | None, Option(metavar="CODE", help="Value everything in this currency, like EUR.")
    ] = None
    rates: Annotated[
        Path | None,
        Option(metavar="FILE", help="Exchange rates: the ECB's history, or a column a pair."),
    ] = None
    date_format: DateFormat = None
    decimal: Decimal = None
    sheet: Sheet = None
    max_gap: Annotated[
        int | None,
        Option(metavar="N", help="Missing prices in a row that an asset survives. Else 14 weeks."),
    ] = None
    periods_per_year: Annotated[
        float | None, Option(metavar="N", help="For data without dates.")
    ] = None

    def load(
        self, data: str, every: str | None = None, *, quietly: bool = False, convert: bool = True
    ) -> "Market":
        """The part of DATA that the options ask for. Its notes go to standard error."""
        market = self._read(data)
        try:
            if self.assets is not None:
                market = market.select([name.strip() for name in self.assets.split(",")])
            if self.start is not None or self.end is not None:
                market = market.between(self.start, self.end)
            # Only now, so that what is left out needs no exchange rate.
            market = market._in_one_currency(self.currency if convert else "local")
        finally:
            for line in () if quietly else market.notes:
                terminal.note(line)
        if self.cash is not None:
            market = market.with_cash(self.cash)
        return market if every is None else market.resample(every)

    def _read(self, data: str) -> "Market":
        from sansregret.market import DATASETS, load_dataset, read_market

        path = Path(data).expanduser()
        if path.exists() or path.suffix or len(path.parts) > 1:
            return read_market(
                path,
                kind=self.kind,
                column=self.column,
                adjusted_for=self.adjusted_for,
                date_format=self.date_format,
                decimal=self.decimal,
                sheet=self.sheet,
                currency="local",
                rates=self.rates,
                max_gap=self.max_gap,
                jumps=self.jumps,
                zeros=self.zeros,
                periods_per_year=self.periods_per_year,
            )
        if data.lower().replace("_", "-") not in DATASETS:
            raise InputError(
                f"'{data}' is not a file, a folder or a data set ({', '.join(DATASETS)})."
            )
        market = load_dataset(data)
        if self.periods_per_year is None:
            return market
        return replace(market, stated_periods_per_year=self.periods_per_year)


def with_source(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `Source`, gathered in its parameter `source`."""
    own = [
        entry for entry in inspect.signature(command).parameters.values() if entry.name != "source"
    ]
    shared = inspect.signature(Source).parameters.values()

    @wraps(command)
    def gather(**given: Any) -> None:
        source = Source(**{entry.name: given.pop(entry.name) for entry in fields(Source)})
        command(source=source, **given)

    entries = [entry.replace(kind=entry.KEYWORD_ONLY) for entry in [*own, *shared]]
    gather.__signature__ = inspect.Signature(entries)  # type: ignore[attr-defined]
    gather.__annotations__ = {entry.name: entry.annotation for entry in entries}
    return gather


def mixtures(
    rules: "list[Strategy]", parent: str | None, walk_forward: str | None
) -> "list[Strategy]":
    """What --mix and --walk-forward make of the on-line strategies."""
    from sansregret.strategies.mix import Mix, WalkForward

    online = [rule for rule in rules if not rule.hindsight]
    made: list[Strategy] = [] if parent is None else [Mix(parent, online)]
    if walk_forward is not None:
        window, _, every = walk_forward.partition("/")
        if not (window.isdecimal() and every.isdecimal()):
            raise InputError("--walk-forward takes two numbers of periods, like 252/21.")
        made.append(WalkForward(online, int(window), int(every)))
    return made


def check_report(report: Path | None, inputs: list[str | Path]) -> None:
    """Refuse a page that could not be written, before the long work."""
    from sansregret.output import check_output

    if report is not None:
        check_output(report, inputs)
        if report.suffix.lower() not in (".html", ".htm"):
            raise InputError(
                f"--report writes a web page: end its name in .html, not {report.name}."
            )
