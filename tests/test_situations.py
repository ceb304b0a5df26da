"""Wherever Python runs, the same data and seed give the same model."""

import json
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import joblib
import numpy as np
import pytest
from workflow.samples import ENSEMBLE, FINISHED, SINGLE, bars, blobs, weights

import tepal
from tepal.workflow.fitting.cores import usable_cores

JOBS = [(blobs(80), ENSEMBLE, 0), (blobs(80), ENSEMBLE, 1), (bars(40), FINISHED, 0)]
TRAIN = ("train", "data.csv", "--recipe", "mlp-small", "--epochs", "3")

IN_A_CONTAINER = """
import builtins, io, os, sys
def moved(call):
    def redirected(path, *rest, **keywords):
        if str(path).startswith("/sys/fs/cgroup"):
            path = str(path).replace("/sys/fs/cgroup", sys.argv[1])
        return call(path, *rest, **keywords)
    return redirected
builtins.open, io.open, os.stat = moved(open), moved(open), moved(os.stat)
os.cpu_count, os.sched_getaffinity = lambda: 64, lambda _: set(range(64))
from tepal.engine.host import default_threads
print(default_threads())
"""
IN_A_LOOP = """
import gc, numpy, psutil, tepal
random, process = numpy.random.default_rng(0), psutil.Process()
rows, images = random.normal(size=(64, 20)), random.integers(256, size=(64, 28, 28), dtype="u1")
labels, settings = numpy.arange(64) % 3, {"epochs": 1, "threads": 2}
def after(fits):
    for _ in range(fits // 2):
        tepal.train((rows, labels), recipe="mlp-dropout", quiet=True, **settings).predict(rows)
        tepal.Classifier("lenet5", **settings).fit(images, labels).predict(images)
    gc.collect()
    return [process.memory_info().rss, len(gc.get_objects()), process.num_threads()]
print([after(200), after(200)])  # The first round raises the heap to its high-water mark.
"""


def trained(job):
    data, recipe, seed = job
    return tepal.train(data, recipe=recipe, seed=seed, threads=2)


@pytest.fixture(scope="module")
def expected():
    return [weights(trained(job)) for job in JOBS]


def test_several_threads_at_once(expected):
    with ThreadPoolExecutor(6) as pool:
        assert [weights(model) for model in pool.map(trained, JOBS * 2)] == expected * 2


