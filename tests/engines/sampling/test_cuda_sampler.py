"""The GPU's sampler gives the bits of the plain-Python one, and so the CPU's."""

import numpy as np
import pytest

from cugraph_renumber.engines.cpu.cpu_sampler import CpuSampler
from cugraph_renumber.engines.cuda.cuda_sampler import CudaSampler
from cugraph_renumber.engines.draws import batch_keys
from cugraph_renumber.engines.minibatches import Index, Layout, Request
from tests.cuda import compiled
from tests.engines.sampling import reference

ON_DEVICE = ("majors", "minors", "edges", "vertices")


def sample_on_device(cp, index, request):
    arrays = {name: getattr(index, name) for name in ("offsets", "minors", "positions")}
    index = index._replace(**{k: cp.asarray(a) for k, a in arrays.items() if a is not None})
    found = CudaSampler(index).sample(request)
    return found._replace(**{name: getattr(found, name).get() for name in ON_DEVICE})


@pytest.mark.parametrize("carry_over", [False, True])
@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("typed", [False, True])
def test_equals_the_reference(cp, typed, replace, carry_over):
    for seed in range(12):
        options = {"typed": typed, "replace": replace, "carry_over": carry_over}
        case = reference.random_case(seed, dtype=[np.int32, np.int64][seed % 2], **options)
        reference.assert_same(sample_on_device(cp, *case), reference.sample(*case))


def with_hubs(vertices, seeds, fanouts, **options):
    rng = np.random.default_rng(0)
    degrees = np.minimum(rng.zipf(1.5, vertices) - 1, 3000)
    offsets = np.append(0, degrees.cumsum()).astype(np.int32)
    minors = (rng.random(offsets[-1]) ** 3 * vertices).astype(np.int32)
    layout = Layout(np.array([vertices]), np.array([0]), np.array([0]), np.array([0, vertices]))
    counts = np.array([[seeds], [0], [1], [seeds]])
    given = rng.integers(0, vertices, counts.sum())
    request = Request(
        given, counts, np.array(fanouts)[:, None], batch_keys(2**64 - 5, 0, len(counts)), **options
    )
    return Index(layout, offsets, minors, None), request


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("fanouts", [[15, 10, 5], [-1, 2], [200]])
def test_large_batches_equal_the_cpus(cp, request, fanouts, replace):
    scale = 100 if request.node.callspec.params["cp"] == "gpu" else 1
    index, asked = with_hubs(5000 * scale, 100 * scale, fanouts, replace=replace)
    reference.assert_same(sample_on_device(cp, index, asked), CpuSampler(index).sample(asked))


@pytest.mark.skipif(bool(compiled.why_not()), reason=str(compiled.why_not()))
def test_a_hostile_schedule_gives_the_same_bits(strict):
    index, request = with_hubs(2000, 100, [6, 4])
    with compiled.running("interleaved", resident=4):
        ours = sample_on_device(strict, index, request)
    reference.assert_same(ours, CpuSampler(index).sample(request))
