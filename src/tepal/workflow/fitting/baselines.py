"""The simple classifiers that a network has to beat."""

import numpy as np

from tepal.data import Dataset, Encoding, Images, fit_preprocessing
from tepal.workflow.fitting.cores import Cores
from tepal.workflow.fitting.encoded import Encoded
from tepal.workflow.fitting.fit import Setup
from tepal.workflow.fitting.network import Job, train_network
from tepal.workflow.pipeline import Pipeline
from tepal.workflow.recipes.auto.baseline import logistic_regression
from tepal.workflow.recipes.building import adapted
from tepal.workflow.scoring.figures import LOGISTIC, MAJORITY, Labels


def fit_logistic(setup: Setup, cores: Cores) -> Pipeline:
    """A logistic regression on standardised features, from all the rows of `setup`."""
    procedure, data = setup.procedure, setup.data
    if not isinstance(data.examples, Images) and procedure.recipe.encoding != Encoding():
        setup = setup._replace(preprocessing=fit_preprocessing(data.examples))
    encoded = Encoded.training(data, setup.preprocessing)
    recipe = adapted(logistic_regression(encoded.inputs), setup.preprocessing.input_shape)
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
