"""A network as a table of layers."""

from io import StringIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from tepal.nn.models.graph import Graph


def summarize(network: Graph, width: int | None, show_trainable: bool) -> str:
    network.check_built()
    symbols = [symbol for symbol in network.symbols if symbol.layer in network.layers]
    branched = any(symbol.layer.merges for symbol in symbols)
    table = Table("Layer (type)", "Output shape", box=box.ASCII2)
    table.add_column("Param #", justify="right")
    if branched:
        table.add_column("Connected to")
    if show_trainable:
        table.add_column("Trainable")
    for symbol in symbols:
        layer = symbol.layer
        cells = [
            f"{layer.name} ({type(layer).__name__})",
            str(symbol.shape),
            f"{layer.count_params():,}",
        ]
        if branched:
            cells.append(", ".join(str(source.layer.name) for source in symbol.inputs))
        if show_trainable:
            cells.append("Y" if layer.trainable_weights else "N" if layer.weights else "-")
        table.add_row(*map(Text, cells))
    drawn = StringIO()
    Console(file=drawn, width=width or 120, force_jupyter=False, color_system=None).print(table)
    total = network.count_params()
    trainable = sum(weight.size for weight in network.trainable_weights)
    return (
        f'Model: "{network.name}"\n{drawn.getvalue()}'
        f"Total params: {total:,}\n"
        f"Trainable params: {trainable:,}\n"
        f"Non-trainable params: {total - trainable:,}"
    )
