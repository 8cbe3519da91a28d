"""`combine`, as the data arrives."""

import math
from collections import Counter, OrderedDict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from sansregret import marks
from sansregret.arrays import Floats
from sansregret.compiled import Call, invoke
from sansregret.display import show_date
from sansregret.errors import InputError
from sansregret.experts.combining.migration import from_format_2
from sansregret.experts.inputs import headings
from sansregret.experts.inputs.arrays import (
    LARGEST,
    Data,
    Experts,
    as_experts,
    as_numbers,
    as_prior,
    as_rows,
    labelled,
    oldest_first,
)
from sansregret.experts.inputs.labels import as_label, from_json, is_dated, to_json
from sansregret.experts.kernels.blender import Blender
from sansregret.experts.losses import OUTCOME, AnyLoss, Loss, as_criterion
from sansregret.experts.rules.expert_rule import AnyRule
from sansregret.experts.rules.rule_names import new_blender, parse, stored
from sansregret.numerics.vectors import copy
from sansregret.resumable import Resumable, Snapshot

Key: TypeAlias = int | tuple[Hashable, int]
"""A prediction's serial number, or its label and how many rows before it in a table had that."""

_FLOAT = np.dtype(np.float64)


class RowRunner(NamedTuple):
    """Issues or settles one row, whose `record` is its prediction, carryover and forecasts."""

    blender: Blender
    record: Floats
    least: float
    greatest: float

    def issue(self) -> None:
        """Forecasts out of range give an infinite prediction."""
        current, carryover = self.blender.current, self.blender.carryover
        copy(self.record[1 + len(carryover) :], current.forecasts, current.n)
        low, high = current.span()
        if low < self.least or high > self.greatest:
            self.record[0] = math.inf
            return
        invoke(self.blender.issue)
        self.record[0] = current.prediction[0]
        copy(carryover, self.record[1:], len(carryover))

    def settle(self) -> None:
        current, carryover = self.blender.current, self.blender.carryover
        if not math.isnan(self.record[0] + current.terms[OUTCOME]):
            copy(self.record[1:], carryover, len(carryover))
            copy(self.record[1 + len(carryover) :], current.forecasts, current.n)
            invoke(self.blender.settle)


