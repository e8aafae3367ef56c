"""Resolves each --model to a folder that a worker can load."""

import hashlib
import re
import subprocess
import sys
from pathlib import Path

from reelguard.errors import InvalidError
from reelguard.models.schemas import MANIFEST, digest_of, read_manifest, require_whole
from reelguard.process.extras import require_torch
from reelguard.settings import Settings


def with_model_folders(settings: Settings) -> Settings:
    folders = [_folder_of(model, settings) for model in settings.models]
    for folder in folders:
        require_whole(folder, read_manifest(folder).files)
    return settings.model_copy(update={"models": tuple(str(path.resolve()) for path in folders)})


def _folder_of(model: str, settings: Settings) -> Path:
    path = Path(model)
    if (path / "config.json").exists() and not (path / MANIFEST).exists():
        files = [(file.name, digest_of(file)) for file in sorted(path.iterdir()) if file.is_file()]
        return _converted(str(path.resolve()), f"{path.resolve().name}{files}", settings)
    # A mistyped folder must not be looked up on another site.
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", model) and not path.parent.exists():
        return _converted(model, model, settings)
    return path


def _converted(source: str, identity: str, settings: Settings) -> Path:
    """A timm classifier is converted once, in a process of its own: the API loads no models."""
    target = settings.cache_dir / "classifiers" / hashlib.sha256(identity.encode()).hexdigest()[:32]
    if not target.exists():
        require_torch(f"{source} is not a bundle's folder, and converting a classifier")
        command = [sys.executable, "-P", "-m", "reelguard_worker.networks.classifier"]
        run = subprocess.run([*command, source, target], stdout=subprocess.PIPE, text=True)
        if run.returncode:
            message = run.stdout.strip() or f"{source} can't be converted."
            raise InvalidError("invalid_model", message)
    return target
