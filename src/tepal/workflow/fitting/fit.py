"""Following a recipe from raw rows to a pipeline: one network, an ensemble, or a finished one."""

from collections.abc import Iterator, Sequence
from copy import replace
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from tepal import nn
from tepal.data import Dataset, Preprocessing, fit_preprocessing
from tepal.workflow.calibration import Calibration, Floats, logits_of
from tepal.workflow.fitting.cores import Cores
from tepal.workflow.fitting.encoded import Encoded
from tepal.workflow.fitting.network import Job, Trained, train_network
from tepal.workflow.fitting.progress import Bookmark, Curves
from tepal.workflow.pipeline import Pipeline
from tepal.workflow.recipes.building import adapted, callbacks_choose
from tepal.workflow.recipes.procedure import Procedure
from tepal.workflow.recipes.recipe import Finish, Layer, Part, Recipe
from tepal.workflow.scoring.figures import Answers, Labels
from tepal.workflow.scoring.splits import Rows, Split, Splitter

DEFAULT_VALIDATION_SPLIT = 0.15


class Setup(NamedTuple):
    """All that is learned from the rows before any network is trained."""

    procedure: Procedure
    data: Dataset
    splitter: Splitter
    preprocessing: Preprocessing
    finishing: Split | None
    """For a recipe with a finish. Its held rows choose nothing, and so can give a score."""

    @classmethod
    def of(cls, procedure: Procedure, data: Dataset, splitter: Splitter) -> Setup:
        recipe = procedure.recipe
        split = splitter.holdout(recipe.holdout) if recipe.finish else None
        learn = data.take(split.learn) if split else data
        preprocessing = fit_preprocessing(learn.examples, recipe.encoding, learn.labels)
        return cls(procedure.suited_to(preprocessing), data, splitter, preprocessing, split)

    def pipeline(self, networks: Sequence[nn.Model], labels: Labels) -> Pipeline:
        """Uncalibrated, for networks that learned from rows with these labels."""
        classes = self.data.classes
        factors = priorities(labels, len(classes), self.procedure.balance)
        identity = Calibration.identity(len(classes))
        return Pipeline(self.preprocessing, tuple(networks), identity, classes, factors)


class Fit(NamedTuple):
    pipeline: Pipeline
    curves: tuple[Curves, ...]
    out_of_fold: Answers | None = None
    """Answers from networks that did not learn from those rows."""
    twin: Pipeline | None = None
    """What gave those answers, if the recipe has a finish."""


