"""A small training run in tinygrad."""

import numpy as np
import pytest
from training import training_step

tinygrad = pytest.importorskip("tinygrad")


def test_training() -> None:
    """A convolutional network learns to tell which quarter of a noisy image is brighter."""
    nn, random = tinygrad.nn, np.random.default_rng(1)
    tinygrad.Tensor.manual_seed(1)
    layers = [nn.Conv2d(1, 8, 3), nn.BatchNorm(8), lambda x: x.relu().max_pool2d().flatten(1), nn.Linear(8 * 7 * 7, 4)]
    optimizer = nn.optim.Adam(nn.state.get_parameters(layers), lr=0.01)

    def batch() -> list[object]:
        labels = random.integers(0, 4, 64, np.int32)
        quarters = np.kron(np.eye(4)[labels].reshape(-1, 1, 2, 2), np.ones((8, 8)))
        return [tinygrad.Tensor(part) for part in [random.normal(quarters).astype(np.float32), labels]]

    replay = training_step(layers, optimizer)
    with tinygrad.Context(TRAINING=1):
        losses = [replay(*batch()).item() for _ in range(30)]
    assert tinygrad.Device.DEFAULT == "CL"
    assert losses[0] > 1 and losses[-1] < 0.1, losses
