"""The scripts in examples/ run, and reach the scores that Keras reaches."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
QUICK = sorted(path.stem for path in EXAMPLES.glob("*.py") if "mnist" not in path.stem)


def names_in(example, run_name=None):
    return runpy.run_path(str(EXAMPLES / f"{example}.py"), run_name=run_name)


@pytest.mark.parametrize("example", QUICK)
def test_an_example_runs_and_learns(example, capsys):
    names_in(example, "__main__")
    printed = capsys.readouterr().out
    assert float(re.search(r"Test accuracy: (.*)%", printed)[1]) >= 90
    assert "False" not in printed


@pytest.mark.parametrize(("example", "of_keras"), [("iris_dropout", 0.997), ("iris_small", 0.95)])
def test_iris_means_are_within_two_points_of_keras(example, of_keras):
    main = names_in(example)["main"]
    assert np.mean([main(seed, 0) for seed in range(10)]) == pytest.approx(of_keras, abs=0.02)


def test_the_corrected_rows_give_the_file_from_uci(shared_data):
    published = np.loadtxt(shared_data / "as-saved" / "iris.data", delimiter=",", usecols=range(4))
    np.testing.assert_allclose(names_in("iris_small")["uci_iris"]()[0], published, rtol=1e-6)


@pytest.mark.slow
def test_lenet5_reaches_its_reference_as_a_mean_of_three_seeds(shared_data, monkeypatch):
    monkeypatch.setenv("TEPAL_DATA", str(shared_data))
    main = names_in("mnist_lenet5")["main"]
    assert np.mean([main(seed, 0) for seed in range(3)]) >= 0.978
