"""Reading new rows for a trained model, and writing its answers."""

import csv
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from tepal.data import (
    Predictions,
    fit_preprocessing,
    load,
    load_like,
    read_unlabelled,
    row_names,
    write_predictions,
)
from tepal.errors import TepalError

TRAINING = load(
    {
        "id": [f"{row:05}" for row in range(30)],
        "length": np.linspace(1, 9, 30),
        "colour": ["red", "blue", "green"] * 10,
        "width": np.linspace(4, 2, 30),
        "label": ["a", "b"] * 15,
    }
)
LAYOUT = TRAINING.examples.layout
ROW = {"length": 5.1, "colour": "red", "width": 3}


@pytest.fixture
def typed(monkeypatch):
    def type_in(text):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return "-"

    return type_in


def assert_is_the_row(source):
    (table,) = read_unlabelled(source, LAYOUT)
    colour = table.categories["colour"]
    assert (table.numbers.tolist(), colour.keys[colour.codes[0]]) == ([[5.1], [3]], "red")


@pytest.mark.parametrize(
    "source",
    [
        ROW,
        [ROW],
        {"WIDTH": "3", "extra": 1, "Colour": "Red", "length": "5,1"},
        {name: [value] for name, value in ROW.items()},
        pd.DataFrame([ROW]),
        pd.Series(ROW),
        pl.DataFrame([ROW]),
        [5.1, "red", 3],
        (5.1, "red", 3),
        [[5.1, "red", 3]],
        np.array([[5.1, "red", 3]], object),
        ["00007", 5.1, "red", 3, "a"],
    ],
)
def test_a_row_can_be_given_in_any_form(source):
    assert_is_the_row(source)


@pytest.mark.parametrize(
    "text",
    [
        "5.1,red,3",
        "5.1, red, 3\n",
        "5.1 red 3\n",
        "5,1;red;3\n",
        "5.1,red,3,a\n",
        "00007,5.1,red,3\n",
        "width,note,colour,length\n3,,red,5.1\n",
        "New rows\n\nlength,colour,width\n5.1,red,3\n",
    ],
)
def test_a_row_can_be_typed(typed, text):
    assert_is_the_row(typed(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("length,colour\n5.1,red\n", "lacks the column 'width'"),
        ("a,b,c\n5.1,red,3\n", "lacks the columns 'length', 'colour', 'width'"),
        ("length,colour,width,length\n5.1,red,3,9\n", "Two columns are named 'length'"),
        ("5.1,red\n", "needs 3 values, not 2"),
        ("5.1,red,wide\n", "Line 1, column '.*': 'wide' is not a number"),
        ("5.1,red,wide\n1,red,2\n3,red,4\n", "Line 1, column '.*': 'wide' is not a number"),
        ("length,colour,width\n1,red,x\n2,red,3\n", "Line 2, column 'width': 'x' is not a number"),
        ("length,colour,width\nx,red,y\n2,red,3\n4,red,3\n", "Line 2, column 'length': 'x'"),
        ("length,colour,width\n", "no rows"),
    ],
)
def test_rows_that_do_not_fit_are_refused_with_the_cause(typed, text, message):
    with pytest.raises(TepalError, match=message):
        list(read_unlabelled(typed(text), LAYOUT))


@pytest.mark.parametrize("header", ["length,colour,width\n", ""])
@pytest.mark.parametrize("odd", [",red,", ",dark red,", ",total,", "NA,NA,NA", "1,red,"])
def test_no_sparse_row_is_lost(typed, header, odd):
    (table,) = read_unlabelled(typed(f"{header}{odd}\n1,red,2\n3,blue,4\n{odd}\n"), LAYOUT)
    assert len(table) == 4


def test_every_line_that_gets_no_answer_is_reported(typed):
    text, notes = "Orders\nlength,colour,width\n1,red,2\n,,\n3,red,4\nSource: us,,\n\n", []
    (table,) = read_unlabelled(typed(text), LAYOUT, tell=notes.append)
    assert table.lines.tolist() == [3, 5]
    skipped = ("1 above", "4 among", "6 below")
    assert notes == [f"Skipped line {where} the data." for where in skipped]


def test_the_identifier_is_preferred_to_other_columns_that_name_rows():
    numbers = np.arange(30)
    naming = {"RowNumber": numbers, "Name": [f"n{n}" for n in numbers], "CustomerId": numbers * 7}
    layout = load(naming | {"x": numbers / 7, "label": numbers % 2}).examples.layout
    assert next(read_unlabelled(naming | {"x": numbers}, layout)).identifier == "CustomerId"
    assert next(read_unlabelled({"Name": "Ann", "x": 1}, layout)).identifier == "Name"


