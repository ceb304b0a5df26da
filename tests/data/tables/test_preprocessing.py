"""Encoding tables, against scikit-learn and NumPy."""

import tracemalloc

import msgspec
import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, RobustScaler, StandardScaler

from tepal.data import Encoding, Field, Preprocessing, fit_preprocessing, load, read_unlabelled
from tepal.data.tables.limits import MAX_CATEGORIES

RANDOM = np.random.default_rng(0)
NUMBERS = RANDOM.lognormal(size=(200, 3))
NUMBERS[::9, 1] = np.nan
COLOURS = RANDOM.choice(["blue", "green", "red"], 200)
LABELS = np.arange(200) % 2
FRAME = pd.DataFrame(NUMBERS, columns=list("abc")).assign(colour=COLOURS, label=LABELS)


def encoded(column, encoding=None):
    table = load({"x": column, "label": np.arange(len(column)) % 2}).examples
    return fit_preprocessing(table, encoding).apply(table)[0]


def squashed(values):
    return values / np.sqrt(1 + (values / 3) ** 2)


@pytest.mark.parametrize(
    ("scaling", "oracle"),
    [
        ("standard", lambda seen, new: np.nan_to_num(StandardScaler().fit(seen).transform(new))),
        (
            "robust",
            lambda seen, new: squashed(np.nan_to_num(RobustScaler().fit(seen).transform(new))),
        ),
        ("none", lambda seen, new: SimpleImputer(strategy="median").fit(seen).transform(new)),
    ],
)
def test_held_out_rows_are_encoded_by_the_training_rows_alone(scaling, oracle):
    table = load(FRAME).examples
    fitted = fit_preprocessing(table.take(np.arange(150)), Encoding(scaling))
    features, _ = fitted.apply(table.take(slice(150, None)))
    colours = OneHotEncoder(sparse_output=False).fit_transform(COLOURS[:, None])
    expected = [oracle(NUMBERS[:150], NUMBERS[150:]), np.isnan(NUMBERS[150:, 1]), colours[150:]]
    assert (features.dtype, features.shape[1:]) == (np.float32, fitted.input_shape)
    np.testing.assert_allclose(features, np.column_stack(expected), rtol=1e-6)


def test_bins_interpolate_between_quantiles():
    values = NUMBERS[:, 0]
    edges = np.quantile(values, np.linspace(0, 1, 5))
    expected = [np.interp(values, edges[bin : bin + 2], [0, 1]) for bin in range(4)]
    np.testing.assert_allclose(encoded(values, Encoding(bins=4))[:, 1:].T, expected, atol=1e-6)


def test_a_column_of_two_values_gets_no_bins():
    assert encoded(LABELS * 5, Encoding(bins=4)).shape == (200, 1)


def test_a_column_that_is_mostly_zero_is_scaled_by_its_range():
    assert encoded([0] * 99 + [500], Encoding("robust"))[-1, 0] == pytest.approx(squashed(2))


def test_dates_a_week_apart_share_their_weekday_features():
    features = encoded(pd.date_range("2024-01-01", periods=30))[:, 1:]
    np.testing.assert_allclose(features[7:], features[:-7], atol=1e-6)
    assert len(np.unique(features.round(3), axis=0)) == 7


def test_a_fold_in_which_a_column_is_blank_or_constant_stays_finite():
    table = load({"a": [None, None, 3], "b": [0.1, 0.1, 1e37], "label": list("pqp")}).examples
    for scaling in ("none", "standard", "robust"):
        fitted = fit_preprocessing(table.take(slice(2)), Encoding(scaling, bins=3))
        assert np.isfinite(fitted.apply(table)[0]).all()


def test_only_the_commonest_categories_are_told_apart():
    features = encoded([f"k{row % 300}" for row in range(800)])
    assert features.sum(axis=0).tolist() == [3] * MAX_CATEGORIES


def test_many_rows_encode_as_each_does_alone():
    table = load(FRAME).examples
    fitted, rows = (
        fit_preprocessing(table, Encoding("robust", 8)),
        RANDOM.integers(200, size=30_000),
    )
    assert (fitted.apply(table.take(rows))[0] == fitted.apply(table)[0][rows]).all()


@pytest.mark.parametrize(
    ("way", "kind"), [("array", "f4"), ("frame", "f4"), ("file", "f4"), ("file", "i8")]
)
def test_a_large_array_is_encoded_where_it_lies(way, kind, tmp_path):
    x = np.random.default_rng(0).normal(0, 100, (60_000, 101)).astype(kind)
    x[:, -1] = x[:, 0] > x[:, 1]
    np.save(tmp_path / "x.npy", x)
    frame = pd.DataFrame(x[:, :-1]).assign(label=x[:, -1].astype(int))
    source = {"array": x, "frame": frame, "file": tmp_path / "x.npy"}[way]
    tracemalloc.start()
    table = load(source).examples.take(np.arange(1, len(x)))
    features, _ = fit_preprocessing(table).apply(table)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.5 * features.nbytes
    np.testing.assert_allclose(features, StandardScaler().fit_transform(x[1:, :-1]), atol=1e-5)


