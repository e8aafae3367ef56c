"""The interface to a network in any runtime, and the choice between CPU and GPU."""

import shutil
from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from reelguard.errors import InvalidError, UnreadableError
from reelguard.process.extras import require_torch
from reelguard.settings import Settings

Array = NDArray[Any]


class Network(Protocol):
    batch: int
    """How many inputs it is best given at once."""

    def run(self, *inputs: Array) -> list[Array]:
        """May be called from several threads at once. Raises NonFiniteError."""


class NonFiniteError(UnreadableError):
    def __init__(self, model: str = "A model", video: str = "the video") -> None:
        super().__init__("non_finite_score", f"{model} computed NaN or infinity for {video}.")


def require_finite(*arrays: Array) -> None:
    """NaN is below no threshold and above none, so it would pass as nothing found."""
    if not all(np.isfinite(array).all() for array in arrays if array.dtype.kind == "f"):
        raise NonFiniteError


def uses_cuda(settings: Settings) -> bool:
    # Importing torch takes seconds, which a machine with no driver is spared.
    plausible = shutil.which("nvidia-smi") and find_spec("torch")
    if settings.device == "cpu" or (settings.device == "auto" and not plausible):
        return False
    require_torch("REELGUARD_DEVICE=cuda")
    import torch

    if settings.device == "cuda" and not torch.cuda.is_available():
        raise InvalidError("no_gpu", "REELGUARD_DEVICE is cuda, but torch finds no GPU.")
    return torch.cuda.is_available()
