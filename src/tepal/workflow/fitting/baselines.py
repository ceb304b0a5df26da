"""The simple classifiers that a network has to beat."""

import numpy as np

from tepal.data import Dataset, Images, Preprocessing, fit_preprocessing
from tepal.workflow.fitting.cores import Cores
from tepal.workflow.fitting.fit import priorities
from tepal.workflow.fitting.network import Encoded, Lesson, teach
from tepal.workflow.recipes.auto import logistic_regression
from tepal.workflow.recipes.building import adapted
from tepal.workflow.recipes.procedure import Procedure
from tepal.workflow.scoring.figures import LOGISTIC, MAJORITY, Labels


def baseline_choices(
    learn: Dataset, held: Dataset, preprocessing: Preprocessing, procedure: Procedure, crew: Cores
) -> dict[str, Labels]:
    """What each baseline answers for `held`, having learned from the same rows as the network."""
    if not isinstance(learn.examples, Images):
        preprocessing = fit_preprocessing(learn.examples)
    with crew.seat():
        encoded = Encoded.training(learn, preprocessing)
        recipe = adapted(logistic_regression(encoded.inputs), preprocessing.input_shape)
        lesson = Lesson(recipe, procedure.seed, learn.classes, encoded)
        network = teach(lesson, crew, counted=False).network
        inputs = Encoded.new(held, preprocessing).inputs
        probabilities = network.predict(inputs, verbose=0, threads=crew.threads)
    weights = priorities(learn.labels, len(learn.classes), procedure.balance)
    return {
        MAJORITY: np.full(len(held), np.bincount(learn.labels).argmax(), np.int32),
        LOGISTIC: (probabilities * weights).argmax(axis=1),
    }
