"""What each row's action means. An unknown or unsupported one is refused."""

import re

import numpy as np
import pandas as pd

from sansregret.accounts.importers.naming import are_options
from sansregret.accounts.importers.privacy import without_numbers
from sansregret.accounts.importers.sections import Section
from sansregret.accounts.schema import KINDS
from sansregret.accounts.words import Words, by_word, either, repeated, reworded
from sansregret.display import show_some
from sansregret.errors import InputError

_REFUSALS = {
    "option": "is an option or another derivative, and options cannot be audited. Remove such "
    "rows, or count their action as cash",
    "short": "is a short sale or its cover, and shorts cannot be audited. Remove such rows, or "
    "count their action as cash",
    "margin": "shows a margin loan, and margin cannot be audited. If the loan was slight, count "
    "the action as interest",
}
_AS_OF = re.compile(r"as of (\d\d?[-/]\d\d?[-/]\d{2,4}|\d{4}-\d\d-\d\d)", re.IGNORECASE)


def read_actions(section: Section) -> Words:
    """One of `layouts.ACTIONS` for each row."""
    words = section.words("action")
    if section.find("action"):
        actions = reworded(words, section.layout.action)
    else:
        actions = repeated("trade", len(section))
    chosen = actions.isin(["cash", "ignore"])
    actions = either(are_options(section) & ~chosen, "option", actions)
    for action, reason in _REFUSALS.items():
        if (refused := actions == action).any():
            row = int(refused.argmax())
            what = _quoted(str(words[row])) or "the trade"
            raise InputError(
                f"{section.place(row)}: '{what}' {reason} in a mapping file, `layout`. "
                f"The file has {refused.sum()} of them."
            )
    section.refuse((actions == "") & (words == ""), "the row has no action. Fill it in.")
    if (unknown := actions == "").any():
        firsts = np.flatnonzero(unknown)[~pd.Index(words[unknown]).duplicated()]
        word, *others = (_quoted(words[row]) for row in firsts)
        more = [
            f"'{word}' (line {section.lines[row]})"
            for word, row in zip(others, firsts[1:], strict=True)
        ]
        raise InputError(
            f"{section.place(firsts[0])}: the action '{word}' is unknown"
            f"{f', and so is {show_some(more, 20)}' if more else ''}. Say what it means in a "
            f'mapping file, `layout`, with a line such as fee = "{word.replace("…", "*")}" under '
            f"[actions]. The kinds are {', '.join(KINDS)}."
        )
    return actions


def effective_dates(section: Section) -> pd.DatetimeIndex:
    """The day of each row. An American broker's action may name an earlier one, "as of"."""
    dates = section.dates().tz_localize(None).normalize().as_unit("us")
    if section.layout.date_format != "%m/%d/%Y":
        return dates

    def stated(action: str) -> np.datetime64:
        found = _AS_OF.search(action)
        return (
            np.datetime64("NaT")
            if found is None
            else pd.to_datetime(found[1], errors="coerce").to_datetime64()
        )

    earlier = by_word(section.words("action"), stated, "datetime64[us]")
    return pd.DatetimeIndex(np.where(earlier < dates, earlier, dates))


def _quoted(action: str) -> str:
    return without_numbers(" ".join(action.split()))
