"""from_cugraph on pylibcugraph's dicts and tuples."""

import numpy as np
import pytest

import cugraph_renumber as cr
from tests.interop.cugraph.layouts import (
    BIG,
    TYPED,
    as_dict,
    as_frames,
    assert_holds,
    edges_of,
    sample,
)

COMPRESSED = [("COO", False), ("CSR", False), ("CSR", True), ("DCSR", False)]


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def one_batch(majors, minors, offsets, vertices):
    return {
        "majors": majors,
        "minors": minors,
        "label_hop_offsets": offsets,
        "renumber_map": vertices,
        "renumber_map_offsets": [0, len(vertices)],
    }


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize(("compression", "per_hop"), COMPRESSED)
def test_renumbered_dicts_keep_their_local_ids(rng, compression, per_hop, old):
    for trial in range(12):
        labels = (9, 2, 5) if old else (0, 1, 2)
        style = "carryover" if per_hop else "exclude"
        run = sample(rng, labels=labels, hops=1 + trial % 4, style=style)
        result = cr.from_cugraph(as_dict(run, old=old, compression=compression, per_hop=per_hop))
        assert_holds(result, run, wrapped=True)


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("empty", [(), (1,), (0, 2)])
def test_raw_dicts_are_renumbered(rng, typed, empty):
    for hops in (1, 2, 3):
        run = sample(rng, hops=hops, typed=typed, empty=empty, labels=range(4))
        result = cr.from_cugraph(as_dict(run, renumber=False), schema=run.schema)
        assert_holds(result, run, wrapped=False)
    run = sample(rng, labels=(9, 2, 5))
    assert_holds(cr.from_cugraph(as_dict(run, renumber=False, old=True)), run, wrapped=False)


def test_typed_dicts_take_types_from_the_offsets_and_restore_edge_ids(rng):
    run = sample(rng, typed=True, style="carryover")
    given = as_dict(run)
    assert_holds(cr.from_cugraph(given, schema=TYPED), run, wrapped=True)
    assert_holds(cr.from_cugraph(given, schema=TYPED, renumber=True), run, wrapped=False)
    swapped = cr.Schema(TYPED.node_types, TYPED.edge_types, type_offsets=[0, BIG, BIG + 15, 2**61])
    for schema, message in [
        (None, "Pass schema="),
        (swapped, "vertex_type_offsets"),
        (cr.Schema(["user", "item"], TYPED.edge_types[:3]), "2 vertex types"),
        (cr.Schema(TYPED.node_types, [*TYPED.edge_types, "user:x:user"]), "check the schema"),
    ]:
        with pytest.raises(cr.RenumberError, match=message):
            cr.from_cugraph(given, schema=schema)


def test_a_map_of_all_types_together_must_be_renumbered():
    schema = cr.Schema(["user", "item"], ["user:likes:item"], type_offsets=[0, 5, 9])
    given = one_batch([0, 0], [1, 2], [0, 2], [3, 8, 6])
    with pytest.raises(cr.RenumberError, match="renumber=True"):
        cr.from_cugraph(given, schema=schema)
    vertices = cr.from_cugraph(given, schema=schema, renumber=True)[0].vertices
    assert {name: ids.tolist() for name, ids in vertices.items()} == {"user": [3], "item": [8, 6]}


@pytest.mark.parametrize("typed", [False, True])
def test_retained_seeds_give_the_right_counts_or_a_request_for_seeds(rng, typed):
    asked = 0
    for trial in range(30):
        run = sample(rng, labels=(0, 1), hops=1 + trial % 3, retain=True, typed=typed, empty=(1,))
        result = cr.from_cugraph(as_dict(run), seeds=run.seeds, schema=run.schema)
        assert_holds(result, run, wrapped=True)
        cr.validate(run.frame(), result, seeds=run.seeds, ties=False)
        try:
            result = cr.from_cugraph(as_dict(run), schema=run.schema)
        except cr.RenumberError as error:
            assert "Pass seeds=" in str(error)
            asked += 1
        else:
            assert_holds(result, run, wrapped=True)
    assert 0 < asked < 30


