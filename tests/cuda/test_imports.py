"""Which modules import the GPU libraries, and the accessor whichever is imported first."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_only_the_adapter_imports_cudf_and_only_the_runtime_cupy():
    importers = {"cudf": set(), "cupy": set()}
    for path in (ROOT / "cugraph_renumber").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    library = (getattr(node, "module", None) or alias.name).partition(".")[0]
                    importers.get(library, set()).add(path.stem)
    assert importers == {"cudf": {"cudf_frames"}, "cupy": {"runtime"}}


@pytest.mark.cudf
@pytest.mark.parametrize("imports", ["cudf, cugraph_renumber", "cugraph_renumber, cudf"])
def test_the_accessor_in_either_import_order(imports):
    pytest.importorskip("cudf", exc_type=ImportError)
    code = f"import {imports}; cudf.DataFrame().renumber(engine='cpu')"  # which needs no GPU
    child = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert "RenumberError: There is no src column" in child.stderr
