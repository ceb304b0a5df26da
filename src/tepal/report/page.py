"""Putting plots, tables and findings together as HTML that needs nothing outside itself."""

import math
from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tepal.data import describe
from tepal.data.images.pixels import Pixels
from tepal.data.images.seen import png
from tepal.files import FilePath, replacing
from tepal.report import mistakes
from tepal.report.charts import NARROW, WIDE
from tepal.report.findings import findings
from tepal.report.plots import PLOTS
from tepal.report.subject import Subject
from tepal.report.svg import svg
from tepal.workflow import summaries
from tepal.workflow.plain_text import counted_rows, printable

NOTEBOOK_PLOTS = ("baselines", "accuracy", "loss")
DOUBTS = ("mistakes", "mislabels")
LARGEST_SIDE = 128


def write_report(path: FilePath, subject: Subject) -> None:
    doubts = mistakes.both(subject)
    plots = {name: plot(subject) for name, (plot, _) in PLOTS.items() if name not in DOUBTS}
    html = _render(
        "page.html",
        subject,
        name=Path(path).stem,
        plots=plots,
        facts=subject.data and describe(subject.data),
        network=subject.pipeline and subject.pipeline.members[0],
        doubts={
            name: mistakes.pictured(each) or mistakes.listed(each, subject)
            for name, each in doubts.items()
        },
    )
    with replacing(path) as draft:
        draft.write_bytes(html.encode())


def notebook_card(subject: Subject) -> str:
    """The report's first screen and its curves."""
    plots = {name: PLOTS[name][0](subject) for name in NOTEBOOK_PLOTS}
    return _render("notebook.html", subject, plots=plots)


def _render(template: str, subject: Subject, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("tepal.report"),
        autoescape=True,
        undefined=StrictUndefined,
        optimized=False,  # A template runs once, so compiling it is most of its cost.
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        svg=svg, source=_source, share=summaries.share, rows=counted_rows, number="{:,}".format
    )
    environment.globals.update(NARROW=NARROW, WIDE=WIDE, spell=summaries.spelling)
    known = {"subject": subject, "score": subject.score, "record": subject.record}
    page = environment.get_template(template)
    return printable(page.render(known | values, findings=findings(subject)))


def _source(image: Pixels) -> str:
    step = math.ceil(max(image.shape[:2]) / LARGEST_SIDE)
    return f"data:image/png;base64,{b64encode(png(image[::step, ::step].copy())).decode()}"
