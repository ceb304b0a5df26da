"""Drawing a plot with Matplotlib, without pyplot or any change to its settings."""

import io
import math
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Patch
from matplotlib.text import Text

from tepal.report.axes import shortened
from tepal.report.charts import WIDE, Area, Chart, Dot, Label, Line, Picture
from tepal.report.plots import plot_named
from tepal.report.subject import Subject

PIXELS_PER_INCH = 96
POINTS_PER_PIXEL = 0.75
PICTURE_SIDE = 110
# Matplotlib's own font lacks Chinese, Japanese and Korean. Linux, macOS and Windows have these.
FALLBACK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK KR", "Noto Sans CJK JP", "Noto Sans SC", "Noto Sans KR"),
    *("WenQuanYi Zen Hei", "WenQuanYi Micro Hei", "NanumGothic", "Droid Sans Fallback"),
    *("PingFang SC", "Hiragino Sans GB", "Apple SD Gothic Neo", "Arial Unicode MS"),
    *("Microsoft YaHei", "Malgun Gothic", "Yu Gothic"),
)


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook learns to show a plain Figure only once pyplot is in use."""
        content = io.BytesIO()
        self.savefig(content, format="png")
        return content.getvalue()


def figure(name: str, subject: Subject) -> Figure:
    plot = plot_named(name, subject)
    sizes = [_chart_size(chart) for chart in plot.charts]
    sizes += [_picture_size(picture) for picture in plot.pictures]
    width, height = np.max(sizes, axis=0)
    columns = min(len(sizes), max(1, int(WIDE // width)))
    rows = math.ceil(len(sizes) / columns)
    inches = max(320, columns * width) / PIXELS_PER_INCH, (rows * height + 36) / PIXELS_PER_INCH
    drawn = _Figure(inches, layout=ConstrainedLayoutEngine(h_pad=0.1, w_pad=0.1))
    drawn.suptitle(shortened(plot.title, inches[0] * PIXELS_PER_INCH * 0.7))
    cells = (drawn.add_subplot(rows, columns, number + 1) for number in range(len(sizes)))
    for chart in plot.charts:
        _draw_chart(next(cells), chart)
    for picture in plot.pictures:
        _draw_picture(next(cells), picture)

    installed = set(font_manager.get_font_names())
    fonts = [*rcParams["font.family"], *(name for name in FALLBACK_FONTS if name in installed)]
    for text in drawn.findobj(Text):
        text.set(fontfamily=fonts, parse_math=False, usetex=False)
    return drawn


def _chart_size(chart: Chart) -> tuple[float, float]:
    legend = 20 * math.ceil(len(chart.legend) / _legend_columns(chart))
    return chart.width, chart.inner_height + chart.bottom + legend + 24 * bool(chart.title) + 30


def _picture_size(picture: Picture) -> tuple[float, float]:
    side = PICTURE_SIDE if len(picture.images) == 1 else PICTURE_SIDE / 2
    return max(200 * bool(picture.name), side * len(picture.images) - 20), side + 55


def _legend_columns(chart: Chart) -> int:
    return max(1, chart.width // 165)


def _draw_chart(axes: Axes, chart: Chart) -> None:
    size = chart.font_size * POINTS_PER_PIXEL
    areas = [mark for mark in chart.marks if isinstance(mark, Area)]
    colours = [to_rgba(area.colour, area.opacity) for area in areas]
    axes.add_collection(PolyCollection([area.points for area in areas], facecolors=colours, lw=0))
    for mark in chart.marks:
        match mark:
            case Line(points, colour, width, opacity):
                style: dict[str, Any] = {"lw": width * POINTS_PER_PIXEL, "alpha": opacity}
                axes.plot(*np.transpose(points), color=colour, **style)
            case Dot(point, colour):
                axes.plot(*point, "o", color=colour, markersize=5, clip_on=False)
            case Label(point, text, colour, centred):
                style = {"ha": "center" if centred else "left", "va": "center", "size": size}
                axes.text(*point, text if centred else f" {text}", color=colour, **style)
    for own, axis in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
        own.set_ticks([at for at, _ in axis.ticks], [shortened(text) for _, text in axis.ticks])
        own.set_label_text(axis.title, size=9)
        if axis.grid:
            own.grid(color="#e6e9ef")
    axes.set(xlim=chart.x[:2], ylim=chart.y[:2], axisbelow=True, frame_on=False)
    axes.set_box_aspect(None if chart.height else 1)
    axes.set_title(shortened(chart.title, chart.width * 0.7), size=10)
    axes.tick_params(length=0, labelsize=size)
    axes.tick_params("x", labelrotation=90 * chart.upright)
    if chart.legend:
        legend = axes.legend(
            handles=[Patch(color=colour, label="-") for _, colour in chart.legend],
            loc="upper center",
            bbox_to_anchor=(0.5, -chart.bottom / chart.inner_height),
            ncols=_legend_columns(chart),
            borderaxespad=0,
            borderpad=0,
            fontsize=8,
            frameon=False,
        )
        # Named afterwards, since a legend leaves out any name that starts with an underscore.
        for entry, (name, _) in zip(legend.get_texts(), chart.legend, strict=True):
            entry.set_text(shortened(name, chart.width / _legend_columns(chart)))


def _draw_picture(axes: Axes, picture: Picture) -> None:
    strip = np.concatenate(picture.images, axis=1)
    axes.imshow(np.broadcast_to(strip, (*strip.shape[:2], 3)), interpolation="nearest")
    lines = [*picture.caption.splitlines(), picture.name]
    axes.set_title("\n".join(shortened(line, 200) for line in lines if line), size=8)
    axes.set_axis_off()
