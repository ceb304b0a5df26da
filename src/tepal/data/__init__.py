"""Read tables and images; fit and apply their preprocessing."""

from tepal.data.dataset import Dataset, Flags, Rows
from tepal.data.description import describe
from tepal.data.images.examples import Images
from tepal.data.images.preprocessing import ImagePreprocessing
from tepal.data.options import Encoding, ReadOptions
from tepal.data.predictions import Predictions, write_predictions
from tepal.data.sources import (
    Examples,
    Preprocessing,
    fit_preprocessing,
    load,
    load_like,
    read_unlabelled,
    row_names,
)
from tepal.data.tables.preprocessing import Field, TablePreprocessing
from tepal.data.tables.table import Column, Table, TableLayout

__all__ = [
    "Column",
    "Dataset",
    "Encoding",
    "Examples",
    "Field",
    "Flags",
    "ImagePreprocessing",
    "Images",
    "Predictions",
    "Preprocessing",
    "ReadOptions",
    "Rows",
    "Table",
    "TableLayout",
    "TablePreprocessing",
    "describe",
    "fit_preprocessing",
    "load",
    "load_like",
    "read_unlabelled",
    "row_names",
    "write_predictions",
]
