"""The packaged set: kernels of other projects, which generate and launch them as they do for their own users.

ferrule-bench runs this as `python3 packaged.py PROJECT/NAME SCALE`, with one platform offered to the loader. It answers
each line of input with a line: a count with the seconds that so many repeats take, `check` with a zero, and `traffic`
and `operations` with the bytes that a repeat must move and its multiply-adds, where those are many.

The set is fixed. It is there to be made faster by the driver, never by changing an operation or a size.
"""

import ctypes
import functools
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray
from pyopencl import array as cl_array

Array = NDArray[Any]


@dataclass
class Work:
    # Enqueues the operation.
    step: Callable[[], object]
    finish: Callable[[], object]
    # Runs the operation, and gives results beside what they should be.
    compare: Callable[[], tuple[Array, Array]]
    tolerance: float = 1e-5
    traffic: int = 0
    operations: int = 0

    def needing(self, traffic: int, operations: int = 0) -> "Work":
        return replace(self, traffic=traffic, operations=operations)

    def seconds(self, repeats: int) -> float:
        # The first step brings the device back from the other platform's process.
        self.step()
        self.finish()
        start = time.perf_counter()
        for _ in range(repeats):
            self.step()
        self.finish()
        return time.perf_counter() - start

    def check(self) -> None:
        got, expected = self.compare()
        if got.shape != expected.shape:
            raise ValueError(f"wrong result: its shape is {got.shape}, not {expected.shape}")
        error = np.abs(got - expected).max() / np.abs(expected).max()
        if not error <= self.tolerance:
            raise ValueError(f"wrong result: the relative error is {error}")


@functools.cache
def queue() -> cl.CommandQueue:
    return cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))


def noise(seed: int, *shape: int) -> Array:
    """Multiples of 1/128 from -1 up to 1, so that most sums of their products are exact."""
    return np.random.default_rng(seed).integers(-128, 128, shape, dtype=np.int8) * np.float32(1 / 128)


def on_device(host: Array) -> Any:
    return cl_array.to_device(queue(), host)


def writing(out: Any, step: Callable[[], object], expected: Callable[[], Array], stride: int = 1) -> Work:
    """Work that leaves its result in `out`, of which every `stride`th row is compared."""

    def compare() -> tuple[Array, Array]:
        out.fill(out.dtype.type(7))
        step()
        return out.get()[::stride], expected()

    return Work(step, queue().finish, compare)


def pyopencl(name: str, scale: int) -> Work:
    from pyopencl.clrandom import PhiloxGenerator
    from pyopencl.elementwise import ElementwiseKernel
    from pyopencl.scan import InclusiveScanKernel

    count = (1 << 25) // scale**2
    host = noise(1, count)
    x = on_device(host)
    out = on_device(np.zeros_like(host))
    if name == "elementwise":
        arguments = "float a, float *x, float b, float *y, float *z"
        combine, y = ElementwiseKernel(queue().context, arguments, "z[i] = a * x[i] + b * y[i]"), on_device(host**2)
        return writing(out, lambda: combine(2, x, 3, y, out), lambda: 2 * host + 3 * host**2).needing(3 * host.nbytes)
    if name == "dot":
        total = on_device(np.zeros(1, np.float32))

        def dot() -> None:
            total[0] = cl_array.dot(x, x)

        return writing(total, dot, lambda: np.square(host).sum(dtype=np.float64, keepdims=True)).needing(host.nbytes)
    if name == "scan":
        terms = (host * 128).astype(np.int32)
        scan: Any = InclusiveScanKernel(queue().context, terms.dtype, "a + b", neutral="0")
        source, sums = on_device(terms), on_device(np.zeros_like(terms))
        work = writing(sums, lambda: scan(source, sums), lambda: terms.cumsum(dtype=np.int32))
        return replace(work, tolerance=0).needing(2 * host.nbytes)
    if name == "random":
        generator = PhiloxGenerator(queue().context, seed=1)  # type: ignore[no-untyped-call]
        fill = functools.partial(generator.fill_normal, out)

        def moments() -> tuple[Array, Array]:
            out.fill(np.float32(np.nan))
            fill()
            values = out.get()
            squares = np.square(values)
            return np.array([values.mean(), squares.mean(), np.square(squares).mean()]), np.array([0, 1, 3])

        return Work(fill, queue().finish, moments, tolerance=0.02).needing(host.nbytes)
    raise KeyError(name)


