"""Adds one network to files.zip, with what an old release of Keras predicts from it.

Run it under that release: python make.py keras-2.0.0 nested .h5
A release named tensorflow-... uses tf.keras.
"""

import sys
import zipfile
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

release, kind, suffix = sys.argv[1:]
if release.startswith("tensorflow"):
    import tensorflow as tf

    keras = tf.keras
else:
    import keras
on, Sequential, Model = keras.layers, keras.models.Sequential, keras.models.Model


def plain():
    return Sequential([on.Dense(4, input_dim=4), on.Dense(3, activation="softmax")]), "adam"


def convolved():
    penalty = keras.regularizers.l2(0.01)
    first = on.Conv2D(3, (3, 2), input_shape=(6, 5, 2), kernel_regularizer=penalty)
    middle = [on.LeakyReLU(0.1), on.MaxPooling2D(), on.Flatten()]
    last = on.Dense(3, activation="softmax", kernel_initializer="uniform")
    return Sequential([first, *middle, last]), keras.optimizers.SGD(0.1, momentum=0.9, decay=0.5)


def stack():
    return Sequential([on.Dense(4, input_shape=(4,)), on.BatchNormalization(), on.Dense(4)])


def nested():
    start, inner_start, shared = on.Input((4,)), on.Input((4,)), on.Dense(4, name="z")
    inner = Model(inner_start, on.Dense(4, activation="tanh")(inner_start))
    left, right = shared(stack()(start)), on.Dense(4, name="a")(inner(inner(start)))
    joined = on.concatenate([on.add([left, right]), shared(left)])
    return Model(start, on.Dense(3, activation="softmax")(joined)), "nadam"


def frozen():
    base = stack()
    base.trainable = False
    return Sequential([base, on.Dense(3, activation="softmax")]), "rmsprop"


def augmented():
    start = on.Input((4, 4, 1))
    dropped = on.Dropout(0.5)(on.Flatten()(on.RandomFlip()(start)))
    return Model(start, on.Dense(3, activation="softmax")(dropped)), "adam"


def deferred():
    moves = Sequential([on.RandomFlip(), on.RandomRotation(0.1), on.RandomZoom(0.1)])
    middle = [on.Rescaling(0.5), on.Conv2D(2, 3), on.ReLU(6.0), on.GlobalAveragePooling2D()]
    model = Sequential([moves, *middle, on.Dense(3, activation=tf.nn.softmax)])
    model.build((None, 6, 6, 1))
    return model, keras.optimizers.Adam(keras.optimizers.schedules.ExponentialDecay(0.01, 10, 0.5))


model, optimizer = globals()[kind]()
model.compile(optimizer, "categorical_crossentropy", metrics=["accuracy"])
rng = np.random.default_rng(0) if hasattr(np.random, "default_rng") else np.random.RandomState(0)
x = rng.normal(size=(6, *model.input_shape[1:])).astype("float32")
y = np.eye(3, dtype="float32")[np.arange(6) % 3]
for _ in range(3):
    model.train_on_batch(x, y)
saved = Path(mkdtemp(), release + "-" + kind + suffix)
model.save(str(saved))
before = model.predict(x)
model.train_on_batch(x, y)
np.savez(str(saved) + ".npz", x=x, y=y, before=before, after=model.predict(x))
with zipfile.ZipFile(Path(__file__).with_name("files.zip"), "a", zipfile.ZIP_DEFLATED) as archive:
    for path in saved.parent.iterdir():
        archive.write(path, path.name)
