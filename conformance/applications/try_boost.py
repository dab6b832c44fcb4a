"""Boost.Compute's algorithms, against the standard library's."""

import subprocess
from pathlib import Path

import pytest

if not Path("/usr/include/boost/compute.hpp").exists():
    pytest.skip("Boost is missing", allow_module_level=True)


def test_algorithms(tmp_path: Path) -> None:
    program = tmp_path / "algorithms"
    subprocess.run(["c++", "-w", Path(__file__).with_name("algorithms.cpp"), "-lOpenCL", "-o", program], check=True)
    run = subprocess.run(program, capture_output=True, text=True, check=False)
    assert (run.returncode, run.stdout) == (0, "done\n"), run.stderr
