"""Runs a torch module: on a GPU in serving, and on whatever there is in training."""

import torch

from worker.runtimes.network import Array


class TorchNetwork:
    def __init__(self, module: torch.nn.Module, device: str, half: bool = False) -> None:
        self._module, self._device, self._half = module.to(device).eval(), device, half
        self.batch = 64 if device == "cuda" else 16

    def run(self, *inputs: Array) -> list[Array]:
        with torch.inference_mode(), torch.autocast(self._device, enabled=self._half):
            outputs = self._module(*(torch.tensor(array, device=self._device) for array in inputs))
            outputs = outputs if isinstance(outputs, tuple) else (outputs,)
            return [output.float().cpu().numpy() for output in outputs]
