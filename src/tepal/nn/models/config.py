"""A network to and from Keras 3's configuration: the one description that every file holds."""

from collections.abc import Iterator
from typing import Any

from tepal.errors import TepalError
from tepal.nn import configurable, layers
from tepal.nn.configurable import Config
from tepal.nn.layers.base import Layer, Symbol
from tepal.nn.models.model import Model
from tepal.nn.models.sequential import Sequential

NETWORKS = ("Sequential", "Functional", "Model")


def serialize(layer: Layer) -> Config:
    described: Config = configurable.serialize(layer)
    if type(layer) is Model:
        described |= {"class_name": "Functional", "registered_name": "Functional"}
    return described


def describe_network(network: Model) -> Config:
    config = {"name": network.name, "trainable": network.trainable}
    if isinstance(network, Sequential):
        start = [network.input.layer] if network.built else []
        return config | {"layers": [serialize(layer) for layer in start + network.layers]}

    calls = {layer: [s for s in network.symbols if s.layer is layer] for layer in network.layers}

    def address(symbol: Symbol) -> list[Any]:
        index = calls[symbol.layer].index(symbol) + _own_calls(symbol.layer)
        return [symbol.layer.name, index, 0]

    def node(symbol: Symbol) -> Config:
        tensors = [
            {
                "class_name": "__keras_tensor__",
                "config": {"shape": s.shape, "dtype": "float32", "keras_history": address(s)},
            }
            for s in symbol.inputs
        ]
        return {"args": [tensors] if symbol.layer.merges else tensors, "kwargs": {}}

    entries = [
        serialize(layer) | {"name": layer.name, "inbound_nodes": [node(s) for s in own if s.inputs]}
        for layer, own in calls.items()
    ]
    ends = {"input_layers": address(network.input), "output_layers": address(network.output)}
    return config | {"layers": entries} | ends


def _own_calls(layer: Layer) -> int:
    """Keras counts the making of a functional network as its first call."""
    return int(type(layer) is Model)


def deserialize(described: Any) -> Model:
    """A network with fresh weights. Nothing in the description is ever run."""
    try:
        network = _layer(described)
    except (AttributeError, IndexError, KeyError, TypeError, RecursionError) as error:
        raise TepalError(f"The network's description is damaged ({error!r}).") from error
    if not isinstance(network, Model):
        raise TepalError(
            f"Expected a network, but the description is of a {type(network).__name__}."
        )
    return network


def clone_model(model: Model) -> Model:
    """The same structure with fresh weights, not compiled."""
    return deserialize(serialize(model))


def _layer(described: Config) -> Layer:
    if described["class_name"] not in NETWORKS:
        return layers.deserialize(described)
    config = described["config"]
    name, trainable = config.get("name"), config.get("trainable", True)
    if described["class_name"] == "Sequential":
        return Sequential(map(_layer, config["layers"]), trainable, name)
    calls = _connect(config["layers"])
    start, end = (
        [_find(calls, address) for address in _addresses(config[key])]
        for key in ("input_layers", "output_layers")
    )
    return Model(start, end, name, trainable)


def _connect(entries: list[Config]) -> dict[str, Layer]:
    """Make every call whose inputs exist, until none is left. A shared layer may have to wait."""
    named = {entry.get("name") or entry["config"]["name"]: _layer(entry) for entry in entries}
    waiting = [
        (layer, list(entry.get("inbound_nodes", ())))
        for layer, entry in zip(named.values(), entries, strict=True)
    ]
    while waiting := [(layer, nodes) for layer, nodes in waiting if nodes]:
        progressed = False
        for layer, nodes in waiting:
            sources = [_find(named, address) for address in _addresses(nodes[0]["args"])]
            if None not in sources:
                training = nodes.pop(0).get("kwargs", {}).get("training")
                layer(sources if layer.merges or len(sources) != 1 else sources[0], bool(training))
                progressed = True
        if not progressed:
            raise TepalError(f"{waiting[0][0].title} takes an input that no layer gives.")
    return named


def _addresses(value: Any) -> Iterator[list[Any]]:
    if isinstance(value, dict):
        yield value["config"]["keras_history"]
    elif isinstance(value[0], str):
        yield value
    else:
        for item in value:
            yield from _addresses(item)


def _find(named: dict[str, Layer], address: list[Any]) -> Symbol | None:
    layer = named[address[0]]
    index = max(0, address[1] - _own_calls(layer))
    return layer.calls[index] if index < len(layer.calls) else None
