"""Pickles of the releases load, and new ones name nothing that may move."""

import io
import pickle
import subprocess
import sys

import pandas as pd
import pytest

import cugraph_renumber as cr
from cugraph_renumber.results.access import locate_batch
from tests.results.released import cases

pytestmark = pytest.mark.filterwarnings("ignore")  # what other libraries say of their old pickles
BATCH = ["batch_id", "vertices", "src", "dst", "edges", "nodes_per_hop", "seed_index"]
CSR = ["indptr", "indices", "permutation", "majors", "offsets", "shape"]
PINNED = [
    folder / f"{case.__name__}.pickle" for folder, own in cases.RELEASES.items() for case in own
]


def seen(value):
    """Return all that a user can see of a value, with the kinds of its arrays and frames."""

    def fields(names):
        return {name: seen(getattr(value, name)) for name in names}

    if isinstance(value, cr.RenumberResult):
        whole = fields(["edges", "renumber_map", "major", "order", "schema", "engine"])
        return whole, seen(value.restore()), seen(list(value))
    if isinstance(value, cr.Batch):
        tables, _ = locate_batch(value)
        seeds, disjoint = tables.seeds, tables.map.subgraph is not None
        links = ["edge_label_index", "seed_columns"] * seeds.links
        return fields(BATCH + links + ["subgraph"] * disjoint)
    if isinstance(value, cr.CSR):
        return fields(CSR)
    if isinstance(value, cr.Block | cr.LinkSeeds | cr.Description):
        return fields(name for name in value.__dataclass_fields__ if "reason" not in name)
    if isinstance(value, cr.NeighborSample):
        return seen(value.renumber()[0].vertices), value.edges["dst"].tolist()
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
    if hasattr(value, "tolist"):
        return type(value), value.dtype, repr(value.tolist())  # as text, a NaN equals itself
    return value


@pytest.mark.parametrize("path", PINNED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_released_pickles_load(path):
    case = getattr(cases, path.stem)
    pytest.importorskip(cases.CASES[case])
    wanted = seen(case())
    loaded = pickle.loads(path.read_bytes())
    assert seen(loaded) == wanted
    assert seen(pickle.loads(pickle.dumps(loaded))) == wanted


def test_they_load_before_the_package_is_imported():
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb'))[0].node_types)"
    command = [sys.executable, "-c", code, cases.FOLDER / "others.pickle"]
    done = subprocess.run(command, cwd=cases.FOLDER.parents[2], capture_output=True, text=True)
    assert done.stdout == "('user', 'item')\n", done.stderr


def test_the_package_adds_no_finder_of_its_own():
    assert not [each for each in sys.meta_path if type(each).__module__.startswith("cugraph")]


@pytest.mark.parametrize("case", cases.CASES, ids=lambda case: case.__name__)
def test_new_pickles_name_only_the_package_itself(case):
    pytest.importorskip(cases.CASES[case])
    modules = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    made = case()
    assert seen(Noting(io.BytesIO(pickle.dumps(made))).load()) == seen(made)
    assert {name for name in modules if name.startswith("cugraph")} == {"cugraph_renumber"}
