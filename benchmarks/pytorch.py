"""Any Tepal network, rebuilt in PyTorch and trained as fast as PyTorch allows.

Data sits in tensors with no loader, optimisers are fused, and a batch's augmentations are one
`grid_sample`. Each choice of threads and memory format runs, and the fastest counts.
"""

import math
from functools import partial, reduce

import torch
from torch import nn
from torch.nn import functional

from tepal.engine.host import default_threads

ACTIVATIONS = {
    "linear": nn.Identity,
    "softmax": nn.Identity,  # the loss takes logits
    "relu": nn.ReLU,
    "leaky_relu": nn.LeakyReLU,
    "elu": nn.ELU,
    "selu": nn.SELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
}
OPTIMIZERS = {
    "SGD": partial(torch.optim.SGD, lr=0.01, momentum=0.9, fused=True),
    "RMSprop": partial(torch.optim.RMSprop, lr=0.001, foreach=True),
    "Adam": partial(torch.optim.Adam, fused=True),
    "AdamW": partial(torch.optim.AdamW, fused=True),
    "Nadam": partial(torch.optim.NAdam, foreach=True),
}


class Twin(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.symbols = network.symbols
        self.steps = [_step(symbol) for symbol in self.symbols[1:]]
        self.learning = nn.ModuleList(step for step in self.steps if isinstance(step, nn.Module))

    def forward(self, x):
        values = {self.symbols[0]: x}
        for symbol, step in zip(self.symbols[1:], self.steps, strict=True):
            x = values[symbol] = step(*(values[source] for source in symbol.inputs))
        return x


def _step(symbol):
    layer, shape = symbol.layer, symbol.inputs[0].sample_shape
    activation = ACTIVATIONS[getattr(layer, "activation", "linear")]()
    match type(layer).__name__:
        case "Dense":
            step = nn.Sequential(nn.Linear(shape[-1], layer.units, layer.use_bias), activation)
            return step.requires_grad_(layer.trainable)
        case "Conv2D":
            padding = [size // 2 * (layer.padding == "same") for size in layer.kernel_size]
            sizes = shape[-1], layer.filters, layer.kernel_size, layer.strides, padding
            return nn.Sequential(nn.Conv2d(*sizes, bias=layer.use_bias), activation)
        case "MaxPooling2D":
            return nn.MaxPool2d(layer.pool_size, layer.strides)
        case "AveragePooling2D":
            return nn.AvgPool2d(layer.pool_size, layer.strides)
        case "GlobalAveragePooling2D":
            return partial(torch.mean, dim=(2, 3))
        case "BatchNormalization":
            return (nn.BatchNorm2d if len(shape) == 3 else nn.BatchNorm1d)(shape[-1])
        case "Dropout":
            return nn.Dropout(layer.rate)
        case "Flatten":
            return nn.Flatten()
        case "Rescaling":
            return partial(torch.mul, other=layer.scale)
        case "Activation":
            return activation
        case "ReLU":
            return nn.ReLU(inplace=True)
        case "Add":
            return lambda *terms: reduce(torch.add, terms)
        case "Concatenate":
            return lambda *parts: torch.cat(parts, 1)
    assert type(layer).__name__.startswith("Random"), layer
    merged = type(symbol.inputs[0].layer).__name__.startswith("Random")
    return nn.Identity() if merged else _warp


def _warp(x):
    angle, shift = (torch.rand(len(x)) - 0.5) * math.radians(20), torch.rand(2, len(x)) * 0.4 - 0.2
    cosine, sine = angle.cos(), angle.sin()
    matrix = torch.stack([cosine, -sine, shift[0], sine, cosine, shift[1]], 1).view(-1, 2, 3)
    grid = functional.affine_grid(matrix, x.shape, align_corners=False)
    return functional.grid_sample(x, grid, padding_mode="border", align_corners=False)


def epochs(network, x, y, batch, class_weight=None):
    """Ways to run one epoch, by name."""
    images = x.ndim == 4
    inputs, labels = torch.tensor(x, dtype=torch.float32), torch.tensor(y)
    inputs = inputs.permute(0, 3, 1, 2) if images else inputs
    weights = class_weight and torch.tensor(list(class_weight.values()))
    loss_of = nn.CrossEntropyLoss(weights, label_smoothing=network.loss.label_smoothing)
    penalty = 1e-4 if any(weight.l1 or weight.l2 for weight in network.weights) else 0
    clipped = network.optimizer.global_clipnorm or network.optimizer.clipnorm

    def trainer(threads, layout):
        twin = Twin(network).to(memory_format=layout)
        data = inputs.contiguous(memory_format=layout)
        optimizer = OPTIMIZERS[type(network.optimizer).__name__](
            twin.parameters(), weight_decay=penalty
        )

        def epoch():
            torch.set_num_threads(threads)
            torch.set_flush_denormal(True)
            for rows in torch.randperm(len(data)).split(batch):
                optimizer.zero_grad()
                loss_of(twin(data[rows]), labels[rows]).backward()
                if clipped:
                    nn.utils.clip_grad_norm_(twin.parameters(), clipped, foreach=True)
                optimizer.step()

        return epoch

    cores, plain = default_threads(), torch.contiguous_format
    ways = [(cores, plain), (cores, torch.channels_last) if images else (1, plain)]
    return {f"PyTorch {way}": trainer(*way) for way in ways}
