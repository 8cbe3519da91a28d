"""`Refit`: a function or an estimator that turns recent returns into weights, as a strategy."""

from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers
from sansregret.display import show_count, show_some
from sansregret.engine import Period
from sansregret.engine.context import Context, Timeline
from sansregret.engine.schedule import Schedule
from sansregret.engine.strategy import ListedRule
from sansregret.engine.terms import Terms
from sansregret.engine.wiring import Wiring
from sansregret.errors import InputError
from sansregret.market import Market
from sansregret.market.calendar import CALENDAR_UNITS
from sansregret.strategies.portfolios import (
    Decision,
    late_start,
    long_only,
    needs_cash,
    require_assets,
    wire_decisions,
)
from sansregret.strategies.windows import Windows
from sansregret.tables import Names


class _Fit(NamedTuple):
    date: Any
    assets: tuple[str, ...]
    weights: Floats


class Refit(ListedRule):
    """Fits a model to the latest returns now and then, and trades to the weights that it gives.

    The model gets a DataFrame with a row for each of the last `window` periods, in which 0.02 is
    a gain of 2%. It has a column for each tradable asset that had a price throughout, but for
    cash. Holdings drift between fits, and nothing is bought before the first.

    Each run fits its own copy of the model. `run.rule.model` is that copy as it was last fitted,
    and `run.rule.targets` has the weights of every fit.

    Args:
        model: A function from that frame to weights, or an estimator whose `fit(frame)` sets
            `weights_`, as skfolio's do. Weights are in the order of the columns, or by name.
            What they leave of 1 is held as cash, and None keeps the holdings as they are.
        window: How many returns the model is given.
        every: "week", "month", "quarter" or "year", to fit at the first close of each. Or a
            number of periods, counted from the first close with a full window.

    Examples:
        >>> def inverse_volatility(returns):
        ...     return (1 / returns.std()) / (1 / returns.std()).sum()
        >>> rule = sr.Refit(inverse_volatility, window=252, every="month")
        >>> run = sr.backtest(rule, sr.load_dataset("nyse-o"), fee=0.001, score_from="1964")
        >>> round(run.final_wealth, 2), run.rule.targets.shape
        (12.68, (257, 36))
    """

    minds_fees = False
    _orders_wait = True
    _minds_order = True  # a model may
    _has_run = _is_limited = False

    def __init__(self, model: Any, window: int = 252, every: str | int = "month") -> None:
        if isinstance(model, type) or not (callable(model) or hasattr(model, "fit")):
            raise InputError(
                "Give Refit a function from returns to weights, or an estimator that is ready to "
                f"fit, like MeanRisk(), not {model!r}."
            )
        if not _is_count(window):
            raise InputError(f"`window` is a whole number of periods from 1 up, not {window!r}.")
        every = every.strip().lower() if isinstance(every, str) else every
        if not (_is_count(every) or (isinstance(every, str) and every in CALENDAR_UNITS)):
            units = ", ".join(CALENDAR_UNITS)
            raise InputError(f"Refit's every is {units} or a number of periods, not {every!r}.")
        self.model, self.window, self.every = model, int(window), every
        self._forget()

    def _forget(self) -> None:
        self._fits: list[_Fit] = []
        self._tried = self.window - 1  # the latest close at which a fit was due
        self._with_gaps: dict[str, None] = {}  # the assets that a gap kept out of some fit
        self._declined = 0

    @property
    def targets(self) -> pd.DataFrame:
        """The weights of each fit, by date. It is a table of weights, so it is a strategy too."""
        assets = self._fits[-1].assets if self._fits else ()
        table = np.zeros((len(self._fits), len(assets)))
        for row, (_, _, weights) in zip(table, self._fits, strict=True):
            row[: len(weights)] = weights  # a Live adds columns at the end
        return pd.DataFrame(table, [fit.date for fit in self._fits], list(assets))

    def __str__(self) -> str:
        model = self.model.func if isinstance(self.model, partial) else self.model
        name = getattr(model, "__name__", type(model).__name__).strip("<>")
        return self._label or f"{type(self).__name__}({name}, {self.window}, {self.every})"

    def _wire(self, context: Context, period: Period) -> Wiring:
        require_assets(context)
        if context.saved_states is None:
            rule = deepcopy(self)
            rule._forget()
            rule._has_run = True
        else:
            rule = next(context.saved_states)
        rule._is_limited = context.terms.limits is not None
        context.own_states.append(rule)
        calendar = None
        if isinstance(self.every, str):
            calendar = Schedule(Terms(rebalance=self.every), context.timeline, 0)
        decide = partial(rule._decide, Windows(context.timeline), calendar)
        return wire_decisions(decide, context, period)._replace(state=rule, may_leave_out=True)

    def _notes(self, market: Market) -> tuple[str, ...]:
        if not self._has_run:  # a mix keeps no copy of its members
            return ()
        if not self._fits:
            cause = "its model gave no weights" if self._declined else "it never had a full window"
            return (f"{self} buys nothing, since {cause}.",)
        notes, first = [], self._fits[0].date
        if market.dates is not None and first > market.dates[0]:
            notes.append(late_start(str(self), first))
        if self._with_gaps:
            notes.append(
                f"{self} left out {show_some(self._with_gaps)} while a price was missing within "
                "the window."
            )
        if self._declined:
            times = show_count(self._declined, "time")
            notes.append(f"The model of {self} gave no weights {times}, so the holdings stayed.")
        return tuple(notes)

    def _decide(
        self, windows: Windows, calendar: Schedule | None, number: int, opening: bool
    ) -> Decision:
        market, portfolio = windows.market, None
        if number == 0:  # a Live does not know yet whether it will be given dates
            return Decision(self._standing(market), 1)
        if calendar is not None and not windows.has_dates:
            raise InputError(
                f"This market has no dates, so it has no {self.every}s. Count periods instead: "
                "every=21 is about a month of trading days."
            )
        if calendar is not None and not isinstance(market, Market):
            calendar.extend(number)
        is_due = number >= self._next_due(windows, calendar) or (opening and not self._fits)
        if is_due and number > self._tried and not windows.is_holiday(number):
            portfolio = self._fit(windows, number)
        if portfolio is None and opening:
            portfolio = self._standing(market)
        return Decision(portfolio, self._next_due(windows, calendar))

    def _next_due(self, windows: Windows, calendar: Schedule | None) -> int:
        """The close of the next fit. In a Live, that may be any close that is still to come."""
        following = self._tried + 1
        if calendar is None:
            return self._tried + int(self.every) if self._fits or self._declined else following
        later = calendar.closes[following:]
        return following + int(later.argmax()) if later.any() else len(windows.dates)

    def _standing(self, market: Timeline) -> Floats | None:
        """What an account that opens buys: the latest weights, or else cash."""
        if self._fits:
            weights = self._fits[-1].weights
            return np.pad(weights, (0, len(market.assets) - len(weights)))
        if market.cash is None:
            return None
        return np.array([asset == market.cash for asset in market.assets], float)

    def _fit(self, windows: Windows, number: int) -> Floats | None:
        self._tried, market = number, windows.market
        window = windows.ending_at(number, self.window)
        if window is None:
            return None
        returns, columns, with_gaps = window
        self._with_gaps |= dict.fromkeys(with_gaps)
        if returns.empty:
            return None
        names = returns.columns
        if hasattr(self.model, "fit"):
            self.model.fit(returns)
            answer = _fitted_weights(self.model)
        else:
            answer = self.model(returns)
        if answer is None:
            self._declined += 1
            return None
        portfolio = _over_the_market(answer, names, columns, market)
        _, (uninvested,) = long_only(portfolio[None], market.assets, lambda _: "The model's answer")
        if market.cash is not None:
            portfolio[market.assets.index(market.cash)] += uninvested
        elif uninvested:
            error = needs_cash("The weights", uninvested)
            # Limits spread what they cut off over the cash too, so adding it now changes the past.
            raise InputError(*error.args) if self._is_limited and self._fits else error
        self._fits.append(_Fit(windows.dates[number], market.assets, portfolio))
        return portfolio


