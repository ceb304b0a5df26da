"""The command line, Python, the server and ONNX answer alike."""

import base64
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from customers import new_customers, onnx_inputs
from onnxruntime import InferenceSession
from PIL import Image
from workflow.samples import bars

from tepal.cli.commands import app


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*words):
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout


def of_python(model, data):
    (batch,) = model.predictions(data)
    flags = ["; ".join(batch.flags.get(row, [])) for row in range(len(batch))]
    return batch.labels, batch.probabilities, flags


def of_csv(text):
    table = pd.read_csv(io.StringIO(text), keep_default_na=False)
    return list(table["prediction"]), table.filter(regex="^p_").to_numpy(), list(table["flags"])


def of_server(*responses):
    answers = [answer for response in responses for answer in response.json()["predictions"]]
    assert all(each["confidence"] == each["probabilities"][each["prediction"]] for each in answers)
    return (
        [answer["prediction"] for answer in answers],
        [list(answer["probabilities"].values()) for answer in answers],
        ["; ".join(answer["flags"]) for answer in answers],
    )


def assert_alike(expected, *others):
    for labels, probabilities, *flags in others:
        assert list(labels) == expected[0]
        np.testing.assert_allclose(probabilities, expected[1], rtol=0, atol=1e-5)
        assert flags in ([], [expected[2]])


def test_rows_are_answered_alike(table_model, tables):
    rows = new_customers()
    rows.to_csv("new.csv", index=False)
    rows.to_excel("new.xlsx", index=False)
    table_model.save("model.tepal")
    assert "days since 1970" in command("export", "model.tepal", "model.onnx")
    records, content = json.loads(rows.to_json(orient="records")), Path("new.csv").read_bytes()
    expected = of_python(table_model, rows)
    assert all(word in " ".join(expected[2]) for word in ("unseen", "far outside", "blank"))
    assert_alike(
        expected,
        of_csv(command("predict", "model.tepal", "new.csv")),
        of_server(tables.post("/predict", json={"rows": records})),
        of_server(*(tables.post("/predict", json={"rows": [record]}) for record in records)),
        of_server(tables.post("/predict", content=content, headers={"Content-Type": "text/csv"})),
        of_server(tables.post("/predict", files={"file": Path("new.xlsx").read_bytes()})),
        of_csv(tables.post("/predict?format=csv", files={"file": content}).text),
        InferenceSession("model.onnx").run(None, onnx_inputs(rows)),
    )


def test_images_are_answered_alike(image_model, images):
    pixels, _ = bars(2, seed=1)
    pictures = [*pixels, 255 - np.kron(pixels[0], np.ones((5, 5), np.uint8)), 0 * pixels[0]]
    names = [f"{number}.png" for number in range(len(pictures))]
    for name, picture in zip(names, pictures, strict=True):
        Image.fromarray(picture).save(name)
    image_model.save("model.tepal")
    assert "redraw it" in command("export", "model.tepal", "model.onnx")
    files = [("file", (name, Path(name).read_bytes())) for name in names]
    response = images.post("/predict?seen=true", files=files)
    answers = response.json()["predictions"]
    pngs = [base64.b64decode(answer["seen"].partition(",")[2]) for answer in answers]
    seen = np.array([Image.open(io.BytesIO(png)) for png in pngs])[..., None]
    expected = of_python(image_model, names)
    assert [flags[:7] for flags in expected[2]] == ["", "", "redrawn", "blank i"]
    assert [answer["name"] for answer in answers] == names
    assert_alike(
        expected,
        of_csv(command("predict", "model.tepal", *names)),
        of_server(response),
        of_server(*(images.post("/predict", content=Path(name).read_bytes()) for name in names)),
        InferenceSession("model.onnx").run(None, {"pixels": seen}),
    )
