"""CLBlast's own test programs, each of which covers every precision."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

FIRST = shutil.which("clblast_test_xaxpy") or pytest.skip("CLBlast's tests are missing", allow_module_level=True)
PROGRAMS = {path.name.removeprefix("clblast_test_"): path for path in Path(FIRST).parent.glob("clblast_test_x*")}


@pytest.mark.parametrize("routine", PROGRAMS)
def test_routine(routine: str) -> None:
    run = subprocess.run([PROGRAMS[routine], "-q"], capture_output=True, text=True, check=False)
    print(run.stdout[-4000:], run.stderr[-4000:])
    passed, failed = (
        sum(map(int, re.findall(rf"(\d+) test\(s\) {word}", run.stdout))) for word in ["passed", "failed"]
    )
    assert (run.returncode, failed) == (0, 0)
    # A kernel that does not build is counted as skipped, and not as failed.
    assert "rror" not in run.stderr, run.stderr[:500]
    assert passed > 0
