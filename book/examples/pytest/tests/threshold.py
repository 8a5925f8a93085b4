import numpy as np
from numpy.typing import NDArray


def threshold(pixels: NDArray[np.uint8], level: int) -> NDArray[np.bool_]:
    return pixels >= level
