"""One stream's network: prepared inputs in, an embedding for each out."""

import hashlib
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from reelguard.errors import InvalidError
from reelguard.models.recipe import Geometry, Stream
from reelguard_worker.networks.backbones import build_backbone
from reelguard_worker.streams.inputs import blank_input


class Embedder(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, stream: Stream, geometry: Geometry) -> None:
        super().__init__()
        backbone = build_backbone(stream)
        self.backbone, self._kind = backbone.module, stream.input
        self._resize = backbone.fixed_size if backbone.fixed_size != geometry.size else None
        for name, values in zip(("mean", "std"), backbone.normalisation, strict=True):
            padded = [*values, 0.5, 0.5] if stream.input == "early-colour" else values
            self.register_buffer(name, 255 * torch.tensor(padded)[:, None, None], persistent=False)
        self.example = torch.from_numpy(blank_input(stream.input, geometry))[None]
        try:
            with torch.no_grad():
                self.width: int = self.eval()(self.example).shape[1]
        except RuntimeError as error:
            message = f"{stream.backbone} can't take {geometry.size} pixels: {error}"
            raise InvalidError("invalid_recipe", message) from None

    @classmethod
    def load(cls, stream: Stream, geometry: Geometry, path: Path) -> Self:
        embedder = cls(stream, geometry)
        embedder.load_state_dict(load_file(path))
        return embedder

    def forward(self, inputs: Tensor) -> Tensor:
        if self._kind == "sound":
            embedded: Tensor = self.backbone(inputs[:, None])
            return embedded
        pictures, maps = inputs.permute(0, 3, 1, 2).float(), self._kind in ("vectors", "flow")
        if maps:
            # dx and dy each pass through as a grey picture.
            pictures = pictures.reshape(-1, 1, *pictures.shape[2:])
        if self._resize:
            pictures = nn.functional.interpolate(pictures, self._resize, mode="bilinear")
        pictures = (pictures - self.mean) / self.std
        if not torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
            # Twice as fast on a CPU.
            pictures = pictures.contiguous(memory_format=torch.channels_last)
        embeddings: Tensor = self.backbone(pictures)
        return embeddings.reshape(-1, 2 * int(embeddings.shape[1])) if maps else embeddings


def save_weights(module: nn.Module, path: Path) -> None:
    state = {name: value.cpu().contiguous().clone() for name, value in module.state_dict().items()}
    # save_file would ignore the umask, and make a file that only its owner can read.
    path.write_bytes(save(state))


def digest_weights(module: nn.Module) -> str:
    digest = hashlib.sha256()
    for tensor in module.state_dict().values():
        digest.update(tensor.cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()
