"""How often `--baseline` is wrong, and how near `--time` comes to a bare loop."""

import json
import shutil
import subprocess
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import Any

from measure import ROOT

# Each round compares every test unchanged, and one round in this many also at twice the work.
DOUBLED_EVERY = 8


def measure_noise(examples: Path, folder: Path, env: Mapping[str, str], rounds: int) -> None:
    shutil.copy(ROOT / "tests/bench/timed.cl", folder)

    def run(report: str, *flags: str, **more: str) -> list[dict[str, Any]]:
        command = [str(examples / "timed"), "--time", "--report", report, *flags]
        done = subprocess.run(command, cwd=folder, env={**env, **more}, capture_output=True, text=True, check=False)
        tests: list[dict[str, Any]] = json.loads((folder / report / "results.json").read_text())["tests"]
        if "warning" in done.stderr or not all("timing" in test for test in tests):
            raise SystemExit(f"{command} did not time every test:\n{done.stdout}{done.stderr}")
        return tests

    medians: dict[str, list[float]] = {test["test"]: [] for test in run("0")}
    false_alarms: Counter[str] = Counter()
    caught: Counter[str] = Counter()
    # Each run is the baseline of the next.
    for nth in range(rounds):
        for test in run(str(nth + 1), "--baseline", str(nth)):
            medians[test["test"]].append(test["timing"]["kernel"]["median"])
            false_alarms[test["test"]] += test.get("kind") == "slower"
        if nth % DOUBLED_EVERY == 0:
            for test in run("twice", "--baseline", str(nth), TWICE="1"):
                caught[test["test"]] += test.get("kind") == "slower"

    bare: dict[str, list[float]] = {name: [] for name in medians}
    for _ in range(3):
        for line in subprocess.check_output([examples / "bare_timed"], cwd=folder, env=env, text=True).splitlines():
            name, took = line.split()
            bare[name].append(float(took))
    doubled = len(range(0, rounds, DOUBLED_EVERY))
    for name, times in medians.items():
        ours, theirs = median(times) * 1e6, median(bare[name]) * 1e6
        print(f"{name}: {ours:.1f} us ({min(times) * 1e6:.1f} to {max(times) * 1e6:.1f}), bare {theirs:.1f} us;")
        print(f"    slower in {false_alarms[name]} of {rounds} unchanged, and {caught[name]} of {doubled} doubled")
