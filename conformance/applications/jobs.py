"""One typical job for each application, which `ferrule-conformance jobs` times. Each checks its own result.

`list` names them. `prepare NAME` does what is not to be timed, and prints the words of the job's command, or nothing if
the application is not installed. `run NAME` is that command for a job in Python.
"""

import ctypes
import hashlib
import importlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from training import training_step

load = importlib.import_module
os.environ.update(DEV="CL", PYOPENCL_CTX="0", OPENCV_OPENCL_DEVICE=":GPU|CPU:", OPENCV_OPENCL_RAISE_ERROR="1")


def default_queue() -> Any:
    # pyopencl has its own loader. The system's, which other libraries call, loads layers only once it is asked this.
    ctypes.CDLL("libOpenCL.so.1").clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint()))
    return load("pyopencl").CommandQueue(load("pyopencl").create_some_context(interactive=False))


def pyopencl() -> None:
    """Prices an option by Monte Carlo, with array expressions, and takes the quantiles by a radix sort."""
    np, array, math = load("numpy"), load("pyopencl.array"), load("pyopencl.clmath")
    queue, paths, steps = default_queue(), 1 << 22, 500
    random = load("pyopencl.clrandom").PhiloxGenerator(queue.context, seed=1)
    price = array.zeros(queue, paths, np.float32) + 100
    for _ in range(steps):
        price *= math.exp(random.normal(queue, paths, np.float32, mu=-0.02 / steps, sigma=0.2 / steps**0.5))
    assert abs(array.sum(array.maximum(price - 100, np.float32(0))).get() / paths - 7.966) < 0.05
    sort = load("pyopencl.algorithm").RadixSort(queue.context, "float *x", "((int)(x[i] * 100))", ["x"])
    (ordered,), _ = sort(price, key_bits=16)
    assert abs(ordered[paths // 2].get() - 98.02) < 0.1


def clblast() -> None:
    """Finds a matrix's largest eigenvalue by repeated squaring, and by the power method."""
    np, array, library = load("numpy"), load("pyopencl.array"), ctypes.CDLL("libclblast.so.1")
    queue, side = default_queue(), 4096
    handle, size, real = ctypes.c_void_p(queue.int_ptr), ctypes.c_size_t, ctypes.c_float

    def call(routine: str, *arguments: object) -> None:
        assert getattr(library, f"CLBlastS{routine}")(*arguments, ctypes.byref(handle), None) == 0

    def at(values: Any, stride: int) -> list[object]:
        return [ctypes.c_void_p(values.data.int_ptr), size(0), size(stride)]

    # Rows that sum to one, so that every power's do too.
    host = np.random.default_rng(1).random((side, side), np.float32)
    a = array.to_device(queue, host / host.sum(axis=1, keepdims=True))
    square, x, y = array.empty_like(a), array.to_device(queue, host[0]), array.to_device(queue, host[1])
    rows, plain, n = 101, 111, size(side)
    for _ in range(50):
        call("gemm", rows, plain, plain, n, n, n, real(1), *at(a, side), *at(a, side), real(0), *at(square, side))
    for _ in range(2000):
        call("gemv", rows, plain, n, n, real(1), *at(square, side), *at(x, 1), real(0), *at(y, 1))
        call("copy", n, *at(y, 1), *at(x, 1))
    assert np.allclose(x.get(), 0.5, atol=0.02)


def tinygrad() -> None:
    """Trains a convolutional network on images of MNIST's size."""
    np, tiny = load("numpy"), load("tinygrad")
    nn, random = tiny.nn, np.random.default_rng(1)
    tiny.Tensor.manual_seed(1)
    layers = [nn.Conv2d(1, 32, 5), lambda x: x.relu().max_pool2d(), nn.Conv2d(32, 64, 3), nn.BatchNorm(64)]
    layers += [lambda x: x.relu().max_pool2d().flatten(1), nn.Linear(64 * 5 * 5, 10)]
    optimizer = nn.optim.Adam(nn.state.get_parameters(layers))
    labels = random.integers(0, 10, 512, np.int32)
    images = random.normal(random.normal(size=(10, 1, 28, 28))[labels], 3).astype(np.float32)

    replay = training_step(layers, optimizer)
    with tiny.Context(TRAINING=1):
        losses = [replay(tiny.Tensor(images), tiny.Tensor(labels)).item() for _ in range(100)]
    assert losses[-1] < 0.1 < losses[0], losses


def openmm() -> None:
    """Ten picoseconds of 6,000 atoms of water, with particle-mesh Ewald and a thermostat."""
    mm, app = load("openmm"), load("openmm.app")
    field, box = app.ForceField("tip3p.xml"), app.Modeller(app.Topology(), [])
    box.addSolvent(field, boxSize=mm.Vec3(4, 4, 4))
    system = field.createSystem(box.topology, nonbondedMethod=app.PME, nonbondedCutoff=0.9)
    integrator = mm.LangevinMiddleIntegrator(300, 5, 0.002)
    context = mm.Context(system, integrator, mm.Platform.getPlatformByName("OpenCL"))
    context.setPositions(box.positions)
    integrator.step(5000)
    # A rigid molecule of three atoms has six degrees of freedom.
    energy = context.getState(getEnergy=True).getKineticEnergy() / system.getNumParticles()
    assert 280 < (energy / mm.unit.MOLAR_GAS_CONSTANT_R).value_in_unit(mm.unit.kelvin) < 320, energy


def vkfft() -> None:
    """Takes a volume, a picture and a batch of signals of prime length to their spectra and back."""
    np, array, fft, queue = load("numpy"), load("pyopencl.array"), load("pyvkfft.fft"), default_queue()
    for shape, dimensions in [((192, 192, 192), 3), ((2160, 3840), 2), ((4096, 1009), 1)]:
        host = np.random.default_rng(1).random(shape, np.float32).astype(np.complex64)
        values = array.to_device(queue, host)
        for _ in range(500):
            fft.ifftn(fft.fftn(values, values, ndim=dimensions), values, ndim=dimensions)
        assert np.abs(values.get() - host).max() < 0.02


def clesperanto() -> None:
    """Counts the bright spots in the volumes of a time series."""
    np, cle = load("numpy"), load("pyclesperanto")
    volume = np.random.default_rng(1).random((64, 512, 512), np.float32)
    volume.reshape(2, 32, 16, 32, 16, 32)[:, 12:20, :, 12:20, :, 12:20] += 5
    for _ in range(20):
        flat = cle.top_hat(cle.push(volume), radius_x=6, radius_y=6, radius_z=6)
        spots = cle.threshold_otsu(cle.gaussian_blur(flat, sigma_x=2, sigma_y=2, sigma_z=2))
        assert cle.maximum_of_all_pixels(cle.connected_component_labeling(spots)) == 2 * 16 * 16


def opencv() -> None:
    """Turns, smooths and shrinks the frames of a 1080p video, and finds their edges."""
    np, cv2 = load("numpy"), load("cv2")
    assert cv2.ocl.useOpenCL()
    frame = cv2.resize(np.random.default_rng(1).integers(0, 256, (54, 96, 3), np.uint8), (1920, 1080))
    turn = cv2.getRotationMatrix2D((960, 540), 5, 1.2)

    def edges(image: Any) -> Any:
        gray = cv2.cvtColor(cv2.warpAffine(image, turn, (1920, 1080)), cv2.COLOR_BGR2GRAY)
        smooth = cv2.bilateralFilter(cv2.equalizeHist(cv2.GaussianBlur(gray, (5, 5), 1)), 7, 40, 3)
        return cv2.dilate(cv2.Canny(cv2.resize(smooth, (1280, 720)), 40, 120), np.ones((3, 3), np.uint8))

    for _ in range(500):
        result = edges(cv2.UMat(frame)).get()
    assert abs(result.mean() / edges(frame).mean() - 1) < 0.05


def hashcat() -> list[str]:
    """Searches 16⁹ passwords for one SHA-1 hash, that of the last. It exits with 0 only if it finds it."""
    options = ["--quiet", "--backend-ignore-cuda", "--opencl-device-types=1,2", "--potfile-disable", "--markov-disable"]
    search = ["-O", "--attack-mode=3", "--hash-type=100", hashlib.sha1(b"f" * 9).hexdigest(), "?h" * 9]
    return ["hashcat", *options, *search] if shutil.which("hashcat") else []


def boost_compute() -> list[str]:
    source, compiler = Path(__file__).with_name("sorting.cpp"), os.environ.get("CXX", "c++")
    if subprocess.run([compiler, "-M", source], capture_output=True, check=False).returncode:
        return []
    subprocess.run([compiler, "-w", "-O1", source, "-lOpenCL", "-o", source.with_suffix("")], check=True)
    return [str(source.with_suffix(""))]


# Each with the module that it needs most.
IN_PYTHON: dict[str, tuple[Callable[[], None], str]] = {
    "pyopencl": (pyopencl, "pyopencl.algorithm"),
    "clblast": (clblast, "pyopencl.array"),
    "tinygrad": (tinygrad, "tinygrad.nn"),
    "openmm": (openmm, "openmm.app"),
    "vkfft": (vkfft, "pyvkfft.fft"),
    "clesperanto": (clesperanto, "pyclesperanto"),
    "opencv": (opencv, "cv2"),
}
PROGRAMS = {"hashcat": hashcat, "boost_compute": boost_compute}


def prepare(name: str) -> list[str]:
    if name in PROGRAMS:
        return PROGRAMS[name]()
    try:
        # This also spares the first driver the reading of its files.
        load(IN_PYTHON[name][1])
        if name == "clblast":
            ctypes.CDLL("libclblast.so.1")
    except (ImportError, OSError):
        return []
    return [sys.executable, __file__, "run", name]


match sys.argv[1:]:
    case ["list"]:
        print(*IN_PYTHON, *PROGRAMS, sep="\n")
    case ["prepare", job]:
        sys.stdout.writelines(f"{word}\n" for word in prepare(job))
    case ["run", job]:
        IN_PYTHON[job][0]()
    case _:
        sys.exit(__doc__)
