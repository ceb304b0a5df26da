"""What people run instead of Tepal's commands, as scripts: `python peers.py NAME ARGUMENT...`.

Each imports only what it needs, since its whole process is timed.
"""

import sys
from pathlib import Path


def pipeline(x, hidden, batch, epochs):
    """A scaler, one-hot categories if `x` has any, and an MLP that runs all its epochs."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    encoder = StandardScaler()
    if texts := list(x.select_dtypes(exclude="number")):
        categories = OneHotEncoder(sparse_output=False, dtype="float32"), texts
        numbers = make_pipeline(SimpleImputer(), encoder)
        encoder = make_column_transformer(categories, remainder=numbers)
    settings = {"batch_size": batch, "max_iter": epochs, "n_iter_no_change": epochs}
    return make_pipeline(encoder, MLPClassifier(hidden, **settings))


def onnx_runtime(path, threads):
    from onnxruntime import InferenceSession, SessionOptions

    options = SessionOptions()
    options.intra_op_num_threads = threads
    session = InferenceSession(path, options)
    return lambda pixels: session.run(None, {"pixels": pixels})


def pixels_of(files):
    import numpy as np
    from PIL import Image

    return np.stack([np.asarray(Image.open(file).convert("L")) for file in files])[..., None]


def tutorial():
    import keras
    from keras.layers import Dense, Dropout
    from sklearn.datasets import load_iris
    from sklearn.model_selection import train_test_split
    from sklearn.preprocessing import StandardScaler

    x, y = load_iris(return_X_y=True)
    x, x_test, y, y_test = train_test_split(StandardScaler().fit_transform(x), y, test_size=0.2)
    layers = [Dense(16, "relu"), Dense(16, "relu"), Dropout(0.3), Dense(3, "softmax")]
    model = keras.Sequential([keras.Input((4,)), *layers])
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(x, y, 8, 100, verbose=0, validation_data=(x_test, y_test))
    model.save("tutorial.keras")


def read_table(path):
    import pandas as pd

    large = Path(path).stat().st_size > 2**20
    table = pd.read_csv(path, engine="pyarrow" if large else "c")
    return table.astype(dict.fromkeys(table.select_dtypes("number"), "float32")) if large else table


def train_table(path, epochs):
    import joblib
    from sklearn.model_selection import train_test_split

    x = read_table(path)
    y = x.pop("label")
    x, x_test, y, y_test = train_test_split(x, y, test_size=0.2)
    model = pipeline(x, (64, 64), 256, int(epochs)).fit(x, y)
    print(model.score(x_test, y_test))
    joblib.dump(model, "table.joblib")


def predict_table(model, path):
    import joblib
    import pyarrow
    from pyarrow import csv

    model = joblib.load(model)
    shares = model.predict_proba(read_table(path)[model.feature_names_in_])
    columns = {f"p_{name}": column for name, column in zip(model.classes_, shares.T, strict=True)}
    chosen = {"prediction": model.classes_[shares.argmax(1)], "confidence": shares.max(1)}
    csv.write_csv(pyarrow.table(chosen | columns), sys.stdout.buffer)


def train_images(folder, epochs):
    """LeNet-5, spared the augmentation that Tepal's recipe has."""
    import torch
    from torch import nn

    files = sorted(Path(folder).glob("*/*"))
    x = torch.tensor(pixels_of(files)).permute(0, 3, 1, 2) / 255
    y = torch.tensor([int(file.parent.name) for file in files])
    network = nn.Sequential(
        *(nn.Conv2d(1, 6, 5), nn.ReLU(), nn.MaxPool2d(2), nn.BatchNorm2d(6)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(256, 120), nn.ReLU(), nn.Dropout(0.5), nn.Linear(120, 84), nn.ReLU()),
        nn.Linear(84, 10),
    ).to(memory_format=torch.channels_last)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    learned, held = torch.randperm(len(x)).split(len(x) * 4 // 5)
    for _ in range(int(epochs)):
        for rows in learned[torch.randperm(len(learned))].split(64):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(x[rows]), y[rows]).backward()
            optimizer.step()
    print((network.eval()(x[held]).argmax(1) == y[held]).float().mean())
    torch.save(network.state_dict(), "images.pt")


def predict_images(model, path):
    files = sorted(Path(path).glob("*/*")) or [path]
    labels, shares = onnx_runtime(model, 0)(pixels_of(files))
    for file, label, row in zip(files, labels, shares.tolist(), strict=True):
        print(file, label, *row, sep=",")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
