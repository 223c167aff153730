"""A build on disk is used only for the code that it was made from, and never fails a call."""

import errno
import gc
import importlib
import io
import mmap
import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from cugraph_renumber.engines import kernel_cache

FILES = {
    "__init__": "",
    "limits": "STEP = 1\nUNUSED = 0\n",
    "records": """
from typing import NamedTuple
from cugraph_renumber.engines.cpu.compiling import kernel_argument
@kernel_argument
class Pair(NamedTuple):
    left: int
    right: int
""",
    "shared": """
from numba.extending import intrinsic, overload
from cugraph_renumber.engines.cpu.compiling import helper
from toy import limits
TABLE = (10, 20)
def plain(value):
    return value + limits.STEP
@helper
def deep():
    return 1000
def stub():
    pass
@overload(stub)
def _stub():
    return lambda: deep()
@intrinsic
def constant(_, like):
    return like(like), lambda context, builder, signature, args: args[0].type(10000)
def unrelated():
    return "old"
""",
    "kernels": """
from cugraph_renumber.engines.cpu.compiling import helper, kernel
from toy import shared
from toy.shared import TABLE, constant, stub
step = helper(shared.plain)
@kernel
def total(pair):
    return step(pair.left) + TABLE[1] + stub() + constant(pair.left)
@kernel
def first(values):
    return values[0]
def scaled_by(factor):
    @kernel
    def scaled(value):
        return step(value) * factor
    return scaled
""",
}
TOTAL = 100 + 1 + 20 + 1000 + 10000


class Toy:
    """A package of small kernels, imported anew for each call as in a new process."""

    def __init__(self, folder):
        self.folder, self.cache = folder / "toy", folder / "cache"
        self.folder.mkdir()
        for name, text in FILES.items():
            (self.folder / f"{name}.py").write_text(text)

    def edit(self, name, old, new):
        file = self.folder / f"{name}.py"
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def load(self):
        self.forget()
        return importlib.import_module("toy.kernels")

    def forget(self):
        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]

    def total(self, record="Pair"):
        """Return the kernel's answer, and whether it had to be compiled."""
        kernel = self.load().total
        pair = getattr(importlib.import_module("toy.records"), record)(100, 200)
        return kernel(pair), not kernel.stats.cache_hits

    def builds(self):
        return sorted(file for file in self.cache.rglob("*") if file.is_file())


@pytest.fixture
def toy(tmp_path, monkeypatch):
    toy = Toy(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(toy.cache))
    yield toy
    toy.forget()


@pytest.mark.parametrize(
    ("edit", "change"),
    [
        (("kernels", "TABLE[1]", "TABLE[0]"), -10),
        (("shared", "value + limits", "value - limits"), -2),
        (("limits", "STEP = 1", "STEP = 4"), 3),
        (("shared", "(10, 20)", "(10, 25)"), 5),
        (("shared", "return 1000", "return 2000"), 1000),
        (("shared", "type(10000)", "type(20000)"), 10000),
        (("records", "left: int\n    right: int", "right: int\n    left: int"), 100),
    ],
    ids=["kernel", "helper", "module's constant", "table", "overload", "intrinsic", "fields"],
)
def test_new_code_runs_after_an_upgrade(toy, edit, change):
    assert toy.total() == (TOTAL, True)
    toy.edit(*edit)
    assert toy.total() == (TOTAL + change, True)


def test_a_renamed_record_does_not_fail_the_call(toy):
    toy.total()
    toy.edit("records", "Pair", "Couple")
    assert toy.total("Couple") == (TOTAL, True)


def test_other_edits_and_another_place_cost_no_compile(toy, monkeypatch):
    toy.total()
    toy.edit("limits", "UNUSED = 0", "UNUSED = 1")
    toy.edit("kernels", "return values[0]", "return values[1]")
    toy.edit("kernels", "step = ", "# A comment.\nstep = ")
    (elsewhere := toy.folder.parent / "elsewhere").mkdir()
    toy.folder.rename(elsewhere / "toy")
    monkeypatch.syspath_prepend(elsewhere)
    assert toy.total() == (TOTAL, False)


def test_a_process_that_outlives_an_upgrade_does_not_spoil_the_new_release(toy):
    old = toy.load().total
    pair = importlib.import_module("toy.records").Pair(100, 200)
    toy.edit("shared", "value + limits", "value - limits")
    assert old(pair) == TOTAL
    assert toy.total() == (TOTAL - 2, True)


def test_closures_have_a_build_each(toy):
    for cached in (False, True):
        kernels = [toy.load().scaled_by(factor) for factor in (2, 3)]
        assert [kernel(1) for kernel in kernels] == [4, 6]
        assert [bool(kernel.stats.cache_hits) for kernel in kernels] == [cached] * 2


def test_settings_of_the_compiler_have_builds_of_their_own(toy):
    def run(checked):
        code = "import numpy, toy.kernels as k; k.first(numpy.ones(1)[:0])"
        places = os.pathsep.join([str(toy.folder.parent), str(Path(__file__).parents[3])])
        env = {
            "NUMBA_CACHE_DIR": str(toy.cache),
            "NUMBA_BOUNDSCHECK": checked,
            "PYTHONPATH": places,
        }
        command = [sys.executable, "-c", code]
        return subprocess.run(command, env=os.environ | env, capture_output=True, text=True).stderr

    assert not run("0")
    assert "IndexError" in run("1")


def test_a_compile_that_fails_leaves_the_garbage_collector_on(toy):
    with pytest.raises(numba.TypingError):
        toy.load().first(1)
    assert gc.isenabled()


DAMAGE = {
    "empty": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "zeros within": lambda content: content[:500] + bytes(500) + content[1000:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_build_is_made_again(toy, damage):
    toy.total()
    (file,) = toy.builds()
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [toy.total(), toy.total()] == [(TOTAL, True), (TOTAL, False)]


def test_a_build_under_anothers_name_is_not_run(toy):
    def answers():
        first = toy.load().first
        return [first(np.array([-1]).astype(dtype)) for dtype in (np.int32, np.uint32)]

    answers()
    one, other = toy.builds()
    one.write_bytes(other.read_bytes())
    assert answers() == [-1, 2**32 - 1]


def test_a_full_disk_costs_a_compile_and_leaves_no_file(toy, monkeypatch):
    def full(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert [toy.total(), toy.total()] == [(TOTAL, True)] * 2
    assert not toy.builds()


def test_a_folder_that_cannot_be_made_costs_a_compile(toy):
    toy.cache.mkdir()
    (toy.cache / "cugraph_renumber").touch()
    assert [toy.total(), toy.total()] == [(TOTAL, True)] * 2


@pytest.mark.parametrize("terminal", [False, True])
def test_compiling_is_announced_once_and_only_on_a_terminal(toy, monkeypatch, terminal):
    def printed():
        monkeypatch.setattr(kernel_cache, "_announced", mmap.mmap(-1, 1))
        monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
        stream.isatty = lambda: terminal
        kernels = toy.load()
        kernels.first(np.ones(1)), kernels.first(np.ones(1, int))
        return stream.getvalue()

    assert printed() == f"{kernel_cache.NOTICE}\n" * terminal
    assert printed() == ""
