"""The one training loop. Run again after an interruption, it goes on to the same result."""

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
    """Of the items that an epoch goes through."""
    load: Callable[[Array, np.random.Generator], Any]
    """A batch of them, by index. It runs ahead on other threads."""
    losses: Callable[[Any], Iterable[torch.Tensor]]
    """Parts that add up to a batch's loss, each small enough to hold."""
    validate: Callable[[], float]
    """Lower is better. The best epoch's weights are kept."""


def optimise(
    model: torch.nn.Module, schedule: Schedule, task: Task, checkpoint: Path, shop: TrainingContext
) -> None:
    model.to(shop.device)
    optimiser = _optimiser(model, schedule)
    per_epoch = math.ceil(task.count / schedule.batch)
    steps, first, best_loss, best = per_epoch * schedule.epochs, 0, math.inf, None
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=shop.device, weights_only=True)
        first, best_loss, best, weights, moments = saved
        model.load_state_dict(weights)
        optimiser.load_state_dict(moments)
        shop.reporter.say(f"{task.doing}: resuming at step {first} of {steps}")

    saved_at, batches = time.monotonic(), _ahead(task, schedule, per_epoch, first, shop)
    for step, batch in enumerate(shop.reporter.track(batches, task.doing, steps - first), first):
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


def _ahead(
    task: Task, schedule: Schedule, per_epoch: int, first: int, shop: TrainingContext
) -> Iterator[Any]:
    def batches() -> Iterator[Array]:
        for epoch in range(schedule.epochs):
            order = np.random.default_rng(epoch).permutation(task.count)
            # Even batches: a last one of a single item would upset batch normalisation.
            yield from np.array_split(order, per_epoch)

    threads = shop.settings.threads if shop.device == "cuda" else 1
    with ThreadPoolExecutor(threads) as pool:
        loading: deque[Any] = deque()
        for step, indexes in islice(enumerate(batches()), first, None):
            loading.append(pool.submit(task.load, indexes, np.random.default_rng([step, 1])))
            if len(loading) > threads:
                yield loading.popleft().result()
        yield from (future.result() for future in loading)
