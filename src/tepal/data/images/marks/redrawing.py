"""Draw lifted ink afresh, in the form that the training images have."""

import numpy as np
from PIL import Image
from scipy import ndimage

from tepal.data.images.decoding import DECODE_ERRORS, decode, in_mode
from tepal.data.images.examples import Picture, source_of, undecodable
from tepal.data.images.marks.form import Marks
from tepal.data.images.marks.ink import DETAIL, Ink, lift
from tepal.data.images.marks.pieces import Plane
from tepal.data.images.marks.traits import Trait, by_name, measure
from tepal.data.images.pixels import Pixels, Shape

_CANVAS = 112  # Drawing is done on a canvas about this wide, then averaged down.


def redraw(picture: Picture, marks: Marks, shape: Shape) -> tuple[Pixels, list[str]] | None:
    """The picture in the training images' form, and what that took. None if it is blank."""
    height, width, channels = shape
    try:
        image, _ = decode(source_of(picture), channels, DETAIL)
    except DECODE_ERRORS as error:  # The file has changed since it was first read.
        raise undecodable(picture, error) from error
    ink = lift(in_mode(image, "L" if channels == 1 else "RGB"), marks.strokes)
    if ink is None:
        return None
    zoom = -(-_CANVAS // max(height, width))
    frame = np.array([height, width]) * zoom
    start, stop = np.array([[span.start, span.stop] for span in ink.box]).T
    # Size and position are first taken as plain resizing would leave them.
    plain_scale = (frame / ink.density.shape[:2]).min()
    size = float(((stop - start) * plain_scale / frame).max())
    centre = 0.5 + ((start + stop) / 2 - np.array(ink.density.shape[:2]) / 2) * plain_scale / frame

    wanted = _usual(marks, "size", size)
    scale = plain_scale * wanted / size
    canvas = _centred(ink, scale, frame)
    traits = _measured(canvas)
    growth = round(_growth(traits["stroke"], marks) * frame.max() / 2)  # Pixels on each side.
    if growth:
        # A wider pen also makes longer marks, so they start smaller.
        canvas = _centred(ink, scale * max(0.5, 1 - 2 * growth / (wanted * frame.max())), frame)
        canvas = _grown(canvas, growth)
        traits = _measured(canvas)
    place = _place(traits, centre, marks)
    canvas = ndimage.shift(canvas, (*np.round((place - 0.5) * frame), 0), order=0)
    density = canvas.reshape(height, zoom, width, zoom, channels).mean(axis=(1, 3))

    changes = {
        "inverted": ink.dark != marks.dark,
        "background evened": ink.uneven,
        "enlarged": wanted > 1.05 * size,
        "shrunk": wanted < 0.95 * size,
        "moved": np.abs(place - centre).max() > 0.02,
        "strokes thickened": growth > 0,
        "strokes thinned": growth < 0,
    }
    done = [change for change, made in changes.items() if made]
    return _painted(density, ink, marks), done or ["contrast matched"]


def _usual(marks: Marks, trait: Trait, value: float) -> float:
    low, high = marks.usual[trait]
    return max(min(value, high), low)


def _measured(canvas: Plane) -> dict[Trait, float]:
    ink = (canvas.max(axis=2, keepdims=True) * 255).astype(np.uint8)
    traits = by_name(measure(ink[None], background=(0,), dark=False))
    return {trait: float(value) for trait, [value] in traits.items()}


def _centred(ink: Ink, scale: float, frame: np.ndarray) -> Plane:
    """The marks magnified by `scale`, with their box in the middle of the frame."""
    rows, columns = ink.box
    box = columns.start - 1, rows.start - 1, columns.stop + 1, rows.stop + 1  # With the soft rim.
    width, height = (max(1, round((box[axis + 2] - box[axis]) * scale)) for axis in (0, 1))
    frame_height, frame_width = frame.tolist()  # Pillow refuses NumPy's integers.
    left, top = (width - frame_width) // 2, (height - frame_height) // 2
    planes = [
        Image.fromarray(plane)
        .crop(box)
        .resize((width, height), Image.Resampling.BILINEAR)
        .crop((left, top, left + frame_width, top + frame_height))  # Outwards, it pads with zeros.
        for plane in np.moveaxis(ink.density, 2, 0)
    ]
    return np.stack([np.asarray(plane, np.float32) for plane in planes], axis=2)


def _growth(stroke: float, marks: Marks) -> float:
    """How much wider the strokes should be, as a share of the frame."""
    least = -stroke / 2 if marks.strokes else 0  # More thinning would break an uneven line.
    return max(_usual(marks, "stroke", stroke) - stroke, least)


def _grown(canvas: Plane, pixels: int) -> Plane:
    change = ndimage.grey_dilation if pixels > 0 else ndimage.grey_erosion
    for step in range(abs(pixels)):  # Crosses and squares in turn make a nearly round pen.
        pen = ndimage.generate_binary_structure(2, 1 + step % 2)
        canvas = change(canvas, footprint=pen[..., None])
    return canvas


def _place(traits: dict[Trait, float], centre: np.ndarray, marks: Marks) -> np.ndarray:
    """The nearest place for the marks' box at which it, and then their mass, lie as usual."""
    place = []
    axes: tuple[tuple[Trait, Trait], ...] = ("box_y", "mass_y"), ("box_x", "mass_x")
    for (box, mass), now in zip(axes, centre, strict=True):
        offset = traits[mass] - 0.5
        place.append(_usual(marks, mass, _usual(marks, box, now) + offset) - offset)
    return np.array(place)


def _painted(density: Plane, ink: Ink, marks: Marks) -> Pixels:
    if ink.dark != marks.dark:  # Red ink stays red on the opposite background.
        density = density.max(axis=2, keepdims=True) + density.min(axis=2, keepdims=True) - density
    strength = 255 * _usual(marks, "contrast", ink.contrast) / max(float(density.max()), 1e-3)
    levels = np.array(marks.background) + (-strength if marks.dark else strength) * density
    pixels: Pixels = levels.round().clip(0, 255).astype(np.uint8)
    return pixels
