"""Builds detectors from their specs."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from reelguard.errors import DetectorError, ReelguardError
from reelguard.models.schemas import (
    catalogue_of_folders,
    model_folders,
    read_manifest,
    require_whole,
)
from reelguard.plugins import DetectorSpec
from reelguard.policy import Policy
from reelguard.settings import Settings
from reelguard_worker.media.decoding.decoder import require_gpu_decoder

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
