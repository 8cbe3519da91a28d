"""The files that the owner has given, each under a name of our own in a private folder."""

from collections.abc import Iterable
from itertools import count
from pathlib import Path

from werkzeug.datastructures import FileStorage

from sansregret.errors import InputError
from sansregret.tables import NamedFile
from sansregret.tables.typed_files import PARQUET
from sansregret.tables.workbook import WORKBOOKS

MOST_BYTES = 200_000_000
MOST_FILES = 1000
LIMIT = f"The files may come to {MOST_BYTES // 10**6} MB in all, in up to {MOST_FILES:,} files."
_LONGEST_NAME = 200
# Some libraries go by the ending of the stored file.
_ENDINGS = (*WORKBOOKS, *PARQUET, ".mat")


class Uploads:
    def __init__(self, folder: Path) -> None:
        self.folder, self._numbers = folder, count(1)

    def new(self, name: str) -> NamedFile:
        """A place for a file, which is known by the last part of this name."""
        name = name.replace("\\", "/").rpartition("/")[2][-_LONGEST_NAME:]
        name = "".join(filter(str.isprintable, name)) or "file"
        ending = next((known for known in _ENDINGS if name.lower().endswith(known)), "")
        return NamedFile(self.folder / f"{next(self._numbers)}{ending}", name)

    def add(self, given: Iterable[FileStorage]) -> tuple[NamedFile, ...]:
        """All of them, or none if they would pass the limit."""
        files = []
        for upload in given:
            if upload.filename:
                files.append(self.new(upload.filename))
                upload.save(files[-1].stored)
        sizes = [path.stat().st_size for path in self.folder.iterdir()]
        if sum(sizes) > MOST_BYTES or len(sizes) > MOST_FILES:
            self.remove(files)
            raise InputError(f"That is too much. {LIMIT}")
        if not files:
            raise InputError("Choose a file first.")
        return tuple(files)

    def remove(self, files: Iterable[NamedFile]) -> None:
        for file in files:
            if file.stored.parent == self.folder:  # the example's is the package's own
                file.stored.unlink(missing_ok=True)
