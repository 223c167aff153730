import copy
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from tests.samples import LAYOUTS, SCHEMA, random_sample, random_typed_sample

EDGES = pd.DataFrame(
    {"src": [1, 1, 2], "dst": [2, 3, 4], "hop": [0, 0, 1], "weight": [0.5, 1.5, 2.5]}
)
ARRAYS = ("src", "dst", "src_vertices", "dst_vertices", "edge_columns")


def leaves(value):
    if isinstance(value, cr.Block):
        value = {name: getattr(value, name) for name in ARRAYS}
    if isinstance(value, dict):
        return [leaf for item in value.values() for leaf in leaves(item)]
    return [value]


def of(value, key):
    return value if key is None else value[key]


@pytest.fixture(params=["untyped", "typed", "strings", "tensors"])
def block(request):
    if request.param == "typed":
        df, seeds = random_typed_sample(np.random.default_rng(0))
        return df.renumber(seeds=seeds, schema=SCHEMA, check=False)[0].blocks(layers="cumulative")[
            0
        ]
    edges = EDGES.astype({"src": str, "dst": str}) if request.param == "strings" else EDGES
    if request.param == "tensors":
        torch = pytest.importorskip("torch")
        edges = {name: torch.tensor(column.tolist()) for name, column in EDGES.items()}
    return cr.renumber(edges)[0].blocks(layers="cumulative")[0]


