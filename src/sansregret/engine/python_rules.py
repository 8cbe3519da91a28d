"""A user's rule in plain Python: what it is handed at a close, and how its answer is read."""

import inspect
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np

from sansregret.arrays import Floats, Integers, Mask
from sansregret.engine.context import Context, Timeline, unknown_feature
from sansregret.engine.fees import by_name
from sansregret.engine.period import Period
from sansregret.errors import InputError

RETURNED = "update must store the new weights in self.weights, and return nothing."


class PythonRule:
    """A running copy of the rule, which is shown some `columns` of the context's assets.

    It answers in `wanted`, whose extra last entry is the weight on assets that it is not shown.
    """

    def __init__(self, rule: Any, context: Context, columns: Integers, wanted: Floats) -> None:
        self._rule, self._context, self._columns, self._wanted = rule, context, columns, wanted
        self._assets = tuple(context.assets[column] for column in columns)

    def play(self, buffers: Period, gave_back: Mask) -> None:
        rule, context, number = self._rule, self._context, int(buffers.date[0])
        # Copies, because the rule may keep or change them.
        period = Period(
            relatives=buffers.relatives.copy(),
            held=buffers.held.copy(),
            tradable=buffers.tradable.copy(),
            fee=buffers.fee.copy(),
            observed=buffers.observed.copy(),
            date=context.dates[number],
            assets=self._assets,
            features=_Features(context.timeline, number, self._columns),
            returns=buffers.returns.copy(),
            ordered=buffers.ordered.copy(),
        )
        result = rule.update(period)
        if result is not None and result is not rule.weights:
            like_weights = np.shape(result) == (len(self._assets),)
            if isinstance(result, dict) or (
                like_weights and not np.array_equal(result, rule.weights)
            ):
                raise InputError(RETURNED)
        self.take_weights()
        gave_back[0] = rule.weights is period.held or rule.weights is period.ordered

    def take_weights(self) -> None:
        weights: Any = getattr(self._rule, "weights", None)
        every = self._context.assets
        if hasattr(weights, "keys"):
            weights = self._in_order(weights)
        if np.shape(weights) == (len(self._assets),):
            self._wanted[:-1], self._wanted[-1] = weights, 0.0
        elif np.shape(weights) == (len(every),):
            weights = np.asarray(weights, float)
            others = np.delete(weights, self._columns)
            self._wanted[:-1] = weights[self._columns]
            self._wanted[-1] = others.sum() if (others >= 0).all() else others.min()
        else:
            raise InputError(
                f"Set self.weights to {len(self._assets)} numbers, one for each of period.assets, "
                "or give them by name."
            )

    def _in_order(self, weights: Any) -> Any:
        """A Series or a dict, by position if that is all that its keys are."""
        keys, every = list(weights.keys()), self._context.assets
        if keys == list(range(len(self._assets))):
            return [weights[key] for key in keys]
        named = {str(name): weight for name, weight in weights.items()}
        return by_name(dict.fromkeys(every, 0.0) | named, every)


def label(kind: type, arguments: tuple[Any, ...], options: dict[str, Any]) -> str:
    """How the rule was made, such as "Peak(window=5)", so that results tell variants apart."""
    names = list(inspect.signature(kind.__init__).parameters)[1:]  # type: ignore[misc]
    given = [*zip(names, arguments, strict=False), *options.items()]
    return f"{kind.__name__}({', '.join(f'{name}={_brief(value)}' for name, value in given)})"


def _brief(value: Any) -> str:
    if value is None or isinstance(value, str | Real) or hasattr(value, "_wire"):
        return str(value)
    if isinstance(value, tuple | list) and len(value) <= 6:
        return f"[{', '.join(map(_brief, value))}]"
    return str(getattr(value, "__name__", type(value).__name__))


class _Features(Mapping[str, Any]):
    """One row of each feature, which is read only when it is asked for."""

    def __init__(self, timeline: Timeline, row: int, columns: Integers) -> None:
        self._timeline, self._row, self._columns = timeline, row, columns

    def __getitem__(self, name: str) -> Any:
        features = self._timeline.features
        if name not in features:
            raise KeyError(unknown_feature(name, features))
        values, labels = features[name][self._row], self._timeline.feature_labels.get(name)
        if values.ndim:
            values = values[self._columns]
        if labels is not None:
            codes = np.nan_to_num(values, nan=-1).astype(int)
            return np.array([*labels, None], object)[codes]
        return values if values.ndim else float(values)

    def __iter__(self) -> Iterator[str]:
        return iter(self._timeline.features)

    def __len__(self) -> int:
        return len(self._timeline.features)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # a rule that keeps its periods saves only their rows
