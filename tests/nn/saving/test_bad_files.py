"""A file that is damaged, too large or up to something gets one clear refusal."""

import copy
import json
import random
import tracemalloc
import zipfile

import h5py
import numpy as np
import pytest

from tepal import TepalError, nn

KERNEL = "model_weights/dense/kernel_0"
ROUNDS = 300


def network(units=3):
    made = nn.Sequential([nn.Input((4,)), nn.layers.Dense(units, "softmax")])
    made.compile("adam", "categorical_crossentropy", metrics=["accuracy"])
    return made


@pytest.fixture
def path(tmp_path):
    network().save(tmp_path / "m.h5")
    return tmp_path / "m.h5"


def virtual(file, other):
    layout = h5py.VirtualLayout((4, 3), "f4")
    layout[:] = h5py.VirtualSource(other, "secret", (4, 3))
    file.create_virtual_dataset(KERNEL, layout)


@pytest.mark.parametrize(
    ("plant", "message"),
    [
        (lambda f, other: f.update({KERNEL: h5py.ExternalLink(other, "secret")}), "is a link"),
        (lambda f, other: f.update({KERNEL: h5py.SoftLink("/model_weights")}), "is a link"),
        (virtual, "stored in another file"),
        (lambda f, other: f.create_dataset(KERNEL, (4, 3), "f4", external=other), "another file"),
        (lambda f, _: f.create_dataset(KERNEL, (10**6, 10**6), "f4"), "the file cannot fill"),
        (lambda f, _: f.create_dataset(KERNEL, (4, 3), "f4", compression=1), "uncompressed"),
        (lambda f, _: f.update({KERNEL: "text"}), "array of numbers"),
        (lambda f, _: f.update({KERNEL: np.ones((3, 4))}), r"'dense'.*\(4, 3\).*kernel.*\(3, 4\)"),
        (lambda f, _: None, "damaged"),
    ],
)
def test_a_weight_must_be_a_plain_array_inside_the_file(path, plant, message):
    with h5py.File(other := str(path.with_name("other.h5")), "w") as file:
        file["secret"] = np.ones((4, 3), "f4")
    with h5py.File(path, "r+") as file:
        del file[KERNEL]
        plant(file, other)
    with pytest.raises(TepalError, match=message):
        nn.saving.load_model(path)


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        ({"class_name": "Lambda", "config": {"function": ["4wEAAAA=", None, None]}}, "'Lambda'"),
        ({"class_name": "LSTM", "config": {"units": 3}}, "'LSTM'"),
        ({"class_name": "Dense", "config": {}, "registered_name": "My>Dense"}, "custom class"),
        ({"class_name": "system", "module": "os", "config": {}}, "'system'"),
        ({"class_name": "Dense", "config": {"units": 3, "activation": "eval"}}, "'eval'"),
        ({"class_name": "Dense", "config": {"units": 10**9}}, "the limit is"),
        ({"class_name": "Dense", "config": {"units": 3, "dtype": "float16"}}, "float16"),
    ],
)
def test_a_layer_that_tepal_lacks_is_refused_by_name(layer, message):
    described = json.loads(network().to_json())
    described["config"]["layers"].append(layer)
    with pytest.raises(TepalError, match=message):
        nn.models.model_from_json(json.dumps(described))


def test_a_lambda_in_a_file_is_refused_even_without_safe_mode(path):
    with h5py.File(path, "r+") as file:
        described = json.loads(file.attrs["model_config"])
        described["config"]["layers"].append({"class_name": "Lambda", "config": {}})
        file.attrs["model_config"] = json.dumps(described)
    with pytest.raises(TepalError, match=r"m\.h5.*'Lambda'"):
        nn.saving.load_model(path, safe_mode=False)


def test_parts_within_the_limit_cannot_add_up_past_it(monkeypatch):
    start = nn.Input((100,))
    wide = nn.Model(start, nn.layers.add([nn.layers.Dense(100)(start) for _ in range(200)]))
    described = nn.models.serialize(wide)
    monkeypatch.setattr("tepal.nn.models.config.MOST_PARAMETERS", 50_000)
    tracemalloc.start()
    with pytest.raises(TepalError, match="50,500 parameters; the limit is 50,000"):
        nn.models.deserialize(described)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < wide.count_params() * 4 / 2


