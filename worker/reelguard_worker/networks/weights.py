"""Loads pretrained weights from a folder or from their publisher, or fails with instructions."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from torchvision import models

from reelguard.errors import InvalidError
from reelguard.models.recipe import Stream
from reelguard_worker.networks.backbones import timm_name

URLS = {
    "googlenet": models.GoogLeNet_Weights.IMAGENET1K_V1.url,
    "alexnet": models.AlexNet_Weights.IMAGENET1K_V1.url,
    "vgg16": models.VGG16_Weights.IMAGENET1K_V1.url,
    "vggish": "https://github.com/harritaylor/torchvggish/releases/download/v0.1/vggish-10086976.pth",
}


def load_pretrained(module: torch.nn.Module, stream: Stream, folder: Path | None) -> None:
    """With a folder, nothing is downloaded."""
    name = timm_name(stream) or stream.backbone
    try:
        state = _from_folder(folder, name) if folder else _from_publisher(name)
        # The file's classifier layers are ignored, but none of the backbone's may be missing.
        if missing := module.load_state_dict(state, strict=False).missing_keys:
            raise ValueError(f"{len(missing)} tensors are missing, such as {missing[0]}")
    # Each publisher's client, and each file format, fails in its own way.
    except Exception as error:
        source = URLS.get(name, f"https://huggingface.co/timm/{name}")
        raise InvalidError(
            "weights_unavailable",
            f"The pretrained weights of {name} can't be had: {str(error).strip()[:300]}\n"
            f"Get them from {source}, save them as FOLDER/{name}.pth or .safetensors, and pass "
            "--weights FOLDER. Or pass --from-scratch to train without them.",
        ) from None


def _from_folder(folder: Path, name: str) -> Mapping[str, Any]:
    patterns = (f"{name}.safetensors", f"{name}/model.safetensors", f"{name}.pth", f"{name}-*.pth")
    path = next((path for pattern in patterns for path in sorted(folder.glob(pattern))), None)
    if path is None:
        raise FileNotFoundError(f"they are not in {folder}")
    if path.suffix == ".safetensors":
        return load_file(path)
    state: Mapping[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    return state


def _from_publisher(name: str) -> Mapping[str, Any]:
    if name in URLS:
        return torch.hub.load_state_dict_from_url(
            URLS[name], map_location="cpu", check_hash=True, weights_only=True
        )
    return timm.create_model(name, pretrained=True).state_dict()
