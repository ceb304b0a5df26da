"""From the same figures, Tepal's callbacks do what Keras's do."""

import csv
import sys

import keras
import numpy as np
import pytest

from tepal import TepalError, nn

X, Y = np.eye(4, dtype="float32"), np.array([0, 1, 2, 0])


def compiled(k=nn):
    network = k.Sequential([k.Input((4,)), k.layers.Dense(3, "softmax")])
    network.compile(k.optimizers.SGD(1.0), "sparse_categorical_crossentropy", metrics=["accuracy"])
    return network


@pytest.fixture(scope="module")
def networks():
    return {k: compiled(k) for k in (nn, keras)}


def replay(network, callback, figures):
    """Each epoch's logs and the last bias, which is set to the epoch's number as a marker."""
    network.stop_training, network.optimizer.learning_rate, seen = False, 1.0, []
    callback.set_model(network)
    callback.set_params({"metrics": ["loss", "val_loss"]})
    callback.on_train_begin({})
    for epoch, figure in enumerate(figures):
        callback.on_epoch_begin(epoch, {})
        network.set_weights([np.zeros((4, 3)), np.full(3, epoch)])
        seen.append({"loss": 1 / (epoch + 1), "val_loss": figure})
        callback.on_epoch_end(epoch, seen[-1])
        if network.stop_training:
            break
    callback.on_train_end({})
    return seen, network.get_weights()[1][0]


def figures(seed):
    return np.round(1 + np.random.default_rng(seed).normal(-0.02, 0.1, 15).cumsum(), 2).tolist()


@pytest.mark.parametrize(
    "make",
    [
        lambda c: c.EarlyStopping(),
        lambda c: c.EarlyStopping(patience=3, min_delta=0.055, restore_best_weights=True),
        lambda c: c.EarlyStopping(patience=2, baseline=0.8, restore_best_weights=True),
        lambda c: c.EarlyStopping(patience=2, start_from_epoch=4, mode="max"),
        lambda c: c.EarlyStopping(patience=99, restore_best_weights=True),
        lambda c: c.ReduceLROnPlateau(patience=1, factor=0.5, min_lr=0.1),
        lambda c: c.ReduceLROnPlateau(patience=2, cooldown=2, min_delta=0.055, mode="max"),
        lambda c: c.LearningRateScheduler(lambda epoch, rate: rate * 0.9 if epoch > 2 else rate),
        lambda c: c.LearningRateScheduler(lambda epoch: 0.5**epoch),
    ],
)
def test_the_same_epochs_rates_and_kept_weights(networks, make):
    for seed in range(5):
        (ours, our_epoch), (theirs, their_epoch) = (
            replay(network, make(k.callbacks), figures(seed)) for k, network in networks.items()
        )
        assert ours == [pytest.approx(logs, rel=1e-5) for logs in theirs]
        assert our_epoch == their_epoch


def test_the_same_csv_when_written_and_appended_to(networks, tmp_path):
    for k, network in networks.items():
        for append in (False, True):
            logger = k.callbacks.CSVLogger(str(tmp_path / k.__name__), ";", append)
            replay(network, logger, figures(0))
    assert (tmp_path / "tepal.nn").read_bytes() == (tmp_path / "keras").read_bytes()


def test_appended_rows_stay_under_their_headings(tmp_path):
    logger = nn.callbacks.CSVLogger(tmp_path / "log.csv", append=True)
    compiled().fit(X, Y, validation_data=(X, Y), callbacks=[logger], verbose=0)
    loss = compiled().fit(X, Y, callbacks=[logger], verbose=0).history["loss"]
    last = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))[-1]
    assert ([float(last["loss"])], last["val_loss"]) == (loss, "NA")


