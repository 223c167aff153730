"""Whatever the options and the seeds, dask gives what the local call gives."""

import uuid
from functools import wraps

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests import samples
from tests.distributed import jobs
from tests.store.comparing import assert_same_result


def unchecked(case):
    """Random rows follow the rule, but no sampler drew them from their seeds."""

    @wraps(case)
    def with_option():
        df, options = case()
        return df, {**options, "check": False}

    return with_option


@unchecked
def plain():
    df, seeds = jobs.sample()
    return df, {"seeds": seeds}


@unchecked
def no_seeds():
    return jobs.sample(1, layout="shuffled")[0], {"major": "dst", "num_hops": 5}


@unchecked
def seeds_frame():
    df, seeds = jobs.sample(2)
    frame = pd.DataFrame([(b, v) for b in seeds for v in seeds[b]], columns=["batch_id", "vertex"])
    return df, {"seeds": frame.sample(frac=1, random_state=0), "order": "sorted"}


@unchecked
def sources_first():
    df, seeds = jobs.sample(3)
    return df, {"seeds": seeds, "order": "sources_first"}


@unchecked
def typed():
    df, seeds = jobs.sample(4, typed=True)
    return df, {"seeds": seeds, "schema": samples.SCHEMA}


@unchecked
def typed_by_name():
    df, options = typed()
    names = np.array([":".join(triple) for triple in samples.SCHEMA.edge_types])
    return df.assign(edge_type=names[df["edge_type"]]), {**options, "order": "sources_first"}


def pairs_of(rng, count=30):
    columns = {name: rng.integers(0, 25, count) for name in ("src", "dst")}
    return pd.DataFrame({**columns, "batch_id": rng.integers(2, 12, count)})


@unchecked
def links():
    rng = np.random.default_rng(5)
    pairs = pairs_of(rng).assign(label=rng.random(30))
    return jobs.sample(5)[0], {"seeds": cr.LinkSeeds(pairs, order="sorted")}


@unchecked
def links_by_batch():
    pairs = {3: [[1, 2], [3, 1]], 0: [[9, 9, 4], [5, 6, 7]], 8: [[], []]}
    return jobs.sample(6)[0], {"seeds": cr.LinkSeeds(pairs)}


@unchecked
def typed_links():
    rng = np.random.default_rng(7)
    pairs = pairs_of(rng).assign(edge_type=rng.integers(0, 3, 30))
    return jobs.sample(7, typed=True)[0], {"seeds": cr.LinkSeeds(pairs), "schema": samples.SCHEMA}


@unchecked
def disjoint():
    df, _ = jobs.sample(8)
    seeds = {batch: [batch, 7, 7] for batch in range(10)}
    return df.assign(root=np.arange(len(df)) % 3), {"seeds": seeds, "disjoint": "root"}


@unchecked
def strings():
    df, seeds = jobs.sample(9)
    for name in ("src", "dst", "batch_id"):
        df[name] = [f"id {value}" for value in df[name]]
    seeds = {f"id {batch}": [f"id {v}" for v in ids] for batch, ids in seeds.items()}
    return df, {"seeds": seeds, "order": "sorted"}


@unchecked
def wide_ids():
    pool = samples.id_pool(np.random.default_rng(10), "uint64", 20)
    df, seeds = jobs.sample(10, pool=pool)
    df["batch_id"] = df["batch_id"].astype("uint64") + 10**18
    return df, {"seeds": {10**18 + batch: ids for batch, ids in seeds.items()}}


@unchecked
def other_names():
    df, seeds = jobs.sample(12)
    df = df.rename(columns={"src": "u", "dst": "v"}).astype({"u": "Int64", "hop": "uint8"})
    return df, {"seeds": seeds, "columns": {"src": "u", "dst": "v", "hop": None}}


@unchecked
def hops_from_one():
    df, seeds = jobs.sample(13)
    return df.assign(hop=df["hop"] + 1), {"seeds": seeds, "hops": [1, 2, 3]}


@unchecked
def hops_backwards():
    """Only one batch has the hop that is next to the seeds."""
    df, seeds = jobs.sample(14)
    return df.assign(hop=df["hop"] + (df["batch_id"] == 4)), {"seeds": seeds, "hops": [3, 2, 1, 0]}


@unchecked
def endpoint_types():
    df, options = typed()
    ends = np.array(samples.SCHEMA.edge_types)[df.pop("edge_type")]
    return df.assign(src_type=ends[:, 0], dst_type=ends[:, 2]), options


@unchecked
def seed_columns():
    df, options = seeds_frame()
    rows = np.arange(len(options["seeds"]))
    return df, {"seeds": options["seeds"].assign(weight=rows / 2, split=rows.astype(str))}


