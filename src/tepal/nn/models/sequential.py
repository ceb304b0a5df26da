"""A network that is one layer after another."""

from collections.abc import Iterable
from typing import Any

from tepal.engine.plan import Shape
from tepal.errors import TepalError
from tepal.nn.configurable import foreign
from tepal.nn.layers.base import Layer, Symbol
from tepal.nn.layers.inputs import Input, InputLayer
from tepal.nn.models.graph import name_uniquely
from tepal.nn.models.model import Model


class Sequential(Model):
    """Without an `Input` or an `input_shape=`, it takes its shape from the first data it meets."""

    keras_module = "keras"

    def __init__(
        self, layers: Iterable[Any] | None = None, trainable: bool = True, name: str | None = None
    ) -> None:
        self._start(name, trainable)
        for layer in layers or ():
            self.add(layer)
        if not trainable:
            self.trainable = False

    @property
    def default_name(self) -> str:
        return "sequential"

    def add(self, layer: Any) -> None:
        if isinstance(layer, Symbol) and not layer.inputs:
            layer = layer.layer
        if not isinstance(layer, Layer):
            raise foreign("layer", layer)
        if isinstance(layer, InputLayer):
            if self.layers or self.built:
                raise TepalError("Input can only be the first layer.")
            self.connect(layer.output, layer.output)
            return
        if not self.layers and not self.built and layer.input_shape:
            self.build_for(tuple(size for size in layer.input_shape if size is not None))
        name_uniquely([*self.layers, layer])
        if self.built:
            self.connect(self.input, layer(self.output))
        self.layers.append(layer)

    def pop(self) -> Layer:
        """Remove the last layer."""
        if not self.layers:
            raise TepalError(f"{self.title} has no layer to remove.")
        layer = self.layers.pop()
        if self.built:
            self.connect(self.input, self.symbols[-2])
        return layer

    def build(self, input_shape: Any) -> None:
        """`input_shape` starts with the batch, as in `(None, 4)`."""
        self.output_for(Input(batch_shape=input_shape).sample_shape)

    def build_for(self, shape: Shape) -> None:
        start = end = Input(shape)
        for layer in self.layers:
            end = layer(end)
        self.connect(start, end)

    def output_for(self, *shapes: Shape) -> Shape:
        if not self.built:
            self.build_for(shapes[0])
        return super().output_for(*shapes)
