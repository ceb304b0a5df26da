"""Adds this release's model files, which every later release must open. It replaces none.

Run it from tests/ as `python -m workflow.kept.make`. All the data is made up.
"""

import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from workflow.samples import ENSEMBLE, FINISHED, bars, blobs, changed

import tepal


def table(rows, seed):
    """A column of every kind, with blanks."""
    random, frame = np.random.default_rng(seed), blobs(rows, seed=seed, features=2)
    frame.loc[::7, "x1"] = np.nan
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D")
    colours = random.choice(["red", "grün", "青", None], rows)
    return frame.assign(colour=colours, member=random.random(rows) < 0.5, joined=days.date)


def make(folder):
    folder.mkdir()
    training, new = table(80, 0), table(8, 1)
    new.loc[0, "colour"] = "unseen"
    pd.concat([new, training[:4]]).to_csv(folder / "table.csv", index=False)
    with tempfile.TemporaryDirectory() as scratch:
        training.to_csv(source := Path(scratch) / "training.csv", index=False)
        recipe = changed(ENSEMBLE, members=2, scaling="robust", bins=4)
        keep(tepal.train(source, "label", recipe=recipe, balance=True), folder, "table.csv")

    for number, (pixels, label) in enumerate(zip(*bars(4, seed=1), strict=True)):
        picture = Image.fromarray(pixels if number < 2 else 255 - pixels)
        (folder / "image" / label).mkdir(parents=True, exist_ok=True)
        picture.resize((12 + 9 * number,) * 2).save(folder / "image" / label / f"{number}.png")
    layers = [
        ("RandomTranslation", {"height_factor": 0.1, "width_factor": 0.1}),
        ("Conv2D", {"filters": 4, "kernel_size": 3}),
        ("MaxPooling2D", {}),
        ("BatchNormalization", {"momentum": 0.9}),
        ("ReLU", {}),
        ("Flatten", {}),
        ("Dense", {"units": "classes", "activation": "softmax"}),
    ]
    # A short training keeps the probabilities far enough from 0 and 1 to show a change.
    recipe = changed(
        FINISHED,
        epochs=3,
        optimizer="adam",
        layers=[{"class_name": n, "config": c} for n, c in layers],
    )
    keep(tepal.train(bars(60), recipe=recipe), folder, "image")


def keep(model, folder, inputs):
    with chdir(folder):
        model.save(f"{Path(inputs).stem}.tepal")
        model.predict(inputs, output=f"{Path(inputs).stem}-expected.csv")


if __name__ == "__main__":
    make(Path(__file__).parent / tepal.__version__)
