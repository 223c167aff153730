"""Pickles of the released version load, and new ones name nothing that may move."""

import io
import pickle
import subprocess
import sys

import pandas as pd
import pytest

import cugraph_renumber as cr
from tests.results.released import cases

pytestmark = pytest.mark.filterwarnings("ignore")  # what other libraries say of their old pickles
BATCH = ["batch_id", "vertices", "src", "dst", "edges", "nodes_per_hop", "seed_index"]
CSR = ["indptr", "indices", "permutation", "majors", "offsets", "shape"]
EACH = pytest.mark.parametrize("case", cases.CASES, ids=lambda case: case.__name__)


def seen(value):
    """Return all that a user can see of a value, with the kinds of its arrays and frames."""

    def fields(names):
        return {name: seen(getattr(value, name)) for name in names}

    if isinstance(value, cr.RenumberResult):
        whole = fields(["edges", "renumber_map", "major", "order", "schema", "engine"])
        return whole, seen(value.restore()), seen(list(value))
    if isinstance(value, cr.Batch):
        seeds, disjoint = value._tables.seeds, value._tables.map.subgraph is not None
        links = ["edge_label_index", "seed_columns"] * seeds.links
        return fields(BATCH + links + ["subgraph"] * disjoint)
    if isinstance(value, cr.CSR):
        return fields(CSR)
    if isinstance(value, cr.Block | cr.LinkSeeds | cr.Description):
        return fields(name for name in value.__dataclass_fields__ if "reason" not in name)
    if isinstance(value, cr.NeighborSample):
        return seen(value.renumber()[0].vertices), value.edges["dst"].tolist()
    if isinstance(value, cr.LazyResult):
        return seen(value.compute(scheduler="sync"))
    if isinstance(value, Exception):
        return type(value), str(value)
    if isinstance(value, dict):
        return {key: seen(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(seen, value))
    if hasattr(value, "is_block"):
        clone = value.clone()
        return seen([*clone.edges(), dict(clone.srcdata), dict(clone.edata)])
    if isinstance(value, pd.DataFrame):
        return value.to_csv(), list(map(str, value.select_dtypes("number").dtypes))
    if hasattr(value, "schema"):
        rows = value.to_pylist() if hasattr(value, "to_pylist") else value.to_dicts()
        return type(value), value.schema, rows
    return (type(value), value.dtype, value.tolist()) if hasattr(value, "tolist") else value


@EACH
def test_released_pickles_load(case):
    pytest.importorskip(cases.CASES[case])
    wanted = seen(case())
    loaded = pickle.loads((cases.FOLDER / f"{case.__name__}.pickle").read_bytes())
    assert seen(loaded) == wanted
    assert seen(pickle.loads(pickle.dumps(loaded))) == wanted


def test_they_load_before_the_package_is_imported():
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb'))[0].node_types)"
    command = [sys.executable, "-c", code, cases.FOLDER / "others.pickle"]
    done = subprocess.run(command, cwd=cases.FOLDER.parents[2], capture_output=True, text=True)
    assert done.stdout == "('user', 'item')\n", done.stderr


@EACH
def test_new_pickles_name_only_the_package_itself(case):
    if case in (cases.lazy, cases.used_lazy):
        pytest.skip("a lazy result is a job, which lasts no longer than dask's own pickles")
    pytest.importorskip(cases.CASES[case])
    modules = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    made = case()
    assert seen(Noting(io.BytesIO(pickle.dumps(made))).load()) == seen(made)
    assert {name for name in modules if name.startswith("cugraph")} == {"cugraph_renumber"}
