import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr

EDGES = pd.DataFrame({"src": [1, 1, 2], "dst": [2, 3, 4], "hop": [0, 0, 1]})
LIKES = ("user", "likes", "item")
SCHEMA = cr.Schema(["user", "item", "shop"], [LIKES, "shop:sells:item"])
X = np.arange(20.0).reshape(10, 2)

pytestmark = pytest.mark.usefixtures("pyg")


def test_messages_flow_to_the_seeds_whichever_column_is_major(torch, engine):
    for columns, major in ((["src", "dst"], "src"), (["dst", "src"], "dst")):
        df = pd.DataFrame([(10, 20), (10, 30)], columns=columns)
        data = df.renumber(major=major, engine=engine)[0].to_pyg()
        assert data.n_id.tolist() == [10, 20, 30]
        assert data.edge_index.tolist() == [[1, 2], [0, 0]]
        assert data.edge_index.dtype == data.n_id.dtype == torch.int64
        assert "e_id" not in data


def test_a_batch_without_rows(torch):
    data = EDGES[:0].assign(edge_id=0).renumber(seeds=[3, 4], num_hops=2)[0].to_pyg(X)
    assert (data.num_nodes, data.batch_size, data.x.shape) == (2, 2, (2, 2))
    assert (data.edge_index.shape, data.edge_index.dtype) == ((2, 0), torch.int64)
    assert (data.num_sampled_nodes, data.num_sampled_edges) == ([2, 0, 0], [0, 0])
    assert data.e_id.tolist() == []


@pytest.mark.parametrize("order", ["stable", "sorted"])
def test_seed_index_gives_an_output_for_each_seed_given(order):
    data = cr.renumber_arrays([8, 3], [4, 4], seeds=[8, 8, 3], order=order)[0].to_pyg()
    assert data.batch_size == 2 and data.n_id[data.seed_index].tolist() == [8, 8, 3]


@pytest.mark.parametrize("dtype", ["int8", "uint8", "uint16", "int32", "uint32", "uint64"])
def test_ids_of_any_width_become_int64(torch, dtype):
    df = EDGES.assign(edge_id=[7, 8, 9]).astype(dtype)
    for table in (X, torch.tensor(X)):
        data = df.renumber()[0].to_pyg(table)
        assert data.n_id.dtype == data.e_id.dtype == torch.int64
        assert data.x.tolist() == X[1:5].tolist() and data.e_id.tolist() == [7, 8, 9]


def test_edge_columns_follow_their_rows():
    df = EDGES.assign(eid=[7.0, 8.0, 9.0], edge_attr=[[1, 2], [3, 4], [5, 6]], note=list("abc"))
    data = df.iloc[[2, 0, 1]].renumber()[0].to_pyg()
    assert data.e_id.tolist() == [7, 8, 9] and not data.e_id.is_floating_point()
    assert data.edge_attr.tolist() == [[1, 2], [3, 4], [5, 6]] and list(data.note) == list("abc")
    assert data.clone().to("meta").edge_attr.is_meta


@pytest.mark.parametrize("nulls", [np.nan, None, pd.array([None] * 3, "Int64")])
def test_all_null_properties_do_no_harm(nulls):
    df = EDGES.assign(edge_id=nulls, weight=nulls, edge_type=nulls)
    for frame in (df, pa.Table.from_pandas(df)):
        data = cr.renumber(frame)[0].to_pyg()
        assert "e_id" not in data and data.num_edges == 3


@pytest.mark.parametrize("hold", [pd.DataFrame, pa.Table.from_pandas])
def test_a_null_does_not_round_the_large_integers_of_its_column(hold):
    large = pd.array([2**60 + 1, 2**60 + 2, None])
    df = pd.DataFrame({"src": 1, "dst": 2, "batch_id": [0, 0, 1], "edge_id": large, "time": large})
    data = cr.renumber(hold(df))[0].to_pyg()
    assert data.e_id.tolist() == data.time.tolist() == [2**60 + 1, 2**60 + 2]


