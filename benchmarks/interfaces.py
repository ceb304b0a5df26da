"""The command as a whole process, `tepal.train`, `Model` and `Classifier`."""

import compileall
import os
import subprocess
import sys
import tempfile
import warnings
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

import tepal
from benchmarks import networks, peers
from benchmarks.race import Race
from benchmarks.reading import write_table

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
MLP = """
holdout = 0.2
batch_size = 256
epochs = 3
layers = [
    { class_name = "Dense", config = { units = 64, activation = "relu" } },
    { class_name = "Dense", config = { units = 64, activation = "relu" } },
    { class_name = "Dense", config = { units = "classes", activation = "softmax" } },
]
"""

warnings.filterwarnings("ignore", category=ConvergenceWarning)


def python(*arguments, **variables):
    command, environment = [sys.executable, *arguments], os.environ | variables
    subprocess.run(command, cwd=FOLDER, env=environment, check=True, capture_output=True)


def command(line, **variables):
    return partial(python, "-m", "tepal", *line.split(), **variables)


def script(line, **variables):
    return partial(python, "-P", peers.__file__, *line.split(), **variables)


def numbers(rows, features):
    x, y = networks.data_for(networks.mlp(features, classes=3), rows)
    return pd.DataFrame(x).add_prefix("x"), y


@cache
def mixed():
    """100,000 rows, in mixed.csv too, and the two models of them, saved too."""
    write_table(FOLDER / "mixed.csv", 100_000)
    (FOLDER / "mlp.toml").write_text(MLP)
    table = peers.read_table(FOLDER / "mixed.csv")
    ours = tepal.train(table[:2000], "label", recipe=FOLDER / "mlp.toml", quiet=True)
    labels = table.pop("label")
    theirs = peers.pipeline(table, (64, 64), 256, 3).fit(table[:2000], labels[:2000])
    ours.save(FOLDER / "mixed.tepal")
    joblib.dump(theirs, FOLDER / "mixed.joblib")
    return table, ours, theirs


@cache
def drawings():
    """3,000 scribbles of 28×28, in the folder drawings too, and `lenet5`, saved and exported."""
    random, pixels, labels = np.random.default_rng(0), [], np.arange(3000) % 10
    shapes = random.integers(5, 23, (10, 8))
    for number, label in enumerate(labels):
        image = Image.new("L", (28, 28))
        ImageDraw.Draw(image).line((shapes[label] + random.integers(-2, 3, 8)).tolist(), 255, 2)
        (FOLDER / f"drawings/{label}").mkdir(parents=True, exist_ok=True)
        image.save(FOLDER / f"drawings/{label}/{number}.png")
        pixels.append(np.asarray(image)[..., None])
    model = tepal.train((np.array(pixels), labels), recipe="lenet5", epochs=1, quiet=True)
    model.save(FOLDER / "drawings.tepal")
    model.export(FOLDER / "drawings.onnx")
    return np.array(pixels), labels, model


def iris_command(first_run):
    backend = "TensorFlow" if first_run and find_spec("tensorflow") else "JAX"

    def train():
        fresh = {"TEPAL_CACHE": tempfile.mkdtemp(dir=FOLDER)} if first_run else {}
        command("train iris", **fresh)()

    return Race(train, {f"Keras on {backend}": script("tutorial", KERAS_BACKEND=backend.lower())})


def five_rows():
    x, y = load_iris(return_X_y=True, as_frame=True)
    x[:5].to_csv(FOLDER / "rows.csv", index=False)
    joblib.dump(peers.pipeline(x, (16, 16), 8, 100).fit(x, y), FOLDER / "rows.joblib")
    tepal.train((x, y), quiet=True).save(FOLDER / "rows.tepal")


def processes(prepare, ours, peer, theirs):
    prepare()
    return Race(command(ours), {f"a script on {peer}": script(theirs)})


