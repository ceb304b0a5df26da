"""Predictions as the body of a response."""

import tempfile
from base64 import b64encode
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
from fastapi import Response
from msgspec import Meta

from tepal.data import Images, Predictions, write_predictions
from tepal.data.images.seen import png
from tepal.data.predictions import rounded
from tepal.workflow.pipeline import Pipeline, encode


class Prediction(msgspec.Struct, omit_defaults=True):
    """The answer for one row or image."""

    prediction: str
    confidence: float
    probabilities: dict[str, float]
    flags: Annotated[list[str], Meta(description="What is doubtful about the input.")]
    name: Annotated[str | None, Meta(description="An uploaded row's identifier, or file.")] = None
    seen: Annotated[str | None, Meta(description="A PNG image, as a data: address.")] = None


def as_json(batches: Iterable[Predictions], pipeline: Pipeline, seen: bool) -> Response:
    classes, pieces = pipeline.classes, []
    for batch in batches:
        rows = zip(batch.chosen.tolist(), rounded(batch.probabilities), strict=True)
        answers = [
            Prediction(
                classes[chosen],
                shares[chosen],
                dict(zip(classes, shares, strict=True)),
                batch.flags.get(row, []),
            )
            for row, (chosen, shares) in enumerate(rows)
        ]
        if batch.examples.names is not None:
            for answer, name in zip(answers, batch.examples.names, strict=True):
                answer.name = name
        if seen and isinstance(batch.examples, Images):
            images, _ = encode(pipeline.preprocessing, batch.examples)
            for answer, image in zip(answers, images, strict=True):
                answer.seen = f"data:image/png;base64,{b64encode(png(image)).decode()}"
        pieces.append(msgspec.json.encode(answers)[1:-1])
    return Response(b'{"predictions":[%b]}' % b",".join(pieces), media_type="application/json")


def as_file(batches: Iterable[Predictions], suffix: str) -> Response:
    """The very file that `tepal predict -o` would write."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"predictions.{suffix}")
        write_predictions(batches, path)
        return Response(
            path.read_bytes(),
            media_type="text/csv" if suffix == "csv" else "application/octet-stream",
            headers={"Content-Disposition": f'attachment; filename="{path.name}"'},
        )
