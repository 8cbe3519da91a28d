"""`Market`: the price relatives of some assets, and when each could be traded."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from numbers import Real
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd

from sansregret.arrays import Floats, Integers, Mask
from sansregret.display import show_date, show_some
from sansregret.errors import InputError
from sansregret.market import absent, actions, calendar
from sansregret.market.calendar import When
from sansregret.market.currencies import Rates, conversion_target, rates_at_prices, read_rates
from sansregret.market.currency_codes import currency_code
from sansregret.market.foresight import foresight_note
from sansregret.market.jumps import Jump, describe_jumps
from sansregret.market.members import among_members, read_members
from sansregret.market.quotes import Kind, Quotes
from sansregret.market.readers.field_reader import Hints
from sansregret.market.readers.quote_sources import from_data
from sansregret.market.side_information import align
from sansregret.tables import Names

# The fields that are arrays with a column for each asset.
_BY_PERIOD = ("relatives", "missed")
_BY_CLOSE = ("tradable", "listed", "priced", "prices", "quoted", "dividends", "splits")
_MAPPINGS = ("identifiers", "converted_from", "features", "feature_labels")


@dataclass(frozen=True, eq=False, repr=False)
class Market:
    """n periods of N assets, between n + 1 closes. Immutable; build one with `from_prices`.

    Examples:
        >>> market = Market.from_prices([[10, 50], [20, 50], [10, 100]], assets=["A", "B"])
        >>> market.relatives.tolist()
        [[2.0, 1.0], [0.5, 2.0]]
    """

    assets: tuple[str, ...]
    relatives: Floats
    """n by N: each close over the one before, dividends included. Finite; 1 where absent."""
    tradable: Mask
    """n + 1 by N: whether the asset can be bought and sold at that close."""
    dates: pd.DatetimeIndex | None = None
    prices: Floats | None = None
    """n + 1 by N as given, NaN where absent; None if built from relatives or returns."""
    adjusted: bool | None = None
    """Whether the prices are adjusted for splits and dividends; None if unknown."""
    stated_periods_per_year: float | None = None
    max_gap: int | None = None
    """The most prices in a row that an asset can miss and stay listed; None for 14 weeks."""
    name: str = "market"
    cash: str | None = None
    """The asset that trades without a fee."""
    notes: tuple[str, ...] = ()
    """What was read, and whatever in the data bears on a result."""
    listed: Mask = field(default=None)  # type: ignore[arg-type]  # Derived if left out.
    """n + 1 by N: True from an asset's first price until it is delisted, so in a halt too."""
    missed: Floats | None = None
    """n by N: the move of an asset that comes back after a delisting, else 1; None if none does."""
    quoted: Floats | None = None
    """n + 1 by N: closes as traded on the day, not adjusted; NaN or None where unknown."""
    dividends: Floats | None = None
    """n + 1 by N: paid on each share as quoted at that close, on the ex-date; None if unknown."""
    splits: Floats | None = None
    """n + 1 by N: new shares for each old one since the close before; None if unknown."""
    currencies: tuple[str | None, ...] | None = None
    """The currency of each asset's quoted closes and dividends, where it is known."""
    identifiers: Mapping[str, str] = field(default_factory=dict)
    """The asset that each ISIN, CUSIP, PERMNO or former ticker stands for."""
    features: Mapping[str, Floats] = field(default_factory=dict)
    """By name, what is known at each close: n + 1 values, or n + 1 by N. NaN if unknown."""
    feature_labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For a feature of text, the label that each of its codes 0, 1, … stands for."""
    rates: Rates = field(default_factory=Rates)
    """The exchange rates that came with the prices."""
    jumps: tuple[Jump, ...] = ()
    """The suspect moves that the notes tell of."""
    converted_from: Mapping[str, str] = field(default_factory=dict)
    """For each asset that `in_currency` converted, the currency that it is really quoted in."""
    priced: Mask | None = None
    """After `with_members`, n + 1 by N: what had a price, member or not. Otherwise None."""

    def __post_init__(self) -> None:
        absent.check_max_gap(self.max_gap)
        stated = self.stated_periods_per_year
        if stated is not None and not 0 < stated < np.inf:
            raise InputError(f"`periods_per_year` must be above 0, not {stated}.")
        if self.listed is None:
            ended = np.insert(self.relatives == 0, 0, False, axis=0)
            listed = absent.find_listed(self.tradable, ended, self.dates, self.max_gap)
            object.__setattr__(self, "listed", listed)
        for name in _MAPPINGS:
            object.__setattr__(self, name, MappingProxyType(dict(getattr(self, name))))
        for array in (*self._arrays(_BY_PERIOD + _BY_CLOSE).values(), *self.features.values()):
            array.flags.writeable = False

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        # Through the constructor, because pickle forgets that the arrays are read-only.
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        values |= {name: dict(values[name]) for name in _MAPPINGS}
        return type(self), tuple(values.values())

    def __repr__(self) -> str:
        span = "" if self.dates is None else f", {self._span()}"
        flag = ", see its notes" if self.jumps else ""
        return f"<Market {self.name}: {self.n_assets} assets, {self.n_periods} periods{span}{flag}>"

    def _repr_html_(self) -> str:
        from sansregret.display import notebook_view

        figures = {
            "assets": show_some(self.assets),
            "periods": self.n_periods,
            "runs": self._span(),
        }
        return notebook_view(f"Market {self.name}", figures, self.notes)

    @classmethod
    def from_prices(cls, data: Any, **options: Any) -> Self:
        """From n + 1 rows of prices, in which NaN means absent.

        Args:
            data: An array, or a frame of pandas, polars or Arrow in any layout of a price file.
            **options: `assets` (names for the columns), `name`, and `column`, `adjusted_for`,
                `date_format`, `currency`, `rates`, `max_gap`, `jumps`, `zeros` and
                `periods_per_year` as in `read_market`.

        Examples:
            >>> Market.from_prices({"A": [10, 20], "B": [50, 40]}).relatives.tolist()
            [[2.0, 0.8]]
        """
        return cls._from_data(data, "prices", **options)

    @classmethod
    def from_relatives(cls, data: Any, **options: Any) -> Self:
        """From n rows of relatives: 1.02 is a gain of 2%.

        Args:
            data: As in `from_prices`.
            **options: As in `from_prices`.

        Examples:
            >>> Market.from_relatives([[2.0, 0.8]])
            <Market market: 2 assets, 1 periods>
        """
        return cls._from_data(data, "relatives", **options)

    @classmethod
    def from_returns(cls, data: Any, **options: Any) -> Self:
        """From n rows of returns: 0.02 is a gain of 2%.

        Args:
            data: As in `from_prices`.
            **options: As in `from_prices`.

        Examples:
            >>> Market.from_returns([[1.0, -0.2]]).relatives.tolist()
            [[2.0, 0.8]]
        """
        return cls._from_data(data, "returns", **options)

    @classmethod
    def _from_data(
        cls,
        data: Any,
        kind: Kind,
        *,
        assets: Sequence[str] | None = None,
        column: str | None = None,
        adjusted_for: str | None = None,
        date_format: str | None = None,
        jumps: str | None = None,
        zeros: str | None = None,
        **options: Any,
    ) -> Self:
        hints = Hints(kind, column, adjusted_for, date_format, zeros=zeros, jumps=jumps)
        quotes = from_data(data, hints)
        return cls._from_quotes(quotes if assets is None else quotes.renamed(assets), **options)

    @classmethod
    def _from_quotes(
        cls,
        quotes: Quotes,
        *,
        currency: str | None = None,
        rates: Any = None,
        max_gap: int | None = None,
        periods_per_year: float | None = None,
        name: str = "market",
    ) -> Self:
        known = read_rates(quotes.rates) | read_rates(rates)
        market = cls(
            **quotes.market_fields(max_gap),
            stated_periods_per_year=periods_per_year,
            max_gap=max_gap,
            name=name,
            rates=known,
        )
        if market.dates is not None:
            first = calendar.first_open_row(market.dates, market.tradable, 0, market.n_periods)
            if first:
                start = show_date(market.dates[first])
                note = f"The market starts on {start}, when the assets that rest on weekends trade."
                market = replace(market.between(first), notes=(*market.notes, note))
        return market._in_one_currency(currency)

    def _in_one_currency(self, stated: str | None) -> Self:
        """As the keyword `currency` asks."""
        target = conversion_target(self.assets, self.currencies, stated)
        return self if target is None else self.in_currency(target)

    @property
    def n_periods(self) -> int:
        return len(self.relatives)

    @property
    def n_assets(self) -> int:
        return len(self.assets)

    @property
    def index(self) -> "pd.Index[Any]":
        """A label for each close: its date, or else 0 … n."""
        return pd.RangeIndex(self.n_periods + 1) if self.dates is None else self.dates.copy()

    @property
    def columns(self) -> "pd.Index[str]":
        """A label for each asset. Like `index` it is a copy, since a caller may rename it."""
        return self._columns.copy()

    @cached_property
    def periods_per_year(self) -> float | None:
        """As stated, or else the number of periods over the years that the dates span."""
        if self.stated_periods_per_year is not None or self.dates is None:
            return self.stated_periods_per_year
        return self.n_periods / float(calendar.years_between(self.dates).sum())

    @cached_property
    def complete(self) -> bool:
        """Whether every asset is tradable at every close."""
        return bool(self.tradable.all())

    def period_years(self) -> Floats:
        """The length of each period in years.

        Examples:
            >>> Market.from_prices([10, 11, 12], periods_per_year=4).period_years().tolist()
            [0.25, 0.25]
        """
        if self.dates is not None:
            return calendar.years_between(self.dates)
        if self.periods_per_year is None:
            raise InputError("A yearly rate above 0 needs dates or `periods_per_year`.")
        return np.full(self.n_periods, 1 / self.periods_per_year)

    def select(self, names: str | Iterable[str]) -> Self:
        """These assets, in this order.

        Args:
            names: Names or identifiers. Letter case matters only where it tells two apart.

        Examples:
            >>> sr.load_dataset("nyse-o").select(["IROQU", "kinar"]).assets
            ('iroqu', 'kinar')
        """
        wanted = [names] if isinstance(names, str) else names
        columns = [self._names.find(self.identifiers.get(name, name)) for name in wanted]
        assets = tuple(self.assets[column] for column in columns)
        if not assets or len(set(assets)) < len(assets):
            raise InputError(f"Select at least one asset, and each only once, not {list(assets)}.")
        arrays, kept = self._arrays(_BY_PERIOD + _BY_CLOSE), set(assets)
        return replace(
            self,
            assets=assets,
            cash=self.cash if self.cash in kept else None,
            currencies=self.currencies and tuple(self.currencies[column] for column in columns),
            identifiers={key: asset for key, asset in self.identifiers.items() if asset in kept},
            features={
                name: values.take(columns, axis=1) if values.ndim == 2 else values
                for name, values in self.features.items()
            },
            **self._with_only([jump for jump in self.jumps if jump.asset in kept]),
            **{name: array.take(columns, axis=1) for name, array in arrays.items()},
        )

    def row(self, when: When) -> int:
        """The number of the last close on or before a date or a row number.

        Args:
            when: A date, text such as "1984-06" for the end of that month, or a row number.

        Examples:
            >>> sr.load_dataset("nyse-o").row("1962-07-04")
            1
        """
        _, last = calendar.rows_within(when, self.dates)
        if last < 0:
            raise InputError(f"{show_date(when)} is before the market, which runs {self._span()}.")
        return min(last, self.n_periods)

    def between(self, start: When | None = None, end: When | None = None) -> Self:
        """The closes from `start` to `end`, both included.

        Where coins trade beside stocks, a start on a weekend or holiday moves to the next close
        at which the stocks trade.

        Args:
            start: A date or a row number. By default the first close.
            end: Likewise. Text stands for all that it names, so "1984" includes December.

        Examples:
            >>> sr.load_dataset("nyse-o").between("1970", "1979").n_periods
            2525
        """
        first = 0 if start is None else max(calendar.rows_within(start, self.dates)[0], 0)
        last = self.n_periods if end is None else self.row(end)
        if first >= last:
            raise InputError(
                f"`start` and `end` leave fewer than two closes. The market runs {self._span()}."
            )
        if self.dates is not None and not isinstance(start, int | np.integer | None):
            first = calendar.first_open_row(self.dates, self.tradable, first, last)
        return self.at(np.arange(first, last + 1))

    def at(self, rows: Sequence[int] | Integers) -> Self:
        """The market seen only at these closes, with the relatives in between multiplied.

        Args:
            rows: Two or more increasing numbers of closes.

        Examples:
            >>> Market.from_prices([10, 20, 30]).at([0, 2]).relatives.tolist()
            [[3.0]]
        """
        closes = np.asarray(rows)
        whole = closes.ndim == 1 and len(closes) > 1 and closes.dtype.kind in "iu"
        rising = whole and (closes[1:] > closes[:-1]).all()
        if not rising or closes[0] < 0 or closes[-1] > self.n_periods:
            raise InputError(f"Give two or more increasing row numbers from 0 to {self.n_periods}.")
        arrays = {name: array[closes] for name, array in self._arrays(_BY_CLOSE).items()}
        with np.errstate(over="ignore", invalid="ignore"):
            for name, array in self._arrays(_BY_PERIOD).items():
                arrays[name] = np.multiply.reduceat(array[: closes[-1]], closes[:-1], axis=0)
        arrays |= actions.gathered(self.dividends, self.splits, closes)
        if not np.isfinite(arrays["relatives"]).all():
            raise InputError("An asset grows too much to compute with. Use shorter periods.")
        jumps = [
            jump._replace(close=int(closes.searchsorted(jump.close)))
            for jump in self.jumps
            if closes[0] < jump.close <= closes[-1]
        ]
        stated, share_kept = self.stated_periods_per_year, (len(closes) - 1) / int(np.ptp(closes))
        return replace(
            self,
            dates=None if self.dates is None else self.dates[closes],
            stated_periods_per_year=None if stated is None else stated * share_kept,
            features={name: values[closes] for name, values in self.features.items()},
            **self._with_only(jumps),
            **arrays,
        )

    def resample(self, every: str | int) -> Self:
        """Thin the prices to one each "week", "month", "quarter" or "year", or every k periods.

        The first and the last close are kept, so no move is lost. Where coins trade beside
        stocks, a period that would end on a weekend or holiday ends at the close before.

        Args:
            every: One of those words, or a number of periods.

        Examples:
            >>> sr.load_dataset("nyse-o").resample("year").n_periods
            23
        """
        return self.at(calendar.rows_every(every, self.dates, self.tradable, self.listed))

    def with_cash(self, rate: "float | pd.Series[float]" = 0.0) -> Self:
        """With one more asset, "cash", that trades without a fee.

        Args:
            rate: What it earns in a year: 0.03 is 3%. A series of yearly rates works too, each
                earned from the close at which it is known.

        Examples:
            >>> Market.from_prices([10, 20], periods_per_year=1).with_cash(0.03).relatives.tolist()
            [[2.0, 1.03]]
        """
        rates = self._yearly_rates(rate)
        if not (np.abs(rates) < 1).all():
            rate = rates[np.abs(rates).argmax()]
            raise InputError(f"The cash rate is a yearly fraction, like 0.03 for 3%, not {rate}.")
        existing = next((asset for asset in self.assets if asset.casefold() == "cash"), None)
        if existing is not None:
            if rates.any():
                raise InputError(f"'{existing}' is an asset already and has its own rate: use 0.")
            return replace(self, cash=existing)
        growth = (1 + rates) ** self.period_years() if rates.any() else np.ones(self.n_periods)
        balance = np.cumprod(np.append(1.0, growth))
        column: dict[str, Any] = {"relatives": growth, "missed": 1, "tradable": 1, "listed": 1}
        column |= {"prices": balance, "quoted": balance, "dividends": 0, "splits": 1, "priced": 1}
        arrays: dict[str, Any] = {}
        for name, array in self._arrays(_BY_PERIOD + _BY_CLOSE).items():
            twin = {"quoted": "prices", "listed": "tradable"}.get(name, "")
            shared = twin in arrays and array is getattr(self, twin)
            arrays[name] = arrays[twin] if shared else _with_column(array, column[name])
        return replace(
            self,
            assets=(*self.assets, "cash"),
            cash="cash",
            currencies=self.currencies and (*self.currencies, None),
            features={
                name: _with_column(values, np.nan) if values.ndim == 2 else values
                for name, values in self.features.items()
            },
            **arrays,
        )

    def with_features(self, /, **named: Any) -> Self:
        """With side information that rules can read, such as volumes, scores or a regime.

        A row dated D is known at D's close, and stands until the next row. A later value never
        fills an earlier gap. Text becomes codes, whose labels are in `feature_labels`.

        Args:
            **named: For each feature, a frame with a column for each asset, a series for the
                whole market, or an array with a row for each close.

        Examples:
            >>> days = pd.date_range("2024-01-01", periods=3)
            >>> market = Market.from_prices(pd.DataFrame({"A": [10, 11, 12]}, days))
            >>> market.with_features(rate=pd.Series([0.04], days[1:2])).features["rate"].tolist()
            [nan, 0.04, 0.04]
        """
        features, labels, notes = dict(self.features), dict(self.feature_labels), self.notes
        for name, data in named.items():
            features[name], its_labels = align(name, data, self.index, self.assets)
            labels.pop(name, None)
            if its_labels is not None:
                labels[name] = its_labels
            if note := foresight_note(name, features[name], self.relatives, self.tradable):
                notes += (note,)
                warnings.warn(notes[-1], stacklevel=2)
        return replace(self, features=features, feature_labels=labels, notes=notes)

    def with_members(self, table: Any) -> Self:
        """With only an index's members to choose from, as they were on each date.

        A row dated D holds from the first close on or after D, until the next row. An asset that
        joins is a new listing. One that leaves is sold at that close, at its real price or, if it
        is halted, at its next one. Cash is always a member.

        Args:
            table: A frame or a file. Either it has a column for each asset, with 1 or true for a
                member, or it lists all the members on each date, under `date` and `ticker`, or it
                has a row for each stay in the index, under `ticker`, `start` and `end`.

        Examples:
            >>> days = pd.date_range("2024-01-15", periods=3)
            >>> market = Market.from_prices(pd.DataFrame({"A": [8, 10, 2], "B": 5}, days))
            >>> index = market.with_members({"2024-01-01": ["A", "B"], "2024-01-16": ["B"]})
            >>> sr.backtest("bah", index).wealth.tolist()
            [1.0, 1.125, 1.125]
        """
        members, notes = read_members(table, self.index, self.assets, self.identifiers)
        if self.cash is not None:
            members[:, self.assets.index(self.cash)] = True
        tradable, listed = among_members(members, self.tradable, self.listed)
        priced = self.tradable if self.priced is None else self.priced
        notes = self.notes + notes
        return replace(self, tradable=tradable, listed=listed, priced=priced, notes=notes)

    def in_currency(self, currency: str, rates: Any = None) -> Self:
        """With every price, dividend and relative as an owner who counts in one currency sees it.

        Each price is converted at the last rate on or before its date. An asset of no known
        currency, such as cash, stays as it is.

        Args:
            currency: A code such as "EUR".
            rates: A file or a frame, as for `read_rates`, beside the market's own `rates`.

        Examples:
            >>> rows = {"date": ["2024-01-15", "2024-02-15"], "close": 5000, "currency": "GBX"}
            >>> rates = {"date": rows["date"], "GBPUSD": [1.25, 1.5]}
            >>> Market.from_prices(rows).in_currency("USD", rates).prices.tolist()
            [[62.5], [75.0]]
        """
        known, own = self.rates | read_rates(rates), self.currencies or ()
        target = currency_code(currency)
        foreign = [code for code in dict.fromkeys(own) if code not in (None, target)]
        if not foreign:
            return replace(self, rates=known)
        priced = self.tradable | np.insert(self.relatives != 1, 0, False, axis=0)
        try:
            factors = rates_at_prices(known, own, target, self.dates, priced)
        except InputError as error:
            abroad = (a for a, code in zip(self.assets, own, strict=True) if code in foreign)
            raise InputError(
                f"Prices in {show_some(foreign)} ({show_some(abroad, 4)}) must be converted to "
                f"{target}. {error}"
            ) from None
        arrays = {
            k: v * factors for k, v in self._arrays(["prices", "quoted", "dividends"]).items()
        }
        moves, held = factors[1:] / factors[:-1], self.listed[:-1]
        arrays["relatives"] = self.relatives * np.where(held | (self.relatives != 1), moves, 1.0)
        if self.missed is not None:
            arrays["missed"] = self.missed * np.where(held | (self.relatives != 1), 1.0, moves)
        converted = {a: code for a, code in zip(self.assets, own, strict=True) if code in foreign}
        return replace(
            self,
            currencies=tuple(code and target for code in own),
            converted_from={**converted, **self.converted_from},
            rates=known,
            notes=(*self.notes, f"Prices in {show_some(foreign)} are converted to {target}."),
            **arrays,
        )

    def _with_only(self, jumps: list[Jump]) -> dict[str, Any]:
        """The fields that change when only these jumps are left."""
        told = describe_jumps(self.jumps)
        others = tuple(note for note in self.notes if note not in told)
        return {"jumps": tuple(jumps), "notes": others + describe_jumps(jumps)}

    def _yearly_rates(self, rate: Any) -> Floats:
        """The rate that is known as each period opens."""
        if isinstance(rate, Real):
            return np.full(self.n_periods, float(rate))
        if np.ndim(rate) != 1:
            raise InputError(f"The cash rate is a number like 0.03, or a series, not {rate!r}.")
        rates, labels = align("cash rate", rate, self.index, self.assets)
        if labels is not None or np.isnan(rates[:-1]).any():
            when = show_date(self.index[int(np.isnan(rates).argmax())])
            raise InputError(f"The cash rate has no number for {when}. Give one for every close.")
        return rates[:-1]

    def _arrays(self, names: Iterable[str]) -> dict[str, Any]:
        """Those of these fields that are known."""
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    @cached_property
    def _columns(self) -> "pd.Index[str]":
        return pd.Index(self.assets)

    @cached_property
    def _names(self) -> Names:
        return Names(self.assets, "asset", self.name)

    def _span(self) -> str:
        return f"{show_date(self.index[0])} to {show_date(self.index[-1])}"


def _with_column(array: Floats | Mask, column: Floats | float) -> Any:
    result = np.empty((len(array), array.shape[1] + 1), array.dtype)
    result[:, :-1], result[:, -1] = array, column
    return result
