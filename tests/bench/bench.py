"""Runs the same work with kernel-test, with pytest + PyOpenCL and with bare opencl3, and measures how it scales."""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from catches import compare_catches
from measure import ROOT, Command, peak_mb, seconds
from noise import measure_noise

# The release whose clean build is the yardstick.
RELEASE = "6782412"
EXAMPLES = ["workloads", "cuda_workloads", "bare", "indexing", "timed", "bare_timed"]
# The parts that need each profile besides `dev`.
PROFILES = {"tuned": {"warm", "default", "cuda"}, "release": {"large"}}

KERNEL = """__kernel void k(__global const float *a, __global const float *b, __global float *y, int n)
{
    int i = get_global_id(0);
    if (i < n) y[i] = a[i] * %d.5f + b[i];
}
"""
CUDA_KERNEL = """extern "C" __global__ void k(const float *a, const float *b, float *y, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a[i] * %d.5f + b[i];
}
"""
GROUP_SUM = """__kernel void k(__global const float *a, __global float *y, int n)
{
    __local float sums[64];
    int i = get_global_id(0), here = get_local_id(0);
    sums[here] = i < n ? a[i] : 0;
    for (int width = 32; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (here < width) sums[here] += sums[here + width];
    }
    if (here == 0) y[get_group_id(0)] = sums[0] * %d.5f;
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
[[test]]
name = "standard"
path = "standard.rs"
"""
PRELUDE = "use kernel_test::prelude::*;\n"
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
            (folder / f"sum{k}.cl").write_text(GROUP_SUM % k)
        shutil.copy(ROOT / "tests/bench/test_pyopencl.py", folder)
        self.caches = folder / "caches"
        self.env = {**os.environ, "CARGO_MANIFEST_DIR": str(folder)}
        for name in ["KERNEL_TEST_CACHE", "POCL_CACHE_DIR", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "XDG_CACHE_HOME"]:
            self.env[name] = str(self.caches)
        self.empty_caches()
        # Every side sees the one driver, and no other.
        self.all_drivers = os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors")
        (folder / "vendors").mkdir()
        shutil.copy(next(Path(self.all_drivers).glob(f"*{driver}*.icd")), folder / "vendors")
        self.env["OCL_ICD_VENDORS"] = f"{folder}/vendors/"
        self.env.pop("OCL_ICD_FILENAMES", None)
        self.env["KERNEL_TEST_DEVICE"] = "not:ptx"

    def empty_caches(self) -> None:
        shutil.rmtree(self.caches, ignore_errors=True)
        self.caches.mkdir()

    def ours(self, profile: str, *arguments: str) -> Command:
        return [self.binaries / profile / "examples/workloads", *arguments]

    def time(self, command: Command, **env: str) -> float:
        """The median of warm runs."""
        return median([seconds(command, self.folder, self.env | env) for _ in range(self.runs + 1)][1:])

    def pytest(self, *arguments: str) -> Command:
        return [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]

    def take_turns(self, sides: list[Command], prepare: Callable[[], None] = lambda: None) -> list[list[float]]:
        """The times of each round but the first, which fills any cache that `prepare` leaves."""

        def once(side: Command) -> float:
            prepare()
            # A GPU may still be closing the contexts of the side before, which this one must not pay for.
            time.sleep(0.3)
            return seconds(side, self.folder, self.env)

        return [[once(side) for side in sides] for _ in range(self.runs + 1)][1:]

    def show(self, title: str, rounds: list[list[float]]) -> None:
        times = [f"{name} {median(side):.2f} s" for name, side in zip(["kernel-test", "pytest", "bare"], zip(*rounds))]
        print(f"{title}: {', '.join(times)}; {median(r[1] / r[0] for r in rounds):.1f}x pytest's speed")

    def compare(self, work: str, profile: str, cold: bool = False) -> None:
        sides = [self.ours(profile, work), self.pytest("test_pyopencl.py", "-k", work)]
        if work != "barriers":
            sides.append([self.binaries / profile / "examples/bare", work])
        rounds = self.take_turns(sides, self.empty_caches) if cold else self.take_turns(sides)
        self.show(f"{work}, {'cold' if cold else 'warm'}, {profile}", rounds)
        if work == "large":
            print("    peak MB:", ", ".join(f"{peak_mb(side, self.folder, self.env):.0f}" for side in sides))

    def warm(self) -> None:
        self.compare("many", "debug")
        self.compare("many", "tuned")

    def default(self) -> None:
        """As `warm`, with the simulator beside the driver, and against pytest under Oclgrind with its checks too."""
        plain = self.pytest("test_pyopencl.py", "-k", "many")
        checked = ["oclgrind", "--data-races", "--uninitialized", "--build-options", "-cl-opt-disable", *plain]
        for profile in ["debug", "tuned"]:
            rounds = self.take_turns([self.ours(profile, "many", "--device", "not:none"), plain])
            self.show(f"many, warm, {profile}, with the simulator", rounds)
        print(f"    pytest under Oclgrind: {seconds(checked, self.folder, self.env):.2f} s")

    def simulator(self) -> None:
        """One case of a tiled GEMM on each simulator, with every check on."""
        shutil.copy(ROOT / "tests/bench/gemm.cl", self.folder)
        ours, theirs = (
            self.time(self.ours("debug", "gemm", "--device", device), OCL_ICD_VENDORS=self.all_drivers)
            for device in ["ptx", "oclgrind"]
        )
        print(f"one 96 x 96 x 96 GEMM: simulator {ours:.2f} s, Oclgrind {theirs:.2f} s; {theirs / ours:.1f}x")

    def cuda(self) -> None:
        """The 200 tests in CUDA. This needs a GPU, nvcc and CuPy."""
        for k in range(20):
            (self.folder / f"k{k}.cu").write_text(CUDA_KERNEL % k)
        shutil.copy(ROOT / "tests/bench/test_cupy.py", self.folder)
        ours, theirs = self.binaries / "debug/examples/cuda_workloads", self.pytest("test_cupy.py")
        self.show("CUDA, warm, GPU alone", self.take_turns([[ours], theirs]))
        tuned = self.binaries / "tuned/examples/cuda_workloads"
        self.show("CUDA, warm, tuned, GPU alone", self.take_turns([[tuned], theirs]))
        self.show("CUDA, warm, with the simulator", self.take_turns([[ours, "--device", "not:none"], theirs]))
        self.show("CUDA, cold, GPU alone", self.take_turns([[ours], theirs], self.empty_caches))

    def catches(self) -> None:
        compare_catches(self.binaries / "debug/cuda", self.folder, self.env)

    def cold(self) -> None:
        self.compare("many", "debug", cold=True)

    def large(self) -> None:
        self.compare("large", "release")
        self.compare("large", "debug")

    def barriers(self) -> None:
        self.compare("barriers", "debug")
        self.compare("barriers", "debug", cold=True)

    def save(self) -> None:
        """From saving one kernel to the verdict of its whole suite, whose other programs are cached."""
        edits = itertools.count(1)
        for work, file, text in [("many", "k1.cl", KERNEL % 1), ("barriers", "sum1.cl", GROUP_SUM % 1)]:

            def edit(file: str = file, text: str = text) -> None:
                (self.folder / file).write_text(text.replace("i < n", f"i < n && n != -{next(edits)}"))

            sides = [self.ours("debug", work), self.pytest("test_pyopencl.py", "-k", work)]
            self.show(f"{work}, after saving one kernel", self.take_turns(sides, edit))

    def indexing(self) -> None:
        command = [str(self.binaries / "debug/examples/indexing"), "--nocapture"]
        lines = subprocess.check_output(command, cwd=self.folder, env=self.env, text=True).splitlines()
        print(next(line for line in lines if line.startswith("GEMM reference")))

    def noise(self) -> None:
        measure_noise(self.binaries / "debug/examples", self.folder, self.env, rounds=8 * self.runs)

    def report(self) -> None:
        """One test as nextest starts it, which adds to a report that holds the others."""
        env = self.env | {"NEXTEST": "1", "ELEMENTS": "100"}
        one = self.ours("debug", "--exact", "large::copy=0")
        sides = [one]
        for tests in ["200", "2000"]:
            command = self.ours("debug", "large", "--report", tests)
            seconds(command, self.folder, self.env | {"TESTS": tests, "ELEMENTS": "100"})
            sides.append([*one, "--report", tests])
        rounds = [[seconds(side, self.folder, env) for side in sides] for _ in range(20 * self.runs)]
        without, few, many = (median(times) * 1000 for times in zip(*rounds))
        print(f"one process: {without:.1f} ms; with a report of 200 tests {few:.1f} ms, and of 2,000 {many:.1f} ms")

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

    def package(self, checkout: Path) -> Command:
        """Makes the folder a user's package with no test yet, and returns the command that builds it."""
        (self.folder / "Cargo.toml").write_text(MANIFEST % checkout)
        shutil.copy(checkout / "Cargo.lock", self.folder)
        (self.folder / "bench.rs").write_text("kernel_test::main!();")
        (self.folder / "standard.rs").touch()
        seconds(["cargo", "fetch"], self.folder, self.env)
        return ["cargo", "test", "--no-run", "--test", "bench"]

    def build(self) -> None:
        released = self.folder / "released"
        subprocess.run(["git", "clone", "-q", "--no-checkout", ROOT, released], check=True)
        subprocess.run(["git", "checkout", "-q", RELEASE], cwd=released, check=True)

        def clean_build(checkout: Path) -> float:
            build = self.package(checkout)
            (self.folder / "bench.rs").write_text(f"{PRELUDE}{FUNCTION % 0}kernel_test::main!();")
            shutil.rmtree(self.folder / "target", ignore_errors=True)
            return seconds(build, self.folder, self.env)

        rounds = [(clean_build(ROOT), clean_build(released)) for _ in range(self.runs)]
        now, then = (median(times) for times in zip(*rounds))
        print(f"clean debug build: {now:.1f} s, and {then:.1f} s at {RELEASE}; {median(a / b for a, b in rounds):.2f}x")

    def cargo(self) -> None:
        source, build = self.folder / "bench.rs", self.package(ROOT)

        def edit(nth: int) -> float:
            functions = "".join(FUNCTION % i for i in range(200)).replace("4096", str(4000 + nth), 1)
            source.write_text(f"{PRELUDE}{functions}kernel_test::main!();")
            return seconds(build, self.folder, self.env)

        print(f"rebuilding 200 functions after an edit: {median([edit(n) for n in range(self.runs + 1)][1:]):.1f} s")
        small = "".join(FUNCTION % i for i in range(200)).replace("sizes(1..=4096)", "values(100)")
        source.write_text(f"{PRELUDE}{small}kernel_test::main!();")
        (self.folder / "standard.rs").write_text(PRELUDE + small)
        rounds = self.take_turns([["cargo", "test", "--test", target] for target in ["standard", "bench"]])
        standard, own = (median(times) for times in zip(*rounds))
        print(f"cargo test of 200 small functions: {standard:.2f} s under libtest, {own:.2f} s with harness = false")
        shutil.copy(ROOT / "tests/bench/workloads.rs", source)
        print(f"nextest: {self.time(['cargo', 'nextest', 'run', '-j1', 'many_']) / 200 * 1000:.0f} ms a test")


