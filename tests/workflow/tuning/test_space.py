import pytest
from workflow.samples import FINISHED, SINGLE, bars, blobs, changed

from tepal.data import ReadOptions, fit_preprocessing, load
from tepal.workflow.recipes.building import adapted, build
from tepal.workflow.recipes.procedure import settle
from tepal.workflow.recipes.recipe import Layer, read_recipe
from tepal.workflow.tuning.proposing import rest_of_round
from tepal.workflow.tuning.space import Space
from tepal.workflow.tuning.study import Trial

TABLE, IMAGES = (load(source, ReadOptions()) for source in (blobs(), bars(20, side=28)))


def varied(recipe, data=TABLE, **settings):
    space = Space.around(recipe, data.examples)
    return space.recipe_for(space.start | settings)


@pytest.mark.parametrize(
    ("name", "data"),
    [(name, TABLE) for name in ("auto", "quick", "mlp-small", "mlp-dropout")]
    + [(name, IMAGES) for name in ("auto", "quick", "lenet5")],
)
def test_every_proposal_around_a_built_in_recipe_is_a_network(name, data):
    recipe = settle(name, data).recipe
    space = Space.around(recipe, data.examples)
    first, *others = map(space.recipe_for, rest_of_round(space, [], seed=0))
    assert first == recipe
    for other in others:
        shape = fit_preprocessing(data.examples, other.encoding, data.labels).input_shape
        assert other != recipe
        assert build(adapted(other, shape), shape, 2, 10).output_shape == (None, 2)


def test_factors_reach_schedules_warps_and_hidden_layers_and_spare_the_original():
    lenet = read_recipe("lenet5")
    recipe = varied(lenet, IMAGES, learning_rate_factor=2, augmentation_factor=0.5, width_factor=2)
    widths = [layer.config.get("units", layer.config.get("filters")) for layer in recipe.layers]
    assert list(filter(None, widths)) == [12, 32, 240, 168, "classes"]
    assert recipe.optimizer.config["learning_rate"]["config"]["initial_learning_rate"] == 0.02
    assert recipe.layers[2].config["height_factor"] == 0.05
    assert lenet == read_recipe("lenet5")


def test_the_rate_factor_reaches_a_default_rate_and_the_finish():
    recipe = varied(changed(FINISHED, optimizer="sgd"), learning_rate_factor=3)
    assert recipe.optimizer.config["learning_rate"] == pytest.approx(0.03)
    assert recipe.finish.learning_rate == pytest.approx(0.009)


def test_a_network_without_dropout_gets_it_before_the_output():
    hidden, output = SINGLE.layers
    assert varied(SINGLE, dropout=0.2).layers == (hidden, Layer("Dropout", {"rate": 0.2}), output)


def test_proposals_learn_from_the_scores():
    space, trials = Space.around(SINGLE, TABLE.examples), []
    while len(trials) < 30:
        trials += [Trial(each, each["dropout"]) for each in rest_of_round(space, trials, seed=0)]
    # Drawn at random, the mean would be 0.25.
    assert sum(trial.brier for trial in trials[-10:]) / 10 < 0.15
