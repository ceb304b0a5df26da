"""Following a recipe from raw rows to a pipeline: one network, an ensemble, or a finished one."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import msgspec
import numpy as np

from tepal import nn
from tepal.data import Dataset, Preprocessing, fit_preprocessing
from tepal.workflow.calibration import Calibration, logits_of
from tepal.workflow.fitting.cores import Cores
from tepal.workflow.fitting.network import Encoded, Lesson, Taught, teach
from tepal.workflow.fitting.progress import Bookmark, Curves
from tepal.workflow.pipeline import Pipeline
from tepal.workflow.recipes.building import adapted, callbacks_choose
from tepal.workflow.recipes.procedure import Procedure
from tepal.workflow.recipes.recipe import Finish, Layer, Part, Recipe
from tepal.workflow.scoring.figures import Answers, Labels
from tepal.workflow.scoring.splits import Split, Splitter

DEFAULT_VALIDATION_SPLIT = 0.15


class Fit(NamedTuple):
    pipeline: Pipeline
    curves: tuple[Curves, ...]
    out_of_fold: Answers | None = None
    """Answers from networks that did not learn from those rows."""
    untouched: Split | None = None
    """The split behind those answers, if its held rows chose nothing and so can give a score."""
    twin: Pipeline | None = None
    """What gave the answers for that split."""


@dataclass(frozen=True)
class Fitting:
    procedure: Procedure
    data: Dataset
    splitter: Splitter
    crew: Cores
    watch: Dataset | None = None
    """Rows that may give the validation curves, so long as nothing is chosen by them."""
    shipped: bool = True
    """False for a fit that only serves a score, which needs no curves and writes no files."""
    bookmark: Bookmark = field(default_factory=Bookmark)

    def run(self) -> Fit:
        recipe = self.procedure.recipe
        if recipe.members > 1 and (folds := self.splitter.member_folds(recipe.members)):
            return self._ensemble(folds)
        return self._finished(recipe.finish) if recipe.finish else self._single()

    def _single(self) -> Fit:
        preprocessing, encoded = self._encode(self.data)
        watch = Encoded.new(self.watch, preprocessing) if self.watch else None
        network, curves = self._teach_validated(encoded, self.splitter, watch)
        return Fit(self._pipeline(preprocessing, [network], encoded.labels), (curves,))

    def _ensemble(self, folds: list[Split]) -> Fit:
        preprocessing, encoded = self._encode(self.data)
        watched = self.shipped or callbacks_choose(self.procedure.recipe)

        def teach_member(number: int) -> Taught:
            with self.crew.seat():
                learn, judge = (encoded.take(rows) for rows in folds[number])
                lesson = self._lesson(learn, judge if watched else None, number)
                return teach(replace(lesson, judge=judge), self.crew)

        networks, curves = zip(*self.crew.map(teach_member, range(len(folds))), strict=True)
        pipeline = self._pipeline(preprocessing, list(networks), encoded.labels)
        logits = np.concatenate(
            [
                logits_of(network.predict(encoded.take(fold.held).inputs, threads=1))
                for network, fold in zip(networks, folds, strict=True)
            ]
        )
        rows = np.concatenate([fold.held for fold in folds])
        calibration = Calibration.fit(logits, encoded.labels[rows])
        probabilities = calibration.apply(logits)
        answers = Answers(rows, encoded.labels[rows], pipeline.choose(probabilities), probabilities)
        return Fit(replace(pipeline, calibration=calibration), curves, answers)

    def _finished(self, finish: Finish) -> Fit:
        """Train once with rows held back, then finish twice: without those rows and with them.

        The first twin gives the score and the calibration, and the second is shipped. That takes
        a few more epochs, where training again on all rows would take twice the time.
        """
        split = self.splitter.holdout(self.procedure.recipe.holdout)
        preprocessing, learn = self._encode(self.data.take(split.learn))
        held = Encoded.new(self.data.take(split.held), preprocessing)
        encoded = Encoded.training(self.data, preprocessing)
        trunk, curves = self._teach_validated(learn, self.splitter.take(split.learn), held)
        closing = replace(
            self._lesson(learn, held, 1),
            recipe=_closing(adapted(self.procedure.recipe, preprocessing.input_shape), finish),
            weights={layer.name: layer.get_weights() for layer in trunk.layers},
        )
        with self.crew.seat():
            twin, closing_curves = teach(closing, self.crew)
            whole = replace(closing, learn=encoded, watch=None, bookmark=self.bookmark / "all")
            network, _ = teach(whole, self.crew)

        judged = self._pipeline(preprocessing, [twin], learn.labels)
        logits = logits_of(twin.predict(held.inputs, threads=self.crew.threads))
        probabilities = judged.calibration.apply(logits)
        # Each half is calibrated by the other, so that no row bears on its own score.
        for other, own in self.splitter.take(split.held).member_folds(2):
            by_other = Calibration.fit(logits[other], held.labels[other])
            probabilities[own] = by_other.apply(logits[own])
        answers = Answers(split.held, held.labels, judged.choose(probabilities), probabilities)
        pipeline = replace(
            self._pipeline(preprocessing, [network], encoded.labels),
            calibration=Calibration.fit(logits, held.labels),
        )
        return Fit(pipeline, (curves.followed_by(closing_curves),), answers, split, judged)

    def _teach_validated(self, rows: Encoded, splitter: Splitter, watch: Encoded | None) -> Taught:
        """Train on `rows`, less a validation part of their own if the recipe needs one."""
        recipe = self.procedure.recipe
        if share := recipe.validation_split or DEFAULT_VALIDATION_SPLIT * callbacks_choose(recipe):
            rows, watch = (rows.take(part) for part in splitter.holdout(share))
        with self.crew.seat():
            return teach(self._lesson(rows, watch, 0), self.crew)

    def _encode(self, data: Dataset) -> tuple[Preprocessing, Encoded]:
        preprocessing = fit_preprocessing(
            data.examples, self.procedure.recipe.encoding, data.labels
        )
        return preprocessing, Encoded.training(data, preprocessing)

    def _lesson(self, learn: Encoded, watch: Encoded | None, number: int) -> Lesson:
        procedure = self.procedure
        return Lesson(
            recipe=adapted(procedure.recipe, learn.inputs.shape[1:]),
            seed=int(np.random.SeedSequence([procedure.seed, number]).generate_state(1)[0]),
            classes=self.data.classes,
            learn=learn,
            watch=watch,
            weights=procedure.frozen_weights,
            metrics=procedure.metrics,
            write_files=self.shipped and number == 0,
            bookmark=self.bookmark / number,
        )

    def _pipeline(
        self, preprocessing: Preprocessing, networks: list[nn.Model], labels: Labels
    ) -> Pipeline:
        classes = self.data.classes
        weights = priorities(labels, len(classes), self.procedure.balance)
        identity = Calibration.identity(len(classes))
        return Pipeline(preprocessing, tuple(networks), identity, classes, weights)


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
    return msgspec.structs.replace(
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
