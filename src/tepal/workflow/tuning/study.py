"""The trials so far, and the file from which a search resumes."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from tepal.errors import TepalError
from tepal.files import replacing

type Settings = dict[str, Any]

MOST_BYTES = 2**26
REMEDY = "To start afresh, delete it, or choose another name with -o or --study."


class Trial(Struct, frozen=True, omit_defaults=True):
    settings: Settings
    brier: float | None = None
    """On the inner folds; lower is better. None if the trial failed."""
    accuracy: float | None = None
    failure: str = ""


class Study(Struct, frozen=True):
    subject: dict[str, str]
    """A digest of each thing that the trials depend on, by its name in a message."""
    trials: tuple[Trial, ...] = ()
    seconds: Annotated[float, Meta(ge=0)] = 0.0
    """Spent on the search, over all its runs."""

    @property
    def best(self) -> int | None:
        """The position of the trial with the lowest Brier score; the earliest, in a tie."""
        ranked = [(t.brier, place) for place, t in enumerate(self.trials) if t.brier is not None]
        return min(ranked)[1] if ranked else None

    def to_dict(self) -> dict[str, Any]:
        """For JSON. Trials are numbered from 1."""
        return {
            "trials": [msgspec.structs.asdict(trial) for trial in self.trials],
            "best_trial": None if self.best is None else self.best + 1,
            "search_seconds": self.seconds,
        }

    def save(self, path: Path | None) -> None:
        """Replace the whole file, so that it is complete whenever the process is killed."""
        if path:
            with replacing(path) as draft:
                draft.write_bytes(msgspec.json.encode(self))


def open_study(path: Path | None, subject: dict[str, str]) -> Study:
    """The study in this file, or a new one if there is none."""
    if path is None or not path.exists():
        return Study(subject)
    try:
        with path.open("rb") as file:
            study = msgspec.json.decode(file.read(MOST_BYTES), type=Study)
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise damaged(path, error) from error
    for name, digest in subject.items():
        if study.subject.get(name) != digest:
            raise TepalError(f"Cannot resume {path}: that search had another {name}. {REMEDY}")
    return study


def damaged(path: Path | None, error: Exception) -> TepalError:
    return TepalError(f"Cannot resume {path}: it is damaged or not a study ({error}). {REMEDY}")
