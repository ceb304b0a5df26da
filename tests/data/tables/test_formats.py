"""However a table was saved, it reads as the clean one does, or is refused with the cause."""

import bz2
import csv
import gzip
import io
import json
import lzma
import os
import zipfile
from datetime import date, timedelta
from threading import Thread

import numpy as np
import pandas as pd
import polars as pl
import pytest
from xlsxwriter import Workbook

from tepal.data import ReadOptions, load, read_unlabelled
from tepal.data.tables import limits
from tepal.data.tables.formats import delimited
from tepal.errors import TepalError

HEADER = ["größe", "price", "city", "day", "label"]
ROWS = [
    [
        round(1.5 + 0.37 * (row * 7 % 40), 2),
        None if row == 5 else 900 + row * 13 % 40 * 317,
        ["Köln", "New York", "Bad Dürkheim"][row % 3],
        date(2024, 1, 1) + timedelta(row * 17),
        ["früh", "spät"][row // 2 % 2],
    ]
    for row in range(40)
]
FRAME = pd.DataFrame(ROWS, columns=HEADER)


def text(separator=",", cell=str, header=HEADER, rows=ROWS, **dialect):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, lineterminator="\n", **dialect)
    writer.writerows([header] if header else [])
    writer.writerows(["" if value is None else cell(value) for value in row] for row in rows)
    return out.getvalue()


def only(kind, spell):
    return lambda value: spell(value) if isinstance(value, kind) else str(value)


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def assert_is_the_table(dataset):
    table = dataset.examples
    expected = [
        [a, np.nan if b is None else b, (d - date(1970, 1, 1)).days] for a, b, _, d, _ in ROWS
    ]
    np.testing.assert_allclose(table.numbers.T, expected, rtol=1e-12)
    (city,) = table.categories.values()
    assert [city.keys[code] for code in city.codes] == [row[2].lower() for row in ROWS]
    assert [dataset.classes[label].lower() for label in dataset.labels] == [r[4] for r in ROWS]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="données 表 [1].csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


