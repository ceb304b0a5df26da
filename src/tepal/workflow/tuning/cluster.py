"""Running the folds of several trials on an existing Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

import cloudpickle
import dask
import distributed

from tepal.errors import TepalError
from tepal.workflow.tuning.judging import Problem
from tepal.workflow.tuning.workers import Workers

CONNECTING_SECONDS = 10
FIRST_WORKER_SECONDS = 60


@contextmanager
def connected(address: str, problem: Problem) -> Iterator[Workers]:
    try:
        # A Client that was given a malformed address hangs as it is collected.
        distributed.comm.get_address_host_port(address)
        client = distributed.Client(address, timeout=CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise TepalError(f"Cannot reach a Dask scheduler at {address}: {error}") from error

    def width() -> int:
        return max(1, sum(client.nthreads().values()))

    with client:
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
            executor = client.get_executor(pure=False)
            yield Workers(executor, _send(client, problem), len(problem.folds), width)
        except (OSError, ImportError, CancelledError, distributed.KilledWorker) as error:
            raise TepalError(f"The Dask cluster at {address} failed: {error}") from error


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
