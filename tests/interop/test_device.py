"""Device arrays in and out: on the strict CuPy stand-in, and on a GPU if there is one."""

import copy
import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import cugraph_renumber as cr
from tests.samples import SCHEMA, random_sample, random_typed_sample

ARRAYS = ("src", "dst", "src_vertices", "dst_vertices", "edge_columns")
RANGED = cr.Schema(SCHEMA.node_types, SCHEMA.edge_types, type_offsets=[0, 25, 50, 75])


@pytest.fixture
def xp(cp):
    return cp


@pytest.fixture(params=["untyped", "shuffled", "links", "typed", "global IDs"])
def both(request, xp):
    """One sample's results: from device arrays, and from host arrays."""
    rng, kind = np.random.default_rng(2), request.param
    schema = {"typed": SCHEMA, "global IDs": RANGED}.get(kind)
    layout = "grouped" if kind == "untyped" else "shuffled"
    df, seeds = (random_typed_sample if schema else random_sample)(rng, layout=layout)
    df["edge_id"], options = np.arange(len(df)), {"check": False}
    if kind == "global IDs":
        df["src"] += 25 * (df["edge_type"] == 1)
        df["dst"] += 25 * (df["edge_type"] == 0)
        seeds = None
    if kind == "links":
        seeds = {"src": [1, 2], "dst": [3, 1], "label": [0.0, 1.0]}
        df = df.drop(columns="batch_id").assign(seed=rng.integers(0, 4, len(df)))
        options["disjoint"] = "seed"
    host = {name: column.to_numpy() for name, column in df.items()}
    device = {name: xp.asarray(array) for name, array in host.items()}
    return [cr.renumber(frame, seeds=seeds, schema=schema, **options) for frame in (device, host)]


def leaves(value):
    if isinstance(value, cr.Block):
        value = [getattr(value, name) for name in ARRAYS]
    elif type(value).__name__ == "CSR":
        value = [value.indptr, value.indices, value.permutation, value.majors]
    elif isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [leaf for item in value for leaf in leaves(item)]
    return [] if value is None else [value]


def assert_same(found, wanted, kind):
    for ours, theirs in zip(leaves(found), leaves(wanted), strict=True):
        assert isinstance(ours, kind)
        assert ours.dtype == theirs.dtype and ours.tolist() == theirs.tolist()


@pytest.mark.parametrize("on", [False, True])
@pytest.mark.parametrize("doubly", [False, True])
def test_csr(both, xp, on, doubly):
    options = {"per_hop": on, "sort": on, "doubly": doubly}
    assert_same(*(result.csr(**options) for result in both), xp.ndarray)
    assert_same(*(result[-1].csr(**options) for result in both), xp.ndarray)


def test_blocks_and_their_moves(both, xp):
    device, host = (result[0].blocks(layers="per_hop")[0] for result in both)
    for same in (
        device,
        device.clone(),
        copy.deepcopy(device),
        pickle.loads(pickle.dumps(device)),
        pickle.loads(pickle.dumps(both[0][0])).blocks(layers="per_hop")[0],
        host.to("cuda"),
        host.to("cuda:0"),
    ):
        assert repr(same) == repr(host)
        assert_same(same, host, xp.ndarray)
    assert_same(device.to("cpu"), host, np.ndarray)


def test_pyg(both, xp, pyg, torch):
    x = np.arange(150.0).reshape(75, 2)
    for table in (x, xp.asarray(x), torch.tensor(x)):
        given = [{"user": t, "item": t} if both[0].schema else t for t in (table, x)]
        found, wanted = (r[0].to_pyg(t).cpu().to_dict() for r, t in zip(both, given, strict=True))
        for ours, theirs in zip(leaves(found), leaves(wanted), strict=True):
            assert ours.equal(theirs) if torch.is_tensor(theirs) else ours == theirs


def test_dgl(both, dgl):
    found, wanted = (result[0].to_dgl(layers="cumulative")[0].cpu() for result in both)
    assert repr(found) == repr(wanted)
    for triple in wanted.canonical_etypes:
        assert all(
            a.equal(b)
            for a, b in zip(found.edges(etype=triple), wanted.edges(etype=triple), strict=True)
        )
        assert found.edges[triple].data[dgl.EID].equal(wanted.edges[triple].data[dgl.EID])


def sized(xp, batches, rows):
    row = np.arange(batches * rows)
    columns = row % 3, row % 50 + 3, row % rows * 2 // rows, row // rows
    return cr.renumber_arrays(
        *map(xp.asarray, columns), seeds=dict.fromkeys(range(batches), (0, 1, 2)), check=False
    )


@pytest.mark.filterwarnings("ignore:Sparse CSR tensor support")
def test_no_edge_data_crosses_to_the_host(strict, pyg):
    batch, x = sized(strict, 1, 600)[0], strict.asarray(np.ones((60, 2)))
    strict.log.reset()
    batch.blocks(layers="cumulative"), batch.to_pyg(x), batch.csr(doubly=True).to_torch()
    assert 0 < strict.log.downloaded < 100


def test_launches_do_not_grow_with_the_batches_and_blocks_need_none(strict):
    costs = []
    for batches in (2, 40):
        result = sized(strict, batches, 6)
        result[0].blocks(layers="per_hop")
        strict.log.reset()
        assert all(batch.blocks(layers="per_hop") for batch in result)
        assert (strict.log.launches, strict.log.syncs) == (0, 0)
        result.csr(per_hop=True, doubly=True, sort=True)
        costs.append((strict.log.launches, strict.log.syncs))
    assert costs[0] == costs[1]


@pytest.mark.parametrize("doubly", [False, True])
def test_sparse_matrices(xp, doubly, monkeypatch):
    sparse = pytest.importorskip("scipy.sparse")
    if xp.__name__ != "cupy":

        def csr_matrix(arrays, shape):
            assert arrays[0].dtype.kind == "f", "CuPy's matrices hold no integers"
            matrix = sparse.csr_array(tuple(array.get() for array in arrays), shape=shape)
            return SimpleNamespace(get=lambda: matrix)

        monkeypatch.setitem(
            sys.modules, "cupyx.scipy.sparse", SimpleNamespace(csr_matrix=csr_matrix)
        )
    for side in (xp, np):
        result = cr.renumber_arrays(side.asarray([5, 7, 5]), side.asarray([8, 8, 7]))
        csr, values = result.csr(doubly=doubly), side.asarray([1, 2, 3])
        for matrix in (csr.to_scipy(values), csr.to_cupy(values).get()):
            assert matrix.toarray().tolist() == [[0, 3, 1], [0, 0, 2], [0, 0, 0]]