def test_writing_to_an_export_changes_nothing_else():
    df = EDGES.assign(edge_id=[7, 8, 9], weight=1.0)
    batch, x = df.renumber(seeds=[1])[0], X.copy()
    before = {key: str(value) for key, value in batch.to_pyg(x)}
    for _, value in batch.to_pyg(x):
        if hasattr(value, "fill_"):
            value.fill_(-1)
    assert {key: str(value) for key, value in batch.to_pyg(x)} == before


def test_features_from_a_file_or_with_gradients(torch, tmp_path):
    np.save(tmp_path / "x.npy", X)
    batch = EDGES.renumber()[0]
    assert batch.to_pyg(np.load(tmp_path / "x.npy", mmap_mode="r")).x.tolist() == X[1:5].tolist()
    embedding = torch.ones(6, 1, requires_grad=True)
    batch.to_pyg(embedding).x.sum().backward()
    assert embedding.grad.ravel().tolist() == [0, 1, 1, 1, 1, 0]


def test_string_ids_are_kept():
    data = EDGES.astype({"src": str, "dst": str}).renumber()[0].to_pyg()
    assert list(data.n_id) == ["1", "2", "3", "4"] and data.num_nodes == 4


@pytest.mark.parametrize(
    ("df", "x", "message"),
    [
        (EDGES, X[:4], "x has 4 rows, but the batch needs row 4"),
        (EDGES.assign(dst=[2, -1, 4]), X, "needs row -1"),
        (EDGES.astype({"src": str, "dst": str}), X, "strings, which cannot index x"),
        (EDGES, pd.DataFrame(X), "x has no key"),
        (EDGES, {"user": X}, "no schema"),
        (EDGES.assign(x=1.0), X, "Column 'x' of the edges.*Rename"),
        (EDGES.assign(edge_index=1), None, "Column 'edge_index' of the edges.*Rename"),
        (EDGES.assign(num_edges=1), None, "Column 'num_edges' of the edges.*Rename"),
        (EDGES.assign(w=1)[["src", "dst", "w", "w"]], None, "Two edge columns are called 'w'"),
        (EDGES.assign(edge_id=[1, None, 3]), None, "'edge_id' of this batch has a null at row 1"),
        (EDGES.astype("uint64") * np.array([2**61, 2**61, 1], "uint64"), None, "fit torch's int64"),
    ],
)
def test_mistakes_are_named(df, x, message):
    with pytest.raises(cr.RenumberError, match=message):
        df.renumber()[0].to_pyg(x)


def test_types_without_rows_are_present_and_triples_turn_with_their_edges(engine):
    df = pd.DataFrame({"src": [1, 1], "dst": [7, 8], "edge_type": 0, "weight": 0.5})
    x = dict.fromkeys(SCHEMA.node_types, X)
    data = df.renumber(schema=SCHEMA, engine=engine)[0].to_pyg(x, y={"user": np.arange(2)})
    assert data.edge_types == [("item", "likes", "user"), ("item", "sells", "shop")]
    assert data["likes"].edge_index.tolist() == [[0, 1], [0, 0]]
    assert data["sells"].edge_index.shape == (2, 0) and data["sells"].num_sampled_edges == [0]
    assert data["sells"].weight.shape == (0,) and data["shop"].x.shape == (0, 2)
    assert data.num_nodes_dict == {"user": 1, "item": 2, "shop": 0}
    assert list(data.y_dict) == ["user"]


def test_global_ids_gather_by_their_per_type_id():
    ranges = {"user": [(0, 2), (5, 7)], "item": [(2, 5), (7, 9)], "shop": [(9, 10)]}
    schema = cr.Schema(SCHEMA.node_types, SCHEMA.edge_types, node_ranges=ranges)
    batch = cr.renumber_arrays([6, 6], [3, 8], edge_type=[0, 0], schema=schema)[0]
    data = batch.to_pyg({"user": X[:4], "item": -X[:5], "shop": X[:1]}, y=np.arange(10))
    assert (data["user"].n_id.tolist(), data["item"].n_id.tolist()) == ([3], [1, 4])
    assert data["item"].x.tolist() == (-X[[1, 4]]).tolist()
    assert data["item"].y.tolist() == [3, 8] and data["shop"].x.shape == (0, 2)