def _fitted_weights(estimator: Any) -> Any:
    """Those of an estimator, or of the last step of a pipeline, which may have dropped assets."""
    if hasattr(estimator, "steps") and not hasattr(estimator, "weights_"):
        last = estimator.steps[-1][1]
        weights, names = _fitted_weights(last), getattr(last, "feature_names_in_", None)
        return weights if weights is None or names is None else pd.Series(weights, names)
    if not hasattr(estimator, "weights_"):
        raise InputError("The estimator's fit must set its attribute weights_.")
    return estimator.weights_


def _over_the_market(
    answer: Any, names: "pd.Index[str]", columns: Integers, market: Timeline
) -> Floats:
    """A model's weights, for the columns that it was given or by name, over all the market's."""
    if isinstance(answer, pd.DataFrame) and 1 in answer.shape:
        answer = answer.iloc[:, 0] if answer.shape[1] == 1 else answer.iloc[0]
    if isinstance(answer, Mapping):
        answer = pd.Series(list(answer.values()), list(answer), dtype=object)
    if isinstance(answer, pd.Series) and not (
        isinstance(answer.index, pd.RangeIndex) or answer.index.equals(names)
    ):
        known = Names(market.assets, "asset", "the market")
        columns = np.array([known.find(str(name)) for name in answer.index], np.int64)
        if len(set(columns)) < len(columns):
            raise InputError("The model's weights name an asset twice.")
    try:
        weights = np.asarray(answer, float)
    except (TypeError, ValueError):
        raise InputError(f"The model must give weights, not {type(answer).__name__}.") from None
    if weights.size != len(columns):
        raise InputError(
            f"The model was given {show_count(len(columns), 'asset')}, and gave "
            f"{show_count(weights.size, 'weight')}. Give one for each column, or give them by name."
        )
    portfolio = np.zeros(len(market.assets))
    portfolio[columns] = weights.ravel()
    if not np.isfinite(portfolio).all():
        column = int(np.isfinite(portfolio).argmin())
        raise InputError(f"The model gave {market.assets[column]} a weight of {portfolio[column]}.")
    return portfolio


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0
