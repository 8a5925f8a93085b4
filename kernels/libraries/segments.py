"""Inputs for `segments.cl`."""

import numpy as np
from numpy.typing import NDArray


def starts(n: int, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """The edges of `count` segments of `n` elements, some of them empty."""
    return np.sort(rng.integers(0, n + 1, count + 1))
