"""Which pipeline compiles our kernels: ours, in `fast`, or Numba's own, in `stock`."""

import os

import numba

from sansregret.errors import InputError

KNOWN_VERSIONS = ("0.65", "0.66", "0.67", "0.68")
"""Of Numba. Add one when the tests pass on it with our pipeline."""


def _reason_for_stock() -> str | None:
    chosen = os.environ.get("SANSREGRET_COMPILER", "").strip().lower()
    if chosen == "numba":
        return "SANSREGRET_COMPILER is set to numba"
    if chosen:
        raise InputError(f"SANSREGRET_COMPILER must be numba or unset, not '{chosen}'.")
    if ".".join(numba.__version__.split(".")[:2]) not in KNOWN_VERSIONS:
        return (
            f"its own compiler knows Numba {KNOWN_VERSIONS[0]} to {KNOWN_VERSIONS[-1]}, "
            f"and this is {numba.__version__}"
        )
    return None


REASON_FOR_STOCK = _reason_for_stock()
FAST = REASON_FOR_STOCK is None
