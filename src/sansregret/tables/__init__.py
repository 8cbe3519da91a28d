"""Reading and writing tables, whatever they hold."""

from sansregret.tables.ambiguity import Ambiguous
from sansregret.tables.dataframes import as_dates, as_table, is_frame, to_pandas, with_date_index
from sansregret.tables.dates import holds_dates, read_dates
from sansregret.tables.long import is_long, pivot
from sansregret.tables.named_file import NamedFile, as_file
from sansregret.tables.names import Names, levels_of, plain
from sansregret.tables.numerals import find_decimal, numbers_in
from sansregret.tables.reading import read_rectangle, read_table, sheet_names, table_stem
from sansregret.tables.rectangle import Rectangle
from sansregret.tables.sizes import check_count
from sansregret.tables.table import Table
from sansregret.tables.typed_files import is_parquet_folder
from sansregret.tables.writing import check_table_output, write_table

__all__ = [
    "Ambiguous",
    "NamedFile",
    "Names",
    "Rectangle",
    "Table",
    "as_dates",
    "as_file",
    "as_table",
    "check_count",
    "check_table_output",
    "find_decimal",
    "holds_dates",
    "is_frame",
    "is_long",
    "is_parquet_folder",
    "levels_of",
    "numbers_in",
    "pivot",
    "plain",
    "read_dates",
    "read_rectangle",
    "read_table",
    "sheet_names",
    "table_stem",
    "to_pandas",
    "with_date_index",
    "write_table",
]
