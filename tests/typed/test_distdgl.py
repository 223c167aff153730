"""Reading DistDGL partition configs."""

import copy
import json
from collections import Counter
from itertools import permutations

import fsspec
import numpy as np
import pandas as pd
import pytest

import cugraph_renumber as cr

CONFIG = {
    "num_nodes": 12,
    "ntypes": {"user": 1, "item": 0},
    "etypes": {"user:likes:item": 1, "user:buys:item": 0},
    "node_map": {"user": [[2, 5], [9, 12]], "item": [[0, 2], [5, 9]]},
    "edge_map": {"user:likes:item": [[1, 2], [3, 4]], "user:buys:item": [[0, 1], [2, 3]]},
}
TYPES = ["item", "user"], ["user:buys:item", "user:likes:item"]
SCHEMA = cr.Schema(*TYPES, node_ranges=CONFIG["node_map"])


@pytest.fixture
def read():
    """Read a config, given as bytes or as a value, from fsspec's in-memory file system."""
    files = fsspec.filesystem("memory")

    def read(config, **options):
        data = config if isinstance(config, bytes) else json.dumps(config).encode()
        files.pipe_file("/distdgl/config.json", data)
        return cr.Schema.from_distdgl("memory://distdgl/config.json", **options)

    yield read
    files.rm("/distdgl", recursive=True)


def shuffled(value, rng):
    if not isinstance(value, dict):
        return value
    return {key: shuffled(value[key], rng) for key in rng.permutation(list(value)).tolist()}


def test_ids_come_from_the_values(read):
    assert read(CONFIG) == SCHEMA
    assert read(CONFIG, global_ids=False) == cr.Schema(*TYPES)


def test_a_local_path_is_no_pattern_and_may_have_a_bom(tmp_path):
    path = tmp_path / "graph [1]*.json"
    path.write_text(json.dumps(CONFIG), encoding="utf-8-sig")
    assert cr.Schema.from_distdgl(path) == SCHEMA


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(cr.RenumberError, match=r"absent\.json.*No such file"):
        cr.Schema.from_distdgl(tmp_path / "absent.json")


def test_ids_resolve_as_in_dgl(shared):
    schema = cr.Schema.from_distdgl(shared / "cases/distdgl/config.json")
    expected = json.loads((shared / "cases/distdgl/expected_ids.json").read_text())
    types, ids = schema.resolve(np.arange(120))
    assert (types.tolist(), ids.tolist()) == (expected["ntype_id"], expected["per_type_id"])


def test_every_order_of_each_real_table_gives_the_same_schema(shared, read):
    config = json.loads((shared / "cases/distdgl/config.json").read_text())
    schema = read(config)
    assert schema.node_types == ("coupon", "item", "shop", "user")
    assert schema.edge_types[4] == ("user", "likes", "item")
    for table in ("ntypes", "etypes", "node_map", "edge_map"):
        for items in permutations(config[table].items()):
            assert read({**config, table: dict(items)}) == schema


def test_shuffling_all_real_keys_gives_the_same_results(shared, read):
    config = json.loads((shared / "cases/distdgl/config.json").read_text())
    rows = pd.DataFrame({"src": [80, 80, 72], "dst": [2, 17, 42], "edge_type": [4, 5, 2]})
    rng = np.random.default_rng(0)
    for _ in range(30):
        batch = rows.renumber(schema=read(shuffled(config, rng)), seeds=[41], check=False)[0]
        assert [(name, ids.tolist()) for name, ids in batch.vertices.items()] == [
            ("coupon", [41]),
            ("item", [2, 42]),
            ("shop", [72, 17]),
            ("user", [80]),
        ]


def test_configs_from_before_dgl_1(read):
    one_type = {"ntypes": {"u": 0}, "etypes": {"b": 1, "a": 0}, "node_map": {"u": [[0, 4]]}}
    assert read(one_type) == cr.Schema(["u"], ["u:a:u", "u:b:u"], type_offsets=[0, 4])
    for node_map in ([5, 9], "node_map.npy"):
        assert read({"node_map": node_map}) == cr.Schema(["_N"], ["_N:_E:_N"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"etypes": {"likes": 0}, "edge_map": None}, "do not say which of .* they join"),
        ({"ntypes": ["item", "user"]}, "must map names to IDs"),
        ({"ntypes": {"item": 0, "user": 0}}, "duplicate IDs"),
        ({"etypes": {"user:buys:item": 0}}, r"differ in \['user:likes:item'\]"),
        ({"node_map": "node_map.npy"}, "global_ids=False"),
        ({"num_nodes": 13}, "must agree"),
        ({"node_map": {"user": [[9, 12]], "item": [[0, 2], [5, 9]]}}, "covers 9 of"),
    ],
)
def test_bad_configs(read, changes, message):
    with pytest.raises(cr.RenumberError, match=message):
        read({**CONFIG, **changes})


def test_a_repeated_key_is_refused(read):
    text = json.dumps(CONFIG).replace('"user": 1', '"user": 0, "user": 1')
    with pytest.raises(cr.RenumberError, match="'user' appears twice"):
        read(text.encode())


ODD = [None, True, -1, 0, 1, 2, 12, 1.0, 2**70, "", "a:b", "user", [], {}, [[]], [[0, 12]], [0, 2]]


def mutated(rng):
    """Return the bytes of CONFIG with one change to its values, its keys or its bytes."""
    config = copy.deepcopy(CONFIG)
    parent, child = None, config
    while child and isinstance(child, dict | list) and (parent is None or rng.random() < 0.75):
        keys = list(child) if isinstance(child, dict) else range(len(child))
        parent, key = child, keys[rng.integers(len(keys))]
        child = parent[key]
    odd, change = ODD[rng.integers(len(ODD))], rng.integers(6)
    if change == 0:
        parent[key] = odd
    elif change == 1:
        del parent[key]
    elif change == 2 and isinstance(parent, dict):
        parent[str(odd)] = parent.pop(key)
    elif change == 3 and isinstance(parent, dict):
        parent["REPEAT"] = odd
    data = bytearray(json.dumps(shuffled(config, rng)).replace("REPEAT", str(key)).encode())
    if change == 4:
        data[rng.integers(len(data))] = rng.choice(list(b'0123456789-.:,"[]{} e\0\xff'))
    return bytes(data[: rng.integers(len(data))] if change == 5 else data)


def assert_says_what_the_file_says(schema, data):
    def no_repeats(pairs):
        assert len(dict(pairs)) == len(pairs)
        return dict(pairs)

    config = json.loads(data, object_pairs_hook=no_repeats)
    names = {"ntypes": schema.node_types, "etypes": [":".join(t) for t in schema.edge_types]}
    for table, by_id in names.items():
        assert config[table] == {name: i for i, name in enumerate(by_id)}
        assert {type(i) for i in config[table].values()} == {int}
    everyone = []
    for name, kind in config["ntypes"].items():
        owned = [v for start, stop in config["node_map"][name] for v in range(start, stop)]
        types, ids = schema.resolve(owned)
        assert (types.tolist(), ids.tolist()) == ([kind] * len(owned), list(range(len(owned))))
        everyone += owned
    assert sorted(everyone) == list(range(12))


def test_fuzz_gives_a_right_schema_or_our_error(read):
    rng, outcomes = np.random.default_rng(5), Counter()
    for _ in range(3000):
        data = mutated(rng)
        try:
            schema = read(data)
        except cr.RenumberError:
            outcomes["refused"] += 1
        else:
            outcomes["read"] += 1
            assert_says_what_the_file_says(schema, data)
    assert min(outcomes["refused"], outcomes["read"]) > 300
