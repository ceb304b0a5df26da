"""Prediction through `nn`."""

from functools import partial
from io import BytesIO

import onnxruntime
import torch
from sklearn.neural_network import MLPClassifier

from benchmarks import networks, pytorch
from benchmarks.race import Race
from tepal import nn
from tepal.engine.host import default_threads


def onnx_runtime(network, x, batches):
    """The network as PyTorch exports it, on one thread and on all, at each batch size."""
    plain = nn.Sequential(
        [network.input, *(layer for layer in network.layers if "random" not in layer.name)]
    )
    inputs = (x.transpose(0, 3, 1, 2) if x.ndim == 4 else x).astype("float32", order="C")
    twin, exported = torch.nn.Sequential(pytorch.Twin(plain), torch.nn.Softmax(1)).eval(), BytesIO()
    names = {"input_names": ["x"], "dynamic_axes": {"x": [0]}}
    torch.onnx.export(twin, (torch.tensor(inputs[:1]),), exported, dynamo=False, **names)

    def runner(threads, batch):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(exported.getvalue(), options)
        feeds = [{"x": inputs[start : start + batch]} for start in range(0, len(x), batch)]
        return lambda: [session.run(None, feed) for feed in feeds]

    ways = [(threads, batch) for threads in {1, default_threads()} for batch in batches]
    return {f"ONNX Runtime {way}": runner(*way) for way in ways}


def predict(network, rows):
    x, _ = networks.data_for(network, rows)
    return Race(
        partial(network.predict, x),
        onnx_runtime(network, x, {min(rows, 64), min(rows, 1024)}),
        rows,
    )


def iris_row():
    network = networks.mlp(4, 16, 16, classes=3)
    x, y = networks.data_for(network, 150)
    peer = MLPClassifier((16, 16)).partial_fit(x, y, classes=[0, 1, 2])
    return Race(
        partial(network.predict, x[:1]), {"scikit-learn": partial(peer.predict_proba, x[:1])}
    )


def races():
    return {
        "`lenet5`, per image of 10,000": lambda: predict(networks.lenet5(), 10_000),
        "`lenet5`, one image": lambda: predict(networks.lenet5(), 1),
        "Keras's MNIST convnet, per image of 2,000": lambda: predict(
            networks.keras_convnet(), 2000
        ),
        "Keras's MNIST convnet, one image": lambda: predict(networks.keras_convnet(), 1),
        "MLP 54-256-256-7, per row of 50,000": lambda: predict(
            networks.mlp(54, 256, 256, classes=7), 50_000
        ),
        "MLP 54-256-256-7, one row": lambda: predict(networks.mlp(54, 256, 256, classes=7), 1),
        "one Iris row": iris_row,
    }
