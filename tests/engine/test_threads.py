import gc
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tepal import nn
from tepal.engine import passes
from tepal.errors import TepalError
from tepal.nn import layers

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.integers(256, size=(333, 12, 12, 1), dtype="uint8"), RANDOM.integers(3, size=333)


@pytest.fixture(autouse=True)
def threads_for_any_work(monkeypatch):
    monkeypatch.setattr(passes, "WORK_PER_THREAD", 1)


def network(seed=0):
    with nn.utils.seeded(seed):
        model = nn.Sequential(
            [
                nn.Input((12, 12, 1)),
                layers.Rescaling(1 / 255),
                layers.RandomRotation(0.05, fill_mode="nearest"),
                layers.Conv2D(6, 3, activation="relu"),
                layers.MaxPooling2D(),
                layers.BatchNormalization(),
                layers.Conv2D(16, 3, padding="same", kernel_regularizer="l2"),
                layers.Conv2D(40, 3, padding="same", activation="relu"),
                layers.MaxPooling2D(),
                layers.Flatten(),
                layers.Dropout(0.2),
                layers.Dense(50, "relu", kernel_regularizer="l1"),
                layers.Dropout(0.7),
                layers.Dense(3, "softmax"),
            ]
        )
    optimizer = nn.optimizers.Adam(global_clipnorm=0.5)
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model


def outcome(threads, seed=0):
    model = network(seed)
    history = model.fit(X, Y, 70, 2, verbose=0, validation_split=0.3, threads=threads).history
    arrays = [*model.get_weights(), model.predict(X, threads=threads)]
    return history, [array.tobytes() for array in arrays]


@pytest.mark.parametrize("threads", [2, 3, 9])
def test_a_seed_gives_the_same_bits_on_any_number_of_threads(threads):
    assert outcome(threads) == outcome(1)


def test_a_network_with_nothing_to_learn_still_fits():
    model = network()
    model.trainable = False
    before = model.predict(X)
    model.fit(X, Y, verbose=0)
    np.testing.assert_array_equal(model.predict(X), before)


def test_another_seed_gives_another_result():
    assert outcome(1, seed=1)[0] != outcome(1)[0]


def test_returning_to_python_more_often_changes_nothing(monkeypatch):
    unbroken = outcome(2)
    monkeypatch.setattr(passes, "WORK_PER_RUN", 1)
    assert outcome(2) == unbroken


def test_trainings_side_by_side_do_not_disturb_each_other():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(outcome, [2] * 4)) == [outcome(1)] * 4


def test_one_network_answers_many_threads_at_once():
    model = network()
    together = model.predict(X)
    with ThreadPoolExecutor(8) as pool:
        apart = list(pool.map(model.predict, np.array_split(X, 60)))
    np.testing.assert_array_equal(np.concatenate(apart), together)


def test_a_prediction_does_not_depend_on_its_neighbours():
    model = network()
    alone = [model.predict(image[None])[0] for image in X[:40]]
    np.testing.assert_array_equal(alone, model.predict(X)[:40])


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_trains_after_its_parent_used_threads():
    in_parent = outcome(2)
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(outcome(2)), daemon=True)
    child.start()
    assert results.get(timeout=60) == in_parent


def test_many_fits_leave_no_threads_or_programs_behind():
    def alive():
        gc.collect()
        programs = sum(type(item) is passes.Program for item in gc.get_objects())
        return programs, threading.active_count()

    outcome(2)
    programs, threads = alive()
    for _ in range(10):
        outcome(2)
    assert alive()[0] <= programs + 1  # a helper may still be leaving the last one
    assert alive()[1] <= threads


def test_a_lone_image_gets_the_same_answer_through_every_kind_of_pooling():
    model = nn.Sequential(
        [
            nn.Input((12, 12, 1)),
            layers.Rescaling(1 / 255),
            layers.Conv2D(19, 3, activation="elu"),
            layers.AveragePooling2D(3, 2, "same"),
            layers.Conv2D(128, 2, activation="softmax"),
            layers.Conv2D(128, 1),
            layers.MaxPooling2D(3, 2, "same"),
            layers.LeakyReLU(),
            layers.GlobalMaxPooling2D(),
        ]
    )
    np.testing.assert_array_equal(model.predict(X[3:4])[0], model.predict(X[:9])[3])


def test_a_number_of_threads_in_words_is_refused(monkeypatch):
    monkeypatch.setenv("TEPAL_THREADS", "two")
    with pytest.raises(TepalError, match="TEPAL_THREADS must be a whole number"):
        network().predict(X)
