"""Where the windows of a convolution or a pooling lie."""

from dataclasses import dataclass

import numpy as np

from tepal.engine.ops.matrices import Offsets, grid, spaced
from tepal.engine.ops.movement import pad
from tepal.engine.plan import Plan, Shape, Tensor


@dataclass(frozen=True)
class Window:
    size: tuple[int, int]
    strides: tuple[int, int]
    same: bool = False  # pad, so that the output's size is the input's divided by the stride

    def positions(self, image: Shape) -> tuple[int, int]:
        """The output's height and width."""
        height, width = (
            (side - (1 if self.same else size)) // stride + 1
            for side, size, stride in zip(image, self.size, self.strides, strict=False)
        )
        return height, width

    def padding(self, image: Shape) -> tuple[int, int]:
        """Rows and columns to add. As in Keras, an odd one goes at the bottom or on the right."""
        axes = zip(self.positions(image), self.strides, self.size, image, strict=False)
        rows, columns = (max(0, (n - 1) * stride + size - side) for n, stride, size, side in axes)
        return rows, columns

    def padded(self, image: Shape) -> Shape:
        rows, columns = self.padding(image)
        return image[0] + rows, image[1] + columns, image[2]

    def pixels_inside(self, image: Shape) -> Offsets:
        """For each position, how many of the window's pixels are not padding."""
        lengths = []
        for axis, (count, padding) in enumerate(
            zip(self.positions(image), self.padding(image), strict=True)
        ):
            starts = spaced(count, self.strides[axis]) - padding // 2
            lengths.append(np.minimum(starts + self.size[axis], image[axis]) - starts.clip(0))
        return np.outer(lengths[0], lengths[1]).ravel()

    def place(self, plan: Plan, x: Tensor, outside: float) -> tuple[Tensor, Offsets, Offsets]:
        """`x` padded, with the offsets of the windows and of the pixels in one, in vectors."""
        shape, (rows, columns) = self.padded(x.shape), self.padding(x.shape)
        row, channels = shape[1] * shape[2], shape[2]
        down, across = self.positions(x.shape)
        corners = grid(
            spaced(down, self.strides[0] * row), spaced(across, self.strides[1] * channels)
        )
        pixels = grid(spaced(self.size[0], row), spaced(self.size[1], channels))
        return pad(plan, x, shape, rows // 2, columns // 2, outside), corners, pixels
