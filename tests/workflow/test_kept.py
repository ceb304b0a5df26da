"""Model files as each release wrote them, beside the answers that it gave."""

from pathlib import Path

import pandas as pd
import pytest

import tepal

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("kept/*/table.tepal"))


def test_this_release_has_left_its_files():
    assert tepal.__version__ in [release.name for release in RELEASES]


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
@pytest.mark.parametrize("inputs", ["table.csv", "image"])
def test_an_earlier_file_gives_the_same_answers(release, inputs, tmp_path):
    stem = release / Path(inputs).stem
    tepal.load(f"{stem}.tepal").predict(release / inputs, output=tmp_path / "found.csv")
    found, expected = map(pd.read_csv, [tmp_path / "found.csv", f"{stem}-expected.csv"])
    answers = expected.filter(regex="^(prediction|confidence|p_.*)$")
    # Another CPU adds in another order.
    pd.testing.assert_frame_equal(found[answers.columns], answers, atol=1e-5)


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_an_earlier_file_still_knows_the_rows_that_it_learned(release):
    score = tepal.load(release / "table.tepal").evaluate(release / "table.csv")
    assert (score.seen_rows, score.scored_rows) == (4, 8)
