"""Builds detectors from their specs, and keeps a worker's loaded between jobs."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from reelguard.errors import DetectorError, InvalidError, ReelguardError, UnavailableError
from reelguard.evidence import Model
from reelguard.installation import Installation
from reelguard.models.schemas import (
    catalogue_of_folders,
    model_folders,
    read_manifest,
    require_whole,
)
from reelguard.models.service import local_copy
from reelguard.plugins import DetectorSpec
from reelguard.policy import Policy
from reelguard.settings import Settings
from reelguard_worker.media.decoding.decoder import require_gpu_decoder
from reelguard_worker.runtimes.gpu import require_working_gpu

# Registered models that stay loaded beside those of the current job. Tenants may each have one.
MAX_IDLE = 2
POLL_SECONDS, MIN_LOAD_SECONDS = 0.1, 120


class LoadedDetector:
    """A detector and its own thread, on which it is built and every call to it is made."""

    def __init__(
        self, spec: DetectorSpec, settings: Settings, folder: Path, keep_alive: Callable[[], None]
    ) -> None:
        require_whole(folder, spec.files)
        self.spec, self.thread = spec, ThreadPoolExecutor(1, spec.name)
        building, started = self.thread.submit(spec.build, settings, folder), time.monotonic()
        while wait([building], POLL_SECONDS).not_done:
            if time.monotonic() - started > (limit := max(spec.step_seconds, MIN_LOAD_SECONDS)):
                raise DetectorError(spec.name, f"took over {limit:g} s to load")
            keep_alive()
        try:
            self.detector = building.result()
        except ReelguardError:
            raise
        except (Exception, SystemExit) as error:
            raise DetectorError(spec.name, f"can't be loaded: {error!r}") from error


def load_detectors(settings: Settings, policy: Policy) -> list[LoadedDetector]:
    """Those that the policy needs, with no database: `settings.models` are folders."""
    require_gpu_decoder(settings)
    folders = {read_manifest(folder).model: folder for folder in model_folders(settings)}
    return [
        LoadedDetector(spec, settings, folders.get(spec.model, Path()), lambda: None)
        for spec in catalogue_of_folders(settings).for_policy(policy)
    ]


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
