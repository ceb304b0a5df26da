import tomllib

import numpy as np
import pytest
import tomli_w
from workflow.samples import SINGLE, bars, blobs, weights

import tepal
from tepal import TepalError, nn
from tepal.workflow.recipes.building import adapted, build
from tepal.workflow.recipes.recipe import read_recipe

OUTPUT = '{ class_name = "Dense", config = { units = "classes", activation = "softmax" } }'
BRANCHED = """
epochs = 200
class_weight = { yes = 2 }
loss = { class_name = "BinaryCrossentropy", config = { from_logits = true } }
optimizer = { class_name = "Nadam", config = { learning_rate = 0.05, clipnorm = 1.0 } }
callbacks = [
    { class_name = "EarlyStopping", config = { patience = 2 } },
    { class_name = "CSVLogger", config = { filename = "log.csv" } },
]
[[layers]]
class_name = "Dense"
config.name = "deep"
config.units = 8
config.activation = "gelu"
config.kernel_regularizer = { class_name = "L2", config = { l2 = 0.001 } }
[[layers]]
class_name = "Concatenate"
inputs = ["input", "deep"]
[[layers]]
class_name = "Dense"
config = { units = 1 }
"""


@pytest.fixture
def recipe_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text):
        (tmp_path / "mine.toml").write_text(text, "utf-8")
        return tmp_path / "mine.toml"

    return write


@pytest.mark.parametrize(
    ("name", "shape", "classes", "parameters"),
    [
        ("mlp-dropout", (4,), 3, 403),
        ("mlp-small", (4,), 3, 131),
        ("lenet5", (28, 28, 1), 10, 44450),
    ],
)
def test_the_tutorials_have_their_published_sizes(name, shape, classes, parameters):
    network = build(adapted(read_recipe(name), shape), shape, classes, steps_per_epoch=10)
    assert network.count_params() == parameters


def test_a_schedule_in_epochs_is_counted_in_steps():
    network = build(read_recipe("lenet5"), (28, 28, 1), 10, steps_per_epoch=938)
    schedule = nn.optimizers.serialize(network.optimizer)["config"]["learning_rate"]
    assert schedule["config"]["decay_steps"] == 9380


@pytest.mark.parametrize("name", ["mlp-dropout", "mlp-small"])
def test_the_tutorials_learn_iris(name):
    assert tepal.train("iris", recipe=name, folds=3).score.accuracy > 0.9


def test_a_file_gives_branches_logits_weights_and_callbacks(recipe_file, tmp_path):
    model = tepal.train(blobs(), recipe=recipe_file(BRANCHED))
    assert model.to_dict()["parameters"] == (4 * 8 + 8) + (4 + 8 + 1)
    assert model.score.accuracy > 0.8
    epochs = len(model.history["loss"])
    assert len((tmp_path / "log.csv").read_text().splitlines()) == epochs + 1 < 200


@pytest.mark.parametrize("data", [blobs(60), bars(40)], ids=["table", "images"])
def test_the_printed_recipe_of_a_model_reproduces_it(data, recipe_file):
    first = tepal.train(data, epochs=3, output="first.tepal")
    second = tepal.train(data, recipe=recipe_file(tepal.recipe("first.tepal")))
    assert weights(first) == weights(second)


def test_a_dense_recipe_gets_images_scaled_and_flattened():
    model = tepal.train(bars(), recipe=SINGLE)
    kinds = [type(layer).__name__ for layer in model.pipeline.members[0].layers]
    assert kinds == ["Rescaling", "Flatten", "Dense", "Dense"]
    assert model.score.accuracy > 0.9


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("layers = [", "not valid TOML"),
        ("epochs = 3", "layers"),
        (f"epoch = 3\nlayers = [{OUTPUT}]", "Did you mean 'epochs'"),
        (f"batch_size = 0\nlayers = [{OUTPUT}]", "batch_size"),
        (f"members = 3\nvalidation_split = 0.1\nlayers = [{OUTPUT}]", "goes with neither"),
        (f"class_weight = {{ maybe = 2 }}\nlayers = [{OUTPUT}]", "Unknown class 'maybe'"),
        (f'optimizer = "adams"\nlayers = [{OUTPUT}]', "adams"),
        (f'callbacks = [{{ class_name = "History" }}]\nlayers = [{OUTPUT}]', "Unknown callback"),
        (f'layers = [{{ class_name = "Lambda" }}, {OUTPUT}]', "Lambda"),
        (f'layers = [{{ class_name = "Flatten", inputs = ["z"] }}, {OUTPUT}]', "earlier layer 'z'"),
        (f"layers = [{OUTPUT.replace('units', 'unit')}]", "unit"),
        (f"layers = [{OUTPUT.replace('classes', 'many')}]", "many"),
        (
            'layers = [{ class_name = "Dense", config = { units = 5, activation = "softmax" } }]',
            "2 classes",
        ),
        ('layers = [{ class_name = "Dense", config = { units = 2 } }]', "softmax"),
        (
            f'layers = [{{ class_name = "Dense", config = {{ units = {10**9} }} }}, {OUTPUT}]',
            "limit|large",
        ),
    ],
)
def test_a_faulty_recipe_is_refused_by_its_cause(text, message, recipe_file):
    with pytest.raises(TepalError, match=message):
        tepal.train(blobs(40), recipe=recipe_file(text))


