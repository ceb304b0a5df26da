import csv
import inspect
import io
import json
import os
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from workflow.samples import bars, blobs

import tepal
from tepal.cli import main
from tepal.cli.commands import app
from tepal.data import ReadOptions

QUICK = "--recipe mlp-small --epochs 20"
COMMANDS = app.commands


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder that holds data.csv, and check its exit code."""
    monkeypatch.chdir(tmp_path)
    blobs(gap=6).to_csv("data.csv", index=False)

    def call(line, code=0):
        monkeypatch.setattr(sys, "argv", ["tepal", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        output = capsys.readouterr()
        assert stop.value.code == code, output.err
        return output

    return call


def test_a_raw_iris_row_is_answered_by_a_process_that_needs_no_scikit_learn(run):
    run("train iris --recipe mlp-dropout")
    command = [sys.executable, "-X", "importtime", "-m", "tepal", "predict", "iris.tepal", "-"]
    done = subprocess.run(command, input="5.1,3.5,1.4,0.2\n", capture_output=True, text=True)
    (answer,) = csv.DictReader(io.StringIO(done.stdout))
    assert answer["prediction"] == "setosa"
    assert answer["confidence"] == answer["p_setosa"]
    assert "sklearn" not in done.stderr


def test_train_prints_one_json_object_and_its_notes_apart(run):
    output = run(f"train data.csv {QUICK} --json --ignore x3")
    facts = json.loads(output.out)
    assert facts["accuracy_interval"][0] < facts["accuracy"] <= facts["accuracy_interval"][1]
    assert (facts["rows"], facts["classes"]) == (200, ["no", "yes"])
    assert facts["features"] == ["x0", "x1", "x2"]
    assert facts["fit_seconds"] > 0
    assert "label" in output.err
    assert tepal.load(facts["model"]).score.accuracy == facts["accuracy"]


def test_a_rare_class_stands_beside_the_headline(run):
    blobs(400, share=0.08).to_csv("rare.csv", index=False)
    headline, rare, *rest = run(f"train rare.csv {QUICK}").out.splitlines()
    assert headline.startswith("Accuracy")
    assert rare.startswith("Rare class yes: recall")
    assert any(line.startswith("logistic regression") for line in rest)


def test_the_command_and_python_agree(run):
    run(f"train data.csv {QUICK}")
    rows = blobs(30, seed=1)
    rows.to_csv("new.csv", index=False)
    model = tepal.load("data.tepal")
    printed = pd.read_csv(io.StringIO(run("predict data.tepal new.csv").out))
    np.testing.assert_allclose(printed[["p_no", "p_yes"]], model.predict_proba(rows), atol=1e-6)
    run("predict data.tepal new.csv -o answers.jsonl")
    assert pd.read_json("answers.jsonl", lines=True).prediction.tolist() == list(printed.prediction)
    facts = json.loads(run("evaluate data.tepal new.csv --json").out)
    assert facts["accuracy"] == np.mean(printed.prediction == rows.label)


def test_summary_and_inspect_show_what_was_read(run):
    blobs().assign(Id=range(200)).to_csv("ids.csv", index=False)
    facts = json.loads(run("inspect ids.csv --json").out)
    assert (facts["rows"], facts["target"], list(facts["ignored"])) == (200, "label", ["Id"])
    assert facts["ignored"]["Id"] in run("inspect ids.csv").out
    run(f"train ids.csv {QUICK}")
    summary = run("summary ids.tepal").out
    assert "Reads x0, x1, x2, x3\n" in summary
    assert str(4 * 16 + 16 + 16 * 2 + 2) in summary


def test_a_copied_recipe_trains_as_the_built_in_one(run):
    Path("mine.toml").write_text(run("recipe mlp-dropout").out, "utf-8")
    first, second = (
        run(f"train iris --recipe {name}").out for name in ("mlp-dropout", "mine.toml")
    )
    assert first == second


def test_images_go_from_folders_to_what_the_network_saw(run):
    for number, (pixels, label) in enumerate(zip(*bars(60, side=16), strict=True)):
        Path("bars", label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(f"bars/{label}/{number}.png")
    assert "60 images of 8×12" in run("inspect bars --image-size 12x8").out
    run("train bars --epochs 12")
    output = run("predict bars.tepal bars/upright/1.png bars/flat/0.png --save-seen seen").out
    assert [row["prediction"] for row in csv.DictReader(io.StringIO(output))] == ["upright", "flat"]
    seen = [np.asarray(Image.open(path)) for path in sorted(Path("seen").iterdir())]
    np.testing.assert_array_equal(seen, bars(60, side=16)[0][[1, 0]])


def test_a_default_name_replaces_no_model_or_report(run):
    Path("data.tepal").write_text("model")
    Path("data-2.html").write_text("report")
    run(f"train data.csv {QUICK}")
    assert Path("data.tepal").read_text() == "model"
    assert tepal.load("data-3.tepal").classes == ["no", "yes"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train absent.csv", "absent.csv"),
        ("train data.csv --target labl", "Did you mean 'label'"),
        ("train one.csv --target label", "class"),
        ("train data.csv --recipe lenet5", "shape|expect"),
        ("train data.csv --recipe absent.toml", "absent.toml"),
        ("train data.csv -o data.csv", "it is an input"),
        ("train data.csv -o link.csv", "it is an input"),
        ("train data.csv --test one.csv -o one.csv", "it is an input"),
        ("train data.csv -o one.csv", "is not a model"),
        ("train absent.csv -o nowhere/m.tepal", "Cannot write nowhere"),
        ("train data.csv -o .", "folder"),
        ("predict m.tepal data.csv -o ./data.csv", "it is an input"),
        ("predict m.tepal data.csv -o m.tepal", "it is an input"),
        ("predict m.tepal data.csv -o out.doc", "output format"),
        ("predict m.tepal data.csv --save-seen seen", "for image models"),
        ("predict data.csv m.tepal", "not a Tepal model"),
        ("summary absent.tepal", "Cannot read the model"),
        ("recipe auto", "sized to the data"),
        ("recipe lenet", "Did you mean 'lenet5'"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(run, line, message):
    blobs().assign(label="yes").to_csv("one.csv", index=False)
    os.link("data.csv", "link.csv")
    run("train data.csv --recipe mlp-small --epochs 1 -o m.tepal")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    output = run(line, code=2)
    assert not output.out
    assert re.fullmatch(f"Error: .*({message}).*", output.err.splitlines()[-1])
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_label_cannot_command_the_terminal(run):
    blobs().replace({"yes": "\x1b[2J[bold]"}).to_csv("odd.csv", index=False)
    assert r"\x1b[2J[bold]" in run(f"train odd.csv {QUICK}").out


@pytest.mark.skipif(sys.platform != "linux", reason="needs a device that is always full")
def test_printing_to_a_full_disk_is_one_error(run, monkeypatch):
    run(f"train data.csv {QUICK}")
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    command = [sys.executable, "-m", "tepal", "summary", "data.tepal"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2
    assert re.fullmatch(r"Error: .*No space.*\n", done.stderr)


def test_a_closed_stream_is_an_empty_one(run, monkeypatch):
    run(f"train data.csv {QUICK}")
    monkeypatch.setattr(sys, "stdin", None)
    assert "empty" in run("predict data.tepal -", code=2).err
    monkeypatch.setattr(sys, "stderr", None)
    assert run("predict data.tepal absent.csv", code=2).out == ""
    monkeypatch.setattr(sys, "stdout", None)
    run("predict data.tepal data.csv")
    for stream in sys.stdin, sys.stdout, sys.stderr:
        stream.close()


@pytest.mark.parametrize("name", COMMANDS)
def test_help_gives_examples_that_parse(run, name):
    examples = re.findall(rf"^    tepal {name} ([^>\n]+)", run(f"{name} --help").out, re.MULTILINE)
    assert examples
    for example in examples:
        assert COMMANDS[name].make_context(name, example.split()).args == []


@pytest.mark.parametrize(
    ("name", "calls"),
    [
        ("train", [tepal.train]),
        ("tune", [tepal.tune, tepal.train]),
        ("inspect", [tepal.inspect]),
        ("export", [tepal.Model.export]),
        ("serve", [tepal.serve]),
        ("evaluate", [tepal.Model.evaluate]),
        ("predict", [tepal.Model.predict, tepal.Model.predictions]),
    ],
)
def test_every_option_is_a_python_keyword(name, calls):
    keywords = {keyword for call in calls for keyword in inspect.signature(call).parameters}
    keywords |= {field.name for field in fields(ReadOptions)} | {"model", "json", "no_report"}
    assert {parameter.name for parameter in COMMANDS[name].params} <= keywords
