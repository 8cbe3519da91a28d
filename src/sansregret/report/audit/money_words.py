"""The facts, as sentences: what became of the money, whether it was checked, and where it went."""

import math

import numpy as np

from sansregret.accounts.questions import NOTHING_CHECKED
from sansregret.auditing.review import TRIFLE, AuditReview
from sansregret.display import show_count, show_date
from sansregret.report.audit.amounts import listed, money, more_or_less, share, span
from sansregret.report.numbers import percent

CAUTION = "This is history. It is no advice on what to buy, and promises no profit."
NO_BENCHMARK = "To see what the same money would have made in an index fund, give a `benchmark`."
TRADES_ALONE = (
    "The export lists trades alone, so purchases count as paid in and sales as taken out. It "
    "cannot tell what cash you held, or what being out of the market cost."
)
CONCENTRATED = 0.4  # a holding with this mean share of the money is worth a word
OF_WHICH = 0.1  # of a line: a smaller part of it is not worth a word
IDLE = 0.01  # of the money at its peak: an account with less, such as leftover cents, is not in use
_BELOW_ZERO = {
    "dividends": "dividends paid",
    "interest": "interest paid",
    "fees": "refunded fees",
    "taxes": "refunded taxes",
}


def outcome(review: AuditReview) -> str:
    """What was paid in and what came of it, beside the benchmark."""
    audit, index, value = review.audit, review.values.index, float(review.values.iloc[-1])
    account, rate = audit.money, yearly_rate(review)
    a_year = "" if rate is None else f", or {percent(rate)} a year"
    opening = f"From {span(review, index[0], index[-1])},"
    if account is None:
        text = (
            f"{opening} this portfolio turned {money(review.capital)} into {money(value)}{a_year}. "
            "Deposits and withdrawals are left out."
        )
    else:
        paid = f"{money(abs(account.net_deposits))} {account.currency or ''}".strip()
        flows = f"paid in {paid}"
        if account.net_deposits < 0:
            flows = f"took out {paid} more than you paid in,"
        elif (review.flows < -0.005).any():
            flows += " more than you took out,"
        ended = f"owing {money(-value)}" if value < -0.005 else f"with {money(value)}"
        text = (
            f"{opening} you {flows} and ended {ended}. That is a "
            f"{'loss' if account.gain < 0 else 'gain'} of {money(abs(account.gain))}{a_year}."
        )
    said = audit.followed.covers, text, _against_benchmark(review), _what_counts(review)
    return " ".join(filter(None, said))


def yearly_rate(review: AuditReview) -> float | None:
    """None for less than a year, since a yearly rate from a few months would read as a promise."""
    audit = review.audit
    rate = audit.metrics.annual_return if audit.money is None else audit.money.money_weighted
    days = audit.decisions.days[-1]
    if audit.market.dates is not None and audit.money is not None:
        at_work = np.maximum(review.values.abs(), np.abs(review.flows))
        in_use = audit.market.dates[at_work > IDLE * review.peak]
        days = (in_use[-1] - in_use[0]).days if len(in_use) else 0
    return rate if math.isfinite(rate) and days >= 365 else None


def uncompared(review: AuditReview) -> list[str]:
    return [NO_BENCHMARK] if review.benchmark is None else []


def unchecked(review: AuditReview) -> list[str]:
    """Weights and positions have no book to check."""
    return [NOTHING_CHECKED] if review.audit.money and not review.audit.checks else []


def assumed(review: AuditReview) -> list[str]:
    """How much rests on assumptions, which are listed at the end."""
    assumptions = review.audit.assumptions
    if not assumptions:
        return []
    text = f"The audit rests on {show_count(len(assumptions), 'assumption')}, listed at the end"
    stakes = [each.stake for each in assumptions if each.stake is not None]
    if len(stakes) == len(assumptions) and sum(stakes) > 0:
        text += f", with {money(sum(stakes))} at stake"
    return [f"{text}."]