def test_typed_features_need_their_types():
    batch = cr.renumber_arrays([1], [2], edge_type=[0], schema=SCHEMA)[0]
    with pytest.raises(cr.RenumberError, match="x must be a dict keyed by vertex type"):
        batch.to_pyg(X)
    with pytest.raises(cr.RenumberError, match="Unknown vertex type 'users'"):
        batch.to_pyg({"users": X})


@pytest.mark.parametrize("major", ["src", "dst"])
def test_pairs_come_out_as_they_were_given(major):
    pairs = pd.DataFrame(
        {"src": [3, 4, 1, 3], "dst": [5, 5, 9, 9], "edge_type": [0, 0, 1, 0], "label": [1, 0, 2, 3]}
    )
    row = {"src": [3], "dst": [11]} if major == "src" else {"src": [8], "dst": [5]}
    batch = cr.renumber({**row, "edge_type": [0]}, seeds=pairs, schema=SCHEMA, major=major)[0]
    data = batch.to_pyg()
    assert data[LIKES].edge_label_index.tolist() == [[0, 1, 0], [0, 0, 1]]
    assert data[LIKES].edge_label.tolist() == [1, 0, 3]
    assert data["shop", "sells", "item"].edge_label.tolist() == [2]
    assert list(data.edge_index_dict) == data.edge_types
    plain = cr.renumber(row, seeds=pairs.drop(columns="edge_type"), major=major)[0].to_pyg()
    assert plain.n_id[plain.edge_label_index].tolist() == [[3, 4, 1, 3], [5, 5, 9, 9]]


@pytest.mark.filterwarnings("ignore:.*use of fork", "ignore:This DataLoader will create")
def test_workers_can_export(torch):
    result = EDGES.assign(hop=0, batch_id=[0, 1, 2]).renumber()
    loader = torch.utils.data.DataLoader(
        result,
        batch_size=None,
        collate_fn=lambda batch: batch.to_pyg(X),
        num_workers=1,
        multiprocessing_context="fork",
    )
    assert [data.x[:, 0].tolist() for data in loader] == [[2, 4], [2, 6], [4, 8]]


def test_batch_size_counts_the_seeds_and_nothing_else():
    rows = EDGES.drop(columns="hop")
    assert rows.renumber()[0].to_pyg().batch_size == 2
    assert rows.renumber(seeds=[1, 1])[0].to_pyg().batch_size == 1
    assert rows.renumber(seeds=cr.LinkSeeds([[1, 9], [9, 1]]))[0].to_pyg().batch_size == 2
    result = rows.assign(batch_id=[0, 0, 1]).renumber(seeds={0: [1]}, check=False)
    for batch in (result[1], pickle.loads(pickle.dumps(result[1]))):
        assert (batch.to_pyg().batch_size, batch.to_pyg().seed_index.tolist()) == (0, [])
    with pytest.raises(cr.RenumberError, match="sorted in among its seeds"):
        rows.renumber(seeds=[2], order="sorted")[0].to_pyg()
    assert rows.renumber(seeds=[2], order="sorted", check=False)[0].to_pyg().batch_size == 1


def test_columns_of_the_seeds_reach_their_type():
    rows = {"src": [3], "dst": [7], "edge_type": [0]}
    seeds = {"vertex": [7, 3, 3], "vertex_type": ["item", "user", "user"], "seed_time": [1, 2, 3]}
    data = cr.renumber(rows, seeds=pd.DataFrame(seeds), schema=SCHEMA)[0].to_pyg()
    assert [data[name].seed_time.tolist() for name in SCHEMA.node_types] == [[2, 3], [1], []]
    pairs = {"src": [3, 1, 3], "dst": [7, 7, 8], "edge_type": [0, 1, 0], "time": [4, 5, 6]}
    data = cr.renumber(rows, seeds=pd.DataFrame(pairs), schema=SCHEMA)[0].to_pyg()
    assert data[LIKES].time.tolist() == [4, 6]


