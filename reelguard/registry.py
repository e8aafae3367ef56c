"""Models reach workers through storage: registered once, and copied by each worker."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from reelguard.catalogue import Catalogue
from reelguard.installation import Installation
from reelguard.ledger.models import Models
from reelguard.manifest import MANIFEST, Manifest, read_manifest


def activate(installation: Installation, folders: Sequence[str]) -> None:
    """Register these models, and make them the only active ones beside NudeNet."""
    manifests = tuple(read_manifest(Path(folder)) for folder in folders)
    Catalogue(manifests=manifests).require_usable()
    models = Models(installation.database)
    registered = {manifest.model for manifest, _ in models.all()}
    for folder, manifest in zip(folders, manifests, strict=True):
        for name in manifest.files if manifest.model not in registered else ():
            sink = installation.store.create(_key(manifest, name))
            with closing(sink), Path(folder, name).open("rb") as file:
                for block in iter(partial(file.read, 2**20), b""):
                    sink.write(block)
                sink.commit()
    models.activate(manifests)


def local_copy(installation: Installation, manifest: Manifest, folder: Path) -> str:
    target = folder / manifest.model.version
    target.mkdir()
    (target / MANIFEST).write_text(manifest.model_dump_json())
    for name in manifest.files:
        stored = installation.store.open(_key(manifest, name), lambda: None)
        with stored as source, (target / name).open("wb") as file:
            shutil.copyfileobj(source, file)
    return str(target)


def _key(manifest: Manifest, name: str) -> str:
    return f"models/{manifest.model.version}/{name}"
