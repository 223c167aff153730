"""Warnings for samples that are not described as they are."""

import pickle

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests.inputs.holders import refused

pytestmark = pytest.mark.filterwarnings("error")

TREE = pd.DataFrame({"src": [1, 1, 2, 2, 3], "dst": [2, 3, 4, 5, 6], "hop": [0, 0, 1, 1, 1]})
SWAPPED = TREE.rename(columns={"src": "dst", "dst": "src"})


def warning_of(df, **options):
    with pytest.warns(cr.RenumberWarning) as said:
        df.renumber(**options)
    (only,) = said
    assert only.filename == __file__
    return only.message


@pytest.mark.parametrize("seeds", [[1], None])
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    ("rows", "advice"),
    [
        (TREE.assign(hop=TREE["hop"] + 1), {"hops": [1, 2]}),
        (TREE.assign(hop=1 - TREE["hop"]), {"hops": [1, 0]}),
        (SWAPPED, {"major": "dst"}),
        (SWAPPED.assign(hop=TREE["hop"] + 1), {"major": "dst", "hops": [1, 2]}),
    ],
)
def test_the_advice_gives_the_right_batch(rows, advice, seeds, shuffled, engine):
    rows = rows.iloc[[2, 0, 3, 1, 4]] if shuffled else rows
    said = warning_of(rows, seeds=seeds, engine=engine)
    assert {option.name: option.value for option in said.options} == advice
    assert rows.renumber(seeds=seeds, **advice)[0].nodes_per_hop.tolist() == [1, 2, 3]


def test_seeds_show_a_sample_that_is_backwards_and_the_wrong_way_round():
    said = warning_of(SWAPPED.assign(hop=1 - TREE["hop"]), seeds=[1])
    assert str(said).endswith("Pass major='dst' and hops=[1, 0].")


def test_without_seeds_the_direction_is_called_a_guess():
    assert str(warning_of(SWAPPED)).endswith("so pass the seeds too.")


def test_seeds_of_other_batches():
    rows = pd.concat([TREE.assign(batch_id=0), TREE.add([10, 10, 0]).assign(batch_id=1)])
    rows.renumber(seeds={0: [1], 1: [11, 99], 2: [5]})
    assert "batch 1 starts from vertices" in str(warning_of(rows, seeds={0: [1], 2: [11]}))


def test_rows_without_hops_may_reach_beyond_the_seeds():
    both_ways = pd.concat([TREE, SWAPPED]).drop(columns="hop").assign(colour=np.arange(10) % 2)
    both_ways.renumber(seeds=[1, 2, 3, 4, 5])
    both_ways.renumber(seeds=[1])


def test_rows_without_hops_that_never_start_at_a_seed():
    chain = pd.DataFrame({"src": range(100), "dst": range(1, 101)})
    chain.renumber(seeds=[500, 99])
    assert "batch 0 has none of its seeds in 'src'" in str(warning_of(chain, seeds=[500]))


@pytest.mark.parametrize(("name", "seeds"), [("Layer_ID", None), ("depth", [1]), ("d", [1])])
def test_an_unnamed_hop_column(name, seeds):
    rows = TREE.rename(columns={"hop": name})
    assert f"Pass columns={{'hop': {name!r}}}" in str(warning_of(rows, seeds=seeds))
    rows.renumber(seeds=seeds, columns={"hop": None})
    rows[:2].assign(**{name: [0, 1]}).renumber(seeds=[1])


def test_an_unnamed_batch_column():
    rows = pd.concat([TREE.assign(minibatch="a"), TREE.assign(minibatch="b")])
    assert "Pass columns={'batch_id': 'minibatch'}" in str(warning_of(rows))
    rows.renumber(columns={"batch_id": None})
    TREE.assign(minibatch=3, batch_size=range(5)).renumber()


