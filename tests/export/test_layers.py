"""Every layer's ONNX rule, run by ONNX Runtime against Tepal's engine."""

import numpy as np
import onnx
import pytest
from onnxruntime import InferenceSession

from tepal import TepalError, nn
from tepal.export.graph import Graph
from tepal.export.layers import ACTIVATIONS, translate

L = nn.layers
TABLE, IMAGE = (7,), (9, 8, 3)


def twice(layer):
    return lambda x: layer(layer(x))


def residual():
    start = nn.Input(IMAGE)
    inner = nn.Sequential([L.Conv2D(3, 3, padding="same"), L.BatchNormalization()])
    return nn.Model(start, L.ReLU()(L.add([start, inner(start)])))


CASES = {
    "dense": (TABLE, lambda: L.Dense(5, activation="tanh")),
    "dense_on_image": (IMAGE, lambda: L.Dense(4, use_bias=False)),
    "dense_shared": (TABLE, lambda: twice(L.Dense(7))),
    "conv": (IMAGE, lambda: L.Conv2D(5, 3, activation="softmax")),
    "conv_same_even": (IMAGE, lambda: L.Conv2D(16, (2, 4), padding="same", use_bias=False)),
    "conv_strided": (IMAGE, lambda: L.Conv2D(3, (3, 2), strides=(2, 3))),
    "conv_strided_same": (IMAGE, lambda: L.Conv2D(9, 3, strides=2, padding="same")),
    "max_pool": (IMAGE, L.MaxPooling2D),
    "max_pool_same": (IMAGE, lambda: L.MaxPooling2D((4, 3), (2, 1), "same")),
    "average_pool": (IMAGE, lambda: L.AveragePooling2D(2)),
    "average_pool_same": (IMAGE, lambda: L.AveragePooling2D((4, 3), 2, "same")),
    "global_average_pool": (IMAGE, L.GlobalAveragePooling2D),
    "global_max_pool": (IMAGE, lambda: L.GlobalMaxPooling2D(keepdims=True)),
    "batch_norm": (IMAGE, lambda: L.BatchNormalization(epsilon=0.1)),
    "batch_norm_bare": (TABLE, lambda: L.BatchNormalization(center=False, scale=False)),
    "rescaling": (IMAGE, lambda: L.Rescaling([0.5, 1.0, -2.0], 0.25)),
    "flatten": (IMAGE, L.Flatten),
    "reshape": (IMAGE, lambda: L.Reshape((-1, 6, 4))),
    "relu": (TABLE, L.ReLU),
    "relu_capped": (TABLE, lambda: L.ReLU(max_value=0.7)),
    "relu_leaking": (TABLE, lambda: L.ReLU(negative_slope=0.1)),
    "leaky_relu": (TABLE, L.LeakyReLU),
    "elu": (TABLE, lambda: L.ELU(0.5)),
    "softmax": (IMAGE, L.Softmax),
    "dropout": (TABLE, lambda: L.Dropout(0.5)),
    "flip": (IMAGE, L.RandomFlip),
    "rotation": (IMAGE, lambda: L.RandomRotation(0.2)),
    "translation": (IMAGE, lambda: L.RandomTranslation(0.2, 0.2)),
    "zoom": (IMAGE, lambda: L.RandomZoom(0.2)),
    "add": (TABLE, lambda: lambda x: L.add([x, L.Dense(7)(x), x])),
    "concatenate": (TABLE, lambda: lambda x: L.concatenate([L.Dense(2)(x), x])),
    "concatenate_rows": (IMAGE, lambda: lambda x: L.concatenate([x, L.MaxPool2D((2, 1))(x)], 1)),
    "nested": (IMAGE, lambda: twice(residual())),
    **{
        f"activation_{name}": (TABLE, lambda name=name: L.Activation(name))
        for name in nn.activations.NAMES
    },
}


def network_of(shape, make):
    start = nn.Input(shape)
    return nn.Model(start, make()(start))


@pytest.mark.parametrize(("shape", "make"), CASES.values(), ids=CASES)
def test_layer_agrees_with_onnx_runtime(shape, make):
    random, network = np.random.default_rng(0), network_of(shape, make)
    for weight in network.weights:
        low, high = (0.5, 2) if "variance" in weight.name else (-0.4, 0.4)
        weight.assign(random.uniform(low, high, weight.shape).astype(np.float32))
    x = random.normal(0, 2, (5, *shape)).astype(np.float32)
    graph = Graph(["x"])
    y = translate(network, graph, shape, graph.input("x", np.float32, shape))
    graph.output("y", y, np.float32, network.output_shape[1:])
    onnx.checker.check_model(graph.model(), full_check=True)
    (exported,) = InferenceSession(graph.model().SerializeToString()).run(None, {"x": x})
    np.testing.assert_allclose(exported, network.predict(x), rtol=0, atol=1e-5, strict=True)


def test_every_layer_and_activation_has_a_case():
    public = [getattr(L, name) for name in L.__all__]
    kinds = {kind for kind in public if isinstance(kind, type)} - {L.Layer}
    assert kinds <= {type(layer) for case in CASES.values() for layer in network_of(*case).layers}
    assert set(nn.activations.NAMES) == ACTIVATIONS.keys()


def test_a_layer_without_a_rule_is_refused_by_name():
    class Novel(L.Layer):
        def lower(self, plan, *inputs):
            return inputs[0]

    with pytest.raises(TepalError, match=r"Novel.* cannot be exported"):
        translate(network_of(TABLE, Novel), Graph(["x"]), TABLE, "x")
