"""Exports networks to a model's folder, which appears only once it is complete."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from reelguard.models.schemas import digest_of
from reelguard_worker.networks.embedder import save_weights


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unfinished-", dir=target.parent) as scratch:
        folder = Path(scratch) / "model"
        folder.mkdir()
        yield folder
        folder.rename(target)


def export(
    module: torch.nn.Module,
    examples: Sequence[torch.Tensor],
    dynamic: Mapping[int, str],
    stem: Path,
) -> None:
    """Write STEM.safetensors and STEM.onnx. `dynamic` names the first input's dynamic axes."""
    module.cpu().eval()
    save_weights(module, stem.with_name(f"{stem.name}.safetensors"))
    # The newer exporter takes five times as long, and writes the same network.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module,
            tuple(examples),
            str(stem.with_name(f"{stem.name}.onnx")),
            dynamo=False,
            input_names=["input", "state"][: len(examples)],
            dynamic_axes={"input": dict(dynamic)},
        )


def digests_in(folder: Path) -> dict[str, str]:
    return {path.name: digest_of(path) for path in sorted(folder.iterdir())}
