"""Errors and warnings speak of flags that exist, and the manual's commands do what it shows."""

import doctest
import re
import shlex
import socket
from pathlib import Path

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
        (Option("check", False), "--no-check"),
        (Option("hops", [-1, 0]), "--hops=-1,0"),
        (Option("columns", {"batch_id": ["label"]}), "--column batch_id=label,"),
        (Option("seeds"), "--seeds"),
        (Option("hops", [2, 1, 0]), "--hops 2,1,0"),
        (
            Option("columns", {"src": "from id", "hop": None}),
            "--column src='from id' --column hop=''",
        ),
        (Option("columns", {"batch_id": ["epoch", NAME]}), "--column batch_id=epoch,NAME"),
    ],
)
def test_an_option_as_a_flag(option, flag):
    assert as_flag(option) == flag


def test_every_option_that_a_message_can_name_has_a_flag(command):
    parts = ("core/*", "inputs/*", "engines/*", "interop/cugraph/*", "distributed/*", "store/*")
    files = [path for part in parts for path in PACKAGE.glob(f"{part}.py")]
    code = "".join(path.read_text() for path in files)
    names = set(re.findall(r'Option\("(\w+)"', code))
    flags = {as_flag(Option(name, name != "check")).split()[0] for name in names}
    assert len(flags) > 10
    assert flags - {"batch_ids="} <= set(re.findall(r"--[\w-]+", command("run", "--help").out))


@pytest.mark.parametrize(
    ("edges", "flag"),
    [
        ("src,dst,hop\n2,1,0\n3,2,1\n", "--major dst"),
        ("src,dst,hop\n2,1,0\n3,2,1\n", "--no-check"),
        ("src,dst,hop\n1,2,1\n2,3,2\n", "--hops 1,2"),
        ("src,dst,depth\n1,2,0\n2,3,1\n", "--column hop=''"),
    ],
)
def test_the_flag_that_an_error_names_settles_it(command, edges, flag):
    Path("in.csv").write_text(edges)
    Path("seeds.csv").write_text("vertex\n1\n")
    argv = ["run", "in.csv", "out", "--seeds=seeds.csv", "-q"]
    code, _, err = command(*argv)
    assert (code, flag in err) == (1, True), err
    assert command(*argv, *shlex.split(flag)) == (0, "", "")


def test_a_warning_is_printed_once_even_when_quiet(command):
    Path("in.csv").write_text("src,dst\n1,2\n")
    Path("out/edges").mkdir(parents=True)
    Path(f"out/edges/part-00000-{'0' * 16}.parquet").touch()
    code, _, err = command("run", "in.csv", "out", "-q", "--overwrite")
    (line,) = err.splitlines()
    assert code == 0
    assert line.startswith("cugraph-renumber: warning: ")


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
