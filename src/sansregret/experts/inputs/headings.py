"""The headings by which forecasting tools name their columns, as `tables.plain` spells them."""

import re
from collections.abc import Collection, Hashable, Iterable, Sequence

from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.tables import plain

# statsforecast and its siblings write unique_id, ds, cutoff and y. A hubverse hub writes location,
# target, horizon, reference_date, target_end_date, output_type, output_type_id and value.
OUTCOME = ("y", "observation", "oraclevalue", "actual", "observed", "outcome", "truth")
TIME = ("targetenddate", "targetdate", "ds", "validtime")
ISSUED = ("cutoff", "referencedate", "origindate", "forecastdate", "issued", "issuedate")
SERIES = (
    "uniqueid",
    "series",
    "seriesid",
    "itemid",
    "location",
    "target",
    "agegroup",
    "scenarioid",
)
HORIZON = (
    *("horizon", "forecasthorizon", "h", "fh", "lead", "leadtime", "stepsahead"),
    *(
        spelling.format(unit)
        for spelling in ("horizon{}", "lead{}", "leadtime{}", "{}ahead")
        for unit in ("hours", "days", "weeks", "months")
    ),
)
QUANTILE = ("outputtypeid", "quantile", "quantilelevel", "tau")
OUTPUT_TYPE = ("outputtype",)
MODEL = ("modelid", "model", "modelname", "method", "expert", "forecaster")
VALUE = ("value", "forecast", "prediction", "yhat", "ypred")
COUNTER = (
    *("t", "time", "step", "round", "period", "row", "index", "id"),
    *("year", "quarter", "month", "week", "day", "hour", "minute"),
)
"""Numbers under these say when a row is, and forecast nothing."""

_BOUND = re.compile(
    r".+?[-_. ](lo|hi|lower|upper)([-_. ]?\d[\d.]*)?|(lo|hi|lower|upper)[-_. ]?\d[\d.]*", re.I
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
_ENDS = (("lower", "upper"), ("lwr", "upr"), ("lcl", "ucl"))
_SPREADS = ("low", "high", "min", "max", "std", "sd", "se")
_IDENTIFIER_ENDINGS = ("id", "code", "nbr", "fips", "zip", "sku", "store", "fold", "window")
_QUANTILE = re.compile(r"(.+?)[-_. ](?:ql?|p)[-_]?(\d+(?:\.\d+)?)", re.I)
_LEVEL = re.compile(r"(.*?)(?<![\d.])(0\.\d+|\d+(?:\.\d+)?(?=%))%?|([qp])_?(\d\d(?:\.\d+)?)", re.I)
_VAGUE_ENDS = {"lo": 0, "hi": 1, "lb": 0, "ub": 1, "low": 0, "high": 1, "min": 0, "max": 1}
_TUNED_MODELS = ("ses", "ewma", "ema", "ridge", "lasso")  # in ses_0.1, the number is a setting


def among(labels: Iterable[Hashable], headings: Sequence[str]) -> list[Hashable]:
    """The labels that spell one of these headings, in the order of the headings."""
    found = [label for label in labels if plain(label) in headings]
    return sorted(found, key=lambda label: headings.index(plain(label)))


def in_snake_case(label: str) -> str:
    """Unlike `plain`, it keeps the signs that tell models apart, as in GAM and GAM+."""
    return "_".join(label.lower().split())


def bounds_among(labels: Collection[Hashable]) -> list[Hashable]:
    """The labels that name the end of an interval, or a spread.

    ETS-lo-80 does so by itself, lower_bound only beside upper_bound, and ETS_max only beside ETS.
    """
    spelled = {label: _words(label) for label in labels}
    present = set(spelled.values())

    def is_bound(label: Hashable, words: tuple[str, ...]) -> bool:
        partners = (
            tuple(other if word == end else word for word in words)
            for pair in _ENDS
            for end, other in (pair, pair[::-1])
            if end in words
        )
        return (
            bool(_BOUND.fullmatch(str(label)))
            or not present.isdisjoint(partners)
            or (len(words) > 1 and words[-1] in _SPREADS and words[:-1] in present)
        )

    return [label for label, words in spelled.items() if is_bound(label, words)]


def range_among(labels: Iterable[Hashable]) -> list[Hashable]:
    """The first two labels that could name the ends of one forecast's central range, if any.

    >>> range_among(["ets", "90%", "10%"]), range_among(["ses_0.1", "ses_0.9", "low", "high"])
    (['10%', '90%'], [])
    """
    ends: dict[tuple[Hashable, float], Hashable] = {}
    for label in labels:
        words = _words(label)
        if (found := _LEVEL.fullmatch(str(label))) and words[0] not in _TUNED_MODELS:
            level = float(found[2] or found[4])
            is_share = level < 1 and "%" not in found[0]
            ends[found[1] or found[3], round(level if is_share else level / 100, 9)] = label
        # By themselves, low and high are more often scenarios.
        elif words and words[-1] in _VAGUE_ENDS and words not in (("low",), ("high",)):
            ends[words[:-1], _VAGUE_ENDS[words[-1]]] = label
    for (model, level), label in ends.items():
        if level < 0.5 and (other := (model, round(1 - level, 9))) in ends:
            return [label, ends[other]]
    return []


def is_identifier(label: Hashable) -> bool:
    """Whether whole numbers under it would name something, as in store_id or Unnamed: 0."""
    words = _words(label)
    leftover = words in (("unnamed", "0"), ("level", "0"))  # of an index that pandas wrote
    return leftover or (bool(words) and words[-1] in _IDENTIFIER_ENDINGS)


def _words(label: Hashable) -> tuple[str, ...]:
    return tuple(word.casefold() for word in _WORD.findall(str(label)))


def model_and_quantile(label: Hashable) -> tuple[str, float] | None:
    """Of a heading like ets_q05 or ets-q-0.05."""
    found = _QUANTILE.fullmatch(str(label))
    # One digit, as in survey_q1 or arima_p2, numbers something else.
    if not found or len(found[2]) == 1 or not 0 < (level := float(found[2])) < 100:
        return None
    return found[1], level if found[2].startswith("0.") else level / 100


def check_only_experts(labels: Collection[Hashable]) -> None:
    """Refuse keys and bounds, where every column that is given would be blended."""
    if keys := among(labels, ("uniqueid", "ds", "cutoff", "location", "horizon", *QUANTILE)):
        raise InputError(
            f"The forecasts hold {show_some(keys)}, which would be blended as if an expert. Give "
            "it in `by`, `time`, `issued` or `tau`, or leave it out. If it is an expert, rename it."
        )
    if 1 < len(bounds := bounds_among(labels)) < len(labels):
        raise InputError(
            f"The forecasts hold the bounds of intervals: {show_some(bounds)}. Leave them out, or "
            "use read_forecasts, which does. If they are experts, rename them."
        )
