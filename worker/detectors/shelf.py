"""A worker's loaded detectors, kept between jobs. Each tenant may use another bundle."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from reelguard.catalogue import Catalogue
from reelguard.errors import InvalidError, UnavailableError
from reelguard.evidence import Model
from reelguard.installation import Installation
from reelguard.manifest import Manifest
from reelguard.registry import local_copy
from worker.detectors.detector import Detector
from worker.detectors.loading import load_built_in, load_detector
from worker.runtimes.gpu import require_working_gpu

# Beside those of the job in hand. Each keeps its networks in memory.
MOST_IDLE = 2


class Shelf:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._built_in: list[Detector] | None = None
        self._loaded: dict[Model, Detector] = {}
        self._lock = Lock()

    def take(self, catalogue: Catalogue, pulse: Callable[[], None]) -> list[Detector]:
        require_working_gpu()
        with self._lock:
            if self._built_in is None:
                self._built_in = load_built_in(self._installation.settings)
            own = [self._take(manifest, pulse) for manifest in catalogue.manifests]
            for model in list(self._loaded)[: -(len(own) + MOST_IDLE)]:
                del self._loaded[model]
            return [*self._built_in, *own]

    def _take(self, manifest: Manifest, pulse: Callable[[], None]) -> Detector:
        model = manifest.model
        # Put back at the end, so that the first is the one that has been idle longest.
        known = model in self._loaded
        self._loaded[model] = self._loaded.pop(model) if known else self._load(manifest, pulse)
        return self._loaded[model]

    def _load(self, manifest: Manifest, pulse: Callable[[], None]) -> Detector:
        try:
            with TemporaryDirectory(prefix="reelguard-model-") as folder:
                local_copy(self._installation, manifest, Path(folder), pulse)
                return load_detector(Path(folder), manifest, self._installation.settings)
        except (FileNotFoundError, InvalidError, RuntimeError) as error:
            # No job is to blame: they wait until the model is mended or rolled back.
            raise UnavailableError("model", f"{manifest.model.version}: {error}") from error
