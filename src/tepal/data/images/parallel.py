"""Decode many pictures on all cores: large ones in threads, small ones in processes."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise, repeat
from subprocess import CalledProcessError

import numpy as np

from tepal.data.images import decoding
from tepal.data.images.examples import Picture, bytes_in, source_of
from tepal.data.images.listing import File
from tepal.data.images.pixels import Pixels, Shape
from tepal.engine.host import default_threads
from tepal.files import READ_ERRORS
from tepal.scripts import run_script

type Run = tuple[list[int], Pixels]  # Some rows, and their pixels.

_SMALL_BYTES = 2**14  # Below this, most of a picture's time is Python's own, under the GIL.
_HEAD_START = 700  # Small files that are decoded in the time that a process takes to start.


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """`map` on all cores, for work that releases the GIL, as Pillow and SciPy do."""
    if len(items) <= 2:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(default_threads()) as pool:
        yield from pool.map(work, items)


@dataclass(frozen=True)
class Decoder:
    pictures: Sequence[Picture]
    shape: Shape
    failures: dict[int, Exception | str] = field(default_factory=dict)
    """What is wrong with each row that could not be read, so far."""

    def runs(self) -> Iterator[Run]:
        small: list[int] = []
        large: list[int] = []
        for row, picture in enumerate(self.pictures):
            try:
                size = bytes_in(picture)
            except (OSError, ValueError) as error:
                self.failures[row] = error
            else:
                (small if size < _SMALL_BYTES else large).append(row)
        # Pillow reads an opened image on first use, which two threads must not do at once.
        distinct = len({id(self.pictures[row]) for row in large}) == len(large)
        yield from (in_threads if distinct else map)(self._run, _in_lots(large, 4))

        all_files = all(isinstance(self.pictures[row], File) for row in small)
        processes = default_threads() if all_files and len(small) > 2 * _HEAD_START else 1
        most_each = min(10_000, 2**24 // (self.shape[0] * self.shape[1]))
        for rows in _in_lots(small, processes * most_each):
            yield from self._shared(rows, min(processes, len(rows) // _HEAD_START))

    def _shared(self, rows: list[int], processes: int) -> Iterator[Run]:
        if processes <= 1:
            yield self._run(rows)
            return
        ends = np.linspace(_HEAD_START, len(rows), processes + 1, dtype=int)[1:].tolist()
        shares = [rows[start:end] for start, end in pairwise(ends)]
        with ThreadPoolExecutor(len(shares)) as pool:
            sheets = pool.map(_sheet_from_process, map(self._sources, shares), repeat(self.shape))
            yield self._run(rows[: ends[0]])
            yield from map(self._run, shares, sheets, strict=True)

    def _run(self, rows: list[int], made: decoding.Sheet | None = None) -> Run:
        pixels, failures = made or decoding.sheet(self._sources(rows), self.shape)
        for place, cause in failures.items():
            self.failures.setdefault(rows[place], cause)
        return rows, np.frombuffer(pixels, np.uint8).reshape(len(rows), *self.shape[:2], -1)

    def _sources(self, rows: list[int]) -> list[decoding.Source]:
        sources: list[decoding.Source] = [b""] * len(rows)
        for place, row in enumerate(rows):
            try:
                sources[place] = source_of(self.pictures[row])
            except (*READ_ERRORS, ValueError) as error:
                self.failures[row] = error
        return sources


def _in_lots(rows: list[int], length: int) -> list[list[int]]:
    return [rows[start : start + length] for start in range(0, len(rows), length)]


def _sheet_from_process(sources: list[decoding.Source], shape: Shape) -> decoding.Sheet | None:
    """None where no process can be had."""
    try:
        answer = run_script(decoding.__file__, pickle.dumps((sources, shape)))
        sheet: decoding.Sheet = pickle.loads(answer)
    except OSError, EOFError, CalledProcessError, pickle.UnpicklingError:
        return None
    return sheet
