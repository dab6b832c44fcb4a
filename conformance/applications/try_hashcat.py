"""hashcat's self-test for each of 20 modes, and then its search for the password of that mode's example."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

if not shutil.which("hashcat"):
    pytest.skip("hashcat is missing", allow_module_level=True)

MODES = {
    "md5": 0,
    "sha1": 100,
    "phpass": 400,
    "md5crypt": 500,
    "blake2b": 600,
    "ntlm": 1000,
    "sha256": 1400,
    "sha512": 1700,
    "sha512crypt": 1800,
    "lm": 3000,
    "bcrypt": 3200,
    "netntlmv2": 5600,
    "ripemd160": 6000,
    "whirlpool": 6100,
    "scrypt": 8900,
    "pbkdf2_sha256": 10900,
    "streebog256": 11700,
    "kerberos_tgs": 13100,
    "keepass": 13400,
    "sha3_256": 17400,
}


@pytest.mark.parametrize("mode", MODES)
def test_mode(mode: str, tmp_path: Path) -> None:
    # A build can take minutes, and must not outlive a run that is stopped.
    hashcat = ["setpriv", "--pdeathsig=KILL", "hashcat", "--quiet", f"--hash-type={MODES[mode]}"]
    description = subprocess.check_output([*hashcat, "--hash-info", "--machine-readable"], text=True)
    example = json.loads(description)[str(MODES[mode])]
    (tmp_path / "words").write_text(f"wrong\n{example['example_pass']}\n")
    options = ["--backend-ignore-cuda", "--opencl-device-types=1,2", "--potfile-disable", "--outfile-format=2"]
    # Sessions of one name exclude each other.
    search = [*hashcat, *options, f"--session={tmp_path.parent.name}-{mode}", example["example_hash"], "words"]
    run = subprocess.run(search, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (run.stdout.strip(), run.stderr.strip()) == (example["example_pass"], "")
