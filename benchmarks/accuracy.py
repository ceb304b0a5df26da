"""Scores the `auto` and `quick` recipes on public data, as means over training seeds."""

import argparse
import csv
import runpy
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import geometric_mean, mean

import pandas as pd

import tepal
from tepal.errors import TepalError

SHARED = Path(__file__).resolve().parents[2] / "shared"
FLOOR = 0.01  # added to each error, so that a nearly solved table does not rule the mean


def main():
    groups = {
        "tables": partial(tables, "auto"),
        "tables-quick": partial(tables, "quick"),
        "mnist": partial(images, "mnist", "auto"),
        "mnist-quick": partial(images, "mnist", "quick"),
        "fashion-mnist": partial(images, "fashion-mnist", "auto"),
    }
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("groups", nargs="*", default=groups, help=f"of: {', '.join(groups)}")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2], metavar="N")
    options = parser.parse_args()
    if unknown := set(options.groups) - groups.keys():
        parser.error(f"no such group: {', '.join(sorted(unknown))}")
    for group in options.groups:
        print(f"\n## {group}, seeds {', '.join(map(str, options.seeds))}\n")
        groups[group](options.seeds)


def tables(recipe, seeds):
    """A table's error is the mean over its splits, and its time is their sum."""
    folder, rule, scores = (
        SHARED / name for name in ("data/tables", "table_splits.py", "peer_scores.tsv")
    )
    if missing := [path for path in (folder, rule, scores) if not path.exists()]:
        print(f"Skipped: there is no {missing[0]}.")
        return
    splits, peers = runpy.run_path(str(rule))["splits"], read_peers(scores)
    tepal.train("iris", recipe=recipe, quiet=True)  # The first training loads the kernels.

    print_row("table", "Tepal's error", "seconds", *peers)
    print_row(*["---"] * (3 + len(peers)))
    errors, seconds = [], []  # [table][seed]
    for path in sorted(folder.glob("*.csv")):
        parts = list(splits(pd.read_csv(path)))
        runs = [[table_run(*part, recipe, seed) for part in parts] for seed in seeds]
        errors.append([mean(error for error, _ in run) for run in runs])
        seconds.append(mean(sum(spent for _, spent in run) for run in runs))
        theirs = (f"{results[path.stem][0]:.4f}" for results in peers.values())
        print_row(path.stem, f"{mean(errors[-1]):.4f}", f"{seconds[-1]:.2f}", *theirs)

    by_seed = [overall(each) for each in zip(*errors, strict=True)]
    theirs = (f"{overall(error for error, _ in each.values()):.4f}" for each in peers.values())
    print_row("overall", f"{mean(by_seed):.4f}", f"{sum(seconds):.2f}", *theirs)
    print(f"\nBy seed: {', '.join(f'{error:.4f}' for error in by_seed)}.")
    spent = (f"{peer} {sum(s for _, s in each.values()):.0f} s" for peer, each in peers.items())
    print(f"The peers' recorded fit times, on the machine that scored them: {', '.join(spent)}.")


def table_run(train, test, recipe, seed):
    """The error on `test`, and the seconds that training took, its own score included."""
    model, seconds = timed_train(train, target="label", recipe=recipe, seed=seed)
    # Unlike `evaluate`, this counts rows that repeat a training row, as the peers' scores do.
    predicted = model.predict(test.drop(columns="label"))
    return float((predicted != test["label"].to_numpy()).mean()), seconds


def images(name, recipe, seeds):
    try:
        (pixels, labels), _ = tepal.datasets.load(name)
    except TepalError as error:
        print(f"Skipped: {error}")
        return
    tepal.train((pixels[:500], labels[:500]), recipe=recipe, epochs=2, quiet=True)

    print_row("seed", "test accuracy", "seconds")
    print_row(*["---"] * 3)
    accuracies, seconds = [], []
    for seed in seeds:
        model, spent = timed_train(name, recipe=recipe, seed=seed)
        accuracies.append(model.score.accuracy)
        seconds.append(spent)
        print_row(seed, f"{accuracies[-1]:.2%}", f"{spent:.2f}")
    print_row("mean", f"{mean(accuracies):.2%}", f"{mean(seconds):.2f}")


def timed_train(data, **options):
    start = time.perf_counter()
    model = tepal.train(data, quiet=True, **options)
    return model, time.perf_counter() - start


def overall(errors):
    return geometric_mean(error + FLOOR for error in errors) - FLOOR


def read_peers(path):
    """For each peer and table, the error and the seconds."""
    peers = defaultdict(dict)
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            peers[row["peer"]][row["table"]] = float(row["error"]), float(row["fit_seconds"])
    return peers


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
