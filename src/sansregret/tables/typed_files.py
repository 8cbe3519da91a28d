"""Files whose columns have types: Parquet, alone or in a folder, and MATLAB's."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from sansregret.display import show_some
from sansregret.errors import InputError
from sansregret.tables.dataframes import frame_cells, to_pandas
from sansregret.tables.sizes import check_count, check_shape
from sansregret.tables.table import Table

PARQUET = (".parquet", ".pq")
# Folders with these names only repeat a part of each row's date.
_PARTS_OF_DATES = ("year", "quarter", "month", "week", "day")


def read_typed(path: Path) -> Table | None:
    """The table in such a file, not yet understood, or None if it is another kind of file."""
    if path.suffix.lower() in PARQUET or is_parquet_folder(path):
        return frame_cells(to_pandas(_read_parquet(path)), str(path))
    return frame_cells(_read_matlab(path), str(path)) if path.suffix.lower() == ".mat" else None


def is_parquet_folder(path: Path) -> bool:
    """Whether a folder holds one table in parts, as Spark, Dask, polars and pandas write it."""
    return path.is_dir() and (
        path.suffix.lower() in PARQUET
        or any(path.glob("part[-.]*.parquet"))
        or any(path.glob("*=*/**/*.parquet"))
    )


def _read_parquet(path: Path) -> pa.Table:
    """Subfolders named like ticker=ALFA give a column. It stays text, so that 0700 keeps its 0."""
    from pyarrow.dataset import dataset, partitioning

    location = Path(path).resolve()
    if not (files := dataset(location).files):
        raise InputError(f"The folder {path} has no Parquet files.")
    subfolders = Path(files[0]).relative_to(location).parent.parts
    keys = [name.partition("=")[0] for name in subfolders if "=" in name]
    schema = pa.schema([(key, pa.string()) for key in keys])
    stored = dataset(location, partitioning=partitioning(schema, flavor="hive"))
    check_shape(str(path), stored.count_rows(), len(stored.schema))
    groups = (group for part in stored.get_fragments() for group in part.row_groups)
    check_count(f"{path}, unpacked,", bytes=sum(group.total_byte_size for group in groups))
    return stored.to_table().drop_columns([key for key in keys if key.lower() in _PARTS_OF_DATES])


def _read_matlab(path: Path) -> pd.DataFrame:
    """One matrix, as the OLPS toolbox keeps it. Its columns are called a01, a02 and so on."""
    from scipy.io.matlab import MatReadError, loadmat, whosmat

    try:
        shapes = {name: shape for name, shape, _ in whosmat(path) if shape[0] > 1}
        names = ["data"] if "data" in shapes else list(shapes)
        if len(names) != 1:
            raise InputError(f"it needs one matrix of numbers, and has {show_some(names) or 0}")
        check_shape(str(path), *shapes[names[0]])
        matrix = loadmat(path, variable_names=names)[names[0]].astype(float, casting="safe")
    except (MatReadError, ValueError, IndexError, TypeError, NotImplementedError) as error:
        raise InputError(
            f"{path} cannot be read as a MATLAB file: {str(error).rstrip('.')}. "
            "Save the matrix alone, with MATLAB's option -v7."
        ) from None
    return pd.DataFrame(matrix, columns=[f"a{k + 1:02}" for k in range(matrix.shape[1])])
