"""Numbers by close and asset, on their way to becoming a market."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Mask
from sansregret.market import absent, calendar

Kind = Literal["prices", "relatives", "returns", "percent"]


@dataclass(frozen=True)
class Quotes:
    kind: Kind
    values: Floats
    assets: tuple[str, ...]
    dates: pd.DatetimeIndex | None
    adjusted: bool | None = None
    notes: tuple[str, ...] = ()

    def moves(self, max_gap: int) -> tuple[Floats, Mask]:
        if self.kind == "prices":
            return absent.fill_prices(self.values, max_gap)
        return absent.fill_relatives(self.values + (self.kind == "returns"))

    def closes(self) -> pd.DatetimeIndex | None:
        if self.dates is None or self.kind == "prices":
            return self.dates
        return calendar.with_opening_date(self.dates)


def gather(data: Any, kind: Kind, assets: Any, column: Any, date_format: Any) -> Quotes:
    frame = pd.DataFrame(data)
    names = tuple(map(str, frame.columns if assets is None else assets))
    dates = frame.index if isinstance(frame.index, pd.DatetimeIndex) else None
    return Quotes(kind, np.array(frame, dtype=float, order="C"), names, dates)
