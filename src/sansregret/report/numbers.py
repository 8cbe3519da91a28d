"""Numbers as they are shown. What is not known is a dash."""

import math

UNKNOWN = "–"


def fixed(value: float | None, digits: int = 2) -> str:
    if value is None or math.isnan(value):
        return UNKNOWN
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    return f"{value:z,.{digits}f}" if abs(value) < 1e5 else f"{value:.1e}".replace("e+", "e")


def percent(value: float, digits: int = 1) -> str:
    text = fixed(100 * value, digits)
    return f"{text}%" if math.isfinite(value) else text


def probability(p: float) -> str:
    return "<0.001" if p < 0.001 else fixed(p, 3)


def wealth(log_wealth: float) -> str:
    """Four digits, from the logarithm, since wealth itself can overflow."""
    if log_wealth == -math.inf:
        return "0"
    exponent, fraction = divmod(log_wealth / math.log(10) + 1e-12, 1)
    if -3 <= exponent < 6:
        return f"{math.exp(log_wealth):,.{max(3 - int(exponent), 0)}f}"
    mantissa, carry = f"{10**fraction:.2e}".split("e")
    return f"{mantissa}e{int(exponent) + int(carry)}"


def money(amount: float) -> str:
    return f"{amount:z,.{2 if abs(amount) < 1000 else 0}f}" if abs(amount) < 1e15 else fixed(amount)
