"""The builder's objects are those that PyG's own constructors make."""

import copy
import pickle

import pytest

pyg_data = pytest.importorskip("torch_geometric.data")
builder = pytest.importorskip("cugraph_renumber.interop.pyg_data")
BUYS = ("user", "buys", "item")


class Scaled(pyg_data.Data):
    def __init__(self, scale, **attributes):
        super().__init__(**attributes)
        self._scale = scale

    @property
    def scaled(self):
        return self.x * self._scale


def fields(data):
    """Return everything that the object and its stores hold, but for the links between them."""
    own = {name: value for name, value in vars(data).items() if "store" not in name}
    assert all(store._parent() is data for store in data.stores)
    stores = [(type(s), {**vars(s), "_parent": None}) for s in data.stores]
    return type(data), own, stores


def test_data(pyg):
    built, made = builder.build_data({"num_nodes": 3, "a": [1]}), pyg_data.Data(num_nodes=3, a=[1])
    for same in (built, copy.copy(built), built.clone(), pickle.loads(pickle.dumps(built))):
        assert fields(same) == fields(made)
    built.b, built._private = 1, 2
    assert fields(builder.build_data({})) == fields(pyg_data.Data())


def test_hetero_data(pyg):
    nodes, edges = {"user": {"num_nodes": 2}, "item": {"num_nodes": 1}}, {BUYS: {"a": [1]}}
    made = pyg_data.HeteroData(copy.deepcopy(nodes | edges), name="shop")
    built = builder.build_hetero_data(nodes, edges, {"name": "shop"})
    assert fields(built) == fields(made) and built["buys"].a == [1]
    built["shop_owner"].num_nodes, built.other = 1, 2
    assert fields(builder.build_hetero_data({}, {})) == fields(pyg_data.HeteroData())


def test_a_subclass_keeps_its_class_and_private_state_alone(torch):
    graph = Scaled(3, x=torch.ones(4, 1), tag=torch.ones(4), edge_index=torch.zeros(2, 2).long())
    assert graph.is_node_attr("tag")
    attributes = {"x": torch.ones(3, 1), "tag": torch.ones(2), "edge_index": graph.edge_index}
    built = builder.build_data(attributes, graph)
    assert type(built) is Scaled and built.scaled.tolist() == [[3]] * 3
    assert not built.is_node_attr("tag") and len(graph.x) == 4
