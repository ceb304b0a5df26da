"""Where in an HDF5 file Keras keeps each weight. It has two layouts."""

from collections import Counter
from collections.abc import Iterator
from itertools import count, takewhile

from tepal.engine.memory import Variable
from tepal.errors import TepalError
from tepal.nn.arrays import Array
from tepal.nn.configurable import KERAS_VERSION, snake_case
from tepal.nn.layers.base import Layer
from tepal.nn.models.config import class_name
from tepal.nn.models.graph import Graph
from tepal.nn.saving.dialects import plain_name
from tepal.nn.saving.hdf5 import Tree

# Keras 3 cannot train a network after reading its own group of an .h5 file: it builds the optimiser
# for no weights. It passes over ours, and starts the optimiser afresh.
KERAS_STATE, OWN_STATE = "optimizer_weights", "tepal_optimizer_weights"
# Keras 2.13 kept layers under the second name, where it counted each one with weights twice.
FOLDER, EARLY_FOLDER = "layers", "_layer_checkpoint_dependencies"


def layout_of(tree: Tree) -> Named | Numbered:
    if "model_weights" in tree.groups:
        return Named(tree, "model_weights")
    return Named(tree, "") if "layer_names" in tree.groups[""] else Numbered(tree)


class Named:
    """Of `.h5` files: a group for each of the network's own layers, which lists its arrays."""

    def __init__(self, tree: Tree, root: str) -> None:
        self.tree, self.root = tree, root

    def write(self, network: Graph, optimizer: list[Array]) -> None:
        layers = list(dict.fromkeys(network.layers))
        self.tree.groups.setdefault(self.root, {}).update(
            layer_names=[layer.name for layer in layers], keras_version=KERAS_VERSION
        )
        for layer in layers:
            weights = _learning_first(layer)
            named = {f"{weight.name}_{n}": weight.numpy() for n, weight in enumerate(weights)}
            self._write(self._path(layer.name), named)
        if optimizer:
            self._write(OWN_STATE, {str(n): array for n, array in enumerate(optimizer)})

    def weights(self, network: Graph, by_name: bool) -> dict[Variable, Array]:
        names = self._listed(self.root, "layer_names")
        stored = {plain_name(name): self._read(self._path(name)) for name in names}
        stored = {name: arrays for name, arrays in stored.items() if arrays}
        if self.tree.groups[self.root].get("backend") == "theano":
            # Theano convolves where the others correlate.
            for arrays in stored.values():
                arrays[:] = [array[::-1, ::-1] if array.ndim == 4 else array for array in arrays]
        layers = [layer for layer in dict.fromkeys(network.layers) if layer.weights]
        if by_name:
            pairs = [(layer, stored[layer.name]) for layer in layers if layer.name in stored]
        elif len(layers) == len(stored):
            pairs = list(zip(layers, stored.values(), strict=True))
        else:
            raise network.misfit(f"weights for {len(layers)} layers", f"them for {len(stored)}")
        found: dict[Variable, Array] = {}
        for layer, arrays in pairs:
            found |= layer.matched(_learning_first(layer), arrays)
        return found

    def optimizer(self) -> list[Array]:
        paths = [path for path in (OWN_STATE, KERAS_STATE) if path in self.tree.groups]
        return self._read(paths[0]) if paths else []

    def _path(self, name: object) -> str:
        return f"{self.root}/{name}".lstrip("/")

    def _write(self, path: str, arrays: dict[str, Array]) -> None:
        self.tree.groups[path] = {"weight_names": list(arrays)}
        self.tree.arrays |= {f"{path}/{name}": array for name, array in arrays.items()}

    def _read(self, path: str) -> list[Array]:
        return [self.tree.arrays[f"{path}/{name}"] for name in self._listed(path, "weight_names")]

    def _listed(self, path: str, key: str) -> list[str]:
        """Keras cuts a long list into numbered parts."""
        group = self.tree.groups[path]
        parts = takewhile(group.__contains__, (f"{key}{n}" for n in count()))
        return [name for part in (key, *parts) for name in group.get(part, ())]


def _learning_first(layer: Layer) -> list[Variable]:
    return (
        layer.trainable_weights + layer.non_trainable_weights if layer.trainable else layer.weights
    )


class Numbered:
    """Of `.keras` and `.weights.h5` files: layers are counted by class, and their arrays too."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    def write(self, network: Graph, optimizer: list[Array]) -> None:
        self._write("vars", [])
        for layer, path in _numbered(network, "", FOLDER, set()):
            self._write(path, [] if isinstance(layer, Graph) else layer.get_weights())
        if optimizer:
            self._write("optimizer/vars", optimizer)

    def weights(self, network: Graph, by_name: bool) -> dict[Variable, Array]:
        if by_name:
            raise TepalError("Only files in the older .h5 layout can be loaded by_name.")
        unread = dict(self.tree.arrays)
        folder = EARLY_FOLDER if any(path.startswith(EARLY_FOLDER) for path in unread) else FOLDER
        found: dict[Variable, Array] = {}
        for layer, path in _numbered(network, "", folder, set()):
            if not isinstance(layer, Graph):
                found |= layer.matched(layer.weights, _take(unread, path))
        if extra := [path for path in unread if path.startswith(folder)]:
            raise TepalError(f"{network.title} has no place for the weight {extra[0]!r}.")
        return found

    def optimizer(self) -> list[Array]:
        return _take(dict(self.tree.arrays), "optimizer/vars")

    def _write(self, path: str, arrays: list[Array]) -> None:
        self.tree.groups[path] = {}
        self.tree.arrays |= {f"{path}/{n}": array for n, array in enumerate(arrays)}


def _numbered(
    network: Graph, root: str, folder: str, seen: set[Layer]
) -> Iterator[tuple[Layer, str]]:
    counts: Counter[str] = Counter()
    for layer in network.layers:
        kind = snake_case(class_name(layer))
        path = f"{root}{folder}/{kind}" + (f"_{counts[kind]}" if counts[kind] else "")
        counts[kind] += 2 if folder == EARLY_FOLDER and layer.weights else 1
        if layer not in seen:
            seen.add(layer)
            yield layer, f"{path}/vars"
            if isinstance(layer, Graph):
                yield from _numbered(layer, f"{path}/", folder, seen)


def _take(arrays: dict[str, Array], path: str) -> list[Array]:
    paths = takewhile(arrays.__contains__, (f"{path}/{n}" for n in count()))
    return [arrays.pop(path) for path in paths]
