"""A bundle's networks, loaded and ready to run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from safetensors.numpy import load_file

from reelguard.models.schemas import Bundle
from reelguard.settings import Settings
from reelguard_worker.runtimes.cpu import CpuNetwork
from reelguard_worker.runtimes.network import Network, uses_cuda
from reelguard_worker.streams.features import Projection
from reelguard_worker.streams.scoring import Scorer, heads_of


@dataclass(frozen=True)
class LoadedBundle:
    networks: dict[str, Network]
    """By stream."""
    scorer: Scorer

    @classmethod
    def load(cls, folder: Path, manifest: Bundle, settings: Settings) -> Self:
        recipe, networks = manifest.recipe, dict[str, Network]()
        precision: Literal["auto", "f32"] = settings.precision if manifest.bf16 else "f32"
        for name, stream in recipe.streams.items():
            if uses_cuda(settings):
                from reelguard_worker.networks.embedder import Embedder
                from reelguard_worker.runtimes.eager import TorchNetwork

                weights = folder / f"stream-{name}.safetensors"
                module = Embedder.load(stream, recipe.geometry, weights)
                networks[name] = TorchNetwork(module, "cuda", bf16=precision == "auto")
            else:
                onnx = folder / f"stream-{name}.onnx"
                networks[name] = CpuNetwork(onnx, precision, settings.threads)
        projections = {
            name: Projection(**load_file(folder / f"projection-{name}.safetensors"))
            for name in recipe.streams
        }
        # Heads always run in f32: they are cheap, and rounding would add up along a video.
        heads = {name: CpuNetwork(folder / f"head-{name}.onnx", "f32") for name in heads_of(recipe)}
        return cls(networks, Scorer(recipe, projections, heads, manifest.calibration))
