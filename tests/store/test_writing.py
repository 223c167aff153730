"""A write that fails, is killed or is repeated never damages a result, or anyone else's files."""

import errno
import fcntl
import itertools
import json
import os
import shutil
import subprocess
import sys
import zipfile
from contextlib import nullcontext, suppress
from pathlib import Path

import fsspec
import numpy as np
import pandas as pd
import pytest
from fsspec.implementations.local import LocalFileOpener

import cugraph_renumber as cr
from cugraph_renumber.store import drafts, writing
from cugraph_renumber.store.committed import Kind, check_sizes, read_body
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
        patch.setattr(drafts, "MOVES_AT_ONCE", 1)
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
        "import os, sys, cugraph_renumber as cr; from cugraph_renumber.store import drafts\n"
        "drafts._move_in = lambda *_: os.kill(os.getpid(), 9)\n"
        "cr.renumber_arrays([5], [6]).to_parquet(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path], cwd=ROOT).returncode == -9
    with pytest.raises(cr.RenumberError, match="incomplete"):
        cr.read_parquet(tmp_path)
    result_of(1).to_parquet(tmp_path)
    assert not list(tmp_path.glob("_*"))


def test_retried_parts_and_commits(tmp_path):
    with writing.open_draft(tmp_path) as draft:
        records = [writing.write_part(draft, n, result_of(n, batch=n)) for n in (1, 0, 1)][:2]
        for _ in range(2):
            writing.commit(draft, records)
    stored = cr.read_parquet(tmp_path)
    assert stored.vertices.tolist() == [0, 1, 1, 2]
    assert stored[1].edges_per_hop.tolist() == [1]
    assert len(pd.read_parquet(tmp_path / "edges")) == 2
    assert not list(tmp_path.glob("_*"))


def test_commit_refuses_what_would_be_wrong(tmp_path):
    with writing.open_draft(tmp_path) as draft:
        first, again = (writing.write_part(draft, n, result_of(n)) for n in range(2))
        with pytest.raises(cr.RenumberError, match="Batch 0 is in more than one"):
            writing.commit(draft, [first, again])
        other = cr.renumber_arrays([1], [2], batch_id=[1], order="sorted")
        with pytest.raises(cr.RenumberError, match="different options"):
            writing.commit(draft, [first, writing.write_part(draft, 1, other)])
        os.remove(tmp_path / first.staged[0].staged)
        with pytest.raises(cr.RenumberError, match="must share that directory"):
            writing.commit(draft, [first])
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_no_directory(tmp_path):
    with pytest.raises(ZeroDivisionError), writing.open_draft(tmp_path / "out") as draft:
        writing.write_part(draft, 0, result_of(1))
        raise ZeroDivisionError
    assert not list(tmp_path.iterdir())


def test_tables_that_a_user_copied_are_never_deleted(tmp_path):
    result_of(1).to_parquet(tmp_path / "first")
    shutil.copytree(tmp_path / "first/edges", tmp_path / "kept/edges")
    mine = contents(tmp_path / "kept")
    with pytest.raises(cr.RenumberError, match="not empty: it has 'edges/part-"):
        result_of(5).to_parquet(tmp_path / "kept")
    assert contents(tmp_path / "kept") == mine
    for vertex in (5, 8):
        with pytest.warns(cr.RenumberWarning, match="no part of the result"):
            result_of(vertex).to_parquet(tmp_path / "kept", overwrite=True)
    assert mine.items() <= contents(tmp_path / "kept").items()
    assert len(list((tmp_path / "kept/edges").iterdir())) == 2
    assert cr.read_parquet(tmp_path / "kept").vertices.tolist() == [8, 9]


def test_a_result_with_a_damaged_manifest_can_be_written_again(tmp_path):
    result_of(1).to_parquet(tmp_path)
    (tmp_path / MANIFEST).write_text("{")
    result_of(5).to_parquet(tmp_path, overwrite=True)
    assert pd.read_parquet(tmp_path / "renumber_map")["vertex"].tolist() == [5, 6]