def test_an_unknown_name_suggests_the_nearest():
    with pytest.raises(TepalError, match="Did you mean 'lenet5'"):
        tepal.train(blobs(40), recipe="lenet")


def branched_network():
    start = nn.Input((4,))
    frozen = nn.layers.Dense(8, activation="tanh", trainable=False, name="frozen")(start)
    joined = nn.layers.Concatenate()([start, frozen])
    network = nn.Model(start, nn.layers.Dense(2, activation="softmax")(joined))
    network.compile(nn.optimizers.Adam(0.05), "sparse_categorical_crossentropy")
    return network


def test_a_compiled_network_is_a_recipe_that_is_left_unchanged(tmp_path):
    network = branched_network()
    before = network.get_weights()
    tepal.train(blobs(), recipe=network, epochs=10, output=tmp_path / "m.tepal")
    model = tepal.load(tmp_path / "m.tepal")
    assert model.score.accuracy > 0.8
    assert model.classes == ["no", "yes"]
    np.testing.assert_equal(network.get_weights(), before)
    np.testing.assert_equal(model.pipeline.members[0].get_weights()[:2], before[:2])


def test_a_network_is_widened_for_categories_and_keeps_its_metrics():
    def mean_confidence(y_true, y_pred):
        return y_pred.max(axis=1)

    network = nn.Sequential([nn.layers.Dense(2, activation="softmax", input_shape=(4,))])
    network.compile("adam", "categorical_crossentropy", metrics=["acc", mean_confidence])
    data = blobs(60).assign(x3=["red", "green", "blue"] * 20)
    model = tepal.train(data, "label", recipe=network, epochs=2)
    assert model.pipeline.members[0].input_shape == (None, 6)
    assert 0.5 < model.history["val_mean_confidence"][-1] < 1


def test_a_network_for_other_data_is_refused():
    with pytest.raises(TepalError, match=r"shape \(4,\), but the data has 6 features"):
        tepal.train(blobs(40, features=6), recipe=branched_network())


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_odd_value_in_a_recipe_is_refused_or_trains(recipe_file):
    random, data = np.random.default_rng(0), blobs(40, gap=1)
    oddities = [-1, 0, 10**12, 1e300, np.nan, "", "x", "9e9%", [], {}, [[]], True, [0], {"a": 1}]
    for _ in range(120):
        keys = node = tomllib.loads(BRANCHED)
        keys["optimizer"]["config"]["learning_rate"] = {
            "class_name": "CosineDecay",
            "config": {"initial_learning_rate": 0.01, "decay_steps": "100%"},
        }
        while True:
            places = list(node) if isinstance(node, dict) else range(len(node))
            place = places[random.integers(len(places))]
            if not isinstance(node[place], dict | list) or random.random() < 0.1:
                break
            node = node[place]
        node[place] = oddities[random.integers(len(oddities))]
        try:
            model = tepal.train(data, recipe=recipe_file(tomli_w.dumps(keys)), epochs=1, quiet=True)
        except TepalError:
            continue
        np.testing.assert_allclose(model.predict_proba(data).sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_is_read_as_windows_saves_it(encoding, tmp_path):
    (tmp_path / "mine.toml").write_text(tepal.recipe("lenet5"), encoding, newline="\r\n")
    assert read_recipe(tmp_path / "mine.toml") == read_recipe("lenet5")