def test_nested_calls_cannot_multiply_past_the_limit():
    def doubled(inner, times):
        start = nn.Input((2,))
        return doubled(nn.Model(start, inner(inner(start))), times - 1) if times else inner

    with pytest.raises(TepalError, match="layers; the limit is 1,000"):
        doubled(nn.layers.ReLU(), 40)


def test_a_zip_that_unpacks_too_far_is_refused(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "m.keras", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("config.json", b" " * 2**25)
    with pytest.raises(TepalError, match="33,554,432 bytes; the limit is"):
        nn.saving.load_model(path)


@pytest.mark.parametrize("suffix", [".h5", ".keras"])
def test_a_file_cut_short_is_called_damaged(tmp_path, suffix):
    network().save(path := tmp_path / f"m{suffix}")
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(TepalError, match=r"Cannot load .*m\.\w+\. It is damaged"):
        nn.saving.load_model(path)


def test_what_is_not_a_model_is_named(tmp_path):
    (tmp_path / "text.h5").write_text("a,b\n1,2\n")
    network().save_weights(tmp_path / "w.weights.h5")
    for name, message in [
        ("missing.h5", r"Cannot load .*missing\.h5"),
        (".", "is a folder"),
        ("text.h5", "not a Keras file"),
        ("w.weights.h5", "only weights"),
    ]:
        with pytest.raises(TepalError, match=message):
            nn.saving.load_model(tmp_path / name)


@pytest.mark.parametrize("name", ["w.weights.h5", "w.h5"])
def test_weights_that_do_not_fit_change_nothing(tmp_path, name):
    nn.Sequential([network(), nn.layers.Dense(5)]).save_weights(tmp_path / name)
    for other in (nn.Sequential([network(), nn.layers.Dense(2)]), nn.Sequential([network()])):
        before = other.get_weights()
        with pytest.raises(TepalError, match="Cannot load weights"):
            other.load_weights(tmp_path / name)
        np.testing.assert_equal(other.get_weights(), before)


def test_a_refused_save_leaves_the_old_file(path):
    before = path.read_bytes()
    with pytest.raises(TepalError, match="overwrite is False"):
        network().save(path, overwrite=False)
    with pytest.raises(TepalError, match="no input shape yet"):
        nn.Sequential([nn.layers.Dense(2)]).save(path)
    with pytest.raises(TepalError, match=r"must end in \.keras or \.h5"):
        network().save(path.with_suffix(""))
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


STRANGE = [None, True, -1, 0, 1, 3, 2**31, 10**30, 0.5, float("nan"), "", "dense", "Model", "a/b"]
STRANGE += [[], {}, [0], [2, 2], [[]], ["dense", 0, 0], {"class_name": "Dense"}, {"config": 1}]


def mutate(described, rng):
    """Drop one value, or put a strange one or a copy of another in its place."""

    def places(holder):
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            yield holder, key
            if isinstance(holder[key], dict | list):
                yield from places(holder[key])

    (holder, key), (other, other_key) = rng.choices(list(places(described)), k=2)
    if (roll := rng.random()) < 0.2:
        del holder[key]
    else:
        holder[key] = copy.deepcopy(other[other_key] if roll < 0.4 else rng.choice(STRANGE))


@pytest.mark.filterwarnings("ignore:.* without")
def test_an_altered_description_is_refused_or_gives_a_network_that_works():
    on, start = nn.layers, nn.Input((4, 4, 1))
    inner = nn.Sequential([on.Conv2D(2, 2, padding="same"), on.BatchNormalization()])
    joined = on.concatenate([on.MaxPooling2D()(inner(start)), on.Reshape((2, 2, -1))(start)])
    original = nn.Model(start, on.Dense(3, "softmax")(on.Flatten()(joined))).to_json()
    rng, loaded = random.Random(0), 0
    for _ in range(ROUNDS):
        mutate(described := json.loads(original), rng)
        try:
            made = nn.models.model_from_json(json.dumps(described))
        except TepalError:
            continue
        answer = made.predict(np.ones((2, *made.input_shape[1:])))
        assert answer.shape == (2, *made.output_shape[1:])
        loaded += 1
    assert 0 < loaded < ROUNDS
