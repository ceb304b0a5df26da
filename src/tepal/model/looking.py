"""Looking at data and recipes, without training."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from tepal import data as reader
from tepal.errors import TepalError
from tepal.files import FilePath
from tepal.model.calling import read_options, save_report
from tepal.model.trained import load
from tepal.workflow.outputs import check_report
from tepal.workflow.recipes.recipe import SIZED_RECIPES, recipe_text
from tepal.workflow.record import Evidence

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tepal.report.subject import Subject


def inspect(
    data: Any, target: str | None = None, *, report: FilePath | None = None, **reading: Any
) -> dict[str, Any]:
    """What `train` would read: each column's kind and role, class counts, notes and warnings."""
    if report:
        check_report(report, [data])
    dataset = reader.load(data, read_options(reading | {"target": target}))
    if report:
        save_report(report, _subject(dataset))
    return reader.describe(dataset)


def plot(name: str, data: Any, target: str | None = None, **reading: Any) -> "Figure":
    """One of the report's plots that need no model: classes, shares, features or samples."""
    from tepal.report.figures import figure

    dataset = reader.load(data, read_options(reading | {"target": target}))
    return figure(name, _subject(dataset))


def recipe(source: FilePath) -> str:
    """The TOML text of a built-in recipe, or of the recipe that a model file was trained with."""
    if source in SIZED_RECIPES:
        raise TepalError(f"{source} is sized to the data: train with it, then name the model here.")
    return load(source).record.recipe.to_toml() if Path(source).is_file() else recipe_text(source)


def _subject(data: reader.Dataset) -> Subject:
    from tepal.report.subject import Subject

    return Subject(evidence=Evidence(data))
