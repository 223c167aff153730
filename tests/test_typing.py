"""What an editor and a type checker see of the public interface."""

import inspect
import pydoc
import re
import subprocess
import sys
import typing
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

import cugraph_renumber as cr
from cugraph_renumber.api import Keywords

REJECTED = [
    'cr.renumber(df, majr="dst")',
    'cr.renumber(df, order="stabel")',
    'cr.renumber_arrays([1], [2], engine="gpu")',
    'cr.renumber_partition(df, major="source")',
    "cr.vertex_hops(df, num_hop=2)",
    'cr.vertex_hops(df, engine="cuda")',
    'cr.renumber_arrays([1], [2], split_batches="trust")',
    "result[0].blocks()",
    "result[0].to_dgl()",
    "cr.validate(df, result, tie=False)",
    'cr.from_cugraph(df, compression="CRS")',
    'cr.read_bulk_sampler("samples", majr="dst")',
    'cr.sample_neighbors(df, [1], [2], style="pig")',
    'cr.LinkSeeds(df, order="ascending")',
    'cr.read_parqet("store")',
    'cr.read_parquet("store", device="gpu")',
    "cr.renumber(df).edgs",
    'result[0].blocks(layers="cumulativ")',
]
REVEALED = {
    'cr.renumber(df, hops=range(1, 3), columns={"batch_id": ["a", "b"]})': "RenumberResult",
    'cr.renumber({"src": [1], "dst": [2]})': "RenumberResult",
    "cr.renumber(Collection())": "LazyResult",
    "cr.renumber(Collection()).compute()": "RenumberResult",
    "cr.renumber_arrays([1], [2])[0]": "Batch",
    'cr.read_parquet("store")': "RenumberResult",
    "cr.sample_neighbors(df, [1], [2])": "NeighborSample",
}
HEADER = """\
import typing
import cugraph_renumber as cr
class Collection:
    def __dask_keys__(self) -> list[str]: return []
df: typing.Any  # as a pandas or a cuDF frame is, which come without types
result: cr.RenumberResult
"""


def public_callables():
    """Yield the name and the function of each public call and method."""
    modules = [cr]
    if find_spec("torch_geometric"):
        import cugraph_renumber.pyg

        modules.append(cugraph_renumber.pyg)
    owners = {name: getattr(module, name) for module in modules for name in module.__all__}
    for name, owner in (owners | {"df.renumber": type(pd.DataFrame().renumber)}).items():
        if not inspect.isclass(owner):
            yield name, owner
            continue
        for member, value in vars(owner).items():
            value = getattr(value, "__func__", value)
            special = member in ("__init__", "__call__", "__getitem__", "__iter__")
            if inspect.isfunction(value) and (special or not member.startswith("_")):
                yield f"{name}.{member}", value


@pytest.mark.filterwarnings("ignore")  # of the frameworks that are imported
def test_every_public_call_names_its_options_and_its_result():
    found = dict(public_callables())
    assert {"renumber", "Batch.to_pyg", "Schema.from_json", "df.renumber.describe"} <= {*found}
    vague = {}
    for name, function in found.items():
        signature = inspect.signature(function)
        passes_on = re.search(r"Loader\.|Sampler\.sample_from", name)  # as PyG's own classes do
        rest = [p.annotation for p in signature.parameters.values() if p.kind is p.VAR_KEYWORD]
        if rest not in ([], ["NoReturn"]) and not passes_on:
            vague[name] = "takes any keyword"
        returned = signature.return_annotation
        alias = inspect.unwrap(function).__globals__.get(returned)
        if returned is signature.empty or typing.Any in (returned, alias):
            vague[name] = "returns Any"
    assert vague == {"RenumberResult.restore": "returns Any"}  # a frame of the input's library


@pytest.mark.parametrize(
    ("call", "unused"),
    [
        (cr.vertex_hops, {"order", "disjoint", "engine", "threads", "split_batches"}),
        (cr.renumber_arrays, {"columns", "split_batches"}),
    ],
)
def test_a_call_takes_only_the_options_that_it_uses(call, unused):
    assert set(Keywords.__annotations__) - set(inspect.signature(call).parameters) == unused
    for name in unused:
        with pytest.raises(cr.RenumberError, match=f"Unknown option '{name}'"):
            call({"src": [1], "dst": [2]}, **{name: None})


def test_help_shows_the_options():
    parameters = inspect.signature(cr.renumber).parameters
    assert list(parameters)[1:] == list(Keywords.__annotations__)
    for call in (cr.renumber, cr.renumber_arrays, type(pd.DataFrame().renumber)):
        assert "order: Order = stable" in pydoc.render_doc(call).replace("'", "")


def test_public_classes_give_the_package_as_their_module():
    classes = [value for name in cr.__all__ if inspect.isclass(value := getattr(cr, name))]
    assert {cls.__name__: cls.__module__ for cls in classes} == {
        cls.__name__: "cugraph_renumber" for cls in classes
    }


def test_mypy_rejects_misspellings_and_knows_the_results(tmp_path):
    pytest.importorskip("mypy")
    lines = [*HEADER.splitlines(), *REJECTED, *(f"reveal_type({call})" for call in REVEALED)]
    (script := tmp_path / "program.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", str(script)]
    said = subprocess.run(command, cwd=Path(cr.__file__).parents[1], capture_output=True, text=True)
    errors = {lines[int(n) - 1] for n in re.findall(r"program.py:(\d+): error", said.stdout)}
    assert errors == set(REJECTED), said.stdout + said.stderr
    assert re.findall(r'Revealed type is "(?:[\w.]*\.)?(.*)"', said.stdout) == list(
        REVEALED.values()
    )
