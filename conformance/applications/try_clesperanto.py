"""pyclesperanto's filters and measurements, against SciPy's."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

cle, ndimage = pytest.importorskip("pyclesperanto"), pytest.importorskip("scipy.ndimage")

RADII = {"radius_x": 1, "radius_y": 1, "radius_z": 1}
Operation = Callable[[Any], Any]
OPERATIONS: dict[str, tuple[Operation, Operation]] = {
    "gaussian": (
        lambda x: cle.gaussian_blur(x, sigma_x=2, sigma_y=2, sigma_z=2),
        lambda x: ndimage.gaussian_filter(x, 2, mode="nearest"),
    ),
    "histogram": (
        lambda x: cle.histogram(x, num_bins=64, minimum_intensity=0, maximum_intensity=63),
        lambda x: np.bincount(x.astype(int).ravel()),
    ),
    "labels": (
        lambda x: cle.connected_component_labeling(cle.greater_constant(x, scalar=60), connectivity="box").max(),
        lambda x: ndimage.label(x > 60, np.ones((3, 3, 3)))[1],
    ),
    "maximum": (lambda x: cle.maximum_filter(x, **RADII), lambda x: ndimage.maximum_filter(x, 3, mode="nearest")),
    "mean": (lambda x: cle.mean_filter(x, **RADII), lambda x: ndimage.uniform_filter(x, 3, mode="nearest")),
    "median": (lambda x: cle.median(x, **RADII), lambda x: ndimage.median_filter(x, 3, mode="nearest")),
    "projection": (cle.maximum_z_projection, lambda x: x.max(axis=0)),
    "sum": (cle.sum_of_all_pixels, np.sum),
    "transpose": (cle.transpose_xy, lambda x: x.transpose(0, 2, 1)),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation(name: str) -> None:
    volume = np.random.default_rng(1).integers(0, 64, (17, 45, 60)).astype(np.float32)
    operation, reference = OPERATIONS[name]
    np.testing.assert_allclose(np.squeeze(np.asarray(operation(cle.push(volume)))), reference(volume), rtol=1e-3)
