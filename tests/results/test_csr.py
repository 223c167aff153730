import pickle

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from cugraph_renumber.results import csr as csr_module
from tests.samples import LAYOUTS, ORDERS, SCHEMA, random_sample, random_typed_sample

OPTIONS = [
    {"per_hop": per_hop, "doubly": doubly, "sort": sort}
    for per_hop in (False, True)
    for doubly in (False, True)
    for sort in (False, True)
]
SMALL = pd.DataFrame({"src": [2, 1, 1, 1], "dst": [4, 3, 2, 3], "hop": [1, 0, 0, 0]})


def entries(csr):
    """Return the (major, minor) of each entry of one part."""
    indptr, indices = csr.indptr.tolist(), csr.indices.tolist()
    majors = range(csr.shape[0]) if csr.majors is None else csr.majors.tolist()
    assert len(indptr) == len(majors) + 1 and indptr[0] == 0 and indptr[-1] == len(indices)
    assert csr.majors is None or (np.diff(indptr) > 0).all()
    return [(m, i) for r, m in enumerate(majors) for i in indices[indptr[r] : indptr[r + 1]]]


def expected(edges, major, hop, sort):
    """Return (major, minor, position) of the rows of one hop, or of all, in the order due."""
    minor = {"src": "dst", "dst": "src"}[major]
    rows = zip(edges[major], edges[minor], range(len(edges)), edges["hop"], strict=True)
    rows = [row[:3] for row in rows if hop in (None, row[3])]
    return sorted(rows, key=lambda row: row[:2] if sort else row[0])


def by_type(value):
    return value if isinstance(value, dict) else {None: value}


def check(result, major, options):
    hops = list(range(result.num_hops)) if options["per_hop"] else [None]
    together = by_type(result.csr(**options))
    assert list(together) == list(result.schema.edge_types if result.schema else [None])
    for b, batch in enumerate(result):
        for triple, csr in by_type(batch.csr(**options)).items():
            edges, counts = by_type(batch.edges)[triple], by_type(batch.nodes_per_hop)
            ends = (triple[::2] if major == "src" else triple[::-2]) if triple else (None, None)
            heights, widths = (counts[end].cumsum() for end in ends)
            assert len(csr) == len(hops) and len(together[triple]) == len(result) * len(hops)
            for k, (hop, part) in enumerate(zip(hops, csr, strict=True)):
                rows = expected(edges, major, hop, options["sort"])
                shape = (heights[-1], widths[-1]) if hop is None else (heights[k], widths[k + 1])
                same = together[triple][b * len(hops) + k]
                assert part.shape == same.shape == shape
                assert entries(part) == entries(same) == [row[:2] for row in rows]
                assert part.permutation.tolist() == [row[2] for row in rows]
                assert result.edges.iloc[same.permutation].equals(edges.iloc[part.permutation])


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("typed", [False, True])
def test_every_form_equals_a_plain_sort(options, typed):
    for seed, layout in enumerate(LAYOUTS):
        rng, major = np.random.default_rng(seed), ("src", "dst")[seed % 2]
        df, seeds = (random_typed_sample if typed else random_sample)(rng, layout=layout)
        order = ORDERS[seed % (2 if options["per_hop"] else 3)]
        schema = SCHEMA if typed else None
        result = df.renumber(
            seeds=seeds, schema=schema, major=major, order=order, num_hops=4, check=False
        )
        check(result, major, options)


def test_rows_are_counted_from_the_hops(engine):
    batch = cr.renumber_arrays([1, 1, 2], [2, 3, 4], [0, 0, 1], seeds=[1, 5], engine=engine)[0]
    inner, outer = batch.csr(per_hop=True)
    assert (inner.indptr.tolist(), inner.indices.tolist()) == ([0, 2, 2], [2, 3])
    assert (outer.indptr.tolist(), outer.indices.tolist()) == ([0, 0, 0, 1, 1], [4])
    assert (inner.shape, outer.shape) == ((2, 4), (4, 5))
    assert batch.csr(per_hop=True).offsets.tolist() == [0, 2, 6]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_no_rows_and_no_batches(options):
    csr = cr.renumber_arrays([], [], seeds=[3, 4])[0].csr(**options)
    assert csr.indptr.tolist() == ([0] if options["doubly"] else [0, 0, 0])
    assert csr.shape == (2, 2)
    nothing = cr.renumber_arrays([], [], [], []).csr(**options)
    assert (len(nothing), nothing.indptr.tolist(), nothing.shape) == (0, [0], (0, 0))


