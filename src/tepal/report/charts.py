"""A plot as plain data: areas, lines and labels in the units of its axes, or else pictures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
from unicodedata import east_asian_width

from tepal.data.images.pixels import Pixels
from tepal.workflow.plain_text import printable

Point = tuple[float, float]

BLUE, ORANGE, GREY, INK, WHITE = "#3b6fc4", "#e58a1f", "#aab1bd", "#1f2430", "#ffffff"
PALETTE = (
    *(BLUE, ORANGE, "#2a9d7c", "#cc5a71", "#8763b8"),
    *("#56b4e9", "#9c6b45", "#e39ac7", "#a3a82e", "#27506b"),
)
NARROW, MEDIUM, WIDE = 330, 510, 1080
"""The widths in pixels of a third, a half and the whole of the page."""
FONT_SIZE = 12
LABEL_WIDTH = 150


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


Mark = Area | Line | Dot | Label


class Axis(NamedTuple):
    start: float
    end: float
    ticks: Sequence[tuple[float, str]] = ()
    title: str = ""
    grid: bool = False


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
        return _longest(self.y) + 10 + 20 * bool(self.y.title)

    @property
    def inner_width(self) -> float:
        return self.width - self.left - 18

    @property
    def inner_height(self) -> float:
        return self.height or self.inner_width

    @property
    def upright(self) -> bool:
        """Whether the x axis's labels must be turned to fit side by side."""
        return len(self.x.ticks) * (_longest(self.x) + 8) > self.inner_width

    @property
    def bottom(self) -> float:
        """The room in pixels that the x axis needs."""
        labels = _longest(self.x) if self.upright else FONT_SIZE * bool(self.x.ticks)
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


def scale(low: float, high: float, title: str = "", style: str = "", whole: bool = False) -> Axis:
    """An axis of numbers with about five round ticks, spelled by the format `style`."""
    if high - low <= max(1e-8 * abs(high), 1e-300):
        margin = abs(high) / 2 if abs(high) > 1e-290 and not whole else 1
        low, high = low - margin, high + margin
    power = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor * 6 >= high - low)
    step = max(step, whole)
    values = [n * step for n in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]
    if style == "%":
        style = f".{max(0, math.ceil(-math.log10(step * 100) - 1e-9))}%"
    ticks = [(value, format(value, style or ",.10g")) for value in values]
    return Axis(low, high, ticks, title, grid=True)


def listing(names: Sequence[str], title: str = "", downward: bool = True) -> Axis:
    """An axis with the names at 0, 1, 2 and so on."""
    ends = (len(names) - 0.5, -0.5) if downward else (-0.5, len(names) - 0.5)
    return Axis(*ends, list(enumerate(names)), title)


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


def text_width(text: str) -> float:
    """An estimate in pixels, since the font is the reader's."""
    wide = sum(east_asian_width(letter) in "WF" or letter in "%@MW" for letter in text)
    capitals = sum(map(str.isupper, text))
    return FONT_SIZE * (0.58 * len(text) + 0.42 * wide + 0.12 * capitals)


def shortened(text: str, width: float = LABEL_WIDTH) -> str:
    """Without its middle if it is too wide: names that are alike often differ at the end."""
    text = " ".join(printable(text).splitlines())
    short, keep = text, min(len(text) - 1, int(2 * width / FONT_SIZE))
    while text_width(short) > width:
        end = keep * 2 // 5
        short, keep = f"{text[: keep - end]}…{text[len(text) - end :]}", keep - 1
    return short


def _longest(axis: Axis) -> float:
    return max((text_width(shortened(text)) for _, text in axis.ticks), default=0)
