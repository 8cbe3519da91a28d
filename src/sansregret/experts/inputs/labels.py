"""The labels of experts and of rows: which are dates, and how JSON holds them."""

import datetime
import re
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from sansregret.errors import InputError

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d\S*)?")


def as_label(label: Any) -> Hashable:
    """A date is the same label however it is given: as ISO text, a date or a timestamp.

    One with a time zone is put in UTC, or it would not equal itself in the hour that is repeated.
    """
    if isinstance(label, tuple):
        return tuple(map(as_label, label))
    is_text = isinstance(label, str) and _ISO_DATE.fullmatch(label)
    if is_text or isinstance(label, datetime.date | np.datetime64):
        try:
            label = pd.Timestamp(label)
        except ValueError:
            raise InputError(f"The label {label} is not a date.") from None
        label = label.tz_convert("UTC") if label.tzinfo else label
    if not isinstance(label, Hashable):
        raise InputError(f"A label is a date, a name or a number, not a {type(label).__name__}.")
    hashable: Hashable = label
    return hashable


def is_dated(label: Hashable) -> bool:
    if isinstance(label, tuple):
        return any(map(is_dated, label))
    return isinstance(label, pd.Timestamp | pd.Period)


def to_json(labels: Iterable[Any]) -> list[Any]:
    """Labels of a user's own class stay as they are."""
    return [_encoded(label) for label in labels]


def from_json(entries: Iterable[Any]) -> list[Any]:
    return [_decoded(entry) for entry in entries]


def _encoded(label: Any) -> Any:
    if isinstance(label, tuple):
        return to_json(label)
    if isinstance(label, datetime.datetime):
        # The zones of dateutil have no name that could be read back.
        zone = "UTC" if str(label.tzinfo).startswith("tz") else str(label.tzinfo)
        return {"time": label.isoformat(), "zone": label.tzinfo and zone}
    if isinstance(label, datetime.date):
        return {"day": label.isoformat()}
    if isinstance(label, pd.Period):
        return {"period": label.ordinal, "frequency": label.freqstr}
    if isinstance(label, pd.Timedelta):
        return {"span": label.isoformat()}
    return label.item() if isinstance(label, np.generic) else label


def _decoded(entry: Any) -> Any:
    match entry:
        case list():
            return tuple(from_json(entry))
        case {"time": text, "zone": zone}:
            return pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text)
        case {"day": text}:
            return datetime.date.fromisoformat(text)
        case {"period": ordinal, "frequency": frequency}:
            return pd.Period(ordinal=ordinal, freq=frequency)
        case {"span": text}:
            return pd.Timedelta(text)
    return entry
