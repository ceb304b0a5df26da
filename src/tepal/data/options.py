"""What a user can say about how data is read and encoded."""

from dataclasses import dataclass
from typing import Literal

from tepal.errors import TepalError, unknown

Scaling = Literal["none", "standard", "robust"]


@dataclass(frozen=True)
class ReadOptions:
    """Everything that steers reading. None means: work it out from the data."""

    target: str | None = None
    """The column to predict, by name or by its number counted from 1."""
    ignore: tuple[str, ...] = ()
    """Columns to leave out."""
    keep: tuple[str, ...] = ()
    """Columns to use although they look like identifiers, constants or free text."""
    keep_all: bool = False
    """Use every column, and take the labels for classes whatever they look like."""
    categorical: tuple[str, ...] = ()
    """Columns to read as categories although they hold numbers or dates."""
    missing: tuple[str, ...] = ()
    """More ways to spell a missing value, such as -999."""
    sheet: str | None = None
    """The worksheet, by name or by its number counted from 1."""
    header: bool | None = None
    """Whether the table's first row names the columns."""
    separator: str | None = None
    """The character between fields, or "tab" or "space"."""
    decimal: str | None = None
    """The decimal mark: "." or ","."""
    date_order: str | None = None
    """How to read 01/02/2024: "dmy" or "mdy"."""
    encoding: str | None = None
    """The text encoding, such as cp1252."""
    image_size: int | tuple[int, int] | None = None
    """The side, or the height and width, at which images are held."""
    group: str | None = None
    """The column, or for images the file-name pattern, whose rows stay on one side of a split."""
    time: str | None = None
    """The column that orders rows in time."""

    def __post_init__(self) -> None:
        for name in ("ignore", "keep", "categorical", "missing"):
            given = getattr(self, name)
            values = [given] if isinstance(given, str | int | float) else given or ()
            object.__setattr__(self, name, tuple(map(str, values)))
        if self.decimal not in (None, ".", ","):
            raise TepalError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise unknown("date order", self.date_order, ["dmy", "mdy"])


NO_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class Encoding:
    """How a recipe wants a table's numbers presented to the network."""

    scaling: Scaling = "standard"
    """Raw; by mean and deviation; or by median and interquartile range, then squashed."""
    bins: int = 0
    """Also encode each number piecewise-linearly over up to this many quantile bins."""

    def __post_init__(self) -> None:
        if self.scaling not in ("none", "standard", "robust"):
            raise unknown("scaling", self.scaling, ["none", "standard", "robust"])
        if not 0 <= self.bins <= 256:
            raise TepalError(f"The number of bins must be from 0 to 256, not {self.bins}.")