def test_a_new_word_among_yes_and_no_is_predicted_and_flagged():
    table = load({"member": ["yes", "no"], "label": ["a", "b"]}).examples
    (new,) = read_unlabelled({"member": ["No", "maybe", "Y"]}, table.layout)
    features, flags = fit_preprocessing(table).apply(new)
    assert features[:, 0].tolist() == [-1, 0, 1]
    assert flags == {1: ["member: unseen in training, being neither yes nor no"]}


def test_a_code_is_the_same_without_its_leading_zeros():
    table = load({"zip": ["02134", "94105"], "label": ["a", "b"]}).examples
    (new,) = read_unlabelled({"zip": [2134, 94105]}, table.layout)
    assert (new.fingerprints() == table.fingerprints()).all()


def test_new_dates_are_read_in_the_order_of_the_training_dates():
    layout = load({"day": ["25/01/1970", "01/03/1970"], "label": ["a", "b"]}).examples.layout
    assert next(read_unlabelled({"day": "01/02/1970"}, layout)).numbers.tolist() == [[31]]


def test_a_new_number_may_carry_the_unit_that_its_column_names():
    layout = load({"height (cm)": [150, 180.5], "label": ["a", "b"]}).examples.layout
    assert next(read_unlabelled(["170 cm"], layout)).numbers.tolist() == [[170]]
    with pytest.raises(TepalError, match="'2 m' is not a number"):
        next(read_unlabelled(["2 m"], layout))


def test_labelled_rows_get_the_models_classes(typed):
    rows = "label,width,colour,length\nB,1,red,2\n,1,red,2\nb,1,red,2\n"
    dataset = load_like(typed(rows), LAYOUT, TRAINING.classes)
    assert dataset.labels.tolist() == [1, 1]
    assert row_names(dataset.examples) == ["line 2", "line 4"]
    with pytest.raises(TepalError, match="never saw: 'c'"):
        load_like(typed(rows + "c,1,red,2\n"), LAYOUT, TRAINING.classes)
    with pytest.raises(TepalError, match="lacks the labels"):
        load_like([ROW], LAYOUT, TRAINING.classes)


def test_a_built_in_table_can_be_scored_by_name():
    iris = load("iris")
    assert (load_like("iris", iris.examples.layout, iris.classes).labels == iris.labels).all()


def answers(names=("00123", "=1+1", "é")):
    (table,) = read_unlabelled([ROW | {"id": name} for name in names], LAYOUT)
    probabilities = np.array([[0.7, 0.2, 0.1], [1e-9, 1, 0], [0.1, 0.3, 0.6]], np.float32)
    flags = {1: ["odd", "very"]}
    return Predictions(table, ("-1", "+", "@SUM(A1)"), probabilities, flags, np.arange(3))


HEADER = ["id", "prediction", "confidence", "p_-1", "p_+", "p_@SUM(A1)", "flags"]
ANSWERS = [
    ["00123", "-1", 0.7, 0.7, 0.2, 0.1, ""],
    ["=1+1", "+", 1, 1e-9, 1, 0, "odd; very"],
    ["é", "@SUM(A1)", 0.6, 0.1, 0.3, 0.6, ""],
]


def rows_of(frame):
    return [frame.columns, *map(list, frame.rows())]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        (
            "out.xlsx",
            lambda path: (
                CalamineWorkbook.from_path(path)
                .get_sheet_by_index(0, load_merged_cells=False)
                .to_python()
            ),
        ),
        ("out.parquet", lambda path: rows_of(pl.read_parquet(path))),
        ("out.JSONL", lambda path: rows_of(pl.read_ndjson(path))),
    ],
)
def test_typed_formats_hold_text_as_text(tmp_path, name, read):
    write_predictions([answers(), answers()], tmp_path / name)
    assert read(tmp_path / name) == [HEADER, *ANSWERS, *ANSWERS]


def test_csv_disarms_formulas_and_leaves_signs_alone(tmp_path, capsys):
    write_predictions([answers()], tmp_path / "out.csv")
    write_predictions([answers()])
    written = (tmp_path / "out.csv").read_text("utf-8")
    assert capsys.readouterr().out == written
    header, *rows = csv.reader(io.StringIO(written))
    assert header == HEADER
    assert [row[:2] for row in rows] == [["00123", "-1"], ["'=1+1", "+"], ["é", "'@SUM(A1)"]]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_a_failure_midway_leaves_the_previous_output(tmp_path, name):
    def failing():
        yield answers()
        raise TepalError("bad row")

    (tmp_path / name).write_text("earlier")
    with pytest.raises(TepalError, match="bad row"):
        write_predictions(failing(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
