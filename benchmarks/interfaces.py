"""The command as a whole process, `tepal.train` and `Classifier`."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import joblib
import pandas as pd
from sklearn.datasets import load_iris
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tepal
from benchmarks import networks
from benchmarks.race import Race

SCRATCH = tempfile.TemporaryDirectory()
TUTORIAL = """
import keras
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
x, y = load_iris(return_X_y=True)
x, x_test, y, y_test = train_test_split(StandardScaler().fit_transform(x), y, test_size=0.2)
model = keras.Sequential([
    keras.Input((4,)), keras.layers.Dense(16, "relu"), keras.layers.Dense(16, "relu"),
    keras.layers.Dropout(0.3), keras.layers.Dense(3, "softmax")])
model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(x, y, 8, 100, verbose=0, validation_data=(x_test, y_test))
model.save("tutorial.keras")
"""
PIPELINE_SCRIPT = """
import joblib, pandas
print(joblib.load("iris.joblib").predict_proba(pandas.read_csv("rows.csv")))
"""


def python(*arguments, **variables):
    command, environment = [sys.executable, *arguments], os.environ | variables
    subprocess.run(command, cwd=SCRATCH.name, env=environment, check=True, capture_output=True)


def train_iris(**variables):
    python("-m", "tepal", "train", "iris", **variables)


def tutorial(backend):
    return {f"Keras on {backend}": partial(python, "-c", TUTORIAL, KERAS_BACKEND=backend.lower())}


def first_run():
    backend = "TensorFlow" if find_spec("tensorflow") else "JAX"
    return Race(
        lambda: train_iris(TEPAL_CACHE=tempfile.mkdtemp(dir=SCRATCH.name)), tutorial(backend)
    )


def pipeline(hidden, batch, epochs):
    settings = {"batch_size": batch, "max_iter": epochs, "n_iter_no_change": epochs}
    return make_pipeline(StandardScaler(), MLPClassifier(hidden, **settings))


def predict_command():
    folder, (x, y) = Path(SCRATCH.name), load_iris(return_X_y=True, as_frame=True)
    x[:5].to_csv(folder / "rows.csv", index=False)
    joblib.dump(pipeline((16, 16), 8, 100).fit(x, y), folder / "iris.joblib")
    tepal.train(x.assign(label=y), "label", quiet=True).save(folder / "rows.tepal")
    ours = partial(python, "-m", "tepal", "predict", "rows.tepal", "rows.csv")
    return Race(ours, {"a scikit-learn script": partial(python, "-c", PIPELINE_SCRIPT)})


def table(rows, features):
    x, y = networks.data_for(networks.mlp(features, classes=3), rows)
    return pd.DataFrame(x).add_prefix("x"), y


def train_call(rows, features, epochs):
    """Tepal also reads the columns' kinds, validates, scores and fits a baseline."""
    x, y = table(rows, features)
    ours = partial(
        tepal.train, x.assign(label=y), "label", recipe="mlp-dropout", epochs=epochs, quiet=True
    )
    learned = slice(rows * 4 // 5)
    return Race(
        ours, {"scikit-learn": partial(pipeline((16, 16), 8, epochs).fit, x[learned], y[learned])}
    )


def classifier(rows, predicted=None):
    x, y = table(rows, 20)
    ours, peer = tepal.Classifier(recipe="mlp-dropout", epochs=5), pipeline((16, 16), 8, 5)
    if predicted is None:
        return Race(partial(ours.fit, x, y), {"scikit-learn": partial(peer.fit, x, y)})
    new, _ = table(predicted, 20)
    theirs = partial(peer.fit(x, y).predict_proba, new)
    return Race(partial(ours.fit(x, y).predict_proba, new), {"scikit-learn": theirs})


def races():
    return {
        "`tepal train iris`, whole process, report included": lambda: Race(
            train_iris, tutorial("JAX")
        ),
        "the same, first run ever, kernels compiling": first_run,
        "`tepal predict` on five rows, whole process": predict_command,
        "`tepal.train`, `mlp-dropout`, 150 × 4": partial(train_call, 150, 4, 100),
        "`tepal.train`, `mlp-dropout`, 2,000 × 1,000, 5 epochs": partial(train_call, 2000, 1000, 5),
        "`Classifier.fit`, 5,000 × 20, 5 epochs": partial(classifier, 5000),
        "`Classifier.predict_proba`, one row": partial(classifier, 500, 1),
        "`Classifier.predict_proba`, 200,000 rows": partial(classifier, 500, 200_000),
    }
