"""Predictions as the body of a response."""

import tempfile
from base64 import b64encode
from collections.abc import Iterable, Sequence
from pathlib import Path
from textwrap import shorten
from typing import Annotated
from urllib.parse import quote

import msgspec
from fastapi import Response
from msgspec import Meta

from tepal.data import Predictions, Preprocessing, write_predictions
from tepal.data.images.seen import png
from tepal.data.predictions import rounded
from tepal.workflow.pipeline import encode


class Prediction(msgspec.Struct, omit_defaults=True, gc=False):
    """The answer for one row or image."""

    prediction: str
    confidence: float
    probabilities: dict[str, float]
    flags: Annotated[Sequence[str], Meta(description="What is doubtful about the input.")]
    name: Annotated[str | None, Meta(description="An uploaded row's identifier, or file.")] = None
    seen: Annotated[str | None, Meta(description="A PNG image, as a data: address.")] = None


def answers_of(batch: Predictions) -> list[Prediction]:
    classes, names, flags = batch.classes, batch.examples.names, dict(batch.flags)
    rows = enumerate(zip(batch.chosen.tolist(), rounded(batch.probabilities), strict=True))
    return [
        Prediction(
            classes[chosen],
            shares[chosen],
            dict(zip(classes, shares)),  # noqa: B905  The keyword would double its time.
            flags.get(row, ()),
            None if names is None else names[row],
        )
        for row, (chosen, shares) in rows
    ]


def with_seen(batch: Predictions, preprocessing: Preprocessing) -> list[Prediction]:
    answers, (images, _) = answers_of(batch), encode(preprocessing, batch.examples)
    for answer, image in zip(answers, images, strict=True):
        answer.seen = f"data:image/png;base64,{b64encode(png(image)).decode()}"
    return answers


def as_json(batches: Iterable[list[Prediction]], notes: Sequence[str] = ()) -> Response:
    """Encoded a batch at a time, which holds neither the interpreter nor much memory for long."""
    items = b",".join(msgspec.json.encode(answers)[1:-1] for answers in batches)
    more = b',"notes":' + msgspec.json.encode(notes) if notes else b""  # Known only now.
    return Response(b'{"predictions":[%b]%b}' % (items, more), media_type="application/json")


def as_file(batches: Iterable[Predictions], suffix: str, notes: Sequence[str]) -> Response:
    """The very file that `tepal predict -o` would write."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"predictions.{suffix}")
        write_predictions(batches, path)
        content = path.read_bytes()
    headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
    if notes:  # Short enough for a proxy's buffer, even if every letter takes nine bytes.
        headers["Tepal-Notes"] = quote(shorten(" ".join(notes), 400), " ,;:'", errors="replace")
    kind = "text/csv" if suffix == "csv" else "application/octet-stream"
    return Response(content, headers=headers, media_type=kind)
