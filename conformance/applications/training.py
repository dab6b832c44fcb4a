"""What the check and the job of tinygrad share."""

from importlib import import_module
from typing import Any


def training_step(layers: list[Any], optimizer: Any) -> Any:
    """One step of tinygrad on images and their labels, which it records and replays."""

    def step(images: Any, labels: Any) -> Any:
        optimizer.zero_grad()
        loss = images.sequential(layers).sparse_categorical_crossentropy(labels).backward()
        optimizer.step()
        return loss

    return import_module("tinygrad").TinyJit(step)