@unchecked
def two_batch_columns():
    df, options = seeds_frame()
    df, seeds = (
        frame.assign(epoch=frame["batch_id"] % 2, batch_id=frame["batch_id"] // 2)
        for frame in (df, options["seeds"])
    )
    return df, {"seeds": seeds, "columns": {"batch_id": ["epoch", "batch_id"]}}


@unchecked
def uuids():
    df, options = seeds_frame()
    df, seeds = (
        frame.assign(**{name: [uuid.UUID(int=int(n)) for n in frame[name]] for name in names})
        for frame, names in ((df, ["src", "dst", "batch_id"]), (options["seeds"], options["seeds"]))
    )
    return df, {"seeds": seeds}


@unchecked
def text_and_integers():
    df, _ = typed()
    for end, kinds in zip(("src", "dst"), np.array(samples.SCHEMA.edge_types).T[::2], strict=True):
        named = zip(df[end].tolist(), kinds[df["edge_type"]], strict=True)
        df[end] = np.array([f"u{n}" if kind == "user" else n for n, kind in named], object)
    return df, {"schema": samples.SCHEMA, "seeds": {0: {"user": ["u1"]}, 3: {"item": [7]}}}


FRAME_CASES = [seeds_frame, links, typed_links, seed_columns, two_batch_columns, uuids]
CASES = [
    *(plain, no_seeds, sources_first, typed, typed_by_name, links_by_batch, disjoint, strings),
    *(wide_ids, other_names, hops_from_one, hops_backwards, endpoint_types, text_and_integers),
    *FRAME_CASES,
]
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)


@every_case
def test_whole_batches(dd, case, tmp_path):
    df, options = case()
    partitions = jobs.deal(df, np.random.default_rng(0))
    expected = pd.concat(partitions).renumber(**options)
    lazy = jobs.from_partitions(dd, partitions).renumber(**options)
    assert_same_result(lazy.compute(), expected)
    jobs.assert_same_frames(lazy, expected)
    lazy.to_parquet(tmp_path / "out")
    assert_same_result(cr.read_parquet(tmp_path / "out"), expected)


@every_case
def test_regrouped_batches(dd, case, tmp_path):
    df, options = case()
    expected = df.renumber(**options)
    lazy = jobs.from_partitions(dd, jobs.cut(df)).renumber(split_batches="regroup", **options)
    lazy = lazy.persist()
    assert_same_result(lazy.compute(), expected)
    jobs.assert_same_frames(lazy, expected)
    lazy.to_parquet(tmp_path / "out")
    assert_same_result(cr.read_parquet(tmp_path / "out"), expected)


@every_case
def test_map_partitions_needs_no_meta(dd, case):
    df, options = case()
    partitions = jobs.deal(df, np.random.default_rng(0))
    whole = pd.concat(partitions)
    expected = whole.renumber(**options)
    lazy = jobs.from_partitions(dd, partitions).map_partitions(
        cr.renumber_partition, split_batches="trust", **options
    )
    found = lazy.compute()
    pd.testing.assert_frame_equal(
        found, whole.assign(src_local=expected.src, dst_local=expected.dst)
    )
    assert lazy.dtypes.to_dict() == found.dtypes.to_dict()


@pytest.mark.parametrize(
    "case",
    [no_seeds, plain, typed, strings, wide_ids, links, hops_backwards, two_batch_columns, uuids],
)
def test_vertex_hops_is_right_however_the_batches_are_split(dd, case):
    df, options = case()
    options.pop("order", None)
    lazy = jobs.from_partitions(dd, [*jobs.cut(df), df.iloc[:0]]).renumber.vertex_hops(**options)
    found = lazy.compute().reset_index(drop=True)
    pd.testing.assert_frame_equal(found, df.renumber.vertex_hops(**options))
    assert lazy.dtypes.to_dict() == found.dtypes.to_dict()


def test_the_engine_is_the_one_asked_for(dd, engine):
    partitions = [jobs.rows((9, 4, 0, 1), (4, 1, 1, 1)), jobs.rows(), jobs.rows((7, 3, 0, 0))]
    lazy = jobs.from_partitions(dd, partitions).renumber(
        seeds={0: [7], 1: [9], 2: [5]}, engine=engine
    )
    result = lazy.compute()
    assert result.engine == engine
    assert [batch.vertices.tolist() for batch in result] == [[7, 3], [9, 4, 1], [5]]


def test_num_hops_is_that_of_the_deepest_partition(dd, tmp_path):
    partitions = [jobs.rows((1, 2, 0, 0)), jobs.rows((1, 2, 0, 1), (2, 3, 2, 1))]
    lazy = jobs.from_partitions(dd, partitions).renumber(seeds={5: [1]}, check=False)
    lazy.to_parquet(tmp_path / "out")
    for result in (lazy.compute(), cr.read_parquet(tmp_path / "out")):
        counts = [list(batch.edges_per_hop) for batch in result]
        assert (result.num_hops, counts) == (3, [[1, 0, 0], [1, 0, 1], [0, 0, 0]])


