"""SYCL through dpnp, against NumPy. Its kernels are DPC++'s SPIR-V, and its arrays are in unified memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

dpnp = pytest.importorskip("dpnp")

# Each takes either library, and a matrix of it.
OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "argmax": lambda xp, x: xp.argmax(x, axis=1),
    "arithmetic": lambda xp, x: (2 * x + x[0]) // 3,
    "concatenate": lambda xp, x: xp.concatenate([x.T, xp.roll(x, 5).T]),
    "cumsum": lambda xp, x: xp.cumsum(x, axis=1),
    "histogram": lambda xp, x: xp.histogram(x, bins=7)[0],
    "mask": lambda xp, x: x[x > 40],
    "math": lambda xp, x: xp.sin(x) + xp.log1p(x) * xp.sqrt(x),
    "max": lambda xp, x: xp.max(x, axis=0),
    "searchsorted": lambda xp, x: xp.searchsorted(xp.arange(64, dtype=x.dtype), x),
    "sort": lambda xp, x: xp.sort(x, axis=None),
    "sum": lambda xp, x: xp.sum(x),
    "unique": lambda xp, x: xp.unique(x),
    "variance": lambda xp, x: xp.var(x, axis=1),
    "where": lambda xp, x: xp.where(x > 10, x, -x),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation(name: str) -> None:
    for kind in ["int32", "float32", "float64"]:
        matrix = np.random.default_rng(1).integers(0, 64, (130, 1031)).astype(kind)
        result = OPERATIONS[name](dpnp, dpnp.asarray(matrix))
        np.testing.assert_allclose(dpnp.asnumpy(result), OPERATIONS[name](np, matrix), rtol=1e-4, atol=1e-5)
