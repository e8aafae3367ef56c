"""The training loop. After an interruption it resumes, and reaches the same weights."""

import copy
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from reelguard.errors import InvalidError
from reelguard.files.folders import writing
from reelguard.models.recipe import Schedule
from reelguard_worker.runtimes.network import Array
from reelguard_worker.training.context import TrainingContext

SAVE_SECONDS = 30


@dataclass(frozen=True)
class Task:
    doing: str
    count: int
    """The number of items in an epoch."""
    load: Callable[[Array, np.random.Generator], Any]
    """Loads a batch of items by index. It runs ahead on other threads."""
    losses: Callable[[Any], Iterable[torch.Tensor]]
    """Yields a batch's loss in parts that add up to it, each small enough for memory."""
    validate: Callable[[], float]
    """Returns the validation loss. The weights of the epoch with the lowest are kept."""


def optimise(
    model: torch.nn.Module, schedule: Schedule, task: Task, checkpoint: Path, ctx: TrainingContext
) -> None:
    model.to(ctx.device)
    optimiser = _optimiser(model, schedule)
    per_epoch = math.ceil(task.count / schedule.batch)
    steps, first, best_loss, best = per_epoch * schedule.epochs, 0, math.inf, None
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=ctx.device, weights_only=True)
        first, best_loss, best, weights, optimiser_state = saved
        model.load_state_dict(weights)
        optimiser.load_state_dict(optimiser_state)
        ctx.reporter.say(f"{task.doing}: resuming at step {first} of {steps}")

    saved_at, batches = time.monotonic(), _prefetched(task, schedule, per_epoch, first, ctx)
    for step, batch in enumerate(ctx.reporter.track(batches, task.doing, steps - first), first):
        torch.manual_seed(step)
        model.train()
        optimiser.zero_grad()
        optimiser.param_groups[0]["lr"] = schedule.rate * (1 - step / steps) ** schedule.power
        for loss in task.losses(batch):
            loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(model.parameters(), 5)
        optimiser.step()
        if (step + 1) % per_epoch == 0:
            model.eval()
            with torch.no_grad():
                if (score := task.validate()) <= best_loss:
                    best_loss, best = score, copy.deepcopy(model.state_dict())
        if time.monotonic() - saved_at >= SAVE_SECONDS:
            with writing(checkpoint) as unfinished:
                state = step + 1, best_loss, best, model.state_dict(), optimiser.state_dict()
                torch.save(state, unfinished)
            saved_at = time.monotonic()

    checkpoint.unlink(missing_ok=True)
    if best is None:
        raise InvalidError("diverged", f"{task.doing} diverged. Lower the recipe's rate.")
    model.load_state_dict(best)
    model.eval()


def _optimiser(model: torch.nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    rate, decay = schedule.rate, schedule.weight_decay
    if schedule.optimiser == "sgd":
        return torch.optim.SGD(model.parameters(), rate, momentum=0.9, weight_decay=decay)
    return torch.optim.AdamW(model.parameters(), rate, weight_decay=decay, fused=True)


def _prefetched(
    task: Task, schedule: Schedule, per_epoch: int, first: int, ctx: TrainingContext
) -> Iterator[Any]:
    def batches() -> Iterator[Array]:
        for epoch in range(schedule.epochs):
            shuffled = np.random.default_rng(epoch).permutation(task.count)
            # Even batches: a last one of a single item would upset batch normalisation.
            yield from np.array_split(shuffled, per_epoch)

    threads = ctx.settings.threads if ctx.device == "cuda" else 1
    with ThreadPoolExecutor(threads) as pool:
        loading: deque[Any] = deque()
        for step, indexes in islice(enumerate(batches()), first, None):
            loading.append(pool.submit(task.load, indexes, np.random.default_rng([step, 1])))
            if len(loading) > threads:
                yield loading.popleft().result()
        yield from (future.result() for future in loading)
