"""Runs an ONNX network on the CPU, with OpenVINO."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from worker.runtimes.network import Array


def _openvino() -> Any:
    # Importing OpenVINO sends a usage report unless this is set first.
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    import openvino

    return openvino


def has_bf16() -> bool:
    return "BF16" in _openvino().Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def take_rgb_bytes(shape: tuple[int, int], model: Any) -> Any:
    """Make a network of planar floats from 0 to 1 take one RGB picture of this shape."""
    ov = _openvino()
    model.reshape([1, 3, *shape])
    steps = ov.preprocess.PrePostProcessor(model)
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255.0)
    return steps.build()


class CpuNetwork:
    batch = 4

    def __init__(
        self,
        onnx: Path,
        precision: Literal["auto", "f32"],
        threads: int = 1,
        prepare: Callable[[Any], Any] = lambda model: model,
    ) -> None:
        """Each run takes one core, since others are decoding. `threads` runs can go at once."""
        core = _openvino().Core()
        options = {
            # Where bf16 is only emulated it is slower, and Arm's f16 hasn't been checked.
            "INFERENCE_PRECISION_HINT": "bf16" if precision == "auto" and has_bf16() else "f32",
            "INFERENCE_NUM_THREADS": threads,
            "NUM_STREAMS": threads,
            "ENABLE_CPU_PINNING": False,
        }
        self._model = core.compile_model(prepare(core.read_model(onnx)), "CPU", options)
        self._local = threading.local()

    def run(self, *inputs: Array) -> list[Array]:
        if not hasattr(self._local, "request"):
            self._local.request = self._model.create_infer_request()
        return list(self._local.request.infer(list(inputs), share_inputs=True).to_tuple())