@dataclass(frozen=True)
class Fitting:
    setup: Setup
    cores: Cores
    watch: Encoded | None = None
    """Rows that may give the validation curves, so long as nothing is chosen by them."""
    shipped: bool = True
    """False for a fit that only serves a score, which needs no curves and writes no files."""
    bookmark: Bookmark = field(default_factory=Bookmark)

    def run(self) -> Fit:
        procedure, data, splitter, preprocessing, split = self.setup
        recipe = procedure.recipe
        if recipe.members > 1 and (folds := splitter.member_folds(recipe.members)):
            return self._ensemble(folds)
        encoded = Encoded.training(data, preprocessing)
        if split and recipe.finish:
            return self._finished(encoded, split, recipe.finish)
        network, curves = self._train_validated(encoded, np.arange(len(data)), self.watch)
        return Fit(self.setup.pipeline([network], data.labels), (curves,))

    def _ensemble(self, folds: list[Split]) -> Fit:
        procedure, data, _, preprocessing, _ = self.setup
        watched = self.shipped or callbacks_choose(procedure.recipe)
        # With the rows in the order of their folds, no member needs a copy of any.
        rows = np.concatenate([fold.held for fold in folds])
        order = np.append(rows, np.delete(np.arange(len(data)), rows))
        encoded, places = Encoded.training(data.take(order), preprocessing), np.argsort(order)
        edges = [0, *accumulate(len(fold.held) for fold in folds)]

        def train_member(number: int) -> tuple[nn.Model, Curves, Floats]:
            judge = encoded.take(slice(edges[number], edges[number + 1]))
            job = self._job(
                number, encoded, places[folds[number].learn], judge if watched else None
            )
            network, curves = train_network(replace(job, judge=judge), self.cores)
            return network, curves, self._logits(network, judge)

        networks, curves, parts = zip(*self.cores.map(train_member, len(folds)), strict=True)
        logits, labels = np.concatenate(parts), data.labels[rows]
        calibration = Calibration.fit(logits, labels)
        pipeline = replace(self.setup.pipeline(networks, data.labels), calibration=calibration)
        if not self.shipped:
            return Fit(pipeline, curves)
        probabilities = calibration.apply(logits)
        answers = Answers(rows, labels, pipeline.choose(probabilities), probabilities)
        return Fit(pipeline, curves, answers)

    def _finished(self, encoded: Encoded, split: Split, finish: Finish) -> Fit:
        """Train once with rows held back, then finish twice: without those rows and with them.

        The first twin gives the score and the calibration, and the second is shipped. That takes
        a few more epochs, where training again on all rows would take twice the time.
        """
        _, data, splitter, preprocessing, _ = self.setup
        held = Encoded.new(data.take(split.held), preprocessing)
        trunk, curves = self._train_validated(encoded, split.learn, held)
        closing = self._job(1, encoded, split.learn, held)
        weights = {layer.name: layer.get_weights() for layer in trunk.layers}
        closing = replace(closing, recipe=_closing(closing.recipe, finish), weights=weights)
        twin, closing_curves = train_network(closing, self.cores)
        whole = replace(closing, rows=None, watch=None, bookmark=self.bookmark / "all")
        network, _ = train_network(whole, self.cores)

        judged = self.setup.pipeline([twin], data.labels[split.learn])
        logits = self._logits(twin, held)
        probabilities = judged.calibration.apply(logits)
        # Each half is calibrated by the other, so that no row bears on its own score.
        for other, own in splitter.take(split.held).member_folds(2):
            by_other = Calibration.fit(logits[other], held.labels[other])
            probabilities[own] = by_other.apply(logits[own])
        answers = Answers(split.held, held.labels, judged.choose(probabilities), probabilities)
        calibration = Calibration.fit(logits, held.labels)
        pipeline = replace(self.setup.pipeline([network], data.labels), calibration=calibration)
        return Fit(pipeline, (curves.followed_by(closing_curves),), answers, judged)

    def _train_validated(self, encoded: Encoded, rows: Rows, watch: Encoded | None) -> Trained:
        """Train on `rows`, less a validation part of their own if the recipe needs one."""
        recipe = self.setup.procedure.recipe
        if share := recipe.validation_split or DEFAULT_VALIDATION_SPLIT * callbacks_choose(recipe):
            learn, held = self.setup.splitter.take(rows).holdout(share)
            rows, watch = rows[learn], encoded.take(rows[held])
        return train_network(self._job(0, encoded, rows, watch), self.cores)

    def _job(self, number: int, data: Encoded, rows: Rows, watch: Encoded | None) -> Job:
        procedure = self.setup.procedure
        return Job(
            recipe=adapted(procedure.recipe, data.inputs.shape[1:]),
            seed=int(np.random.SeedSequence([procedure.seed, number]).generate_state(1)[0]),
            data=data,
            rows=rows,
            watch=watch,
            weights=procedure.frozen_weights,
            metrics=procedure.metrics,
            write_files=self.shipped and number == 0,
            bookmark=self.bookmark / number,
        )

    def _logits(self, network: nn.Model, rows: Encoded) -> Floats:
        return logits_of(network.predict(rows.inputs, threads=self.cores.threads))


def priorities(labels: Labels, classes: int, balance: bool) -> tuple[float, ...]:
    """Dividing calibrated probabilities by the class shares maximises balanced accuracy."""
    if not balance:
        return (1.0,) * classes
    counts = np.bincount(labels, minlength=classes)
    return tuple(((counts > 0) * counts.mean() / counts.clip(1)).tolist())


def _closing(recipe: Recipe, finish: Finish) -> Recipe:
    """The recipe without augmentation or callbacks, at a rate that falls to zero."""
    optimizer = recipe.optimizer if isinstance(recipe.optimizer, Part) else Part(recipe.optimizer)
    decay = {"initial_learning_rate": finish.learning_rate, "decay_steps": "100%"}
    rate = {"learning_rate": {"class_name": "CosineDecay", "config": decay}}
    return replace(
        recipe,
        epochs=finish.epochs,
        optimizer=Part(optimizer.class_name, optimizer.config | rate),
        callbacks=(),
        layers=tuple(_without_augmentation(recipe.layers)),
    )


def _without_augmentation(layers: tuple[Layer, ...]) -> Iterator[Layer]:
    branched = any(layer.inputs for layer in layers)
    for layer in layers:
        if not layer.class_name.startswith("Random"):
            yield layer
        elif branched:
            # Branches may start from its name, so a layer that does nothing takes its place.
            config = {"activation": "linear", "name": layer.config["name"]}
            yield Layer("Activation", config, layer.inputs)
