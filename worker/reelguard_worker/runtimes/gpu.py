"""Notices a GPU that has failed. A broken CUDA context stays broken until its process ends."""

import os
from collections.abc import Callable

import structlog

from reelguard.errors import UnavailableError
from reelguard.process.periodic import PeriodicTask

CHECK_SECONDS = 5

# Like a CUDA context, this belongs to the process.
devices_in_use: set[str] = set()


def require_working_gpu() -> None:
    """Raises UnavailableError, which counts as an outage and not as a job's failure."""
    for device in tuple(devices_in_use):
        import torch

        try:
            torch.ones(1, device=device).item()
        except RuntimeError as error:
            raise UnavailableError("GPU", str(error)) from error


def exit_when_gpu_fails(leave: Callable[[], None]) -> PeriodicTask:
    """`leave` hands back the worker's job. Its supervisor then starts a new process."""

    def check() -> None:
        try:
            require_working_gpu()
        except UnavailableError as error:
            try:
                structlog.get_logger().error("GPU failed", cause=str(error))
                leave()
            finally:
                os._exit(1)

    return PeriodicTask("checking the GPU", CHECK_SECONDS, check)
