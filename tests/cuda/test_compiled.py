"""The compiled kernels under hostile schedules, and broken builds that those must catch."""

import re

import numpy as np
import pytest

import cugraph_renumber as cr
from cugraph_renumber.core import limits
from cugraph_renumber.engines.cuda import large_batches, primitives, small_batches, waves
from cugraph_renumber.engines.cuda.driver import CudaEngine
from tests.cuda import compiled
from tests.cuda.comparing import assert_same
from tests.samples import id_pool

if cause := compiled.why_not():
    pytest.skip(cause, allow_module_level=True)
pytestmark = pytest.mark.device

TILE, SMALL = primitives.TILE, small_batches.POSITIONS
ATOMIC = r"atom\.{}\s+(%\w+), (\[.+?\]), (\S+);"
CAS = r"atom\.(global|shared)\.cas\.b32\s+(\S+), (\S+), (\S+), (\S+);"
PLAIN_CAS = r"ld.\1.u32 \2, \3;\nsetp.eq.s32 %p9999, \2, \4;\n@%p9999 st.\1.u32 \3, \5;"
PLAIN_MIN = r"ld.u32 \1, \2;\nst.u32 \2, \3;"
PLAIN_XOR = r"ld.u64 \1, \2;\nxor.b64 %rd9999, \1, \3;\nst.u64 \2, %rd9999;"
BARRIER = r"bar\.sync\s+0;"
BROKEN = {  # the kernel, a pattern in its PTX, and what replaces it
    "a claim that is not atomic": ("insert", CAS, PLAIN_CAS),
    "a claim in shared memory that is not atomic": ("number_small", CAS, PLAIN_CAS),
    "a store for the minimum": ("insert", ATOMIC.format(r"global\.min\.s32"), PLAIN_MIN),
    "a toggle that is not atomic": ("insert", ATOMIC.format(r"global\.xor\.b64"), PLAIN_XOR),
    "no barrier before the flags are packed": ("insert", BARRIER, ""),
    "no barrier before the walk back": ("write_ids", BARRIER, ""),
    "no barriers in a small batch": ("number_small", BARRIER, ""),
    "keys compared in 32 bits": ("insert", r"setp\.(eq|ne)\.s64", r"setp.\1.s32"),
    "a block too many": ("write_map", r"setp\.(ge|le)\.s64", r"setp.gt.s64"),
    "an input written": ("map_small", r"ld\.global\.u64(\s+\S+, \S+);", r"atom.add.u64 \1, 0;"),
}


def contended(seed, dtype=np.int64):
    """Return columns whose spans end on and beside the sizes that the kernels care about."""
    rng = np.random.default_rng(seed)
    ends = [0, 1, 31, 32, 33, 90, TILE - 1, TILE, TILE + 1, 3 * TILE]
    sizes = np.vstack([rng.choice(ends, (4, 3)), rng.choice(ends[:6], (4, 3))])
    sizes = rng.permutation(np.vstack([sizes, [[SMALL // 2, 0, 0], [SMALL // 2, 0, 1]]]))
    batch, hop = np.divmod(np.arange(sizes.size, dtype=np.int32).repeat(sizes.ravel()), 3)
    pool = id_pool(rng, dtype, [3, 40, 700, 50_000][seed % 4])
    if seed % 3 == 1:  # IDs that differ only in their high half
        pool = np.arange(len(pool)).astype(dtype) << 4 * pool.itemsize
    src = rng.choice(pool, len(hop)).repeat([1, 5, 70][seed % 3])[: len(hop)]
    edges = {"src": src, "dst": rng.choice(pool, len(hop)), "hop": hop, "batch_id": batch}
    owners = rng.integers(0, 11, [0, 9, 3000][seed // 2 % 3])
    return edges, {"batch_id": owners, "vertex": rng.choice(pool, len(owners))}


def check(seed, dtype=np.int64, schedule="interleaved", **options):
    edges, seeds = contended(seed, dtype)
    on_device = {name: compiled.strict_cupy.asarray(column) for name, column in edges.items()}
    for column in on_device.values():
        column._memory.flags.writeable = False
    expected = cr.renumber(edges, seeds=seeds, check=False)
    with compiled.running(schedule, seed=seed, resident=8, **options):
        ours = cr.renumber(on_device, seeds=seeds, check=False)
        for name in ("src", "dst", "renumber_map"):
            assert_same(getattr(ours, name), getattr(expected, name))
        assert_same([b.seed_index for b in ours], [b.seed_index for b in expected])


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("seed", range(12))
def test_every_schedule_gives_the_cpus_bits(monkeypatch, seed, dtype):
    monkeypatch.setenv(waves.SCRATCH_VARIABLE, ["1024", "0.05"][seed % 2])
    monkeypatch.setattr(CudaEngine, "expected_runs", [1024, 4][seed // 6])
    check(seed, dtype, stale=seed % 3 > 0)
    check(seed, dtype, schedule=["free", "lockstep"][seed // 3 % 2])


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_build_is_caught(name):
    kernel, pattern, replacement = BROKEN[name]

    def edit(launched, ptx):
        if launched != kernel:
            return ptx
        if not re.search(pattern, ptx):
            pytest.fail("the pattern is no longer in the PTX")
        return re.sub(pattern, replacement, ptx)

    with pytest.raises((AssertionError, compiled.KernelError)):
        for seed in range(12):
            check(seed, edit=edit)


def test_the_largest_batch_keeps_positions_and_slots_within_int32():
    keys, spans = 2 * limits.MAX_BATCH_ROWS, 2 * limits.MAX_HOPS + 1
    assert keys + spans * TILE + large_batches.BIAS < large_batches.EMPTY
    assert large_batches.slots_before(limits.MAX_BATCH_ROWS, 0) < 2**31
