"""A write that fails, is killed or is repeated never damages a result, or anyone else's files."""

import errno
import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pytest
from fsspec.implementations.local import LocalFileOpener

import cugraph_renumber as cr
from cugraph_renumber.store import writing
from cugraph_renumber.store.folder import Folder
from cugraph_renumber.store.manifest import MANIFEST
from tests.store.comparing import assert_same_result

ROOT = Path(__file__).resolve().parents[2]


def result_of(vertex, batch=0):
    return cr.renumber_arrays([vertex], [vertex + 1], batch_id=[batch], seeds=[vertex])


def contents(path):
    return {str(f.relative_to(path)): f.read_bytes() for f in path.rglob("*") if f.is_file()}


def test_overwriting_is_explicit_and_removes_only_our_files(tmp_path):
    result_of(1).to_parquet(tmp_path)
    for name in ("notes.txt", "manifest.json", "edges/.crc", "model/part-00000.parquet"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(cr.RenumberError, match="overwrite=True"):
        result_of(5).to_parquet(tmp_path)
    assert contents(tmp_path) == before
    cr.renumber_arrays([5], [6]).to_parquet(tmp_path, overwrite=True)
    assert cr.read_parquet(tmp_path).vertices.tolist() == [5, 6]
    after = contents(tmp_path)
    assert {n for n in before if n in after} == {n for n in before if before[n] == b"mine"} | {
        MANIFEST
    }
    assert not (tmp_path / "seeds").exists()


@pytest.mark.parametrize(
    ("name", "overwrite", "words"),
    [("x", False, "not empty"), ("edges/0.parquet", True, "'edges'"), ("seeds", True, "'seeds'")],
)
def test_other_files_in_the_way(tmp_path, name, overwrite, words):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(cr.RenumberError, match=words):
        result_of(1).to_parquet(tmp_path, overwrite=overwrite)
    assert contents(tmp_path) == {name: b"mine"}


@pytest.mark.parametrize("options", [{"overwrite": "no"}, {"compression": "zstd"}])
def test_bad_options(tmp_path, options):
    with pytest.raises(cr.RenumberError, match=next(iter(options))):
        result_of(1).to_parquet(tmp_path, **options)


@pytest.mark.parametrize("earlier", [False, True])
def test_a_disk_that_fills_up_at_any_write(tmp_path, monkeypatch, earlier):
    if earlier:
        result_of(1).to_parquet(tmp_path)
    before, write, room = contents(tmp_path), LocalFileOpener.write, 0

    def write_until_full(file, data):
        nonlocal room
        if (room := room - len(data)) < 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(file, data)

    monkeypatch.setattr(LocalFileOpener, "write", write_until_full)
    for size in itertools.count(0, 250):
        room = size
        try:
            result_of(5).to_parquet(tmp_path, overwrite=True)
            break
        except OSError as error:
            assert error.errno == errno.ENOSPC
            assert contents(tmp_path) == before
    assert size > 2000
    assert cr.read_parquet(tmp_path).vertices.tolist() == [5, 6]


@pytest.mark.parametrize("earlier", [False, True])
def test_a_write_that_stops_dead_at_any_step(tmp_path, monkeypatch, earlier):
    """A copy of the directory before each step is what a kill at that moment would leave."""
    out, states = tmp_path / "out", []
    out.mkdir()
    if earlier:
        result_of(1).to_parquet(out)

    def with_snapshot(step):
        def run(*args):
            states.append(shutil.copytree(out, tmp_path / str(len(states))))
            return step(*args)

        return run

    with monkeypatch.context() as patch:
        patch.setattr(writing, "MOVES_AT_ONCE", 1)
        for name in ("create", "move", "remove", "remove_if_empty"):
            patch.setattr(Folder, name, with_snapshot(getattr(Folder, name)))
        result_of(5).to_parquet(out, overwrite=True)
    seen = []
    for state in states:
        try:
            seen.append(cr.read_parquet(state).vertices.tolist())
        except cr.RenumberError:
            seen.append(None)
        result_of(8).to_parquet(state, overwrite=seen[-1] is not None)
        assert len(contents(state)) == len(contents(out))
    assert [key for key, _ in itertools.groupby(seen)] == [[1, 2] if earlier else None, [5, 6]]


def test_a_killed_process(tmp_path):
    script = (
        "import os, sys, cugraph_renumber as cr; from cugraph_renumber.store import writing\n"
        "writing._move_in = lambda *_: os.kill(os.getpid(), 9)\n"
        "cr.renumber_arrays([5], [6]).to_parquet(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path], cwd=ROOT).returncode == -9
    with pytest.raises(cr.RenumberError, match="incomplete"):
        cr.read_parquet(tmp_path)


def test_retried_parts_and_commits(tmp_path):
    draft = writing.begin(tmp_path)
    records = [writing.write_part(draft, n, result_of(n, batch=n)) for n in (1, 0, 1)][:2]
    for _ in range(2):
        writing.commit(draft, records, num_hops=3)
    writing.abandon(draft)
    stored = cr.read_parquet(tmp_path)
    assert stored.vertices.tolist() == [0, 1, 1, 2]
    assert stored[1].edges_per_hop.tolist() == [1, 0, 0]
    assert len(pd.read_parquet(tmp_path / "edges")) == 2
    assert not list(tmp_path.glob("_*"))


def test_commit_refuses_what_would_be_wrong(tmp_path):
    draft = writing.begin(tmp_path)
    first, again = (writing.write_part(draft, n, result_of(n)) for n in range(2))
    with pytest.raises(cr.RenumberError, match="Batch 0 is in more than one"):
        writing.commit(draft, [first, again])
    other = cr.renumber_arrays([1], [2], batch_id=[1], order="sorted")
    with pytest.raises(cr.RenumberError, match="different options"):
        writing.commit(draft, [first, writing.write_part(draft, 1, other)])
    os.remove(tmp_path / first.files["edges"].path)
    with pytest.raises(cr.RenumberError, match="must share that directory"):
        writing.commit(draft, [first])
    result_of(3).to_parquet(tmp_path)
    with pytest.raises(cr.RenumberError, match="already holds a result"):
        writing.commit(draft, [again])


@pytest.mark.parametrize("name", ["a b#c?d=%20", "[1]*{x}", "a::b", "é'\"<", "file:x"])
def test_paths_are_text(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for vertex in (1, 5):
        result_of(vertex).to_parquet(name, overwrite=True)
    stored = cr.read_parquet(name)
    monkeypatch.chdir(ROOT)
    assert_same_result(stored, result_of(5))
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert "'\"<" not in stored._repr_html_()


def test_another_file_system_with_options(tmp_path):
    memory = fsspec.filesystem("memory")
    for vertex in (1, 5):
        result_of(vertex).to_parquet(f"memory://{tmp_path}/out[1]", overwrite=True)
    assert len(memory.find(str(tmp_path))) == 5
    options = {"path": str(tmp_path), "fs": memory}
    assert_same_result(cr.read_parquet("dir://out[1]", storage_options=options), result_of(5))
    assert not list(tmp_path.iterdir())


def test_the_manifest_does_not_grow_with_the_batches(tmp_path):
    ids = np.arange(1_000_000)
    cr.renumber_arrays(ids, ids + 1, batch_id=ids * 7).to_parquet(tmp_path)
    text = (tmp_path / MANIFEST).read_text()
    assert len(text) < 8000
    assert json.loads(text)["counts"]["batches"] == len(ids)
    assert cr.read_parquet(tmp_path).batch(7 * 765_432).vertices.tolist() == [765_432, 765_433]
