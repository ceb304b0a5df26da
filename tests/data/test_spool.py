"""Numbers in a temporary file serve as those in memory do."""

import os
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from workflow.samples import SINGLE

import tepal
from tepal.data import load, spool
from tepal.data.tables.formats import parquet


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(spool, "MOST_HELD_BYTES", 20_000)


@pytest.fixture
def frame(monkeypatch):
    """Four bytes a number will do for its first chunk, but not for the second."""
    monkeypatch.setattr(parquet, "_CHUNK_CELLS", 1)
    random, rows = np.random.default_rng(0), np.arange(7000)
    frame = pd.DataFrame(random.integers(99, size=(len(rows), 4)), columns=list("abcd"))
    frame["fine"] = np.where(rows < 3000, frame["a"] % 7, random.normal(size=len(rows)))
    frame["gappy"] = np.where(rows < 5000, np.nan, random.normal(size=len(rows)))
    return frame.assign(label=np.where(frame["a"] > frame["b"], "more", "less"))


@pytest.mark.usefixtures("little_memory")
def test_every_number_survives(frame, tmp_path):
    frame.to_parquet(tmp_path / "rows.parquet")
    found = load(tmp_path / "rows.parquet").examples.numbers
    np.testing.assert_array_equal(found.T, frame.drop(columns="label"))


def test_the_model_is_the_same(frame, tmp_path, request):
    frame.assign(yes=frame["c"] % 3 == 0).to_parquet(path := tmp_path / "rows.parquet")

    def saved():
        tepal.train(path, "label", recipe=SINGLE, epochs=1).save(tmp_path / "model.tepal")
        return (tmp_path / "model.tepal").read_bytes()

    from_memory = saved()
    request.getfixturevalue("little_memory")
    assert saved() == from_memory


@pytest.mark.usefixtures("little_memory")
def test_memory_does_not_grow_with_the_numbers():
    pieces, numbers = np.arange(1e6).reshape(1000, -1), spool.Spool(np.float64)
    tracemalloc.start()
    for piece in pieces:
        numbers.append(piece)
    whole = numbers.array(*pieces.shape)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del numbers
    assert peak < pieces.nbytes / 20
    np.testing.assert_array_equal(whole, pieces)


@pytest.mark.skipif(os.name != "posix", reason="needs the blocks that a file takes")
def test_mapped_bytes_have_their_room_before_they_are_written(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.TemporaryFile", lambda: (tmp_path / "room").open("w+b"))
    room = spool.mapped_bytes(3, 1000, 500)
    assert room.shape == (3, 1000, 500)
    assert (tmp_path / "room").stat().st_blocks * 512 >= room.nbytes
