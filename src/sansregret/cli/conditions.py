"""Options that make a backtest more like real trading: calendars, limits, side files and so on."""

import warnings
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from sansregret.cli import terminal
from sansregret.cli.options import Source, share
from sansregret.errors import InputError

if TYPE_CHECKING:
    from sansregret.engine import Strategy
    from sansregret.engine.limits import Limits
    from sansregret.market import Market
    from sansregret.tables import Table

MaxWeight = Annotated[
    float | None, Option(parser=share, metavar="SHARE", help="The most in any one asset: 10%.")
]
Groups = Annotated[
    Path | None, Option(metavar="FILE", help="Caps on groups, in the columns group, asset, cap.")
]
MaxTurnover = Annotated[
    float | None,
    Option(parser=share, metavar="SHARE", help="The most bought plus sold at one close."),
]
Lag = Annotated[int, Option(metavar="N", help="Trade this many periods after deciding.")]
Rebalance = Annotated[
    str | None,
    Option(metavar="PERIOD", help="Trade only each week, month, quarter, year, or k periods."),
]
Band = Annotated[
    float | None,
    Option(parser=share, metavar="SHARE", help="Trade only if a weight is this far off: 5%."),
]
Members = Annotated[
    Path | None, Option(metavar="FILE", help="An index's members by date. Rules hold only those.")
]
Features = Annotated[
    list[str] | None,
    Option("--feature", metavar="NAME=FILE", help="Side information for rules. Repeatable."),
]
Benchmark = Annotated[
    str | None,
    Option(metavar="FILE|ASSET|SPEC", help="An index's prices, an asset or a strategy to beat."),
]
RiskFree = Annotated[
    str | None, Option(metavar="RATE|FILE", help="A yearly rate like 4%, or a file of them.")
]
RiskFreeInPercent = Annotated[
    bool, Option("--risk-free-in-percent", help="In that file, 4 means 4%.")
]

_FILE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".gz", ".zip")


def rules_from(specs: Iterable[str], source: Source) -> "list[Strategy]":
    """What each -s stands for. A file of weights is read as the options say."""
    from sansregret.strategies import expand
    from sansregret.strategies.specs import is_weights_file

    return expand([_read(Path(spec), source) if is_weights_file(spec) else spec for spec in specs])


def limits_from(
    max_weight: float | None, groups: Path | None, max_turnover: float | None, source: Source
) -> "Limits | None":
    """What --max-weight, --groups and --max-turnover say, if anything."""
    from sansregret.engine.limits import Limits
    from sansregret.market.readers.side_files import read_groups

    caps = {} if groups is None else read_groups(groups, source.decimal)
    for name, (members, cap) in caps.items():
        terminal.note(
            f"Read {groups}: {name} has {len(members):,} assets, capped at {100 * cap:g}%."
        )
    return Limits(max_weight, caps, max_turnover) or None


def with_side_files(
    market: "Market", members: Path | None, features: list[str] | None, source: Source
) -> "Market":
    """The market with --members and each --feature. Its notes say what was read, and warn."""
    from dataclasses import replace

    from sansregret.market.members import NAME_HEADINGS
    from sansregret.market.readers.side_files import feature_in

    for name, path in _named_files(features).items():
        data, note = feature_in(_read(path, source), name)
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            market = replace(market, notes=(*market.notes, note)).with_features(**{name: data})
    if members is not None:
        market = market.with_members(_read(members, source, NAME_HEADINGS))
    return market


def benchmark_from(text: str | None, source: Source) -> "Market | str | None":
    """A file becomes a market. An asset's name or a spec stays text."""
    from sansregret.display import discreetly
    from sansregret.market import read_market

    if text is None or not _is_file(text):
        return text
    try:
        index = read_market(
            text,
            date_format=source.date_format,
            decimal=source.decimal,
            max_gap=source.max_gap,
            jumps=source.jumps,
            zeros=source.zeros,
        )
    except InputError as error:
        raise InputError(f"--benchmark takes a file of one index's prices. {error}") from None
    for line in index.notes:
        terminal.note(discreetly(line))  # it may be an export, given by mistake
    return index


def risk_free_from(text: str | None, in_percent: bool, source: Source) -> Any:
    """A rate, or the series in a file."""
    from sansregret.market.readers.side_files import rates_in

    if text is None:
        return None
    if _is_file(text):
        return rates_in(_read(Path(text), source), in_percent)
    try:
        return share(text)
    except BadParameter:
        raise InputError(f"--risk-free takes a rate like 4% or a file, not '{text}'.") from None


def files_among(features: list[str] | None, *others: str | Path | None) -> Iterable[str | Path]:
    """What these options may read, so that no output overwrites it."""
    return [*_named_files(features).values(), *filter(None, others)]


def _named_files(features: list[str] | None) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for entry in features or ():
        name, _, path = map(str.strip, entry.partition("="))
        if not (name and path) or name in files:
            raise InputError(f"Give each --feature as NAME=FILE, with its own name, not '{entry}'.")
        files[name] = Path(path)
    return files


def _is_file(text: str) -> bool:
    return Path(text).expanduser().is_file() or text.lower().endswith(_FILE_SUFFIXES)


def _read(path: Path, source: Source, text: Collection[str] = ()) -> "Table":
    from sansregret.tables import read_table

    table = read_table(path, date_format=source.date_format, decimal=source.decimal, text=text)
    for line in table.notes:
        terminal.note(line)
    return table