def test_per_hop_offsets_say_where_the_seeds_end(rng):
    for _ in range(10):
        run = sample(rng, style="carryover", retain=True, empty=(1,))
        result = cr.from_cugraph(as_dict(run, compression="CSR", per_hop=True))
        assert_holds(result, run, wrapped=True)


def test_seeds_keep_their_own_order_in_seed_index():
    given = one_batch([0, 1], [2, 3], [0, 2], [0, 6, 4, 5])
    assert cr.from_cugraph(given, seeds=[6, 0, 6])[0].seed_index.tolist() == [1, 0, 1]
    linked = cr.from_cugraph(given, seeds=cr.LinkSeeds([[6, 6], [0, 6]]))
    assert linked[0].edge_label_index.tolist() == [[1, 1], [0, 1]]
    with pytest.raises(cr.RenumberError, match=r"seed 9 is not in the map.*renumber=True"):
        cr.from_cugraph(given, seeds=[6, 9, 0])
    again = cr.from_cugraph(given, seeds=[6, 9, 0], renumber=True)
    assert again.vertices.tolist() == [6, 9, 0, 4, 5]


def test_a_map_that_is_not_in_hop_order():
    # Majors before all other vertices: 5, a dead end of hop 1, follows 7, which has hop 2.
    given = one_batch([0, 0, 1, 2], [1, 3, 2, 4], [0, 2, 3, 4], [1, 3, 7, 5, 9])
    with pytest.raises(cr.RenumberError, match=r"out of hop order.*renumber=True"):
        cr.from_cugraph(given)
    assert cr.from_cugraph(given, renumber=True).vertices.tolist() == [1, 3, 5, 7, 9]
    kept = cr.from_cugraph(given, order="sources_first")
    assert kept.renumber_map["hop"].tolist() == [0, 1, 2, 1, 3]
    with pytest.raises(cr.RenumberError, match="sources_first"):
        kept[0].blocks(layers="cumulative")


@pytest.mark.parametrize("per_hop", [False, True])
def test_a_wrong_compress_per_hop_is_refused(rng, per_hop):
    run = sample(rng, style="carryover" if per_hop else "exclude")
    given = as_dict(run, compression="CSR", per_hop=per_hop)
    assert_holds(cr.from_cugraph(given, compress_per_hop=per_hop), run, wrapped=True)
    with pytest.raises(cr.RenumberError, match="contradicts the offsets"):
        cr.from_cugraph(given, compress_per_hop=not per_hop)


def test_offsets_that_fit_both_kinds_of_csr_ask_which():
    given = one_batch(None, [1, 2, 3], [0, 1, 4], [5, 6, 7, 8]) | {"major_offsets": [0, 2, 2, 3, 3]}
    with pytest.raises(cr.RenumberError, match="compress_per_hop=True or False"):
        cr.from_cugraph(given)
    assert cr.from_cugraph(given, compress_per_hop=True).src.tolist() == [0, 0, 1]
    assert cr.from_cugraph(given, compress_per_hop=False).src.tolist() == [0, 0, 2]


def test_csc_has_the_neighbours_as_majors():
    # 9 -> 4 at hop 0 and 4 -> 1 at hop 1, numbered with destinations first.
    given = one_batch(None, [1, 0], [0, 1, 4], [4, 9, 1]) | {"major_offsets": [0, 1, 1, 1, 2]}
    options = {"compression": "CSC", "compress_per_hop": True}
    with pytest.raises(cr.RenumberError, match="renumber=True"):
        cr.from_cugraph(given, **options)
    result = cr.from_cugraph(given, renumber=True, **options)
    assert result.vertices.tolist() == [9, 4, 1]
    assert (result.major, result.src.tolist(), result.dst.tolist()) == ("src", [0, 1], [1, 2])


def test_major_dst_makes_the_majors_the_destinations(rng):
    run = sample(rng)
    for renumber in (False, True):
        given = as_dict(run, renumber=renumber)
        result, plain = cr.from_cugraph(given, major="dst"), cr.from_cugraph(given)
        assert edges_of(result) == edges_of(plain)
        assert result.dst.tolist() == plain.src.tolist()


