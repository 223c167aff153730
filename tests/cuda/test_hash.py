"""The hash spreads the IDs that graphs really have."""

import numpy as np
import pytest

from cugraph_renumber.engines.cuda import primitives

N = 50_000
STEPS = np.arange(N)
KEYS = {
    **{f"stride 2**{bits}": STEPS << bits for bits in (0, 1, 8, 16, 20, 29, 32, 40, 47)},
    **{f"stride {step}": STEPS * step for step in (-1, 3, 1000, 10**6, 10**9, 2**32 + 1, 10**14)},
    "type in the high bits": (STEPS % 50 << 56) + STEPS // 50,
    "pairs": (STEPS % 224 << 32) + STEPS // 224,
    "ends of the range": np.concatenate([-(2**63) + STEPS[::2], 2**63 - 1 - STEPS[::2]]),
}


@pytest.mark.parametrize("name", KEYS)
def test_probes_stay_short_in_a_half_full_table(name):
    size = 2 * N
    homes = np.sort(primitives.home_slot.py_func(KEYS[name], size))
    assert 0 <= homes[0] <= homes[-1] < size
    landed = np.maximum.accumulate(homes - STEPS) + STEPS  # by linear probing
    assert (landed - homes).mean() < 0.6  # a random function gives 0.5


def test_no_product_overflows_int64():
    for key in (-(2**63), -1, 2**63 - 1, 2**32 - 1):
        exact = primitives.home_slot.py_func(key, 2**31 - 2)
        assert primitives.home_slot.py_func(np.int64(key), np.int32(2**31 - 2)) == exact  # or warns
