"""A kernel runs the machine code that was built for its arguments' dtypes, and no other."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import cugraph_renumber as cr

SWAPPED = """
import numpy as np
from cugraph_renumber.engines.cpu import steps
from cugraph_renumber.engines.cpu.compiling import frozen
for dtype in np.int32, np.uint32:
    print(*steps.extent(frozen(np.array([1, -1]).astype(dtype))))
print(len(steps.extent.stats.cache_hits))
"""


def test_builds_that_were_swapped_on_disk_are_made_again(tmp_path):
    def run():
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        root = Path(cr.__file__).parents[1]
        *extents, hits = subprocess.check_output(
            [sys.executable, "-c", SWAPPED], cwd=root, env=env
        ).split()
        assert list(map(int, extents)) == [-1, 1, 1, 2**32 - 1]
        return int(hits)

    assert run() == 0
    files = list(tmp_path.rglob("*.nbc"))
    for file, content in zip(files, [file.read_bytes() for file in files][::-1], strict=True):
        file.write_bytes(content)
    assert [run(), run()] == [0, 2]


def test_edge_types_of_alternating_widths():
    schema = cr.Schema(["a", "b"], ["a:to:a", "a:to:b"])
    for dtype in [np.int32, np.int64] * 20:
        edges = {"src": [5, 5, 5], "dst": [5, 5, 7], "edge_type": np.array([0, 1, 1], dtype)}
        vertices = cr.renumber(edges, schema=schema)[0].vertices
        assert (vertices["a"].tolist(), vertices["b"].tolist()) == ([5], [5, 7])
