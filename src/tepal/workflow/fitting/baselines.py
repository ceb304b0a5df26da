"""The simple classifiers that a network has to beat."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.data import Dataset, Encoding, Images, fit_preprocessing
from tepal.workflow.fitting.cores import Cores
from tepal.workflow.fitting.encoded import Encoded
from tepal.workflow.fitting.fit import Setup
from tepal.workflow.fitting.network import Job, train_network
from tepal.workflow.pipeline import Pipeline
from tepal.workflow.recipes.auto.parts import clamp, layer, one_cycle, output, penalty
from tepal.workflow.recipes.building import adapted
from tepal.workflow.recipes.recipe import Part, Recipe
from tepal.workflow.scoring.figures import LOGISTIC, MAJORITY, Labels


def fit_logistic(setup: Setup, cores: Cores) -> Pipeline:
    """A logistic regression on standardised features, from all the rows of `setup`."""
    procedure, data = setup.procedure, setup.data
    if not isinstance(data.examples, Images) and procedure.recipe.encoding != Encoding():
        setup = setup._replace(preprocessing=fit_preprocessing(data.examples))
    encoded = Encoded.training(data, setup.preprocessing)
    recipe = adapted(_logistic_recipe(encoded.inputs), setup.preprocessing.input_shape)
    network, _ = train_network(Job(recipe, procedure.seed, encoded, counted=False), cores)
    return setup.pipeline([network], data.labels)


def baseline_choices(
    pipeline: Pipeline, majority: np.intp, held: Dataset, encoded: Encoded, threads: int | None
) -> dict[str, Labels]:
    """What each baseline of `pipeline` answers for `held`, which is `encoded` for the pipeline."""
    choices = {MAJORITY: np.full(len(held), majority, np.int32)}
    if logistic := pipeline.baseline:
        if logistic.preprocessing != pipeline.preprocessing:
            encoded = Encoded.new(held, logistic.preprocessing)
        choices[LOGISTIC] = logistic.choose(logistic.probabilities(encoded.inputs, threads))
    return choices


def _logistic_recipe(inputs: NDArray[Any]) -> Recipe:
    """With scikit-learn's default penalty and steps enough to converge."""
    rows, width = len(inputs), inputs[0].size
    layers = [output(kernel_initializer="zeros", kernel_regularizer=penalty(l2=0.5 / rows))]
    peak, steps = 0.5, clamp(rows, 200, 2000)
    if inputs.ndim > 2:
        sample = inputs[:: math.ceil(rows / 200)]
        mean, deviation = float(sample.mean()), max(1.0, float(sample.std()))
        layers.insert(0, layer("Rescaling", scale=1 / deviation, offset=-mean / deviation))
        peak, steps = 0.1, clamp(rows // 8, 100, 400)
    rate = one_cycle(peak / math.sqrt(width), warmup=5)
    return Recipe(
        epochs=1,
        batch_size=128,
        steps_per_epoch=max(steps, math.ceil(rows / 128)),
        optimizer=Part("Adam", {"learning_rate": rate, "beta_2": 0.99}),
        loss="sparse_categorical_crossentropy",
        layers=tuple(layers),
    )
