"""A chart's axes, and the room that their labels take."""

import math
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import east_asian_width

from tepal.workflow.plain_text import printable

FONT_SIZE = 12
LABEL_WIDTH = 150


class Axis(NamedTuple):
    start: float
    end: float
    ticks: Sequence[tuple[float, str]] = ()
    title: str = ""
    grid: bool = False

    @property
    def label_width(self) -> float:
        """That of the widest label, in pixels."""
        return max((text_width(shortened(text)) for _, text in self.ticks), default=0)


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
