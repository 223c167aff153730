"""A cause that every partition finds is told once. test_cluster.py has it across processes."""

import pytest

import cugraph_renumber as cr
from tests.distributed import jobs, test_split_batches

pytestmark = pytest.mark.filterwarnings("error")
FROM_ONE = [jobs.rows((1, 2, 1, batch), (2, 3, 2, batch)) for batch in range(3)]
ROUTES = {
    **{
        name: test_split_batches.ROUTES[name]
        for name in ("compute", "persist", "to_parquet", "dask.compute", "edges", "map")
    },
    "persist.compute": lambda lazy, path: lazy.persist().compute(),
    "persist.to_parquet": lambda lazy, path: lazy.persist().to_parquet(path),
    "dask.persist.edges": lambda lazy, path: ROUTES["dask.persist"](lazy, path).edges.compute(),
    "dask.persist": lambda lazy, path: test_split_batches.through("persist", lazy),
}


@pytest.mark.parametrize("route", [name for name in ROUTES if name != "dask.persist"])
def test_each_cause_is_told_once(dd, route, tmp_path):
    lazy = jobs.from_partitions(dd, FROM_ONE).assign(src_type=0, dst_type=1).renumber()
    with pytest.warns(cr.RenumberWarning) as caught:
        ROUTES[route](lazy, tmp_path)
    assert sorted(each.message.options[0].name for each in caught) == ["hops", "schema"]


def test_a_warning_points_at_the_users_line(dd):
    with pytest.warns(cr.RenumberWarning, match=r"hops=\[1, 2\]") as caught:
        jobs.from_partitions(dd, FROM_ONE).renumber().compute(scheduler="threads")
    assert caught[0].filename == __file__


def test_the_rows_that_dask_invents_give_no_warning(dd):
    ddf = jobs.from_partitions(dd, [jobs.rows((4, 2, 0, 0))])
    assert ddf.map_partitions(cr.renumber_partition)["dst_local"].compute().tolist() == [1]
