"""A plot as plain data: areas, lines and labels in the units of its axes, or else pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tepal.data.images.pixels import Pixels
from tepal.report.axes import FONT_SIZE, Axis, listing, scale
from tepal.report.colours import INK

type Point = tuple[float, float]

NARROW, MEDIUM, WIDE = 330, 510, 1080
"""The widths in pixels of a third, a half and the whole of the page."""


class Area(NamedTuple):
    points: Sequence[Point]
    colour: str
    tip: str = ""
    opacity: float = 1.0


class Line(NamedTuple):
    points: Sequence[Point]
    colour: str
    width: float = 2.0
    opacity: float = 1.0


class Dot(NamedTuple):
    point: Point
    colour: str
    tip: str = ""


class Label(NamedTuple):
    point: Point
    text: str
    colour: str = INK
    centred: bool = True
    """Otherwise it starts just to the right of its point."""


type Mark = Area | Line | Dot | Label


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    legend: Sequence[tuple[str, str]] = ()
    """Names with their colours."""
    title: str = ""
    width: int = MEDIUM
    """In pixels, with the axes' labels."""
    height: int | None = 220
    """In pixels, without the axes' labels; None makes it square."""

    @property
    def left(self) -> float:
        """The room in pixels that the y axis needs."""
        return self.y.label_width + 10 + 20 * bool(self.y.title)

    @property
    def inner_width(self) -> float:
        return self.width - self.left - 18

    @property
    def inner_height(self) -> float:
        return self.height or self.inner_width

    @property
    def upright(self) -> bool:
        """Whether the x axis's labels must be turned to fit side by side."""
        return len(self.x.ticks) * (self.x.label_width + 8) > self.inner_width

    @property
    def bottom(self) -> float:
        """The room in pixels that the x axis needs."""
        labels = self.x.label_width if self.upright else FONT_SIZE * bool(self.x.ticks)
        return labels + 10 + 20 * bool(self.x.title)

    @property
    def font_size(self) -> float:
        """Smaller than usual only where an axis is crowded."""
        across = self.inner_width / max(1, len(self.x.ticks))
        return min(FONT_SIZE, 0.92 * min(across, self.inner_height / max(1, len(self.y.ticks))))


class Picture(NamedTuple):
    images: Pixels
    """One or more, to stand side by side."""
    caption: str
    name: str = ""


@dataclass(frozen=True)
class Plot:
    title: str
    caption: str = ""
    charts: Sequence[Chart] = ()
    pictures: Sequence[Picture] = ()


def box(x: Point, y: Point) -> list[Point]:
    """The corners of the rectangle that spans these two ranges."""
    return [(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])]


def bars(
    names: Sequence[str],
    values: Sequence[float],
    texts: Sequence[str],
    colours: Sequence[str],
    title: str,
    whole: bool = False,
) -> Chart:
    """A bar for each name, with its text at the end."""
    marks: list[Mark] = []
    for row, (name, value, text) in enumerate(zip(names, values, texts, strict=True)):
        bar = Area(box((0, value), (row - 0.36, row + 0.36)), colours[row], f"{name}: {text}")
        marks += [bar, Label((max(value, 0), row), text, centred=False)]
    low, high = min(0, *values), max(0, *values)
    x = scale(low, high + 0.18 * (high - low), title, whole=whole)
    return Chart(x, listing(names), marks, height=min(max(220, 20 * len(names)), 44 * len(names)))
