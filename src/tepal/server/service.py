"""From the body of a request to its answer."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np
from fastapi import HTTPException, Response

from tepal.data import Examples, Predictions, TableLayout, read_unlabelled
from tepal.data.images.read import Upload
from tepal.data.images.seen import png
from tepal.server import answers, rows, uploads
from tepal.server.limits import Limits, check
from tepal.server.query import Query
from tepal.workflow.pipeline import Pipeline

_BRIEF_BYTES = 8192
_BRIEF_PARAMETERS = 2_000_000
_SLICE = 2000
"""Rows answered at a time, so that no one call holds the interpreter for long."""


class Service:
    """Any thread may use it. Each request runs on one core, and requests run side by side."""

    def __init__(self, pipeline: Pipeline, limits: Limits) -> None:
        self._pipeline, self._limits = pipeline, limits
        self._layout = pipeline.preprocessing.layout
        self._most_rows = limits.rows_for(len(pipeline.classes))
        parameters = sum(member.count_params() for member in pipeline.members)
        self._is_small = parameters <= _BRIEF_PARAMETERS

    def warm_up(self) -> None:
        """Compile the kernels and import the decoders now, so that no client waits for them."""
        is_table = isinstance(self._layout, TableLayout)
        shape = self._pipeline.preprocessing.input_shape
        for count in (1, 16):  # Single rows have kernels of their own.
            blank = np.zeros((count, *shape), np.float32 if is_table else np.uint8)
            self._pipeline.probabilities(blank, threads=1)
        if not is_table:
            bar = np.pad(np.full((40, 4, 1), 255, np.uint8), [(5, 50), (5, 50), (0, 0)])
            self.answer_files([Upload("bar", png(bar))], Query())

    def is_brief(self, body: bytes, query: Query) -> bool:
        """Whether these rows take less time to answer than to hand to another thread and back."""
        return self._is_small and len(body) <= _BRIEF_BYTES and query.format == "json"

    def answer_rows(self, body: bytes, query: Query) -> Response:
        if not isinstance(self._layout, TableLayout):
            raise HTTPException(415, "body: this model takes uploaded images, not JSON rows.")
        columns = rows.columns_of(body, self._layout.features, self._most_rows)
        return self._respond(read_unlabelled(columns, self._layout, query.reading), query)

    def answer_files(self, files: Sequence[Upload], query: Query) -> Response:
        if isinstance(self._layout, TableLayout):
            chunks = uploads.tables(files, self._layout, query.reading, self._limits)
        else:
            chunks = uploads.images(files, self._layout, self._limits)
        with closing(chunks):
            return self._respond(chunks, query)

    def _respond(self, chunks: Iterable[Examples], query: Query) -> Response:
        batches = self._predictions(chunks)
        if query.format == "json":
            return answers.as_json(batches, self._pipeline, query.seen)
        return answers.as_file(batches, query.format)

    def _predictions(self, chunks: Iterable[Examples]) -> Iterator[Predictions]:
        count = 0
        for chunk in chunks:
            count += len(chunk)
            check("rows", count, self._most_rows, "rows")
            for start in range(0, len(chunk), _SLICE):
                part = chunk if len(chunk) <= _SLICE else chunk.take(slice(start, start + _SLICE))
                yield self._pipeline.predict(part, threads=1)
