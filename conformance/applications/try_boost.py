"""Boost.Compute's algorithms, against the standard library's."""

import os
import subprocess
from pathlib import Path

import pytest

COMPILER, SOURCE = os.environ.get("CXX", "c++"), Path(__file__).with_name("algorithms.cpp")
if subprocess.run([COMPILER, "-M", SOURCE], capture_output=True, check=False).returncode:
    pytest.skip("Boost is missing", allow_module_level=True)


def test_algorithms(tmp_path: Path) -> None:
    program = tmp_path / "algorithms"
    subprocess.run([COMPILER, "-w", SOURCE, "-lOpenCL", "-o", program], check=True)
    run = subprocess.run(program, capture_output=True, text=True, check=False)
    assert (run.returncode, run.stdout) == (0, "done\n"), run.stderr