def test_a_second_writer_is_refused_while_the_first_holds_the_lock(tmp_path):
    with writing.open_draft(tmp_path, overwrite=True) as draft:
        records = [writing.write_part(draft, 0, result_of(1))]
        with pytest.raises(cr.RenumberError, match="Another job is writing"):
            result_of(5).to_parquet(tmp_path, overwrite=True)
        writing.commit(draft, records)
    assert cr.read_parquet(tmp_path).vertices.tolist() == [1, 2]


def without_locks(*_, **__):
    raise OSError(errno.ENOLCK, "No locks available")


@pytest.mark.filterwarnings("ignore:.*no part of the result")
@pytest.mark.parametrize("lock", [without_locks, lambda *_, **__: nullcontext()])
def test_a_rival_that_no_lock_stops_writes_at_any_step(tmp_path, monkeypatch, lock):
    """Without locks the last manifest wins. A lock that excludes nobody fails one of the two."""
    monkeypatch.setattr(drafts.filelock, "FileLock", lock)
    monkeypatch.setattr(drafts, "MOVES_AT_ONCE", 1)
    first, second, steps_left, winners = result_of(5), result_of(8), -1, []

    def after_the_rival(step):
        def run(*args):
            nonlocal steps_left
            if (steps_left := steps_left - 1) == 0:
                second.to_parquet(args[0].url, overwrite=True)
            return step(*args)

        return run

    for name in ("create", "read", "move", "remove"):
        monkeypatch.setattr(Folder, name, after_the_rival(getattr(Folder, name)))
    while steps_left <= 0:
        second.to_parquet(out := tmp_path / str(len(winners)))
        steps_left = len(winners) + 1
        with nullcontext() if lock is without_locks else suppress(cr.RenumberError, OSError):
            first.to_parquet(out, overwrite=True)
        left, steps_left = steps_left, -1
        winners.append(cr.read_parquet(out).vertices.tolist()[0])
        steps_left = left
    assert set(winners) == {5, 8} and len(winners) > 15


def test_without_locks_a_result_that_appears_meanwhile_is_not_replaced(tmp_path):
    url = f"memory://{tmp_path}"
    with writing.open_draft(url) as draft:
        records = [writing.write_part(draft, 0, result_of(1))]
        result_of(5).to_parquet(url)
        with pytest.raises(cr.RenumberError, match="already holds a result"):
            writing.commit(draft, records)
    assert cr.read_parquet(url).vertices.tolist() == [5, 6]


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


CHAINS = ["simplecache", "filecache", "blockcache", "dir", "simplecache::dir", "dir::filecache"]


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # the caches leave their files open
@pytest.mark.parametrize("protocol", ["file", "memory"])
@pytest.mark.parametrize("chain", CHAINS)
def test_overwriting_through_a_chain(tmp_path, chain, protocol):
    plain = f"{protocol}://{tmp_path}/run[1]"
    caches = [link for link in chain.split("::") if link != "dir"]
    options = {link: {"cache_storage": str(tmp_path / "cache")} for link in caches}
    url, route = f"{chain}::{plain}", {"storage_options": options}
    if "dir" in chain:
        url = f"{chain.replace('dir', 'dir://run[1]')}::{protocol}://{tmp_path}"
    result_of(1).to_parquet(url, **route)
    for vertex, writer in ((3, url), (5, plain), (7, url)):
        result_of(vertex).to_parquet(writer, overwrite=True, **(route if writer == url else {}))
        assert cr.read_parquet(plain).vertices.tolist() == [vertex, vertex + 1]
        if (chain, protocol) != ("blockcache", "memory"):  # which fsspec cannot read
            assert cr.read_parquet(url, **route).vertices.tolist() == [vertex, vertex + 1]
    assert len(fsspec.filesystem(protocol).ls(f"{tmp_path}/run[1]/edges")) == 1


def test_a_cache_keeps_the_tables_but_never_the_manifest(tmp_path):
    result_of(1).to_parquet(tmp_path / "out")
    options = {"simplecache": {"cache_storage": str(tmp_path / "cache")}}
    cr.read_parquet(f"simplecache::file://{tmp_path}/out", storage_options=options)[0]
    assert {content[:4] for content in contents(tmp_path / "cache").values()} == {b"PAR1"}


def test_a_cache_that_goes_by_name(tmp_path):
    result_of(1).to_parquet(tmp_path / "out")
    options = {"simplecache": {"cache_storage": str(tmp_path / "cache"), "same_names": True}}
    stored = cr.read_parquet(f"simplecache::file://{tmp_path}/out", storage_options=options)
    assert_same_result(stored, result_of(1))


