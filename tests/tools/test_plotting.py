"""What the picture of a batch holds."""

import io

import pandas as pd
import pytest

import cugraph_renumber as cr
from cugraph_renumber.tools.plotting import plot_batch
from tests.cuda.device import stand_in
from tests.samples import ORDERS, SCHEMA

pyplot = pytest.importorskip("matplotlib.pyplot")
ROWS = pd.DataFrame({"src": [30, 10, 10, 20], "dst": [40, 20, 30, 20], "hop": [1, 0, 0, 1]})


@pytest.fixture(autouse=True)
def no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def drawn(ax):
    """Render, and return {position: (new ID, old ID)} from the labels."""
    ax.figure.savefig(io.BytesIO())
    pairs = zip(ax.texts[::2], ax.texts[1::2], strict=True)
    return {new.get_position(): (new.get_text(), old.get_text()) for new, old in pairs}


def arrows(ax):
    """Return the old IDs at the tail and the head of each arrow."""
    labels = drawn(ax)
    return sorted(tuple(labels[end][1] for end in arrow._posA_posB) for arrow in ax.patches)


@pytest.mark.parametrize("order", ORDERS)
def test_vertices_stand_in_their_hop_and_arrows_join_them(order):
    rows = pd.concat([ROWS.assign(batch_id=8), ROWS.assign(batch_id=3, dst=99)])
    result = rows.renumber(seeds={8: [50, 10]}, order=order, check=False)
    ax = plot_batch(result.batch(8))
    table = result.renumber_map.query("batch_id == 8")
    assert {(x, *ids) for (x, _), ids in drawn(ax).items()} == {
        (row.hop, str(row.local_id), str(row.vertex)) for row in table.itertuples()
    }
    assert arrows(ax) == [("10", "20"), ("10", "30"), ("20", "20"), ("30", "40")]


def test_each_type_counts_from_zero_and_is_in_the_legend():
    rows = pd.DataFrame({"src": [7, 7], "dst": [8, 9], "edge_type": ["likes", "follows"]})
    ax = plot_batch(rows.renumber(schema=SCHEMA)[0])
    assert sorted(drawn(ax).values()) == [("0", "7"), ("0", "8"), ("1", "9")]
    assert arrows(ax) == [("7", "8"), ("7", "9")]
    legend = [text.get_text() for text in ax.get_legend().get_texts()]
    assert legend == ["user", "item", "user:likes:item", "user:follows:user"]


def test_user_text_stays_text():
    """As mathtext, `$\\bad$` would raise when rendered."""
    odd = r"$\bad$"
    schema = cr.Schema(["_N", odd], [("_N", "r", odd)])
    rows = pd.DataFrame({"src": [odd], "dst": ["a\nb" + "c" * 99], "batch_id": [odd]})
    ax = plot_batch(rows.renumber(schema=schema)[0])
    assert [old for _, old in drawn(ax).values()] == [odd, r"a\nbccccc...ccccccccc"]
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == ["_N", odd]
    assert odd in ax.get_title()


def test_draws_on_the_given_axes():
    ax = pyplot.subplots()[1]
    assert plot_batch(ROWS.renumber()[0], ax) is ax
    assert len(pyplot.get_fignums()) == 1


@pytest.mark.parametrize("seeds", [[], [4]])
def test_batch_without_rows(seeds):
    ax = plot_batch(ROWS[:0].renumber(seeds=seeds)[0])
    assert list(drawn(ax).values()) == [("0", str(seed)) for seed in seeds]


@pytest.mark.parametrize(
    "rows",
    [
        {"src": 0, "dst": range(1, 42)},
        {"src": 0, "dst": [1] * 301},
        {"src": 0, "dst": [1], "hop": 8},
    ],
)
def test_refuses_a_batch_too_large_to_read(rows):
    with pytest.raises(cr.RenumberError, match="too large to read"):
        plot_batch(pd.DataFrame(rows).renumber()[0])
    assert not pyplot.get_fignums()


def test_a_batch_of_the_cupy_stand_in():
    rows = ROWS.assign(edge_type=2)
    with stand_in() as cp:
        arrays = {name: cp.asarray(rows[name].to_numpy(copy=True)) for name in rows}
        ax = cr.renumber(arrays, schema=SCHEMA)[0].plot()
    assert drawn(ax) == drawn(rows.renumber(schema=SCHEMA)[0].plot())
