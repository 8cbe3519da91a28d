"""Machine code on disk, one file for each kernel.

Numba's own cache misses edits in other files, mixes up signatures when two processes write at
once, and runs whatever a damaged file holds. Here a file is used only if its checksum matches
both its code and today's sources. Anything else, a half-written file too, is compiled again.
"""

import hashlib
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite
import numba
from numba.core import caching

import sansregret

# Constants are compiled in, and leave no trace of where they came from.
_ALWAYS_READ = ("numerics", "learners")


def fingerprint(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]


def read(name: str) -> bytes | None:
    """A kernel's code, unless it is missing, damaged or out of date."""
    with suppress(OSError, ValueError):
        header, checksum, code = _path(name).read_bytes().split(b"\n", 2)
        if checksum == _checksum(name, header, code):
            return code
    return None


def write(name: str, code: bytes, modules: Iterable[str]) -> None:
    """Keep the code that came from these modules, if there is room, and drop older releases'."""
    packages = {module.split(".")[1] for module in modules}.union(_ALWAYS_READ)
    header = " ".join(sorted(packages)).encode()
    with suppress(OSError):
        path = _path(name)
        for file in path.parent.glob("*.nb[ci]"):
            if not file.name.endswith(f".{_generation()}.nbc"):
                file.unlink(missing_ok=True)
        path.write_bytes(b"\n".join([header, _checksum(name, header, code), code]))


def is_empty() -> bool:
    """False if there is nowhere to write."""
    with suppress(OSError):
        return not any(_folder().glob(_path("*").name))
    return False


def _checksum(name: str, header: bytes, code: bytes) -> bytes:
    sources = "".join(map(_digest, header.decode().split()))
    return hashlib.sha256(f"{name} {sources}".encode() + code).hexdigest().encode()


def _path(name: str) -> Path:
    return _folder() / f"{name}.{_generation()}.nbc"


@cache
def _folder() -> Path:
    """Where Numba would choose: NUMBA_CACHE_DIR, beside the source, or the user's cache."""
    try:
        return Path(caching.FunctionCache(fingerprint).cache_path)
    except RuntimeError as error:
        raise OSError("nowhere to write") from error


@cache
def _generation() -> str:
    """What every kernel depends on."""
    versions = sansregret.__version__, numba.__version__, llvmlite.__version__, sys.version_info[:2]
    return fingerprint((versions, _digest("compiled")))[:8]


@cache
def _digest(package: str) -> str:
    """Of the source of one of our subpackages or top-level modules."""
    root = Path(sansregret.__file__).parent
    sources = [root / f"{package}.py", *sorted((root / package).rglob("*.py"))]
    text = b"".join(source.read_bytes() for source in sources if source.is_file())
    return hashlib.sha256(text).hexdigest()
