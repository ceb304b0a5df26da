"""An optimiser's state as the flat list of arrays that Keras keeps."""

import numpy as np

from tepal.engine.memory import Variable
from tepal.nn.arguments import checked, whole
from tepal.nn.arrays import Array
from tepal.nn.models.model import Model
from tepal.nn.optimizers import SGD, Nadam, RMSprop, schedules
from tepal.nn.saving.dialects import Note

NADAM_HORIZON = 10_000  # steps after which the product of its momenta is zero in float32


def flatten(network: Model) -> list[Array]:
    optimizer = network.optimizer
    state = [np.array(optimizer.iterations)]
    if type(optimizer.schedule) not in schedules.BUILT_IN:
        state.append(np.array(optimizer.learning_rate, np.float32))
    state += [slot.numpy() for slot in _slots(network, paired=True)]
    if isinstance(optimizer, Nadam):
        steps = np.arange(1, min(optimizer.iterations, NADAM_HORIZON) + 1)
        state.append(np.array(np.prod(optimizer.beta_1 * (1 - 0.5 * 0.96**steps)), np.float32))
    return state


def restore(network: Model, state: list[Array], paired: bool, note: Note) -> None:
    """Of the scalars only the count of steps is needed, and it comes first if it was kept."""
    arrays = [array for array in state if array.ndim]
    if arrays:
        slots = _slots(network, paired)
        # Keras 2 adds arrays that it does not use, such as moments for SGD without momentum.
        if [array.shape for array in arrays[: len(slots)]] != [slot.shape for slot in slots]:
            note("the optimizer's state, which does not fit the trainable weights")
            return
        for slot, array in zip(slots, arrays, strict=False):
            slot.assign(array)
    if state and not state[0].ndim:
        steps = checked("The optimizer", "iterations", int(state[0]), whole(0))
        network.optimizer.advance_to(steps)


def _slots(network: Model, paired: bool) -> list[Variable]:
    """In Keras's order. Since 2.11, Adam's two moments of each weight are `paired`."""
    optimizer = network.optimizer
    slots = [optimizer.slots(weight) for weight in network.trainable_weights]
    averages = [slot.average for slot in slots if slot.average]
    first, second = [slot.first for slot in slots], [slot.second for slot in slots]
    if isinstance(optimizer, SGD):
        moments = first if optimizer.momentum else []
    elif isinstance(optimizer, RMSprop):
        moments = second + first if optimizer.momentum else second
    else:
        moments = [moment for slot in slots for moment in slot[:2]] if paired else first + second
    return averages + moments
