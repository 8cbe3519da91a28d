"""exp, log and powers of eight numbers at once, good to a few units in the last place."""

import math

from sansregret.compiled import jitable
from sansregret.compiled.lanes import (
    Lanes,
    absolute,
    any_above,
    binary_exponent,
    if_above,
    maximum,
    minimum,
    nearest_whole,
    power_of_two,
    splat,
)

# ln 2 in two parts, so that whole multiples of the first are exact.
_LN2_HIGH = 0.693145751953125
_LN2_LOW = 1.42860682030941723212e-6
_SMALLEST_NORMAL = 2.0**-1022
# Up to these exponents, the terms that `exp_series` leaves out are below 1e-15.
QUADRATIC_REACH, CUBIC_REACH = 1.8e-5, 3.9e-4


@jitable
def exp(z: Lanes) -> Lanes:
    """0 below −708, and no larger than exp(708)."""
    clipped = minimum(maximum(z, -708.0), 708.0)
    halvings = nearest_whole(clipped * (1 / math.log(2)))
    r = clipped - halvings * _LN2_HIGH - halvings * _LN2_LOW
    # Two short chains of products, which the processor works on side by side.
    q = r * r
    even = 1 / 24 + q * (1 / 720 + q * (1 / 40320 + q * (1 / 3628800 + q * (1 / 479001600))))
    odd = 1 / 6 + q * (1 / 120 + q * (1 / 5040 + q * (1 / 362880 + q * (1 / 39916800))))
    series = 1 + (r + q * (1 / 2 + q * even + r * odd))
    return if_above(z, -708.0, series * power_of_two(halvings), 0.0)


@jitable
def exp_series(rate: Lanes, x: Lanes, degree: int) -> Lanes:
    """exp(rate × x) to degree 2 or 3. A loop over x works out the rate's powers only once."""
    square = rate * rate / 2
    if degree == 2:
        return 1 + x * (rate + x * square)
    return 1 + x * (rate + x * (square + x * (square * rate * (1 / 3))))


@jitable
def exp_within(z: Lanes, reach: float) -> Lanes:
    """exp for |z| ≤ reach, which is faster where that, or all eight numbers, are small."""
    if reach < 9.4e-3:
        return 1 + z * (1 + z * (1 / 2 + z * (1 / 6 + z * (1 / 24 + z * (1 / 120)))))
    if reach > 0.11 and any_above(absolute(z), 0.11):
        return exp(z)
    q = z * z
    even = 1 + q * (1 / 2 + q * (1 / 24 + q * (1 / 720 + q * (1 / 40320))))
    return even + z * (1 + q * (1 / 6 + q * (1 / 120 + q * (1 / 5040 + q * (1 / 362880)))))


@jitable
def log(x: Lanes) -> Lanes:
    """−∞ for 0 and for subnormal numbers. x is below 1e307."""
    exponent = binary_exponent(maximum(x * math.sqrt(2), _SMALLEST_NORMAL))
    mantissa = x * power_of_two(0 - exponent)
    s = (mantissa - 1) / (mantissa + 1)
    q = s * s
    series = 2 / 11 + q * (2 / 13 + q * (2 / 15 + q * (2 / 17 + q * (2 / 19))))
    series = 2 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * (2 / 9 + q * series))))
    result = exponent * _LN2_HIGH + (exponent * _LN2_LOW + s * series)
    return if_above(x, _SMALLEST_NORMAL, result, -math.inf)


@jitable
def log_sum(a: Lanes, b: Lanes) -> Lanes:
    """ln(exp(a) + exp(b))."""
    high = maximum(a, b)
    return if_above(high, -math.inf, high + log(1 + exp(minimum(a, b) - high)), high)


@jitable
def power(x: Lanes, exponent: int) -> Lanes:
    """x to a whole power of at least 0."""
    result = splat(1.0)
    while exponent > 1:
        if exponent & 1:
            result *= x
        x *= x
        exponent >>= 1
    return result * x if exponent else result
