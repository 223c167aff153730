"""Which modules import the GPU libraries, and the accessor whichever is imported first."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "cugraph_renumber"


def importers_of(library):
    """Return the package's files that import a library, or a part of it."""
    found = set()
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                within = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                if any(f"{within}{alias.name}.".startswith(f"{library}.") for alias in node.names):
                    found.add(path.relative_to(PACKAGE).as_posix())
    return found


def test_one_module_imports_each_gpu_library():
    assert importers_of("cudf") == {"frames/cudf_frames.py"}
    assert importers_of("cupy") == {"core/runtime.py"}
    assert importers_of("numba.cuda") == {"engines/cuda/backend.py"}


def test_only_the_engines_import_numba():
    assert {file.partition("/")[0] for file in importers_of("numba")} == {"engines"}


@pytest.mark.cudf
@pytest.mark.parametrize("imports", ["cudf, cugraph_renumber", "cugraph_renumber, cudf"])
def test_the_accessor_in_either_import_order(imports):
    pytest.importorskip("cudf", exc_type=ImportError)
    code = f"import {imports}; cudf.DataFrame().renumber(engine='cpu')"  # which needs no GPU
    child = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert "RenumberError: There is no src column" in child.stderr
