import json

import msgspec
import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from tepal.data import ImagePreprocessing, Images, Preprocessing, load, read_unlabelled
from tepal.data.images.seen import save_seen

RING, ANGLE = 0, 1


def drawing(kind, size=0.7, centre=(0.5, 0.5), pen=0.09, side=280):
    """Ink from 0 to 1, with lengths as shares of the side."""
    image = Image.new("L", (side, side))
    box = [side * (middle + sign * size / 2) for sign in (-1, 1) for middle in centre]
    (left, top, right, bottom), width = box, round(pen * side)
    if kind == RING:
        ImageDraw.Draw(image).ellipse(box, outline=255, width=width)
    else:
        ImageDraw.Draw(image).rectangle([left, top, right, top + width], fill=255)
        ImageDraw.Draw(image).rectangle([right - width, top, right, bottom], fill=255)
    return np.asarray(image) / 255


def small(inks):
    levels = np.stack(inks).reshape(-1, 28, 10, 28, 10).mean(axis=(2, 4)) * 255
    return levels.round().astype(np.uint8)[..., None]


def fitted(inks, labels=None):
    return ImagePreprocessing.fit(Images(small(inks)), labels)


def seen(preprocessing, *pictures):
    pictures = [np.clip(picture, 0, 255).astype(np.uint8) for picture in pictures]
    [images] = read_unlabelled(pictures, preprocessing.layout)
    return preprocessing.apply(images)


def likeness(pixels, expected):
    return np.corrcoef(pixels.ravel(), expected.ravel())[0, 1]


def grain(shape):
    return np.random.default_rng(0).normal(0, 4, shape)


def shadow(shape):
    y, x = np.indices(shape) / max(shape)
    return (1 - 0.3 * x) * (1 - 0.45 / (1 + np.exp(-40 * (y + 0.3 * x - 0.6))))


def with_specks(paper):
    paper = paper.copy()
    paper[10:14, 20:24] = paper[260:264, 250:254] = 0
    return paper


def ruled(paper):
    return paper * np.where(np.arange(len(paper)) % 50 < 2, 0.65, 1)[:, None]


@pytest.fixture(scope="module")
def strokes():
    inks = [drawing(kind, pen=pen) for kind in (RING, ANGLE) for pen in (0.08, 0.09, 0.1)]
    return fitted(inks, np.repeat([RING, ANGLE], 3))


@pytest.mark.parametrize("kind", [RING, ANGLE])
@pytest.mark.parametrize(
    "photograph",
    [
        pytest.param(lambda ink: 255 * ink, id="white on black"),
        pytest.param(lambda ink: 255 - 255 * ink, id="black on white"),
        pytest.param(lambda ink: 180 - 35 * ink, id="pencil"),
        pytest.param(lambda ink: 70 + 120 * ink + grain(ink.shape), id="chalk"),
        pytest.param(
            lambda ink: (220 - 170 * ink) * shadow(ink.shape) + grain(ink.shape), id="shadow"
        ),
        pytest.param(lambda ink: 230 - 200 * np.pad(ink, [(50, 700), (900, 100)]), id="margins"),
        pytest.param(lambda ink: np.pad(230 - 200 * ink, 40, constant_values=50), id="on a table"),
        pytest.param(
            lambda ink: 230 - 200 * ink[ink.any(axis=1)][:, ink.any(axis=0)], id="cropped"
        ),
        pytest.param(lambda ink: with_specks(230 - 200 * ink), id="specks"),
        pytest.param(lambda ink: ruled(230 - 200 * ink), id="ruled"),
        pytest.param(lambda ink: 240 - ink[..., None] * [200, 190, 60], id="blue pen"),
        pytest.param(lambda ink: ink[..., None] * [0, 0, 0, 255], id="transparent"),
    ],
)
def test_a_drawing_is_brought_into_the_training_form(strokes, kind, photograph):
    ink = drawing(kind, size=0.4, centre=(0.4, 0.55), pen=0.015)
    pixels, flags = seen(strokes, photograph(ink))
    assert likeness(pixels, small([drawing(kind)])) > 0.85
    assert pixels.max() > 240
    assert np.median(pixels) == 0
    assert flags[0][0].startswith("redrawn")


