"""The endings by which Keras chooses a file's format."""

from tepal.errors import TepalError
from tepal.files import FilePath

OF_NETWORKS = (".keras", ".h5", ".hdf5")
OF_WEIGHTS = (".weights.h5", ".h5", ".hdf5")


def check_suffix(path: FilePath, weights_only: bool) -> str:
    what, allowed = ("weights", OF_WEIGHTS) if weights_only else ("a network", OF_NETWORKS)
    for suffix in allowed:
        if str(path).lower().endswith(suffix):
            return suffix
    raise TepalError(f"Cannot save {what} as {path}: the name must end in {' or '.join(allowed)}.")
