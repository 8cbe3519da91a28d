"""sansregret next"""

from pathlib import Path
from typing import Annotated

from typer import Option

from sansregret.cli import conditions, options, terminal
from sansregret.cli.holdings import (
    Accept,
    Layout,
    Positions,
    Symbols,
    account_from,
    discreet,
    prices_for_account,
)
from sansregret.cli.options import Source, with_source
from sansregret.cli.questions import asking
from sansregret.errors import InputError


@discreet
@with_source
def next_weights(
    data: options.Data,
    source: Source,
    specs: options.Specs = None,
    holdings: Annotated[
        Path | None,
        Option(metavar="FILE", help="Your positions or your transactions. Lists the orders."),
    ] = None,
    units: Annotated[
        str | None, Option(metavar="KIND", help="Of the holdings: shares or values.")
    ] = None,
    whole_shares: Annotated[bool, Option("--whole-shares", help="Order no fractions.")] = False,
    positions: Positions = None,
    symbols: Symbols = None,
    layout: Layout = None,
    accept: Accept = False,
    fee: options.Fee = 0.0,
    max_weight: conditions.MaxWeight = None,
    groups: conditions.Groups = None,
    max_turnover: conditions.MaxTurnover = None,
    features: conditions.Features = None,
    rebalance: conditions.Rebalance = None,
    band: conditions.Band = None,
    members: conditions.Members = None,
    every: options.Every = None,
    mix: options.MixParent = None,
    walk_forward: options.WalkForward = None,
    as_json: options.Json = False,
) -> None:
    """What do I hold tomorrow? It stores nothing and places no orders."""
    from sansregret.display import show_date
    from sansregret.report import tables
    from sansregret.report.backtest import words
    from sansregret.run.orders import orders
    from sansregret.run.result import backtest

    rules = conditions.rules_from(specs or [], source)
    if any(rule.hindsight for rule in rules):
        raise InputError(
            "A strategy chosen with hindsight says nothing about tomorrow. Try ftl or gbh."
        )
    rule, *others = options.mixtures(rules, mix, walk_forward) or rules
    if others:
        raise InputError("Give one strategy, or several with either --mix or --walk-forward.")
    if holdings is None and (whole_shares or units or positions or symbols or layout):
        raise InputError(
            "--whole-shares, --units, --positions, --symbols and --layout are about orders, which "
            "need --holdings FILE."
        )
    account = None
    if holdings is not None:
        with asking(as_json):
            account = account_from([holdings], source, positions, symbols, layout, accept)
    limits = conditions.limits_from(max_weight, groups, max_turnover, source)
    market = source.load(data, every, quietly=True)
    market = conditions.with_side_files(market, members, features, source)
    for line in market.notes:
        terminal.note(line)
    run, plan = backtest(rule, market, fee, limits=limits, rebalance=rebalance, band=band), None
    notes = list(run.notes)
    if limits and market.index[-1] in run.breaches.index:
        notes.append("At the last close, the weights cannot keep to all the limits.")
    if rule.chaotic:
        notes.append(
            f"Rounding can decide the weights of {run.name}: another processor, or the same "
            "prices with their columns in another order, may give quite different ones."
        )
    if account is not None:
        # Transactions need the closes that --start and --every leave out.
        whole = None
        if len(account.movements):
            whole = prices_for_account(data, source).between(None, source.end)
        with asking(as_json):
            plan = orders(
                run,
                account,
                units=units,
                whole_shares=whole_shares,
                market=whole,
                currency=source.currency,
            )
        notes += plan.notes
    for line in dict.fromkeys(notes):
        if line not in market.notes:
            terminal.note(line)
    as_of = market.n_periods if market.dates is None else show_date(market.index[-1])
    if as_json:
        answer: dict[str, object] = {
            "strategy": run.name,
            "as_of": as_of,
            "weights": run.next_weights.to_dict(),
            "notes": list(dict.fromkeys(notes)),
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