@pytest.mark.parametrize("kind", ["i1", "u1", ">i2", "u4", "i8"])
def test_integers_are_encoded_as_the_floats_that_they_equal(kind):
    limits = np.iinfo(kind)
    x = np.random.default_rng(0).integers(
        max(limits.min, -(2**52)), min(limits.max, 2**52), (900, 3)
    )
    whole, floats = (load((x.astype(each), x[:, 0] % 2)).examples for each in (kind, float))
    features = fit_preprocessing(whole).apply(whole)[0]
    np.testing.assert_allclose(features, StandardScaler().fit_transform(x), atol=1e-5)
    assert (whole.fingerprints() == floats.fingerprints()).all()


@pytest.mark.parametrize("last", [7, np.nan, 0.1, 2**24 + 1, 1e-300])
def test_no_chunk_of_a_file_loses_a_digit(last, tmp_path, monkeypatch):
    monkeypatch.setattr("tepal.data.tables.formats.parquet._CHUNK_CELLS", 1)
    frame = pd.DataFrame({"x": np.arange(5000.0) % 9, "label": np.arange(5000) % 2})
    frame.loc[4999, "x"] = last
    frame.to_parquet(tmp_path / "x.parquet")
    np.testing.assert_array_equal(load(tmp_path / "x.parquet").examples.values_of("x"), frame.x)


def test_a_large_frame_is_predicted_in_chunks_with_its_names_and_flags():
    fitted, rows = fit_preprocessing(load(FRAME).examples), np.arange(300_000) % 200
    frame = FRAME.iloc[rows].reset_index(drop=True).assign(id=np.arange(len(rows)))
    frame.loc[len(rows) - 1, "c"] = 1e6
    *others, last = read_unlabelled(frame, fitted.layout)
    features, flags = fitted.apply(last)
    assert len(others) > 1
    assert (last.names[-1], list(flags)) == ("299999", [len(last) - 1])
    assert (features[:-1] == fitted.apply(load(FRAME).examples)[0][rows[-len(last) : -1]]).all()


def test_what_training_never_saw_is_flagged_on_its_row():
    fitted = fit_preprocessing(load(FRAME).examples)
    usual = {"a": 1, "b": None, "c": 1, "colour": "RED "}
    odd = [{}, {"a": None}, {"c": 1e6}, {"colour": "pink"}, {"colour": None}]
    features, flags = fitted.apply(*read_unlabelled([usual | row for row in odd], fitted.layout))
    assert features[:, -3:].tolist() == [[0, 0, 1]] * 3 + [[0, 0, 0]] * 2
    assert {row: " ".join(text.split()[:2]) for row, (text,) in flags.items()} == {
        1: "a: blank,",
        2: "c: 1000000",
        3: "colour: 'pink'",
        4: "colour: blank,",
    }


def test_fields_hold_what_a_form_needs():
    fields = fit_preprocessing(load(FRAME).examples).fields()
    assert fields[1] == Field("b", "number", FRAME["b"].min(), FRAME["b"].max())
    assert fields[3] == Field("colour", "category", categories=("blue", "green", "red"))


def test_preprocessing_survives_json_and_is_checked_on_the_way_back():
    table = load(FRAME.assign(day=pd.date_range("2024-01-01", periods=200))).examples
    fitted = fit_preprocessing(table, Encoding("robust", 4))
    stored = msgspec.json.encode(fitted)
    restored = msgspec.json.decode(stored, type=Preprocessing)
    assert (restored.apply(table)[0] == fitted.apply(table)[0]).all()
    with pytest.raises(msgspec.ValidationError, match="does not fit its columns"):
        msgspec.json.decode(
            stored.replace(b'"column":"colour"', b'"column":"a"'), type=Preprocessing
        )


def test_fingerprints_are_equal_exactly_for_equal_features():
    frame = pd.DataFrame(RANDOM.integers(-2, 3, size=(300, 3)) * [1, 0.1, 1], columns=list("abc"))
    frame = frame.assign(a=frame["a"] + 1.7e9, k=RANDOM.choice(["p", "q"], 300))
    prints = load(frame.assign(label=np.arange(300) % 2)).examples.fingerprints()
    assert pd.Series(prints).duplicated().tolist() == frame.duplicated().tolist()


def test_fingerprints_never_change_since_model_files_hold_them():
    table = load({"x": [0.1, None], "k": ["Red", "blue"], "label": [0, 1]}).examples
    assert table.fingerprints().tolist() == [14816089908998884376, 14108549781477507145]
