"""Long work announces itself here. Nothing is shown unless a display is installed."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from threading import Event
from typing import TypeAlias

Advance: TypeAlias = Callable[[int], None]
Display: TypeAlias = Callable[[str, int | None], AbstractContextManager[Advance]]

display: ContextVar[Display | None] = ContextVar("display", default=None)
"""Opens a bar for a label and a total. It is per thread, so a pool's workers stay quiet."""

stop: ContextVar[Event | None] = ContextVar("stop", default=None)
"""Once set, ends this thread's task at its next step: Ctrl-C reaches only the main thread."""


@contextmanager
def task(label: str, total: int | None = None) -> Iterator[Advance]:
    """Announce a piece of work, and yield the function that counts its finished steps."""
    show = display.get()
    if show is None:
        yield _check_stop
    else:
        with show(label, total) as advance:
            yield advance


def _check_stop(_steps: int) -> None:
    event = stop.get()
    if event is not None and event.is_set():
        raise CancelledError