CLEAN = text()
LINES = CLEAN.splitlines(keepends=True)
SAVED = {
    "clean": CLEAN,
    "tabs": text("\t"),
    "pipes": text("|"),
    "german": text(";", only(int | float, german)),
    "decimal commas in quotes": text(",", only(float, german)),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "stray spaces": text(cell=" {}  ".format, header=[f" {name} " for name in HEADER]),
    "money": text(cell=only(int, "${:,}".format)),
    "units": text(cell=only(float, "{} cm".format)),
    "upper case": CLEAN.upper(),
    "mixed case": "".join(line.upper() if n % 5 == 4 else line for n, line in enumerate(LINES)),
    "day first": text(cell=only(date, "{:%d/%m/%Y}".format)),
    "month first": text(cell=only(date, "{:%m/%d/%y}".format)),
    "month names": text(cell=only(date, "{:%b %d, %Y}".format)),
    **{f"missing as {word}": CLEAN.replace(",,", f",{word},") for word in ("NA", "?", " ", "-")},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,,,\n \n", 9) + "\n\n",
    "title": "Orders, 2024\nExported by the shop\n\n" + CLEAN,
    "padded title": "Orders,,,,\nExported:,2024-05-06,,,\n,,,,\n" + CLEAN,
    "long preamble": "".join(f"# note {n}: a, b\n" for n in range(60)) + CLEAN,
    "separator line": "sep=;\n" + text(";"),
    "groups above the header": "Measures,,Where,,\n" + CLEAN,
    "units below the header": LINES[0] + "cm,EUR,,,\n" + "".join(LINES[1:]),
    "totals": CLEAN + "Total,123456,,,40\n",
    "footnotes": CLEAN + "\nSource: the shop's own books\n* provisional,,,,\n",
    "files joined": "".join([*LINES[:20], LINES[0], *LINES[20:]]),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in data": LINES[0] + "".join(LINES[1:]).replace("\n", ",\n"),
    "trailing separator in header": CLEAN.replace("\n", ",\n", 1),
    "margin": "".join(f",{line}" for line in LINES),
    "row names of R": LINES[0] + "".join(f'"{n}",{line}' for n, line in enumerate(LINES[1:], 1)),
    "notes as wide as the table": "Author,me,and,my,\nRows,40,,,\n" + CLEAN,
    "bare sums": CLEAN + f"{FRAME['größe'].sum()},{FRAME['price'].sum()},,,\n",
    "digits marked as text": text(cell=only(int, "'{}".format)),
    "a note in the margin": CLEAN.replace("\n", ",\n").replace("spät,", "spät,check", 1),
    "no header": text(header=None),
    "repeated and blank names": text(header=["x", "x", "", "x", "label"]),
    "newline in a name": text(header=["size\n(cm)", *HEADER[1:]]),
    "newline in a value": text(cell=lambda value: str(value).replace(" ", "\n")),
    "aligned by spaces": text(" ")
    .replace('" ', '"   ')
    .replace("  Bad", " NA Bad")
    .replace('  "Bad', ' NA "Bad'),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "cp1252", "utf-16", "utf-16-le")},
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "json lines": "\n".join(
        json.dumps(dict(zip(HEADER, row, strict=True)), default=str) for row in ROWS
    ),
    "json array": json.dumps(
        [dict(zip(HEADER, row, strict=True)) for row in ROWS], default=str, indent=1
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_any_way_of_saving_gives_the_same_table(saved, way):
    assert_is_the_table(load(saved(SAVED[way])))


@pytest.mark.parametrize("way", SAVED)
def test_any_way_of_saving_is_predicted_as_the_same_rows(saved, way):
    training = load(saved(CLEAN if "name" not in way else SAVED[way])).examples
    (new,) = read_unlabelled(
        saved(SAVED[way].replace(" cm", "") if way == "units" else SAVED[way]), training.layout
    )
    assert (new.fingerprints() == training.fingerprints()).all()


def test_standard_input_is_read_like_a_file(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAVED["gzip"])))
    assert_is_the_table(load("-"))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_like_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert_is_the_table(load(pipe))


def test_damaged_arrays_are_refused(saved):
    np.save(file := io.BytesIO(), np.array([["a", "b"], ["c", "d"]]))
    for whole, damaged in [(b"}", b"("), (b"d\0\0\0", b"d\0\0\x7f")]:
        with pytest.raises(TepalError, match="damaged"):
            load(saved(file.getvalue().replace(whole, damaged)))


def test_a_zip_of_one_table_is_that_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "train.csv.zip", "w") as archive:
        archive.writestr("train.csv", CLEAN)
    assert_is_the_table(load(tmp_path / "train.csv.zip"))


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.convert_dtypes(),
        FRAME.astype({"city": "category", "day": "datetime64[ns]"}),
        FRAME.astype(object),
        pl.DataFrame(ROWS, HEADER, orient="row"),
        (FRAME[HEADER[:-1]].to_numpy(), FRAME["label"].tolist()),
    ],
)
def test_frames_and_arrays_give_the_same_table(frame):
    assert_is_the_table(load(frame))


@pytest.mark.parametrize("shape", [(30,), (30, 2), (30, 3)])
def test_labels_may_be_one_hot_and_a_lone_feature_needs_no_second_axis(shape):
    x, y = np.random.default_rng(0).normal(size=shape), np.arange(30) % 3
    dataset = load((x, np.eye(3)[y]))
    assert (dataset.labels == y).all()
    assert (x.reshape(30, -1) == dataset.examples.numbers.T).all()


def test_parquet_gives_the_same_table(tmp_path):
    pl.DataFrame(ROWS, HEADER, orient="row").write_parquet(tmp_path / "it's [é].parquet")
    assert_is_the_table(load(tmp_path / "it's [é].parquet"))


