"""Features in a cuDF frame. The rows are looked at before they become a tensor."""

import pytest

from cugraph_renumber.interop import features, gathering


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("key", [int, str])
@pytest.mark.parametrize("indexed", [False, True])
def test_rows_are_found_by_key_and_stay_on_the_device(cudf, monkeypatch, key, live, indexed):
    for module in (features, gathering):
        monkeypatch.setattr(module, "as_tensor", lambda array, *_, **__: array)
    x = cudf.DataFrame({"id": list(map(key, [3, 4, 1])), "a": [3.0, 4.0, 1.0], "b": [6, 8, 2]})
    batch = cudf.DataFrame({"src": [key(4)], "dst": [key(1)]}).renumber()[0]
    x = x.set_index("id") if indexed else x
    if live:
        (rows,) = features.Features(x, "x", None).gather([batch.vertices], [features.EVERY])
    else:
        rows = features.read_tables(x, "x", None)[0].gather(batch.vertices, features.EVERY, None)
    assert rows.get().tolist() == [[4, 8], [1, 2]]
