"""Tables that stand for images: a column for each pixel, or a column of file names."""

import math
import os
import re
from pathlib import Path

import numpy as np

from tepal.data.images import read
from tepal.data.images.examples import Images
from tepal.data.images.listing import is_image_name, natural_order
from tepal.data.images.pixels import Shape
from tepal.data.options import ReadOptions
from tepal.data.tables.cells import Grid
from tepal.data.tables.kinds import ColumnReader
from tepal.data.tables.table import Column
from tepal.errors import TepalError

_PIXEL = re.compile(r"(pixel|pix|px)[ _]?\d+(_\d+)?|\d+x\d+", re.IGNORECASE)
_FEWEST_PIXELS = 64


def is_square_image(columns: int) -> bool:
    """Whether so many unnamed columns are likelier to be pixels than anything else."""
    return columns >= 256 and math.isqrt(columns) ** 2 == columns


def images_in(
    grid: Grid, names: list[str], options: ReadOptions, shape: Shape | None = None
) -> Images | None:
    """The images that these columns hold or name, if any. `shape` is a trained model's."""
    pixels = sorted(filter(_PIXEL.fullmatch, names), key=lambda name: natural_order(name.lower()))
    if not grid.named and shape and len(names) in (shape[0] * shape[1], np.prod(shape)):
        pixels = names
    if not (grid.named or grid.typed or shape) and _look_like_pixels(grid, names):
        pixels = names
    if len(pixels) >= max(_FEWEST_PIXELS, len(names) - 2):
        values = ColumnReader(grid, options).numbers([Column(name, "number") for name in pixels])
        values = values.astype(np.float32, copy=False)
        if np.isnan(values).any():
            place, row = np.argwhere(np.isnan(values))[0]
            raise TepalError(f"{grid.cell(pixels[place], row)} is not a pixel's value.")
        return read.from_pixels(values.T, options, shape)
    for name in names:
        files = [word.replace("\\", "/") for word in grid.columns[name].words[1:20] if word]
        if not (files and all(map(is_image_name, files))):
            continue
        folder = _folder_with(files[0], grid.path)
        # Beside measurements, file names that lead nowhere only say where each row came from.
        if len(names) == 1 or shape or any((folder / file).is_file() for file in files):
            texts = grid.columns[name].texts()
            if not texts.all():
                raise TepalError(f"{grid.cell(name, int(np.argmax(texts == '')))} names no image.")
            paths = [folder / text.replace("\\", "/") for text in texts]
            return read.from_paths(paths, options, shape)
    return None


def require_images(grid: Grid, names: list[str], options: ReadOptions, shape: Shape) -> Images:
    images = images_in(grid, names, options, shape)
    if images is None:
        raise TepalError(
            "This model takes images, but the table has neither a column of image files "
            "nor columns named pixel0, pixel1 and so on."
        )
    return images


def _folder_with(file: str, table: Path) -> Path:
    """The table's own folder, the working one, or one beside the table, as `train` by train.csv."""
    if home := next((place for place in (table.parent, Path()) if (place / file).is_file()), None):
        return home
    # Unlike `Path.is_file`, this does not raise for a folder that may not be entered.
    beside = [place for place in table.parent.glob("*/") if os.path.isfile(place / file)]  # noqa: PTH113
    if len(beside) > 1:
        beside = [place for place in beside if table.stem and place.name.startswith(table.stem)]
    return beside[0] if len(beside) == 1 else table.parent


def _look_like_pixels(grid: Grid, names: list[str]) -> bool:
    """As in the common MNIST files that have no header: a square of levels that reach white."""
    if not is_square_image(len(names)):
        return False
    levels = {word for name in names for word in grid.columns[name].take(slice(50)).as_text().words}
    return levels <= {"", *map(str, range(256))} and not levels.isdisjoint({"254", "255"})
