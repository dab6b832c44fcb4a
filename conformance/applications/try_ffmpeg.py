"""FFmpeg's OpenCL filters, against the picture that they give on another driver.

That is the first one in FERRULE_TEST_OTHER_VENDORS, a directory of ICD files, or else in the system's.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

VENDORS = Path(os.environ.get("FERRULE_TEST_OTHER_VENDORS", "/etc/OpenCL/vendors"))
OTHERS = sorted(icd.read_text().strip() for icd in VENDORS.glob("*.icd") if "ferrule" not in icd.name)
if not shutil.which("ffmpeg") or not OTHERS:
    pytest.skip("ffmpeg or another driver is missing", allow_module_level=True)

PATTERN = "testsrc2=s=322x242:r=5:d=1"
# Flat areas would leave the stabiliser's choice of features to rounding.
SHAKING = "color=gray:s=400x300:r=5:d=1,noise=alls=100,gblur=2,normalize,crop=320:240:40+4*sin(2*n):30+3*cos(n)"
HDR = "setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc"

# Each filter's source, pixel format and graph.
FILTERS = {
    "avgblur": (PATTERN, "yuv420p", "avgblur_opencl=3"),
    "boxblur": (PATTERN, "yuv420p", "boxblur_opencl=2"),
    "colorkey": (PATTERN, "rgba", "colorkey_opencl=green:0.3:0.1"),
    "convolution": (PATTERN, "yuv420p", "convolution_opencl=0 -1 0 -1 5 -1 0 -1 0"),
    "deshake": (SHAKING, "yuv420p", "deshake_opencl"),
    "dilation": (PATTERN, "yuv420p", "dilation_opencl"),
    "erosion": (PATTERN, "yuv420p", "erosion_opencl"),
    "nlmeans": (PATTERN, "yuv420p", "nlmeans_opencl=r=5"),
    "overlay": (PATTERN, "yuv420p", "split[a][b];[a][b]overlay_opencl=20:30"),
    # It rounds its range up to 16 in each plane, and NVIDIA's driver faults on a write outside an image.
    "pad": (PATTERN, "yuv420p", "pad_opencl=416:320:10:20:red"),
    "prewitt": (PATTERN, "yuv420p", "prewitt_opencl"),
    "roberts": (PATTERN, "nv12", "roberts_opencl"),
    "sobel": (PATTERN, "yuv420p16", "sobel_opencl"),
    # In later frames its groups race for the running peak.
    "tonemap": ("testsrc2=s=320x256:r=1:d=1", "p010", f"{HDR},tonemap_opencl=hable:t=bt709:format=p010"),
    "transpose": (PATTERN, "yuv420p", "transpose_opencl"),
    "unsharp": (PATTERN, "yuv420p", "unsharp_opencl"),
    "xfade": (PATTERN, "yuv420p", "split[a][b];[b]sobel_opencl[c];[a][c]xfade_opencl=fade:duration=1"),
}


def picture(name: str, driver: dict[str, str]) -> bytes:
    source, pixels, graph = FILTERS[name]
    chain = f"format={pixels},hwupload,{graph},hwdownload,format={pixels},format=yuva444p"
    command = ["ffmpeg", "-v", "error", "-init_hw_device", "opencl=cl:0.0", "-filter_hw_device", "cl"]
    command += ["-f", "lavfi", "-i", source, "-vf", chain, "-f", "rawvideo", "-"]
    # The tone mapper indexes with a buffer that it never sets. This has the C library hand out zeros.
    return subprocess.check_output(command, env=os.environ | {"MALLOC_PERTURB_": "255"} | driver)


@pytest.mark.parametrize("name", FILTERS)
def test_filter(name: str) -> None:
    ours, theirs = picture(name, {}), picture(name, {"OCL_ICD_VENDORS": OTHERS[0], "OCL_ICD_FILENAMES": OTHERS[0]})
    assert len(set(theirs)) > 16
    assert max(abs(our - their) for our, their in zip(ours, theirs, strict=True)) <= 2
