"""darktable takes the device and builds all its programs, and exports the picture that its own C code does."""

import array
import re
import shutil
import subprocess
from pathlib import Path

import pytest

if not shutil.which("darktable-cltest"):
    pytest.skip("darktable is missing", allow_module_level=True)

SIZE = (301, 203)


def run(directory: Path, *command: str) -> str:
    own = ["--configdir", str(directory), "--cachedir", str(directory)]
    return subprocess.check_output([*command, *own], cwd=directory, text=True, stderr=subprocess.STDOUT)


def start(directory: Path) -> str:
    """The log of a start with the device enabled. darktable disables a CPU when it first sees one."""
    run(directory, "darktable-cltest")
    settings = directory / "darktablerc"
    settings.write_text(re.sub(r"(?m)^(cldevice_v4_\w+=(?:\S+ ){7})1", r"\g<1>0", settings.read_text()))
    return run(directory, "darktable-cltest")


def test_cltest(tmp_path: Path) -> None:
    assert "FINALLY: opencl is AVAILABLE" in start(tmp_path)


def export(directory: Path, opencl: bool) -> tuple[list[float], str]:
    name = f"out-{opencl}.pfm"
    settings = ["--conf", f"opencl={opencl}".lower(), "--conf", "opencl_scheduling_profile=very fast GPU"]
    log = run(directory, "darktable-cli", "in.pfm", name, "--width", "200", "--core", "-d", "perf", *settings)
    return array.array("f", (directory / name).read_bytes().split(b"\n", 3)[3]).tolist(), log


def test_export(tmp_path: Path) -> None:
    start(tmp_path)
    width, height = SIZE
    levels = [level for y in range(height) for x in range(width) for level in (x / width, y / height, x * y % 97 / 97)]
    (tmp_path / "in.pfm").write_bytes(b"PF\n%d %d\n-1.0\n" % SIZE + array.array("f", levels).tobytes())
    (ours, log), (theirs, _) = export(tmp_path, True), export(tmp_path, False)
    assert "on GPU" in log
    assert max(abs(our - their) for our, their in zip(ours, theirs, strict=True)) < 0.01
