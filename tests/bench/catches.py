"""Shows which of the faults in `faults.cu` the simulator finds, and which compute-sanitizer does."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from measure import ROOT

# The tenth fault, a divergent barrier, may hang a GPU.
FAULTS = [
    "no_barrier_is_race",
    "no_warp_barrier_is_race",
    "plain_add_is_race",
    "past_buffer_is_out_of_bounds",
    "past_shared_is_out_of_bounds",
    "past_private_fails",
    "unset_shared_is_uninitialised",
    "unset_variable_is_uninitialised",
    "misaligned_fails",
]
TOOLS = ["memcheck", "racecheck", "initcheck", "synccheck"]
FOUND = 9


def compare_catches(suite: Path, folder: Path, env: Mapping[str, str]) -> None:
    """Each failing case is exported, so that compute-sanitizer sees a program with nothing of ours in it."""
    for fault in FAULTS:
        command = [str(suite), f"faults::{fault}", "--device", "ptx", "--export", str(folder / fault)]
        ours = subprocess.run(
            command, env={**env, "CARGO_MANIFEST_DIR": str(ROOT / "tests")}, capture_output=True, check=False
        )
        if ours.returncode == 0:
            print(f"{fault}: the simulator finds nothing")
            continue
        exported = next((folder / fault).iterdir())
        # Without the program's own zones, which would hide a stray access from memcheck.
        build = ["nvcc", "-G", "-DZONE=0", "--options-file", "options.txt", "main.c", "launched.cu"]
        subprocess.run(build, cwd=exported, check=True)
        sanitizer = ["compute-sanitizer", "--padding", "256", "--error-exitcode", str(FOUND), "--tool"]
        runs = {
            tool: subprocess.run([*sanitizer, tool, "./a.out"], cwd=exported, capture_output=True, check=False)
            for tool in TOOLS
        }
        found = [tool for tool, run in runs.items() if run.returncode == FOUND or b"Race reported" in run.stdout]
        print(f"{fault}: the simulator finds it; compute-sanitizer: {', '.join(found) or 'nothing'}")
