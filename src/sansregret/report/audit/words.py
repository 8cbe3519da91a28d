"""An audit in plain words and tables, for an investor, in the terminal and on the page."""

import math
from typing import Any, NamedTuple, TypeAlias

from sansregret.analysis.luck import FEWEST_PERIODS, LEVEL
from sansregret.analysis.paths import NOTHING
from sansregret.analysis.verdicts import TOO_SHORT, Verdict
from sansregret.auditing.review import AuditReview
from sansregret.display import show_date
from sansregret.report import numbers
from sansregret.report.numbers import UNKNOWN, fixed, percent, probability
from sansregret.report.tables import Listing

Part: TypeAlias = list[str | Listing]

CAUTION = "This is history. It is no advice on what to buy, and promises no profit."
SWAP_MAP = (
    "The map shows the swaps at a glance. A swap's regret is what it would have gained, before "
    "fees: 0.1 is about 10% more money. The largest is known as the internal regret."
)
MOST_TO_CHANGE = 2


class Wording(NamedTuple):
    title: str
    tried: str
    """The change, short enough for a table."""
    costly: str
    helpful: str
    instead: str
    """The change, as the subject of a sentence."""


WORDINGS = {
    "selling": Wording(
        "Selling",
        "sell a year later",
        "What you sold went on to beat what you kept.",
        "What you sold went on to trail what you kept.",
        "Selling a year later",
    ),
    "buying": Wording(
        "Buying",
        "buy a year later",
        "What you bought went on to trail what you already had.",
        "What you bought went on to beat what you already had.",
        "Staying with your older holdings for another year",
    ),
    "sizing": Wording(
        "Sizing",
        "equal amounts",
        "Your large holdings did worse than your small ones.",
        "Your large holdings did better than your small ones.",
        "Holding the same assets in equal amounts",
    ),
    "haste": Wording(
        "Haste",
        "act a month later",
        "Your moves did badly in their first month.",
        "Your moves did well in their first month.",
        "Making each move a month later",
    ),
    "trading": Wording(
        "Trading",
        "trade once a year",
        "Your trades did worse than leaving things alone.",
        "Your trades did better than leaving things alone.",
        "Trading only once a year",
    ),
    "market-timing": Wording(
        "Market timing",
        "keep cash steady",
        "You held more cash before rises, and less before falls.",
        "You held more cash before falls, and less before rises.",
        "Keeping your cash at its average share so far",
    ),
}


def your_money(review: AuditReview) -> str:
    """What happened to the money, beside the benchmark."""
    audit, index, value = review.audit, review.values.index, float(review.values.iloc[-1])
    account, span = audit.money, _span(review, index[0], index[-1])
    if account is None:
        outcome = (
            f"this portfolio turned {_money(review.capital)} into {_money(value)}"
            f"{_a_year(audit.metrics.annual_return, review)}. "
            "Deposits and withdrawals are left out."
        )
    else:
        paid = f"{_money(abs(account.net_deposits))} {account.currency or ''}".strip()
        flows = f"paid in {paid}"
        if account.net_deposits < 0:
            flows = f"took out {paid} more than you paid in,"
        elif not account.deposits.is_monotonic_increasing:
            flows += " more than you took out,"
        outcome = (
            f"you {flows} and ended with {_money(value)}. That is a "
            f"{'loss' if account.gain < 0 else 'gain'} of {_money(abs(account.gain))}"
            f"{_a_year(account.money_weighted, review)}."
        )
    if review.benchmark is None:
        return f"From {span}, {outcome}"
    where = audit.benchmark.name if audit.benchmark else "equal amounts of every asset, left alone,"
    other = float(review.benchmark.iloc[-1])
    return (
        f"From {span}, {outcome} The same {'money' if account is None else 'deposits'} in {where} "
        f"would have become {_money(other)}, which is {_more_or_less(other - value)}."
    )


