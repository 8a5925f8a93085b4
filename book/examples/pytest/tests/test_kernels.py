"""Runs each test of tests/kernels.rs as a pytest case."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parent.parent
os.environ.setdefault("KERNEL_TEST_PYTHON", sys.executable)


def cargo_test(*flags: str) -> subprocess.CompletedProcess[str]:
    command = ["cargo", "test", "--quiet", "--test", "kernels", "--", *flags]
    return subprocess.run(command, cwd=PROJECT, capture_output=True, encoding="utf-8", check=False)


def names() -> list[str]:
    listed = cargo_test("--list")
    found = re.findall(r"^(.+): test$", listed.stdout, re.MULTILINE)
    if listed.returncode != 0 or not found:
        pytest.fail(f"cargo listed no kernel tests\n{listed.stderr}", pytrace=False)
    return found


@pytest.mark.parametrize("name", names())
def test_kernel(name: str) -> None:
    run = cargo_test("--exact", name, "--format", "pretty")
    if ignored := re.search(r"\.\.\. (ignored.*)", run.stdout):
        pytest.skip(ignored[1])
    if run.returncode != 0 or " 1 passed;" not in run.stdout:
        pytest.fail(run.stdout + run.stderr, pytrace=False)
