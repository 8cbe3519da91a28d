"""The layouts that are known. Each is told by its headings, and none by its numbers."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from sansregret.tables import plain


class Schema(NamedTuple):
    """The headings of keys are common to all, and are in `inputs.headings`."""

    name: str
    marks: tuple[set[str], ...]
    """A table that has all the headings of one of these sets follows the schema."""
    declares_columns: bool = False
    """Whether any other column of numbers is a model, and the outcomes may be still to come."""
    delay: pd.Timedelta | None = None
    """How long after its date an outcome reaches the forecasters."""


# FluSight's forecasts are due three days before their reference week ends, and RespiCast's before
# the week that has just ended is reported. In both, the last outcome known is at least a week old.
HUBVERSE = Schema(
    "hubverse",
    ({"outputtype"}, {"outputtypeid"}, {"targetenddate"}),
    delay=pd.Timedelta(days=7),
)
NIXTLA = Schema("Nixtla", ({"uniqueid", "ds"}, {"cutoff", "ds"}), declares_columns=True)
PLAIN = Schema("plain", (set(),))

_NIXTLA_EXTRA = re.compile(
    r"(.+)-((lo|hi)-\d[\d.]*|(?P<beside>median|loc|scale|df|logits|total_count|log_mu))"
)


def schema_of(labels: Iterable[str]) -> Schema:
    present = set(map(plain, labels))
    schemas = HUBVERSE, NIXTLA, PLAIN
    return next(schema for schema in schemas if any(mark <= present for mark in schema.marks))


def nixtla_extras(labels: list[str]) -> list[str]:
    """The bounds of a model, as in ETS-lo-80, and what neuralforecast writes beside its mean."""
    matches = filter(None, map(_NIXTLA_EXTRA.fullmatch, labels))
    return [found[0] for found in matches if not found["beside"] or found[1] in labels]
