"""A kernel's PTX, made as a real launch makes it, and that PTX as a library for the CPU."""

import ctypes
import os
import subprocess
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from importlib.metadata import distributions
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from cugraph_renumber.engines.cuda.backend import cuda
from cugraph_renumber.engines.digests import digest_of
from tests.cuda.compiled.translate import translate

ROOT = Path(__file__).resolve().parents[3]
FOLDER = Path(os.environ.get("NUMBA_CACHE_DIR") or ROOT / "build", "compiled_kernels")
MACHINE = Path(__file__).with_name("machine.c")


@cache
def ptx_of(function, signature, architecture=90):
    """Return the PTX after link-time optimisation, which Numba uses wherever nvJitLink is."""

    def make(path):
        gpu = SimpleNamespace(compute_capability=divmod(architecture, 10))
        how = {"cc": gpu.compute_capability, "output": "ltoir", "device": False, "abi": "numba"}
        with mock.patch("numba.cuda.dispatcher.get_current_device", lambda: gpu):
            code, _ = cuda.compile(function, signature, **how)
        with _linked("LTOIR", code, f"-arch=sm_{architecture}", "-lto", "-ptx") as read:
            path.write_text(read("linked_ptx"))

    return _kept(
        digest_of(function, signature, architecture, _compilers()), ".ptx", make
    ).read_text()


def ptxas_report(ptx, architecture):
    """Return what ptxas says of the registers, stack and spills of some PTX."""
    options = f"-arch=sm_{architecture}", "-Xptxas=-v", "-verbose", "-no-cache"
    with _linked("PTX", ptx.encode(), *options) as read:
        return read("info_log")


@contextmanager
def _linked(kind, code, *options):
    """Run nvJitLink, and yield a function that reads one of its outputs as text."""
    from cuda.bindings import nvjitlink

    def read(output):
        text = bytearray(getattr(nvjitlink, f"get_{output}_size")(linker))
        getattr(nvjitlink, f"get_{output}")(linker, text)
        return text.decode().rstrip("\0")

    linker = nvjitlink.create(len(options), list(options))
    try:
        nvjitlink.add_data(linker, getattr(nvjitlink.InputType, kind), code, len(code), "kernel")
        nvjitlink.complete(linker)
        yield read
    finally:
        nvjitlink.destroy(linker)


@cache
def library_of(ptx):
    """Return the translation of some PTX, and the loaded library."""
    program = translate(ptx)

    def make(path):
        flags = ["-O1", "-shared", "-fPIC", "-pthread", "-I", MACHINE.parent, "-o", path]
        subprocess.run(["gcc", *flags, "-xc", "-"], input=program.source, text=True, check=True)

    return program, ctypes.CDLL(_kept(program.source + MACHINE.read_text(), ".so", make))


@cache
def _compilers():
    found = (f"{each.name} {each.version}" for each in distributions())
    return sorted(name for name in found if name.startswith(("numba", "nvidia-nv")))


def _kept(key, suffix, make):
    path = FOLDER / (sha256(key.encode()).hexdigest()[:24] + suffix)
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        make(draft := path.with_suffix(f".{os.getpid()}"))
        draft.replace(path)
    return path
