"""Builds the backbones, without their final classifying layer."""

from dataclasses import dataclass

import timm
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
