"""Formats 2 and later: a zip file of one JSON document and NumPy arrays."""

import io
import json
import pickle
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import numpy as np

from sansregret.errors import InputError
from sansregret.resumable import FORMAT, Snapshot

DOCUMENT, ARRAYS, CODE = "sansregret.json", "arrays/", "code.pickle"
NEEDS_CODE = (
    "It holds a rule or a function written in Python, and opening that can run any code. "
    "If the file is your own, pass allow_code=True."
)
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError, KeyError


def write(file: Path | IO[bytes], kind: str, snapshot: Snapshot) -> None:
    code: list[Any] = []

    def set_aside(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: set_aside(entry) for key, entry in value.items()}
        if type(value) in (list, tuple):  # a NamedTuple is a user's compiled state
            return [set_aside(entry) for entry in value]
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        code.append(value)
        return {"$code": len(code) - 1}

    document = {"format": FORMAT, "kind": kind, "settings": set_aside(snapshot.settings)}
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(DOCUMENT, json.dumps(document, allow_nan=False))
        for name, array in snapshot.arrays.items():
            with archive.open(f"{ARRAYS}{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
        if code:
            archive.writestr(CODE, _pickled(code))


def read(stream: IO[bytes], allow_code: bool) -> tuple[int, str, Snapshot]:
    """The file's format, the kind of object in it, and that object's snapshot."""
    try:
        with zipfile.ZipFile(stream) as archive:
            # Reading a member whole checks its CRC.
            members = {name: archive.read(name) for name in archive.namelist()}
        text = members[DOCUMENT]
        number = json.loads(text)["format"]
        newer = number > FORMAT
        arrays = {
            name.removeprefix(ARRAYS).removesuffix(".npy"): np.load(io.BytesIO(data))
            for name, data in members.items()
            if name.startswith(ARRAYS) and not newer
        }
    except (*_DAMAGE, TypeError):
        raise InputError("It is cut short or damaged, or sr.save did not write it.") from None
    if newer:
        raise InputError(f"A newer sansregret saved it, in format {number}. Upgrade to open it.")
    if CODE in members and not allow_code:
        raise InputError(NEEDS_CODE)
    code = _unpickled(members[CODE]) if CODE in members else []
    document = json.loads(
        text, object_hook=lambda entry: code[entry["$code"]] if [*entry] == ["$code"] else entry
    )
    return number, document["kind"], Snapshot(document["settings"], arrays)


def _pickled(code: list[Any]) -> bytes:
    try:
        return pickle.dumps(code)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(
            f"Your own rule or function cannot be saved: {error}. "
            "Define it at the top level of a module, with no lambda or open file in it."
        ) from None


def _unpickled(data: bytes) -> list[Any]:
    try:
        return list(pickle.loads(data))
    except (ImportError, AttributeError) as error:
        raise InputError(f"It needs code of yours that is not defined here: {error}.") from None
