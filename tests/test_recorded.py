"""Samples that PyG and DGL drew, with those libraries' own numbering."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr

pytestmark = pytest.mark.filterwarnings("error")  # a real sample fits its seeds

UNTYPED = ["pyg_cora", "pyg_directed", "pyg_replace", "dgl_citeseer", "dgl_directed", "dgl_replace"]
TYPED = ["pyg_hetero", "pyg_hetero_link", "dgl_hetero"]


class Case:
    def __init__(self, shared, name):
        folder = shared / "cases" / "recorded" / name
        self.facts = json.loads((folder / "case.json").read_text())
        self.sample, self.seeds, self.edges, self.map = (
            pd.read_parquet(folder / f"{table}.parquet")
            for table in ("sample", "seeds", "expected_edges", "expected_map")
        )
        self.options = {
            "seeds": self.seeds,
            "major": self.facts["major"],
            "num_hops": len(self.facts["fanouts"]),
        }
        if "node_types" in self.facts:
            self.options["schema"] = cr.Schema(self.facts["node_types"], self.facts["edge_types"])

    def assert_reproduced(self, result):
        assert result.edges[["src", "dst"]].sort_index().to_dict("list") == self.edges.to_dict(
            "list"
        )
        assert result.renumber_map[self.map.columns].to_dict("list") == self.map.to_dict("list")


def plain(counts):
    """Return counts as `case.json` spells them."""
    if not isinstance(counts, dict):
        return counts.tolist()
    return {k if isinstance(k, str) else ":".join(k): v.tolist() for k, v in counts.items()}


def up_to(nodes_per_hop, hop):
    if isinstance(nodes_per_hop, dict):
        return {name: up_to(counts, hop) for name, counts in nodes_per_hop.items()}
    return nodes_per_hop[: hop + 1].sum()


@pytest.mark.parametrize("name", UNTYPED + TYPED)
@pytest.mark.parametrize("seeded", [True, False])
def test_a_wrong_description_is_named_and_its_advice_is_right(shared, name, seeded):
    case = Case(shared, name)
    del case.options["num_hops"]
    hops = int(case.sample["hop"].max()) + 1
    options = case.options | ({} if seeded else {"seeds": None})
    right = case.sample.renumber(**options)
    hop, last = case.sample["hop"], hops - 1
    layers, other = ("cumulative", "per_hop")[:: 1 if case.facts["framework"] == "pyg" else -1]
    for rows, wrong, advice in [
        (case.sample, {"major": "src"}, {"major": "dst"}),
        (case.sample.assign(hop=hop + 1), {}, {"hops": list(range(1, hops + 1))}),
        (case.sample.assign(hop=last - hop), {}, {"hops": list(range(last, -1, -1))}),
        (case.sample.assign(hop=hops - hop), {}, {"hops": list(range(hops, 0, -1))}),
        (case.sample.rename(columns={"hop": "depth"}), {}, {"columns": {"hop": "depth"}}),
    ]:
        with pytest.raises(cr.RenumberError) as refusal:
            result = rows.renumber(**options | wrong)
            assert not seeded
            result[0].blocks(layers)
        assert {option.name: option.value for option in refusal.value.options[:1]} == advice
        advised = rows.renumber(**options | advice)
        assert advised.renumber_map.equals(right.renumber_map)
        pd.testing.assert_frame_equal(advised.restore(), rows)
    for batch in right:
        assert len(pickle.loads(pickle.dumps(batch)).blocks(layers)) == hops
    with pytest.raises(cr.RenumberError, match=f"Pass layers='{layers}'"):
        right[0].blocks(other)


@pytest.mark.parametrize("name", UNTYPED + TYPED)
def test_ids_and_counts(shared, name, engine):
    case = Case(shared, name)
    result = case.sample.renumber(**case.options, engine=engine)
    case.assert_reproduced(result)
    pd.testing.assert_frame_equal(result.restore(), case.sample)
    for batch, recorded in zip(result, case.facts["batches"], strict=True):
        assert batch.batch_id == recorded["batch_id"]
        if case.facts["framework"] == "pyg":
            assert plain(batch.nodes_per_hop) == recorded["num_sampled_nodes"]
            assert plain(batch.edges_per_hop) == recorded["num_sampled_edges"]
            continue
        edges = sum(batch.edges_per_hop.values()) if name in TYPED else batch.edges_per_hop
        for block in recorded["blocks"]:
            assert up_to(batch.nodes_per_hop, block["hop"]) == block["num_dst"]
            assert up_to(batch.nodes_per_hop, block["hop"] + 1) == block["num_src"]
            assert edges[block["hop"]] == block["num_edges"]


@pytest.mark.parametrize("name", UNTYPED + TYPED)
def test_batches_and_hops_may_interleave(shared, name):
    case = Case(shared, name)
    turn = case.sample.groupby(["batch_id", "hop"]).cumcount()
    dealt = case.sample.iloc[np.lexsort((-case.sample["hop"], turn))]
    case.assert_reproduced(dealt.renumber(**case.options))


@pytest.mark.parametrize("name", TYPED)
def test_rows_concatenated_per_edge_type(shared, name, engine):
    """The frameworks hold one table per edge type; the schema lists them in their order."""
    case = Case(shared, name)
    ids = case.sample["edge_type"].map(case.facts["edge_types"])
    joined = case.sample.assign(edge_type=ids).sort_values("edge_type", kind="stable")
    assert not joined.index.is_monotonic_increasing
    case.assert_reproduced(joined.renumber(**case.options, engine=engine))


@pytest.mark.parametrize("name", UNTYPED + TYPED)
def test_vertex_hops_agree(shared, name):
    case = Case(shared, name)
    hops = case.sample.renumber.vertex_hops(**case.options)
    table = case.sample.renumber(**case.options).renumber_map[hops.columns]
    pd.testing.assert_frame_equal(hops, table.sort_values(list(hops.columns), ignore_index=True))
