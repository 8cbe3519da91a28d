"""Side information, such as volumes or a model's scores, lined up with a market's closes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sansregret.arrays import Floats
from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.market.alignment import rows_at
from sansregret.tables import Names, is_frame, to_pandas, with_date_index


class Feature(NamedTuple):
    """A value for each close, or for each close and asset. Text is stored as codes."""

    values: Floats
    labels: tuple[str, ...] | None


def align(name: str, data: Any, closes: "pd.Index[Any]", assets: tuple[str, ...]) -> Feature:
    """What was known at each close, from a frame, a series or an array."""
    source, data = f"The feature '{name}'", to_pandas(data)
    if isinstance(data, pd.Series) and data.index.nlevels == 2:
        data = _by_asset(data, source)
    elif (
        isinstance(data, pd.Series)
        and data.index.dtype.kind == "O"
        and data.index.isin(assets).any()
    ):
        data = pd.DataFrame(np.tile(data.to_numpy(), (len(closes), 1)), closes, data.index)
    if isinstance(data, pd.Series):
        frame, for_each_asset = with_date_index(data.to_frame(), source), False
    elif is_frame(data):
        frame = with_date_index(pd.DataFrame(data), source)
        for_each_asset = frame.shape[1] > 1 or str(frame.columns[0]).casefold() in map(
            str.casefold, assets
        )
    else:
        frame, for_each_asset = _labelled(data, closes, assets, source), np.ndim(data) == 2
    values, labels = _as_numbers(frame, source)
    # A position of -1 picks the NaN at the end.
    values = np.pad(values, (0, 1), constant_values=np.nan)[rows_at(frame.index, closes, source)]
    columns = _columns(frame.columns, assets, source) if for_each_asset else 0
    return Feature(np.ascontiguousarray(values[:, columns]), labels)


def _by_asset(series: "pd.Series[Any]", source: str) -> pd.DataFrame:
    """A series indexed by date and asset. Each value stands until its asset has a later one."""
    if series.index.has_duplicates:
        raise InputError(f"{source} has two values for one date and asset. Keep one.")
    dates_last = isinstance(series.index.get_level_values(1), pd.DatetimeIndex | pd.PeriodIndex)
    return with_date_index(series.unstack(0 if dates_last else 1), source).sort_index().ffill()


def _labelled(
    data: Any, closes: "pd.Index[Any]", assets: tuple[str, ...], source: str
) -> pd.DataFrame:
    shape, shapes = np.shape(data), [(len(closes),), (len(closes), len(assets))]
    if shape not in shapes:
        raise InputError(
            f"{source} has the shape {shape}. It needs a row for each close, the first included: "
            f"{shapes[0]} or {shapes[1]}. Or give a series or a frame with dates."
        )
    return pd.DataFrame(data, closes, list(assets) if len(shape) == 2 else None)


def _as_numbers(frame: pd.DataFrame, source: str) -> Feature:
    """The values as floats, or else as codes and their labels."""
    frame = frame.infer_objects()
    numeric = [pd.api.types.is_numeric_dtype(dtype) for dtype in frame.dtypes]
    if all(numeric):
        return Feature(frame.to_numpy(np.float64, na_value=np.nan), None)
    if frame.loc[:, numeric].notna().any(axis=None):
        wordy = frame.columns[~np.array(numeric)]
        raise InputError(
            f"{source} has both numbers and text, in {show_some(wordy)}. "
            "Give it a column for each asset, or a series indexed by date and asset."
        )
    cells = pd.Series(frame.to_numpy(object).ravel())
    first = frame.dtypes.iloc[0]
    stated = list(first.categories) if isinstance(first, pd.CategoricalDtype) else []
    # In order of appearance, so that a later label never changes an earlier code.
    labels = pd.Index([*stated, *cells.dropna().unique()], dtype=object).unique()
    codes = labels.get_indexer(pd.Index(cells, dtype=object)).reshape(frame.shape)
    return Feature(np.where(codes < 0, np.nan, codes), tuple(map(str, labels)))


def _columns(names: "pd.Index[Any]", assets: tuple[str, ...], source: str) -> list[int]:
    """The feature's column for each asset, or -1."""
    if names.has_duplicates:
        raise InputError(f"{source} has two columns for {names[names.duplicated()][0]}. Keep one.")
    known = Names([str(name) for name in names], "column", source)
    positions = [known.get(asset, -1) for asset in assets]
    if max(positions) < 0:
        raise InputError(
            f"{source} has the columns {show_some(names)}, and none is an asset of the market, "
            f"which has {show_some(assets)}."
        )
    return positions
