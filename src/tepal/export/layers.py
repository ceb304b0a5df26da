"""An ONNX rule for each layer. Images stay channels-last between layers, as in Keras."""

from collections.abc import Callable
from functools import reduce, singledispatch
from typing import Any

import numpy as np
from numpy import float32

from tepal import nn
from tepal.engine.plan import Shape
from tepal.errors import TepalError
from tepal.export.graph import Graph, Value
from tepal.nn import layers

ACTIVATIONS: dict[str, Callable[[Graph, Value], Value]] = {
    "linear": lambda graph, x: x,
    "relu": lambda graph, x: graph.Relu(x),
    "leaky_relu": lambda graph, x: graph.LeakyRelu(x, alpha=0.2),
    "elu": lambda graph, x: graph.Elu(x),
    "selu": lambda graph, x: graph.Selu(x),
    "gelu": lambda graph, x: graph.Gelu(x),
    "silu": lambda graph, x: graph.Mul(x, graph.Sigmoid(x)),
    "tanh": lambda graph, x: graph.Tanh(x),
    # ONNX Runtime's Sigmoid is right only to 1e-7, and the ensemble takes its logarithm.
    "sigmoid": lambda graph, x: graph.Reciprocal(graph.Add(graph.Exp(graph.Neg(x)), float32(1))),
    "softmax": lambda graph, x: graph.Softmax(x),
}


@singledispatch
def translate(layer: layers.Layer, graph: Graph, shape: Shape, *inputs: Value) -> Value:
    """Append the layer as it acts in prediction. `shape` is of one sample of its first input."""
    raise TepalError(f"{layer.title} cannot be exported to ONNX.")


@translate.register
def _network(network: nn.Model, graph: Graph, shape: Shape, x: Value) -> Value:
    values = {network.input: x}
    for symbol in network.symbols[1:]:
        inputs = [values[source] for source in symbol.inputs]
        values[symbol] = translate(symbol.layer, graph, symbol.inputs[0].sample_shape, *inputs)
    return values[network.output]


@translate.register(layers.InputLayer)
@translate.register(layers.Dropout)
@translate.register(layers.RandomFlip)
@translate.register(layers.RandomRotation)
@translate.register(layers.RandomTranslation)
@translate.register(layers.RandomZoom)
def _unchanged(layer: layers.Layer, graph: Graph, shape: Shape, x: Value) -> Value:
    return x


@translate.register
def _dense(layer: layers.Dense, graph: Graph, shape: Shape, x: Value) -> Value:
    kernel, *bias = layer.get_weights()
    if bias:
        # As the weight of a leading 1, the bias starts the sum, as it does in the engine. Added
        # last it rounds otherwise, which on unscaled columns moves probabilities by over 1e-5.
        x, kernel = graph.Pad(x, [1, 0], float32(1), [-1]), np.vstack([*bias, kernel])
    return ACTIVATIONS[layer.activation](graph, graph.MatMul(x, kernel))


@translate.register
def _convolution(layer: layers.Conv2D, graph: Graph, shape: Shape, x: Value) -> Value:
    kernel, *bias = layer.get_weights()
    y = _slide(graph, graph.Conv, layer.window, shape, x, kernel.transpose(3, 2, 0, 1), *bias)
    return ACTIVATIONS[layer.activation](graph, y)


@translate.register
def _max_pooling(layer: layers.MaxPooling2D, graph: Graph, shape: Shape, x: Value) -> Value:
    return _slide(graph, graph.MaxPool, layer.window, shape, x)


@translate.register
def _average_pooling(layer: layers.AveragePooling2D, graph: Graph, shape: Shape, x: Value) -> Value:
    return _slide(graph, graph.AveragePool, layer.window, shape, x)


@translate.register
def _global_max(layer: layers.GlobalMaxPooling2D, graph: Graph, shape: Shape, x: Value) -> Value:
    return graph.ReduceMax(x, [1, 2], keepdims=layer.keepdims)


@translate.register
def _global_average(
    layer: layers.GlobalAveragePooling2D, graph: Graph, shape: Shape, x: Value
) -> Value:
    return graph.ReduceMean(x, [1, 2], keepdims=layer.keepdims)


@translate.register
def _normalization(layer: layers.BatchNormalization, graph: Graph, shape: Shape, x: Value) -> Value:
    weights = {weight.name: weight.numpy() for weight in layer.weights}
    factor = weights.get("gamma", 1) / np.sqrt(weights["moving_variance"] + layer.epsilon)
    y = graph.Mul(graph.Sub(x, weights["moving_mean"]), factor)
    return graph.Add(y, weights["beta"]) if layer.center else y


@translate.register
def _rescaling(layer: layers.Rescaling, graph: Graph, shape: Shape, x: Value) -> Value:
    return graph.Add(graph.Mul(x, float32(layer.scale)), float32(layer.offset))


@translate.register
def _activation(layer: layers.Activation, graph: Graph, shape: Shape, x: Value) -> Value:
    return ACTIVATIONS[layer.activation](graph, x)


@translate.register
def _relu(layer: layers.ReLU, graph: Graph, shape: Shape, x: Value) -> Value:
    if layer.max_value is not None:
        return graph.Clip(x, float32(0), float32(layer.max_value))
    slope = float(layer.negative_slope)
    return graph.LeakyRelu(x, alpha=slope) if slope else graph.Relu(x)


@translate.register
def _leaky_relu(layer: layers.LeakyReLU, graph: Graph, shape: Shape, x: Value) -> Value:
    return graph.LeakyRelu(x, alpha=float(layer.negative_slope))


@translate.register
def _elu(layer: layers.ELU, graph: Graph, shape: Shape, x: Value) -> Value:
    return graph.Elu(x, alpha=float(layer.alpha))


@translate.register
def _softmax(layer: layers.Softmax, graph: Graph, shape: Shape, x: Value) -> Value:
    return graph.Softmax(x)


@translate.register(layers.Flatten)
@translate.register(layers.Reshape)
def _reshape(layer: layers.Layer, graph: Graph, shape: Shape, x: Value) -> Value:
    return graph.Reshape(x, [0, *layer.output_for(shape)])  # 0 keeps the number of rows


@translate.register
def _add(layer: layers.Add, graph: Graph, shape: Shape, *inputs: Value) -> Value:
    return reduce(graph.Add, inputs)


@translate.register
def _concatenate(layer: layers.Concatenate, graph: Graph, shape: Shape, *inputs: Value) -> Value:
    return graph.Concat(*inputs, axis=layer.axis)


def _slide(
    graph: Graph, operator: Callable[..., Value], window: Any, shape: Shape, x: Value, *weights: Any
) -> Value:
    """ONNX slides windows over channels-first images. Runtimes cancel adjacent transposes."""
    rows, columns = window.padding(shape)
    pads = [rows // 2, columns // 2, rows - rows // 2, columns - columns // 2]
    planes = graph.Transpose(x, perm=[0, 3, 1, 2])
    y = operator(planes, *weights, kernel_shape=window.size, strides=window.strides, pads=pads)
    return graph.Transpose(y, perm=[0, 2, 3, 1])
