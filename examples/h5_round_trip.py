"""Save a network as a Keras file, open it again, and go on training."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tepal import datasets, nn
from tepal.nn.layers import Dense
from tepal.nn.models import Sequential, load_model

nn.utils.set_random_seed(0)
(x_train, y_train), (x_test, y_test) = datasets.load("iris")

network = Sequential([nn.Input((4,)), Dense(16, activation="relu"), Dense(3, activation="softmax")])
network.compile(nn.optimizers.Adam(0.01), "sparse_categorical_crossentropy", metrics=["accuracy"])
network.fit(x_train, y_train, epochs=30, verbose=0)

with TemporaryDirectory() as folder:
    path = Path(folder, "iris.h5")
    network.save(path)  # keras.saving.load_model opens this file too
    restored = load_model(path)

print("Same predictions:", np.array_equal(restored.predict(x_test), network.predict(x_test)))
restored.fit(x_train, y_train, epochs=30, verbose=0)
print(f"Test accuracy: {restored.evaluate(x_test, y_test, verbose=0)[1]:.1%}")