def test_a_cache_that_no_url_shows(tmp_path, monkeypatch):
    result_of(1).to_parquet(tmp_path)
    old = (tmp_path / MANIFEST).read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(Folder, "read", lambda *_: old)
        result_of(5).to_parquet(tmp_path, overwrite=True)
    assert cr.read_parquet(tmp_path).vertices.tolist() == [5, 6]
    assert len(list((tmp_path / "edges").iterdir())) == 1


def test_a_chain_shares_the_lock_of_the_plain_path(tmp_path):
    with writing.open_draft(tmp_path / "out"), pytest.raises(cr.RenumberError, match="Another job"):
        result_of(5).to_parquet(f"simplecache::dir://out::file://{tmp_path}")


def test_an_archive_is_read_but_never_written(tmp_path):
    result_of(1).to_parquet(tmp_path / "out")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, content in contents(tmp_path / "out").items():
            archive.writestr(f"out/{name}", content)
    url = f"zip://out::file://{tmp_path}/a.zip"
    with pytest.raises(cr.RenumberError, match="through 'zip'"):
        result_of(5).to_parquet(url, overwrite=True, storage_options={"zip": {"mode": "w"}})
    assert cr.read_parquet(url).vertices.tolist() == [1, 2]


def test_without_flock_a_dead_job_on_another_host_bars_nobody(tmp_path, monkeypatch):
    def no_flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", no_flock)
    (tmp_path / drafts.LOCK).write_text("1\nanother-host\n")
    result_of(1).to_parquet(tmp_path)
    assert cr.read_parquet(tmp_path).vertices.tolist() == [1, 2]


def test_another_kind_of_folder_beside_a_result(tmp_path):
    kind = Kind("note", "notes", 1, "notes.json", ("pages",), r"\w+", "txt")
    result_of(1).to_parquet(tmp_path)
    for text in (b"first", b"second"):
        with drafts.open_draft(tmp_path, kind, overwrite=True) as draft:
            page = draft.stage("pages/one.txt", lambda file, text=text: file.write(text))
            drafts.publish(draft, {"sizes": {page.path: page.bytes}}, [page])
    check_sizes(draft.folder, kind, read_body(draft.folder, kind)["sizes"])
    assert list(contents(tmp_path / "pages").values()) == [b"second"]
    assert cr.read_parquet(tmp_path).vertices.tolist() == [1, 2]
    with pytest.raises(cr.RenumberError, match="no file of a note"):
        check_sizes(draft.folder, kind, {f"pages/../{page.path}": page.bytes})


def test_the_manifest_does_not_grow_with_the_batches(tmp_path):
    ids = np.arange(1_000_000)
    cr.renumber_arrays(ids, ids + 1, batch_id=ids * 7).to_parquet(tmp_path)
    text = (tmp_path / MANIFEST).read_text()
    assert len(text) < 8000
    assert json.loads(text)["counts"]["batches"] == len(ids)
    assert cr.read_parquet(tmp_path).batch(7 * 765_432).vertices.tolist() == [765_432, 765_433]


@pytest.mark.parametrize("cut", [False, True])
def test_a_damaged_manifest_does_not_cost_a_user_any_copies(tmp_path, cut):
    for vertex, name in enumerate(["first", "out"]):
        result_of(vertex).to_parquet(tmp_path / name)
    (copy,) = (shutil.copy(f, tmp_path / "out/edges") for f in (tmp_path / "first/edges").iterdir())
    manifest = tmp_path / "out" / MANIFEST
    manifest.write_text(manifest.read_text()[: 200 * cut])
    with pytest.warns(cr.RenumberWarning, match="no part of the result"):
        result_of(5).to_parquet(tmp_path / "out", overwrite=True)
    assert os.path.exists(copy) and len(os.listdir(tmp_path / "out/edges")) == (2 if cut else 3)


def test_a_dangling_link_beside_the_result(tmp_path):
    (tmp_path / "latest").symlink_to(tmp_path / "gone")
    result_of(1).to_parquet(tmp_path, overwrite=True)
    assert cr.read_parquet(tmp_path).vertices.tolist() == [1, 2]
