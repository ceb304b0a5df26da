import io
import sys

import matplotlib as mpl
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from matplotlib import font_manager
from matplotlib.figure import Figure
from report.pages import MARKUP, NAMES, awkward
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix
from workflow.samples import SINGLE, bars, blobs, changed

import tepal
from tepal.report.axes import LABEL_WIDTH, scale, shortened, text_width
from tepal.report.figures import FALLBACK_FONTS
from tepal.report.plots import PLOTS

OF_IMAGES = {"samples", "augmented", "mistakes", "mislabels"}


@pytest.fixture(scope="module")
def model():
    return tepal.train(awkward(), f"{MARKUP}target", recipe=SINGLE)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", sorted(PLOTS.keys() - OF_IMAGES))
def test_a_figure_draws_any_name_and_leaves_matplotlib_alone(model, name):
    if not set(FALLBACK_FONTS) & set(font_manager.get_font_names()):
        pytest.skip("needs a Chinese and Korean font")
    before, had_pyplot = mpl.rcParams.copy(), "matplotlib.pyplot" in sys.modules
    figure = model.plot(name)
    assert isinstance(figure, Figure)
    figure.savefig(io.BytesIO())  # A missing glyph warns, and "$x^$" as a formula raises.
    assert dict.items(mpl.rcParams) == dict.items(before)
    assert ("matplotlib.pyplot" in sys.modules) == had_pyplot


def test_the_pie_names_every_class_with_its_share():
    (axes,) = tepal.plot("shares", awkward().rename(columns={f"{MARKUP}target": "y"}), "y").axes
    names = [text.get_text() for text in axes.get_legend().get_texts()]
    assert len(names) == len(NAMES)
    assert "_鸢尾 붓꽃 (25.0%)" in names


def test_the_confusion_matrix_has_true_classes_down_and_predicted_across(model):
    (axes,) = model.plot("confusion").axes
    drawn = np.zeros((4, 4), int)
    for text in axes.texts:
        drawn[text.get_position()[::-1]] = int(text.get_text())
    answers = model.score.answers
    np.testing.assert_array_equal(drawn, confusion_matrix(answers.labels, answers.chosen))
    assert (axes.get_ylabel(), axes.yaxis_inverted()) == ("true", True)


def test_calibration_on_new_rows_agrees_with_scikit_learn():
    model, new = tepal.train(blobs(gap=1), recipe=SINGLE), blobs(500, gap=1, seed=1)
    confidence = model.predict_proba(new).max(axis=1)
    right, said = calibration_curve(
        model.predict(new) == new.label, confidence, n_bins=10, strategy="uniform"
    )
    (axes,) = model.plot("calibration", new).axes
    dots = [line.get_xydata()[0] for line in axes.lines if line.get_marker() == "o"]
    np.testing.assert_allclose(dots, np.transpose([said, right]), atol=1e-5)


def test_a_schedule_keeps_its_shape_in_a_training_of_one_epoch():
    decay = {"initial_learning_rate": 0.1, "decay_steps": "100%"}
    rate = {"learning_rate": {"class_name": "CosineDecay", "config": decay}}
    recipe = changed(
        SINGLE, epochs=1, batch_size=2, optimizer={"class_name": "SGD", "config": rate}
    )
    (line,) = tepal.train(blobs(), recipe=recipe).plot("learning_rate").axes[0].lines
    epochs, rates = line.get_xydata().T
    assert (epochs[0], epochs[-1]) == (0, 1)
    np.testing.assert_allclose(rates, 0.05 * (1 + np.cos(np.pi * epochs)), atol=2e-3)


def test_augmented_images_are_the_original_as_the_recipe_moves_it():
    flip = {"class_name": "RandomFlip", "config": {"mode": "horizontal"}}
    dense = {"class_name": "Dense", "config": {"units": "classes", "activation": "softmax"}}
    recipe = changed(SINGLE, layers=[flip, {"class_name": "Flatten"}, dense], epochs=1)
    flipped = []
    for axes in tepal.train(bars(), recipe=recipe).plot("augmented").axes:
        original, *copies = np.split(np.asarray(axes.images[0].get_array()), 8, axis=1)
        for copy in copies:
            flipped.append(not np.array_equal(copy, original))
            np.testing.assert_array_equal(copy, original[:, ::-1] if flipped[-1] else original)
    assert 0 < np.mean(flipped) < 1


@pytest.mark.parametrize(
    ("name", "message"), [("confusoin", "Did you mean 'confusion'"), ("samples", "needs images")]
)
def test_a_plot_that_cannot_be_made_says_why(model, name, message):
    with pytest.raises(tepal.TepalError, match=message):
        model.plot(name)


@settings(derandomize=True, deadline=None)
@example([0.0, 5e-324])
@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=2).map(sorted))
def test_an_axis_spans_its_values_with_a_few_different_ticks(ends):
    axis = scale(*ends)
    assert axis.start <= ends[0] <= ends[1] <= axis.end
    assert 2 <= len({text for _, text in axis.ticks}) == len(axis.ticks) <= 7


@settings(derandomize=True, deadline=None)
@given(st.text("aW. \n\t鸢", max_size=60))
def test_a_shortened_name_fits_on_one_line(name):
    short = shortened(name)
    assert text_width(short) <= LABEL_WIDTH
    assert "\n" not in short
