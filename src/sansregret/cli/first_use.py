"""On first use, a second process compiles the kernels that a comparison reaches last.

Numba works in Python, so threads would only take turns. The kernels come back through the cache
on disk, and whatever is not there in time is compiled as usual.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from sansregret.pool import cores


@contextmanager
def compiling_ahead() -> Iterator[None]:
    from sansregret.compiled.entries import cache_is_empty

    quiet = subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", __name__]  # -P: import nothing from the user's folder
    with ExitStack() as at_the_end:
        if cores() > 1 and cache_is_empty():
            with suppress(OSError):  # the system may allow no more processes
                helper = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
                at_the_end.enter_context(helper)
                at_the_end.callback(helper.kill)
        yield


def _reach_the_last_kernels() -> None:
    import gc

    import sansregret as sr

    gc.disable()
    run = sr.backtest("bcrp", sr.Market.from_relatives([[1.1, 0.9], [0.9, 1.1]]))
    _ = run.regret.internal, run.versus


if __name__ == "__main__":
    _reach_the_last_kernels()
