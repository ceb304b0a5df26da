"""A network's structure: a layer made of layers."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from tepal.engine.memory import Variable
from tepal.engine.plan import Plan, Shape, Tensor
from tepal.errors import TepalError, unknown
from tepal.nn.layers.base import MOST_LAYERS, Layer, Symbol, check_limit


class Graph(Layer):
    def __init__(self, name: str | None, trainable: bool) -> None:
        self.layers: list[Layer] = []
        self.symbols: list[Symbol] = []  # from the input to the output, each after its own inputs
        super().__init__(name=name, trainable=trainable)

    def connect(self, start: Symbol, end: Symbol) -> None:
        if self.calls:
            raise TepalError(f"{self.title} is part of another network, so its layers are fixed.")
        symbols = _in_keras_order(end)
        if [symbol for symbol in symbols if not symbol.inputs] != [start]:
            raise TepalError("A network has one Input, and its output must come from that alone.")
        operations = sum(symbol.layer.operations for symbol in symbols)
        check_limit(end.layer.title, "layers", operations, MOST_LAYERS)
        self.symbols, self.operations, self.input_shape = symbols, operations, start.shape

    @property
    def built(self) -> bool:
        return bool(self.symbols)

    @property
    def title(self) -> str:
        return f"Network {self.name!r}"

    @property
    def input(self) -> Symbol:
        self.check_built()
        return self.symbols[0]

    @property
    def output(self) -> Symbol:
        self.check_built()
        return self.symbols[-1]

    @property
    def inputs(self) -> list[Symbol]:
        return [self.input]

    @property
    def outputs(self) -> list[Symbol]:
        return [self.output]

    @property
    def output_shape(self) -> tuple[int | None, ...]:
        return self.output.shape

    def check_built(self) -> None:
        if not self.symbols:
            raise TepalError(f"{self.title} has no input shape yet. Start it with Input(shape).")

    def get_layer(self, name: str | None = None, index: int | None = None) -> Layer:
        if index is not None:
            return self.layers[index]
        named = {str(layer.name): layer for layer in self.layers}
        if name not in named:
            raise unknown("layer", name, named)
        return named[name]

    @property
    def weights(self) -> list[Variable]:
        return list(dict.fromkeys(weight for layer in self.layers for weight in layer.weights))

    @property
    def trainable_weights(self) -> list[Variable]:
        return list(dict.fromkeys(w for layer in self.layers for w in layer.trainable_weights))

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "trainable":
            for layer in self.layers:
                layer.trainable = value

    def output_for(self, *shapes: Shape) -> Shape:
        if shapes[0] != self.input.sample_shape:
            raise self.misfit(f"samples of shape {self.input.sample_shape}", shapes[0])
        return self.output.sample_shape

    def lower(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return self._lower_all(plan, inputs[0], as_predicting=False)

    def lower_as_predicting(self, plan: Plan, *inputs: Tensor) -> Tensor:
        return self._lower_all(plan, inputs[0], as_predicting=True)

    def _lower_all(self, plan: Plan, x: Tensor, as_predicting: bool) -> Tensor:
        tensors = {self.input: x}
        for symbol in self.symbols[1:]:
            inputs = [tensors[source] for source in symbol.inputs]
            predicting = as_predicting or symbol.as_predicting
            tensors[symbol] = symbol.layer.trace(plan, *inputs, as_predicting=predicting)
        return tensors[self.output]


def leaves(layer: Layer) -> list[Layer]:
    """The plain layers, through any networks inside networks."""
    if isinstance(layer, Graph):
        return [leaf for inner in layer.layers for leaf in leaves(inner)]
    return [layer]


def _in_keras_order(output: Symbol) -> list[Symbol]:
    """Furthest from the output first, then as met on the way back. Weights follow this order."""
    met: set[Symbol] = set()
    rank: dict[Layer, int] = {}
    finished: list[Symbol] = []
    pending = [(output, False)]
    while pending:
        symbol, expanded = pending.pop()
        if expanded:
            finished.append(symbol)
        elif symbol not in met:
            met.add(symbol)
            rank.setdefault(symbol.layer, len(rank))
            pending += [(symbol, True), *((source, False) for source in reversed(symbol.inputs))]
    depth: dict[Symbol | Layer, int] = defaultdict(int)
    for symbol in reversed(finished):
        # No call of a shared layer counts as nearer than one already seen.
        depth[symbol] = depth[symbol.layer] = max(depth[symbol], depth[symbol.layer])
        for source in symbol.inputs:
            depth[source] = max(depth[source], depth[symbol] + 1)
    return sorted(finished, key=lambda symbol: (-depth[symbol], rank[symbol.layer]))


def name_uniquely(layers: Iterable[Layer]) -> None:
    """Number the layers that the user did not name: dense, dense_1 and so on."""
    taken: set[str | None] = set()
    for layer in sorted(dict.fromkeys(layers), key=lambda layer: not layer.named_by_user):
        if layer.name in taken and layer.named_by_user:
            raise TepalError(f"Two layers are named {layer.name!r}. Each needs a name of its own.")
        number = 0
        while layer.name in taken:
            number += 1
            layer.name = f"{layer.default_name}_{number}"
        taken.add(layer.name)