def main() -> None:
    parts = [
        "warm",
        "default",
        "simulator",
        "cold",
        "large",
        "barriers",
        "save",
        "indexing",
        "noise",
        "report",
        "scaling",
        "matrix",
        "cargo",
        "build",
        "cuda",
        "catches",
    ]
    parser = argparse.ArgumentParser(prog="./x bench", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; the first eight by default")
    parser.add_argument("--driver", default="pocl", help="a part of the name of the driver's .icd file")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument(
        "--binaries", type=Path, help="a target folder that is already built, for a machine without Rust"
    )
    arguments = parser.parse_args()
    chosen = arguments.parts or parts[:8]
    if not set(chosen) <= set(parts):
        parser.error(f"the parts are {', '.join(parts)}")
    profiles = ["dev"] + [profile for profile, users in PROFILES.items() if users & set(chosen)]
    for profile in [] if arguments.binaries else profiles:
        build = ["cargo", "build", "-q", "-p", "fixtures", "--profile", profile, "--bin=cuda"]
        build += [f"--example={name}" for name in EXAMPLES]
        subprocess.run(build, cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as folder:
        binaries = (arguments.binaries or ROOT / "target").resolve()
        bench = Bench(Path(folder), arguments.driver, arguments.runs, binaries)
        for part in chosen:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
