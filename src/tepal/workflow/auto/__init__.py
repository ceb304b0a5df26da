"""The rules that size recipes to the data. They never see a data set's name or its test part."""

from tepal.data import Dataset, Images
from tepal.workflow.auto import images, tables
from tepal.workflow.auto.scoring import logistic_regression, outer_folds_to_score
from tepal.workflow.recipe import Recipe

__all__ = ["logistic_regression", "outer_folds_to_score", "sized_recipe"]


def sized_recipe(name: str, data: Dataset) -> tuple[Recipe, tuple[str, ...]]:
    """The recipe `auto` or `quick` for this data, and sentences on what it does to the data."""
    examples = data.examples
    if not isinstance(examples, Images):
        return (tables.auto if name == "auto" else tables.quick)(examples, len(data.classes)), ()
    if name == "quick":
        return images.quick(examples), ("Augmentation: none.",)
    recipe, augmentation = images.auto(examples, data.labels)
    return recipe, (f"Augmentation: {augmentation}.",)
