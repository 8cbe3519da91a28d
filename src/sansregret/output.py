"""Output files: written whole or not at all, and never over an input."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from sansregret.errors import InputError

AnyPath: TypeAlias = str | os.PathLike[str]


def check_output(path: AnyPath, inputs: Iterable[AnyPath] = ()) -> None:
    """Refuse a place that cannot be written, or a file that is in `inputs` or a folder there."""
    target = _resolved(path)
    try:
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {Path(path).parent}.")
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        if not all(os.access(at, os.W_OK) for at in (target, target.parent) if at.exists()):
            raise InputError(f"Cannot write {path}: permission denied. Choose another place.")
        for source in map(_resolved, inputs) if target.exists() else ():
            if source.exists() and _holds(source, target):
                raise InputError(f"Writing {path} would overwrite an input. Choose another name.")
    except OSError as error:
        raise _unwritable(path, error) from None


@contextmanager
def atomic_output(path: AnyPath, *, inputs: Iterable[AnyPath] = ()) -> Iterator[Path]:
    """Yield a draft's path, with the same suffix. It replaces `path` if the block succeeds."""
    check_output(path, inputs)
    target = _resolved(path)
    # A plain file beside the target: a rename is atomic only within one file system, and on
    # Windows a file from a temporary folder would stay readable by its owner alone.
    draft = target.with_name(f".{os.urandom(4).hex()}-{Path(path).name}")
    try:
        draft.touch(exist_ok=False)
        try:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield draft
            with draft.open("r+b") as written:
                os.fsync(written.fileno())  # or a power cut could leave the name on an empty file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from None


def remove_drafts(path: AnyPath) -> None:
    """Remove what killed writers of this file left behind. No other may be writing it now."""
    for draft in _resolved(path).parent.glob(f".{'[0-9a-f]' * 8}-{glob.escape(Path(path).name)}"):
        with suppress(OSError):
            draft.unlink()


def _holds(source: Path, target: Path) -> bool:
    files = source.iterdir() if source.is_dir() else [source]
    return source in target.parents or any(f.exists() and f.samefile(target) for f in files)


def _resolved(path: AnyPath) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))


def _unwritable(path: AnyPath, error: OSError) -> InputError:
    return InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.")
