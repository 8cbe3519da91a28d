"""How an audit shows sums, chances and lists. Cents would suggest a precision that they lack."""

import math

from sansregret.auditing.review import AuditReview
from sansregret.display import show_date
from sansregret.report import numbers
from sansregret.report.numbers import UNKNOWN, fixed, percent, probability

SMALL_ACCOUNT = 1000  # its tables keep their cents


def money(amount: float) -> str:
    """In a sentence."""
    return f"{amount:z,.0f}" if 10 <= abs(amount) < 1000 else numbers.money(amount)


def cell(amount: float, review: AuditReview) -> str:
    """In a table, whose sums all have the same decimals."""
    if not abs(amount) < 1e15:
        return fixed(amount)
    return f"{amount:z,.{2 if review.peak < SMALL_ACCOUNT else 0}f}"


def signed(figure: str) -> str:
    """With a plus if it is above 0."""
    if figure == UNKNOWN or figure.startswith("-") or not figure.strip("0.%"):
        return figure
    return f"+{figure}"


def share(fraction: float) -> str:
    return percent(fraction, 0 if abs(fraction) >= 0.095 else 1)


def more_or_less(amount: float) -> str:
    return f"{money(abs(amount))} {'less' if amount < 0 else 'more'}"


def tone(amount: float) -> str:
    """For a gain or a loss."""
    if not abs(amount) >= 0.005:
        return ""
    return "up" if amount > 0 else "down"


def chance(p_value: float) -> str:
    if math.isnan(p_value):
        return "too short to tell"
    return probability(p_value) if p_value < 0.1 else fixed(p_value)


def span(review: AuditReview, first: object, last: object) -> str:
    ends = f"{show_date(first)} to {show_date(last)}"
    return f"close {ends}" if review.audit.market.dates is None else ends


def listed(items: list[str]) -> str:
    """As in "A, B and C"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
