"""A network as a list of kernel calls, recorded while its layers are traced.

Samples sit in the SIMD lanes. A batch is cut into tiles of `LANES` samples, and a tensor holds one
vector per element per tile: [tile][row][column][channel][lane].
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import prod
from typing import Any, NamedTuple, Protocol

from tepal.engine.host import LANES, vectors_for
from tepal.engine.jit.kernel import Call
from tepal.engine.memory import Variable
from tepal.engine.operands import Buffer, Shifted
from tepal.engine.runner import EVERY_TILE

type Shape = tuple[int, ...]


class GradientTerm(Protocol):
    """Makes the call that writes, or adds, one term of a weight's gradient, some rows at a time."""

    def __call__(self, *, out: Buffer, accumulate: bool) -> Call: ...


@dataclass(eq=False, slots=True)
class Tensor:
    shape: Shape  # of one sample
    buffer: Buffer
    learns: bool = False  # whether a trainable weight lies upstream
    origin: Any = None  # how it was made, for a later operation that can do better from the source
    density: float = 1.0  # the share of its values that are expected not to be zero
    packed: Tensor | None = None  # for a lone sample: the same values with channels in the lanes
    gradients: list[Tensor] = field(default_factory=list)  # one from each consumer

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def channels(self) -> int:
        return self.shape[-1]

    @property
    def positions(self) -> int:
        return prod(self.shape[:-1])

    def flat(self) -> Tensor:
        return Tensor((self.size,), self.buffer)


class Span(NamedTuple):
    """The items that a call is repeated over, and the most that it takes at once."""

    items: int = EVERY_TILE
    grain: int = 1


EACH_TILE = Span()


@dataclass(slots=True)
class Entry:
    call: Call
    span: Span
    phase: int
    work: int  # vector operations per step, roughly
    only_for: Buffer | None  # the call is dropped if nothing reads this
    repeat: tuple[int, int] = (1, 1)  # so many rounds of so many calls, of which this is the last
    by_item: list[Buffer] = field(default_factory=list)  # the buffers that the call is given
    across_items: list[Buffer] = field(default_factory=list)

    def __post_init__(self) -> None:
        for value in self.call.arguments:
            if type(value) is Buffer:
                self.by_item.append(value)
            elif type(value) is Shifted and type(value.memory) is Buffer:
                self.across_items.append(value.memory)


class Plan:
    """The calls of one step. Operations append to it; `Program` makes it runnable."""

    def __init__(self, batch: int, *, training: bool, slices: int = 1, seed: int = 0) -> None:
        self.batch, self.training, self.slices = batch, training, slices
        self.tiles = vectors_for(batch)
        self.entries: list[Entry] = []
        self.tape: list[tuple[Tensor, Callable[[Tensor], None]]] = []
        self.gradients: dict[Variable, list[tuple[GradientTerm, int]]] = {}
        self._phase = 0
        self._seed = seed

    def tensor(
        self, shape: Shape, learns: bool = False, origin: Any = None, density: float = 1.0
    ) -> Tensor:
        return Tensor(shape, Buffer(self.tiles, prod(shape) * LANES), learns, origin, density)

    def emit(
        self, call: Call, work: int = 0, span: Span = EACH_TILE, only_for: Tensor | None = None
    ) -> None:
        """Append a call that costs `work` vector operations per item."""
        items = self.tiles if span.items == EVERY_TILE else span.items
        self.entries.append(
            Entry(call, span, self._phase, work * items, only_for.buffer if only_for else None)
        )

    @contextmanager
    def repeating(self, rounds: int) -> Iterator[None]:
        """The calls emitted within are made so many times for each tile, counted by `ROUND`."""
        first = len(self.entries)
        yield
        for entry in self.entries[first:]:
            entry.work *= rounds
        self.entries[-1].repeat = rounds, len(self.entries) - first

    def prepare(self, call: Call, work: int) -> None:
        """Start each step with a call that every slice makes for itself."""
        self.entries.insert(0, Entry(call, Span(items=self.slices), 0, work, None))

    def meet(self) -> None:
        """Make all threads finish the calls so far before any goes on."""
        self._phase += 1

    def on_gradient(self, y: Tensor) -> Callable[[Callable[[Tensor], None]], None]:
        """Decorates the function that, given the gradient of `y`, emits the backward calls."""
        return lambda backward: self.tape.append((y, backward)) if y.learns else None

    def learns(self, *variables: Variable | None) -> bool:
        return self.training and any(variable and variable.trainable for variable in variables)

    def contribute(self, variable: Variable, term: GradientTerm, work: int = 1) -> None:
        """Add a term to a weight's gradient, at a cost of `work` per row."""
        self.gradients.setdefault(variable, []).append((term, work))

    def next_seed(self, chosen: int | None) -> int:
        """A seed for one random operation: its own if it has one, or else one from the plan's."""
        self._seed = (self._seed * 0x2C9277B5 + 0x3C6EF35F) % 2**31
        return self._seed if chosen is None else chosen % 2**31
