"""From the body of a request to its answer."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np
from anyio import CapacityLimiter, to_thread
from fastapi import HTTPException, Response

from tepal.data import Examples, Predictions, TableLayout, TablePreprocessing, read_unlabelled
from tepal.data.images.read import Upload
from tepal.data.images.seen import png
from tepal.engine.host import default_threads
from tepal.server import answers, rows, uploads
from tepal.server.limits import Limits, check
from tepal.server.plain import PlainRows
from tepal.server.query import NO_QUERY, Query
from tepal.workflow.pipeline import Pipeline

# Within these, a request takes about as long to answer as to hand to another thread and back.
_BRIEF_BYTES, _BRIEF_PIXELS, _BRIEF_PARAMETERS = 8192, 48 * 48, 2_000_000
_SLICE = 2000
"""Rows answered at a time, so that no one call holds the interpreter for long."""


class Service:
    """Brief requests are answered in the event loop. The others share the cores."""

    def __init__(self, pipeline: Pipeline, limits: Limits) -> None:
        self._pipeline, self._limits, preprocessing = pipeline, limits, pipeline.preprocessing
        self._layout = preprocessing.layout
        self._is_small = sum(net.count_params() for net in pipeline.members) <= _BRIEF_PARAMETERS
        self._plain = None
        # With the user's own spellings of a blank, any plain value might be one.
        if isinstance(preprocessing, TablePreprocessing) and not preprocessing.layout.missing:
            self._plain = PlainRows(pipeline, preprocessing)
        # The limiter bounds memory too: requests that wait hold only their bodies.
        self._limiter = CapacityLimiter(max(2, default_threads()))

    def warm_up(self) -> None:
        """Compile the kernels and import the decoders now, so that no client waits for them."""
        is_table = isinstance(self._layout, TableLayout)
        shape = self._pipeline.preprocessing.input_shape
        for count in (1, 16):  # Single rows have kernels of their own.
            blank = np.zeros((count, *shape), np.float32 if is_table else np.uint8)
            self._pipeline.probabilities(blank, threads=1)
        if not is_table:
            bar = np.pad(np.full((40, 4, 1), 255, np.uint8), [(5, 50), (5, 50), (0, 0)])
            self._files([Upload("bar", png(bar))], NO_QUERY)

    async def answer_rows(self, body: bytes, query: Query) -> Response:
        if not self._is_brief(len(body), query):
            return await to_thread.run_sync(
                lambda: self._rows(self._parse(body), query), limiter=self._limiter
            )
        columns = self._parse(body)
        if self._plain and (answer := await self._plain.answer(columns)):
            return answers.as_json([[answer]])
        return self._rows(columns, query)

    async def answer_files(self, files: Sequence[Upload], query: Query) -> Response:
        if (
            not isinstance(self._layout, TableLayout)
            and len(files) == 1
            and self._is_brief(len(files[0].content), query)
            and uploads.checked_pixels(files, self._limits) <= _BRIEF_PIXELS
        ):
            return self._images(files, query)
        return await to_thread.run_sync(self._files, files, query, limiter=self._limiter)

    def _is_brief(self, size: int, query: Query) -> bool:
        return self._is_small and size <= _BRIEF_BYTES and query is NO_QUERY

    def _parse(self, body: bytes) -> rows.Columns:
        if not isinstance(self._layout, TableLayout):
            raise HTTPException(415, "body: this model takes uploaded images, not JSON rows.")
        return rows.parse(body, self._layout.features, self._limits)

    def _rows(self, columns: rows.Columns, query: Query) -> Response:
        return self._respond(read_unlabelled(columns, self._layout, query.reading), query)

    def _files(self, files: Sequence[Upload], query: Query) -> Response:
        if not isinstance(self._layout, TableLayout):
            uploads.checked_pixels(files, self._limits)
            return self._images(files, query)
        notes: list[str] = []
        chunks = uploads.tables(files, self._layout, query.reading, self._limits, notes)
        with closing(chunks):
            return self._respond(chunks, query, notes)

    def _images(self, files: Sequence[Upload], query: Query) -> Response:
        return self._respond(read_unlabelled(list(files), self._layout), query)

    def _respond(
        self, chunks: Iterable[Examples], query: Query, notes: Sequence[str] = ()
    ) -> Response:
        batches = self._predictions(chunks)
        if query.format != "json":
            return answers.as_file(batches, query.format, notes)
        if query.seen and not isinstance(self._layout, TableLayout):
            preprocessing = self._pipeline.preprocessing
            return answers.as_json(answers.with_seen(batch, preprocessing) for batch in batches)
        return answers.as_json(map(answers.answers_of, batches), notes)

    def _predictions(self, chunks: Iterable[Examples]) -> Iterator[Predictions]:
        count = 0
        for chunk in chunks:
            count += len(chunk)
            check("rows", count, self._limits.rows, "rows")
            for start in range(0, len(chunk), _SLICE):
                part = chunk if len(chunk) <= _SLICE else chunk.take(slice(start, start + _SLICE))
                alone = self._limiter.borrowed_tokens == 1
                yield self._pipeline.predict(part, threads=None if alone else 1)
