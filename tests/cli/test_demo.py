"""The demo prints a true story, and says where it ran."""

import argparse

import numba
import pytest

import cugraph_renumber as cr
from cugraph_renumber.cli import demo
from tests import oracle


def run(*arguments):
    parser = argparse.ArgumentParser()
    demo.add_arguments(parser)
    return demo.run(parser.parse_args(arguments))


def no_gpu(*_, **__):
    raise cr.RenumberError("There is no GPU.")


def test_before_after_and_map_agree_with_the_rule(capsys):
    assert run() == 0
    tables = capsys.readouterr().out.strip().split("\n\n")[1:]
    before, after, table = (
        [[*map(int, line.split())] for line in t.splitlines()[2:]] for t in tables
    )
    batch, hop, src, dst = zip(*before, strict=True)
    assert all(max(ends) in demo.KARATE_CLUB[min(ends)] for ends in zip(src, dst, strict=True))
    *ends, rows, _ = oracle.renumber(src, dst, hop, batch, demo.SEEDS)
    assert [[row[column] for row in after] for column in (2, 3)] == ends
    assert table == [list(row) for row in rows]


def test_the_graph_is_zacharys(capsys):
    assert run() == 0
    assert "(Zachary 1977), 34 vertices and 156 directed edges" in capsys.readouterr().out


def test_without_a_gpu_it_says_cpu(capsys, monkeypatch):
    monkeypatch.setattr(demo, "pick_engine", no_gpu)
    assert run() == 0
    assert "on the CPU: there is no usable GPU" in capsys.readouterr().out


def test_asking_for_cuda_never_falls_back(monkeypatch):
    monkeypatch.setattr(demo, "pick_engine", no_gpu)
    with pytest.raises(cr.RenumberError, match="no GPU"):
        run("--engine", "cuda")


def test_only_a_real_device_is_called_a_gpu(engine, capsys):
    assert run("--engine", engine) == 0
    real = engine == "cuda" and not numba.config.ENABLE_CUDASIM
    assert f"Renumbered on the {'GPU' if real else 'CPU'}" in capsys.readouterr().out
