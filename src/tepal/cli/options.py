"""The options that commands share. Each is a keyword of the same name in Python."""

import re
from typing import Any

from click import IntRange, Option


def option(usage: str, text: str, **more: Any) -> Option:
    """From its usage as the help shows it: "-o --output FILE", or "--resume" for a switch."""
    *names, last = usage.split()
    if last.startswith("-"):
        return Option([*names, last], help=text, is_flag=True, **more)
    if last == "N":
        more.setdefault("type", int)
    return Option(names, help=text, metavar=last, show_default="default" in more, **more)


def _image_size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d{1,9})(?:[x×](\d{1,9}))?", text.lower())):
        raise ValueError("expected a side such as 28, or height and width such as 32x64")
    return int(found[1]), int(found[2] or found[1])


JSON = option("--json", "Print one JSON object.")
TARGET = option("--target COLUMN", "The column to predict, by name or number.")
THREADS = option("--threads N", "The most cores to use.", type=IntRange(1))
REPORT = option("--report FILE.html", "Write an HTML report to this file.")
GROUP = option(
    "--group COLUMN",
    "Keep the rows that share this column on one side of every split. For images, a regular "
    "expression that finds the group in a file's name.",
)
FILE_OPTIONS = (
    option("--sheet NAME", "The worksheet, by name or number."),
    option("--header/--no-header", "Whether the first row names the columns.", default=None),
    option("--separator MARK", "The character between fields, 'tab' or 'space'."),
    option("--decimal MARK", "The decimal mark: '.' or ','."),
    option("--date-order dmy|mdy", "How to read 01/02/2024."),
    option("--encoding NAME", "The text encoding, such as cp1252."),
    option("--missing TEXT", "Another spelling of a missing value. Repeatable.", multiple=True),
)
DATA_OPTIONS = (
    TARGET,
    option("--ignore COLUMN", "Leave this column out. Repeatable.", multiple=True),
    option("--keep COLUMN", "Use a column that would be left out. Repeatable.", multiple=True),
    option("--categorical COLUMN", "Read this column as categories. Repeatable.", multiple=True),
    GROUP,
    option("--time COLUMN", "Score on the latest rows, by this column."),
    option("--image-size N|HxW", "The working size of images.", type=_image_size),
    *FILE_OPTIONS,
)
MODEL_OPTIONS = (
    option("-o --output MODEL", "By default, a new name after the data."),
    option(
        "--recipe NAME|FILE.toml",
        "auto, quick, mlp-dropout, mlp-small, lenet5, or a file.",
        default="auto",
    ),
    option("--test DATA", "Labelled data for the score and nothing else."),
    option("--seed N", "The same seed gives the same model.", default=0),
    option("--balance", "Trade accuracy for rare classes."),
    option("--report FILE.html", "By default, a new name beside the model."),
    option("--no-report", "Write no report."),
    option("-q --quiet", "Show no notes or progress."),
    JSON,
    THREADS,
)
