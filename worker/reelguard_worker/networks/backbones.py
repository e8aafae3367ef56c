"""Builds the backbones, without their classifying layer, and loads their pretrained weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from torch import nn
from torchvision import models

from reelguard.errors import InvalidError
from reelguard.models.recipe import Stream
from reelguard_worker.networks.vggish import Vggish

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CENTRED = (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)


@dataclass(frozen=True)
class Backbone:
    module: nn.Module
    normalisation: tuple[tuple[float, ...], tuple[float, ...]]
    """The mean and standard deviation that its pixels are normalised by."""
    fixed_size: int | None = None


def timm_name(stream: Stream) -> str | None:
    if stream.backbone == "inception_v3":
        return "inception_v3.tv_in1k"
    return stream.backbone.removeprefix("timm/") if stream.backbone.startswith("timm/") else None


def build_backbone(stream: Stream) -> Backbone:
    """Build the stream's backbone with random weights."""
    channels = 5 if stream.input == "early-colour" else 3
    if name := timm_name(stream):
        return _from_timm(name, channels)
    if stream.backbone == "vggish":
        return Backbone(Vggish(stream.width), CENTRED)
    if stream.backbone == "googlenet":
        module = models.googlenet(aux_logits=False, init_weights=False)
        module.fc = module.dropout = nn.Identity()
        module.conv1.conv = _with_channels(module.conv1.conv, channels)
        # This normalisation equals the transform_input that its pretrained weights need.
        return Backbone(module, CENTRED)
    module = models.get_model(stream.backbone)
    module.classifier[-1] = module.avgpool = nn.Identity()
    module.features[0] = _with_channels(module.features[0], channels)
    # AlexNet's and VGG's adaptive pooling doesn't export to ONNX, and does nothing at 224 pixels.
    return Backbone(module, IMAGENET, fixed_size=224)


def _from_timm(name: str, channels: int) -> Backbone:
    if not timm.is_model(name):
        raise InvalidError("invalid_recipe", f"timm has no model named {name!r}.")
    try:
        module = timm.create_model(name, num_classes=0, in_chans=channels)
    except RuntimeError as error:
        raise InvalidError("invalid_recipe", f"timm/{name}: {error}") from None
    config = timm.data.resolve_model_data_config(module)  # type: ignore[attr-defined,no-untyped-call]
    fixed = getattr(module, "pretrained_cfg", {}).get("fixed_input_size")
    size = config["input_size"][-1] if fixed else None
    return Backbone(module, (config["mean"], config["std"]), size)


def _with_channels(first: nn.Conv2d, channels: int) -> nn.Conv2d:
    shape = {name: getattr(first, name) for name in ("kernel_size", "stride", "padding")}
    return nn.Conv2d(channels, first.out_channels, bias=first.bias is not None, **shape)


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
