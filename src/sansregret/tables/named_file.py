"""A file whose name is only data. Readers take a ticker, a date or a format from a file's name."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import cast

from sansregret.output import AnyPath


@dataclass(frozen=True)
class NamedFile(os.PathLike[str]):
    """Its bytes are at `stored`. Readers and their messages know it by `name`."""

    stored: Path
    name: str

    def __fspath__(self) -> str:
        return str(self.stored)

    def __str__(self) -> str:
        return self.name

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    def stat(self) -> os.stat_result:
        return self.stored.stat()

    def is_file(self) -> bool:
        return True

    def is_dir(self) -> bool:
        return False


def as_file(source: AnyPath) -> Path:
    """What a reader opens. A `NamedFile` has all that readers use of a path."""
    return cast(Path, source) if isinstance(source, NamedFile) else Path(source).expanduser()
