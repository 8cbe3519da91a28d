"""How Python text becomes machine code. Nothing here knows what the code is for.

`call` binds a function to arguments, which `frames` writes as words. `entries` gives the address
of its machine code, from the pipeline that `switch` picks: ours in `fast`, or Numba's in `stock`.
"""

from sansregret.compiled.call import Call, Calls, LazyCall, PythonCall, Snapshot
from sansregret.compiled.frames import invoke
from sansregret.compiled.jit import is_ours, jitable, read_only

__all__ = [
    "Call",
    "Calls",
    "LazyCall",
    "PythonCall",
    "Snapshot",
    "invoke",
    "is_ours",
    "jitable",
    "read_only",
]
