"""Categories that differ only in case."""

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import OneHotEncoder

from tepal.data import ReadOptions, fit_preprocessing, load, read_unlabelled


def table_of(values):
    return pd.DataFrame({"kind": values * 20, "label": np.repeat(["p", "q"], 10 * len(values))})


def encoded(frame, **options):
    table = load(frame, ReadOptions(**options)).examples
    preprocessing = fit_preprocessing(table)
    return preprocessing, preprocessing.apply(table)[0]


def one_hot(values):
    return OneHotEncoder(sparse_output=False).fit_transform(np.array(values)[:, None])


@pytest.mark.parametrize("options", [{}, {"categorical": "kind"}])
@pytest.mark.parametrize(
    "values",
    [
        "AA Aa Aa aa",
        "A/A A/a a/a",
        "AaBb aabb AABB",
        "mW MW W V A",
        "a A",
        "T t",
        "a A b B c",
        "δ Δ",
    ],
)
def test_symbols_are_told_apart_by_case(values, options):
    frame = table_of(values.split())
    np.testing.assert_array_equal(encoded(frame, **options)[1], one_hot(frame.kind))


@pytest.mark.parametrize(
    "values",
    ["Male male Female FEMALE", "M m F f", "MA ma Ma NY ny", "kW KW W", "A A A A a B"],
)
def test_what_people_type_in_either_case_is_merged(values):
    frame = table_of(values.split())
    np.testing.assert_array_equal(encoded(frame)[1], one_hot(frame.kind.str.lower()))


def test_new_rows_are_read_by_the_choice_made_in_training(tmp_path):
    preprocessing, _ = encoded(table_of(["AA", "Aa", "aa", "Other", "other"]))
    rows = {"Aa": [0, 1, 0, 0], " AA. ": [1, 0, 0, 0], "OTHER": [0, 0, 0, 1], "aA": [0, 0, 0, 0]}
    for value, expected in rows.items():
        pd.DataFrame({"kind": [value]}).to_csv(tmp_path / "new.csv", index=False)
        for source in ({"kind": value}, pd.DataFrame({"Kind": [value]}), tmp_path / "new.csv"):
            (table,) = read_unlabelled(source, preprocessing.layout)
            features, flags = preprocessing.apply(table)
            assert features.tolist() == [expected]
            assert bool(flags) == (value == "aA")


def test_genotypes_can_be_guessed_to_be_the_target():
    dataset = load({"height": np.linspace(1, 2, 60), "genotype": ["AA", "Aa", "aa"] * 20})
    assert dataset.classes == ("AA", "Aa", "aa")
