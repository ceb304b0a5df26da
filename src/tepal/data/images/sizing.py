"""Choose the size at which a training set is held."""

from tepal.data.images.limits import MAX_SIDE
from tepal.data.options import ReadOptions
from tepal.errors import TepalError

_LARGEST_KEPT = 96  # Small images were made small on purpose, and stay as they are.
_SHRUNK = 64


def working_size(usual: tuple[int, int], options: ReadOptions) -> tuple[int, int]:
    """The height and width that were asked for, or else ones that suit images of `usual` size."""
    if (asked := options.image_size) is None:
        scale = 1 if max(usual) <= _LARGEST_KEPT else _SHRUNK / max(usual)
        return max(1, round(usual[0] * scale)), max(1, round(usual[1] * scale))
    sides = tuple(asked) if isinstance(asked, tuple | list) else (asked, asked)
    if len(sides) != 2 or not all(side in range(1, MAX_SIDE + 1) for side in sides):
        raise TepalError(
            f"--image-size must be a side, or a height and a width, from 1 to {MAX_SIDE} pixels, "
            f"not {asked}."
        )
    return int(sides[0]), int(sides[1])