def explanation(review: AuditReview) -> list[str]:
    """The two or three parts that explain most of the gap, or else of the gain."""
    sentences = {
        "holdings": _holdings,
        "cash": _cash,
        "fees": _fees,
        "taxes": _taxes,
        "other": _other,
    }
    said = [sentences[part](review) for part in review.main_parts]
    # With no benchmark, idle cash has no line to speak of, but it is a fact all the same.
    if "cash" not in review.main_parts and review.attribution.cash_share >= 0.1:
        said.append(_cash(review))
    return said


def returns(review: AuditReview) -> str:
    """The income, the two kinds of return, and the worst fall."""
    account, said = review.audit.money, []
    if account is not None:
        sums = {name: getattr(account, name) for name in _BELOW_ZERO}
        counted = [
            f"{name if amount > 0 else _BELOW_ZERO[name]} of {money(abs(amount))}"
            for name, amount in sums.items()
            if abs(amount) >= 1
        ]
        if counted:
            said.append(f"Your result counts {listed(counted)}.")
        if math.isfinite(account.time_weighted):
            said.append(
                "Whatever the dates of your deposits, the account returned "
                f"{percent(account.time_weighted)} in all (time-weighted)."
            )
        if (rate := yearly_rate(review)) is not None:
            said.append(
                f"Your deposits, each from its own date, earned {percent(rate)} a year "
                "(money-weighted)."
            )
    if not review.has_rates_of_return:
        said.append(
            "No rate of return is given: without deposits, the list does not show the money "
            "behind its options, its short sales or its income from cash."
        )
    elif review.worst_fall >= 0.0005:
        said.append(f"The worst fall from a peak was {share(review.worst_fall)}.")
    return " ".join(said)


def _what_counts(review: AuditReview) -> str:
    """Where "paid in" is more than the owner's deposits."""
    book, said = review.audit.followed.cashflows, []
    if book is None:
        return ""
    kinds = book.entries["kind"]
    if (kinds == "opening").any():
        said.append("What the account held at the start counts as paid in.")
    if (kinds == "transfer").any():
        said.append("Shares that came or went without a trade count as paid in or taken out.")
    if not book.keeps_cash:
        said.append(TRADES_ALONE)
    return " ".join(said)


def _against_benchmark(review: AuditReview) -> str:
    values, name = review.benchmark, review.attribution.benchmark
    if values is None:
        return ""
    other, gap = float(values.iloc[-1]), float(review.values.iloc[-1]) - float(values.iloc[-1])
    ended = f"you are {money(abs(gap))} {'behind' if gap < 0 else 'ahead'}"
    if not abs(gap) >= 0.005:
        ended = "you are level with it"
    if other < -0.005:
        ran_out = show_date(values.index[int((values < -0.005).argmax())])
        return (
            f"In {name}, the same deposits could not have paid for all that you took out: the "
            f"money would have run out on {ran_out}, and ended {money(-other)} short. So {ended}."
        )
    same = "money" if review.audit.money is None else "deposits"
    if (review.flows < -0.005).any():
        same = "deposits and withdrawals"
    return f"The same {same} in {name} would have become {money(other)}, so {ended}."


def _holdings(review: AuditReview) -> str:
    found, table = review.attribution, review.holdings
    lines, total = found.holdings, found.parts["holdings"]
    lines = lines[lines.abs() > TRIFLE * review.peak]
    alone = len(found.holdings) == 1
    subject = review.name(str(found.holdings.index[0])) if alone else "Your holdings"
    if found.benchmark is None:
        said = [f"{subject} {'lost' if total < 0 else 'gained'} {money(abs(total))}."]
        worst, best = "{} lost most, {}.", "{} gained most, {}."
    else:
        said = [
            f"{subject} left you {more_or_less(total)} than the same sums in {found.benchmark} "
            "would have."
        ]
        worst, best = "{} fell furthest behind, by {}.", "{} came furthest ahead, by {}."
    if not alone and len(lines):
        ends = [(worst, lines.idxmin())] if lines.min() < 0 else []
        if lines.max() > 0:
            ends.insert(len(ends) if total < 0 else 0, (best, lines.idxmax()))
        said += [text.format(review.name(str(a)), money(abs(lines[str(a)]))) for text, a in ends]
        weights = table["mean_weight"][lines.index].fillna(0.0)
        if weights.max() >= CONCENTRATED:
            name = review.name(str(weights.idxmax()))
            said.append(f"On average, {share(weights.max())} of {_whole(review)} was in {name}.")
    if abs(found.currency) > max(OF_WHICH * abs(total), TRIFLE * review.peak):
        against = f", against {found.benchmark}" if found.benchmark else ""
        said.append(f"Within that result, exchange rates {_effect(found.currency)}{against}.")
    return " ".join(said)


