"""The same calls on device arrays: on host memory, and on a GPU if there is one."""

import numpy as np
import pytest

import cugraph_renumber as cr
from cugraph_renumber.tools.description import describe
from tests.interop.cugraph.layouts import as_dict, as_frames, bulk_tables, sample, write

LAYOUTS = {
    "raw": {"renumber": False},
    "coo": {},
    "csr": {"compression": "CSR"},
    "csr-per-hop": {"compression": "CSR", "per_hop": True},
    "dcsr": {"compression": "DCSR", "old": True},
    "typed": {},
    "typed-raw": {"renumber": False},
}


def upload(module, arrays):
    return {key: None if a is None else module.asarray(a) for key, a in arrays.items()}


def assert_same(on_device, on_host, **form):
    written, expected = on_device.to_cugraph(**form), on_host.to_cugraph(**form)
    assert {k: a.get().tolist() for k, a in written.items()} == {
        k: a.tolist() for k, a in expected.items()
    }
    assert (
        on_device._tables.map.nodes_per_hop.tolist() == on_host._tables.map.nodes_per_hop.tolist()
    )


@pytest.mark.parametrize("seeded", [False, True])
@pytest.mark.parametrize("kind", LAYOUTS)
def test_dicts(cp, kind, seeded):
    layout = LAYOUTS[kind]
    per_hop, typed = layout.get("per_hop", False), kind.startswith("typed")
    style = "carryover" if per_hop else "exclude"
    run = sample(np.random.default_rng(0), hops=2, style=style, typed=typed, retain=seeded)
    given, options = as_dict(run, **layout), {"schema": run.schema, "batch_ids": [5, 2, 9]}
    options["seeds"] = dict(zip([5, 2, 9], run.seeds.values(), strict=True)) if seeded else None
    on_device, on_host = (cr.from_cugraph(d, **options) for d in (upload(cp, given), given))
    assert_same(
        on_device, on_host, compression=layout.get("compression", "COO"), compress_per_hop=per_hop
    )


@pytest.mark.parametrize("renumber", [False, True])
@pytest.mark.parametrize("form", ["A", "B", "C", None, "CSR"])
def test_padded_frames(cudf, form, renumber):
    run = sample(np.random.default_rng(1), labels=(7, 3, 4), hops=2)
    tables = as_frames(run, form, renumber=True) if form != "CSR" else None
    tables = tables or as_frames(run, "C", renumber=True, compression="CSR", hop_column=False)
    result = cr.from_cugraph([cudf.DataFrame.from_arrow(t) for t in tables], renumber=renumber)
    assert isinstance(result.edges, cudf.DataFrame)
    assert_same(result, cr.from_cugraph(tables, renumber=renumber))


def test_bulk_sampler_files(cudf, tmp_path):
    write(bulk_tables(sample(np.random.default_rng(2), hops=2), "25.04"), tmp_path)
    assert_same(cr.read_bulk_sampler(tmp_path, device="cuda"), cr.read_bulk_sampler(tmp_path))


@pytest.mark.parametrize("typed", [False, True])
def test_validate_and_describe(cp, typed):
    run = sample(np.random.default_rng(3), hops=2, typed=typed, style="carryover", retain=True)
    arrays = {name: column.to_numpy() for name, column in run.frame().items()}
    df, options = upload(cp, arrays), {"seeds": run.seeds, "schema": run.schema}
    result = cr.renumber(df, **options)
    cr.validate(df, result)
    cr.validate(df, result, ties=False, **options)
    with pytest.raises(cr.RenumberError, match="Batch 0: vertex"):
        cr.validate(df, result, order="sorted")
    assert describe(df, **options) == describe(arrays, **options)


def test_edge_data_stays_on_the_device(strict):
    rows = 3000
    minors = np.arange(1, rows + 1)
    given = {"minors": minors, "major_offsets": [0, rows], "renumber_map": np.arange(rows + 1) * 7}
    given |= {"label_hop_offsets": [0, 1], "batch_id": minors * 0, "edge_id": minors}
    given = upload(strict, given)
    strict.log.reset()
    cr.renumber_arrays(given["minors"], given["minors"], given["batch_id"], given["batch_id"])
    by_engine = strict.log.downloaded  # its table of runs, which wrapping needs too
    strict.log.reset()
    result = cr.from_cugraph(given, seeds=[0])
    result.to_cugraph(compression="DCSR")
    cr.validate(result.restore(), result)
    assert strict.log.downloaded - by_engine < rows