def test_batch_ids_that_start_again_each_epoch():
    rows = pd.concat([TREE.assign(epoch=epoch, batch_id=0) for epoch in range(2)])
    assert "Pass columns={'batch_id': ['epoch', 'batch_id']}" in str(warning_of(rows))
    rows.renumber(columns={"batch_id": "batch_id"})
    rows.assign(batch_id=rows["epoch"] + 5).renumber()


@pytest.mark.parametrize(
    "types",
    [
        {"edge_type": "user:buys:item"},
        {"edge_type": "user__buys__item"},
        {"edge_type": "('user', 'buys', 'item')"},
        {"etype": [("user", "buys", "item")] * 5},
        {"src_type": "user", "dst_type": pd.Categorical(["item"] * 5)},
    ],
)
def test_types_without_a_schema(types):
    assert "['item', 'user'], but without a schema" in str(warning_of(TREE.assign(**types)))
    TREE.assign(**types).renumber(columns={"edge_type": None})


@pytest.mark.parametrize("edge_type", ["user:follows:user", [0, 1, 2, 0, 1], None])
def test_edge_types_that_name_no_second_vertex_type(edge_type):
    assert len(TREE.assign(edge_type=edge_type).renumber().vertices) == 6


@pytest.mark.parametrize("seeds", [[1], None])
def test_on_cudf(cudf, seeds):
    for rows, option in [
        (SWAPPED.iloc[[2, 0, 3, 1, 4]], "major"),
        (TREE.assign(hop=1 - TREE["hop"]), "hops"),
        (TREE.rename(columns={"hop": "depth"}), "columns"),
        (TREE.assign(edge_type="user:buys:item"), "schema"),
    ]:
        assert warning_of(cudf.from_pandas(rows), seeds=seeds).options[0].name == option


def test_a_warning_survives_the_way_from_a_worker():
    said = pickle.loads(pickle.dumps(warning_of(SWAPPED)))
    assert "Pass --major dst." in said.worded(lambda option: f"--{option.name} {option.value}")
    assert type(said).__module__ == "cugraph_renumber"


def test_a_stray_hop_is_refused_unless_it_is_asked_for():
    rows = pd.DataFrame({"src": 1, "dst": 2, "hop": [0] * 99 + [65_535], "batch_id": range(100)})
    with refused("The largest hop is 65,535, so 100 rows in 100 batches"):
        rows.renumber()
    assert rows.renumber(num_hops=65_536)[99].edges_per_hop[-1] == 1


def test_vertex_types_count_towards_a_stray_hops_memory():
    schema = cr.Schema([f"type{n}" for n in range(100)], ["type0:to:type1"])
    with refused("would need 6,553,600 per-hop counts"):
        pd.DataFrame({"src": 1, "dst": 2, "hop": [0, 65_535]}).renumber(schema=schema)


def test_a_stray_hop_that_fits_in_memory_is_doubted():
    rows = TREE.assign(hop=np.int8([0, 0, 1, 1, -1]).view(np.uint8))
    assert "goes up to 255, but 253 of the hops" in str(warning_of(rows))
    rows.renumber(num_hops=256)
    pd.DataFrame({"src": range(99), "dst": range(1, 100), "hop": range(99)}).renumber()


def test_seeds_of_several_epochs_in_one_batch():
    edges = pd.DataFrame({"src": [1], "dst": [2], "batch_id": [0]})
    seeds = pd.DataFrame({"epoch": [0, 1], "batch_id": 0, "vertex": [1, 9]})
    with pytest.warns(cr.RenumberWarning, match="'epoch' of the seeds has several values"):
        cr.renumber(edges, seeds=seeds)
    for quiet, columns in [
        (seeds, {"batch_id": "batch_id"}),
        (seeds.assign(epoch=[1_700_000_000, 1_700_000_001]), None),
        (seeds.assign(epoch=3), None),
    ]:
        assert cr.renumber(edges, seeds=quiet, columns=columns).vertices.tolist() == [1, 9, 2]