def test_each_change_is_stated(strokes):
    _, flags = seen(strokes, 255 - 255 * drawing(RING, 0.3, (0.3, 0.3), pen=0.01))
    assert flags == {0: ["redrawn: inverted, enlarged, moved, strokes thickened"]}
    assert "light strokes on a plain background of level 0" in strokes.steps[-1].sentence


def test_the_form_is_learned_so_dark_thin_strokes_come_out_dark_and_thin():
    paper = 255 - small([drawing(RING, 0.8, pen=0.04)])
    pixels, _ = seen(ImagePreprocessing.fit(Images(paper)), 255 * drawing(RING, 0.5, pen=0.05))
    assert likeness(pixels, paper) > 0.75
    assert (255 - pixels).mean() == pytest.approx((255 - paper).mean(), rel=0.25)


def test_familiar_images_are_neither_changed_nor_copied(strokes):
    images = Images(small([drawing(RING, 0.66, (0.52, 0.5)), drawing(ANGLE, 0.72)]))
    pixels, flags = strokes.apply(images)
    assert pixels is images.pixels
    assert flags == {}


def test_only_the_unfamiliar_image_changes_and_the_input_stays(strokes):
    given = small([drawing(RING), 1 - drawing(RING)])
    pixels, flags = strokes.apply(Images(before := given.copy()))
    np.testing.assert_array_equal(before, given)
    np.testing.assert_array_equal(pixels[0], given[0])
    assert list(flags) == [1]


def test_size_survives_where_it_tells_classes_apart():
    sizes = 0.3, 0.55, 0.85
    preprocessing = fitted([drawing(RING, size) for size in sizes], np.arange(3))
    pixels, _ = seen(preprocessing, *(230 - 200 * drawing(RING, s, pen=0.02) for s in sizes))
    widths = (pixels > 127).any(axis=1).sum(axis=(1, 2))
    np.testing.assert_allclose(widths, np.array(sizes) * 28, atol=1.5)
    assert not preprocessing.marks.one_size


def test_position_survives_where_it_tells_classes_apart():
    places = (0.25, 0.25), (0.75, 0.25), (0.5, 0.5), (0.25, 0.75)
    preprocessing = fitted([drawing(RING, 0.3, place) for place in places], np.arange(4))
    pixels, _ = seen(preprocessing, *(230 - 200 * drawing(RING, 0.3, p, 0.02) for p in places))
    centres = [ndimage.center_of_mass(image[..., 0])[::-1] for image in pixels]
    np.testing.assert_allclose(centres, np.array(places) * 28 - 0.5, atol=0.7)
    assert not preprocessing.marks.centred


def test_a_rare_class_keeps_its_size_among_many_images():
    labels = np.zeros(20_000, np.int32)
    labels[1234] = 1
    kinds = small([drawing(RING), drawing(RING, 0.3)])
    preprocessing = ImagePreprocessing.fit(Images(kinds[labels]), labels)
    assert preprocessing.apply(Images(kinds))[1] == {}


def test_colour_survives_a_change_of_background():
    colours = np.array([[255, 0, 0], [0, 0, 255]])
    on_black = (small([drawing(RING)]) / 255 * colours[:, None, None]).astype(np.uint8)
    preprocessing = ImagePreprocessing.fit(Images(on_black), np.arange(2))
    on_white = (255 - drawing(RING, 0.4, pen=0.05)[..., None] * (255 - c) for c in colours)
    pixels, _ = seen(preprocessing, *on_white)
    np.testing.assert_allclose(pixels.max(axis=(1, 2)), colours, atol=10)


