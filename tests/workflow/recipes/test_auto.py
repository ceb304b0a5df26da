import numpy as np
import pytest

import tepal
from tepal.data import ReadOptions, fit_preprocessing, load
from tepal.workflow.recipes.procedure import settle


def table(rows, columns):
    values = np.random.default_rng(0).normal(size=(rows, columns)).astype(np.float32)
    return load((values, np.arange(rows) % 2), ReadOptions(keep_all=True))


def test_auto_finds_thresholds_among_skewed_and_useless_columns():
    values = np.random.default_rng(0).normal(size=(1600, 12))
    labels = ((values[:, 0] > 0.3) ^ (np.abs(values[:, 1]) > 0.7)).astype(int)
    values[:, ::2] = np.exp(2 * values[:, ::2])
    model = tepal.train((values[:600], labels[:600]), test=(values[600:], labels[600:]))
    assert model.score.accuracy > 0.9


@pytest.mark.parametrize("name", ["auto", "quick"])
@pytest.mark.parametrize("columns", [2, 100, 400, 1000])
def test_bins_add_no_more_than_a_thousand_features(name, columns):
    data = table(100, columns)
    recipe = settle(name, data).recipe
    (width,) = fit_preprocessing(data.examples, recipe.encoding).input_shape
    assert width <= columns + 1000


def test_training_grows_more_slowly_than_the_table():
    def steps(rows):
        recipe = settle("auto", table(rows, 2)).recipe
        return recipe.epochs * rows / recipe.batch_size

    assert steps(10_000) < steps(1_000_000) < 20 * steps(10_000)
