import weakref

import numpy as np
import pytest

from tepal import nn
from tepal.errors import TepalError


def test_a_batch_too_large_for_memory_is_refused_before_it_runs():
    network = nn.Sequential(
        [
            nn.Input((1,)),
            nn.layers.Dense(1_000_000, "tanh"),
            nn.layers.Dense(2, "softmax"),
        ]
    )
    network.compile("sgd", "sparse_categorical_crossentropy")
    with pytest.raises(TepalError, match="working memory for a batch of 4,000"):
        network.fit(np.zeros((4000, 1)), np.zeros(4000), batch_size=4000, verbose=0)


def test_prediction_keeps_no_hold_on_the_callers_arrays():
    network = nn.Sequential([nn.Input((3,)), nn.layers.ReLU()])
    for rows in (1, 5, 1000):
        x = np.ones((rows, 3), "float32")
        first, watch = network.predict(x), weakref.ref(x)
        del x
        assert watch() is None
        network.predict(np.zeros((rows, 3), "float32"))
        assert (first == 1).all()
