"""Keras's name for these."""

from tepal.nn.arrays import to_categorical
from tepal.nn.seeding import seeded, set_random_seed

__all__ = ["seeded", "set_random_seed", "to_categorical"]