def train_call(rows, features, epochs):
    """Tepal also reads the columns' kinds, validates, scores and fits a baseline."""
    x, y = numbers(rows, features)
    ours = partial(
        tepal.train, x.assign(label=y), "label", recipe="mlp-dropout", epochs=epochs, quiet=True
    )
    learned, peer = slice(rows * 4 // 5), peers.pipeline(x, (16, 16), 8, epochs)
    return Race(ours, {"scikit-learn": partial(peer.fit, x[learned], y[learned])})


def image_training(estimator):
    """Two epochs. `tepal.train` holds a fifth back, for the validation and score that it adds."""
    from benchmarks import pytorch

    x, y, _ = drawings()
    settings, learned = {"recipe": "lenet5", "epochs": 2}, len(x) if estimator else len(x) * 4 // 5
    epochs = pytorch.epochs(networks.lenet5(), x[:learned], y[:learned], 64)
    return Race(
        partial(tepal.Classifier(**settings).fit, x, y)
        if estimator
        else partial(tepal.train, (x, y), **settings, quiet=True),
        {name: lambda run=run: [run() for _ in range(2)] for name, run in epochs.items()},
    )


def table_answers(rows):
    table, ours, theirs = mixed()
    new = table[:rows]
    return Race(partial(ours.predict, new), {"scikit-learn": partial(theirs.predict, new)})


def image_answers(count):
    """The peer runs Tepal's own export, which leaves out the check of each image's style."""
    pixels, _, model = drawings()

    def peer(threads, batch):
        run, parts = peers.onnx_runtime(FOLDER / "drawings.onnx", threads), -(-count // batch)
        batches = np.array_split(pixels[:count], parts)
        return lambda: list(map(run, batches))

    ways = {(threads, min(count, batch)) for threads in (1, 0) for batch in (64, 1024)}
    return Race(
        partial(model.predict, pixels[:count]), {f"ONNX Runtime {w}": peer(*w) for w in ways}
    )


def classifier(rows, predicted=None):
    x, y = numbers(rows, 20)
    ours, peer = tepal.Classifier("mlp-dropout", epochs=5), peers.pipeline(x, (16, 16), 8, 5)
    if predicted is None:
        return Race(partial(ours.fit, x, y), {"scikit-learn": partial(peer.fit, x, y)})
    new, _ = numbers(predicted, 20)
    theirs = partial(peer.fit(x, y).predict_proba, new)
    return Race(partial(ours.fit(x, y).predict_proba, new), {"scikit-learn": theirs})


COMMANDS = {
    "`tepal train` on a CSV of 100,000 × 20, 3 epochs": (
        mixed,
        "train mixed.csv --recipe mlp.toml",
        *("scikit-learn", "train_table mixed.csv 3"),
    ),
    "`tepal train` on 3,000 PNG files, `lenet5`, 5 epochs": (
        drawings,
        "train drawings --recipe lenet5 --epochs 5",
        *("PyTorch", "train_images drawings 5"),
    ),
    "`tepal predict` on five rows": (
        five_rows,
        "predict rows.tepal rows.csv",
        *("scikit-learn", "predict_table rows.joblib rows.csv"),
    ),
    "`tepal predict` on a CSV of 100,000 × 20": (
        mixed,
        "predict mixed.tepal mixed.csv",
        *("scikit-learn", "predict_table mixed.joblib mixed.csv"),
    ),
    "`tepal predict` on one PNG file": (
        drawings,
        "predict drawings.tepal drawings/0/0.png",
        *("ONNX Runtime", "predict_images drawings.onnx drawings/0/0.png"),
    ),
    "`tepal predict` on 3,000 PNG files": (
        drawings,
        "predict drawings.tepal drawings",
        *("ONNX Runtime", "predict_images drawings.onnx drawings"),
    ),
}


def races():
    # As installing does for the peers. A checkout may never have been allowed to keep its bytecode.
    compileall.compile_dir(Path(tepal.__file__).parent, quiet=1)
    return {
        "`tepal train iris`, whole process, report included": partial(iris_command, False),
        "the same, first run ever, kernels compiling": partial(iris_command, True),
        **{f"{name}, whole process": partial(processes, *race) for name, race in COMMANDS.items()},
        "`tepal.train`, `mlp-dropout`, 150 × 4": partial(train_call, 150, 4, 100),
        "`tepal.train`, `mlp-dropout`, 2,000 × 1,000, 5 epochs": partial(train_call, 2000, 1000, 5),
        "`tepal.train`, `lenet5`, 3,000 images, 2 epochs": partial(image_training, False),
        "`Model.predict`, one row of 20 mixed columns": partial(table_answers, 1),
        "`Model.predict`, 100,000 such rows": partial(table_answers, 100_000),
        "`Model.predict`, `lenet5`, one image": partial(image_answers, 1),
        "`Model.predict`, `lenet5`, 3,000 images": partial(image_answers, 3000),
        "`Classifier.fit`, 5,000 × 20, 5 epochs": partial(classifier, 5000),
        "`Classifier.fit`, `lenet5`, 3,000 images, 2 epochs": partial(image_training, True),
        "`Classifier.predict_proba`, one row": partial(classifier, 500, 1),
        "`Classifier.predict_proba`, 200,000 rows": partial(classifier, 500, 200_000),
    }
