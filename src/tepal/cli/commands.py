"""Each command parses, calls the library and presents. Heavy imports wait, so --help is quick."""

import sys
from collections.abc import Callable
from json import dumps
from typing import Any

import click
from click import Argument, Command, Parameter, echo

import tepal
from tepal.cli.options import (
    DATA_OPTIONS,
    FILE_OPTIONS,
    GROUP,
    JSON,
    MODEL_OPTIONS,
    REPORT,
    TARGET,
    THREADS,
    option,
)
from tepal.workflow.plain_text import printable

DATA, MODEL = Argument(["data"]), Argument(["model"])
_DATA_HELP = (
    "DATA is a file, a folder, - for standard input, or iris, digits, mnist or fashion-mnist."
)


def _example(*lines: str) -> str:
    # The backspace keeps the lines from being wrapped.
    return "\b\nExample:\n" + "\n".join(f"  tepal {line}" for line in lines)


@click.group(
    epilog=_example("train iris", "predict iris.tepal flowers.csv"),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(tepal.__version__, message="tepal %(version)s")
def app() -> None:
    """Train, honestly score and deploy a neural classifier in seconds on a CPU."""


@app.result_callback()
def _flush(_: None) -> None:
    """Now, while a full disk or a closed pipe can still be reported as such."""
    sys.stdout.flush()


def _command(examples: list[str], *parameters: Parameter) -> Callable[[Any], Command]:
    note = f"{_DATA_HELP}\n\n" if any(each.name == "data" for each in parameters) else ""
    return app.command(params=list(parameters), epilog=note + _example(*examples))


@_command(
    ["train customers.csv --target churn -o churn.tepal"],
    DATA,
    *MODEL_OPTIONS,
    option("--folds N", "Score by cross-validation with this many folds."),
    option("--epochs N", "Replace the recipe's number of epochs."),
    option("--resume", "Go on from a stopped training."),
    *DATA_OPTIONS,
)
def train(**options: Any) -> None:
    """Train a model, score it honestly and save it."""
    _make(tepal.train, **options)


@_command(
    ["tune customers.csv --target churn --seconds 120 -o churn.tepal"],
    DATA,
    option("--seconds N", "How long to search; by default, 60.", type=float),
    option("--trials N", "How many recipes to try."),
    option("--scheduler ADDRESS", "Run the trials on this Dask cluster."),
    option("--study FILE", "Where trials are kept; by default, beside the model."),
    *MODEL_OPTIONS,
    option("--folds N", "Judge each trial on this many inner folds."),
    option("--epochs N", "Fix the number of epochs."),
    *DATA_OPTIONS,
)
def tune(**options: Any) -> None:
    """Search for a better recipe, and save it with its model."""
    from tepal.workflow.outputs import TUNED_RECIPE

    model = _make(tepal.tune, **options)
    echo(f"The recipe is {model.path and model.path.with_suffix(TUNED_RECIPE)}.", err=True)


def _make(
    make: Callable[..., tepal.Model],
    output: str | None,
    report: str | None,
    no_report: bool,
    json: bool,
    **options: Any,
) -> tepal.Model:
    from tepal.workflow.summaries import training_text

    model = make(output=output or True, report=not no_report and (report or True), **options)
    echo(_json(model.to_dict()) if json else training_text(model.record))
    echo(f"Saved {model.path} after {model.fit_seconds:.1f} s.", err=True)
    if model.report_path:
        echo(f"The report is {model.report_path}.", err=True)
    return model


@_command(
    ["predict churn.tepal new.csv -o answers.xlsx", "predict mnist.tepal 7.png"],
    MODEL,
    Argument(["data"], nargs=-1, required=True),
    option("-o --output FILE", "Write .csv, .tsv, .xlsx, .parquet or .jsonl; else, print CSV."),
    option("--save-seen FOLDER", "Save each image as the network saw it."),
    THREADS,
    *FILE_OPTIONS,
)
def predict(model: str, data: tuple[str, ...], output: str | None, **options: Any) -> None:
    """Answer each row or image, with probabilities and flags."""
    tepal.load(model).predict(*data, output=output or "-", **options)


@_command(
    ["evaluate churn.tepal last-month.csv"],
    *(MODEL, DATA, JSON, TARGET, GROUP, REPORT, THREADS, *FILE_OPTIONS),
)
def evaluate(model: str, json: bool, **options: Any) -> None:
    """Score a model on labelled data that it has not seen."""
    from tepal.workflow.summaries import score_text

    score = tepal.load(model).evaluate(**options)
    echo(_json(score.to_dict()) if json else score_text(score))


@_command(["inspect customers.xlsx --sheet 2024 --target churn"], DATA, JSON, REPORT, *DATA_OPTIONS)
def inspect(json: bool, **options: Any) -> None:
    """Show how data is read, before any training."""
    from tepal.workflow.summaries import data_text

    facts = tepal.inspect(**options)
    echo(_json(facts) if json else data_text(facts))


@_command(["summary churn.tepal"], MODEL)
def summary(model: str) -> None:
    """Show a model's inputs, network, training and score."""
    tepal.load(model).summary()


@_command(
    ["recipe lenet5 > mine.toml", "recipe churn.tepal > mine.toml"],
    Argument(["source"], metavar="NAME|MODEL"),
)
def recipe(source: str) -> None:
    """Print a built-in recipe or a model's, to copy and edit."""
    echo(tepal.recipe(source), nl=False)


@_command(["export churn.tepal churn.onnx"], MODEL, Argument(["path"], metavar="FILE"))
def export(model: str, path: str) -> None:
    """Write a model as an .onnx, .keras or .h5 file. It says which steps stay outside the file."""
    steps = tepal.load(model).export(path)
    numbered = (f"{number}. {step}" for number, step in enumerate(steps, 1))
    echo(printable("\n".join([f"Saved {path}. To get Tepal's answers from it:", *numbered])))


@_command(
    ["serve churn.tepal --port 8080"],
    MODEL,
    option("--host HOST", "0.0.0.0 lets other computers connect.", default="127.0.0.1"),
    option("--port N", "0 takes any free port.", default=8000),
)
def serve(**options: Any) -> None:
    """Answer over HTTP, with a page to try the model."""
    tepal.serve(**options)


def _json(facts: dict[str, Any]) -> str:
    return dumps(facts, ensure_ascii=False)
