"""sansregret next"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sansregret.cli import options, terminal
from sansregret.cli.options import Source, with_source
from sansregret.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


@with_source
def next_weights(
    data: options.Data,
    source: Source,
    specs: options.Specs = None,
    holdings: Annotated[
        Path | None,
        Option(metavar="FILE", help="What you hold now, with a row for cash. Lists the orders."),
    ] = None,
    units: Annotated[
        str | None, Option(metavar="KIND", help="Of the holdings: shares or values.")
    ] = None,
    whole_shares: Annotated[bool, Option("--whole-shares", help="Order no fractions.")] = False,
    fee: options.Fee = 0.0,
    every: options.Every = None,
    mix: options.MixParent = None,
    walk_forward: options.WalkForward = None,
    as_json: options.Json = False,
) -> None:
    """What do I hold tomorrow? It stores nothing and places no orders."""
    from sansregret.report import tables, words
    from sansregret.run.orders import orders
    from sansregret.run.result import backtest
    from sansregret.strategies import expand
    from sansregret.tables import read_table, show_date

    rules = expand(specs or [])
    if any(rule.hindsight for rule in rules):
        raise InputError(
            "A strategy chosen with hindsight says nothing about tomorrow. Try ftl or gbh."
        )
    rule, *others = options.mixtures(rules, mix, walk_forward) or rules
    if others:
        raise InputError("Give one strategy, or several with either --mix or --walk-forward.")
    if holdings is None and (whole_shares or units):
        raise InputError("--whole-shares and --units are about orders, which need --holdings FILE.")
    run = backtest(rule, source.load(data, every), fee)
    market, plan = run.market, None
    if holdings is not None:
        table = read_table(holdings, date_format=source.date_format, decimal=source.decimal)
        quotes = _quotes(source, data) if market.adjusted else None
        plan = orders(run, table, units=units, whole_shares=whole_shares, prices=quotes)
        for asset in plan.untradable:
            terminal.note(f"{asset} has no price at the last close, and is left as it is.")
    as_of = market.n_periods if market.dates is None else show_date(market.index[-1])
    if as_json:
        answer: dict[str, object] = {
            "strategy": run.name,
            "as_of": as_of,
            "weights": run.next_weights.to_dict(),
        }
        if plan is not None:
            answer |= {
                "orders": plan.table.reset_index().to_dict("records"),
                "cash_left": plan.cash_left,
            }
        terminal.show_json(answer)
        return
    terminal.show(tables.holdings(run.next_weights, f"{run.name}: hold from the close of {as_of}"))
    if plan is not None:
        terminal.show(tables.orders(plan.table, plan.cash_left), left=2)
    terminal.say(words.CAUTION)


def _quotes(source: Source, data: str) -> "pd.Series[float] | None":
    """Adjusted prices are not what shares cost, so look for the plain close beside them."""
    import pandas as pd

    try:
        quoted = replace(source, column="close").load(data, quietly=True)
    except InputError:
        terminal.note(
            "Orders are sized at the last adjusted prices: check them against today's quotes."
        )
        return None
    return None if quoted.prices is None else pd.Series(quoted.prices[-1], quoted.assets)