def money_details(review: AuditReview) -> str:
    account, drawdown = review.audit.money, review.audit.metrics.max_drawdown
    fall = f"The worst fall from a peak was {percent(drawdown, 0)}."
    if account is None:
        fees = f"Without fees there would be {_more_or_less(review.fee_drag)}. "
        return fees * bool(review.audit.fees.any()) + fall
    names = "dividends", "interest", "fees", "taxes"
    counted = [f"{name} of {_money(paid)}" for name in names if (paid := getattr(account, name))]
    yearly = f"Counting that, your money earned {percent(account.money_weighted)} a year "
    yearly += "(money-weighted). "
    return (
        f"Your result counts {_and(counted)}. " * bool(counted)
        + "Apart from when you paid in, your holdings returned "
        + f"{percent(account.time_weighted)} in all (time-weighted). "
        + yearly * math.isfinite(account.money_weighted)
        + fall
    )


def what_to_change(review: AuditReview) -> list[str]:
    """The one or two costs that luck does not explain, if any, and what went well."""
    found = review.beyond_luck
    costly = [_stands_out(verdict) for verdict in found if min(verdict.regret, verdict.money) > 0]
    if trading := review.lost_to_fees:
        costly.insert(
            0,
            f"Fees cost you {_money(review.fee_drag)}, and your trades did not earn that back. "
            f"Trading only once a year would have left you {_more_or_less(trading.money)}.",
        )
    costly += [
        f"You switched between {pair['a']} and {pair['b']} at the wrong times. That cost about "
        f"{_share_lost(pair['regret'])} of your money, apart from which of the two did better. "
        f"{_not_luck(pair['p_value'])}"
        for pair in review.mistimed.to_dict("records")
    ]
    well = [_stands_out(verdict) for verdict in found if max(verdict.regret, verdict.money) < 0]
    mixed = [_turned_round(verdict) for verdict in found if verdict.regret * verdict.money < 0]
    return [*(costly[:MOST_TO_CHANGE] or [_no_cost(review, bool(found))]), *well[:2], *mixed[:1]]


def habits(review: AuditReview) -> Part:
    def row(verdict: Verdict) -> list[str]:
        wording = WORDINGS[verdict.habit]
        if verdict.note:
            cost = _money(verdict.money) if verdict.note == TOO_SHORT else UNKNOWN
            return [wording.title, wording.tried, cost, UNKNOWN, UNKNOWN]
        span = f"{_money(verdict.low)} to {_money(verdict.high)}"
        return [wording.title, wording.tried, _money(verdict.money), span, _chance(verdict.p_value)]

    reasons: dict[str, list[str]] = {}
    for verdict in review.verdicts:
        reasons.setdefault(verdict.note, []).append(WORDINGS[verdict.habit].title.lower())
    note = (
        "Each row replays your history with one change that needs no hindsight. The cost is how "
        "much more you would have, after fees: below 0, your own way did better. The rows overlap, "
        "so do not add them up. p is how often luck alone would show as much; under 0.05 stands "
        "out."
    )
    note += "".join(f" For {_and(names)}, {why}." for why, names in reasons.items() if why)
    headings = ["habit", "change tried", "cost", "95% range", "p"]
    rows = [row(verdict) for verdict in review.verdicts]
    return [Listing("What each habit cost", headings, rows, note)]


def gains_and_losses(review: AuditReview) -> Part:
    """Whether gains are sold more readily than losses. It takes transactions to know."""
    if review.trades is None:
        return []
    found = review.audit.disposition
    if math.isnan(found.p_value):
        return ["There are too few sales to tell whether you sell gains more readily than losses."]
    verdict = "You show no clear leaning to sell gains or losses"
    if found.p_value < LEVEL:
        first, second = ("gains", "losses")[:: 1 if found.gain_rate > found.loss_rate else -1]
        verdict = f"You sell {first} more readily than {second}"
    return [
        f"{verdict} ({_p(found.p_value)}). When you had both to choose from, you sold "
        f"{percent(found.gain_rate, 0)} of the holdings that stood at a gain, and "
        f"{percent(found.loss_rate, 0)} of those at a loss."
    ]


def timing(review: AuditReview) -> Part:
    rows = [
        [f"{pair['a']} and {pair['b']}", _share_lost(pair["regret"]), _chance(pair["p_value"])]
        for pair in review.timing.to_dict("records")
        if pair["regret"] > NOTHING
    ]
    note = (
        "The share of your money lost by holding more than usual of one just before the other did "
        "better, before fees. Some pair always comes out worst, and p allows for that."
    )
    return [Listing("Pairs held at the wrong times", ["pair", "cost", "p"], rows, note)] * bool(
        rows
    )


