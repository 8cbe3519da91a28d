"""A `Live` that was saved in format 2, as format 3 has it.

Under a lag, format 2 kept the rule on a paper account, and a ring of that account's weights. Now
the rule is on the real account, and the ring is a queue of orders. Users' rules were shown every
asset that the `Live` had been given, and they keep that view until the next listing.
"""

from typing import Any

import numpy as np

from sansregret.engine.desk import LAST_DUE, ORDER, WAITING

Arrays = dict[str, np.ndarray]

_PAPER, _DESK = "ledger/rule/paper/", "ledger/rule/orders/"


def settings_of_format_2(settings: dict[str, Any]) -> dict[str, Any]:
    n = len(settings["assets"])
    view: dict[str, Any] = {"columns": list(range(n)), "invented": [False] * n}
    view |= {"withheld": [], "misled": [], "twin": None}
    views = [view] * len(settings["own_states"])
    return {**settings, "rebalance": None, "band": None, "own_views": views}


def arrays_of_format_2(old: Arrays, blank: Arrays, periods: int) -> Arrays:
    """`blank` has zeros for all of today's arrays, and a desk of zeros has no orders."""
    added = {name: zeros for name, zeros in blank.items() if "/orders/" in name}
    added |= {name: zeros + 1 for name, zeros in blank.items() if name.endswith("/is_order")}
    if "ledger/rule/waiting" not in old or f"{_PAPER}weights" not in old:
        return added | old
    # The stand-ins that the rule was fed during a halt were the paper account's.
    moved = {
        name.replace(_PAPER, "ledger/", 1): array
        for name, array in old.items()
        if name.startswith((f"{_PAPER}rule/", f"{_PAPER}advanced"))
    }
    return added | old | moved | _orders(old, added, periods)


def _orders(old: Arrays, blank: Arrays, periods: int) -> Arrays:
    waiting, holds = old["ledger/rule/waiting"], old["ledger/rule/holds"]
    desk = {key: blank[_DESK + key] for key in ("queue", "could_trade", "queued", "status")}
    lag = len(waiting)
    for close in range(periods - lag + 1, periods + 1):
        if not holds[close % lag]:
            place = close % (lag + 1)
            desk["queue"][place], desk["queued"][place] = waiting[close % lag], ORDER
            desk["could_trade"][place] = old["market/tradable"][max(close, 0), old["columns"]]
            desk["status"][LAST_DUE], desk["status"][WAITING] = close + lag, True
    desk["ordered"] = old[f"{_PAPER}weights"]
    return {_DESK + key: array for key, array in desk.items()}
