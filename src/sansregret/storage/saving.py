"""`save` and `load`. docs/formats.md describes the file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sansregret.errors import InputError
from sansregret.output import AnyPath, atomic_output, check_output, remove_drafts
from sansregret.resumable import Resumable, resume, snapshot_of
from sansregret.storage import format1, format2


def save(item: Resumable, path: AnyPath) -> None:
    """Write a `Live`, `Combiner`, `Logbook` or `Player` to a file, to resume to the last bit.

    The file holds JSON and arrays. It appears whole or not at all, so a crash leaves the last
    saved state in place.

    Args:
        item: What to save.
        path: The file to write or replace.

    Examples:
        >>> live = sr.Live("eg:eta=0.5", ["A", "B"])
        >>> live.update([1.1, 0.9])
        >>> sr.save(live, "state.sr")
        >>> sr.load("state.sr").weights.round(3).to_dict()
        {'A': 0.525, 'B': 0.475}
    """
    if not isinstance(item, Resumable):
        raise InputError(
            f"save takes a Live, Combiner, Logbook or Player, not a {type(item).__name__}."
        )
    snapshot = snapshot_of(item)
    with taking_turns(path):
        remove_drafts(path)  # no other job is saving, so they are of jobs that were killed
        with atomic_output(path) as draft:
            format2.write(draft, item._kind, snapshot)


@contextmanager
def taking_turns(path: AnyPath, waiting: Callable[[], None] | None = None) -> Iterator[None]:
    """Keep other jobs from saving to this file, so that a load, a change and a save are one step.

    A job that is killed gives up its turn.

    Args:
        path: The saved file, which need not exist yet.
        waiting: Called if another job has the turn, before waiting for it.

    Examples:
        >>> from sansregret.storage import taking_turns
        >>> sr.save(sr.experts.Player("hedge", 2), "player.sr")
        >>> with taking_turns("player.sr"):
        ...     player = sr.load("player.sr")
        ...     player.update([0, 1])
        ...     sr.save(player, "player.sr")
    """
    check_output(path)
    file = Path(path).expanduser().resolve()
    lock = FileLock(file.with_name(f".{file.name}.lock"), is_singleton=True)
    try:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if waiting is not None:
                waiting()
            lock.acquire()
    except OSError as error:
        raise InputError(f"Cannot lock {path}: {error.strerror or error}.") from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # filelock tries again if the file that it locked has gone
                Path(lock.lock_file).unlink()
        lock.release()


def load(path: AnyPath, *, allow_code: bool = False) -> Any:
    """Open whatever any release saved, or that 0.1.0 pickled.

    Args:
        path: The file.
        allow_code: Needed if the file holds a rule or a function that you wrote. Those are
            stored with `pickle`, which can run any code, so allow it only for your own files.

    Examples:
        >>> sr.save(sr.experts.Player("hedge", ["rock", "paper"]), "player.sr")
        >>> sr.load("player.sr").weights.to_dict()
        {'rock': 0.5, 'paper': 0.5}
    """
    file = Path(path).expanduser()
    try:
        with file.open("rb") as stream:
            if not stream.peek(2).startswith(b"PK"):  # no pickle of ours starts like a zip file
                return format1.read(stream, allow_code)
            number, kind, snapshot = format2.read(stream, allow_code)
        return resume(number, kind, *snapshot)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror or error}.") from None
    except InputError as error:
        raise InputError(f"Cannot load {file}. {error}") from None
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"Cannot load {file}. It is damaged, or sansregret did not write it."
        ) from error
