"""What an owner can ask for beside the report: one holding, or one swap, as a section."""

import numpy as np

from sansregret.auditing.holdings import HoldingHistory
from sansregret.auditing.review import AuditReview
from sansregret.display import show_date
from sansregret.report.audit import hindsight
from sansregret.report.audit.amounts import cell, money, more_or_less, signed, tone
from sansregret.report.audit.money_tables import shares
from sansregret.report.blocks import Chart, Series, Table, Tile, line_chart
from sansregret.report.document import Block, Section
from sansregret.report.numbers import fixed
from sansregret.report.tables import Listing

MOST_ENTRIES = 200
_KINDS = {
    "opening": "Held at the start",
    "buy": "Bought",
    "sell": "Sold",
    "dividend": "Dividend",
    "transfer": "Transferred",
    "merger": "Merger or spin-off",
}


def holding_section(review: AuditReview, asset: str) -> Section:
    """A holding's figures, its trades on its price, and its line through time."""
    history, name = review.history(asset), review.name(asset)
    figures = review.holdings.loc[[asset], ["value", "gain", "attribution"]]
    value, gain, line = figures.to_numpy(float)[0]
    benchmark, index = review.attribution.benchmark, review.values.index
    tiles = [
        Tile("Value", cell(value, review)),
        Tile("Loss" if gain < 0 else "Gain", signed(cell(gain, review)), "", tone(gain)),
    ]
    said = f"{name} {'lost' if gain < 0 else 'gained'} {money(abs(gain))}, before fees and tax."
    title, note = "Its gain so far", "With its sales and dividends"
    if benchmark is not None:
        tiles.append(Tile(f"Against {benchmark}", signed(cell(line, review)), "", tone(line)))
        said += f" That left you {more_or_less(line)} than the same sums in {benchmark} would have."
        title, note = f"Against {benchmark}, so far", "Above 0 it was ahead, and below 0 behind"
    so_far = line_chart(title, note, index, [Series(name, np.asarray(history.line), "own")], money)
    blocks: list[Block] = [*tiles, said, _trades_on_price(history, name), so_far]
    return Section(name, [*blocks, _entries(review, history)])


def swap_choices(review: AuditReview) -> tuple[dict[str, str], dict[str, str]]:
    """The assets that a swap can give up, and those that it can hold instead, with their names."""
    past = review.audit.decisions
    held = past.swappable & past.weights[:-1].any(axis=0)
    known = past.swappable
    if past.unknown is not None:
        known = known & ~past.unknown[:-1].any(axis=0)

    def by_name(assets: list[str]) -> dict[str, str]:
        ordered = sorted(assets, key=lambda asset: review.name(asset).casefold())
        return {asset: review.name(asset) for asset in ordered}

    return by_name(list(past.market.columns[held])), by_name(list(past.market.columns[known]))


def swap_section(review: AuditReview, source: str, target: str) -> Section:
    """The money and its curve, had `target` been held whenever `source` was."""
    swap = review.audit.swap(source, target, review.capital)
    old, new = review.name(swap.source), review.name(swap.target)
    ended, own = float(swap.values.iloc[-1]), float(swap.own_values.iloc[-1])
    tiles = [
        Tile("With the swap", cell(ended, review)),
        Tile("As it was", cell(own, review)),
        Tile("Difference", signed(cell(swap.gain, review)), "after fees", tone(swap.gain)),
    ]
    result = f"with {money(ended)}, which is {more_or_less(swap.gain)}"
    if not tone(swap.gain):
        result = "with the same sum"
    said = (
        f"Had you held {new} whenever you held {old}, at the same share of your money, you would "
        f"have ended {result}."
    )
    series = [
        Series("Yours", np.asarray(swap.own_values), "own"),
        Series("With the swap", np.asarray(swap.values), "benchmark"),
    ]
    note = "With the same deposits, after fees"
    chart = line_chart("Your money, and the swap's", note, swap.values.index, series, money)
    return Section(f"Holding {new} in place of {old}", [*tiles, said, hindsight.WARNING, chart])


def _trades_on_price(history: HoldingHistory, name: str) -> Chart:
    trades = history.entries[history.entries["kind"].isin(["buy", "sell"])]
    marks = list(dict.fromkeys(zip(trades["close"], trades["kind"], strict=True)))
    prices = [Series(name, np.asarray(history.prices), "own")]
    note = "▲ marks a purchase, and ▼ a sale"
    title, index = "Your trades on its price", history.prices.index
    return line_chart(title, note, index, prices, fixed, marks, from_zero=False)


def _entries(review: AuditReview, history: HoldingHistory) -> Table:
    latest = history.entries.iloc[-MOST_ENTRIES:]
    dates = history.prices.index[latest["close"].to_numpy()]
    rows = [
        [
            show_date(date),
            _KINDS[entry["kind"]],
            shares(entry["shares"]) if entry["shares"] else "",
            signed(cell(entry["amount"], review)),
        ]
        for date, entry in zip(dates, latest.to_dict("records"), strict=True)
    ]
    note = "Amounts are before fees and tax: below 0 went into it, and above 0 came out."
    if len(latest) < len(history.entries):
        note += f" These are the latest {len(latest):,} of {len(history.entries):,}."
    headings = ["date", "event", "shares", "amount"]
    return Table(Listing("Its trades and dividends", headings, rows, note))
