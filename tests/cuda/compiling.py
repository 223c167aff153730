"""Every kernel, in every signature, through NVVM and ptxas. No driver is needed.

`python -m tests.cuda.compiling` prints the most registers that each kernel uses.
"""

import re
import subprocess
import sysconfig
import tempfile
from itertools import product
from pathlib import Path
from shutil import which
from types import SimpleNamespace
from unittest import mock

import numpy as np

import cugraph_renumber as cr
from cugraph_renumber.engines.cuda import kernels, launching
from tests.cuda.device import stand_in
from tests.samples import INTEGER_DTYPES

ARCHITECTURES = (80, 90)
KERNELS = ("find_runs", "lay_out", "insert", "flag_firsts", "count_spans", "write_ids")


def find_ptxas():
    in_wheels = Path(sysconfig.get_path("purelib")).glob("nvidia/*/bin/ptxas")
    return next(in_wheels, None) or which("ptxas")


def launched_signatures():
    """Return each kernel's signatures, as launched by public calls with every dtype."""
    from numba.cuda.typing.typeof import typeof

    found, launch = {}, launching.launch

    def record(kernel, items, block, *args):
        signature = tuple(typeof(getattr(a, "_memory", a)) for a in args)
        found.setdefault(kernel.function.__name__, {})[signature] = None
        launch(kernel, items, block, *args)

    with stand_in() as cp, mock.patch.object(launching, "launch", record):
        for one, other in product(INTEGER_DTYPES, repeat=2):
            ids, hop = (cp.asarray(np.array([0, 1], dtype)) for dtype in (one, other))
            cr.renumber_arrays(ids, ids, hop, ids)
    return {name: list(signatures) for name, signatures in found.items()}


def compile_kernel(name, signature, architecture):
    """Return the PTX, and the registers, stack bytes and spilled bytes that ptxas reports."""
    device = SimpleNamespace(compute_capability=divmod(architecture, 10))
    with mock.patch("numba.cuda.dispatcher.get_current_device", lambda: device):
        function = getattr(kernels, name).py_func
        ptx, _ = launching.cuda.compile_ptx(function, signature, cc=device.compute_capability)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.ptx").write_text(ptx)
        command = [find_ptxas(), "-v", f"-arch=sm_{architecture}", "kernel.ptx", "-o", "kernel.bin"]
        report = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)

    def total(pattern):
        numbers = re.findall(pattern, report.stderr)
        assert numbers, report.stderr
        return sum(map(int, numbers))

    return SimpleNamespace(
        ptx=ptx,
        registers=total(r"Used (\d+) registers"),
        stack=total(r"(\d+) bytes stack frame"),
        spilled=total(r"(\d+) bytes spill"),
    )


if __name__ == "__main__":
    for name, signatures in launched_signatures().items():
        for architecture in ARCHITECTURES:
            most = max(compile_kernel(name, s, architecture).registers for s in signatures)
            print(f"{name}, sm_{architecture}, {len(signatures)} signatures: {most} registers")
