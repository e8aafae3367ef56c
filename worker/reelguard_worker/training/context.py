"""The settings, device, progress reporter and cache that every step of training uses."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from reelguard.evidence import PIPELINE_VERSION
from reelguard.models.schemas import PREPROCESSING_VERSION
from reelguard.settings import Settings
from reelguard_worker.reporter import Reporter


@dataclass(frozen=True)
class TrainingContext:
    settings: Settings
    device: str
    reporter: Reporter

    def cache_path(self, kind: str, *key: object) -> Path:
        """`key` is all that the file's content depends on, so the cache is never stale."""
        root, text = self.settings.cache_dir, repr((PIPELINE_VERSION, PREPROCESSING_VERSION, key))
        # The cache is private, since it holds pictures from the videos.
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (root / kind).mkdir(mode=0o700, exist_ok=True)
        return root / kind / hashlib.sha256(text.encode()).hexdigest()[:32]
