"""Each feature of `nn` in a small network, so that one which left the compiled loop would show."""

from functools import partial

from benchmarks.networks import compiled
from benchmarks.training import epoch
from tepal import nn
from tepal.nn import layers, optimizers

BATCH = 32


def on_table(*middle, optimizer="adam", smoothing=0.0, **options):
    stack = nn.Input((20,)), layers.Dense(48), *middle, layers.Dense(4, "softmax")
    network = compiled(*stack)
    network.compile(optimizer, nn.losses.SparseCategoricalCrossentropy(label_smoothing=smoothing))
    return epoch(network, 4000, BATCH, **options)


def on_images(*middle):
    ending = layers.Flatten(), layers.Dense(4, "softmax")
    return epoch(
        compiled(nn.Input((16, 16, 3)), layers.Rescaling(1 / 255), *middle, *ending), 2000, BATCH
    )


def branched(merge):
    start = nn.Input((20,))
    joined = merge([layers.Dense(32, "relu")(start), layers.Dense(32, "tanh")(start)])
    network = nn.Model(start, layers.Dense(4, "softmax")(joined))
    network.compile("adam", "sparse_categorical_crossentropy")
    return epoch(network, 4000, BATCH)


def convolution():
    return layers.Conv2D(8, 3, activation="relu")


def races():
    cosine = optimizers.schedules.CosineDecay(0.01, 1000)
    trained = {
        **{name: optimizers.get(name) for name in ("RMSprop", "AdamW", "Nadam")},
        "SGD with momentum": optimizers.SGD(momentum=0.9),
        "clipping by norm": optimizers.Adam(global_clipnorm=1.0),
        "cosine schedule": optimizers.Adam(cosine),
    }
    in_table = {
        **{
            name: layers.Activation(name)
            for name in ("leaky_relu", "elu", "selu", "gelu", "silu", "tanh", "sigmoid")
        },
        "batch normalisation of a table": layers.BatchNormalization(),
        "L1 and L2": layers.Dense(48, kernel_regularizer=nn.regularizers.L1L2(1e-4, 1e-4)),
        "a frozen layer": layers.Dense(48, trainable=False),
    }
    in_images = {
        "strided `same` convolution": [layers.Conv2D(12, 3, 2, "same"), layers.ReLU()],
        "non-square convolution": [convolution(), layers.Conv2D(8, (1, 5), use_bias=False)],
        "average pooling": [convolution(), layers.AveragePooling2D()],
        "global average pooling": [convolution(), layers.GlobalAveragePooling2D()],
        "batch normalisation of images": [convolution(), layers.BatchNormalization()],
        "zoom and flip": [layers.RandomZoom(0.1), layers.RandomFlip(), convolution()],
    }
    return {
        **{name: partial(on_table, layer) for name, layer in in_table.items()},
        **{name: partial(on_table, optimizer=optimizer) for name, optimizer in trained.items()},
        "label smoothing": partial(on_table, smoothing=0.1),
        "class weights": partial(on_table, class_weight={0: 1.0, 1: 2.0, 2: 0.5, 3: 1.0}),
        "Add": partial(branched, layers.add),
        "Concatenate": partial(branched, layers.concatenate),
        **{name: partial(on_images, *stack) for name, stack in in_images.items()},
    }
