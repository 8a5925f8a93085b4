"""The benchmark's CUDA work with pytest, CuPy and NumPy: each kernel is built once, and CuPy caches it on disk."""

from functools import cache
from pathlib import Path

import cupy as cp  # type: ignore[import-not-found]
import numpy as np
import pytest

SIZES = [1, 7, 63, 64, 65, 100, 1000, 1023, 4097, 10_000]


@cache
def kernel(k: int) -> cp.RawKernel:
    return cp.RawKernel(Path(f"k{k}.cu").read_text(), "k")


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("k", range(20))
def test_many(k: int, n: int) -> None:
    rng = np.random.default_rng(1)
    a, b = (rng.random(n, dtype=np.float32) * 2 - 1 for _ in range(2))
    y = cp.empty(n, dtype=np.float32)
    kernel(k)((-(-n // 64),), (64,), (cp.asarray(a), cp.asarray(b), y, np.int32(n)))
    np.testing.assert_allclose(y.get(), a * np.float32(k + 0.5) + b, rtol=0, atol=1e-5)
