"""An index as files: it samples the same when mapped, and damage is found."""

import numpy as np
import pytest

from cugraph_renumber.engines import index_arrays
from cugraph_renumber.engines.index_arrays import arrays_of, check_index, index_from, move_index
from cugraph_renumber.engines.samplers import sampler_for
from tests.engines.sampling import reference

EDGES, REQUEST = reference.random_case(1, typed=True, timed=True, weighted=True)
EDGES = EDGES._replace(
    layout=EDGES.layout._replace(sizes=np.add(EDGES.layout.sizes, [0, 0, 10**4]))
)


@pytest.fixture
def arrays():
    arrays = {name: array.copy() for name, array in arrays_of(EDGES.indexed()).items()}
    assert len(arrays) == 12
    assert len(arrays["majors"]) > 2
    return arrays


def test_mapped_arrays_are_neither_copied_nor_written(arrays, tmp_path):
    for name, array in arrays.items():
        np.save(tmp_path / name, array)
    mapped = {path.stem: np.load(path, mmap_mode="r") for path in tmp_path.iterdir()}
    check_index(index := index_from(mapped))
    assert all(np.shares_memory(array, mapped[name]) for name, array in arrays_of(index).items())
    reference.assert_same(sampler_for(index).sample(REQUEST), reference.sample(EDGES, REQUEST))


def test_an_index_moves_to_the_device_and_back(cp, arrays):
    moved = move_index(index_from(arrays), cp)
    for index in (moved, move_index(moved, np)):
        reference.assert_same(sampler_for(index).sample(REQUEST), reference.sample(EDGES, REQUEST))


@pytest.mark.parametrize(
    "damage",
    [lambda a: a[:-1], lambda a: a[:0], lambda a: a.astype(np.float32), lambda a: a[:, None]],
    ids=["short", "empty", "dtype", "shape"],
)
def test_opening_finds_an_array_that_does_not_fit(arrays, damage):
    for name, array in arrays.items():
        with pytest.raises(ValueError, match="the array"):
            index_from(arrays | {name: damage(array)})


def test_opening_finds_a_missing_or_unknown_array(arrays):
    for name in arrays.keys() - {"positions"}:
        with pytest.raises(ValueError, match=f"'{name}' is missing"):
            index_from({key: array for key, array in arrays.items() if key != name})
    with pytest.raises(ValueError, match="'other' is unknown"):
        index_from(arrays | {"other": arrays["minors"]})


@pytest.mark.parametrize("name", ["offsets", "majors", "minors", "positions", "weights"])
def test_the_full_check_finds_any_value_out_of_range(arrays, name):
    array = arrays[name]
    for place in np.linspace(0, len(array) - 1, 9).astype(int):
        for value in (-1, np.iinfo(array.dtype).max):
            damaged = array.copy()
            damaged[place] = value
            with pytest.raises(ValueError, match=f"'{name}'"):
                check_index(index_from(arrays | {name: damaged}))


@pytest.mark.parametrize("name", ["offsets", "majors", "times", "sums"])
@pytest.mark.parametrize("chunk", [1, 1000])
def test_the_full_check_finds_values_out_of_order(monkeypatch, arrays, name, chunk):
    monkeypatch.setattr(index_arrays, "CHUNK", chunk)
    check_index(index_from(arrays))
    arrays[name][1:-1] = arrays[name][1:-1][::-1]
    with pytest.raises(ValueError, match=f"'{name}'"):
        check_index(index_from(arrays))