def test_solid_things_keep_their_inside():
    def disc(size, centre):
        return drawing(RING, size, centre, pen=0.5) - 0.5 * drawing(RING, size / 2, centre, pen=0.5)

    preprocessing = fitted([disc(0.9, (0.5, 0.5))])
    pixels, _ = seen(preprocessing, 240 - 200 * disc(0.6, (0.4, 0.6)))
    assert not preprocessing.marks.strokes
    assert likeness(pixels, small([disc(0.9, (0.5, 0.5))])) > 0.97


@pytest.mark.parametrize(
    "picture",
    [
        np.zeros((28, 28)),
        np.full((300, 200), 255),
        np.zeros((100, 100, 4)),
        200 + grain((300, 300)),
        np.linspace(150, 220, 300) + grain((300, 300)),
    ],
    ids=["black", "white", "transparent", "grain", "lit from one side"],
)
def test_a_blank_image_is_flagged(strokes, picture):
    pixels, flags = seen(strokes, picture)
    assert flags == {0: ["blank image"]}
    assert not pixels.any()


def test_photographs_are_only_resized_but_a_blank_is_flagged(noise):
    photographs = np.stack([noise, noise[::-1], 255 - noise], axis=3)
    preprocessing = ImagePreprocessing.fit(Images(photographs.copy()))
    photographs[5] = 30, 90, 200
    pixels, flags = preprocessing.apply(Images(photographs))
    assert preprocessing.marks is None
    assert pixels is photographs
    assert flags == {5: ["blank image"]}


def test_any_picture_comes_out_at_the_model_s_shape(strokes):
    generator = np.random.default_rng(0)
    sizes = generator.choice([1, 2, 3, 7, 28, 90], (150, 2))
    pictures = [
        Image.fromarray(
            ((generator.random(size) < generator.random() ** 3) * level).astype(np.uint8)
        )
        for size, level in zip(sizes, generator.integers(1, 256, 150), strict=True)
    ]
    [images] = read_unlabelled(pictures, strokes.layout)
    with np.errstate(all="raise", under="ignore"):
        assert strokes.apply(images)[0].shape == (150, 28, 28, 1)


def test_the_steps_survive_json(strokes):
    plain = json.loads(json.dumps(msgspec.to_builtins(strokes)))
    assert msgspec.convert(plain, Preprocessing) == strokes


@pytest.mark.parametrize(
    "spoil",
    [
        lambda steps: steps.reverse(),
        lambda steps: steps[1].update(height=10**6),
        lambda steps: steps[2]["marks"].update(background=[0, 0]),
        lambda steps: steps[2]["marks"]["usual"].pop("size"),
        lambda steps: steps[2]["marks"]["usual"].update(size=[0, 0]),
        lambda steps: steps[2]["marks"]["usual"].update(stroke=[0, 1e9]),
    ],
)
def test_altered_steps_are_refused(strokes, spoil):
    plain = json.loads(msgspec.json.encode(strokes))
    spoil(plain["steps"])
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(plain, Preprocessing)


def test_what_the_network_saw_is_saved_once_per_image(noise, tmp_path):
    names = ["a/x.png", "b/x.png", "../../up:?.png"]
    paths = save_seen(noise[:3, ..., None], names, tmp_path / "seen")
    assert sorted((tmp_path / "seen").iterdir()) == paths
    np.testing.assert_array_equal([Image.open(path) for path in paths], noise[:3])


def test_mnist_s_own_test_images_are_left_alone(shared_data):
    mnist = load(shared_data / "mnist")
    preprocessing = ImagePreprocessing.fit(mnist.examples, mnist.labels)
    pixels, _ = preprocessing.apply(mnist.test.examples)
    # With at most 0.2% of the images changed, no model can lose more than 0.2 points.
    assert (pixels != mnist.test.examples.pixels).any(axis=(1, 2, 3)).mean() <= 0.002
    assert preprocessing.marks.centred
    assert preprocessing.marks.one_size