def test_the_same_checkpoints(networks, tmp_path):
    names = []
    for k, network in networks.items():
        pattern = str(tmp_path / k.__name__ / "{epoch:02d}-{val_loss:.2f}.weights.h5")
        saving = k.callbacks.ModelCheckpoint(pattern, save_best_only=True, save_weights_only=True)
        replay(network, saving, figures(0))
        names.append(sorted(path.name for path in (tmp_path / k.__name__).iterdir()))
    assert names[0] == names[1]
    assert 1 < len(names[0]) < 15


def test_a_checkpoint_holds_the_best_network(tmp_path):
    saving = nn.callbacks.ModelCheckpoint(tmp_path / "best.keras", save_best_only=True)
    wrong = (X, (Y + 1) % 3)
    history = compiled().fit(X, Y, epochs=4, validation_data=wrong, callbacks=[saving], verbose=0)
    best = nn.saving.load_model(tmp_path / "best.keras")
    assert best.evaluate(*wrong, verbose=0)[0] == min(history.history["val_loss"])


def test_a_callback_of_ones_own_sees_each_stage_and_can_stop_the_training():
    class Watcher(nn.callbacks.Callback):
        def __init__(self):
            super().__init__()
            self.seen = []

        def on_test_end(self, logs=None):
            self.seen.append(sorted(logs))

        def on_epoch_end(self, epoch, logs=None):
            logs["twice"] = 2 * epoch
            self.model.optimizer.learning_rate /= 2
            self.model.stop_training = epoch == 1

    network, watcher = compiled(), Watcher()
    history = network.fit(X, Y, epochs=9, validation_data=(X, Y), callbacks=[watcher], verbose=0)
    assert history.history["twice"] == [0, 2]
    assert watcher.seen == [["accuracy", "loss"]] * 2
    assert network.optimizer.learning_rate == 0.25


class Batchwise(nn.callbacks.Callback):
    def on_train_batch_end(self, batch, logs=None): ...


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (nn.callbacks.EarlyStopping, "monitors 'val_loss'.*Give fit validation_data"),
        (lambda: nn.callbacks.EarlyStopping("acc"), "'acc', but the figures are accuracy, loss"),
        (lambda: nn.callbacks.ModelCheckpoint("m.ckpt"), "must end in .keras"),
        (lambda: nn.callbacks.ModelCheckpoint("m.h5", save_freq=10), "save_freq=10"),
        (lambda: nn.callbacks.LearningRateScheduler(lambda epoch: None), "the rate must be"),
        (Batchwise, "on_train_batch_end is not supported"),
        (keras.callbacks.EarlyStopping, "come from tepal.nn, but it is keras"),
    ],
)
def test_a_callback_that_could_not_work_is_refused(make, message):
    with pytest.raises(TepalError, match=message):
        compiled().fit(X, Y, callbacks=[make()], verbose=0)


def test_a_schedule_may_name_types_that_only_a_type_checker_imports():
    def schedule(epoch, rate: Unimported):  # noqa: F821
        return 0.5**epoch

    callbacks = [nn.callbacks.LearningRateScheduler(schedule)]
    history = compiled().fit(X, Y, epochs=2, callbacks=callbacks, verbose=0).history
    assert history["learning_rate"] == [1, 0.5]


def test_a_log_gets_one_plain_line_for_each_epoch(capsys):
    history = compiled().fit(X, Y, epochs=2).history
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.splitlines() == [
        f"Epoch {epoch}/2 - loss: {loss:.4f} - accuracy: {accuracy:.4f}".replace("0.0000", "0")
        for epoch, (loss, accuracy) in enumerate(zip(*history.values(), strict=True), 1)
    ]


@pytest.mark.parametrize(("verbose", "lines", "bar"), [(0, 0, False), (1, 2, True), (2, 2, False)])
def test_a_terminal_gets_a_bar_with_the_time_left(capsys, monkeypatch, verbose, lines, bar):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    compiled().fit(X, Y, epochs=2, verbose=verbose)
    printed = capsys.readouterr().err
    assert printed.count("Epoch") == lines
    assert (" left - loss: " in printed) == bar
