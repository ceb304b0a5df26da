"""The numeric tests again: for other CPUs, and with guard pages around every buffer."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from tepal.engine import host

pytestmark = pytest.mark.slow

TESTS = Path(__file__).parents[1]
NUMERIC = [
    "nn/test_parity.py",
    *(f"engine/test_{name}.py" for name in ("dropout", "ink", "maths", "threads", "warp")),
]
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs mprotect")


def python(*arguments, **variables):
    environment = os.environ | {"PYTHONPATH": str(TESTS)} | variables
    return subprocess.run(
        [sys.executable, *arguments], cwd=TESTS, env=environment, capture_output=True, text=True
    )


@needs_posix
@pytest.mark.parametrize(
    "target",
    [
        {"TEPAL_LANES": "16"},
        {"NUMBA_CPU_NAME": "generic"},
        pytest.param(
            {"NUMBA_CPU_NAME": "haswell"},
            marks=pytest.mark.skipif(
                "+avx2" not in host.FEATURES, reason=f"{platform.machine()} lacks AVX2"
            ),
        ),
    ],
    ids=str,
)
def test_kernels_are_right_and_stay_in_bounds(target):
    result = python("-m", "pytest", "-x", "--tb=short", "-p", "guarded", *NUMERIC, **target)
    assert result.returncode == 0, result.stdout + result.stderr


@needs_posix
def test_the_guard_pages_catch_an_overrun():
    overrun = "import guarded, ctypes; ctypes.memset(guarded.fenced(64, 64).ctypes.data, 0, 65)"
    assert python("-c", overrun).returncode < 0
