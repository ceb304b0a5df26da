"""The target, and the kind and role of each column."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from tepal.data import ReadOptions, describe, load, read_unlabelled
from tepal.errors import TepalError

ROWS = 120
RANDOM = np.random.default_rng(0)
BASE = {"x": RANDOM.normal(size=ROWS), "label": RANDOM.choice(["a", "b"], ROWS)}
SHUFFLED = RANDOM.permutation(ROWS)


def cycle(*values):
    return [values[row % len(values)] for row in range(ROWS)]


def with_column(name, values, **options):
    return load(pd.DataFrame({name: values} | BASE), ReadOptions(**options))


def with_labels(values, **options):
    return load({"x": BASE["x"], "label": values}, ReadOptions(**options))


@pytest.mark.parametrize(
    ("name", "values", "kind", "reason"),
    [
        ("salary", SHUFFLED * 731 + 20_000, "number", ""),
        ("sorted weight", np.sort(BASE["x"]), "number", ""),
        ("hour", np.arange(ROWS) % 24, "number", ""),
        ("humid", SHUFFLED * 7, "number", ""),
        ("smoker", cycle("Yes", "no", "", "NO"), "boolean", ""),
        ("sex", cycle("M", "F"), "category", ""),
        ("month", cycle("may", "jun"), "category", ""),
        ("children", cycle("0", "1", "2", "3+"), "category", ""),
        ("place", cycle("1st", "2nd", "3rd"), "category", ""),
        ("veneer", cycle("None", "Stone"), "category", ""),
        ("term", cycle("36 months", "60 months"), "number", ""),
        ("answer", cycle("I do not agree at all", "I agree for the most part"), "category", ""),
        ("start date", 45_000 + SHUFFLED * 3, "date", ""),
        ("DOB", 30_000 + SHUFFLED * 3, "date", ""),
        ("createdAt", 45_000 + SHUFFLED / 7, "date", ""),
        ("amount updated", 45_000 + SHUFFLED * 3, "number", ""),
        ("date", 20_240_101 + SHUFFLED % 28, "date", ""),
        ("n", np.arange(ROWS), "number", "a row number"),
        ("", np.sort(SHUFFLED[:60].tolist() + list(range(200, 260))), "number", "a row number"),
        ("PassengerId", SHUFFLED * 13, "number", "an identifier"),
        ("patient_id", SHUFFLED // 2 * 13, "number", "an identifier"),
        ("code", [f"K-{row}" for row in SHUFFLED], "text", "an identifier"),
        ("review", [f"it was all right, {row} times" for row in SHUFFLED], "text", "free text"),
        ("site", cycle("Anvers", "anvers "), "category", "constant"),
        ("year", 1900 + np.arange(ROWS), "number", ""),
        ("Age", np.arange(ROWS), "number", ""),
        ("experience", cycle("<1", *map(str, range(1, 21)), ">20"), "category", ""),
        ("ZIP Code", cycle(2134, 94105, 60614), "category", ""),
        ("zip", cycle("02134-1234", *map(str, range(30_000, 30_030))), "category", ""),
        ("income by zip", SHUFFLED * 731, "number", ""),
        ("Sample code number", SHUFFLED.clip(9) * 13, "number", "an identifier"),
        ("phone", SHUFFLED * 7919 + 4 * 10**9, "number", "an identifier"),
        ("spare", cycle(None), "number", "empty"),
    ],
)
def test_a_column_is_recognised(name, values, kind, reason):
    column = with_column(name, values).examples.layout.columns[0]
    assert (column.kind, column.reason) == (kind, reason)


@pytest.mark.parametrize(
    ("name", "values", "left_out"),
    [
        ("S.No", 101 + np.arange(ROWS), True),
        ("EmployeeNumber", SHUFFLED * 3, True),
        ("number of staff", SHUFFLED * 3, False),
        ("price index", SHUFFLED * 3, False),
    ],
)
def test_a_counter_is_told_from_a_count_wherever_it_stands(name, values, left_out):
    assert (name in load(BASE | {name: values}).examples.layout.ignored) == left_out


def test_options_override_what_was_recognised():
    assert with_column("n", np.arange(ROWS), keep="N").examples.layout.features == ["n", "x"]
    assert with_column("n", SHUFFLED * 2.5, ignore="x").examples.layout.features == ["n"]
    assert "zip" in with_column("zip", cycle(10, 20), categorical="zip").examples.categories
    with pytest.raises(TepalError, match="Did you mean 'salary'"):
        with_column("salary", SHUFFLED, ignore="salery")


def test_mixed_units_are_refused_by_cell():
    weights = [f"{row + 0.5} kg" for row in SHUFFLED[1:]] + ["7 lb"]
    with pytest.raises(TepalError, match="Row 120, column 'w': '7 lb' is not a number in kg"):
        with_column("w", weights)


def test_the_users_own_missing_values_hold_at_prediction_too():
    layout = with_column("age", cycle(30, -999, 41), missing="-999").examples.layout
    (new,) = read_unlabelled({"age": -999, "x": 1}, layout)
    assert layout.columns[0].missing == ROWS // 3
    assert np.isnan(new.numbers[0, 0])


def test_every_column_can_be_kept():
    x = np.array([[row, 1, f"name {row}", None] for row in range(30)], object)
    dataset = load((x, np.arange(30)), ReadOptions(keep_all=True))
    assert (len(dataset.examples.layout.features), len(dataset.classes)) == (4, 30)


@pytest.mark.parametrize("leak", [BASE["label"], (BASE["label"] == "a") * 9 + BASE["x"]])
def test_a_column_that_gives_the_label_away_is_named(leak):
    (warning,) = with_column("status", leak).warnings
    assert "'status' alone gives the label away" in warning


def test_a_leak_is_found_among_many_columns_and_classes():
    x, y = RANDOM.normal(size=(3000, 40)), RANDOM.integers(12, size=3000)
    x[:, 17] += 20 * y
    (warning,) = load((x, y)).warnings
    assert "'column_18'" in warning


def test_a_strong_or_sorted_column_is_no_leak():
    assert load("iris").warnings == ()
    assert load({"k": cycle("p", "q"), "label": np.sort(BASE["label"])}).warnings == ()


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        (cycle(10.0, 3.0, np.nan), ("3", "10")),
        (cycle("01", "02", "NA"), ("01", "02")),
        (cycle(f"{0:.18e}", f"{1:.18e}"), ("0", "1")),
        (cycle("-1", "+1"), ("-1", "+1")),
        (cycle("+", "-"), ("+", "-")),
        (cycle("None", "Mild", "NA", "?"), ("Mild", "NA", "None")),
        (cycle("Yes", "Yes", "yes ", "No"), ("No", "Yes")),
        (cycle("type 10", "type 2"), ("type 2", "type 10")),
        (cycle(*"aAbBcCdDeE"), tuple("AaBbCcDdEe")),
        (cycle(*"aAbB"), tuple("AaBb")),
        (cycle("AA", "Aa", "Aa", "aa"), ("AA", "Aa", "aa")),
        (cycle("mW", "MW", "Off", "Off", "off"), ("MW", "mW", "Off")),
        (cycle(*"YyYNnN"), ("N", "Y")),
        (cycle(*"AAAAAaBBBBBb"), ("A", "B")),
        (cycle("Cat", "Cat", "cat", "Dog", "Dog", "dog"), ("Cat", "Dog")),
        (["rare", *cycle("p", "q")[1:]], ("p", "q", "rare")),
    ],
)
def test_labels_are_spelled_as_in_the_data(values, classes):
    assert with_labels(values).classes == classes


def test_rows_without_a_label_are_skipped_and_counted():
    dataset = load({"x": cycle("1.5", "NA", "2"), "label": cycle("a", "b", "NA", "")})
    assert len(dataset) == ROWS // 2
    assert any("Skipped 60 rows with no label" in note for note in dataset.notes)
    assert any("'NA' is read as no label" in note for note in dataset.notes)


def test_labels_can_be_kept_as_written():
    assert with_labels(cycle("AA", "Aa", "?"), keep="label").classes == ("?", "AA", "Aa")


def test_strings_that_spell_numbers_are_known_to_be_strings():
    assert with_labels(cycle("1", "2")).text_labels
    assert not with_labels(cycle(1, 2)).text_labels


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (BASE["x"], "regression"),
        (SHUFFLED * 1000, "regression"),
        ([f"${row},000" for row in SHUFFLED + 1], "regression"),
        ([f"name {row}" for row in SHUFFLED], "names, not classes"),
        (cycle("a"), "only one class"),
        (cycle(""), "is empty"),
    ],
)
def test_a_target_that_is_not_classes_is_refused(values, message):
    with pytest.raises(TepalError, match=message):
        with_labels(values)


def test_too_many_classes_are_refused():
    with pytest.raises(TepalError, match="1,001 classes; the limit is 1,000"):
        load((np.ones((5005, 1)), np.arange(5005) % 1001))


@pytest.mark.parametrize(
    ("columns", "target"),
    [
        ({"Species": cycle("p", "q"), "sex": cycle("m", "f", "f"), "mass": BASE["x"]}, "Species"),
        ({"rooms": cycle(1, 2, 3), "verdict": cycle("p", "q")}, "verdict"),
        ({"y": BASE["x"], "grade": cycle(1, 2, 3)}, "grade"),
    ],
)
def test_a_clear_target_is_guessed_and_stated(columns, target):
    dataset = load({"x": BASE["x"]} | columns)
    assert dataset.target == target
    assert f"The target is {target!r}" in dataset.notes[0]


@pytest.mark.parametrize(
    ("columns", "listed"),
    [
        ({"sex": cycle("m", "f"), "smoker": cycle("y", "n", "n")}, "'sex', 'smoker'"),
        ({"Class": cycle("Eco", "Business"), "mood": cycle("p", "q")}, "'Class', 'mood'"),
        ({"y": cycle(1, 2, 3), "colour": cycle("p", "q")}, "'y', 'colour'"),
        ({"garage": cycle(0, 1), "price": BASE["x"] * 9}, "'garage'"),
    ],
)
def test_an_unclear_target_lists_the_candidates(columns, listed):
    with pytest.raises(TepalError, match=f"--target; the candidates are: {listed}"):
        load({"x": BASE["x"]} | columns)


def test_without_a_header_the_only_candidate_may_follow_an_identifier():
    rows = list(zip(SHUFFLED * 977, BASE["label"], BASE["x"], strict=True))
    assert load(rows).target == "column_2"


def test_groups_and_times_are_read_and_are_not_features():
    columns = {"who": cycle("Ann", "ann", "Bo", None), "when": cycle("1970-01-03", "1970-01-02")}
    dataset = load(columns | BASE, ReadOptions(group="who", time="when")).take(np.arange(8))
    assert pd.factorize(dataset.groups)[0].tolist() == [0, 0, 1, 2, 0, 0, 1, 3]
    assert dataset.times.tolist() == [2, 1] * 4
    assert dataset.examples.layout.features == ["x"]
    with pytest.raises(TepalError, match=r"Row 2, column 'when'.*--time"):
        with_column("when", cycle(1, None), time="when")


def test_the_description_agrees_with_pandas():
    frame = pd.DataFrame({"id": SHUFFLED, "age": cycle(30, None, 41), "label": BASE["label"]})
    facts = describe(load(frame))
    assert facts["class_counts"] == frame["label"].value_counts().to_dict()
    assert [column["missing"] for column in facts["columns"]] == frame.isna().sum().tolist()
    assert facts["duplicates"] == frame.duplicated(["age"]).sum()
    assert (facts["features"], facts["ignored"]) == (["age"], {"id": "an identifier"})


def test_pixel_columns_are_placed_by_their_numbers():
    pixels = RANDOM.integers(256, size=(ROWS, 64))
    frame = pd.DataFrame(pixels).add_prefix("pixel").sort_index(axis=1).assign(label=BASE["label"])
    assert (load(frame).examples.pixels.reshape(ROWS, 64) == pixels).all()


def test_rows_of_pixels_need_no_header(tmp_path):
    pixels = np.pad(RANDOM.integers(2, size=(ROWS, 24, 24)) * 255, [(0, 0), (2, 2), (2, 2)])
    rows = np.column_stack([SHUFFLED % 10, pixels.reshape(ROWS, -1)])
    np.savetxt(tmp_path / "mnist.csv", rows, "%d", ",")
    dataset = load(tmp_path / "mnist.csv")
    assert (dataset.examples.pixels[..., 0] == pixels).all()
    assert (dataset.labels == SHUFFLED % 10).all()


def test_image_files_may_lie_in_the_folder_that_is_named_as_their_table_is(tmp_path):
    for folder, shade in (("test", 0), ("train_images", 200)):
        (tmp_path / folder).mkdir()
        for name in ("1.png", "2.png"):
            Image.new("L", (8, 8), shade).save(tmp_path / folder / name)
    (tmp_path / "train.csv").write_text("image,age,label\n1.png,30,a\n2.png,40,b\n")
    dataset = load(tmp_path / "train.csv")
    assert (dataset.examples.pixels == 200).all()
    assert "other columns are not used" in dataset.notes[-1]


def test_a_column_of_image_files_is_read_beside_its_table(tmp_path):
    (tmp_path / "pictures").mkdir()
    for shade in range(4):
        Image.new("L", (8, 8), 60 * shade).save(tmp_path / "pictures" / f"{shade}.png")
    rows = [f"pictures\\{shade}.png,{'ab'[shade % 2]}" for shade in range(4)]
    (tmp_path / "list.csv").write_text("\n".join(["file,label", *rows]))
    images = load(tmp_path / "list.csv").examples
    assert images.pixels[:, 0, 0, 0].tolist() == [0, 60, 120, 180]
    assert (
        next(read_unlabelled(tmp_path / "list.csv", images.layout)).pixels == images.pixels
    ).all()
