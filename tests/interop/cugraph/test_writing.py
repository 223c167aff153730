"""to_cugraph, against the model of cuGraph's output and in round trips."""

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr
from tests import samples
from tests.interop.cugraph.layouts import as_dict, sample


def as_lists(arrays):
    return {key: array.tolist() for key, array in arrays.items()}


@pytest.mark.parametrize(
    ("compression", "per_hop"), [("COO", False), ("CSR", False), ("CSR", True), ("DCSR", False)]
)
def test_it_writes_what_cugraph_would(compression, per_hop):
    rng = np.random.default_rng(2)
    for trial in range(12):
        style = "carryover" if per_hop else "exclude"
        run = sample(rng, hops=1 + trial % 4, style=style, retain=True, empty=(trial % 4,))
        result = cr.from_cugraph(as_dict(run), seeds=run.seeds)
        written = result.to_cugraph(compression=compression, compress_per_hop=per_hop)
        expected = as_dict(run, compression=compression, per_hop=per_hop)
        assert as_lists(written) == as_lists(expected)
        assert all(written[key].dtype == expected[key].dtype for key in written)


def test_the_typed_form_has_edge_id_maps():
    run = sample(np.random.default_rng(3), typed=True, style="carryover", retain=True, empty=(1,))
    expected = as_lists(as_dict(run))
    assert len(expected["edge_renumber_map"]) < len(expected["edge_id"])  # edges repeat
    result = cr.from_cugraph(as_dict(run), schema=run.schema, seeds=run.seeds)
    types = [row[0] for batch in run.batches for row in batch.rows]
    assert as_lists(result.to_cugraph()) == expected | {"edge_type": types}


def test_a_small_example_by_hand():
    df = pd.DataFrame({"src": [2, 1, 1], "dst": [4, 3, 2], "hop": [1, 0, 0]}, dtype="int32")
    result = df.assign(weight=None, note="x").renumber(seeds=[1, 5], order="sorted")
    assert as_lists(result.to_cugraph(compression="CSR", compress_per_hop=True)) == {
        "major_offsets": [0, 2, 2, 2, 2, 3, 3],
        "minors": [2, 3, 4],
        "batch_id": [0, 0, 0],
        "label_hop_offsets": [0, 2, 6],
        "renumber_map": [1, 5, 2, 3, 4],
        "renumber_map_offsets": [0, 5],
    }
    assert result.to_cugraph()["majors"].dtype == np.int32


@pytest.mark.parametrize("major", ["src", "dst"])
@pytest.mark.parametrize("order", samples.ORDERS)
@pytest.mark.parametrize("typed", [False, True])
def test_any_result_survives_a_round_trip(typed, order, major):
    rng = np.random.default_rng(4)
    forms = [{}] if typed else [{}, {"compression": "DCSR"}]
    if not typed and order != "sources_first":
        forms.append({"compression": "CSR" if major == "src" else "CSC", "compress_per_hop": True})
    for layout in samples.LAYOUTS:
        make = samples.random_typed_sample if typed else samples.random_sample
        pool = np.array(list("abcdefghijkl"), object) if layout == "by_hop" else None
        df, seeds = make(rng, layout=layout, batches=(-3, 5, 10**18), pool=pool)
        df["edge_id"] = rng.integers(0, 9, len(df))
        options = {"seeds": seeds, "order": order, "major": major, "check": False}
        options["schema"] = samples.SCHEMA if typed else None
        result = df.renumber(**options)
        for form in forms:
            written = result.to_cugraph(**form)
            back = cr.from_cugraph(written, batch_ids=result.batch_ids, **form, **options)
            cr.validate(df, back, ties=False, seeds=seeds, check=False)
            assert back.vertices.tolist() == result.vertices.tolist()
            assert as_lists(back.to_cugraph(**form)) == as_lists(written)


def test_no_batches():
    result = pd.DataFrame({"src": [], "dst": [], "batch_id": []}, dtype="int64").renumber()
    for compression in ("COO", "CSR", "DCSR"):
        assert len(cr.from_cugraph(result.to_cugraph(compression=compression))) == 0


def test_writing_to_the_dict_leaves_the_result_alone():
    result = cr.renumber_arrays([9, 4], [4, 1], [0, 1])
    for array in result.to_cugraph().values():
        array[:] = 7
    cr.validate({"src": [9, 4], "dst": [4, 1], "hop": [0, 1]}, result)


def test_forms_that_cugraph_does_not_have_are_refused():
    again = pd.DataFrame({"src": [1, 1], "dst": [2, 3], "hop": [0, 1]})
    unreached = again.assign(src=[1, 7])
    typed = again.renumber(schema=cr.Schema(["a"], ["a:to:a"]))
    for result, options, message in [
        (again.renumber(), {"compression": "CSR"}, "batch 0 one at hop 1.*compress_per_hop=True"),
        (unreached.renumber(), {"compression": "CSR"}, "compress_per_hop=True"),
        (again.renumber(), {"compression": "CSC"}, "Use 'CSR'"),
        (again.renumber(), {"compress_per_hop": True}, "needs compression"),
        (again.renumber(), {"per_hop": True}, "Unknown option"),
        (again.renumber(order="sources_first"), {"compression": "CSR"}, "sources_first"),
        (again.assign(edge_id=[1, None]).renumber(), {}, "'edge_id' has a null"),
        (typed, {"compression": "CSR"}, "COO only"),
    ]:
        with pytest.raises(cr.RenumberError, match=message):
            result.to_cugraph(**options)


@pytest.mark.parametrize("form", [{}, {"compression": "DCSR"}])
@pytest.mark.parametrize("renumber", [False, True])
def test_an_import_keeps_no_view_of_a_tensor(torch, form, renumber):
    from tests.inputs.test_tensors import views_in

    rows = {"src": [1, 2, 5], "dst": [2, 3, 6], "hop": [0, 1, 0], "batch_id": [0, 0, 1]}
    written = pd.DataFrame(rows).assign(weight=0.5, edge_id=7).renumber().to_cugraph(**form)
    tensors = {key: torch.tensor(array) for key, array in written.items()}
    assert not views_in(cr.from_cugraph(tensors, renumber=renumber))
