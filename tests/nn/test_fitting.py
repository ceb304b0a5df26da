"""What `fit` reports, and which rows it uses."""

import keras
import numpy as np
import pytest
from parity import assert_close, twins
from sklearn.metrics import f1_score

from tepal import TepalError, nn
from tepal.nn.optimizers.schedules import LearningRateSchedule

SPARSE = "sparse_categorical_crossentropy"
X = np.random.default_rng(0).normal(size=(45, 4)).astype("float32")
Y = np.repeat([0, 1, 2], [25, 15, 5])


def penalised(k, units=3):
    hidden = k.layers.Dense(5, "tanh", kernel_regularizer=k.regularizers.l2(0.01))
    last = k.layers.Dense(units, "softmax" if units > 1 else "sigmoid")
    return k.Sequential([k.Input((4,)), hidden, k.layers.BatchNormalization(), last])


def compiled(optimizer="adam", metrics=None):
    with nn.utils.seeded(0):
        network = nn.Sequential([penalised(nn), nn.layers.Dropout(0.2), nn.layers.Softmax()])
    network.compile(optimizer, SPARSE, metrics=metrics)
    return network


def rows_seen(**options):
    """The row numbers in each call of a metric, which ride on labels of a second column."""
    seen = []

    def spy(y_true, y_pred):
        seen.append(np.round(y_true[:, 3] * 1000).astype(int))
        return 0

    network = nn.Sequential([nn.layers.Dense(4, "softmax")])
    network.compile("sgd", "categorical_crossentropy", metrics=[spy])
    network.fit(X, np.c_[np.eye(3)[Y], np.arange(45) / 1000], verbose=0, **options)
    return seen


@pytest.mark.parametrize(
    ("units", "loss", "y", "options"),
    [
        (3, SPARSE, Y, {"class_weight": {0: 0.5, 2: 4}, "validation_freq": 2}),
        pytest.param(
            3,
            "categorical_crossentropy",
            np.eye(3)[Y],
            {"sample_weight": np.linspace(0, 2, 45)},
            marks=pytest.mark.slow,
        ),
        (1, "binary_crossentropy", Y % 2, {"class_weight": {0: 1, 1: 3}, "initial_epoch": 1}),
    ],
)
def test_a_short_unshuffled_fit_has_the_history_of_keras(units, loss, y, options):
    def confidence(y_true, y_pred):
        return y_pred.max(axis=1)

    histories, scores = [], []
    for network in twins(lambda k: penalised(k, units)):
        network.compile("sgd", loss, metrics=["accuracy", confidence])
        held_out = X[-13:], y[-13:]
        histories.append(
            network.fit(X, y, 16, 4, 0, validation_data=held_out, shuffle=False, **options)
        )
        scores.append(network.evaluate(*held_out, batch_size=16, verbose=0))
    ours, theirs = histories
    assert (ours.epoch, ours.history.keys()) == (theirs.epoch, theirs.history.keys())
    for name, values in ours.history.items():
        assert_close(values, theirs.history[name], name)
    assert_close(*scores)


def test_a_custom_metric_sees_the_whole_set_at_once():
    def macro_f1(y_true, y_pred):
        return f1_score(y_true, y_pred.argmax(1), average="macro")

    network = compiled(metrics=[macro_f1])
    history = network.fit(X, Y, 4, 2, 0, validation_data=(X, Y)).history
    assert history["val_macro_f1"][-1] == macro_f1(Y, network.predict(X))
    assert network.metrics_names == ["loss", "macro_f1"]


def test_validation_split_takes_its_share_of_each_class_and_trains_on_the_rest():
    learned, held, learned_next, held_next = rows_seen(validation_split=0.2, epochs=2)
    assert np.bincount(Y[held]).tolist() == [5, 3, 1]
    assert sorted([*learned, *held]) == list(range(45))
    assert list(held_next) == list(held)
    assert sorted(learned_next) == sorted(learned)
    assert list(learned_next) != list(learned)


def test_rows_train_as_a_copy_of_them_would():
    rows, in_place, copied = np.r_[40:3:-2], compiled(), compiled()
    options = {"batch_size": 8, "epochs": 2, "class_weight": {2: 3.0}, "verbose": 0}
    history = in_place.fit(X, Y, rows=rows, **options).history
    assert history == copied.fit(X[rows], Y[rows], **options).history
    np.testing.assert_equal(in_place.get_weights(), copied.get_weights())


