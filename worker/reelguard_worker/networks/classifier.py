"""Turns a timm image classifier into a model's folder, which a worker can serve without torch."""

import json
import re
import sys
from pathlib import Path
from typing import Any, Self

import timm
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from timm.data.imagenet_info import ImageNetInfo, infer_imagenet_subset
from torch import Tensor, nn

from reelguard.errors import InvalidError
from reelguard.models.schemas import MANIFEST, Classifier
from reelguard_worker.networks.export import digests_in, export, new_folder


class FrameClassifier(nn.Module):
    def __init__(self, network: nn.Module, mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        self.network = network
        self.mean = nn.Buffer(255 * torch.tensor(mean)[:, None, None], persistent=False)
        self.std = nn.Buffer(255 * torch.tensor(std)[:, None, None], persistent=False)

    @classmethod
    def load(cls, folder: Path, manifest: Classifier) -> Self:
        network = timm.create_model(
            manifest.architecture, num_classes=len(manifest.labels), **manifest.arguments
        )
        module = cls(network, manifest.mean, manifest.std)
        module.load_state_dict(load_file(folder / "classifier.safetensors"))
        return module

    def forward(self, pictures: Tensor) -> Tensor:
        logits: Tensor = self.network((pictures.permute(0, 3, 1, 2).float() - self.mean) / self.std)
        # Softmax over a single output would always give 1.
        return logits.softmax(dim=1) if logits.shape[1] > 1 else logits.sigmoid()


def convert(source: str, target: Path) -> None:
    """`source` is a name on the Hugging Face hub, or a folder with config.json and weights."""
    try:
        local = Path(source).is_dir()
        path = Path(source) / "config.json" if local else hf_hub_download(source, "config.json")
        config = json.loads(Path(path).read_bytes())
        place = "local-dir" if local else "hf-hub"
        network = timm.create_model(f"{place}:{source}", pretrained=True)
    # The hub's client, and each file format, fails in its own way.
    except Exception as error:
        message = f"{source} is not a bundle or a timm classifier that can be had: {error}"
        raise InvalidError("invalid_model", message) from None
    data = timm.data.resolve_model_data_config(network)  # type: ignore[attr-defined,no-untyped-call]
    size = data["input_size"][-1]
    with new_folder(target) as folder:
        module = FrameClassifier(network, data["mean"], data["std"])
        example = torch.zeros(1, size, size, 3, dtype=torch.uint8)
        export(module, [example], {}, folder / "classifier")
        manifest = Classifier(
            kind="classifier",
            name=Path(source).name,
            labels=_labels(network, config),
            files=digests_in(folder),
            bf16=False,
            architecture=config["architecture"],
            arguments=config.get("model_args", {}),
            size=size,
            mean=data["mean"],
            std=data["std"],
        )
        (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2))


def _labels(network: Any, config: dict[str, Any]) -> tuple[str, ...]:
    names, count = config.get("label_names"), network.num_classes
    if not names and (subset := infer_imagenet_subset(network)):
        names = [ImageNetInfo(subset).index_to_description(n).split(",")[0] for n in range(count)]
    if not isinstance(names, list):
        names = [(names or {}).get(str(n), f"class_{n}") for n in range(count)]
    labels: dict[str, None] = {}
    for index, name in enumerate(names):
        label = re.sub(r"\W+", "_", name.lower()).strip("_")
        labels[f"{label}_{index}" if label in labels else label] = None
    return tuple(labels)


if __name__ == "__main__":
    try:
        convert(sys.argv[1], Path(sys.argv[2]))
    except InvalidError as error:
        print(error)
        sys.exit(2)