def test_parquet_keeps_categories_decimals_and_long_identifiers(tmp_path):
    frame = pl.DataFrame(
        {
            "id": [None, *range(2**60, 2**60 + 29)],
            "price": pl.Series(["1.25", None, "3"] * 10).cast(pl.Decimal(5, 2)),
            "paid": [True, None, False] * 10,
            "label": pl.Series(["a", "b", None] * 10, dtype=pl.Enum(["b", "unused", "a"])),
        }
    )
    frame.write_parquet(tmp_path / "typed.parquet")
    dataset = load(tmp_path / "typed.parquet", ReadOptions(ignore="id"))
    np.testing.assert_array_equal(dataset.examples.numbers[:, :2], [[1.25, np.nan], [1, np.nan]])
    assert (dataset.classes, len(dataset)) == (("a", "b"), 20)
    layout = load(frame.drop("id")).examples.layout
    assert next(read_unlabelled(tmp_path / "typed.parquet", layout)).names[1] == str(2**60)


def test_numpy_files_hold_rows_or_features_with_labels(tmp_path):
    x, y = np.random.default_rng(0).normal(size=(30, 3)), np.arange(30) % 2
    np.save(tmp_path / "rows.npy", np.column_stack([x, y]))
    np.savez(tmp_path / "parts.npz", y_train=y, x_train=x, x_test=x[:4], y_test=y[:4])
    for dataset in (load(tmp_path / "rows.npy"), parts := load(tmp_path / "parts.npz")):
        assert (x == dataset.examples.numbers.T).all()
        assert (dataset.classes, dataset.labels.tolist()) == (("0", "1"), y.tolist())
    assert (x[:4] == parts.test.examples.numbers.T).all()


def write_workbook(path, sheets):
    with Workbook(path, {"default_date_format": "d mmm yy"}) as book:
        book.add_worksheet("Read me").write_column(0, 0, ["About", "these", "orders"])
        for name in sheets:
            sheet = book.add_worksheet(name)
            sheet.merge_range("B2:F2", "Orders of 2024")
            for row, cells in enumerate([HEADER, *ROWS], 3):
                sheet.write_row(row, 1, cells)
            sheet.write_string("B7", str(ROWS[2][0]))
            sheet.write_formula("C10", "=1/0", None, "#DIV/0!")
            sheet.write_row(44, 1, ["Total", 123456])
    return path


def test_a_workbook_with_a_title_totals_and_notes_gives_the_same_table(tmp_path):
    dataset = load(write_workbook(tmp_path / "orders.xlsx", ["Orders"]))
    assert_is_the_table(dataset)
    assert dataset.examples.lines[0] == 5


def test_rival_sheets_need_a_choice(tmp_path):
    path = write_workbook(tmp_path / "orders.xlsx", ["North", "South"])
    with pytest.raises(TepalError, match=r"'North', 'South'.*--sheet"):
        load(path)
    assert_is_the_table(load(path, ReadOptions(sheet="south")))


