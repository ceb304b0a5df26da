"""Tepal against itself: threads, trainings at once, and ten times the rows."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks import networks
from benchmarks.race import Race
from tepal.engine.host import default_threads


def fit(network, rows, batch):
    return partial(network.fit, *networks.data_for(network, rows), batch, verbose=0)


def lenet5():
    return fit(networks.lenet5(), 60_000, 64)


def all_cores():
    return Race(lenet5(), {"one thread": partial(lenet5(), threads=1)})


def too_many_threads():
    return Race(partial(lenet5(), threads=4 * default_threads()), {"one per core": lenet5()})


def two_at_once():
    fits = lenet5(), lenet5()

    def together():
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda run: run(), fits))

    return Race(together, {"in turn": lambda: [run() for run in fits]})


def ten_times_the_rows():
    small, large = (
        fit(networks.mlp(54, 64, classes=7), rows, 128) for rows in (100_000, 1_000_000)
    )
    return Race(large, {"ten epochs of a tenth": partial(small, epochs=10)})


def races():
    return {
        "`lenet5` on all cores": all_cores,
        "`lenet5` on four threads per core": too_many_threads,
        "two `lenet5` trainings at once": two_at_once,
        "an epoch of 1,000,000 rows": ten_times_the_rows,
    }
