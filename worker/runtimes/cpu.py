"""Runs an ONNX network on the CPU, with OpenVINO."""

import os
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray


class CpuNetwork:
    """Takes one RGB picture of any size, scaled to 0..1 inside. Not for two threads at once."""

    def __init__(self, onnx: Path, precision: Literal["auto", "f32"]) -> None:
        # Importing OpenVINO sends a usage report unless this is set first.
        os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
        import openvino as ov
        from openvino.preprocess import PrePostProcessor

        core = ov.Core()
        model = core.read_model(onnx)
        model.reshape([1, 3, -1, -1])
        steps = PrePostProcessor(model)
        steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
        steps.input().model().set_layout(ov.Layout("NCHW"))
        steps.input().preprocess().convert_element_type(ov.Type.f32).scale(255.0)

        # Where bf16 is only emulated it is slower, and the f16 of Arm cores hasn't been checked.
        native = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        options = {
            "INFERENCE_PRECISION_HINT": "bf16" if native and precision == "auto" else "f32",
            # The other cores are decoding.
            "INFERENCE_NUM_THREADS": 1,
            "ENABLE_CPU_PINNING": False,
        }
        self._request = core.compile_model(steps.build(), "CPU", options).create_infer_request()

    def run(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        output: NDArray[np.float32] = self._request.infer(pixels[None], share_inputs=True)[0][0]
        return output
