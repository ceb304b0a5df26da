"""Run one of Tepal's scripts in another process.

Unlike `multiprocessing`, this neither forks nor imports the user's main module, so it is safe
beside threads, in a notebook and in a script without a main guard.
"""

import os
import subprocess
import sys


def run_script(path: str | os.PathLike[str], given: bytes, seconds: float | None = None) -> bytes:
    """What the script writes when `given` its input. It fails as `subprocess.run` does."""
    if hasattr(sys, "frozen") or not sys.executable:
        raise FileNotFoundError("this program has no Python that it could start")
    return subprocess.run(
        [sys.executable, "-P", path],
        input=given,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        capture_output=True,
        timeout=seconds,
        check=True,
    ).stdout
