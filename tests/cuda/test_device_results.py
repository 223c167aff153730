"""What is built on a result, on device-resident input, against the same on the host."""

import copy

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests.cuda.comparing import assert_same, assert_same_result, columns_of, renumber_both, upload
from tests.samples import ORDERS, SCHEMA

KINDS = ["grouped", "shuffled", "typed"]


def sampled(kind, style="pyg"):
    """Return a real sample with edge columns, and the options that renumber it."""
    rng = np.random.default_rng(0)
    graph = pd.DataFrame(rng.integers(0, 20, (120, 2)), columns=["src", "dst"])
    graph["weight"] = rng.random(len(graph))
    seeds, typed = [3, 1, 4, 15, 9], {}
    if kind == "typed":
        graph["edge_type"] = rng.integers(0, 3, len(graph))
        seeds, typed = {"user": seeds}, {"schema": SCHEMA}
    df, seeds = cr.sample_neighbors(
        graph, seeds, [3, 2], batch_size=2, style=style, random_state=0, **typed
    )
    df = df.sample(frac=1, random_state=0) if kind == "shuffled" else df
    return df, {"seeds": seeds, **typed}


def both(cp, kind, style="pyg"):
    df, options = sampled(kind, style)
    return renumber_both(cp, df, **options, check=True)


def arrays_of(csr):
    if isinstance(csr, dict):
        return {key: arrays_of(part) for key, part in csr.items()}
    return [csr.indptr, csr.indices, csr.permutation, csr.majors]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("flags", ["", "per_hop", "doubly", "sort", "per_hop doubly sort"])
def test_csr(cp, kind, flags):
    ours, expected = both(cp, kind)
    options = dict.fromkeys(flags.split(), True)
    for one, other in ((ours, expected), (ours[1], expected[1])):
        assert_same(arrays_of(one.csr(**options)), arrays_of(other.csr(**options)), cp)
    if kind != "typed":
        assert_same(arrays_of(ours.csr(**options)[1]), arrays_of(expected.csr(**options)[1]), cp)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("layers", ["cumulative", "per_hop"])
def test_blocks(cp, kind, layers):
    style = "dgl" if layers == "per_hop" else "pyg"
    ours, expected = (result[1].blocks(layers=layers) for result in both(cp, kind, style))
    assert_same(ours, expected, cp)
    assert_same([block.clone() for block in ours], expected, cp)
    assert_same(copy.deepcopy(ours), expected, cp)
    assert_same([block.to("cpu") for block in ours], expected, np)
    assert_same([block.to("cuda") for block in expected], expected, cp)


@pytest.mark.parametrize(
    ("kind", "compression"),
    [*((k, "COO") for k in KINDS), ("grouped", "CSR"), ("shuffled", "DCSR")],
)
def test_to_cugraph_and_back(cp, kind, compression):
    ours, expected = (result.to_cugraph(compression=compression) for result in both(cp, kind))
    assert_same(ours, expected)
    assert isinstance(ours["minors"], cp.ndarray)
    options = {"schema": SCHEMA} if kind == "typed" else {}
    for renumber in (False, True):
        back = (cr.from_cugraph(d, renumber=renumber, **options) for d in (ours, expected))
        assert_same_result(*back, cp)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("order", ORDERS)
def test_validate_accepts_the_right_numbering_and_no_other(cp, kind, order):
    df, options = sampled(kind)
    columns = upload(cp, columns_of(df))
    result = cr.renumber(columns, order=order, **options)
    cr.validate(columns, result, **options)
    with pytest.raises(cr.RenumberError):
        cr.validate({**columns, "dst": columns["dst"] + 1}, result, **options)


@pytest.mark.parametrize("kind", KINDS)
def test_describe(cp, kind):
    from cugraph_renumber.tools.description import describe

    df, options = sampled(kind)
    columns = columns_of(df)
    assert str(describe(upload(cp, columns), **options)) == str(describe(columns, **options))


@pytest.mark.parametrize("kind", ["grouped", "shuffled"])
def test_building_on_a_result_copies_no_edge_data_to_the_host(strict, kind):
    """The exports' check is off: it reads the first batches on the host, once for a result."""
    df, options = sampled(kind, "dgl")
    copied = set()
    for repeats in (1, 5):
        result, _ = renumber_both(strict, df.loc[df.index.repeat(repeats)], **options)
        strict.log.reset()
        built = result.csr(sort=True), result[0].blocks(layers="per_hop"), result.to_cugraph()
        assert all(built)
        copied.add(strict.log.downloaded)
    assert len(copied) == 1
