"""Reading PyG's graphs, and graphs of tensors."""

import numpy as np
import pytest

import cugraph_renumber as cr

torch = pytest.importorskip("torch")
pyg = pytest.importorskip("torch_geometric.data")
pytestmark = pytest.mark.filterwarnings("ignore:Sparse")
EDGES = [[2, 4, 0, 1], [0, 0, 3, 3]]


@pytest.mark.parametrize("layout", ["sparse_coo", "sparse_csr", "sparse_csc"])
def test_a_sparse_adj_t_is_sampled(layout):
    dense = torch.zeros(4, 6)
    dense[EDGES[1], EDGES[0]] = torch.tensor([1.0, 2, 3, 4])
    data = pyg.HeteroData()
    adj_t = data["a", "to", "b"].adj_t = dense.to_sparse(layout=getattr(torch, layout))
    graph = cr.Graph(data)
    assert graph.num_vertices == {"a": 6, "b": 4}
    edges = cr.sample_neighbors(graph, {"b": [3, 0]}, [-1]).edges
    assert (edges["src"].tolist(), edges["dst"].tolist()) == ([0, 1, 2, 4], [3, 3, 0, 0])
    assert adj_t.values()[edges["edge_id"]].tolist() == [3, 4, 1, 2]


def test_a_graph_without_edge_types_gives_its_seeds():
    data = pyg.HeteroData()
    data["reader"].x, data["book"].x = torch.zeros(6, 1), torch.zeros(3, 1)
    batch = cr.sample_neighbors(cr.Graph(data), {"book": [2, 0]}, [3]).renumber()[0]
    assert batch.vertices["book"].tolist() == [2, 0]


@pytest.mark.parametrize(
    ("dtype", "late"), [("float32", 2**24), ("bfloat16", 256), ("float16", 2048)]
)
def test_times_that_their_dtype_cannot_tell_apart_are_refused(dtype, late):
    def graph(last):
        time = torch.tensor([0, 1, 2, last], dtype=getattr(torch, dtype))
        return cr.Graph(
            pyg.Data(edge_index=torch.tensor(EDGES), time=time, num_nodes=5), time="time"
        )

    assert cr.sample_neighbors(graph(late - 1), [3], [-1], seed_time=late - 2).edges["src"] == 0
    with pytest.raises(cr.RenumberError, match=f"{dtype} values are 2 apart"):
        graph(late)


def test_a_graph_keeps_the_attributes_of_nodes_and_edges():
    data = pyg.Data(torch.rand(5, 2), torch.tensor(EDGES), torch.rand(4), name="g", num_nodes=5)
    indexed = cr.Graph(data)._indexed
    assert indexed.vertex_tables(0) == {"x": data.x}
    assert indexed.edge_tables(0) == {"edge_attr": data.edge_attr}
    with pytest.raises(cr.RenumberError, match="already fixes x"):
        cr.Graph(data, x=data.x)


def test_a_graph_keeps_no_view_of_a_tensor():
    from tests.inputs.test_tensors import views_in

    edges, by_edge, by_vertex = torch.tensor(EDGES), torch.arange(4), torch.arange(5)
    data = pyg.Data(edge_index=edges, t=by_vertex, w=by_edge, num_nodes=5)
    graphs = [
        cr.Graph(edges, time=by_edge * 2**40, weight=by_edge.double(), x=by_vertex, y=by_vertex),
        cr.Graph({"src": edges[0], "dst": edges[1], "t": by_edge * 2**40}, time="t"),
        cr.Graph(edges, vertices=by_vertex.flip(0)),
        cr.Graph(edges, vertex_time=by_vertex),
        cr.Graph(data, time="t", weight="w"),
    ]
    for graph in graphs:
        graph._indexed.edge_tables(0), graph._indexed.edge_ticks(np.arange(2)), graph.vertices
        assert not views_in(graph)
