from pathlib import Path

import numpy as np

scores = np.array([[1, 2, 3], [500, 500, -500]], dtype=np.float32)
shares = np.array([[0.0900306, 0.2447285, 0.6652410], [0.5, 0.5, 0]], dtype=np.float32)

Path("data").mkdir(exist_ok=True)
np.save("data/scores.npy", scores)
np.save("data/shares.npy", shares)
