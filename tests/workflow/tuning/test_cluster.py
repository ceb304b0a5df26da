"""A real Dask scheduler and two worker processes, started here on loopback."""

import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import distributed
import pytest
from PIL import Image
from workflow.samples import ENSEMBLE, SINGLE, bars, blobs, weights

import tepal

pytestmark = pytest.mark.slow

OPTIONS = {"recipe": ENSEMBLE, "trials": 8, "folds": 2, "quiet": True}


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        self.scheduler = self.start("scheduler", "--port", "0")
        self.client = distributed.Client(
            scheduler_file=str(folder / "scheduler.json"), timeout=120, set_as_default=False
        )
        stack.callback(self.client.close, timeout=2)
        self.address = self.client.scheduler.address
        self.workers = {}
        self.add_workers("a", "b")

    def start(self, *words):
        quiet = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *words, *quiet.split()]
        process = subprocess.Popen([*command, "--scheduler-file=scheduler.json"], cwd=self.folder)
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process

    def add_workers(self, *names):
        for name in names:
            options = f"--name {name} --nthreads 1 --no-nanny --local-directory ."
            self.workers[name] = self.start("worker", *options.split())
        self.client.wait_for_workers(len(self.workers), timeout=120)

    def kill_busy_worker(self, search):
        """Kill a worker while it is judging a fold."""
        while not search.done():
            names = self.client.scheduler_info()["workers"]
            for address, tasks in self.client.processing().items():
                if address in names and any("judge" in task for task in tasks):
                    return self.workers.pop(names[address]["name"]).kill()
            time.sleep(0.005)
        raise AssertionError(f"the search ended first: {search.result()}")

    def tasks_run(self):
        def count(dask_scheduler):
            return [entry[0] for entry in dask_scheduler.transition_log if entry[2] == "memory"]

        return self.client.run_on_scheduler(count)


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)


@pytest.fixture(scope="module")
def local():
    return tepal.tune(blobs(gap=2), **OPTIONS)


def in_background(cluster, **options):
    pool = ThreadPoolExecutor(1)
    cluster.stack.callback(pool.shutdown, wait=False)
    return pool.submit(tepal.tune, blobs(gap=2), scheduler=cluster.address, **OPTIONS | options)


def test_a_cluster_gives_the_local_scores_and_is_sent_the_data_once(cluster, local):
    model = tepal.tune(blobs(gap=2), scheduler=cluster.address, **OPTIONS)
    assert model.study.trials == local.study.trials
    assert weights(model) == weights(local)
    judged = ["judge" in task for task in cluster.tasks_run()]
    assert (judged.count(True), judged.count(False)) == (8 * 2, 1)


def test_images_need_no_files_on_the_workers(cluster, tmp_path, monkeypatch):
    (tmp_path / "client").mkdir()
    monkeypatch.chdir(tmp_path / "client")
    for number, (pixels, label) in enumerate(zip(*bars(40, side=16), strict=True)):
        (folder := tmp_path / "client" / "bars" / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{number}.png")
    options = OPTIONS | {"recipe": SINGLE, "trials": 2, "image_size": 8}
    remote = tepal.tune("bars", scheduler=cluster.address, **options)
    assert remote.study.trials == tepal.tune("bars", **options).study.trials


def test_losing_a_worker_loses_no_result(cluster, local):
    search = in_background(cluster)
    cluster.kill_busy_worker(search)
    assert search.result(120).study.trials == local.study.trials


def test_workers_that_join_after_all_were_lost_still_get_the_data(cluster, local):
    search = in_background(cluster)
    cluster.kill_busy_worker(search)
    cluster.workers.popitem()[1].kill()
    cluster.add_workers("c")
    assert search.result(120).study.trials == local.study.trials


def test_a_fold_that_the_scheduler_gives_up_on_is_an_error(cluster):
    cluster.client.run_on_scheduler(
        lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0)
    )
    search = in_background(cluster, epochs=100_000)
    cluster.kill_busy_worker(search)
    with pytest.raises(tepal.TepalError, match="Dask cluster"):
        search.result(120)


def test_time_ends_a_search_on_a_cluster(cluster, local):
    trials = in_background(cluster, trials=None, seconds=2).result(120).study.trials
    assert trials[:8] == local.study.trials[: len(trials)]


def test_losing_the_scheduler_is_an_error_that_keeps_the_trials(cluster, local, tmp_path):
    study = tmp_path / "study.json"
    search = in_background(cluster, study=study, trials=999)
    while not (study.exists() or search.done()):
        time.sleep(0.005)
    cluster.scheduler.kill()
    with pytest.raises(tepal.TepalError, match="Dask cluster"):
        search.result(120)
    assert tepal.tune(blobs(gap=2), study=study, **OPTIONS).study.trials == local.study.trials


def test_an_address_without_a_scheduler_is_named():
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*own.getsockname())
        with pytest.raises(tepal.TepalError, match=f"Cannot reach a Dask scheduler at {address}"):
            tepal.tune(blobs(), scheduler=address, **OPTIONS)
