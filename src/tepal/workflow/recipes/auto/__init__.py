"""The rules that size recipes to the data. They never see a data set's name or its test part."""

from tepal.data import Dataset, ImagePreprocessing, Images
from tepal.data.images.marks.form import Marks
from tepal.workflow.recipes.auto import images, tables
from tepal.workflow.recipes.auto.scoring import logistic_regression, outer_folds_to_score
from tepal.workflow.recipes.recipe import Recipe
from tepal.workflow.scoring.repeats import Repeats

__all__ = ["logistic_regression", "outer_folds_to_score", "sized_recipe"]


def sized_recipe(name: str, data: Dataset, seed: int) -> tuple[Recipe, tuple[str, ...]]:
    """The recipe `auto` or `quick` for this data, and sentences on what it does to the data."""
    examples = data.examples
    if not isinstance(examples, Images):
        return (tables.auto if name == "auto" else tables.quick)(examples, len(data.classes)), ()
    if name == "quick":
        return images.quick(examples), ("Augmentation: none.",)
    recipe, augmentation = images.auto(examples, _marks(data, examples, seed))
    return recipe, (f"Augmentation: {augmentation}.",)


def _marks(data: Dataset, examples: Images, seed: int) -> Marks | None:
    """What the images are like, judged without those that will be held back for the score."""
    rows = Repeats.find(data).splitter(data, seed).holdout(images.holdout(examples)).learn
    return ImagePreprocessing.fit(examples.take(rows), data.labels[rows]).marks
