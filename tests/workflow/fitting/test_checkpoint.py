import os
import signal
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import pytest
from workflow.samples import ENSEMBLE, FINISHED, SINGLE, bars, blobs, changed, weights

import tepal
from tepal import TepalError, nn
from tepal.engine import passes
from tepal.workflow.archive import read_archive, write_archive
from tepal.workflow.fitting import checkpoint, progress
from tepal.workflow.fitting.cores import Cores

TABLE = blobs(120, gap=1)


def part(class_name, **config):
    return {"class_name": class_name, "config": config}


OUTPUT = part("Dense", units="classes", activation="softmax")
NOISY = [part("Dense", units=32), part("BatchNormalization"), part("Dropout", rate=0.3), OUTPUT]
FALLING = part("CosineDecay", initial_learning_rate=0.03, decay_steps="100%")
CASES = {
    "single": (TABLE, changed(SINGLE, layers=NOISY, steps_per_epoch=4), {}),
    "averaged": (TABLE, changed(SINGLE, optimizer=part("Nadam", use_ema=True)), {}),
    "ensemble": (
        TABLE,
        changed(ENSEMBLE, members=2, holdout=0.5, optimizer=part("AdamW", learning_rate=FALLING)),
        {},
    ),
    "folds": (TABLE, SINGLE, {"folds": 2}),
    "closing": (
        bars(40),
        changed(
            FINISHED, epochs=3, layers=[part("RandomRotation", factor=0.1), part("Flatten"), OUTPUT]
        ),
        {},
    ),
    "callbacks": (
        TABLE,
        changed(
            SINGLE,
            epochs=100,
            layers=NOISY,
            callbacks=[
                part("CSVLogger", filename="log.csv"),
                part("EarlyStopping", patience=9, restore_best_weights=True),
                part("ReduceLROnPlateau", patience=2, cooldown=2, factor=0.7),
                part(
                    "ModelCheckpoint",
                    filepath="best-{epoch}.weights.h5",
                    save_best_only=True,
                    save_weights_only=True,
                ),
            ],
        ),
        {},
    ),
}


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def train(monkeypatch):
    """Train, with Ctrl-C at the end of epoch number `stop`. Gives the epochs that were run."""
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_NOTES", 0)
    monkeypatch.setattr(progress, "REST_PER_NOTE", 0)
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_WRITES", 1000)
    report = Cores.report

    def call(data=TABLE, recipe=SINGLE, stop=None, **options):
        epochs = count(1)

        def interrupting(self, done, logs):
            if logs and done and next(epochs) == stop:
                raise KeyboardInterrupt
            report(self, done, logs)

        monkeypatch.setattr(Cores, "report", interrupting)
        options = {"recipe": recipe, "output": "m.tepal", "report": False, "threads": 1} | options
        if stop:
            with pytest.raises(KeyboardInterrupt):
                tepal.train(data, **options)
        else:
            tepal.train(data, **options)
        return next(epochs) - 1

    return call


def take_files():
    found = {path.name: path.read_bytes() for path in Path().iterdir()}
    for name in found:
        Path(name).unlink()
    return found


def checkpoints(folder="."):
    return sorted(Path(folder).glob("[!.]*.checkpoint"))  # a kill may leave a hidden draft


@pytest.mark.parametrize("case", CASES)
def test_a_stopped_training_goes_on_to_the_same_files(train, case):
    data, recipe, options = CASES[case]
    total = train(data, recipe, **options)
    unbroken = take_files()
    for stop in {2, total // 2, total * 3 // 4, total - 1, total}:
        train(data, recipe, stop, **options)
        assert len(checkpoints()) == 1
        assert train(data, recipe, resume=True, **options) == total - stop + 1
        assert take_files() == unbroken


@pytest.mark.parametrize("case", ["single", "averaged", "ensemble", "metric"])
def test_a_training_goes_on_from_within_an_epoch(train, case, monkeypatch):
    def sureness(y_true, y_pred):
        return y_pred.max(axis=1)

    network = nn.Sequential([nn.layers.Dense(2, activation="softmax", kernel_regularizer="l2")])
    network.compile("adam", "sparse_categorical_crossentropy", metrics=[sureness])
    data, recipe, _ = CASES.get(case, (TABLE, network, {}))
    monkeypatch.setattr(passes, "WORK_PER_RUN", 1)  # so that every step is reported
    total = train(data, recipe, epochs=2)
    unbroken = take_files()
    assert total >= 6
    for stop in (3, total - 1):
        train(data, recipe, stop, epochs=2)
        assert train(data, recipe, resume=True, epochs=2) == total - stop + 1
        assert take_files() == unbroken


def test_an_epoch_goes_on_where_a_cpu_cut_its_batches_into_other_tiles(train, monkeypatch):
    monkeypatch.setattr(passes, "WORK_PER_RUN", 1)
    train(epochs=1)
    unbroken = tepal.load("m.tepal")
    train(stop=4, epochs=1)
    saved = read_archive(checkpoints()[0], checkpoint._Saved)
    (sums,) = (page.underway.sums for page in saved.pages.values())
    sums[0] = sums[0].repeat(2, axis=0) / 2
    write_archive(checkpoints()[0], saved)
    assert train(resume=True, epochs=1) == 3
    assert tepal.load("m.tepal").history["loss"] == pytest.approx(unbroken.history["loss"])


def test_a_training_may_be_stopped_again_and_again(train):
    data, recipe, _ = CASES["ensemble"]
    total = train(data, recipe)
    unbroken = take_files()
    for _ in range(5):
        train(data, recipe, stop=10, resume=True)
    assert train(data, recipe, resume=True) == total - 5 * 9
    assert take_files() == unbroken


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": TABLE.assign(x3=TABLE.x3.where(TABLE.index != 7, 0))}, "other data"),
        ({"data": TABLE.assign(label=TABLE.label[::-1].to_numpy())}, "other data"),
        ({"data": TABLE[::-1]}, "other data"),
        ({"categorical": ["x0"]}, "other data"),
        ({"time": "x0"}, "other data"),
        ({"test": blobs(30, seed=1)}, "other data"),
        ({"recipe": changed(SINGLE, batch_size=17)}, "another recipe"),
        ({"seed": 1}, "another recipe"),
        ({"epochs": 13}, "another recipe"),
        ({"folds": 2}, "another recipe"),
    ],
)
def test_the_checkpoint_of_another_training_is_refused_and_kept(train, change, message):
    train(stop=5)
    (path,) = checkpoints()
    content = path.read_bytes()
    with pytest.raises(TepalError, match=message):
        train(resume=True, **change)
    train(**change)
    assert path.read_bytes() == content


