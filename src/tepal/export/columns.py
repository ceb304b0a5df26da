"""A table's columns as inputs of the graph, read by the rules of `tepal.data.tables.kinds`."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from tepal.data import TableLayout
from tepal.data.tables.kinds import LARGEST, TRUTH
from tepal.data.tables.numerals import parse_numbers
from tepal.data.tables.spelling import NO_NUMBER, NO_VALUE, listing
from tepal.data.tables.table import NEITHER
from tepal.export.graph import Graph, Value
from tepal.export.words import pattern

_AS_TEXT = ("category", "text", "boolean")


class Columns:
    """Numbers come in as float64: float32 would round a time stamp before it is centred."""

    def __init__(self, graph: Graph, layout: TableLayout) -> None:
        self._graph, self._layout = graph, layout
        self._texts = {column.name for column in layout.used if column.kind in _AS_TEXT}
        for name in layout.features:
            graph.input(name, object if name in self._texts else np.float64)

    def numbers_of(self, names: Sequence[str]) -> Value:
        """[rows, names], NaN where blank."""
        return self._graph.Gather(self._numbers, [self._layout.numeric[n] for n in names], axis=1)

    def matches(self, name: str, categories: Sequence[str], cased: Sequence[str]) -> Value:
        """[rows, categories]: whether the row has that category. "" stands for a blank."""
        blanks = {*NO_VALUE, *self._layout.missing}
        return self._among(
            name, [pattern([c], cased) if c else pattern(blanks) for c in categories]
        )

    @cached_property
    def _numbers(self) -> Value:
        graph, layout = self._graph, self._layout
        columns = [self._truth(name) if name in self._texts else name for name in layout.numeric]
        values = _side_by_side(graph, columns)
        absent = graph.GreaterOrEqual(graph.Abs(values), LARGEST)
        for code in parse_numbers(layout.missing):
            if not np.isnan(code):
                absent = graph.Or(absent, graph.Equal(values, code))
        return graph.Where(absent, np.nan, values)

    def _truth(self, name: str) -> Value:
        graph = self._graph
        no, yes = ([word for word in TRUTH if TRUTH[word] == value] for value in (0, 1))
        found = self._among(name, map(pattern, [{*NO_NUMBER, *self._layout.missing}, no, yes]))
        or_else = graph.Pad(graph.cast(found, np.int32), [0, 1], np.int32(1), [1])
        return graph.Gather([np.nan, 0, 1, NEITHER], graph.ArgMax(or_else, axis=1, keepdims=0))

    def _among(self, name: str, patterns: Iterable[str]) -> Value:
        """[rows, patterns]: whether the text matches."""
        graph = self._graph
        words, _, codes = graph.node("Unique", [name], 3)
        found = [graph.RegexFullMatch(words, pattern=each) for each in patterns]
        return graph.Gather(_side_by_side(graph, found), codes)


def instructions(layout: TableLayout) -> Iterator[str]:
    """What the caller does for the graph, by kind of column."""
    wanted = {
        ("number",): "as float64, with NaN for a blank. Numbers written as text are yours to "
        "parse: $1,200 is 1200, 12% is 0.12 and 13:45 is 13.75.",
        ("date",): "as float64 days since 1970-01-01 UTC, with NaN for a blank.",
        ("boolean",): "as text: yes or no, true or false, 1 or 0, and '' for a blank.",
        ("category", "text"): "as text, with '' for a blank. Letter case and spacing do not "
        "matter. If the text may hold full-width letters, ligatures or invisible characters, "
        "normalise it to NFKC and drop the invisible ones.",
    }
    for kinds, how in wanted.items():
        if names := [column.name for column in layout.used if column.kind in kinds]:
            yield f"Give {listing(names, 30)} {how}"
    if cased := [column.name for column in layout.used if column.cased]:
        yield f"In {listing(cased, 30)}, case does tell letters, genotypes and units apart."


def _side_by_side(graph: Graph, vectors: Iterable[Value]) -> Value:
    return graph.Concat(*(graph.Unsqueeze(vector, [1]) for vector in vectors), axis=1)
