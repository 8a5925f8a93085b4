"""Runs the same work with kernel-test, with pytest + PyOpenCL and with bare opencl3, and measures how it scales."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from measure import ROOT, Command, peak_mb, seconds

KERNEL = """__kernel void k(__global const float *a, __global const float *b, __global float *y, int n)
{
    int i = get_global_id(0);
    if (i < n) y[i] = a[i] * %d.5f + b[i];
}
"""
MANIFEST = """[package]
name = "bench"
edition = "2024"
[dev-dependencies]
kernel-test = { path = "%s/runtime" }
[[test]]
name = "bench"
path = "bench.rs"
harness = false
"""
FUNCTION = """#[kernel_test(source = "k1.cl", kernel = "k", global = n, local = 64)]
fn test_%d(#[sizes(1..=4096)] n: usize, #[random(len = n)] a: &[f32], #[random(len = n)] b: &[f32],
           #[result(len = n, abs = 1e-5)] y: &mut [f32]) {
    for i in 0..n { y[i] = a[i] * 1.5 + b[i]; }
}
"""


class Bench:
    def __init__(self, folder: Path, driver: str, runs: int, binaries: Path) -> None:
        self.folder, self.runs, self.binaries = folder, runs, binaries
        for k in range(20):
            (folder / f"k{k}.cl").write_text(KERNEL % k)
        shutil.copy(ROOT / "tests/bench/test_pyopencl.py", folder)
        self.caches = folder / "caches"
        self.env = {**os.environ, "CARGO_MANIFEST_DIR": str(folder)}
        for name in ["KERNEL_TEST_CACHE", "POCL_CACHE_DIR", "CUDA_CACHE_PATH", "XDG_CACHE_HOME"]:
            self.env[name] = str(self.caches)
        self.empty_caches()
        # Every side sees the one driver, and no other.
        self.all_drivers = os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors")
        (folder / "vendors").mkdir()
        shutil.copy(next(Path(self.all_drivers).glob(f"*{driver}*.icd")), folder / "vendors")
        self.env["OCL_ICD_VENDORS"] = f"{folder}/vendors/"
        self.env.pop("OCL_ICD_FILENAMES", None)

    def empty_caches(self) -> None:
        shutil.rmtree(self.caches, ignore_errors=True)
        self.caches.mkdir()

    def ours(self, profile: str, *arguments: str) -> Command:
        return [self.binaries / profile / "examples/workloads", *arguments]

    def time(self, command: Command, **env: str) -> float:
        """The median of warm runs."""
        return median([seconds(command, self.folder, self.env | env) for _ in range(self.runs + 1)][1:])

    def compare(self, work: str, profile: str, cold: bool = False) -> None:
        sides: list[Command] = [
            self.ours(profile, work),
            [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "test_pyopencl.py", "-k", work],
            [self.binaries / profile / "examples/bare", work],
        ]

        def once(side: Command) -> float:
            if cold:
                self.empty_caches()
            return seconds(side, self.folder, self.env)

        # The sides take turns, and a warm comparison drops the first round.
        rounds = [[once(side) for side in sides] for _ in range(self.runs + (not cold))][-self.runs :]
        ours, python, bare = (median(times) for times in zip(*rounds))
        faster, slower = median(r[1] / r[0] for r in rounds), median(r[0] / r[2] for r in rounds)
        print(f"{work}, {'cold' if cold else 'warm'}, {profile}: kernel-test {ours:.2f} s, pytest {python:.2f} s,")
        print(f"    bare {bare:.2f} s; {faster:.1f}x pytest's speed, {slower:.1f}x bare's time")
        if work == "large":
            print("    peak MB:", ", ".join(f"{peak_mb(side, self.folder, self.env):.0f}" for side in sides))

    def warm(self) -> None:
        self.compare("many", "debug")

    def cold(self) -> None:
        self.compare("many", "debug", cold=True)

    def large(self) -> None:
        self.compare("large", "release")
        self.compare("large", "debug")

    def scaling(self) -> None:
        command = self.ours("debug", "large")
        for tests, elements in [(1000, 100), (10_000, 100), (1, 2_000_000), (1, 20_000_000)]:
            env = {"TESTS": str(tests), "ELEMENTS": str(elements)}
            took, peak = self.time(command, **env), peak_mb(command, self.folder, self.env | env)
            print(f"{tests} tests of {elements} elements: {took:.2f} s, {peak:.0f} MB")
        print(f"listing 10,000 tests: {self.time([*command, '--list'], TESTS='10000'):.2f} s")

    def matrix(self) -> None:
        for devices in ["pocl", "oclgrind", "rusticl", "pocl,oclgrind,rusticl"]:
            threads = str(len(devices.split(",")))
            command = self.ours("debug", "many_1::", "many_2::", "--device", devices, "--test-threads", threads)
            print(
                f"20 tests, one worker each, on {devices}: {self.time(command, OCL_ICD_VENDORS=self.all_drivers):.2f} s"
            )

    def cargo(self) -> None:
        (self.folder / "Cargo.toml").write_text(MANIFEST % ROOT)
        shutil.copy(ROOT / "Cargo.lock", self.folder)
        source, build = self.folder / "bench.rs", ["cargo", "test", "--no-run"]
        source.write_text("kernel_test::main!();")
        seconds(["cargo", "fetch"], self.folder, self.env)
        print(f"clean debug build: {seconds(build, self.folder, self.env):.1f} s")

        def edit(nth: int) -> float:
            functions = "".join(FUNCTION % i for i in range(200)).replace("4096", str(4000 + nth), 1)
            source.write_text(f"use kernel_test::prelude::*;\n{functions}kernel_test::main!();")
            return seconds(build, self.folder, self.env)

        print(f"rebuilding 200 functions after an edit: {median([edit(n) for n in range(self.runs + 1)][1:]):.1f} s")
        shutil.copy(ROOT / "tests/bench/workloads.rs", source)
        print(f"nextest: {self.time(['cargo', 'nextest', 'run', '-j1', 'many']) / 200 * 1000:.0f} ms a test")


def main() -> None:
    parts = ["warm", "cold", "large", "scaling", "matrix", "cargo"]
    parser = argparse.ArgumentParser(prog="./x bench", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; the first three by default")
    parser.add_argument("--driver", default="pocl", help="a part of the name of the driver's .icd file")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument(
        "--binaries", type=Path, help="a target folder that is already built, for a machine without Rust"
    )
    arguments = parser.parse_args()
    chosen = arguments.parts or parts[:3]
    if not set(chosen) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    for profile in [] if arguments.binaries else ["dev", "release"][: 1 + ("large" in chosen)]:
        build = ["cargo", "build", "-q", "--profile", profile, "--example", "workloads", "--example", "bare"]
        subprocess.run(build, cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as folder:
        binaries = (arguments.binaries or ROOT / "target").resolve()
        bench = Bench(Path(folder), arguments.driver, arguments.runs, binaries)
        for part in chosen:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
