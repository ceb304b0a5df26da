"""Running the folds of several trials side by side."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass
from itertools import product
from threading import Thread
from typing import Any

from tepal.workflow.recipes.recipe import Recipe
from tepal.workflow.tuning.judging import Deadline, Problem, Tally, judge

SECONDS_BETWEEN_LOOKS = 0.1  # at the deadline, and for Ctrl-C, which on Windows ends no wait


@dataclass(frozen=True)
class Workers:
    executor: Executor
    problem: Any
    """The Problem, or whatever stands for it in the executor's tasks."""
    folds: int
    width: Callable[[], int]
    """How many tasks can run at once just now."""
    cores: int = 1
    """What so many tasks have between them, if that is more than one each."""

    def judge(self, recipes: Sequence[Recipe], deadline: Deadline) -> Iterator[Tally]:
        """Each fold of each recipe, in order, until time is up."""
        tasks = deque(product(recipes, range(self.folds)))
        width, sent = self.width(), deque[Future[Tally | None]]()
        threads = max(1, self.cores // len(tasks))
        while (tasks or sent) and deadline.left:
            running = [future for future in sent if not future.done()]
            if sent and sent[0].done():
                if (tally := sent.popleft().result()) is None:
                    return
                yield tally
            # No task waits in a queue, from which it would set out with more time than is left.
            elif tasks and len(running) < width:
                task = judge, self.problem, *tasks.popleft(), threads, deadline
                sent.append(self.executor.submit(*task))
            else:
                wait(running, SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED)


def on_threads(problem: Problem, cores: int) -> Workers:
    """This computer's cores. The kernels release the GIL, so threads can share the data."""
    return Workers(_Daemons(), problem, len(problem.folds), lambda: cores, cores)


class _Daemons(Executor):
    """A thread for each task. After Ctrl-C, the process would wait for those of a pool."""

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        def run() -> None:
            try:
                future.set_result(work(*arguments, **named))
            except BaseException as error:
                future.set_exception(error)

        future: Future[Any] = Future()
        Thread(target=run, daemon=True).start()
        return future
