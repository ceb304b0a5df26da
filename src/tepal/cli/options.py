"""The options that commands share. Each is a keyword of the same name in Python."""

import inspect
import re
from collections.abc import Callable
from typing import Annotated, Any

from typer import BadParameter, Option

Command = Callable[..., None]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]


def _option(
    name: str, kind: Any, text: str, *flags: str, default: Any = None, **more: Any
) -> inspect.Parameter:
    annotation = Annotated[kind, Option(*flags, help=text, **more)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _image_size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d{1,9})(?:[x×](\d{1,9}))?", text.lower())):
        raise BadParameter("expected a side such as 28, or height and width such as 32x64")
    return int(found[1]), int(found[2] or found[1])


Text, Texts, Count = str | None, list[str] | None, int | None

TARGET = _option("target", Text, "The column to predict, by name or number.", metavar="COLUMN")
THREADS = _option("threads", Count, "The most cores to use.", min=1, metavar="N")
REPORT = _option("report", Text, "Write an HTML report to this file.", metavar="FILE.html")
RESUME = _option("resume", bool, "Go on from a stopped training.", "--resume", default=False)
GROUP = _option(
    "group",
    Text,
    "Keep the rows that share this column on one side of every split. For images, a regular "
    "expression that finds the group in a file's name.",
    metavar="COLUMN",
)
FILE_OPTIONS = (
    _option("sheet", Text, "The worksheet, by name or number.", metavar="NAME"),
    _option(
        "header", bool | None, "Whether the first row names the columns.", "--header/--no-header"
    ),
    _option("separator", Text, "The character between fields, 'tab' or 'space'.", metavar="MARK"),
    _option("decimal", Text, "The decimal mark: '.' or ','.", metavar="MARK"),
    _option("date_order", Text, "How to read 01/02/2024.", metavar="dmy|mdy"),
    _option("encoding", Text, "The text encoding, such as cp1252.", metavar="NAME"),
    _option("missing", Texts, "Another spelling of a missing value. Repeatable.", metavar="TEXT"),
)
DATA_OPTIONS = (
    TARGET,
    _option("ignore", Texts, "Leave this column out. Repeatable.", metavar="COLUMN"),
    _option("keep", Texts, "Use a column that would be left out. Repeatable.", metavar="COLUMN"),
    _option("categorical", Texts, "Read this column as categories. Repeatable.", metavar="COLUMN"),
    GROUP,
    _option("time", Text, "Score on the latest rows, by this column.", metavar="COLUMN"),
    _option("image_size", Any, "The working size of images.", parser=_image_size, metavar="N|HxW"),
    *FILE_OPTIONS,
)
TRAINING_OPTIONS = (
    _option(
        "recipe",
        str,
        "auto, quick, mlp-dropout, mlp-small, lenet5, or a file.",
        default="auto",
        metavar="NAME|FILE.toml",
    ),
    _option("test", Text, "Labelled data for the score and nothing else.", metavar="DATA"),
    _option("folds", Count, "Score by cross-validation with this many folds.", metavar="N"),
    _option("epochs", Count, "Replace the recipe's number of epochs.", metavar="N"),
    _option("seed", int, "The same seed gives the same model.", default=0, metavar="N"),
    _option("balance", bool, "Trade accuracy for rare classes.", "--balance", default=False),
    _option("report", Text, "By default, a new name beside the model.", metavar="FILE.html"),
    _option("no_report", bool, "Write no report.", "--no-report", default=False),
    _option("quiet", bool, "Show no notes or progress.", "--quiet", "-q", default=False),
    THREADS,
)
TUNING_OPTIONS = (
    _option("seconds", float | None, "How long to search; by default, 60.", metavar="N"),
    _option("trials", Count, "How many recipes to try.", metavar="N"),
    _option("scheduler", Text, "Run the trials on this Dask cluster.", metavar="ADDRESS"),
    _option("study", Text, "Where trials are kept; by default, beside the model.", metavar="FILE"),
    _option("folds", Count, "Judge each trial on this many inner folds.", metavar="N"),
    _option("epochs", Count, "Fix the number of epochs.", metavar="N"),
    *(option for option in TRAINING_OPTIONS if option.name not in ("folds", "epochs")),
)


def taking(*options: inspect.Parameter) -> Callable[[Command], Command]:
    """Offer these options on a command, which receives them as its `**keywords`."""

    def extend(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        parameters = [*own, *options]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return extend
