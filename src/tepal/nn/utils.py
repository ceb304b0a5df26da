"""Keras's name for these."""

from tepal.nn.arrays import to_categorical
from tepal.nn.refusal import refuser
from tepal.nn.seeding import seeded, set_random_seed

__getattr__ = refuser(__name__)

__all__ = ["seeded", "set_random_seed", "to_categorical"]