def _whole(review: AuditReview) -> str:
    """An export that begins in the middle hides whatever was never sold since."""
    return "the money that the export shows" if review.audit.followed.covers else "your money"


def _cash(review: AuditReview) -> str:
    found, whole = review.attribution, _whole(review)
    if found.cash_share > 1.005:
        text = (
            "With what short sales or options brought in, your cash came to "
            f"{share(found.cash_share)} of {whole}, on average."
        )
    elif found.cash_share >= 0.005:
        text = f"{share(found.cash_share)} of {whole} was in cash, on average."
    elif found.cash_share <= -0.005:
        text = f"On average, you had borrowed a further {share(-found.cash_share)} of {whole}."
    elif math.isnan(found.cash_share):
        text = "The account was mostly empty or in debt, so its cash has no average share."
    else:
        text = "You held little cash, on average."
    if found.benchmark is None:
        return f"{text} {_what_cash_earned(review)}"

    text += f" Against {found.benchmark}, that {_effect(found.cash)}"
    fall, otherwise = review.worst_fall, review.worst_fall_without_cash
    if abs(fall - otherwise) >= 0.02:
        change = "smaller" if fall < otherwise else "larger"
        text += f", and made your worst fall {change}: {share(fall)} in place of {share(otherwise)}"
    if abs(found.cash_timing) > max(OF_WHICH * abs(found.cash), TRIFLE * review.peak):
        steady = "cost" if found.cash_level < 0 else "added"
        text += (
            f". Keeping that share all along would have {steady} {money(abs(found.cash_level))}. "
            f"The times at which you had more cash, or less, {_effect(found.cash_timing)}"
        )
    return f"{text}."


def _what_cash_earned(review: AuditReview) -> str:
    """With no benchmark, the line of the cash is its interest and its moves in other currencies."""
    book, line = review.audit.followed.cashflows, review.attribution.cash
    if abs(line) < 0.005:
        return "It counts as earning nothing." if book is None else "It earned nothing."
    if book is not None:
        interest = book.entries["amount"][book.entries["kind"] == "interest"].sum()
        if abs(line - interest) >= 1:
            return f"Interest and exchange rates on it {_effect(line)}."
    return f"Interest on it {_effect(line)}."


def _fees(review: AuditReview) -> str:
    text = _payments(review, "Fees", review.fees_paid, review.attribution.fees)
    if review.audit.money is None or review.flows.min() < 0 or not review.flows.any():
        return text
    of_deposits = review.fees_paid / review.flows.sum()
    if of_deposits < OF_WHICH:
        return text
    return f"{text} In all, they took {share(of_deposits)} of what you paid in."


def _taxes(review: AuditReview) -> str:
    account = review.audit.money
    return _payments(review, "Taxes", account.taxes if account else 0.0, review.attribution.taxes)


def _payments(review: AuditReview, name: str, paid: float, line: float) -> str:
    if paid <= 0 or line >= 0:
        return f"{name} and their refunds {_effect(line)}."
    text, growth = f"{name} cost you {money(-line)}", -line - paid
    if abs(growth) < 1:
        return f"{text}."
    benchmark = review.attribution.benchmark
    if growth < 0:
        return f"{text}. You paid {money(paid)}, but that sum would have shrunk in {benchmark}."
    return (
        f"{text}: the {money(paid)} that you paid, and what that would have earned in {benchmark}."
    )


def _other(review: AuditReview) -> str:
    found = review.attribution
    subject = "Options and other entries" if review.audit.has_options else "Other entries"
    against = f", against {found.benchmark}" if found.benchmark else ""
    return (
        f"{subject} {_effect(found.other)}{against}. The other entries are any currency exchanges, "
        "and income or shares that came from no known holding."
    )


def _effect(amount: float) -> str:
    return f"{'cost' if amount < 0 else 'added'} {money(abs(amount))}"
