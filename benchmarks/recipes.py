"""The whole `tepal.train` call with `auto` and `quick`, beside what each is meant to replace.

These take minutes, so each side runs once after a short warm-up: `python -m benchmarks.recipes`.
"""

import argparse
import os
import runpy
import time
from importlib.util import find_spec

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
    os.environ.setdefault("KERAS_BACKEND", "tensorflow" if find_spec("tensorflow") else "jax")
    x, y, ours = on_mnist("auto")
    peer = networks.lenet5().to_keras()
    peer.fit(x[:672], y[:672], 64, verbose=0)
    theirs = KERAS_EPOCHS * seconds(lambda: peer.fit(x, y, 64, verbose=0))
    show("`auto` on MNIST", ours, f"Keras `lenet5` on {os.environ['KERAS_BACKEND']}", theirs)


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
        "work", nargs="*", default=["quick", "auto", *tables], help="quick, auto or a table's name"
    )
    print("| recipes | Tepal | peer | ratio |\n|---|---|---|---|")
    for name in parser.parse_args().work:
        {"quick": quick, "auto": auto}.get(name, lambda name=name: table(name))()


if __name__ == "__main__":
    main()