class Combiner(Resumable):
    """Blends forecasts now, and learns from their outcomes whenever those come.

    It gives the predictions of `combine`. It can be saved, copied, and shared between threads.

    Args:
        experts: Their names, or their number. A new name in later forecasts joins them.
        rule: A spec or a rule object.
        loss: As in `combine`.
        tau: The quantile that the pinball loss aims at.
        prior: The weights to start from, in order or by name.

    Examples:
        >>> combiner = sr.experts.Combiner(["low", "high"], "mlpoly")
        >>> combiner.predict({"low": 1, "high": 3}, label="2024-03-01")
        2.0
        >>> combiner.update({"2024-03-01": 3})
        >>> combiner.predict({"high": 4, "low": 2}, label="2024-03-02")
        4.0
    """

    _kind = "experts.Combiner"

    def __init__(
        self,
        experts: Experts,
        rule: AnyRule = "auto",
        loss: AnyLoss = None,
        *,
        tau: float | None = None,
        prior: Data | None = None,
    ) -> None:
        if pd.api.types.is_list_like(tau):
            raise InputError("A Combiner aims at one quantile. For several at once, use combine.")
        self._rule, self._criterion, self._tau = parse(rule), as_criterion(loss, tau), tau
        self._range = (0.0, 1.0) if self._criterion.of_probabilities else (-LARGEST, LARGEST)
        names = as_experts(experts)
        self._wire(
            names, new_blender(self._rule, len(names), self._criterion, as_prior(prior, names))
        )
        self._waiting: OrderedDict[Key, bytes] = OrderedDict()
        self._overdue: dict[Key, bytes] = {}  # given NaN, but their outcome may yet come
        self._settled: dict[Key, tuple[float, float]] = {}  # the prediction and the outcome
        self._named: set[Key] = set()  # those that wait under a `label`, however they are settled
        self._serial = 0

    @property
    def weights(self) -> "pd.Series[float]":
        """For a prediction made now, with every expert present."""
        with self._lock:
            self._given[:] = 0.0
            self._issue()
            shares = self._blender.current.shares[: len(self.experts)]
            return pd.Series(shares, self.experts, name="weight", copy=True)

    @property
    def pending(self) -> int:
        """How many predictions wait for their outcome."""
        return len(self._waiting)

    def predict(self, forecasts: Data, label: Hashable = None) -> Any:
        """Blend a row into a float, a block of rows into an array, or a frame into a series.

        A label that is predicted twice counts once: new forecasts replace the old, until the
        outcome is known. From then on it gives the prediction that was issued.

        Args:
            forecasts: In the experts' order, or by name. An expert is absent if its forecast is
                NaN, or if the others are named and it is not.
            label: Names one row, usually by its date. A frame's labels are its index, unless that
                only counts the rows.
        """
        with self._lock:
            # A plain row costs less to blend than to look at, so the kernel checks it.
            if (
                type(forecasts) is np.ndarray
                and label is None
                and forecasts.dtype is _FLOAT
                and forecasts.shape == self._shape
            ):
                self._given[...] = forecasts
                self._issue()
                if (prediction := self._cells[0]) != math.inf:
                    self._serial += 1
                    self._waiting[self._serial] = self._bytes.tobytes()
                    return prediction
            return self._predict_any(forecasts, label)

    def update(self, outcomes: Data | None, label: Hashable = None) -> None:
        """Learn from outcomes. One that is given again changes nothing.

        Args:
            outcomes: A series or a dict is matched to the predictions by label. Without labels,
                outcomes settle the oldest predictions, one each. NaN stops the wait for one.
            label: Names the row of a single outcome.
        """
        with self._lock:
            waiting, (least, greatest) = self._waiting, self._range
            # `_learn`, spelled out for the plain case. Some losses refuse an outcome of 0.
            if (
                isinstance(outcomes, float)
                and label is None
                and least <= outcomes <= greatest
                and outcomes
                and not self._named
            ):
                for key in waiting:
                    self._bytes[:] = waiting[key]
                    self._terms[OUTCOME] = outcomes
                    self._settle()
                    del waiting[key]
                    return
            self._update_any(outcomes, label)

    def __repr__(self) -> str:
        return f"Combiner({self._rule}, {len(self.experts):,} experts, {self.pending:,} pending)"

    def _wire(self, experts: pd.Index, blender: Blender) -> None:
        record = np.zeros(1 + len(blender.carryover) + len(experts))
        runner = RowRunner(blender, record, *self._range)
        self.experts, self._blender, self._shape = experts, blender, experts.shape
        self._issue, self._settle = Call(runner.issue).__call__, Call(runner.settle).__call__
        self._given, self._cells, self._bytes = (
            record[-len(experts) :],
            record.data,
            record.data.cast("B"),
        )
        self._terms = blender.current.terms.data

    def _predict_any(self, forecasts: Any, label: Hashable) -> Any:
        if isinstance(forecasts, Mapping):
            forecasts = pd.Series(forecasts, dtype=object)
        forecasts = labelled(forecasts, "forecasts")
        experts = self._experts_with_those_of(forecasts)
        values = as_rows(forecasts, experts, "forecasts", gaps=True)
        self._criterion.check_forecasts(values)
        if label is not None and values.ndim != 1:
            raise InputError("`label` names one row. Give several their labels as a frame's index.")
        if isinstance(forecasts, pd.DataFrame):
            index = oldest_first(forecasts.index, "forecasts")
            keys = None if _counts_rows(index) else _numbered(index)
        elif label is None and not is_dated(as_label(getattr(forecasts, "name", None))):
            keys = None
        else:
            keys = [(as_label(forecasts.name if label is None else label), 0)]
        self._admit(experts)
        predictions = [
            self._predict(row, keys[k] if keys else None, label is not None)
            for k, row in enumerate(np.atleast_2d(values))
        ]
        if isinstance(forecasts, pd.DataFrame):
            return pd.Series(predictions, forecasts.index, float, "prediction")
        return predictions[0] if values.ndim == 1 else np.array(predictions)

    def _predict(self, row: Floats, key: Any, named: bool) -> float:
        if not key:
            key = self._serial = self._serial + 1
        elif key in self._settled:
            # Other labels of an index, such as the hours of a day, may come round again.
            if named or is_dated(key):
                return self._settled[key][0]
            del self._settled[key]
        if named:
            self._named.add(key)
        records = self._overdue if key in self._overdue else self._waiting
        earlier = np.frombuffer(records.get(key, b""))
        if np.array_equal(earlier[-len(row) :], row, equal_nan=True):
            return float(earlier[0])
        self._given[:] = row
        self._issue()
        records[key] = self._bytes.tobytes()
        return float(self._cells[0])

    def _update_any(self, outcomes: Any, label: Hashable) -> None:
        if label is not None:
            outcomes = {label: outcomes}
        given = list(outcomes.values()) if isinstance(outcomes, Mapping) else outcomes
        values = np.atleast_1d(as_numbers(labelled(given, "outcomes"), "outcomes", gaps=True))
        if values.size != len(values):
            raise InputError(f"Give one outcome for each prediction, not the shape {values.shape}.")
        self._criterion.check(values)
        keys = None
        if isinstance(outcomes, Mapping):
            keys = _numbered(outcomes)
        elif isinstance(outcomes, pd.Series | pd.DataFrame) and self._has_labels():
            keys = _numbered(outcomes.index)
            if _counts_rows(outcomes.index) and not all(map(self._knows, keys)):
                keys = None
        if keys is None and len(values) > self.pending:
            raise InputError(
                f"There are more outcomes ({len(values):,}) than predictions that wait for one "
                f"({self.pending:,}). Call predict first."
            )
        if keys is None:
            for outcome in values.ravel().tolist():
                self._learn(next(iter(self._waiting)), outcome)
        else:
            self._update_by_label(dict(zip(keys, values.ravel().tolist(), strict=True)))

    def _update_by_label(self, outcomes: dict[Any, float]) -> None:
        for key, outcome in outcomes.items():
            if key in self._waiting or key in self._overdue or math.isnan(outcome):
                continue
            if key not in self._settled:
                raise InputError(
                    f"No prediction is labelled {show_date(key[0])}. Call predict for it first, "
                    "or leave that outcome out."
                )
            if outcome != self._settled[key][1]:
                raise InputError(
                    f"The outcome of {show_date(key[0])} was learned as {self._settled[key][1]:g}, "
                    f"and cannot be changed to {outcome:g}. Leave it out or, if the clocks went "
                    "back, give the labels a time zone."
                )
        for key in [key for key in (*self._overdue, *self._waiting) if key in outcomes]:
            self._learn(key, outcomes[key], by_label=True)

    def _learn(self, key: Key, outcome: float, by_label: bool = False) -> None:
        """If the loss raises an error, the prediction still waits."""
        records = self._waiting if key in self._waiting else self._overdue
        self._bytes[:] = records[key]
        self._terms[OUTCOME] = outcome  # type: ignore[call-overload]
        self._settle()
        record = records.pop(key)
        if math.isnan(outcome) and isinstance(key, tuple):
            self._overdue[key] = record
        elif by_label or key in self._named:
            self._settled[key] = self._cells[0], outcome
        self._named.discard(key)

    def _knows(self, key: Key) -> bool:
        return key in self._waiting or key in self._overdue or key in self._settled

    def _has_labels(self) -> bool:
        return bool(self._settled or self._overdue) or tuple in map(type, self._waiting)

    def _experts_with_those_of(self, forecasts: Any) -> pd.Index:
        if not isinstance(forecasts, pd.Series | pd.DataFrame):
            return self.experts
        names = forecasts.axes[-1]
        new = names[~names.isin(self.experts)]
        # Names that are all new are far more likely a mistake than a new team.
        if not 0 < len(new) < len(names):
            return self.experts
        _check_newcomers(new, self.experts.difference(names, sort=False))
        return self.experts.append(new)

    def _admit(self, experts: pd.Index) -> None:
        n, count = len(self.experts), len(experts) - len(self.experts)
        if count:
            larger = new_blender(self._rule, n + count, self._criterion)
            marks.grow(self._blender, n, larger, count)
            self._wire(experts, larger)
            absent = np.full(count, np.nan).tobytes()
            for records in self._waiting, self._overdue:
                records.update({key: record + absent for key, record in records.items()})

    def _export(self) -> Snapshot:
        loss = self._criterion if isinstance(self._criterion, Loss) else self._criterion.name
        settings: dict[str, Any] = {
            "experts": to_json(self.experts),
            "rule": stored(self._rule),
            "loss": loss,
        }
        settings |= {"tau": self._tau, "serial": self._serial, "settled": to_json(self._settled)}
        settings["named"] = to_json(key for key in self._waiting if key in self._named)
        arrays = marks.export(self._blender, len(self.experts))
        arrays["settled"] = np.array([*self._settled.values()]).reshape(-1, 2)
        for name, records in ("waiting", self._waiting), ("overdue", self._overdue):
            settings[name] = to_json(records)
            arrays[name] = np.frombuffer(b"".join(records.values())).reshape(-1, len(self._cells))
        return Snapshot(settings, arrays)

    @classmethod
    def _migrated(cls, snapshot: Snapshot, number: int) -> Snapshot:
        return Snapshot(snapshot.settings, from_format_2(snapshot.arrays))

    def _restore(self, snapshot: Snapshot) -> None:
        settings, arrays = snapshot
        experts = from_json(settings["experts"])
        Combiner.__init__(self, experts, settings["rule"], settings["loss"], tau=settings["tau"])
        marks.restore(self._blender, len(experts), arrays)
        self._serial = settings["serial"]
        self._named.update(from_json(settings.get("named", ())))
        pairs = map(tuple, arrays["settled"].tolist())
        self._settled.update(zip(from_json(settings["settled"]), pairs, strict=True))
        for name, records in ("waiting", self._waiting), ("overdue", self._overdue):
            rows = arrays[name].astype(np.float64).reshape(len(settings[name]), len(self._cells))
            records.update(zip(from_json(settings[name]), map(bytes, rows), strict=True))


def _check_newcomers(new: pd.Index, absent: pd.Index) -> None:
    """A whole row of a table, or a name in other letters, must not pass for new experts."""
    known = (*headings.OUTCOME, *headings.SERIES, *headings.TIME, *headings.ISSUED)
    if others := headings.among(new, (*known, "horizon", *headings.QUANTILE)):
        raise InputError(f"The forecasts name {others[0]}, which is no expert. Leave it out.")
    if bounds := headings.bounds_among(new):
        raise InputError(f"The forecasts name {bounds[0]}, an interval's bound. Leave it out.")
    spellings = {str(name).strip().casefold(): name for name in absent}
    for name in new:
        if (other := spellings.get(str(name).strip().casefold())) is not None:
            raise InputError(f"The forecasts name {name!r}, but the expert is {other!r}.")


def _counts_rows(index: pd.Index) -> bool:
    return index.dtype.kind in "iu" and index.name is None


def _numbered(labels: Iterable[Hashable]) -> list[Key]:
    keys: list[Key] = []
    seen: Counter[Hashable] = Counter()
    for label in map(as_label, labels):
        keys.append((label, seen[label]))
        seen[label] += 1
    return keys
