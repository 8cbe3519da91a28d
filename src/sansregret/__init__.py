"""On-line portfolio selection and prediction with expert advice, built on internal regret."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `sansregret --help` imports neither Numba nor pandas.
_HOMES = {
    "InputError": "errors",
    "Market": "market",
    "load_dataset": "market",
    "read_market": "market",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sansregret' has no attribute {name!r}")
    return getattr(import_module(f"sansregret.{_HOMES[name]}"), name)
