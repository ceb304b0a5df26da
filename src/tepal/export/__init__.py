"""A trained pipeline as a file for other programs: ONNX, or Keras's two formats."""

from pathlib import Path

import msgspec

from tepal.errors import TepalError, needing_extra
from tepal.files import FilePath, replacing
from tepal.nn.suffixes import OF_NETWORKS
from tepal.workflow.pipeline import Pipeline


def export(pipeline: Pipeline, target: str, path: FilePath) -> list[str]:
    """Write the format of the suffix. Returns the steps that are left to the file's user."""
    suffix = Path(path).suffix.lower()
    if suffix == ".onnx":
        with needing_extra("onnx", "Export to ONNX"):
            from tepal.export.onnx_file import write
    elif suffix in OF_NETWORKS:
        from tepal.export.keras_file import write
    else:
        raise TepalError(f"Cannot export to {path}: the name must end in .onnx, .keras or .h5.")
    facts = {
        "target": target,
        "classes": pipeline.classes,
        "preprocessing": pipeline.preprocessing,
        "calibration": pipeline.calibration,
        "priorities": pipeline.priorities,
    }
    with replacing(path) as draft:
        return write(pipeline, msgspec.to_builtins(facts), draft)
