"""Runs a torch module: on a GPU in serving, and on whatever there is in training."""

import torch

from reelguard_worker.runtimes import gpu
from reelguard_worker.runtimes.cpu import has_bf16
from reelguard_worker.runtimes.network import Array, require_finite


def has_native_bf16(device: str) -> bool:
    if device == "cpu":
        return has_bf16()
    # By default torch also counts emulation, on cards that have no bf16.
    return bool(torch.cuda.is_bf16_supported(including_emulation=False))


class TorchNetwork:
    def __init__(self, module: torch.nn.Module, device: str, bf16: bool = False) -> None:
        self._module, self._device = module.to(device).eval(), device
        self._bf16 = bf16 and has_native_bf16(device)
        self.batch = 64 if device == "cuda" else 16
        if device != "cpu":
            gpu.devices_in_use.add(device)

    def run(self, *inputs: Array) -> list[Array]:
        try:
            # On CUDA the default is float16, whose range is far smaller.
            with torch.inference_mode(), torch.autocast(self._device, torch.bfloat16, self._bf16):
                outputs = self._module(*(torch.tensor(x, device=self._device) for x in inputs))
                outputs = outputs if isinstance(outputs, tuple) else (outputs,)
                arrays = [output.float().cpu().numpy() for output in outputs]
        except RuntimeError:
            gpu.require_working_gpu()
            raise
        require_finite(*inputs, *arrays)
        return arrays
