"""The layouts that are known. Each is told by its headings, and none by its numbers."""

import re
from collections.abc import Iterable
from enum import Enum

import pandas as pd

from sansregret.tables import plain

HUB_DELAY = pd.Timedelta(days=7)
"""FluSight's forecasts are due three days before their reference week ends, and RespiCast's before
the week that has just ended is reported. In both, the last outcome known is at least a week old."""


class Schema(Enum):
    """A table follows the first schema of which it has one whole set of headings.

    The headings of keys are common to all, and are in `inputs.headings`.
    """

    HUBVERSE = ({"outputtype"}, {"outputtypeid"}, {"targetenddate"})
    NIXTLA = ({"uniqueid", "ds"}, {"cutoff", "ds"})
    PLAIN = (set[str](),)


_NIXTLA_EXTRA = re.compile(
    r"(.+)-((lo|hi)-\d[\d.]*|(?P<beside>median|loc|scale|df|logits|total_count|log_mu))"
)


def schema_of(labels: Iterable[str]) -> Schema:
    present = set(map(plain, labels))
    return next(schema for schema in Schema if any(marks <= present for marks in schema.value))


def nixtla_extras(labels: list[str]) -> list[str]:
    """The bounds of a model, as in ETS-lo-80, and what neuralforecast writes beside its mean."""
    matches = filter(None, map(_NIXTLA_EXTRA.fullmatch, labels))
    return [found[0] for found in matches if not found["beside"] or found[1] in labels]
