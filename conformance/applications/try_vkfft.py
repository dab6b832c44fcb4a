"""VkFFT's transforms, of lengths that take each of its algorithms, against NumPy's."""

import numpy as np
import pytest

cl, cl_array = pytest.importorskip("pyopencl"), pytest.importorskip("pyopencl.array")
fft = pytest.importorskip("pyvkfft.fft")


@pytest.mark.parametrize("shape", ["1024", "2310", "34", "1009", "1048576", "96x130", "16x18x20"])
@pytest.mark.parametrize("kind", ["complex64", "complex128", "float32"])
def test_transform(kind: str, shape: str) -> None:
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    signal = np.random.default_rng(1).standard_normal([int(side) for side in shape.split("x")]).astype(kind)
    names = ["rfftn", "irfftn"] if kind == "float32" else ["fftn", "ifftn"]
    forward, backward = (getattr(fft, name) for name in names)
    tolerance = 50 * np.finfo(kind).eps

    spectrum = forward(cl_array.to_device(queue, signal))
    expected = getattr(np.fft, names[0])(signal)
    assert np.linalg.norm(spectrum.get() - expected) < tolerance * np.linalg.norm(expected)
    # Both libraries take a real signal to have an even length.
    restored = getattr(np.fft, names[1])(expected)
    assert np.linalg.norm(backward(spectrum).get() - restored) < tolerance * np.linalg.norm(restored)
