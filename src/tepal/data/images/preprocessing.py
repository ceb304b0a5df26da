"""What is done to an image before the network sees it, as plain data."""

from typing import Annotated, Any, Literal, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from tepal.data.dataset import Flags
from tepal.data.images.examples import Images
from tepal.data.images.limits import MAX_SIDE
from tepal.data.images.marks.form import Marks
from tepal.data.images.marks.traits import by_name, measure
from tepal.data.images.pixels import Pixels, Shape
from tepal.errors import TepalError

Side = Annotated[int, msgspec.Meta(ge=1, le=MAX_SIDE)]

BLANK = "blank image"


class Convert(msgspec.Struct, frozen=True, tag="convert"):
    channels: Literal[1, 3]

    @property
    def sentence(self) -> str:
        colours = (
            "grey (0.299 R + 0.587 G + 0.114 B)" if self.channels == 1 else "RGB, in that order"
        )
        return (
            "Turn the image upright by its EXIF tag, lay any transparency on white (on black if "
            f"the image is nearly white), and convert it to 8-bit {colours}."
        )


class Resize(msgspec.Struct, frozen=True, tag="resize"):
    height: Side
    width: Side

    @property
    def sentence(self) -> str:
        return (
            f"Resize it to fit {self.width}×{self.height} pixels (bilinear, antialiased), keeping "
            "its proportions and padding it evenly with the colour that it was laid on, or else "
            "the median colour of its border."
        )


class Redraw(msgspec.Struct, frozen=True, tag="redraw"):
    marks: Marks

    @property
    def sentence(self) -> str:
        marks = self.marks
        low, high = marks.usual["size"]
        size = f"{high:.0%}" if marks.one_size else f"{low:.0%} to {high:.0%}"
        return (
            "If it is unlike the training images, redraw it as they are: "
            f"{'dark' if marks.dark else 'light'} {'strokes' if marks.strokes else 'shapes'} "
            f"on a plain background of level {', '.join(map(str, marks.background))}, "
            f"spanning {size} of the frame, {'centred' if marks.centred else 'wherever they lie'}."
        )


type Step = Convert | Resize | Redraw


class ImagePreprocessing(msgspec.Struct, frozen=True, tag="images"):
    """Reading at `layout` performs the first two steps; `apply` performs the third."""

    steps: tuple[Step, ...]

    def __post_init__(self) -> None:
        match self.steps:
            case (Convert(), Resize()):
                pass
            case (Convert(channels), Resize(), Redraw(marks)) if len(marks.background) == channels:
                pass
            case _:
                raise ValueError("expected the steps convert, resize and perhaps redraw")

    @classmethod
    def fit(cls, images: Images, labels: NDArray[Any] | None = None) -> Self:
        """Learn from training images. With `labels`, even a rare class keeps its own form."""
        height, width, channels = images.layout
        steps: tuple[Step, ...] = Convert(1 if channels == 1 else 3), Resize(height, width)
        marks = Marks.fit(images.pixels, labels)
        return cls((*steps, Redraw(marks)) if marks else steps)

    @property
    def layout(self) -> Shape:
        convert, resize = self.steps[:2]
        assert isinstance(convert, Convert)
        assert isinstance(resize, Resize)
        return resize.height, resize.width, convert.channels

    @property
    def input_shape(self) -> Shape:
        return self.layout

    @property
    def marks(self) -> Marks | None:
        """The training images' form, if they are marks on a plain background."""
        last = self.steps[-1]
        return last.marks if isinstance(last, Redraw) else None

    def apply(self, images: Images) -> tuple[Pixels, Flags]:
        """What the network sees, and flags on the images that are blank or were redrawn."""
        if images.layout != self.layout:
            raise TepalError(f"Expected images of shape {self.layout}, not {images.layout}.")
        if self.marks is None or not len(images):
            return images.pixels, {row: [BLANK] for row in _blank_rows(images.pixels)}
        return _redraw_unfamiliar(images, self.marks)


def _redraw_unfamiliar(images: Images, marks: Marks) -> tuple[Pixels, Flags]:
    traits = measure(images.pixels, marks.background, marks.dark)
    rows = marks.unfamiliar(traits).nonzero()[0].tolist()
    if not rows:
        return images.pixels, {}

    from tepal.data.images.marks.redrawing import redraw
    from tepal.data.images.parallel import in_threads

    pixels = images.take(np.arange(len(images))).pixels
    flags: Flags = {}
    drawings = in_threads(lambda row: redraw(images.original(row), marks, images.layout), rows)
    for row, drawing in zip(rows, drawings, strict=True):
        if drawing is None:
            flags[row] = [BLANK]
            if by_name(traits)["plain"][row] < marks.familiar["plain"][0]:
                pixels[row] = marks.background
        else:
            pixels[row], changes = drawing
            flags[row] = [f"redrawn: {', '.join(changes)}"]
    return pixels, flags


def _blank_rows(pixels: Pixels) -> list[int]:
    # One line of pixels clears most images.
    line = np.ascontiguousarray(pixels[:, pixels.shape[1] // 2].T)
    suspects = np.flatnonzero(np.ptp(line, axis=1).max(axis=0) <= 2).tolist()
    return [row for row in suspects if np.ptp(pixels[row].T.copy(), axis=(1, 2)).max() <= 2]
