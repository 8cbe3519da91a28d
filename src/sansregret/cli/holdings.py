"""The options that say how to read an account, which `audit` and `next` share."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from sansregret.cli.options import Source, share
from sansregret.errors import InputError

if TYPE_CHECKING:
    from sansregret.accounts import Account
    from sansregret.market import Market

Positions = Annotated[
    Path | None,
    Option(metavar="FILE", help="What was held at some date, if the transactions begin midway."),
]
Symbols = Annotated[
    Path | None,
    Option(metavar="FILE", help="Two columns: the broker's symbol, and its name in the prices."),
]
Layout = Annotated[
    Path | None,
    Option(metavar="FILE.toml", help="A mapping file: your answers, or a broker's headings."),
]
Accept = Annotated[
    bool, Option("--accept", help="Take the proposal of every question about the account.")
]
PriceTolerance = Annotated[
    float,
    Option(parser=share, metavar="SHARE", help="How far a trade's price may be from the close."),
]
OwnFee = Annotated[
    float | None,
    Option(
        parser=share,
        metavar="SHARE",
        help="On each unit of value traded, like 0.1%. By default, what the account paid.",
    ),
]


def discreet(command: Callable[..., None]) -> Callable[..., None]:
    """Whichever option an export is given to, an error may quote its name or its cells."""

    @wraps(command)
    def run(**given: Any) -> None:
        from sansregret.display import discreetly, without_numbers

        try:
            command(**given)
        except InputError as error:
            message = str(error)
            lists = (value if isinstance(value, list) else [value] for value in given.values())
            paths = [value for values in lists for value in values if isinstance(value, Path)]
            for name in (name for path in paths for name in path.parts):
                message = message.replace(name, without_numbers(name))
            raise InputError(discreetly(message)) from None

    return run


def account_from(
    exports: list[Path],
    source: Source,
    positions: Path | None = None,
    symbols: Path | None = None,
    layout: Path | None = None,
    accept: bool = False,
) -> "Account":
    """Its questions stay open, since only prices can tell whether they matter."""
    from sansregret.accounts.importers.exports import read_provisionally

    read = partial(
        read_provisionally,
        exports,
        positions=positions,
        symbols=symbols,
        layout=layout,
        date_format=source.date_format,
        decimal=source.decimal,
    )
    try:
        account = read()
    except InputError:
        # --sheet is for DATA, unless the account cannot be read without it.
        if source.sheet is None:
            raise
        account = read(sheet=source.sheet)
    return replace(account, accepted=accept)


def prices_for_account(data: str, source: Source) -> "Market":
    """All the assets at all their closes, in their own currencies, as a book needs them."""
    whole = replace(source, assets=None, start=None, end=None)
    return whole.load(data, convert=False, quietly=True)
