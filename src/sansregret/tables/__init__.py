"""Reading and writing tables, whatever they hold."""

from sansregret.tables.names import Names, show_date

__all__ = ["Names", "show_date"]
