"""What a contract's name says of it."""

import re

import numpy as np
import pandas as pd

from sansregret.accounts.valuing.securities import shown_asset
from sansregret.display import show_some

POSITION = ["owner", "asset"]
"""The columns that name one contract in one account."""
PUT = r"(?i)\bput\b|\d ?P(?:\d|$)"
STRIKE = r"(\d+(?:\.\d+)?)\D*$"
# As the exchanges spell an expiry in a contract's name, and then as brokers do.
_EXPIRIES = {
    r"\d{6}(?= ?[CP]\d)": "%y%m%d",
    r"\b\d\d? [A-Z]{3} \d\d(?=[ /].*\b(?:CALL|PUT))": "%d %b %y",
    r"\b\d{4}-\d\d-\d\d\b": "%Y-%m-%d",
    r"\b\d\d?/\d\d?/\d{4}\b": "%m/%d/%Y",
    r"\b\d\d?/\d\d?/\d\d\b": "%m/%d/%y",
    r"\d\d[A-Z]{3}\d\d": "%d%b%y",
    r"\b[A-Z]{3} \d\d? \d{4}\b": "%b %d %Y",
    r"\b[A-Z]{3} \d\d? \d\d\b": "%b %d %y",
}


def listed(options: pd.DataFrame) -> str:
    return show_some(dict.fromkeys(map(shown_asset, options.itertuples())))


def expiry_of(contract: str) -> np.datetime64:
    """The last of a spread's, or NaT if its name does not tell."""
    name = re.sub("[,']", "", contract.upper())
    for pattern, spelling in _EXPIRIES.items():
        days = pd.to_datetime(re.findall(pattern, name), format=spelling, errors="coerce")
        if days.notna().any():
            return np.datetime64(days.max(), "us")
    return np.datetime64("NaT", "us")
