"""Runs many tests of which one in fifty crashes or hangs, and checks every verdict and what is left behind."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import ROOT, family, resident_mb


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as report, tempfile.TemporaryDirectory() as scratch:
        command = [str(ROOT / "target/debug/hazards"), "soak", "--ignored", "--device", "pocl", "--report", report]
        env = {**os.environ, "SOAK_TESTS": str(count), "TMPDIR": scratch}
        started, samples, seen = time.perf_counter(), [], set[int]()
        with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as runner:
            while runner.poll() is None:
                processes = list(family(runner.pid))
                seen.update(processes)
                samples.append((resident_mb(runner.pid), sum(map(resident_mb, processes))))
                time.sleep(0.05)
        tests = json.loads(Path(report, "results.json").read_text())["tests"]
        files = len(list(Path(scratch).iterdir()))

    wanted = {49: "crash", 99: "timeout"}
    right = sum(t.get("kind", t["status"]) == wanted.get(int(t["test"].split("=")[1]) % 100, "passed") for t in tests)
    alive = sum(resident_mb(pid) > 0 for pid in seen)
    print(f"{right} of {count} verdicts right in {time.perf_counter() - started:.0f} s")
    for quarter in range(4):
        part = samples[quarter * len(samples) // 4 : (quarter + 1) * len(samples) // 4]
        runner_mb, all_mb = (max(column) for column in zip(*part))
        print(f"quarter {quarter + 1}: at most {runner_mb:.0f} MB in the runner, {all_mb:.0f} MB in all processes")
    print(f"left behind: {alive} of {len(seen)} processes seen, {files} files")
    sys.exit(right != count or alive > 0 or files > 0)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
