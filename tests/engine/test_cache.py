import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tepal

SCRIPT = """
import sys
from tepal import nn
print(nn.layers.ReLU()([[-1.0, 2.0]]).tolist(), "compiled" if "numba" in sys.modules else "cached")
"""
COMPILED, CACHED = "[[0.0, 2.0]] compiled", "[[0.0, 2.0]] cached"


def start(cache, **variables):
    environment = os.environ | {"TEPAL_CACHE": str(cache)} | variables
    return subprocess.Popen(
        [sys.executable, "-c", SCRIPT], env=environment, stdout=subprocess.PIPE, text=True
    )


def answer(process):
    return process.communicate()[0].strip()


@pytest.mark.slow
def test_two_first_runs_at_once_fill_a_cache_that_needs_no_numba_and_heals(tmp_path):
    assert [answer(run) for run in [start(tmp_path), start(tmp_path)]] == [COMPILED] * 2
    assert answer(start(tmp_path)) == CACHED

    first, second, *_ = sorted(tmp_path.rglob("*.bin"))
    first.write_bytes(first.read_bytes()[:-50])
    second.write_bytes(b"")
    assert answer(start(tmp_path)) == COMPILED
    assert answer(start(tmp_path)) == CACHED


@pytest.mark.slow
def test_an_edit_to_any_engine_file_is_never_served_stale(tmp_path):
    copy = shutil.copytree(Path(tepal.__file__).parent, tmp_path / "source" / "tepal")
    where = {"PYTHONPATH": str(copy.parent)}
    assert answer(start(tmp_path, **where)) == COMPILED
    source = copy / "engine" / "jit" / "intrinsics.py"
    source.write_text(source.read_text("utf-8").replace('"lt": "<"', '"lt": ">"'), "utf-8")
    assert answer(start(tmp_path, **where)) == "[[-1.0, 0.0]] compiled"


@pytest.mark.slow
def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert answer(start(tmp_path / "file" / "cache")) == COMPILED


@pytest.mark.slow
def test_a_helper_process_compiles_kernels_that_this_one_then_loads(tmp_path):
    script = """
import sys
from tepal.engine.jit import ahead
from tepal.engine.ops import activations, transfer
from tepal.engine import runner
ahead._in_a_process(
    [activations._forward("relu"), transfer.read_floats, transfer.write_floats, runner.run]
)
"""
    environment = os.environ | {"TEPAL_CACHE": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert answer(start(tmp_path)) == CACHED
