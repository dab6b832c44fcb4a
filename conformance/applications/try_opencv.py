"""OpenCV's OpenCL paths, against its own code for the host."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

# Left to itself, OpenCV takes only a GPU, and hides a kernel's failure by running on the host.
os.environ.update(OPENCV_OPENCL_DEVICE=":GPU|CPU:", OPENCV_OPENCL_RAISE_ERROR="1")
cv2 = pytest.importorskip("cv2")

TURN = cv2.getRotationMatrix2D((150, 100), 20, 1.1)


def gray(image: Any) -> Any:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def real(image: Any) -> Any:
    return cv2.multiply(gray(image), 1 / 255, dtype=cv2.CV_32F)


OPERATIONS: dict[str, Callable[[Any], Any]] = {
    "bilateral": lambda image: cv2.bilateralFilter(gray(image), 7, 40, 3),
    "box": lambda image: cv2.blur(image, (7, 7)),
    "canny": lambda image: cv2.Canny(gray(image), 40, 120),
    "clahe": lambda image: cv2.createCLAHE().apply(gray(image)),
    "dft": lambda image: cv2.dft(real(image), flags=cv2.DFT_COMPLEX_OUTPUT),
    "equalize": lambda image: cv2.equalizeHist(gray(image)),
    "gaussian": lambda image: cv2.GaussianBlur(image, (9, 9), 2),
    "gemm": lambda image: cv2.gemm(real(image), real(image), 1, real(image), 0, flags=cv2.GEMM_2_T),
    "harris": lambda image: cv2.cornerHarris(real(image), 3, 3, 0.04),
    "hsv": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2HSV),
    "integral": lambda image: cv2.integral(gray(image)),
    "match": lambda image: cv2.matchTemplate(real(image), cv2.resize(real(image), (12, 12)), cv2.TM_CCORR_NORMED),
    "median": lambda image: cv2.medianBlur(image, 5),
    "morphology": lambda image: cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)),
    "pyramid": lambda image: cv2.pyrUp(cv2.pyrDown(image)),
    "resize": lambda image: cv2.resize(image, (500, 333), interpolation=cv2.INTER_CUBIC),
    "sobel": lambda image: cv2.Sobel(gray(image), cv2.CV_16S, 1, 1),
    "statistics": lambda image: np.array([*cv2.minMaxLoc(gray(image))[:2], cv2.norm(image) / 500, *cv2.mean(image)]),
    "warp": lambda image: cv2.warpAffine(image, TURN, (320, 240)),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation(name: str) -> None:
    assert cv2.ocl.useOpenCL()
    image = cv2.resize(np.random.default_rng(1).integers(0, 256, (24, 32, 3), np.uint8), (320, 240))
    result, expected = OPERATIONS[name](cv2.UMat(image)), OPERATIONS[name](image).astype(np.float64)
    error = np.abs((result.get() if isinstance(result, cv2.UMat) else result) - expected)
    # The two paths round differently, which moves a few edges and hues a long way.
    assert np.mean(error > 0.01 * np.abs(expected).max()) < 0.005
