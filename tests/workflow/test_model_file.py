import hashlib
import io
import json
import zipfile

import numpy as np
import pytest
from workflow.samples import ENSEMBLE, bars, blobs

import tepal
from tepal import TepalError

ROWS = blobs(20, seed=1)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model.tepal"
    return tepal.train(blobs(60), recipe=ENSEMBLE, epochs=2, balance=True, output=path)


@pytest.fixture
def rewritten(saved, tmp_path):
    def rewrite(change, reseal=False):
        with zipfile.ZipFile(saved.path) as archive:
            entries = {name: archive.read(name) for name in archive.namelist()}
        change(entries)
        if reseal:
            del entries["manifest.json"]
            digests = {name: hashlib.sha256(data).hexdigest() for name, data in entries.items()}
            entries["manifest.json"] = json.dumps({"format_version": 1, "sha256": digests})
        with zipfile.ZipFile(tmp_path / "other.tepal", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in entries.items():
                archive.writestr(name, data)
        return tmp_path / "other.tepal"

    return rewrite


def swap(name, old, new):
    def change(entries):
        assert old in entries[name]
        entries[name] = entries[name].replace(old, new, 1)

    return change


def put(name, array):
    content = io.BytesIO()
    np.save(content, array)
    return lambda entries: entries.update({name: content.getvalue()})


def test_a_loaded_model_answers_and_remembers_the_same(saved, tmp_path):
    loaded = tepal.load(saved.path)
    np.testing.assert_array_equal(loaded.predict_proba(ROWS), saved.predict_proba(ROWS))
    assert loaded.to_dict() == saved.to_dict() | {"fit_seconds": None, "report": None}
    np.testing.assert_array_equal(loaded.score.answers.labels, saved.score.answers.labels)
    loaded.save(tmp_path / "again.tepal")
    assert (tmp_path / "again.tepal").read_bytes() == saved.path.read_bytes()


def test_an_image_model_survives_its_file(tmp_path):
    images, labels = bars(40, side=24)
    model = tepal.train((images, labels), epochs=2, output=tmp_path / "m.tepal")
    found = tepal.load(model.path).predict_proba(images)
    np.testing.assert_array_equal(found, model.predict_proba(images))


def test_a_file_that_was_only_zipped_again_opens(saved, rewritten):
    assert tepal.load(rewritten(lambda entries: None)).classes == saved.classes


@pytest.mark.parametrize(
    ("change", "reseal", "message"),
    [
        (swap("model.json", b'"yes"', b'"oui"'), False, "altered"),
        (put("arrays/1.npy", np.zeros(16, np.float32)), False, "altered"),
        (lambda entries: entries.pop("arrays/1.npy"), False, "altered"),
        (swap("manifest.json", b'"format_version":1', b'"format_version":2'), False, "newer"),
        (lambda entries: entries.pop("manifest.json"), False, "not a Tepal model"),
        (lambda entries: entries.update(padding=bytes(10**7)), True, "too large"),
        (swap("model.json", b'"units":16', b'"units":99999999999'), True, "damaged"),
        (swap("model.json", b'"Dense"', b'"Lambda"'), True, "Lambda"),
        (swap("model.json", b'"no","yes"', b'"no","yes","maybe"'), True, "number of classes"),
        (swap("arrays/1.npy", b"(16,), }        ", b"(9999999999,), }"), True, "damaged"),
        (put("arrays/1.npy", np.zeros(17, np.float32)), True, "damaged"),
        (put("arrays/1.npy", np.full(16, np.nan, np.float32)), True, "finite"),
        (put("arrays/1.npy", np.array([print] * 16)), True, "plain numbers"),
    ],
)
def test_a_changed_file_is_refused(rewritten, change, reseal, message):
    with pytest.raises(TepalError, match=message):
        tepal.load(rewritten(change, reseal))


def test_no_cut_or_flipped_bit_gives_other_answers(saved, tmp_path):
    whole, path, random = saved.path.read_bytes(), tmp_path / "m.tepal", np.random.default_rng(0)
    for size in random.integers(0, len(whole), 30):
        path.write_bytes(whole[:size])
        with pytest.raises(TepalError):
            tepal.load(path)
    for position in [*random.integers(0, len(whole), 100), *random.integers(-1200, 0, 100)]:
        content = bytearray(whole)
        content[position] ^= 1 << random.integers(8)
        path.write_bytes(content)
        try:
            model = tepal.load(path)
        except TepalError:
            continue
        np.testing.assert_array_equal(model.predict_proba(ROWS), saved.predict_proba(ROWS))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_resealed_value_is_refused_or_usable(rewritten):
    random = np.random.default_rng(0)
    oddities = [None, -1, 0, 10**12, 1e300, "", "x", [], {}, [[]], True, [0], {"a": 1}]

    def spoil(entries):
        model = node = json.loads(entries["model.json"])
        while True:
            keys = list(node) if isinstance(node, dict) else range(len(node))
            key = keys[random.integers(len(keys))]
            if not (node[key] and isinstance(node[key], dict | list)) or random.random() < 0.1:
                break
            node = node[key]
        node[key] = oddities[random.integers(len(oddities))]
        entries["model.json"] = json.dumps(model).encode()

    for _ in range(200):
        try:
            model = tepal.load(rewritten(spoil, reseal=True))
            probabilities = model.predict_proba(ROWS)
            model.summary()
        except TepalError:
            continue
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
