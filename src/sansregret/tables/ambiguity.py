"""The error for a cell that could be read in several ways."""

from collections.abc import Mapping
from typing import Any

from sansregret.errors import InputError


class Ambiguous(InputError):
    """A cell such as 01/02/2024 or 1.234 that no other cell settles. A caller can ask about it.

    Args:
        message: As for any `InputError`.
        option: The keyword that settles it, "date_format" or "decimal".
        readings: For each value of that keyword, what the cell then means.
        row: The position of the cell in its column, from 0.
        cell: Its text.
    """

    def __init__(
        self, message: str, option: str, readings: Mapping[str, str], row: int, cell: str
    ) -> None:
        super().__init__(message)
        self.option, self.readings, self.row, self.cell = option, dict(readings), row, cell

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.option, self.readings, self.row, self.cell)
