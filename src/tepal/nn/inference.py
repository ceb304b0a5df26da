"""Running a network forward."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tepal.engine.passes import ForwardPass, Task, inference_batch
from tepal.engine.plan import Plan, Shape, Tensor
from tepal.nn.arguments import checked, optional, whole
from tepal.nn.arrays import Array, as_inputs
from tepal.nn.seeding import draw_seed

type Network = Callable[[Plan, Tensor], Tensor]
MOST_THREADS = 4096


def checked_threads(threads: Any) -> int | None:
    return checked("Tepal", "threads", threads, optional(whole(1, MOST_THREADS)))


class Predictor:
    """Keeps a network's compiled passes between calls. Any thread may use it."""

    def __init__(self, network: Network, input_shape: Shape, output_shape: Shape) -> None:
        self._network, self._input_shape, self._output_shape = network, input_shape, output_shape
        self._idle: dict[tuple[Any, ...], list[ForwardPass]] = {}

    def __call__(self, x: Array, threads: int | None) -> NDArray[np.float32]:
        batch = inference_batch(len(x))
        idle = self._idle.setdefault((batch, x.dtype, threads), [])
        try:
            forward = idle.pop()
        except IndexError:
            task = Task(self._network, self._input_shape, x.dtype, batch, checked_threads(threads))
            forward = ForwardPass(task, self._output_shape)
        outputs = forward(x)
        idle.append(forward)
        return outputs

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self._network, self._input_shape, self._output_shape)


def call_on_array(
    build: Callable[[Shape], Shape], network: Network, x: Any, training: bool
) -> NDArray[np.float32]:
    """One call of a layer. In training mode, `x` is one batch with fresh random numbers."""
    inputs = as_inputs(x)
    shape = inputs.shape[1:] or (1,)
    output_shape = build(shape)
    batch = max(len(inputs), 1) if training else inference_batch(len(inputs))
    forward = ForwardPass(
        Task(network, shape, inputs.dtype, batch, training=training), output_shape
    )
    return forward(inputs, iteration=draw_seed() if training else 0)
