"""The reference for `blur.cl`. It gets the region alone, and never sees a step or an offset."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray


def blur(src: NDArray[np.uint8]) -> NDArray[np.int64]:
    windows = sliding_window_view(np.pad(src, 1, mode="edge"), (3, 3))
    sums: NDArray[np.int64] = (windows * np.outer([1, 2, 1], [1, 2, 1])).sum(axis=(2, 3))
    return (sums + 8) // 16