def test_batches_against_hops():
    given = {"majors": [1], "minors": [2], "batch_id": [0], "label_hop_offsets": [0, 1, 1]}
    with pytest.raises(cr.RenumberError, match="Pass num_hops="):
        cr.from_cugraph(given)
    shapes = [(len(r), r.num_hops) for r in (cr.from_cugraph(given, num_hops=n) for n in (1, 2))]
    assert shapes == [(2, 1), (1, 2)]
    assert cr.from_cugraph(given, batch_ids=[8, 4]).batch(8).vertices.tolist() == [1, 2]
    with pytest.raises(cr.RenumberError, match="return_hops"):
        cr.from_cugraph(given | {"label_hop_offsets": [0, 1]}, num_hops=2)


@pytest.mark.parametrize("renumber", [False, True])
@pytest.mark.parametrize("labels", [[10**18, -4, 7], ["b", "c", "a"]])
def test_batch_ids_names_the_positions(rng, renumber, labels):
    run = sample(rng, retain=True, empty=(1,))
    seeds = dict(zip(labels, run.seeds.values(), strict=True))
    result = cr.from_cugraph(as_dict(run, renumber=renumber), batch_ids=labels, seeds=seeds)
    assert_holds(result, run, wrapped=renumber, labels=labels)


@pytest.mark.parametrize("renumber", [False, True])
def test_a_dropped_batch_that_shifts_the_later_ones_is_noticed(rng, renumber):
    run = sample(rng, empty=(1,))
    seeds = run.seeds
    del run.batches[1]
    given = as_dict(run, renumber=renumber)
    for options in ({"seeds": seeds}, {"batch_ids": [0, 1, 2]}):
        with pytest.raises(cr.RenumberError, match="drop a batch"):
            cr.from_cugraph(given, **options)
    assert_holds(cr.from_cugraph(given, batch_ids=[0, 2]), run, wrapped=renumber)


def test_no_edges_and_so_no_map():
    none = np.empty(0, np.int32)
    given = {"majors": none, "minors": none, "batch_id": none, "label_hop_offsets": [0]}
    result = cr.from_cugraph(given, seeds={0: [3, 4]}, num_hops=2)
    assert result[0].nodes_per_hop.tolist() == [2, 0, 0]


@pytest.mark.parametrize("renumber", [False, True])
@pytest.mark.parametrize("form", ["A", "B"])
def test_the_oldest_tuples(rng, renumber, form):
    run = sample(rng, labels=(4, 6, 9))
    columns = {}
    for table in as_frames(run, form, renumber=renumber, legacy=True):
        columns |= {name: table[name].drop_null().to_numpy() for name in table.column_names}
    names = ["sources", "destinations", "weight", "edge_id", None, "batch_id", "offsets", "hop_id"]
    names += ["map", "renumber_map_offsets"] * renumber
    assert_holds(cr.from_cugraph(tuple(map(columns.get, names))), run, wrapped=renumber)


def test_tensors_come_back_as_tensors(rng):
    torch = pytest.importorskip("torch")
    run = sample(rng)
    given = {key: torch.from_numpy(a) for key, a in as_dict(run, compression="CSR").items()}
    given["map"] = given.pop("renumber_map")  # as cugraph-pyg holds it
    result = cr.from_cugraph(given)
    assert_holds(result, run, wrapped=True)
    assert all(isinstance(a, torch.Tensor) for a in result.to_cugraph().values())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"renumber": "yes"}, "True or False"),
        ({"compression": "csr"}, "use one of"),
        ({"batch_ids": [1, 1, 2]}, "more than one place"),
        ({"fanout": 3}, "Unknown option"),
        ({"disjoint": "weight"}, "renumber=True"),
    ],
)
def test_bad_options(rng, options, message):
    with pytest.raises(cr.RenumberError, match=message):
        cr.from_cugraph(as_dict(sample(rng)), **options)


def test_keys_in_other_spellings_are_read_or_refused_but_never_ignored():
    given = {"sources": [9, 4], "destinations": [4, 1], "hop": [0, 1], "batch": [3, 3]}
    assert cr.from_cugraph(given).batch(3).nodes_per_hop.tolist() == [1, 1, 1]
    with pytest.raises(cr.RenumberError, match="no key 'offsets'"):
        cr.from_cugraph(given | {"offsets": [0, 1, 2]})
    with pytest.raises(cr.RenumberError, match="could each be majors"):
        cr.from_cugraph(given | {"majors": [9, 4]})