def test_a_column_of_the_seeds_whose_name_is_taken_is_refused():
    batch = EDGES.renumber(seeds=pd.DataFrame({"vertex": [1], "y": [5]}))[0]
    assert batch.to_pyg().y.tolist() == [5]
    with pytest.raises(cr.RenumberError, match="Column 'y' of the seeds has a name"):
        batch.to_pyg(y=np.arange(5))
    for name in ("num_sampled_nodes", "edge_index", "num_edges"):
        seeds = pd.DataFrame({"vertex": [1], name: [5]})
        with pytest.raises(cr.RenumberError, match=f"Column '{name}' of the seeds has a name"):
            EDGES.renumber(seeds=seeds)[0].to_pyg()


def test_the_time_of_a_pair_has_pygs_name_too():
    pairs = pd.DataFrame({"src": [1, 1], "dst": [9, 8], "seed_time": [5, 7]})
    data = EDGES.renumber(seeds=cr.LinkSeeds(pairs))[0].to_pyg()
    assert data.edge_label_time.tolist() == data.seed_time.tolist() == [5, 7]
    data = EDGES.assign(time=0).renumber(seeds=cr.LinkSeeds(pairs.assign(time=[6, 8])))[0].to_pyg()
    assert (data.edge_label_time.tolist(), data.seed_time.tolist()) == ([6, 8], [5, 7])


def test_pairs_that_are_cut_from_the_edges_keep_their_columns():
    edges = pd.DataFrame({"src": [1, 1], "dst": [2, 3], "weight": [0.5, 1.5]})
    data = edges.renumber(seeds=cr.LinkSeeds(edges[:1]))[0].to_pyg()
    assert (data.edge_label_weight.tolist(), data.weight.tolist()) == ([0.5], [1.5])


def test_an_empty_batch_has_the_attributes_of_the_others():
    rows = EDGES.astype({"src": str, "dst": str}).assign(batch_id=0, edge_id=np.nan)
    full, empty = (batch.to_pyg() for batch in rows.renumber(seeds={0: ["1"], 1: []}))
    assert sorted(full.keys()) == sorted(empty.keys()) and empty.n_id.dtype == object


def test_targets_are_left_out_of_the_messages():
    batch = EDGES.assign(edge_id=[7, 8, 9]).renumber(seeds=cr.LinkSeeds([[3], [1]]))[0]
    data = batch.to_pyg()
    assert (data.e_id.tolist(), data.num_sampled_edges) == ([7, 9], [1, 1])
    assert data.n_id[data.edge_index].tolist() == [[2, 4], [1, 2]]
    assert data.n_id[data.edge_label_index].tolist() == [[3], [1]]


def test_an_imported_map_must_fit_its_seeds_too():
    output = {"majors": [0, 1], "minors": [2, 2], "label_hop_offsets": [0, 2]}
    output |= {"renumber_map": [3, 5, 9], "renumber_map_offsets": [0, 3]}
    with pytest.raises(cr.RenumberError, match=r"starts from 3 in 'majors'.*drop a batch"):
        cr.from_cugraph(output, seeds=[5])
    assert cr.from_cugraph(output, seeds=[5], check=False)[0].to_pyg().batch_size == 1
    assert cr.from_cugraph(output, seeds=[5, 3, 5])[0].to_pyg().batch_size == 2
    with pytest.raises(cr.RenumberError, match="No engine runs"):
        cr.from_cugraph(output, engine="cuda")


def test_the_pairs_times_may_be_named_in_any_letter_case():
    rows = pd.DataFrame({"SRC": 2, "DST": 1, "TIME": [1, 5]})
    pairs = pd.DataFrame({"SRC": [2], "DST": [1], "SEED_TIME": [5]})
    data = rows.renumber(seeds=cr.LinkSeeds(pairs), major="dst")[0].to_pyg()
    assert (data["TIME"].tolist(), data.edge_label_time.tolist()) == ([1], [5])
