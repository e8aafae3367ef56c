"""Models reach workers through storage: registered once, and copied by each worker."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from reelguard.catalogue import Catalogue
from reelguard.installation import Installation
from reelguard.models.schemas import TRAINED_ON, Manifest, read_manifest
from reelguard.models.service import Models
from reelguard.plugins import DetectorSpec
from reelguard.storage.store import copy_in


def activate(installation: Installation, folders: Sequence[str]) -> None:
    """Register these models, and make them the only active ones beside the installed detectors."""
    manifests = tuple(read_manifest(Path(folder)) for folder in folders)
    Catalogue.of(manifests=manifests).require_usable()
    for folder in folders:
        register(installation, Path(folder))
    Models(installation.database).activate(manifests)


def register(installation: Installation, folder: Path, owner: str | None = None) -> Manifest:
    manifest, models = read_manifest(folder), Models(installation.database)
    if manifest not in (known for known, _ in models.all()):
        for name in manifest.files:
            with (folder / name).open("rb") as file:
                copy_in(installation.store, _key(manifest, name), file)
        models.register(manifest, owner)
    return manifest


def local_copy(
    installation: Installation, spec: DetectorSpec, folder: Path, keep_alive: Callable[[], None]
) -> None:
    for name in spec.files:
        stored = installation.store.open(_key(spec, name), keep_alive)
        with stored as source, (folder / name).open("wb") as file:
            shutil.copyfileobj(source, file)


def trained_on(installation: Installation, manifest: Manifest) -> set[str]:
    """The SHA-256 of each video, if the bundle lists them."""
    if TRAINED_ON not in manifest.files:
        return set()
    with installation.store.open(_key(manifest, TRAINED_ON), lambda: None) as file:
        return set(file.read().decode().split())


def _key(owner: Manifest | DetectorSpec, name: str) -> str:
    return f"models/{owner.model.version}/{name}"
