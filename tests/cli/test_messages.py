"""Errors and warnings speak of flags that exist, and the manual's commands do what it shows."""

import doctest
import re
import shlex
import socket
from pathlib import Path

import pandas as pd
import pytest

import cugraph_renumber as cr
from cugraph_renumber.cli.messages import as_flag
from cugraph_renumber.core.errors import NAME, Option

PACKAGE = Path(cr.__file__).parent


@pytest.mark.parametrize(
    ("option", "flag"),
    [
        (Option("overwrite", True), "--overwrite"),
        (Option("compress_per_hop", False), "--no-compress-per-hop"),
        (Option("global_ids", False), "--per-type-ids"),
        (Option("seeds"), "--seeds"),
        (Option("hops", [2, 1, 0]), "--hops 2,1,0"),
        (
            Option("columns", {"src": "from id", "hop": None}),
            "--column src='from id' --column hop=",
        ),
        (Option("columns", {"batch_id": ["epoch", NAME]}), "--column batch_id=epoch,NAME"),
    ],
)
def test_an_option_as_a_flag(option, flag):
    assert as_flag(option) == flag


def test_every_option_that_a_message_can_name_has_a_flag(command):
    folders = ("core", "inputs", "engines", "interop/cugraph", "distributed")
    code = "".join(p.read_text() for folder in folders for p in (PACKAGE / folder).rglob("*.py"))
    flags = {as_flag(Option(name)).split()[0] for name in re.findall(r'Option\("(\w+)"', code)}
    assert len(flags) > 10
    assert flags - {"batch_ids="} <= set(re.findall(r"--[\w-]+", command("run", "--help").out))


def test_a_warning_is_printed_once_even_when_quiet(command):
    for batch in range(3):
        Path(f"{batch}.csv").write_text(f"src,dst,hop,batch_id\n2,1,0,{batch}\n3,2,1,{batch}\n")
    pd.DataFrame({"batch_id": range(3), "vertex": 1}).to_parquet("seeds.parquet")
    argv = ["run", "*.csv", "out", "--seeds=seeds.parquet", "-q", "--overwrite"]
    code, _, err = command(*argv)
    (line,) = err.splitlines()
    assert code == 0
    assert line.startswith("cugraph-renumber: warning: ")
    assert "--major dst" in line
    assert command(*argv, "--major=dst") == (0, "", "")


def test_users_text_is_neither_reworded_nor_obeyed(command):
    Path("in.csv").write_text("src,dst,a overwrite=True\x1b[2J\n1,2,3\n")
    assert command("run", "in.csv", "out").code == 0
    assert "a overwrite=True\\x1b[2J" in command("info", "out").out
    assert "a overwrite=True\\x1b[2J" in command("run", "a overwrite=True\x1b[2J", "new").err


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("argv", ["run s3://b/in out", "run in.csv s3://b/out", "info s3://b/out"])
def test_an_endpoint_that_does_not_answer(command, argv):
    pytest.importorskip("s3fs")
    Path("in.csv").write_text("src,dst\n1,2\n")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        options = f"""{{"endpoint_url": "http://127.0.0.1:{ours.getsockname()[1]}", "anon": true,
            "config_kwargs": {{"retries": {{"max_attempts": 0}}}}}}"""
        outcome = command(*argv.split(), "--storage-options", options)
    assert outcome.code == 1
    assert "Cannot reach s3://b/" in outcome.err
    assert "--storage-options" in outcome.err


def test_the_manual(command):
    page = (Path(__file__).parents[2] / "docs/cli.md").read_text()
    steps = re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", page, re.MULTILINE)
    assert len(steps) > 5
    for line, shown in steps:
        program, *argv = shlex.split(line)
        if program == "printf":
            Path(argv[2]).write_text(argv[0].replace("\\n", "\n"))
            continue
        code, out, err = command(*argv)
        assert (code, err) == (0, "")
        assert doctest.OutputChecker().check_output(shown, out, doctest.ELLIPSIS), out