def test_trainings_that_end_together_take_different_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    together, save = Barrier(3, timeout=120), tepal.Model.save
    monkeypatch.setattr(tepal.Model, "save", lambda *given: (together.wait(), save(*given)))

    def train(seed):
        return tepal.train(blobs(40), recipe=SINGLE, seed=seed, output=True, report=False)

    with ThreadPoolExecutor(3) as pool:
        models = list(pool.map(train, range(3)))
    assert [tepal.load(model.path).record.seed for model in models] == [0, 1, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child(expected):
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(
        target=lambda: results.put([weights(trained(job)) for job in JOBS]), daemon=True
    )
    child.start()
    assert results.get(timeout=120) == expected
    child.join()


@pytest.mark.slow
def test_under_joblib(expected):
    calls = (joblib.delayed(tepal.train)(data, recipe=r, seed=seed) for data, r, seed in JOBS)
    assert [weights(model) for model in joblib.Parallel(2)(calls)] == expected


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_no_more_cores_are_used_than_are_allowed(monkeypatch):
    monkeypatch.delenv("TEPAL_THREADS", raising=False)
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert usable_cores(None) == 1
    finally:
        os.sched_setaffinity(0, allowed)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's control groups")
@pytest.mark.parametrize(
    "files",
    [
        {"cpu.max": "150000 50000"},
        {"cpu/cpu.cfs_quota_us": "250000", "cpu/cpu.cfs_period_us": "100000"},
    ],
    ids=["version 2", "version 1"],
)
def test_a_containers_quota_of_three_cores_holds_on_a_large_machine(files, tmp_path):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert output_of(IN_A_CONTAINER, tmp_path) == "3\n"


@pytest.mark.slow
def test_200_fits_leave_memory_and_threads_flat():
    memory, objects, threads = np.diff(json.loads(output_of(IN_A_LOOP)), axis=0)[0]
    assert memory < 40 * 2**20  # The allocator wanders by ten; one fit takes about one.
    assert objects < 200
    assert threads <= 0


def output_of(script, *arguments):
    """From a process of its own, which no other test has left anything in."""
    variables = {name: value for name, value in os.environ.items() if name != "TEPAL_THREADS"}
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(
        command, env=variables, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


@pytest.fixture
def folder(tmp_path):
    """Holds data.csv, and the expected.tepal that TRAIN must give."""
    blobs(80).replace({"yes": "是", "no": "nö"}).to_csv(tmp_path / "data.csv", index=False)
    tepal.train(tmp_path / "data.csv", recipe="mlp-small", epochs=3).save(
        tmp_path / "expected.tepal"
    )
    return tmp_path


def start(folder, *arguments, before=(), **variables):
    environment = {name: str(v) for name, v in (os.environ | variables).items() if v is not None}
    return subprocess.Popen(
        [*before, sys.executable, "-m", "tepal", *arguments],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


def finish(process):
    out, err = process.communicate(timeout=600)
    assert process.returncode == 0, err
    assert not re.search(r"Traceback|\btepal[/\\][\w/\\]+\.py:\d+: EncodingWarning", err)
    return out


def is_expected(folder, name):
    return (folder / name).read_bytes() == (folder / "expected.tepal").read_bytes()


@pytest.mark.slow
def test_two_first_runs_at_once_and_then_a_damaged_cache(folder):
    cache = folder / "cache"
    for process in [start(folder, *TRAIN, TEPAL_CACHE=cache) for _ in range(2)]:
        finish(process)
    first, second, third, *_ = sorted(cache.rglob("*.bin"))
    first.write_bytes(first.read_bytes()[:-50])
    second.write_bytes(b"")
    third.write_bytes(third.read_bytes()[:100] + bytes(5000))
    finish(start(folder, *TRAIN, TEPAL_CACHE=cache))
    assert all(is_expected(folder, f"{stem}.tepal") for stem in ("data", "data-2", "data-3"))


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_read_only_install_and_no_writable_home(folder):
    # Root ignores permissions unless it gives up the capability.
    before = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if before and not (
        shutil.which("setpriv") and subprocess.run([*before, "true"]).returncode == 0
    ):
        pytest.skip("as root, needs setpriv")
    locked = folder / "locked"
    shutil.copytree(Path(tepal.__file__).parent, locked / "tepal")
    for path in [*locked.rglob("*"), locked]:
        path.chmod(0o555)
    assert subprocess.run([*before, "touch", locked / "probe"], capture_output=True).returncode
    unset = dict.fromkeys(["TEPAL_CACHE", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR"])
    finish(start(folder, *TRAIN, before=before, HOME=locked, PYTHONPATH=locked, **unset))
    assert is_expected(folder, "data.tepal")
    assert (folder / "data.html").exists()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("taskset"), reason="needs taskset")
def test_more_threads_than_the_quota_allows(folder):
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    line = ["train", "digits", "--recipe", "quick", "--epochs", "2", "--no-report", "-o"]
    finish(start(folder, *line, "expected.tepal", "--threads", "1"))
    finish(start(folder, *line, "m.tepal", "--threads", "8", before=one_core))
    assert is_expected(folder, "m.tepal")


@pytest.mark.slow
@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_foreign_names_in_any_locale(folder, locale):
    """Any text file that Tepal opens without an encoding gives a warning here, and so fails."""
    strict = {
        "LC_ALL": locale,
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
        "PYTHONIOENCODING": "cp1252",
        "PYTHONWARNDEFAULTENCODING": "1",
    }
    (folder / "données [花]").mkdir()
    data, model = "données [花]/é 1.csv", "données [花]/模型.tepal"
    (folder / "data.csv").rename(folder / data)
    facts = finish(start(folder, "train", data, *TRAIN[2:], "-o", model, "--json", **strict))
    assert json.loads(facts)["classes"] == ["nö", "是"]
    assert is_expected(folder, model)
    assert "是" in (folder / model).with_suffix(".html").read_text("utf-8")
    assert "p_是" in finish(start(folder, "predict", model, data, **strict))
    for suffix in ("csv", "xlsx", "parquet"):
        answers = f"données [花]/答.{suffix}"
        finish(start(folder, "predict", model, data, "-o", answers, **strict))
        assert "p_是" in [
            c["name"] for c in tepal.inspect(folder / answers, "prediction")["columns"]
        ]
