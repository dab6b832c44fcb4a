"""A SPIR-V program, an elementwise kernel and a reduction through pyopencl, on each of Ferrule's devices.

Usage: python arrays.py scale.spv
"""

import sys
from pathlib import Path
from typing import cast

import numpy as np
import pyopencl as cl
from pyopencl.array import to_device
from pyopencl.elementwise import ElementwiseKernel
from pyopencl.reduction import ReductionKernel

COUNT = 100_003


def run(device: cl.Device, module: bytes) -> None:
    context = cl.Context([device])
    queue = cl.CommandQueue(context)
    host = np.arange(COUNT, dtype=np.uint32)
    values = to_device(queue, host)

    scale = cl.Program(context, module).build().scale
    scale(queue, values.shape, None, cast(cl.Buffer, values.data))
    np.testing.assert_array_equal(values.get(), 3 * host)

    roots = to_device(queue, np.zeros(COUNT, dtype=np.float32))
    ElementwiseKernel(context, "float *roots, unsigned *values", "roots[i] = sqrt((float) values[i])")(roots, values)
    np.testing.assert_allclose(roots.get(), np.sqrt(3.0 * host), rtol=1e-6)

    total = ReductionKernel(context, np.uint64, neutral="0", reduce_expr="a + b", arguments="unsigned *in")
    np.testing.assert_equal(total(values, return_event=False).get(), 3 * COUNT * (COUNT - 1) // 2)
    print(f"{device.name}: all results are right")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    (ferrule,) = (platform for platform in cl.get_platforms() if platform.name == "Ferrule")
    for device in ferrule.get_devices():
        run(device, Path(sys.argv[1]).read_bytes())
