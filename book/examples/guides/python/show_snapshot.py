import json
import sys

import numpy as np

with open(sys.argv[1], "rb") as snapshot:
    snapshot.readline()
    for case in json.loads(snapshot.readline()):
        for result in case["results"]:
            values = np.frombuffer(snapshot.read(result["bytes"]), "<f4")
            print(result["name"], "=", values.tolist())