def hindsight(review: AuditReview) -> Part:
    warning = "What follows is hindsight. Nobody could have known it at the time."
    return [warning, *_trades(review), _swaps(review)]


def _trades(review: AuditReview) -> Part:
    if review.trades is None or review.trades.empty:
        return []
    rows = [
        [
            f"{'bought' if trade['value'] > 0 else 'sold'} {trade['asset']}",
            f"{'earned' if trade['gain'] > 0 else 'cost'} {_money(abs(trade['gain']))}",
            show_date(trade["date"]),
            _money(abs(trade["value"])),
        ]
        for trade in review.trades.to_dict("records")
    ]
    note = (
        "Over the next year, or until the prices end, against the same money spread over your "
        "whole portfolio."
    )
    headings = ["trade", "outcome", "date", "amount"]
    return [Listing("The trades that cost and earned most", headings, rows, note)]


def _swaps(review: AuditReview) -> str | Listing:
    if review.changes.empty:
        known = ", as far as prices are known" * bool(review.audit.unpriced_after_sale)
        return f"No swap of one asset for another would have made more{known}."

    def row(swap: dict[Any, Any]) -> list[str]:
        half = _span(review, swap["half_from"], swap["half_to"])
        gain = _money(swap["gain_after_fees"])
        return [f"{swap['to']} in place of {swap['from']}", gain, _chance(swap["p_value"]), half]

    note = (
        "Had you always held the one in place of the other, after fees. This mostly names whatever "
        "rose most, so some swap nearly always gains, and p allows for that."
    )
    rows = [row(swap) for swap in review.changes.to_dict("records")]
    headings = ["swap", "gain", "p", "half of it came from"]
    return Listing("The swaps that would have gained most", headings, rows, note)


def _stands_out(verdict: Verdict) -> str:
    wording = WORDINGS[verdict.habit]
    opening = f"{wording.title} cost you money. {wording.costly}"
    if verdict.money < 0:
        opening = f"Here you did well. {wording.helpful}"
    return (
        f"{opening} {wording.instead} would have left you {_more_or_less(verdict.money)}, after "
        f"fees. {_not_luck(verdict.p_value)}"
    )


def _turned_round(verdict: Verdict) -> str:
    wording = WORDINGS[verdict.habit]
    return (
        f"{wording.costly if verdict.regret > 0 else wording.helpful} "
        f"{_not_luck(verdict.p_value)} But fees or the dates of deposits turn it round. "
        f"{wording.instead} would have left you {_more_or_less(verdict.money)}."
    )


def _no_cost(review: AuditReview, other_findings: bool) -> str:
    periods = review.audit.decisions.periods
    if periods < FEWEST_PERIODS:
        return (
            f"The history is too short to tell a habit from luck. It has {periods} "
            f"statement{'s' * (periods != 1)} to judge, and a test needs {FEWEST_PERIODS} or more."
        )
    if other_findings:
        return "No habit has a cost that stands out from luck."
    return (
        "Nothing stands out from luck. That is a lack of evidence, not proof of skill: a small "
        "habit takes many years to show."
    )


def _a_year(rate: float, review: AuditReview) -> str:
    """A yearly rate from a few months would read as a promise."""
    known = math.isfinite(rate) and review.audit.decisions.days[-1] >= 360
    return f", or {percent(rate)} a year" * bool(known)


def _money(amount: float) -> str:
    """Cents would suggest a precision that these sums do not have."""
    return f"{amount:z,.0f}" if 10 <= abs(amount) < 1000 else numbers.money(amount)


def _more_or_less(amount: float) -> str:
    return f"{_money(abs(amount))} {'less' if amount < 0 else 'more'}"


def _share_lost(regret: float) -> str:
    return percent(-math.expm1(-regret))


def _chance(p_value: float) -> str:
    if math.isnan(p_value):
        return "too short to tell"
    return probability(p_value) if p_value < 0.1 else fixed(p_value)


def _not_luck(p_value: float) -> str:
    share = "under 0.1%" if p_value < 0.001 else percent(p_value)
    return f"Luck alone would show as much in {share} of audits."


def _p(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {_chance(p_value)}"


def _span(review: AuditReview, first: object, last: object) -> str:
    undated = review.audit.market.dates is None
    return "close " * undated + f"{show_date(first)} to {show_date(last)}"


def _and(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
