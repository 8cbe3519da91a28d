"""Reading and writing tables, whatever they hold."""

from sansregret.tables.limits import check_count
from sansregret.tables.long import is_long, pivot
from sansregret.tables.names import Names, plain, show_date, show_some
from sansregret.tables.reading import as_table, read_table, table_stem
from sansregret.tables.table import Table
from sansregret.tables.writing import atomic_output, check_output, check_table_output, write_table

__all__ = [
    "Names",
    "Table",
    "as_table",
    "atomic_output",
    "check_count",
    "check_output",
    "check_table_output",
    "is_long",
    "pivot",
    "plain",
    "read_table",
    "show_date",
    "show_some",
    "table_stem",
    "write_table",
]
