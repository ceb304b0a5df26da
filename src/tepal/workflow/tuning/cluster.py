"""Running the folds of several trials on an existing Dask cluster, through joblib."""

import math
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import cloudpickle
import dask
import distributed
from joblib import Parallel, delayed
from joblib._dask import DaskDistributedBackend

from tepal.errors import TepalError
from tepal.workflow.recipes.recipe import Recipe
from tepal.workflow.tuning.judging import Deadline, Problem, Tally, judge

CONNECTING_SECONDS = 10
FIRST_WORKER_SECONDS = 60
# How long after the deadline to wait for workers, who stop by themselves if they are alive.
GRACE_SECONDS = 5


@dataclass(frozen=True)
class Cluster:
    client: Any
    problem: Any
    """The future of the Problem, which is all of it that a task carries."""
    folds: int

    def judge(self, recipes: Sequence[Recipe], deadline: Deadline) -> Iterator[Tally | None]:
        tasks = product(recipes, range(self.folds))
        with _reporting(self.client), suppress(multiprocessing.TimeoutError):
            run = Parallel(
                backend=_Backend(client=self.client),
                n_jobs=-1,
                batch_size=1,
                # A task that waited in a queue would set out with more time than is left.
                pre_dispatch="n_jobs",
                return_as="generator",
                timeout=deadline.left + GRACE_SECONDS if deadline.left < math.inf else None,
            )
            yield from run(delayed(judge)(self.problem, *task, 1, deadline) for task in tasks)


@contextmanager
def connected(address: str, problem: Problem) -> Iterator[Cluster]:
    try:
        # A Client that was given a malformed address hangs as it is collected.
        distributed.comm.get_address_host_port(address)
        client = distributed.Client(address, timeout=CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise TepalError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        with _reporting(client):
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
            sent = _send(client, problem)
        yield Cluster(client, sent, len(problem.folds))


def _send(client: Any, problem: Problem) -> Any:
    """Send the data once, as a task.

    Scattered data is lost with the workers that hold it. The scheduler keeps a task, and runs it
    again on any worker.
    """
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        sent = client.submit(cloudpickle.loads, cloudpickle.dumps(problem), pure=False)
    if error := sent.exception():
        raise TepalError(
            f"A Dask worker cannot read the data ({error}). "
            "Install this version of Tepal on the scheduler and on every worker."
        )
    return sent


@contextmanager
def _reporting(client: Any) -> Iterator[None]:
    address = client.scheduler.address
    try:
        yield
    except (OSError, ImportError, CancelledError, distributed.KilledWorker) as error:
        raise TepalError(f"The Dask cluster at {address} failed: {error}") from error


class _Backend(DaskDistributedBackend):  # type: ignore[misc]
    def effective_n_jobs(self, n_jobs: int) -> int:
        # Given a single thread, joblib would run the tasks in this process instead.
        return max(2, sum(self.client.nthreads().values()))

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Future[Any]:
        """joblib never calls back for a task that the scheduler gave up on, and waits for ever."""
        future: Future[Any] = super().submit(func, callback)

        def pass_on_failure(done: Future[Any]) -> None:
            if error := done.exception():
                callback(error)

        future.add_done_callback(pass_on_failure)
        return future
