"""The bytes of a file, plain or compressed, as UTF-8 text."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
import pyarrow as pa

from sansregret.errors import InputError
from sansregret.tables.sizes import check_count

_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_CHUNK = 1 << 24
# Folders, and what macOS and Windows leave in them, and so in their archives.
_LITTER = r"/$|^__MACOSX|(^|/)(\.[^/]*|Thumbs\.db|desktop\.ini)$"
_OTHER_FORMATS = {
    "an OFX file": rb"OFXHEADER|(<\?xml[^>]*>\s*)?<\??OFX",
    "a web page": rb"(?i:<!doctype html|<html|<table)",
    "an XML file": rb"<\?xml|<\w+[^>\n]*>\s*<",
    "a JSON file": rb'(\[\s*)?\{\s*"|\[\s*\[',
    "a PDF file": rb"%PDF",
    "a QIF file": rb"!Type:|!Account",
    "a pickle": rb"\x80[\x02-\x05]",
    "an HDF5 file": rb"\x89HDF",
    "a workbook or an archive under another name": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
}


def read_utf8(path: Path) -> tuple[pa.Buffer, tuple[str, ...]]:
    """The text, and a note if its letters may be wrong.

    It lies in Arrow's own memory, so that its threads never need a Python that is shutting down.
    """
    text, notes = _read_bytes(path), []
    for name, opening in _OTHER_FORMATS.items():
        if re.match(rb"(\xef\xbb\xbf)?\s*(%s)" % opening, text):
            raise InputError(f"{path} is {name}. Save its table as CSV, Excel or Parquet.")
    if np.frombuffer(text, np.int8).min(initial=1) < 0:  # ASCII is UTF-8 already
        from bs4 import UnicodeDammit

        decoded = UnicodeDammit(text.to_pybytes(), user_encodings=["utf-8", "cp1252"])
        text = as_buffer(str(decoded.unicode_markup).encode())
        if not (encoding := str(decoded.original_encoding)).startswith("utf"):
            notes.append(
                f"{path} is not UTF-8, and was read as {encoding}. If that garbles its words, as "
                "it does those of a Chinese file in GBK, save it as CSV UTF-8."
            )
    if np.frombuffer(text, np.uint8).min(initial=1) == 0:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8, Excel or Parquet.")
    if not re.search(rb"\S", text):
        raise InputError(f"{path} is empty.")
    return text, tuple(notes)


def as_buffer(text: bytes) -> pa.Buffer:
    return pa.scalar(text, pa.large_binary()).as_buffer()


def _read_bytes(path: Path) -> pa.Buffer:
    size = path.stat().st_size
    if path.suffix.lower() in (*_COMPRESSORS, ".zip"):
        # Measured in a pass of its own, so that a small file that unpacks hugely takes no memory.
        with _open(path) as stream:
            while stream.read(_CHUNK):
                check_count(f"{path}, unpacked,", bytes=stream.tell())
            size = stream.tell()
    with _open(path) as stream:
        text = pa.allocate_buffer(size)
        text = text[: stream.readinto(text)]
        rest = stream.read()  # a pipe has no size
    return as_buffer(text.to_pybytes() + rest) if rest else text


def _open(path: Path) -> Any:
    if path.suffix.lower() != ".zip":
        return import_module(_COMPRESSORS.get(path.suffix.lower(), "io")).open(path, "rb")
    with ZipFile(path) as archive:  # A member that is open outlives its archive.
        names = [name for name in archive.namelist() if not re.search(_LITTER, name)]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files. Unpack it, and give the folder.")
        try:
            return archive.open(names[0])
        except RuntimeError:
            cause = "has a password, or an unusual compression"
            raise InputError(f"{path} {cause}. Unpack it first.") from None
