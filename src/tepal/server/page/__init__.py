"""The page to try a model: one document that loads nothing else."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import Any

import msgspec

from tepal.data import TablePreprocessing
from tepal.model import Model
from tepal.server.fields import questions
from tepal.server.limits import Limits
from tepal.workflow.summaries import headline


def render(model: Model, limits: Limits) -> tuple[bytes, str]:
    """The HTML, and the Content-Security-Policy that lets only its own script and style run."""
    preprocessing = model.pipeline.preprocessing
    facts: dict[str, Any] = {
        "name": model.path and model.path.stem,
        "target": model.record.target,
        "classes": model.pipeline.classes,
        "score": headline(model.score),
        "limits": limits,
    }
    if isinstance(preprocessing, TablePreprocessing):
        kind = "table"
        facts["questions"] = questions(preprocessing)
    else:
        kind, marks = "image", preprocessing.marks
        facts["shape"] = preprocessing.layout
        facts["paper"] = marks.background if marks else [255]
        facts["ink"] = "white" if marks and not marks.dark else "black"

    style, script = _source("page.css"), _source("page.js") + _source(f"{kind}.js")
    html = Template(_source("page.html")).substitute(
        style=style,
        script=script,
        inputs=_source(f"{kind}.html"),
        # Users' text reaches the page only here, where nothing but "<" could end the element.
        facts=msgspec.json.encode(facts).decode().replace("<", r"\u003c"),
    )
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
    )
    return html.encode(), policy


def _source(name: str) -> str:
    return files(__name__).joinpath(name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
