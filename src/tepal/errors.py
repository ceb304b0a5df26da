"""The error that users see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class TepalError(ValueError):
    """Bad input, with a message that names the cause. The command prints it and exits 2."""


@contextmanager
def needing_extra(extra: str, feature: str) -> Iterator[None]:
    """Around the imports of an optional feature: a missing package names its install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise TepalError(
            f"{feature} needs {error.name}, which is not installed. "
            f'In Tepal\'s folder, run: pip install ".[{extra}]"'
        ) from error


def unknown(kind: str, name: object, choices: Iterable[str]) -> TepalError:
    """The error for a name outside `choices`, with the nearest choice or else all of them."""
    known = list(choices)
    if nearest := get_close_matches(str(name), known, n=1, cutoff=0.8):
        return TepalError(f"Unknown {kind} {name!r}. Did you mean {nearest[0]!r}?")
    listed = ", ".join(known[:30]) + (", …" if len(known) > 30 else "")
    return TepalError(f"Unknown {kind} {name!r}. The choices are: {listed}.")
