"""Drawing a chart as SVG. Text goes in through `Markup.format`, which escapes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from tepal.report.axes import shortened
from tepal.report.charts import Area, Chart, Dot, Label, Line, Mark, Point

TOP = 8


def svg(chart: Chart) -> Markup:
    height = TOP + chart.inner_height + chart.bottom
    drawing = _Drawing(chart)
    body = Markup("").join([*drawing.axes(), *map(drawing.mark, chart.marks)])
    frame = '<svg viewBox="0 0 {0} {1:.0f}" width="{0}" font-size="{2:.1f}">{3}</svg>'
    return Markup(frame).format(chart.width, height, chart.font_size, body)


@dataclass
class _Drawing:
    chart: Chart

    def __post_init__(self) -> None:
        chart = self.chart
        self.left, self.width, self.height = chart.left, chart.inner_width, chart.inner_height

    def place(self, point: Point) -> Point:
        x, y = self.chart.x, self.chart.y
        across = (point[0] - x.start) / (x.end - x.start)
        down = (y.end - point[1]) / (y.end - y.start)
        return self.left + self.width * across, TOP + self.height * down

    def path(self, points: Sequence[Point]) -> str:
        return " ".join("{:.1f},{:.1f}".format(*self.place(point)) for point in points)

    def mark(self, mark: Mark) -> Markup:
        match mark:
            case Area(points, colour, tip, opacity):
                shape = '<polygon points="{}" fill="{}" opacity="{:.2g}">{}</polygon>'
                return Markup(shape).format(self.path(points), colour, opacity, _tip(tip))
            case Line(points, colour, width, opacity):
                shape = '<polyline points="{}" stroke="{}" stroke-width="{}" opacity="{}"/>'
                return Markup(shape).format(self.path(points), colour, width, opacity)
            case Dot(point, colour, tip):
                shape = '<circle cx="{:.1f}" cy="{:.1f}" r="3.5" fill="{}">{}</circle>'
                return Markup(shape).format(*self.place(point), colour, _tip(tip))
            case Label(point, text, colour, centred):
                x, y = self.place(point)
                shape = '<text class="value {}" x="{:.1f}" y="{:.1f}" fill="{}">{}</text>'
                anchor = "middle" if centred else "start"
                return Markup(shape).format(anchor, x + 4 * (not centred), y, colour, text)

    def axes(self) -> Iterator[Markup]:
        chart, floor = self.chart, TOP + self.height
        x, y, upright = chart.x, chart.y, chart.upright
        rule = Markup('<polyline class="rule" points="{}"/>')
        for value, text in x.ticks:
            if x.grid:
                yield rule.format(self.path([(value, y.start), (value, y.end)]))
            across = self.place((value, y.start))[0]
            if upright:
                yield _text(across, floor + 6, text, "end", turned=True)
            else:
                yield _text(across, floor + 13, text, "middle")
        for value, text in y.ticks:
            if y.grid:
                yield rule.format(self.path([(x.start, value), (x.end, value)]))
            yield _text(self.left - 6, self.place((x.start, value))[1], text, "end")
        middle, last = self.left + self.width / 2, floor + chart.bottom - 9
        yield _text(middle, last, x.title, "middle title", self.width)
        yield _text(9, TOP + self.height / 2, y.title, "middle title", self.height, turned=True)


def _text(x: float, y: float, text: str, kind: str, *width: float, turned: bool = False) -> Markup:
    short = shortened(text, *width)
    shape = Markup('<text class="tick {}" transform="translate({:.1f} {:.1f}){}">{}{}</text>')
    turn, tip = " rotate(-90)" * turned, _tip(text * (short != text))
    return shape.format(kind, x, y, turn, short, tip) if text else Markup()


def _tip(text: str) -> Markup:
    return Markup("<title>{}</title>").format(text) if text else Markup()
