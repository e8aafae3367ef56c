"""Runs one stream's inputs through its network, in batches, while decoding goes on."""

from collections import deque
from concurrent.futures import Executor, Future

import numpy as np

from reelguard_worker.runtimes.network import Array, Network
from reelguard_worker.streams.table import Table

MAX_PENDING_BATCHES = 4


class Embedding:
    def __init__(self, network: Network, executor: Executor) -> None:
        self._network, self._executor = network, executor
        self._arrays: list[Array] = []
        self._targets: list[list[tuple[Table, int]]] = []
        self._pending: deque[tuple[Future[list[Array]], list[list[tuple[Table, int]]]]] = deque()
        self.count = 0

    def add(self, array: Array, repeated: bool, table: Table, second: int) -> None:
        if not repeated:
            # A full batch waits for the next new input, since its last may yet be repeated.
            if len(self._arrays) == self._network.batch:
                self._send(MAX_PENDING_BATCHES)
            self._arrays.append(array)
            self._targets.append([])
            self.count += 1
        self._targets[-1].append((table, second))

    def send_rest(self) -> None:
        self._send(MAX_PENDING_BATCHES + 1)

    def finish(self) -> None:
        self._send(0)

    def _send(self, max_pending: int) -> None:
        if self._arrays:
            future = self._executor.submit(self._network.run, np.stack(self._arrays))
            self._pending.append((future, self._targets))
            self._arrays, self._targets = [], []
        while len(self._pending) > max_pending:
            future, targets = self._pending.popleft()
            for embedding, places in zip(future.result()[0], targets, strict=True):
                for table, second in places:
                    table.put(second, embedding)
