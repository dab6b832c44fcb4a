"""Starts the libraries and OpenCL platforms that the arguments name, in that order, then has them work in turn and at once."""

import importlib
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ctypes import CDLL, byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p, create_string_buffer, sizeof

COUNT = 1024
# Gives the multiples of a factor.
Work = Callable[[int], list[float]]


def opencl(name: str) -> Work:
    loader = CDLL("libOpenCL.so.1")

    def call(function: str, *arguments: object) -> None:
        code = loader[function](*arguments)
        assert code == 0, f"{name}: {function} gave {code}"

    def create(function: str, *arguments: object) -> c_void_p:
        entry, code = loader[function], c_int()
        entry.restype = c_void_p
        made = c_void_p(entry(*arguments, byref(code)))
        assert code.value == 0, f"{name}: {function} gave {code.value}"
        return made

    def name_of(platform: c_void_p) -> str:
        text = create_string_buffer(256)
        call("clGetPlatformInfo", platform, 0x0902, c_size_t(256), text, None)
        return text.value.decode()

    platforms, count, device = (c_void_p * 16)(), c_uint(), c_void_p()
    call("clGetPlatformIDs", 16, platforms, byref(count))
    platform = next(each for each in map(c_void_p, platforms[: count.value]) if name_of(each) == name)
    call("clGetDeviceIDs", platform, c_uint64(1), 1, byref(device), None)
    context = create("clCreateContext", None, 1, byref(device), None, None)

    def work(factor: int) -> list[float]:
        source = c_char_p(
            b"kernel void k(global int *out) { out[get_global_id(0)] += get_global_id(0) * %d; }" % factor
        )
        queue = create("clCreateCommandQueue", context, device, c_uint64(0))
        program = create("clCreateProgramWithSource", context, 1, byref(source), None)
        call("clBuildProgram", program, 0, None, None, None, None)
        kernel, values = create("clCreateKernel", program, b"k"), (c_int * COUNT)()
        size, copy_host_pointer = c_size_t(sizeof(values)), c_uint64(1 << 5)
        out = create("clCreateBuffer", context, copy_host_pointer, size, values)
        call("clSetKernelArg", kernel, 0, c_size_t(sizeof(out)), byref(out))
        for _ in range(200):
            call("clEnqueueNDRangeKernel", queue, kernel, 1, None, byref(c_size_t(COUNT)), None, 0, None, None)
        call("clEnqueueReadBuffer", queue, out, 1, c_size_t(0), size, values, 0, None, None)
        for kind, handle in ("MemObject", out), ("Kernel", kernel), ("Program", program), ("CommandQueue", queue):
            call("clRelease" + kind, handle)
        return [value / 200 for value in values]

    return work


def start(name: str) -> Work:
    if name not in ("torch", "cupy", "numba"):
        return opencl(name)
    library = importlib.import_module(name)
    if name == "numba":
        return lambda factor: list(library.njit(lambda: [index * factor for index in range(COUNT)])())
    # It is made once, so it must outlive whatever the others do.
    indices = library.arange(COUNT, device="cuda") if name == "torch" else library.arange(COUNT)
    return lambda factor: (indices * factor).tolist()


def check(name: str, factor: int) -> None:
    assert works[name](factor) == [index * factor for index in range(COUNT)], name


works: dict[str, Work] = {}
for newcomer in sys.argv[1:]:
    works[newcomer] = start(newcomer)
    for each in works:
        check(each, len(works))
with ThreadPoolExecutor(len(works)) as threads:
    list(threads.map(check, [*works] * 3, range(10, 10 + 3 * len(works))))

if "torch" in works:
    # CUDA abandons a capture if any thread makes a call that is unsafe for it.
    torch = sys.modules["torch"]
    graph, total = torch.cuda.CUDAGraph(), torch.zeros(1, device="cuda")
    with torch.cuda.graph(graph):
        total += 1
        check("Ferrule", 99)
    graph.replay()
    assert total.item() == 1
print("all are right")
