import os
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from workflow.samples import SINGLE, blobs

import tepal
from tepal import TepalError
from tepal.data import spool
from tepal.files import check_writable, replacing

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
ROWS = blobs(400)


@pytest.fixture(scope="module")
def model():
    return tepal.train(ROWS, recipe=SINGLE)


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old.txt").write_text("old")
    return tmp_path / "old.txt"


def write(path):
    with replacing(path) as draft:
        draft.write_text("new")


@contextmanager
def room_for(size):
    """Writes past this size fail, as on a full disk."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@posix
@pytest.mark.parametrize(
    "suffix", ["tepal", "html", "onnx", "keras", "h5", "csv", "xlsx", "parquet", "jsonl"]
)
def test_a_full_disk_is_reported_and_leaves_the_previous_file(model, tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    writers = {"tepal": model.save, "html": model.report}
    writers |= dict.fromkeys(["onnx", "keras", "h5"], model.export)
    writer = writers.get(suffix, lambda path: model.predict(ROWS, output=path))
    writer(path)
    whole = path.read_bytes()
    for room in (10, len(whole) // 2, len(whole) - 50):
        with pytest.raises(TepalError, match="too large"), room_for(room):
            writer(path)
        assert {each: each.read_bytes() for each in tmp_path.iterdir()} == {path: whole}


@posix
def test_a_full_temporary_folder_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MOST_HELD_BYTES", 1000)
    random = np.random.default_rng(0)
    np.save(tmp_path / "images.npy", random.integers(255, size=(100, 8, 8), dtype=np.uint8))
    np.save(tmp_path / "labels.npy", np.arange(100) % 2)
    table = {"x": random.normal(size=500), "yes": np.arange(500) < 99, "label": np.arange(500) % 2}
    for source in (tmp_path, table):
        with pytest.raises(TepalError, match=r"too large\. Set TMPDIR"), room_for(2000):
            tepal.train(source, recipe="quick", epochs=1, quiet=True)


def test_dying_in_a_write_leaves_the_previous_file(old):
    script = (
        "import os, sys, tepal.files\n"
        "with tepal.files.replacing(sys.argv[1]) as draft:\n"
        "    draft.write_text('half')\n"
        "    os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, old]).returncode == 9
    assert old.read_text() == "old"


def test_a_file_that_another_program_holds_is_reported_at_once(old, monkeypatch):
    """As Windows answers for a workbook that is open in Excel."""
    open_ = Path.open

    def held(path, mode="r", *arguments, **keywords):
        if path == old.resolve() and "+" in mode:
            raise PermissionError(13, "Permission denied")
        return open_(path, mode, *arguments, **keywords)

    monkeypatch.setattr(Path, "open", held)
    for attempt in (check_writable, write):
        with pytest.raises(TepalError, match="open in another program"):
            attempt(old)
    assert [path.read_text() for path in old.parent.iterdir()] == ["old"]


@posix
def test_a_private_file_stays_private(old):
    old.chmod(0o600)
    write(old)
    assert (old.read_text(), stat.S_IMODE(old.stat().st_mode)) == ("new", 0o600)


@posix
def test_a_link_is_written_through(old):
    link = old.with_name("link")
    link.symlink_to(old)
    write(link)
    assert (link.is_symlink(), old.read_text()) == (True, "new")


@posix
def test_a_pipe_is_never_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(TepalError, match="a device or a pipe"):
        write(tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()


def test_a_name_that_is_too_long_is_reported_at_once(tmp_path):
    with pytest.raises(TepalError, match="Cannot write"):
        check_writable(tmp_path / ("a" * 300))
