"""Trains a stream's backbone on single seconds, each with its video's label."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from reelguard.files.folders import writing
from reelguard.models.recipe import Geometry, Stream
from reelguard_worker.networks.backbones import load_pretrained
from reelguard_worker.networks.embedder import Embedder, digest_weights, save_weights
from reelguard_worker.runtimes.eager import has_native_bf16
from reelguard_worker.runtimes.network import Array
from reelguard_worker.training.context import TrainingContext
from reelguard_worker.training.inputs import InputFile
from reelguard_worker.training.loop import Task, optimise
from reelguard_worker.training.splits import Examples, Split

DROPOUT = 0.4
MAX_VALIDATION_SECONDS = 2000


def initial_embedder(stream: Stream, geometry: Geometry, ctx: TrainingContext) -> Embedder:
    torch.manual_seed(0)
    embedder = Embedder(stream, geometry)
    if stream.pretrained:
        load_pretrained(embedder.backbone, stream, ctx.settings.weights_dir)
    return embedder


def trained_embedder(
    name: str, stream: Stream, geometry: Geometry, split: Split, ctx: TrainingContext
) -> Embedder:
    embedder = initial_embedder(stream, geometry, ctx)
    schedule = stream.tuning if stream.pretrained else stream.scratch
    if schedule is None:
        return embedder
    data = [[(e.digest, e.label) for e in part] for part in (split.training, split.validation)]
    shape = None if stream.input == "sound" else geometry
    key = digest_weights(embedder), stream.inputs, stream.augment, shape, schedule, data
    result = ctx.cache_path("networks", *key)
    if result.exists():
        return Embedder.load(stream, geometry, result)

    classes = sorted({example.label for example in split.training})

    def seconds_of(examples: Examples) -> _SecondsDataset:
        videos = [[e.inputs(ctx, geometry, kind) for kind in stream.inputs] for e in examples]
        return _SecondsDataset(stream, videos, [classes.index(e.label) for e in examples])

    training, validation = seconds_of(split.training), seconds_of(split.validation)
    model = nn.Sequential(embedder, nn.Dropout(DROPOUT), nn.Linear(embedder.width, len(classes)))
    model.to(memory_format=torch.channels_last)
    bf16 = has_native_bf16(ctx.device)

    def logits(inputs: Tensor) -> Tensor:
        with torch.autocast(ctx.device, torch.bfloat16, enabled=bf16):
            output: Tensor = model(inputs.to(ctx.device))
        return output.float().cpu()

    def losses(batch: tuple[Tensor, Tensor]) -> Iterator[Tensor]:
        yield nn.functional.cross_entropy(logits(batch[0]), batch[1])

    def mistakes() -> float:
        rng = np.random.default_rng(0)
        chosen = rng.permutation(validation.count)[:MAX_VALIDATION_SECONDS]
        total = 0.0
        for start in range(0, len(chosen), schedule.batch):
            inputs, targets = validation.load(chosen[start:][: schedule.batch], rng, plain=True)
            output = logits(inputs)
            wrong = (output.argmax(1) != targets).sum().item()
            total += wrong if output.isfinite().all() else np.nan
        return total

    task = Task(f"Training {name}", training.count, training.load, losses, mistakes)
    optimise(model, schedule, task, ctx.cache_path("checkpoints", *key), ctx)
    with writing(result) as unfinished:
        save_weights(embedder, unfinished)
    return Embedder.load(stream, geometry, result)


class _SecondsDataset:
    """Every second of some videos, by one index, read from disk as it is needed."""

    def __init__(self, stream: Stream, videos: list[list[InputFile]], targets: list[int]) -> None:
        self._stream, self._videos = stream, videos
        self._targets = torch.tensor(targets)
        self._starts = np.cumsum([0, *(len(kinds[0]) for kinds in self._videos)])
        self.count = int(self._starts[-1])

    def load(
        self, indexes: Array, rng: np.random.Generator, plain: bool = False
    ) -> tuple[Tensor, Tensor]:
        videos, arrays = np.searchsorted(self._starts, indexes, "right") - 1, []
        for video, index in zip(videos, indexes, strict=True):
            kinds = [inputs for inputs in self._videos[video] if len(inputs)]
            inputs = kinds[rng.integers(len(kinds))]
            _, array = inputs.read(min(int(index - self._starts[video]), len(inputs) - 1))
            augment = self._stream.augment and not plain
            arrays.append(self._augment(array, rng) if augment else array)
        return torch.from_numpy(np.stack(arrays)), self._targets[videos]

    def _augment(self, array: Array, rng: np.random.Generator) -> Array:
        """Shift the input at random. It is never mirrored, since direction may define a class."""
        if self._stream.input == "sound":
            louder = np.maximum(np.exp(array) - 0.01, 0) * np.exp(rng.uniform(-1, 1))
            shifts = rng.integers(len(array)), rng.integers(-2, 3)
            return np.asarray(np.roll(np.log(louder + 0.01), shifts, (0, 1)), np.float32)
        reach = len(array) // 8
        return np.roll(array, tuple(rng.integers(-reach, reach + 1, 2)), (0, 1))
