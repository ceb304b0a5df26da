"""Training several networks side by side, under one progress bar."""

import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager
from threading import Semaphore
from typing import Any, Self

from tepal.engine.host import default_threads
from tepal.nn.callbacks.progress import watched
from tepal.workflow.recipes.recipe import whole_number


def usable_cores(threads: int | None) -> int:
    return default_threads() if threads is None else whole_number("threads", threads, 1, 1024)


class Cores:
    """Shares them among networks. Its maps may nest: only a network in training takes cores."""

    def __init__(
        self,
        cores: int | None,
        networks: int,
        epochs: int | None = None,
        wanted: Callable[[], bool] = lambda: True,
    ) -> None:
        """Given the `epochs` of all the networks together, show progress to anyone watching."""
        cores = usable_cores(cores)
        self.threads = max(1, cores // networks)
        self._width = cores // self.threads
        self._free = Semaphore(self._width)
        self._wanted = wanted
        self._bar: Any = None
        if epochs and watched():
            from tqdm import tqdm

            layout = "{percentage:3.0f}% |{bar:24}| {remaining} left - {desc}"
            self._bar = tqdm(total=epochs, bar_format=layout, file=sys.stderr, leave=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # After Ctrl-C or an error, the other threads would train on unseen.
        self._wanted = lambda: False
        if self._bar is not None:
            self._bar.close()

    def map[Result](
        self, work: Callable[[int], Result], count: int, most: int | None = None
    ) -> list[Result]:
        """The results of `work` for each number below `count`, of which `most` run at once."""
        if (width := min(self._width, most or count)) == 1:
            return list(map(work, range(count)))
        from joblib import Parallel, delayed

        run = Parallel(width, backend="threading", batch_size=1)
        return list(run(map(delayed(work), range(count))))

    @contextmanager
    def taken(self) -> Iterator[None]:
        """Wait until `threads` cores are free, and hold them."""
        with self._free:
            self.report(0, {})
            yield

    def report(self, epochs: float, logs: Mapping[str, float]) -> None:
        """Count more epochs as done, and end the calling thread's work if it is not wanted."""
        if not self._wanted():
            raise CancelledError
        if self._bar is not None and epochs:
            with self._bar.get_lock():
                if logs:
                    figures = "loss {loss:.3f}, accuracy {accuracy:.1%}".format_map(logs)
                    self._bar.set_description_str(figures, refresh=False)
                self._bar.update(min(epochs, self._bar.total - self._bar.n))
