"""The folder in which training keeps what it needn't do twice."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from reelguard.evidence import PIPELINE_VERSION
from reelguard.models.schemas import PREPROCESSING_VERSION


@dataclass(frozen=True)
class Cache:
    root: Path

    def path(self, kind: str, *key: object) -> Path:
        """Named by all that its content depends on, so it can never be stale."""
        text = repr((PIPELINE_VERSION, PREPROCESSING_VERSION, key))
        # It holds pictures from the videos.
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.root / kind).mkdir(mode=0o700, exist_ok=True)
        return self.root / kind / hashlib.sha256(text.encode()).hexdigest()[:32]
