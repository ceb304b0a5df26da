"""The sizes past which a table is refused, before it can exhaust the machine."""

from tepal.errors import TepalError

MAX_COLUMNS = 50_000
MAX_CELLS = 500_000_000
MAX_ENCODED_VALUES = 2_000_000_000
MAX_CLASSES = 1_000
MAX_CATEGORIES = 200
"""Per column. Rarer categories are not refused: they share the code of an unseen one."""


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise TepalError(f"The table has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_CELLS:
        raise TepalError(
            f"The table has at least {rows:,} rows of {columns:,} columns; the limit is "
            f"{MAX_CELLS:,} cells. Use a sample of the rows, or fewer columns."
        )
