"""Every plot by its name."""

from collections.abc import Callable

from tepal.errors import TepalError, unknown
from tepal.report import (
    class_plots,
    feature_plots,
    image_plots,
    mistakes,
    result_plots,
    training_plots,
)
from tepal.report.charts import Plot
from tepal.report.subject import Subject

# Each gives None where it does not apply, for want of the thing beside it.
PLOTS: dict[str, tuple[Callable[[Subject], Plot | None], str]] = {
    "classes": (class_plots.class_counts, "labels"),
    "shares": (class_plots.class_shares, "labels"),
    "features": (feature_plots.features, "a table"),
    "samples": (image_plots.samples, "images"),
    "augmented": (image_plots.augmented, "images, and a model whose recipe augments them"),
    "accuracy": (training_plots.accuracy, "a model"),
    "loss": (training_plots.loss, "a model"),
    "learning_rate": (training_plots.learning_rate, "a model"),
    "baselines": (result_plots.comparison, "a model"),
    "confusion": (result_plots.confusion, "a model"),
    "calibration": (result_plots.calibration, "a model"),
    "importance": (feature_plots.importance, "a model, and table rows that it did not learn from"),
    "mistakes": (lambda s: mistakes.pictured(mistakes.mistakes(s)), "images that a model mistook"),
    "mislabels": (lambda s: mistakes.pictured(mistakes.mislabels(s)), "images that a model doubts"),
}


def plot_named(name: str, subject: Subject) -> Plot:
    if name not in PLOTS:
        raise unknown("plot", name, PLOTS)
    describe, needs = PLOTS[name]
    if described := describe(subject):
        return described
    remedy = "" if subject.evidence else " A model file holds no rows: pass them as `data`."
    raise TepalError(f"The plot {name!r} needs {needs}.{remedy}")
