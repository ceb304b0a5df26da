"""An ONNX rule for each layer. Images stay channels-last between layers, as in Keras."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numpy import float32

from tepal import nn
from tepal.engine.plan import Shape
from tepal.errors import TepalError
from tepal.export.graph import Graph, Value
from tepal.nn import layers
from tepal.nn.arrays import Array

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
_ONLY_IN_TRAINING = (
    *(layers.Dropout, layers.RandomFlip),
    *(layers.RandomRotation, layers.RandomTranslation, layers.RandomZoom),
)


def translate(layer: layers.Layer, graph: Graph, shape: Shape, x: Value, *others: Value) -> Value:
    """Append the layer as it acts in prediction. `shape` is of one sample of `x`."""
    match layer:
        case nn.Model():
            return _network(layer, graph, x)
        case layers.Dense(activation=activation):
            return ACTIVATIONS[activation](graph, _dense(graph, x, *layer.get_weights()))
        case layers.Conv2D(activation=activation, window=window):
            kernel, *bias = layer.get_weights()
            y = _slide(graph, graph.Conv, window, shape, x, kernel.transpose(3, 2, 0, 1), *bias)
            return ACTIVATIONS[activation](graph, y)
        case layers.MaxPooling2D(window=window):
            return _slide(graph, graph.MaxPool, window, shape, x)
        case layers.AveragePooling2D(window=window):
            return _slide(graph, graph.AveragePool, window, shape, x)
        case layers.GlobalMaxPooling2D(keepdims=keepdims):
            return graph.ReduceMax(x, [1, 2], keepdims=keepdims)
        case layers.GlobalAveragePooling2D(keepdims=keepdims):
            return graph.ReduceMean(x, [1, 2], keepdims=keepdims)
        case layers.BatchNormalization():
            return _normalization(layer, graph, x)
        case layers.Rescaling(scale=scale, offset=offset):
            return graph.Add(graph.Mul(x, float32(scale)), float32(offset))
        case layers.Activation(activation=activation):
            return ACTIVATIONS[activation](graph, x)
        case layers.ReLU(max_value=cap) if cap is not None:
            return graph.Clip(x, float32(0), float32(cap))
        case layers.ReLU(negative_slope=slope) | layers.LeakyReLU(negative_slope=slope):
            return graph.LeakyRelu(x, alpha=float(slope)) if slope else graph.Relu(x)
        case layers.ELU(alpha=alpha):
            return graph.Elu(x, alpha=float(alpha))
        case layers.Softmax():
            return graph.Softmax(x)
        case layers.Flatten() | layers.Reshape():
            return graph.Reshape(x, [0, *layer.output_for(shape)])  # 0 keeps the number of rows
        case layers.Add():
            return reduce(graph.Add, others, x)
        case layers.Concatenate(axis=axis):
            return graph.Concat(x, *others, axis=axis)
    if isinstance(layer, _ONLY_IN_TRAINING):
        return x
    raise TepalError(f"{layer.title} cannot be exported to ONNX.")


def _network(network: nn.Model, graph: Graph, x: Value) -> Value:
    values = {network.input: x}
    for symbol in network.symbols[1:]:
        inputs = [values[source] for source in symbol.inputs]
        values[symbol] = translate(symbol.layer, graph, symbol.inputs[0].sample_shape, *inputs)
    return values[network.output]


def _dense(graph: Graph, x: Value, kernel: Array, bias: Array | None = None) -> Value:
    if bias is not None:
        # As the weight of a leading 1, the bias starts the sum, as it does in the engine. Added
        # last it rounds otherwise, which on unscaled columns moves probabilities by over 1e-5.
        x, kernel = graph.Pad(x, [1, 0], float32(1), [-1]), np.vstack([bias, kernel])
    return graph.MatMul(x, kernel)


def _normalization(layer: layers.BatchNormalization, graph: Graph, x: Value) -> Value:
    weights = {weight.name: weight.numpy() for weight in layer.weights}
    factor = weights.get("gamma", 1) / np.sqrt(weights["moving_variance"] + layer.epsilon)
    y = graph.Mul(graph.Sub(x, weights["moving_mean"]), factor)
    return graph.Add(y, weights["beta"]) if layer.center else y


def _slide(
    graph: Graph, operator: Callable[..., Value], window: Any, shape: Shape, x: Value, *weights: Any
) -> Value:
    """ONNX slides windows over channels-first images. Runtimes cancel adjacent transposes."""
    rows, columns = window.padding(shape)
    pads = [rows // 2, columns // 2, rows - rows // 2, columns - columns // 2]
    planes = graph.Transpose(x, perm=[0, 3, 1, 2])
    y = operator(planes, *weights, kernel_shape=window.size, strides=window.strides, pads=pads)
    return graph.Transpose(y, perm=[0, 2, 3, 1])
