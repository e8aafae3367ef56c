"""Trains a stream's backbone on single seconds, each with its video's label."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from reelguard.files.folders import writing
from reelguard.models.recipe import Geometry, Stream
from reelguard_worker.networks.embedder import Embedder, digest_weights, save_weights
from reelguard_worker.networks.weights import load_pretrained
from reelguard_worker.runtimes.eager import has_native_bf16
from reelguard_worker.runtimes.network import Array
from reelguard_worker.training.context import TrainingContext
from reelguard_worker.training.optimising import Task, optimise
from reelguard_worker.training.splits import Examples, Split

DROPOUT = 0.4
MAX_VALIDATED = 2000


def initial_embedder(stream: Stream, geometry: Geometry, shop: TrainingContext) -> Embedder:
    torch.manual_seed(0)
    embedder = Embedder(stream, geometry)
    if stream.pretrained:
        load_pretrained(embedder.backbone, stream, shop.settings.weights_dir)
    return embedder


def trained_embedder(
    name: str, stream: Stream, geometry: Geometry, split: Split, shop: TrainingContext
) -> Embedder:
    embedder = initial_embedder(stream, geometry, shop)
    schedule = stream.tuning if stream.pretrained else stream.scratch
    if schedule is None:
        return embedder
    data = [[(e.digest, e.label) for e in part] for part in (split.training, split.validation)]
    shape = None if stream.input == "sound" else geometry
    key = digest_weights(embedder), stream.inputs, stream.augment, shape, schedule, data
    result = shop.cache.path("networks", *key)
    if result.exists():
        return Embedder.load(stream, geometry, result)

    classes = sorted({example.label for example in split.training})
    training, validation = (
        _Seconds(part, classes, stream, geometry, shop)
        for part in (split.training, split.validation)
    )
    model = nn.Sequential(embedder, nn.Dropout(DROPOUT), nn.Linear(embedder.width, len(classes)))
    model.to(memory_format=torch.channels_last)
    bf16 = has_native_bf16(shop.device)

    def logits(inputs: Tensor) -> Tensor:
        with torch.autocast(shop.device, torch.bfloat16, enabled=bf16):
            output: Tensor = model(inputs.to(shop.device))
        return output.float().cpu()

    def losses(batch: tuple[Tensor, Tensor]) -> Iterator[Tensor]:
        yield nn.functional.cross_entropy(logits(batch[0]), batch[1])

    def mistakes() -> float:
        chance = np.random.default_rng(0)
        chosen = chance.permutation(validation.count)[:MAX_VALIDATED]
        total = 0.0
        for start in range(0, len(chosen), schedule.batch):
            inputs, targets = validation.load(chosen[start:][: schedule.batch], chance, plain=True)
            output = logits(inputs)
            total += (
                (output.argmax(1) != targets).sum().item() if output.isfinite().all() else np.nan
            )
        return total

    task = Task(f"Training {name}", training.count, training.load, losses, mistakes)
    optimise(model, schedule, task, shop.cache.path("checkpoints", *key), shop)
    with writing(result) as unfinished:
        save_weights(embedder, unfinished)
    return Embedder.load(stream, geometry, result)


class _Seconds:
    """Every second of some videos, by one index, read from disk as it is needed."""

    def __init__(
        self,
        examples: Examples,
        classes: Sequence[str],
        stream: Stream,
        geometry: Geometry,
        shop: TrainingContext,
    ) -> None:
        self._stream = stream
        self._videos = [
            [e.samples(shop.cache, geometry, k) for k in stream.inputs] for e in examples
        ]
        self._targets = torch.tensor([classes.index(example.label) for example in examples])
        self._starts = np.cumsum([0, *(len(kinds[0]) for kinds in self._videos)])
        self.count = int(self._starts[-1])

    def load(
        self, indexes: Array, chance: np.random.Generator, plain: bool = False
    ) -> tuple[Tensor, Tensor]:
        videos, arrays = np.searchsorted(self._starts, indexes, "right") - 1, []
        for video, index in zip(videos, indexes, strict=True):
            kinds = [samples for samples in self._videos[video] if len(samples)]
            samples = kinds[chance.integers(len(kinds))]
            _, array = samples.read(min(int(index - self._starts[video]), len(samples) - 1))
            arrays.append(
                self._vary(array, chance) if self._stream.augment and not plain else array
            )
        return torch.from_numpy(np.stack(arrays)), self._targets[videos]

    def _vary(self, array: Array, chance: np.random.Generator) -> Array:
        """Never a mirror image: the direction of a movement may be what tells classes apart."""
        if self._stream.input == "sound":
            louder = np.maximum(np.exp(array) - 0.01, 0) * np.exp(chance.uniform(-1, 1))
            shifts = chance.integers(len(array)), chance.integers(-2, 3)
            return np.asarray(np.roll(np.log(louder + 0.01), shifts, (0, 1)), np.float32)
        reach = len(array) // 8
        return np.roll(array, tuple(chance.integers(-reach, reach + 1, 2)), (0, 1))
