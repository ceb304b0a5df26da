"""Finding the eights among the digits, where accuracy says little and F1 says more."""

import numpy as np

from tepal import datasets, nn


def f1(y_true, y_pred):
    """Is given NumPy arrays for the whole epoch, so this is no mean of batches' scores."""
    called, actual = y_pred[:, 0] > 0.5, y_true == 1
    return 2 * np.sum(called & actual) / (called.sum() + actual.sum())


nn.utils.set_random_seed(0)
(x_train, y_train), (x_test, y_test) = datasets.load("digits")

network = nn.Sequential(
    [
        nn.Input((8, 8)),
        nn.layers.Rescaling(1 / 255),
        nn.layers.Flatten(),
        nn.layers.Dense(32, activation="relu"),
        nn.layers.Dense(1, activation="sigmoid"),
    ]
)
network.compile(nn.optimizers.Adam(0.01), "binary_crossentropy", metrics=["accuracy", f1])
history = network.fit(x_train, y_train == 8, epochs=30, class_weight={0: 1, 1: 3})
print(f"Training F1 went from {history.history['f1'][0]:.2f} to {history.history['f1'][-1]:.2f}.")

scores = network.evaluate(x_test, y_test == 8, verbose=0, return_dict=True)
print(f"Test F1: {scores['f1']:.2f}")
print(f"Test accuracy: {scores['accuracy']:.1%}")