def test_forgetting_to_ask_for_it_loses_no_work(train, capsys):
    train(stop=5)
    assert f"{checkpoints()[0]}: go on with --resume" in capsys.readouterr().err
    assert train() == SINGLE.epochs - 4


def test_a_default_name_is_resumed_after_another_model_has_taken_it(train):
    train(stop=5, output=True)
    train(seed=1, output=True)
    assert train(resume=True, output=True) == SINGLE.epochs - 4
    assert set(take_files()) == {"model.tepal", "model-2.tepal"}


def test_without_an_output_the_checkpoint_is_in_the_cache(train, tmp_path, monkeypatch):
    train()  # the kernels are loaded from the real cache
    take_files()
    monkeypatch.setenv("TEPAL_CACHE", str(tmp_path / "cache"))
    train(stop=5, output=None)
    assert (len(checkpoints()), len(checkpoints("cache/checkpoints"))) == (0, 1)
    assert train(resume=True, output=None) == SINGLE.epochs - 4
    assert not checkpoints("cache/checkpoints")


def test_a_checkpoint_that_cannot_be_written_stops_nothing(tmp_path, monkeypatch, capsys):
    expected = weights(tepal.train(TABLE, recipe=ENSEMBLE))
    Path("file").touch()
    monkeypatch.setenv("TEPAL_CACHE", str(tmp_path / "file" / "cache"))
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_WRITES", 0)
    assert weights(tepal.train(TABLE, recipe=ENSEMBLE)) == expected
    assert capsys.readouterr().err.count("not being kept") == 1


def test_resuming_nothing_starts_afresh(train, capsys):
    assert train(resume=True) == SINGLE.epochs
    assert "no checkpoint" in capsys.readouterr().err


def test_a_damaged_checkpoint_is_never_used(train):
    train(stop=5)
    (path,) = checkpoints()
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(TepalError, match="damaged"):
        train(resume=True)
    assert train() == SINGLE.epochs
    assert not checkpoints()


def test_a_checkpoint_whose_moments_do_not_fit_is_refused(train, monkeypatch):
    with monkeypatch.context() as altered:
        altered.setattr(progress.Keeper, "_moments", lambda keeper: keeper.model.weights)
        train(stop=5)
    with pytest.raises(TepalError, match="altered"):
        train(resume=True)


def test_a_short_training_neither_hashes_its_data_nor_writes(train, monkeypatch):
    calls = []
    for name in ("_digest", "write_archive"):
        monkeypatch.setattr(checkpoint, name, lambda *arguments: calls.append(arguments))
    assert train() == SINGLE.epochs
    assert not calls


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_the_command_survives_ctrl_c_and_a_kill():
    TABLE.to_csv("data.csv", index=False)
    Path("long.toml").write_text(changed(ENSEMBLE, epochs=200, layers=NOISY).to_toml(), "utf-8")
    script = (
        "import signal, tepal.cli\n"
        "from tepal.workflow.fitting import checkpoint, progress\n"
        "checkpoint.SECONDS_BETWEEN_WRITES = progress.SECONDS_BETWEEN_NOTES = 0.02\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it\n"
        "tepal.cli.main()"
    )
    line = "train data.csv --recipe long.toml --threads 2 --no-report --resume -o"
    command = [sys.executable, "-c", script, *line.split()]
    subprocess.run([*command, "unbroken.tepal"], check=True)

    def written():
        return [path.stat().st_mtime_ns for path in checkpoints()]

    for sent, code in [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)]:
        before = written()
        with subprocess.Popen([*command, "m.tepal"], stderr=subprocess.PIPE, text=True) as process:
            while written() == before and process.poll() is None:
                time.sleep(0.02)
            process.send_signal(sent)
            assert "Traceback" not in process.communicate()[1]
        assert process.returncode == code
    done = subprocess.run([*command, "m.tepal"], check=True, stderr=subprocess.PIPE, text=True)
    assert "Resuming" in done.stderr
    assert Path("m.tepal").read_bytes() == Path("unbroken.tepal").read_bytes()
    assert not checkpoints()
