"""`vertex_hops`: the groupby-min."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import cugraph_renumber as cr
from tests.inputs.holders import ROWS, frame, refused
from tests.samples import SCHEMA, id_pool, random_sample, random_typed_sample

EXPECTED = {"batch_id": [2, 2, 2, 2, 5, 5], "vertex": [1, 3, 4, 9, 7, 9], "hop": [2, 1, 1, 0, 0, 1]}


def test_a_vertex_takes_its_least_hop():
    df = pd.DataFrame({"src": [0, 5, 5], "dst": [7, 8, 9], "hop": [1, 0, 2]})
    assert df.renumber.vertex_hops().to_dict("list") == {
        "batch_id": [0] * 5,
        "vertex": [0, 5, 7, 8, 9],
        "hop": [1, 0, 2, 1, 3],
    }
    assert df.renumber.vertex_hops(seeds=[9, 6], check=False)["hop"].tolist() == [1, 0, 0, 2, 1, 0]
    assert df.renumber.vertex_hops(major="dst")["hop"].tolist() == [2, 1, 1, 0, 2]


def test_the_top_hop_of_a_narrow_dtype_does_not_wrap():
    df = pd.DataFrame({"src": [1], "dst": [2], "hop": np.uint8([255])})
    assert cr.vertex_hops(df)["hop"].tolist() == [255, 256]


def test_the_answer_is_in_the_inputs_library_and_is_the_callers_own():
    assert cr.vertex_hops(pa.table(ROWS)).to_pydict() == EXPECTED
    assert {name: array.tolist() for name, array in cr.vertex_hops(ROWS).items()} == EXPECTED
    hops = cr.vertex_hops(frame())
    hops.loc[0, "hop"] = 7
    assert hops["hop"].tolist() == [7, *EXPECTED["hop"][1:]]


@pytest.mark.parametrize("ids", ["int8", "uint64", "str"])
@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("major", ["src", "dst"])
def test_engines_agree_with_it(ids, typed, major, engine):
    rng = np.random.default_rng([len(ids), typed, major == "src"])
    pool = np.array(["b", "a", "B", "", "ab", "10", "9"]) if ids == "str" else id_pool(rng, ids, 9)
    draw = random_typed_sample if typed else random_sample
    df, seeds = draw(rng, rows=20, pool=pool, batches=(-3, 0, 10**18), layout="shuffled")
    options = {"seeds": seeds, "major": major, "schema": SCHEMA if typed else None}
    hops = cr.vertex_hops(df, check=False, **options)
    table = df.renumber(check=False, **options, engine=engine).renumber_map[hops.columns]
    pd.testing.assert_frame_equal(hops, table.sort_values(list(hops.columns), ignore_index=True))


@pytest.mark.parametrize(
    ("df", "options", "message"),
    [
        (frame(hop=[0, -1, 0, 0]), {}, "has -1 at row 1"),
        (frame(hop=[0, 2**32, 0, 0]), {}, "The limit is"),
        (frame(), {"num_hops": 1}, "num_hops=1 is too few"),
        (frame(), {"seeds": [9]}, "seeds need batch IDs"),
        (frame(), {"order": "random"}, "Unknown option 'order'"),
        (frame(), {"seed": [9]}, "Unknown option 'seed'"),
        (frame(), {"disjoint": "hop"}, "Unknown option 'disjoint'"),
    ],
)
def test_bad_input(df, options, message):
    with refused(message):
        cr.vertex_hops(df, **options)


def test_samples_that_are_described_otherwise():
    df = frame(hop=[2, 2, 1, 2], epoch=list("aaab"))
    options = {"hops": [2, 1], "columns": {"batch_id": ["epoch", "batch_id"]}}
    assert cr.vertex_hops(df, **options).to_dict("list") == {"epoch": list("aaaabb"), **EXPECTED}
    assert list(cr.vertex_hops(df[:0], **options)) == ["epoch", *EXPECTED]
