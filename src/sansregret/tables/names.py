"""Names and headings as people type them."""

from collections.abc import Hashable, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import TypeAlias

from sansregret.display import show_some
from sansregret.errors import InputError

Label: TypeAlias = str | tuple[str, str]

DATE_NAMES = frozenset(
    {"date", "dates", "datetime", "timestamp", "time", "month", "year", "tradedate", "asof"}
    | {"datum", "fecha", "data", "yyyymm", "datadate", "日期", "交易日期", "日付", "날짜"}
    | {"unix", "unixtime", "epoch", "opentime", "caldt", "dlycaldt", "mthcaldt"}
)
# Under these headings even digits are names: 7203 is Toyota.
CODE_NAMES = (
    *("ticker", "symbol", "permno", "isin", "cusip", "ncusip", "sedol"),
    *("tscode", "股票代码", "stkcd", "securitiescode"),
)


class Names:
    """Finds a name exactly, or else in any letter case, or else suggests one.

    >>> Names(["ALFA", "BRVO"], "asset", "prices.csv").find("brvo")
    1
    """

    def __init__(self, names: Sequence[str], noun: str, source: str) -> None:
        self._names, self._noun, self._source = names, noun, source
        self._exact = {name: position for position, name in enumerate(names)}
        self._folded: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            self._folded.setdefault(name.casefold(), []).append(position)

    def get(self, name: str, default: int) -> int:
        """The position of `name`, or else `default`."""
        if name in self._exact:
            return self._exact[name]
        matches = self._folded.get(str(name).strip().casefold(), [])
        return matches[0] if len(matches) == 1 else default

    def find(self, name: str) -> int:
        """The position of `name`, which must be there."""
        position = self.get(name, -1)
        if position >= 0:
            return position
        close = get_close_matches(str(name).strip().casefold(), self._folded, n=1)
        if close:
            advice = f"Did you mean {' or '.join(self._names[i] for i in self._folded[close[0]])}?"
        else:
            advice = f"It has {show_some(self._names)}."
        raise InputError(f"There is no {self._noun} '{name}' in {self._source}. {advice}")


def levels_of(label: Hashable) -> tuple[str, ...]:
    """The names in a label, one for each row of the heading."""
    return tuple(map(str, label)) if isinstance(label, tuple) else (str(label),)


def plain(name: object) -> str:
    """A heading reduced to what tells it from others: "Adj. Close" becomes "adjclose"."""
    return _plain(str(name))


@lru_cache(maxsize=1 << 14)  # each heading is compared with many known ones
def _plain(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
