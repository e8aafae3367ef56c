"""Keeps a worker's detectors loaded between jobs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from reelguard.errors import DetectorError, InvalidError, UnavailableError
from reelguard.evidence import Model
from reelguard.installation import Installation
from reelguard.models.service import local_copy
from reelguard.plugins import DetectorSpec
from reelguard_worker.detectors.loading import LoadedDetector
from reelguard_worker.runtimes.gpu import require_working_gpu

# Registered models that stay loaded beside those of the current job. Tenants may each have one.
MAX_IDLE = 2


class DetectorCache:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._loaded: dict[Model, LoadedDetector] = {}
        self._lock = Lock()

    def take(
        self, specs: Sequence[DetectorSpec], keep_alive: Callable[[], None]
    ) -> list[LoadedDetector]:
        require_working_gpu()
        with self._lock:
            for spec in specs:
                # Put back at the end, so that the first is the one that has been idle longest.
                known = self._loaded.pop(spec.model, None)
                self._loaded[spec.model] = known or self._fetch(spec, keep_alive)
            earlier = list(self._loaded.items())[: len(self._loaded) - len(specs)]
            for model in [model for model, each in earlier if each.spec.files][:-MAX_IDLE]:
                del self._loaded[model]
            return [self._loaded[spec.model] for spec in specs]

    def _fetch(self, spec: DetectorSpec, keep_alive: Callable[[], None]) -> LoadedDetector:
        try:
            with TemporaryDirectory(prefix="reelguard-model-") as folder:
                local_copy(self._installation, spec, Path(folder), keep_alive)
                return LoadedDetector(spec, self._installation.settings, Path(folder), keep_alive)
        except (FileNotFoundError, InvalidError, DetectorError) as error:
            if not spec.files:
                raise
            # No job is to blame: they wait until the model is mended or rolled back.
            raise UnavailableError("model", f"{spec.version}: {error}") from error