@pytest.mark.parametrize("layers", ["cumulative", "per_hop"])
@pytest.mark.parametrize("major", ["src", "dst"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("typed", [False, True])
def test_blocks_hold_the_original_messages(layers, major, layout, typed):
    rng, minor = np.random.default_rng(len(layout)), {"src": "dst", "dst": "src"}[major]
    df, seeds = (random_typed_sample if typed else random_sample)(rng, rows=60, layout=layout)
    order = "sorted" if layout == "by_hop" else "stable"
    result = df.renumber(
        seeds=seeds, major=major, order=order, schema=SCHEMA if typed else None, check=False
    )
    for batch in result:
        blocks = batch.blocks(layers=layers)
        assert [block.hop for block in blocks] == [2, 1, 0]
        own = df[df["batch_id"] == batch.batch_id].sort_values("hop", kind="stable")
        table = result.renumber_map[result.renumber_map["batch_id"] == batch.batch_id]
        for block in blocks:
            for name in SCHEMA.node_types if typed else [None]:
                part = table[table["vertex_type"] == name] if typed else table
                sources = part["vertex"][part["hop"] <= block.hop + 1].tolist()
                destinations = part["vertex"][part["hop"] <= block.hop].tolist()
                assert of(block.src_vertices, name).tolist() == sources
                assert of(block.dst_vertices, name).tolist() == destinations
                assert of(block.num_src, name) == len(sources)
                assert of(block.num_dst, name) == len(destinations)
            least = 0 if layers == "cumulative" else block.hop
            layer = own[own["hop"].between(least, block.hop)]
            for kind, triple in enumerate(SCHEMA.edge_types if typed else [None]):
                rows = layer[layer["edge_type"] == kind] if typed else layer
                key = triple[::-1] if typed and major == "src" else triple
                start, _, end = key or (None, None, None)
                src, dst = of(block.src, key), of(block.dst, key)
                assert of(block.num_edges, key) == len(rows)
                assert of(block.src_vertices, start)[src].tolist() == rows[minor].tolist()
                assert of(block.dst_vertices, end)[dst].tolist() == rows[major].tolist()
                assert list(of(block.edge_columns, key)) == ["weight"]
                assert of(block.edge_columns, key)["weight"].tolist() == rows["weight"].tolist()


def test_isolated_seeds_dead_ends_and_empty_hops_are_counted(engine):
    batch = EDGES.renumber(seeds=[1, 5], num_hops=3, engine=engine, check=False)[0]
    sizes = [(b.num_src, b.num_dst, b.num_edges) for b in batch.blocks(layers="per_hop")]
    assert sizes == [(5, 5, 0), (5, 4, 1), (4, 2, 2)]
    assert [b.num_edges for b in batch.blocks(layers="cumulative")] == [3, 3, 2]


def test_blocks_are_views():
    result = EDGES.renumber()
    block = result[0].blocks(layers="cumulative")[0]
    assert np.shares_memory(block.src, result.dst)
    assert np.shares_memory(block.src_vertices, result.vertices)


@pytest.mark.parametrize("call", ["blocks", "to_dgl"])
@pytest.mark.parametrize(
    "given", [{"layers": None}, {"layers": "all"}, {"layers": 2}, {"layers": [5, 5]}]
)
def test_layers_must_be_chosen(call, given):
    with pytest.raises(cr.RenumberError, match=r"layers.*'cumulative'.*PyG.*'per_hop'.*DGL"):
        getattr(EDGES.renumber()[0], call)(**given)


@pytest.mark.parametrize(
    ("duplicate", "shares"),
    [
        (cr.Block.clone, False),
        (cr.clone_block, False),
        (copy.deepcopy, False),
        (lambda block: pickle.loads(pickle.dumps(block)), False),
        (copy.copy, True),
        (lambda block: block.to("cpu"), True),
    ],
)
def test_copies_print_and_work(block, duplicate, shares):
    twin = duplicate(block)
    assert repr(twin) == repr(block) and repr(twin).startswith("Block(hop=")
    assert twin.num_src != twin.num_dst and twin.edge_columns is not block.edge_columns
    for new, old in zip(leaves(twin), leaves(block), strict=True):
        assert type(new) is type(old) and new.tolist() == old.tolist()
        assert np.shares_memory(np.asarray(new), np.asarray(old)) == (shares and len(old) > 0)


def test_a_clones_sides_are_apart():
    clone = EDGES.renumber()[0].blocks(layers="cumulative")[0].clone()
    clone.dst_vertices[:] = 0
    assert clone.src_vertices.tolist() == [1, 2, 3, 4]


def test_a_torch_device_gives_tensors(block):
    torch = pytest.importorskip("torch")
    moved, absent = block.to(torch.device("cpu")), block.to(torch.device("meta"))
    assert repr(absent) == repr(block)
    for new, away, old in zip(leaves(moved), leaves(absent), leaves(block), strict=True):
        assert new.tolist() == old.tolist()
        assert old.dtype == object or (torch.is_tensor(new) and away.is_meta)


def test_an_unknown_device_is_named():
    with pytest.raises(cr.RenumberError, match="'gpu' is no device"):
        EDGES.renumber()[0].blocks(layers="cumulative")[0].to("gpu")


def test_edge_columns_of_any_dtype():
    df = EDGES.assign(
        nullable=pd.array([1, 2, 2**62 + 1], "Int64"),
        holes=pd.array([1, None, 3], "Int32"),
        arrow=pd.array([1, 2, 3], pd.ArrowDtype(pa.float32())),
        flag=pd.array([True, False, True], "boolean"),
        kind=pd.Categorical([7, 8, 7]),
        name=pd.Categorical(list("aba")),
        text=list("xyz"),
        boxed=np.array([1, 2, 3], object),
        vector=[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]],
        ragged=[[1], [2, 3], []],
        when=pd.to_datetime(["2020-01-01"] * 3),
    )
    for frame in (df, df.iloc[[2, 0, 1]], pa.Table.from_pandas(df)):
        columns = cr.renumber(frame)[0].blocks(layers="cumulative")[0].edge_columns
        kinds = "".join(column.dtype.kind for column in columns.values())
        assert kinds == "fiffbiOOifOM"
        np.testing.assert_array_equal(columns.pop("holes"), [1, np.nan, 3])
        assert [list(row) for row in columns.pop("ragged")] == [[1], [2, 3], []]
        assert (columns.pop("when") == np.datetime64("2020-01-01")).all()
        assert {k: v.tolist() for k, v in columns.items()} == df[list(columns)].to_dict("list")


def test_polars_columns():
    polars = pytest.importorskip("polars")
    df = polars.DataFrame({**EDGES.to_dict("list"), "v": [[1, 2]] * 3, "text": list("xyz")})
    columns = cr.renumber(df, check=False)[0].blocks(layers="per_hop")[0].edge_columns
    assert {k: v.tolist() for k, v in columns.items()} == {
        "weight": [2.5],
        "v": [[1, 2]],
        "text": ["z"],
    }