@pytest.mark.parametrize("rows", [[], [45], [-1], [0.5], [[0]], Y > 0])
def test_rows_that_are_not_in_the_data_are_refused(rows):
    with pytest.raises(TepalError, match="row numbers from 0 to 44"):
        compiled().fit(X, Y, rows=rows)


@pytest.mark.parametrize(("steps", "epochs"), [(3, 6), (18, 1)])
def test_steps_per_epoch_gives_every_row_its_turn(steps, epochs):
    seen = rows_seen(batch_size=5, steps_per_epoch=steps, epochs=epochs)
    assert [len(rows) for rows in seen] == [5 * steps] * epochs
    for one_pass in np.concatenate(seen).reshape(2, 45):
        assert sorted(one_pass) == list(range(45))


@pytest.mark.parametrize("options", [{}, {"steps_per_epoch": 4}, {"validation_split": 0.2}])
def test_two_fits_equal_one(options):
    whole, halves = (
        compiled(nn.optimizers.Nadam(nn.optimizers.schedules.CosineDecay(0.1, 20))) for _ in "ab"
    )
    losses = [
        network.fit(X, Y, 8, epochs, 0, **options).history["loss"]
        for network, epochs in [(whole, 5), (halves, 2), (halves, 3)]
    ]
    assert losses[0] == losses[1] + losses[2]
    np.testing.assert_equal(whole.get_weights(), halves.get_weights())


class ForScalars(LearningRateSchedule):
    def __init__(self, rate):
        self.rate = rate

    def __call__(self, step):
        return self.rate if step < 6 else self.rate / 2


class ForArrays(ForScalars):
    def __call__(self, step):
        return self.rate * np.where(step.astype(float) < 6, 1, 0.5)


@pytest.mark.parametrize("schedule", [ForScalars, ForArrays])
def test_a_schedule_of_ones_own_sets_every_step(schedule):
    scheduled, by_hand = (compiled(nn.optimizers.SGD(rate)) for rate in (schedule(0.2), 0.2))
    scheduled.fit(X, Y, 8, 2, 0)
    by_hand.fit(X, Y, 8, 2, 0, nn.callbacks.LearningRateScheduler(lambda epoch: 0.2 / 2**epoch))
    np.testing.assert_equal(scheduled.get_weights(), by_hand.get_weights())
    with pytest.raises(TepalError, match="cannot be given a learning rate"):
        scheduled.optimizer.learning_rate = 0.1
    with pytest.raises(TepalError, match=r"gives the rate -1\.0 at step 0"):
        compiled(nn.optimizers.SGD(schedule(-1))).fit(X, Y, verbose=0)


def test_a_base_called_with_training_false_is_tuned_as_in_keras():
    def transferred(k):
        base, start = k.Sequential([penalised(k), k.layers.Dropout(0.5)]), k.Input((4,))
        base.layers[0].layers[1].trainable = False
        return k.Model(start, k.layers.Dense(3, "softmax")(base(start, training=False)))

    ours, theirs = twins(transferred)
    copied = nn.models.model_from_json(ours.to_json())
    copied.set_weights(ours.get_weights())
    for network in (copied, theirs):
        network.compile("sgd", SPARSE)
        network.train_on_batch(X, Y)
    for our_weight, their_weight in zip(copied.get_weights(), theirs.get_weights(), strict=True):
        assert_close(our_weight, their_weight)
    copied.trainable = True
    with pytest.raises(TepalError, match=r"'batch_normalization'.*cannot learn"):
        copied.fit(X, Y)


@pytest.mark.parametrize("shape", [(300, 100), (3, 3, 40, 80)])
@pytest.mark.parametrize(
    "name",
    [
        *(f"{who}_{how}" for who in ("glorot", "he", "lecun") for how in ("uniform", "normal")),
        *("random_uniform", "random_normal", "truncated_normal"),
    ],
)
def test_initialisers_draw_from_the_distributions_of_keras(name, shape):
    ours, theirs = (
        np.asarray(getattr(k.initializers, name)(seed=1)(shape)).ravel() for k in (nn, keras)
    )
    levels = [0.001, 0.05, 0.25, 0.5, 0.75, 0.95, 0.999]
    np.testing.assert_allclose(
        np.quantile(ours, levels), np.quantile(theirs, levels), rtol=0.05, atol=0.03 * theirs.std()
    )
