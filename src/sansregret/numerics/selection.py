"""Order statistics, without a sort."""

from sansregret.arrays import Floats
from sansregret.compiled import jitable


@jitable
def smallest_but(values: Floats, rank: int) -> float:
    """The value that sorting would put at index `rank`, by quickselect. It reorders the values."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, left, right = values[(low + high) // 2], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if rank > right:
            low = left
        if rank < left:
            high = right
    return float(values[rank])