def calls(name: str, scale: int) -> Work:
    """Tiny launches, and transfers of 32 MiB."""
    if name in ["chain", "and-wait"]:
        source = "kernel void bump(global uint *counts) { counts[get_global_id(0)]++; }"
        bump, counts = cl.Program(queue().context, source).build().bump, on_device(np.zeros(256, np.uint32))
        launches = 500 if name == "chain" else 100

        def chain() -> None:
            for _ in range(launches):
                event = bump(queue(), (256,), (64,), counts.data)
                if name == "and-wait":
                    event.wait()

        return writing(counts, chain, lambda: np.full(256, 7 + launches))

    host = noise(1, (1 << 23) // scale)
    array = on_device(host)
    if name == "write":
        return writing(array, lambda: array.set(host), lambda: host)
    if name == "read":
        # Each read makes a new NumPy array, as is usual.
        return Work(array.get, queue().finish, lambda: (array.get(), host))
    if name == "create-from-host":

        def create() -> None:
            created = cl.Buffer(queue().context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=host)
            cl.enqueue_copy(queue(), array.data, created).wait()

        return writing(array, create, lambda: host)
    raise KeyError(name)


def clblast(name: str, scale: int) -> Work:
    library = ctypes.CDLL("libclblast.so.1")
    row_major, as_it_is, transposed = map(ctypes.c_int, [101, 111, 112])

    def call(routine: str, *arguments: Any) -> None:
        def converted(argument: Any) -> list[Any]:
            if isinstance(argument, cl_array.Array):
                buffer: Any = argument.data
                return [ctypes.c_void_p(buffer.int_ptr), ctypes.c_size_t(0)]
            kinds: dict[type, Any] = {int: ctypes.c_size_t, float: ctypes.c_float}
            return [kinds[type(argument)](argument) if type(argument) in kinds else argument]

        values = [value for argument in arguments for value in converted(argument)]
        if status := library[f"CLBlast{routine}"](*values, ctypes.byref(ctypes.c_void_p(queue().int_ptr)), None):
            raise RuntimeError(f"CLBlast{routine} gave {status}")

    n = (2048 if name == "gemm" else 8192) // scale
    host = noise(1, n, n)
    a = on_device(host)
    if name == "gemm":
        c = on_device(np.zeros_like(host))
        gemm = (row_major, as_it_is, as_it_is, n, n, n, 1.0, a, n, on_device(host.T.copy()), n, 0.0, c, n)
        work = writing(c, lambda: call("Sgemm", *gemm), lambda: host[::7] @ host.T, stride=7)
        return work.needing(3 * host.nbytes, n**3)
    if name == "gemv":
        # A row of the matrix would not do: its sum of squares grows too large to be exact.
        x, y = noise(2, n), on_device(np.zeros(n, np.float32))
        gemv = (row_major, as_it_is, n, n, 1.0, a, n, on_device(x), 1, 0.0, y, 1)
        return writing(y, lambda: call("Sgemv", *gemv), lambda: host @ x).needing(host.nbytes)
    b = on_device(np.zeros_like(host))
    if name == "axpy":
        return writing(b, lambda: call("Saxpy", n * n, 3.0, a, 1, b, 1), lambda: 3 * host + 7).needing(3 * host.nbytes)
    if name == "transpose":
        omatcopy = (row_major, transposed, n, n, 1.0, a, n, b, n)
        return writing(b, lambda: call("Somatcopy", *omatcopy), lambda: host.T[::7], stride=7).needing(2 * host.nbytes)
    raise KeyError(name)


def vkfft(name: str, scale: int) -> Work:
    from pyvkfft.opencl import VkFFTApp

    dimensions, shape = {"batch": (1, (32768 // scale**2, 1024)), "plane": (2, (4096 // scale, 4096 // scale))}[name]
    host = noise(1, *shape, 2).view(np.complex64)[..., 0]
    signal, spectrum = on_device(host), on_device(np.zeros_like(host))
    transform = VkFFTApp(shape, np.complex64, queue(), ndim=dimensions, inplace=False)

    def expected() -> Array:
        return np.fft.fft(host[::7]) if dimensions == 1 else np.fft.fft(np.fft.fft(host, axis=0)[::7])

    return writing(spectrum, lambda: transform.fft(signal, spectrum), expected, stride=7).needing(2 * host.nbytes)


def tinygrad(name: str, scale: int) -> Work:
    os.environ["DEV"] = "CL"
    from tinygrad import Device, Tensor, TinyJit

    def convolve(images: Array, weights: Array) -> Array:
        windows = np.lib.stride_tricks.sliding_window_view(images, (3, 3), axis=(2, 3))
        return np.asarray(np.einsum("nchwij,fcij->nfhw", windows, weights, optimize=True).clip(min=0))

    def softmax(x: Array) -> Array:
        return np.asarray(np.exp(x) / np.exp(x).sum(axis=1, keepdims=True))

    def normalize(x: Array) -> Array:
        return np.asarray((x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5))

    rows = [(32768 // scale**2, 1024)]
    operations: dict[str, tuple[list[Any], Callable[..., Any], Callable[..., Array]]] = {
        "matmul": ([(2048 // scale,) * 2] * 2, lambda a, b: a @ b, np.matmul),
        "conv": ([(64 // scale**2, 64, 58, 58), (64, 64, 3, 3)], lambda x, w: x.conv2d(w).relu(), convolve),
        "softmax": (rows, lambda x: x.softmax(), softmax),
        "layernorm": (rows, lambda x: x.layernorm(), normalize),
    }
    shapes, operation, reference = operations[name]
    hosts = [noise(seed, *shape) for seed, shape in enumerate(shapes)]
    tensors = [Tensor(host).realize() for host in hosts]
    replay = TinyJit(lambda *inputs: operation(*inputs).realize())

    def compare() -> tuple[Array, Array]:
        # New input, so that what earlier steps left in the output is wrong.
        got = replay(Tensor(-hosts[0]).realize(), *tensors[1:]).numpy()
        return got[::7], reference(-hosts[0][::7], *hosts[1:])

    # The first call runs the operation, and the second records it.
    for _ in range(2):
        output = replay(*tensors)
    terms = {"matmul": shapes[0][1], "conv": 64 * 3 * 3}.get(name, 0)
    work = Work(lambda: replay(*tensors), Device["CL"].synchronize, compare)
    return work.needing(output.nbytes() + sum(host.nbytes for host in hosts), terms * output.numel())


@dataclass
class Clpeak:
    """clpeak times itself, and has no results to check. Its cost is the seconds for 10^9 bytes or operations."""

    test: str

    @property
    def traffic(self) -> int:
        return 10**9 if "bandwidth" in self.test else 0

    @property
    def operations(self) -> int:
        # clpeak counts a multiply-add as two.
        return 0 if self.traffic else 10**9 // 2

    def seconds(self, repeats: int) -> float:
        printed = subprocess.run(["clpeak", f"--{self.test}"], capture_output=True, text=True, check=True).stdout
        if not (scalar := re.search(r"float +: ([\d.]+)", printed)):
            raise RuntimeError(f"clpeak printed no figure:\n{printed}")
        return repeats / float(scalar[1])

    def check(self) -> None:
        pass


def main() -> None:
    # Whatever a library prints must stay out of the answers.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    sys.excepthook = lambda _kind, error, _traceback: print(repr(error), file=answers)
    (project, name), scale = sys.argv[1].split("/"), int(sys.argv[2])
    projects = {function.__name__: function for function in [pyopencl, calls, clblast, vkfft, tinygrad]}
    work = Clpeak(name) if project == "clpeak" else projects[project](name, scale)
    for request in sys.stdin:
        if request == "check\n":
            work.check()
            print(0, file=answers)
        elif request in ["traffic\n", "operations\n"]:
            print(getattr(work, request.strip()), file=answers)
        else:
            print(work.seconds(int(request)), file=answers)


if __name__ == "__main__":
    main()
