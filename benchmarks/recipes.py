"""The whole `tepal.train` call with `auto` and `quick`, beside what each is meant to replace.

These take minutes, so each side runs once after a short warm-up: `python -m benchmarks.recipes`.
The tables need the extra `realmlp`, which holds PyTorch back, so give it its own environment.
"""

import argparse
import runpy
import time
from functools import partial

import pandas as pd

import tepal
from benchmarks import networks, pytorch
from benchmarks.accuracy import SHARED
from benchmarks.race import duration

KERAS_EPOCHS = 20


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def show(name, ours, peer, theirs):
    print(
        f"| {name} | {duration(ours)} | {peer}, {duration(theirs)} | {theirs / ours:.1f}× |",
        flush=True,
    )


def on_mnist(recipe):
    (x, y), _ = tepal.datasets.load("mnist")
    tepal.train((x[:6000], y[:6000]), recipe=recipe, epochs=2, quiet=True)
    return (
        x.reshape(-1, 28, 28, 1),
        y.astype("int64"),
        seconds(lambda: tepal.train("mnist", recipe=recipe, quiet=True)),
    )


def quick():
    x, y, ours = on_mnist("quick")
    for warm_up in pytorch.epochs(networks.lenet5(), x[:640], y[:640], 64).values():
        warm_up()
    theirs = min(map(seconds, pytorch.epochs(networks.lenet5(), x, y, 64).values()))
    show("`quick` on MNIST", ours, "one PyTorch `lenet5` epoch", theirs)


def auto():
    """Keras's time is that of one warm epoch, times the tutorial's number of epochs."""
    import tensorflow

    x, y, ours = on_mnist("auto")
    network = networks.lenet5()
    plain = [layer for layer in network.layers if "random" not in layer.name]
    with_layers, without = network.to_keras(), networks.compiled(network.input, *plain).to_keras()
    shifts = {"width_shift_range": 0.1, "height_shift_range": 0.1}
    generator = tensorflow.keras.preprocessing.image.ImageDataGenerator(rotation_range=10, **shifts)

    def as_in_the_tutorial(rows):
        batches, held_out = generator.flow(x[:rows], y[:rows], 64), (x[: rows // 6], y[: rows // 6])
        without.fit(batches, validation_data=held_out, verbose=0)

    peers = {
        "the `lenet5` tutorial on Keras": as_in_the_tutorial,
        "the same with augmentation layers": lambda rows: with_layers.fit(
            x[:rows], y[:rows], 64, verbose=0
        ),
    }
    for name, epoch in peers.items():
        epoch(672)
        show("`auto` on MNIST", ours, name, KERAS_EPOCHS * seconds(partial(epoch, len(x))))


def table(name):
    """On the first split's training rows. Tepal's time includes its own score."""
    from pytabkit import RealMLP_TD_Classifier

    splits = runpy.run_path(str(SHARED / "table_splits.py"))["splits"]
    rows, _ = next(splits(pd.read_csv(SHARED / "data" / "tables" / f"{name}.csv")))
    x, y = rows.drop(columns="label"), rows["label"]
    x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
    x = x.fillna(x.median(numeric_only=True))
    tepal.train(rows, "label", epochs=1, quiet=True)
    RealMLP_TD_Classifier(device="cpu", n_epochs=1).fit(x, y)
    ours = seconds(lambda: tepal.train(rows, "label", quiet=True))
    theirs = seconds(lambda: RealMLP_TD_Classifier(device="cpu").fit(x, y))
    show(f"`auto` on {name}", ours, "RealMLP-TD", theirs)


def main():
    tables = sorted(path.stem for path in (SHARED / "data" / "tables").glob("*.csv"))
    parser = argparse.ArgumentParser("python -m benchmarks.recipes", description=__doc__)
    parser.add_argument(
        "work", nargs="*", default=["quick", "auto"], help="quick, auto, tables or a table's name"
    )
    print("| recipes | Tepal | peer | ratio |\n|---|---|---|---|")
    for work in parser.parse_args().work:
        for name in tables if work == "tables" else [work]:
            {"quick": quick, "auto": auto}.get(name, partial(table, name))()


if __name__ == "__main__":
    main()
