"""A network to and from Keras 3's configuration: the one description that every file holds."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from tepal.errors import TepalError
from tepal.nn import configurable, layers
from tepal.nn.configurable import Config
from tepal.nn.layers.base import MOST_LAYERS, MOST_PARAMETERS, Layer, Symbol, check_limit
from tepal.nn.models.graph import leaves, name_uniquely
from tepal.nn.models.model import Model
from tepal.nn.models.sequential import Sequential

NETWORKS = ("Sequential", "Functional", "Model")
type Call = tuple[str, int]  # a layer's name, and the number of one of its calls


class _Node(NamedTuple):
    sources: list[Call]
    training: bool | None


def class_name(layer: Layer) -> str:
    if isinstance(layer, Model):
        return "Sequential" if isinstance(layer, Sequential) else "Functional"
    return type(layer).__name__


def serialize(layer: Layer) -> Config:
    # A layer with weights in two places of the description gets a number that ties them together.
    places = Counter(leaf for leaf in leaves(layer) if leaf.weights)
    shared = [leaf for leaf, count in places.items() if count > 1]
    return _describe(layer, {leaf: number for number, leaf in enumerate(shared, 1)})


def _describe(layer: Layer, shared: dict[Layer, int]) -> Config:
    if not isinstance(layer, Model):
        described: Config = configurable.serialize(layer)
        return described | ({"shared_object_id": shared[layer]} if layer in shared else {})
    start = [layer.input.layer] if isinstance(layer, Sequential) and layer.built else []
    name_uniquely([*layer.layers, *start])  # another network may have renamed a layer of both
    config: Config = {"name": layer.name, "trainable": layer.trainable}
    config["layers"] = [_describe(inner, shared) for inner in start + layer.layers]
    described = {"module": layer.keras_module, "class_name": class_name(layer), "config": config}
    if not isinstance(layer, Sequential):
        _add_connections(config, layer)
        return described | {"registered_name": "Functional"}
    built = {"build_config": {"input_shape": layer.input_shape}} if layer.built else {}
    return described | {"registered_name": None} | built


def _add_connections(config: Config, network: Model) -> None:
    calls = {layer: [s for s in network.symbols if s.layer is layer] for layer in network.layers}

    def address(symbol: Symbol, first: int = 0) -> list[Any]:
        return [symbol.layer.name, first + calls[symbol.layer].index(symbol), 0]

    def node(symbol: Symbol) -> Config:
        tensors = [
            {
                "class_name": "__keras_tensor__",
                "config": {"shape": s.shape, "dtype": "float32", "keras_history": address(s)},
            }
            for s in symbol.inputs
        ]
        keywords = {"training": False} if symbol.as_predicting else {}
        return {"args": [tensors] if symbol.layer.merges else tensors, "kwargs": keywords}

    for entry, (layer, own) in zip(config["layers"], calls.items(), strict=True):
        entry |= {"name": layer.name, "inbound_nodes": [node(s) for s in own if s.inputs]}
    # Here alone, Keras 3 counts the making of a functional network as its first call.
    first = int(class_name(network.output.layer) == "Functional")
    config["input_layers"] = address(network.input)
    config["output_layers"] = address(network.output, first)


def deserialize(described: Any) -> Model:
    """A network with fresh weights. Nothing in the description is ever run."""
    try:
        network = _Builder().layer(described)
    except TepalError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise TepalError(f"The network's description is damaged ({error!r}).") from error
    if not isinstance(network, Model):
        raise TepalError(f"Expected a network, but the description is of a {class_name(network)}.")
    return network


def clone_model(model: Model) -> Model:
    """The same structure with fresh weights, not compiled."""
    return deserialize(serialize(model))


class _Builder:
    """Holds the whole description to the limits, as its parts could each stay within them."""

    def __init__(self) -> None:
        self._shared: dict[int, Layer] = {}
        self._made: list[Layer] = []

    def layer(self, described: Config) -> Layer:
        self._check_size()
        if described["class_name"] in NETWORKS:
            return self._network(described["class_name"], described["config"])
        self._made.append(layer := layers.deserialize(described))
        if "shared_object_id" in described:
            return self._shared.setdefault(described["shared_object_id"], layer)
        return layer

    def _check_size(self) -> None:
        parameters = sum(layer.count_params() for layer in self._made)
        check_limit("The description", "parameters", parameters, MOST_PARAMETERS)
        check_limit("The description", "layers", len(self._made), MOST_LAYERS)

    def _network(self, kind: str, config: Config) -> Model:
        if kind == "Sequential":
            network: Model = Sequential(map(self.layer, config["layers"]), name=config.get("name"))
        elif "layers" not in config:
            raise TepalError("Subclasses of Model are not supported: their layers are in code.")
        else:
            calls = self._connect(config["layers"])
            # Every call leads to the output, so that is the last call of its layer.
            start, end = (
                [calls[name][-1] for name, _ in _calls_in(config[key])]
                for key in ("input_layers", "output_layers")
            )
            network = Model(start, end, config.get("name"))
        # Not by assignment, which would override what each layer says of itself.
        vars(network)["trainable"] = bool(config.get("trainable", True))
        return network

    def _connect(self, entries: list[Config]) -> dict[str, list[Symbol]]:
        """Make every call whose inputs exist, until none is left. A shared layer may wait."""
        names = [entry.get("name") or entry["config"]["name"] for entry in entries]
        named = {name: self.layer(entry) for name, entry in zip(names, entries, strict=True)}
        waiting = {
            name: [_read_node(named[name], node) for node in entry.get("inbound_nodes", ())]
            for name, entry in zip(names, entries, strict=True)
        }
        check_limit("The description", "layers", sum(map(len, waiting.values())), MOST_LAYERS)
        position = _positions(
            [call for nodes in waiting.values() for n in nodes for call in n.sources]
        )
        calls = {
            name: [layer.output] if isinstance(layer, layers.InputLayer) else []
            for name, layer in named.items()
        }
        while waiting := {name: nodes for name, nodes in waiting.items() if nodes}:
            progressed = False
            for name, nodes in waiting.items():
                if all(position[call] < len(calls[call[0]]) for call in nodes[0].sources):
                    sources, training = nodes.pop(0)
                    inputs = [calls[call[0]][position[call]] for call in sources]
                    calls[name].append(named[name](inputs, training))
                    self._check_size()
                    progressed = True
            if not progressed:
                stuck = named[next(iter(waiting))]
                raise TepalError(f"{stuck.title} takes an input that no layer gives.")
        return calls


def _read_node(layer: Layer, node: Any) -> _Node:
    """Keras 3 lists a call's arguments. Keras 2 lists its inputs, each with the keywords last."""
    modern = isinstance(node, dict)
    keywords = node.get("kwargs", {}) if modern else dict(*node[0][3:])
    for keyword, value in keywords.items():
        if value and keyword != "training":
            raise TepalError(f"{layer.title} is called with {keyword}, which is not supported.")
    return _Node(list(_calls_in(node["args"] if modern else node)), keywords.get("training"))


def _calls_in(value: Any) -> Iterator[Call]:
    if isinstance(value, dict) and "class_name" in value:
        yield from _calls_in(value["config"]["keras_history"])
    elif isinstance(value, dict):  # inputs or outputs by name
        yield from _calls_in(list(value.values()))
    elif not isinstance(value, list | tuple):
        raise TepalError(f"Arithmetic with a constant ({value!r}) is not supported; use Rescaling.")
    elif isinstance(value[0], str):
        yield value[0], value[1]
    else:
        for item in value:
            yield from _calls_in(item)


def _positions(calls: list[Call]) -> dict[Call, int]:
    """Releases of Keras start a nested network's calls at 0 or at 1, so only the order counts."""
    counts: dict[str, int] = defaultdict(int)
    positions = {}
    for name, number in sorted(set(calls)):
        positions[name, number] = counts[name]
        counts[name] += 1
    return positions
