"""Videos' embeddings under one network, computed once and kept on disk."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from reelguard.files.folders import writing
from reelguard.models.recipe import Geometry, Input
from reelguard_worker.runtimes.network import Network, NonFiniteError
from reelguard_worker.streams.embedding import Embedding
from reelguard_worker.streams.table import Table
from reelguard_worker.training.context import TrainingContext
from reelguard_worker.training.dataset import Example


@dataclass
class Embeddings:
    network: Network
    identity: object
    """All that the network's output depends on."""
    width: int
    geometry: Geometry
    ctx: TrainingContext
    _known: dict[tuple[str, Input], Table] = field(default_factory=dict)

    def table(self, example: Example, kind: Input) -> Table:
        if (example.digest, kind) not in self._known:
            try:
                self._known[example.digest, kind] = self._compute(example, kind)
            except NonFiniteError:
                raise NonFiniteError(f"The {kind} network", str(example.path)) from None
        return self._known[example.digest, kind]

    def _compute(self, example: Example, kind: Input) -> Table:
        inputs = example.inputs(self.ctx, self.geometry, kind)
        path = self.ctx.cache_path("embeddings", self.identity, inputs.path.name)
        if not path.exists():
            with writing(path) as new, new.open("wb") as file, ThreadPoolExecutor(1) as pool:
                table = Table(file, self.width)
                embedding, last = Embedding(self.network, pool), None
                for second, array in map(inputs.read, range(len(inputs))):
                    repeated = last is not None and np.array_equal(array, last)
                    embedding.add(array, repeated, table, second)
                    last = array
                embedding.finish()
        return Table(path, self.width)