def test_a_label_merged_over_rows_holds_for_each(tmp_path):
    with Workbook(tmp_path / "merged.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["label", "x"])
        sheet.merge_range("A2:A4", "a")
        sheet.merge_range("A5:A7", "b")
        sheet.write_column("B2", [0.5, 1.5, 0.25, 4, 2, 8])
    assert load(tmp_path / "merged.xlsx").labels.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("end", ["\n", ",,,\n"])
@pytest.mark.parametrize("header", [None, ["colour", "size", "label"]])
def test_a_table_of_words_alone_keeps_all_its_rows(saved, header, end):
    rows = [[["red", "blue"][n % 2], ["s", "m", "l"][n % 3], "ab"[n // 15]] for n in range(30)]
    path = saved(text(header=header, rows=rows).replace("\n", end))
    assert len(load(path, ReadOptions(target="3"))) == 30


@pytest.mark.parametrize(
    "header", [["400", "410", "420", "kind"], ["0", "1", "2", "3"], ["x", "2019", "2020", "y"]]
)
def test_numbers_can_be_names(saved, header):
    rows = [[n % 7 / 3, n % 5 / 3, n % 11 / 3, "ab"[n % 2]] for n in range(30)]
    assert load(saved(text(header=header, rows=rows))).examples.layout.features == header[:3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (LINES[0], "no rows"),
        (CLEAN.replace("Köln,", "", 1), "Line 2 has 4 fields where the table has 5"),
        (CLEAN.replace("New York", "New,York", 1), "Line 3 has 6 fields"),
        (CLEAN[:-12], "Line 41 has 4 fields"),
        (CLEAN.replace("New York", '"New York', 1), "Line 3 opens a quote"),
        (CLEAN.replace("4.09", "4.O9"), r"Line 3, column 'größe': '4.O9' is not a number"),
        ("about 5,3,1,0\n" + "".join(f"{n}.5,3,{n},{n % 2}\n" for n in range(20)), "Line 1, col"),
        ("d,label\n01/02/2024,a\n03/04/2024,b\n", r"Line 2, column 'd'.*--date-order"),
        ("n;label\n1,234;a\n987;b\n", r"Line 2, column 'n': '1,234'.*--decimal"),
        ('{"a": 1}\n{"a": 2,}\n', "Line 2 is not one JSON object"),
        ("<!DOCTYPE html>\n<html>", "web page"),
        (SAVED["gzip"][:-30], "Cannot read"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (b"PAR1 and no more", "Cannot read"),
        (np.random.default_rng(0).bytes(4000), "not text"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_a_broken_or_ambiguous_file_is_refused_with_the_cause(saved, content, message):
    with pytest.raises(TepalError, match=message):
        load(saved(content))


def test_options_settle_what_is_ambiguous(saved):
    path = saved("d;n;label\n01/02/1970;1,234;a\n03/01/1970;987;b\n")
    european = load(path, ReadOptions(date_order="dmy", decimal=","))
    american = load(path, ReadOptions(date_order="mdy", decimal="."))
    assert european.examples.numbers.tolist() == [[31, 2], [1.234, 987]]
    assert american.examples.numbers.tolist() == [[1, 59], [1234, 987]]


def test_an_encoding_is_stated_and_can_be_given(saved):
    assert "is read as Windows-1252" in load(saved(SAVED["cp1252"])).notes[0]
    assert_is_the_table(load(saved(CLEAN.encode("mac-roman")), ReadOptions(encoding="mac-roman")))
    with pytest.raises(TepalError, match="--encoding"):
        load(saved(SAVED["cp1252"]), ReadOptions(encoding="utf-8"))


@pytest.mark.parametrize(
    ("words", "encoding"),
    [("crème", "cp1252"), ("año niño", "cp1252"), ("São João", "cp1252"), ("Łódź żółty", "cp1250")],
)
def test_a_few_words_that_repeat_show_their_encoding(saved, words, encoding):
    labels = [*words.split(), "other"]
    rows = [[f"K{row}", row / 7, labels[row % len(labels)]] for row in range(90)]
    path = saved(text(header=["id", "x", "label"], rows=rows).encode(encoding))
    assert set(load(path).classes) == set(labels)


def test_masked_values_are_missing():
    x = np.ma.masked_equal([[0.5, -1], [-1, 2.5], [1.5, 3.5]], -1)
    np.testing.assert_array_equal(load((x, list("aba"))).examples.numbers.T, x.filled(np.nan))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(TepalError, match=r"absent\.csv: there is no such file"):
        load(tmp_path / "absent.csv")
    with pytest.raises(TepalError, match="not addresses: download"):
        load("https://example.invalid/iris.csv")


def test_too_many_columns_are_refused_at_the_first_line(saved):
    with pytest.raises(TepalError, match="the limit is 50,000"):
        load(saved("1," * limits.MAX_COLUMNS + "1\n"))


def test_too_many_cells_are_refused_before_any_is_copied():
    with pytest.raises(TepalError, match="the limit is 500,000,000 cells"):
        load(np.broadcast_to(np.uint8(0), (10**8, 100)))


def test_damage_to_a_file_never_escapes_as_another_error(saved):
    random, read = np.random.default_rng(0), 0
    for way in [*SAVED] * 4:
        content = SAVED[way]
        damaged = bytearray(content.encode() if isinstance(content, str) else content)
        for place in random.integers(len(damaged) // random.choice([1, 20]), size=2):
            damaged[place] = random.choice(list(b',;"\n\t 0.-x\0\xff'))
        try:
            read += len(load(saved(bytes(damaged[: random.choice([60, 9999])])))) > 0
        except TepalError:
            continue
    assert read > 0


class TestLargeFiles:
    """With small blocks, so that a few thousand rows cross many of them."""

    @pytest.fixture(autouse=True)
    def small_blocks(self, monkeypatch):
        monkeypatch.setattr(delimited, "_BLOCK", 2**16)

    @staticmethod
    def lines(separator=","):
        random = np.random.default_rng(0)
        frame = pd.DataFrame({"id": np.arange(10_000, 0, -1).astype(str)})
        frame["x"] = random.normal(size=len(frame)).round(3)
        frame.loc[::50, "x"] = np.nan
        frame["kind"] = random.choice(["a, b", "c; d", "e"], len(frame))
        frame["label"] = random.choice(["1.0", "2.0"], len(frame))
        decimal = "," if separator == ";" else "."
        return frame, frame.to_csv(index=False, sep=separator, decimal=decimal).splitlines()

    @pytest.mark.parametrize("separator", ",;\t")
    @pytest.mark.parametrize("oddity", ["", "\n", "\n,,,", "\nid,x,kind,label", "\n# a note"])
    def test_blocks_join_into_the_table(self, saved, separator, oddity):
        frame, lines = self.lines(separator)
        lines[6000] += oddity.replace(",", separator)
        dataset = load(saved("\n".join([*lines, "Total,1,,9\n".replace(",", separator)])))
        table, kind = dataset.examples, dataset.examples.categories["kind"]
        np.testing.assert_array_equal(table.numbers[0], frame["x"])
        assert np.take(kind.spellings, kind.codes).tolist() == frame["kind"].tolist()
        assert np.take(dataset.classes, dataset.labels).tolist() == frame["label"].tolist()
        assert table.names.tolist() == frame["id"].tolist()
        assert table.lines[-1] == 10_001 + oddity.count("\n")

    @pytest.mark.parametrize(
        ("line", "message"),
        [
            ("7,0.5,e", "Line 7001 has 3 fields"),
            ("7,0.5,e,1.0,9", "Line 7001 has 5 fields"),
            ("7,oops,e,1.0", "Line 7001, column 'x': 'oops'"),
        ],
    )
    def test_a_fault_deep_inside_is_named_by_its_line(self, saved, line, message):
        _, lines = self.lines()
        lines[7000] = line
        with pytest.raises(TepalError, match=message):
            load(saved("\n".join(lines)))

    def test_a_wide_table_keeps_its_labels_and_loses_its_totals(self, saved):
        x = np.random.default_rng(0).normal(size=(64, 1200)).round(4)
        frame = pd.DataFrame(x).add_prefix("x").assign(label=["+1", "-1"] * 32)
        totals = ",".join(["Total", *map(str, x.sum(axis=0)[1:].round(4)), ""])
        for footer in ("", "\n\n", totals):
            dataset = load(saved(frame.to_csv(index=False) + footer))
            assert (x == dataset.examples.numbers.T).all()
            assert dataset.classes == ("-1", "+1")

    def test_a_decimal_mark_that_no_cell_shows_is_asked_for(self, saved):
        rows = [f"{1 + row % 9},{100 + row % 899};{'ab'[row % 2]}" for row in range(30_000)]
        with pytest.raises(TepalError, match="--decimal"):
            load(saved("\n".join(["n;label", *rows])))

    def test_the_layout_does_not_depend_on_who_tokenises(self, saved, monkeypatch):
        frame, _ = self.lines()
        path = saved(frame.assign(count=frame.index % 7).to_csv(index=False))
        in_bulk = load(path).examples.layout
        monkeypatch.setattr(delimited, "_BLOCK", 2**23)
        monkeypatch.setattr(delimited, "_EACH_COLUMN", 2**23)
        assert load(path).examples.layout == in_bulk

    def test_labels_that_first_appear_late_keep_their_spelling(self, saved):
        rows = [f"{row % 97 / 8},0{row // 9000}" for row in range(27_000)]
        assert load(saved("\n".join(["x,label", *rows]))).classes == ("00", "01", "02")

    def test_identifiers_that_repeat_stay_exact_too(self, saved):
        names = [str(row // 2 + 10) for row in range(24_000)]
        names[9000], names[18_000] = "00123", "12345678901234567"
        rows = [f"{name},{row / 8},{row % 2}" for row, name in enumerate(names)]
        assert load(saved("\n".join(["id,x,label", *rows]))).examples.names.tolist() == names

    @pytest.mark.parametrize("odd", ["colour,label", 'red, "b"', ","])
    def test_words_alone_are_read_deep_inside_as_at_the_start(self, saved, odd):
        lines = ["colour,label", *["red,a", "blue,b"] * 20_000]
        lines[20_000] = odd
        dataset = load(saved("\n".join(lines)))
        assert (dataset.classes, len(dataset)) == (("a", "b"), 39_999 + ('"' in odd))

    def test_prediction_streams_and_keeps_identifiers_exact(self, saved):
        frame, lines = self.lines()
        layout = load(saved("\n".join(lines))).examples.layout
        frame.loc[[5000, 8000], "id"] = ["00123", "12345678901234567891"]
        frame.loc[3500:7500, "id"] = frame["id"].str.zfill(6)
        frame.loc[9000:9100, "kind"] = "two\nlines"
        chunks = list(read_unlabelled(saved(frame.to_csv(index=False)), layout))
        assert len(chunks) > 2
        assert [name for chunk in chunks for name in chunk.names] == frame["id"].tolist()


@pytest.mark.parametrize(
    ("name", "rows", "features", "classes"),
    [
        ("iris.data", 150, 4, 3),
        ("kaggle_Iris.csv", 150, 4, 3),
        ("pandas_index_iris_cleaned.csv", 150, 6, 3),
        ("bom_semicolon_decimal_comma_iris.csv", 150, 4, 3),
        ("cp949_kor_iris.csv", 150, 4, 3),
        ("cr_only_iris_training.csv", 120, 4, 3),
        ("tf_iris_training.csv", 120, 4, 3),
        ("glass.data", 214, 9, 6),
        ("seeds_dataset.txt", 210, 7, 3),
        ("yeast.data", 1484, 8, 10),
        ("winequality-red.csv", 1599, 11, 6),
        ("Telco-Customer-Churn.csv", 7043, 19, 2),
        ("penguins_raw.csv", 344, 11, 3),
    ],
)
def test_published_files_are_read_with_no_options(shared_data, name, rows, features, classes):
    dataset = load(shared_data / "as-saved" / name)
    found = len(dataset), len(dataset.examples.layout.features), len(dataset.classes)
    assert found == (rows, features, classes)


def test_published_pixel_rows_are_images(shared_data):
    path = shared_data / "as-saved" / "kaggle_mnist_validationsample.csv"
    pixels = pd.read_csv(path).drop(columns="label").to_numpy().reshape(500, 28, 28, 1)
    assert (load(path).examples.pixels == pixels).all()


def test_a_published_ragged_file_is_refused_by_line(shared_data):
    with pytest.raises(TepalError, match="Line 782 has 20 fields"):
        load(shared_data / "as-saved" / "ragged_bank-additional.csv")
