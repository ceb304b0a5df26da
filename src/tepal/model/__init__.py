"""The public face of the workflow."""

from tepal.model.looking import inspect, plot, recipe
from tepal.model.making import train, tune
from tepal.model.trained import Model, load

__all__ = ["Model", "inspect", "load", "plot", "recipe", "train", "tune"]
