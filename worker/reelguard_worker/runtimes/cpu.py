"""Runs an ONNX network on the CPU, with OpenVINO."""

import hashlib
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from reelguard.files.folders import writing
from reelguard_worker.runtimes.network import Array, require_finite


def _openvino() -> Any:
    # Importing OpenVINO sends a usage report unless this is set first.
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
    import openvino

    return openvino


@cache
def _core() -> Any:
    ov = _openvino()
    # Its first conversion of a NumPy type drops the GIL while it holds a C++ lock, so two threads
    # that began their first runs together could deadlock.
    ov.Tensor(np.zeros(1, ov.Type.f32.to_dtype()), shared_memory=True)
    return ov.Core()


def has_bf16() -> bool:
    return "BF16" in _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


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
        kept_as: Path | None = None,
    ) -> None:
        """Each run takes one core, since others are decoding. `threads` runs can go at once.

        The compiled network is cached at `kept_as`, which must identify the weights and `prepare`.
        """
        options: dict[str, object] = {
            # Where bf16 is only emulated it is slower, and Arm's f16 hasn't been checked.
            "INFERENCE_PRECISION_HINT": "bf16" if precision == "auto" and has_bf16() else "f32",
            "INFERENCE_NUM_THREADS": threads,
            "NUM_STREAMS": threads,
            "ENABLE_CPU_PINNING": False,
        }
        cached = kept_as and _for_this_machine(kept_as, options)
        self._model: Any = cached and _load(cached, options)
        if not self._model:
            self._model = _core().compile_model(prepare(_core().read_model(onnx)), "CPU", options)
            if cached:
                _save(self._model.export_model().getvalue(), cached)
        self._local = threading.local()

    def run(self, *inputs: Array) -> list[Array]:
        if not hasattr(self._local, "request"):
            self._local.request = self._model.create_infer_request()
        outputs = self._local.request.infer(list(inputs), share_inputs=True).to_tuple()
        # The inputs too, since an activation may turn NaN into a plausible number.
        require_finite(*inputs, *outputs)
        return list(outputs)


def _for_this_machine(path: Path, options: dict[str, object]) -> Path:
    properties = ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")
    about = [_core().get_property("CPU", name) for name in properties]
    identity = repr([_openvino().__version__, about, options["INFERENCE_PRECISION_HINT"]])
    return path.with_name(f"{path.name}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}")


def _load(path: Path, options: dict[str, object]) -> Any:
    with suppress(OSError):
        data = path.read_bytes()
        # Damaged weights would give wrong scores, and no error.
        if hashlib.sha256(compiled := data[32:]).digest() == data[:32]:
            return _core().import_model(compiled, "CPU", options)
    return None


def _save(compiled: bytes, path: Path) -> None:
    # A container's home may be read-only, which only makes each start slower.
    with suppress(OSError):
        path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        with writing(path) as unfinished:
            unfinished.write_bytes(hashlib.sha256(compiled).digest() + compiled)