@pytest.mark.parametrize("split_batches", ["raise", "regroup", "trust"])
@pytest.mark.parametrize("seeds", [None, [4, 2], {7: [4], 1: []}], ids=repr)
@pytest.mark.parametrize("columns", [jobs.COLUMNS, ["src", "dst"]], ids=len)
def test_no_rows_at_all(dd, columns, seeds, split_batches, tmp_path):
    empty = jobs.rows()[columns]
    lazy = jobs.from_partitions(dd, [empty] * 2).renumber(seeds=seeds, split_batches=split_batches)
    expected = empty.renumber(seeds=seeds)
    assert_same_result(lazy.compute(), expected)
    assert lazy.renumber_map["vertex"].compute().tolist() == expected.vertices.tolist()
    hops = jobs.from_partitions(dd, [empty] * 2).renumber.vertex_hops(seeds=seeds).compute()
    assert hops["vertex"].tolist() == sorted(expected.vertices)
    lazy.to_parquet(tmp_path / "out")
    assert cr.read_parquet(tmp_path / "out").batch_ids.tolist() == expected.batch_ids.tolist()


@pytest.mark.parametrize("columns", [jobs.COLUMNS, ["src", "dst"]], ids=len)
def test_plain_seed_ids_go_to_the_only_batch(dd, columns):
    df = jobs.rows((2, 5, 0, 6), (9, 7, 0, 6), (7, 1, 1, 6))[columns]
    expected = df.renumber(seeds=[9, 2, 8])
    whole = jobs.from_partitions(dd, [df.iloc[:0], df, df.iloc[:0]]).renumber(seeds=[9, 2, 8])
    split = jobs.from_partitions(dd, jobs.cut(df))
    for lazy in (whole, split.renumber(seeds=[9, 2, 8], split_batches="regroup")):
        assert_same_result(lazy.compute(), expected)
        jobs.assert_same_frames(lazy, expected)


def test_partitions_with_categories_of_their_own(dd, tmp_path):
    df, options = strings()
    kinds = dict.fromkeys(["src", "dst", "batch_id"], "category")
    ddf = jobs.from_partitions(dd, jobs.deal(df, np.random.default_rng(0))).astype(kinds)
    lazy = ddf.renumber(**options)
    assert_same_result(lazy.compute(), ddf.compute().renumber(**options))
    lazy.to_parquet(tmp_path / "out")
    restored = cr.read_parquet(tmp_path / "out").restore()
    assert restored["src"].tolist() == ddf["src"].compute().tolist()


@pytest.mark.parametrize("split_batches", ["raise", "regroup"])
def test_categories_that_dask_does_not_know_stay_unknown(dd, split_batches):
    partitions = [jobs.rows((1, 2, 0, batch)).assign(kind=kind) for batch, kind in enumerate("ab")]
    ddf = jobs.from_partitions(dd, partitions).astype({"kind": "category"})
    kinds = ddf.renumber(split_batches=split_batches).edges["kind"]
    assert not kinds.cat.known
    assert sorted(kinds.compute()) == ["a", "b"]


def test_seeds_wider_than_the_columns_widen_every_partition_of_the_map(dd, tmp_path):
    df, seeds = jobs.sample(11)
    partitions = jobs.deal(df.astype(dict.fromkeys(jobs.COLUMNS, "int8")), np.random.default_rng(0))
    seeds = {**seeds, 0: [2**40], 2**33: [1]}
    lazy = jobs.from_partitions(dd, partitions).renumber(seeds=seeds, check=False)
    expected = pd.concat(partitions).renumber(seeds=seeds, check=False)
    assert_same_result(lazy.compute(), expected)
    for partition in lazy.renumber_map.partitions:
        assert partition.compute().dtypes.to_dict() == expected.renumber_map.dtypes.to_dict()
    lazy.to_parquet(tmp_path)
    pd.testing.assert_frame_equal(cr.read_parquet(tmp_path).renumber_map, expected.renumber_map)


def test_a_meta_that_is_too_narrow_damages_no_id(dd):
    narrow, wide = jobs.rows((1, 2, 0, 0)).astype("int32"), jobs.rows((2**40, 2, 0, 2**35))
    lazy = jobs.from_partitions(dd, [narrow, wide]).renumber()
    for table in (lazy.renumber_map.compute(), lazy.compute().renumber_map):
        assert table["vertex"].tolist() == [1, 2, 2**40, 2]
        assert table["batch_id"].tolist() == [0, 0, 2**35, 2**35]
