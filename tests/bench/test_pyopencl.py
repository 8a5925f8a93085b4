"""The benchmark's work with pytest, PyOpenCL and NumPy: one context, and each program built once."""

from functools import cache
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest

SIZES = [1, 7, 63, 64, 65, 100, 1000, 1023, 4097, 10_000]


@cache
def queue() -> cl.CommandQueue:
    return cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))


@cache
def kernel(file: str) -> cl.Kernel:
    return cl.Kernel(cl.Program(queue().context, Path(file).read_text()).build(), "k")


def check(k: int, n: int) -> None:
    rng, context = np.random.default_rng(1), queue().context
    a, b = (rng.random(n, dtype=np.float32) * 2 - 1 for _ in range(2))
    inputs = [cl.Buffer(context, cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR, hostbuf=x) for x in (a, b)]
    y, output = np.empty_like(a), cl.Buffer(context, cl.mem_flags.WRITE_ONLY, a.nbytes)
    kernel(f"k{k}.cl")(queue(), (-(-n // 64) * 64,), (64,), *inputs, output, np.int32(n))
    cl.enqueue_copy(queue(), y, output)
    np.testing.assert_allclose(y, a * np.float32(k + 0.5) + b, rtol=0, atol=1e-5)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("k", range(20))
def test_many(k: int, n: int) -> None:
    check(k, n)


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("k", range(10))
def test_barriers(k: int, n: int) -> None:
    a, context = np.random.default_rng(1).random(n, dtype=np.float32) * 2 - 1, queue().context
    y = np.empty(-(-n // 64), dtype=np.float32)
    source = cl.Buffer(context, cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR, hostbuf=a)
    output = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, y.nbytes)
    kernel(f"sum{k}.cl")(queue(), (len(y) * 64,), (64,), source, output, np.int32(n))
    cl.enqueue_copy(queue(), y, output)
    np.testing.assert_allclose(y, np.add.reduceat(a, np.arange(0, n, 64)) * (k + 0.5), rtol=0, atol=1e-3)


def test_large() -> None:
    check(1, 1 << 24)