def test_per_hop_and_sort_order_the_edges_by_hop_major_and_minor():
    df, seeds = random_sample(np.random.default_rng(3), rows=200, layout="shuffled")
    result = df.renumber(seeds=seeds, check=False)
    ordered = result.edges.iloc[result.csr(per_hop=True, sort=True).permutation]
    assert ordered.equals(result.edges.sort_values(["batch_id", "hop", "src", "dst"]))


def test_sorting_needs_no_key_that_overflows():
    row, column = np.array([2**40, 3, 2**40, 3]), np.array([5, 2**30, 1, 7], np.int32)
    assert csr_module._stable_order(row, column, 2**41, 2**31).tolist() == [3, 1, 2, 0]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_scipy_matrices_have_the_parts_on_their_diagonal(options):
    sparse = pytest.importorskip("scipy.sparse")
    df, seeds = random_sample(np.random.default_rng(5), rows=90, layout="shuffled")
    result, parts = df.renumber(seeds=seeds, check=False), []
    for batch in result:
        edges = batch.edges
        for hop, part in enumerate(batch.csr(**options)):
            rows = edges[edges["hop"] == hop] if options["per_hop"] else edges
            parts.append(np.zeros(part.shape))
            np.add.at(parts[-1], (rows["src"], rows["dst"]), rows["weight"])
            np.testing.assert_allclose(part.to_scipy(edges["weight"]).toarray(), parts[-1])
    whole = result.csr(**options).to_scipy(df["weight"]).toarray()
    np.testing.assert_allclose(whole, sparse.block_diag([*map(sparse.coo_array, parts)]).toarray())


def test_scipy_may_sort_its_matrix_without_harm():
    pytest.importorskip("scipy")
    csr = SMALL.renumber()[0].csr()
    matrix = csr.to_scipy()
    matrix.sum_duplicates()
    assert matrix.toarray()[0].tolist() == [0, 2, 1, 0]
    assert (csr.indptr.tolist(), csr.indices.tolist()) == ([0, 3, 3, 4, 4], [1, 2, 1, 3])


@pytest.mark.filterwarnings("ignore:Sparse CSR tensor support")
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_torch_matrices_multiply_and_carry_gradients(options):
    torch = pytest.importorskip("torch")
    columns = [torch.tensor(SMALL[name].tolist()) for name in SMALL]
    csr = cr.renumber_arrays(*columns)[0].csr(**options)[0]
    assert torch.is_tensor(csr.indptr) and torch.is_tensor(csr.permutation)
    weight = torch.tensor([1.0, 2.0, 4.0, 8.0], requires_grad=True)
    x = torch.tensor([[0.0], [1.0], [10.0], [100.0]])[: csr.shape[1]]
    assert csr.to_torch().col_indices()[:3].tolist() == [1, 1, 2]
    assert (csr.to_torch() @ x)[0].item() == 12
    assert (csr.to_torch(weight.detach().numpy()) @ x)[0].item() == 25
    matrix = csr.to_torch(weight)
    assert matrix.requires_grad and (matrix @ x)[0].item() == 25


def test_it_pickles_and_prints():
    csr = pickle.loads(pickle.dumps(SMALL.renumber().csr(per_hop=True, doubly=True)))
    assert repr(csr) == "CSR(shape=(4, 7), edges=4, parts=2, doubly=True)"
    assert entries(csr[-1]) == [(2, 3)]
    with pytest.raises(IndexError):
        csr[2]


def test_mistakes_are_named():
    pytest.importorskip("scipy")
    result = SMALL.renumber(order="sources_first")
    with pytest.raises(cr.RenumberError, match=r"sources_first.*order='stable'"):
        result.csr(per_hop=True)
    for owner in (result, result[0]):
        with pytest.raises(cr.RenumberError, match="Unknown option 'sorted'"):
            owner.csr(sorted=True)
    with pytest.raises(cr.RenumberError, match="whole column of the 4 edges"):
        result.csr().to_scipy(np.ones(5))
    with pytest.raises(cr.RenumberError, match="values must hold numbers"):
        result.csr().to_scipy(list("abcd"))


def test_a_stray_hop_is_refused_where_it_would_take_gigabytes():
    rows = np.arange(4000)
    batch = cr.renumber_arrays(rows, rows + 1, hop=(rows == 0) * 65535)[0]
    for call in (lambda: batch.csr(per_hop=True), lambda: batch.to_dgl(layers="per_hop")):
        with pytest.raises(cr.RenumberError, match=r"65,536 hops.*stray value"):
            call()
    assert len(batch.csr(per_hop=True, doubly=True).indices) == 4000
