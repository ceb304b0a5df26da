"""Training through `nn`."""

import warnings
from functools import partial

from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

import tepal
from benchmarks import networks, pytorch
from benchmarks.race import Race

warnings.filterwarnings("ignore", category=ConvergenceWarning)


def scikit_learn(x, y, hidden, batch, epochs):
    settings = {"batch_size": batch, "max_iter": epochs, "n_iter_no_change": epochs, "alpha": 0}
    return {"scikit-learn": lambda: MLPClassifier(hidden, **settings).fit(x, y)}


def epoch(network, rows, batch, **options):
    """One call of `fit` against one PyTorch epoch. Both reuse what their warm-up built."""
    x, y = networks.data_for(network, rows)
    ours = partial(network.fit, x, y, batch, verbose=0, **options)
    return Race(ours, pytorch.epochs(network, x, y, batch, options.get("class_weight")))


def mlp_epoch(features, hidden, rows, batch):
    network = networks.mlp(features, *hidden, classes=7)
    race = epoch(network, rows, batch)
    race.peers |= scikit_learn(*networks.data_for(network, rows), hidden, batch, epochs=1)
    return race


def one_batch(network, batch):
    x, y = networks.data_for(network, batch)
    return Race(partial(network.train_on_batch, x, y), pytorch.epochs(network, x, y, batch))


def iris():
    """Tepal also validates after every epoch, and applies dropout; its peer does neither."""
    (x, y), held_out = tepal.datasets.load("iris")

    def fit():
        network = networks.mlp(4, 16, 16, classes=3, dropout=0.3)
        network.fit(x, y, 8, 100, verbose=0, validation_data=held_out)

    return Race(fit, scikit_learn(x, y, (16, 16), batch=8, epochs=100))


def races():
    return {
        "`lenet5` epoch with augmentation, 60,000 images": lambda: epoch(
            networks.lenet5(), 60_000, 64
        ),
        "`mlp-dropout` fit on Iris, building included": iris,
        "MLP 16-64-64-7, batch 32, 20,000 rows": partial(mlp_epoch, 16, (64, 64), 20_000, 32),
        "MLP 54-256-256-256-7, batch 256, 100,000 rows": partial(
            mlp_epoch, 54, (256, 256, 256), 100_000, 256
        ),
        "CNN of 16, 32 and 48 channels, batch 128, 12,800 images": lambda: epoch(
            networks.wider_cnn(), 12_800, 128
        ),
        "Keras's MNIST convnet, batch 128, 6,400 images": lambda: epoch(
            networks.keras_convnet(), 6_400, 128
        ),
        "`train_on_batch`, MLP 16-64-64-7, batch 32": lambda: one_batch(
            networks.mlp(16, 64, 64, classes=7), 32
        ),
    }
