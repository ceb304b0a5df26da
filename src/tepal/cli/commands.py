"""Each command parses, calls the library and presents. Heavy imports wait, so --help is quick."""

import json
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer, echo

import tepal
from tepal.cli.options import (
    DATA_OPTIONS,
    FILE_OPTIONS,
    GROUP,
    REPORT,
    RESUME,
    TARGET,
    THREADS,
    TRAINING_OPTIONS,
    TUNING_OPTIONS,
    Json,
    taking,
)

app = Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

DATA_HELP = "A file, a folder, - for standard input, or iris, digits, mnist or fashion-mnist."
Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
ModelFile = Annotated[str, Argument(metavar="MODEL", help="A .tepal file.")]
NewModel = Annotated[
    str | None,
    Option("--output", "-o", metavar="MODEL", help="By default, a new name after the data."),
]


def _example(*lines: str) -> str:
    # The backspace keeps the lines from being wrapped.
    return "\b\nExample:\n" + "\n".join(f"  tepal {line}" for line in lines)


def _show_version(wanted: bool) -> None:
    if wanted:
        echo(f"tepal {tepal.__version__}")
        raise Exit


@app.callback(epilog=_example("train iris", "predict iris.tepal flowers.csv"))
def _tepal(
    version: Annotated[
        bool, Option("--version", help="Print the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Train, honestly score and deploy a neural classifier in seconds on a CPU."""


@app.command(epilog=_example("train customers.csv --target churn -o churn.tepal"))
@taking(*TRAINING_OPTIONS, RESUME, *DATA_OPTIONS)
def train(
    data: Data,
    output: NewModel = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Train a model, score it honestly and save it."""
    from tepal.workflow.summaries import training_text

    model = tepal.train(data, output=output or True, **_with_report(**options))
    echo(_json(model.to_dict()) if as_json else training_text(model.record))
    echo(f"Saved {model.path} after {model.fit_seconds:.1f} s.", err=True)
    _point_to_report(model)


@app.command(epilog=_example("tune customers.csv --target churn --seconds 120 -o churn.tepal"))
@taking(*TUNING_OPTIONS, *DATA_OPTIONS)
def tune(data: Data, output: NewModel = None, as_json: Json = False, **options: Any) -> None:
    """Search for a better recipe, and save it with its model."""
    from tepal.workflow.outputs import TUNED_RECIPE
    from tepal.workflow.summaries import training_text

    model = tepal.tune(data, output=output or True, **_with_report(**options))
    assert model.path
    echo(_json(model.to_dict()) if as_json else training_text(model.record))
    saved = f"{model.path} and {model.path.with_suffix(TUNED_RECIPE)}"
    echo(f"Saved {saved} after {model.fit_seconds:.1f} s.", err=True)
    _point_to_report(model)


@app.command(
    epilog=_example("predict churn.tepal new.csv -o answers.xlsx", "predict mnist.tepal 7.png")
)
@taking(THREADS, *FILE_OPTIONS)
def predict(
    model: ModelFile,
    data: Annotated[list[str], Argument(metavar="DATA...", help=DATA_HELP)],
    output: Annotated[
        str,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .csv, .tsv, .xlsx, .parquet or .jsonl file. By default, CSV is printed.",
            show_default=False,
        ),
    ] = "-",
    save_seen: Annotated[
        str | None, Option(metavar="FOLDER", help="Save each image as the network saw it.")
    ] = None,
    **options: Any,
) -> None:
    """Answer each row or image, with probabilities and flags."""
    tepal.load(model).predict(*data, output=output, save_seen=save_seen, **options)


@app.command(epilog=_example("evaluate churn.tepal last-month.csv"))
@taking(TARGET, GROUP, REPORT, THREADS, *FILE_OPTIONS)
def evaluate(model: ModelFile, data: Data, as_json: Json = False, **options: Any) -> None:
    """Score a model on labelled data that it has not seen."""
    from tepal.workflow.summaries import score_text

    score = tepal.load(model).evaluate(data, **options)
    echo(_json(score.to_dict()) if as_json else score_text(score))


@app.command(epilog=_example("inspect customers.xlsx --sheet 2024 --target churn"))
@taking(REPORT, *DATA_OPTIONS)
def inspect(data: Data, as_json: Json = False, **options: Any) -> None:
    """Show how data is read, before any training."""
    from tepal.workflow.summaries import data_text

    facts = tepal.inspect(data, **options)
    echo(_json(facts) if as_json else data_text(facts))


@app.command(epilog=_example("summary churn.tepal"))
def summary(model: ModelFile) -> None:
    """Show a model's inputs, network, training and score."""
    tepal.load(model).summary()


@app.command(epilog=_example("recipe lenet5 > mine.toml", "recipe churn.tepal > mine.toml"))
def recipe(
    source: Annotated[str, Argument(metavar="NAME|MODEL", help="A built-in recipe, or a model.")],
) -> None:
    """Print a recipe, to copy and edit."""
    echo(tepal.recipe(source), nl=False)


def _with_report(report: str | None, no_report: bool, **options: Any) -> dict[str, Any]:
    return options | {"report": False if no_report else report or True}


def _point_to_report(model: "tepal.Model") -> None:
    if model.report_path:
        echo(f"The report is {model.report_path}.", err=True)


@app.command(epilog=_example("export churn.tepal churn.onnx"))
def export(
    model: ModelFile,
    path: Annotated[str, Argument(metavar="FILE", help="An .onnx, .keras or .h5 file.")],
) -> None:
    """Write a model for other programs, and say which steps stay outside the file."""
    from tepal.workflow.plain_text import printable

    steps = tepal.load(model).export(path)
    numbered = (f"{number}. {step}" for number, step in enumerate(steps, 1))
    echo(printable("\n".join([f"Saved {path}. To get Tepal's answers from it:", *numbered])))


@app.command(epilog=_example("serve churn.tepal --port 8080"))
def serve(
    model: ModelFile,
    host: Annotated[
        str, Option("--host", metavar="HOST", help="0.0.0.0 lets other computers connect.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 takes any free port.")] = 8000,
) -> None:
    """Answer over HTTP, with a page to try the model."""
    tepal.serve(model, host=host, port=port)


def _json(facts: dict[str, Any]) -> str:
    return json.dumps(facts, ensure_ascii=False)
