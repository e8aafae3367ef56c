"""`reelguard models add`: fetches a detector's model, converts it, and records what it fetched."""

import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from reelguard.catalogue import Catalogue
from reelguard.errors import InvalidError
from reelguard.models.schemas import (
    MANIFEST,
    Downloaded,
    digest_of,
    downloads_folder,
    read_manifest,
    require_whole,
)
from reelguard.plugins import DetectorSpec, Download
from reelguard.settings import Settings
from reelguard_app.cli.terminal import Terminal

# Weights come only as safetensors, since loading a pickle can run code.
_PUBLISHED = ("*.json", "*.txt", "*.model", "model*.safetensors")


def downloadable() -> dict[str, DetectorSpec]:
    return {spec.name: spec for spec in Catalogue.of().specs if spec.download}


def add_model(spec: DetectorSpec, origin: str | None, settings: Settings) -> Path:
    """Returns its folder. `origin` is a size, a name on the hub, or a folder."""
    target, given = downloads_folder(settings) / spec.name, Path(origin or "")
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _scratch_in(target.parent) as scratch:
        new = scratch / "new"
        if origin and (given / MANIFEST).exists():
            manifest = read_manifest(given)
            if not isinstance(manifest, Downloaded) or manifest.detector != spec.name:
                raise InvalidError("invalid_model", f"{given} is not a model for {spec.name}.")
            require_whole(given, manifest.files)
            shutil.copytree(given, new)
        elif origin or not _is_whole(target):
            _convert(spec, origin, new)
        else:
            return target
        if target.exists():
            target.rename(scratch / "old")
        new.rename(target)
    return target


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    """A temporary folder. Those of killed adds are removed first, unless another add is running."""
    with ExitStack() as stack:
        stack.callback(os.close, lock := os.open(folder, os.O_RDONLY))
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for abandoned in folder.glob(".unfinished-*"):
                shutil.rmtree(abandoned)
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield Path(stack.enter_context(TemporaryDirectory(prefix=".unfinished-", dir=folder)))


def _is_whole(target: Path) -> bool:
    """With no --from, a model that was added before stays, whichever size it is."""
    try:
        require_whole(target, read_manifest(target).files)
    except InvalidError:
        return False
    return True


def _convert(spec: DetectorSpec, origin: str | None, target: Path) -> None:
    assert spec.download
    if not all(map(find_spec, ("torch", "transformers", *spec.requires))):
        message = (
            "Converting a model needs the models extra. In Reelguard's folder, run make models"
        )
        raise InvalidError("not_installed", f"{message}, or pip install '.[models]'")
    repository = revision = None
    if origin and Path(origin).is_dir():
        source, name = Path(origin), _name_of(Path(origin).resolve())
    else:
        repository = _repository(spec.download, origin)
        source, name = _fetch(spec.download, repository, origin), repository.rpartition("/")[2]
        revision = source.name
    Terminal().say(f"Converting {name}.")
    target.mkdir()
    try:
        spec.download.convert(source, target)
    # Each library, and each file format, fails in its own way.
    except Exception as error:
        message = f"{origin or repository} can't be made a model for {spec.name}: {error}"
        raise InvalidError("invalid_model", message) from None
    originals = sorted({path for pattern in _PUBLISHED for path in source.glob(pattern)})
    manifest = Downloaded(
        kind="download",
        detector=spec.name,
        name=name,
        labels=tuple(spec.labels),
        files={path.name: digest_of(path) for path in sorted(target.iterdir())},
        bf16=True,
        repository=repository,
        revision=revision,
        originals={path.name: digest_of(path) for path in originals},
    )
    (target / MANIFEST).write_text(manifest.model_dump_json(indent=2))


def _name_of(folder: Path) -> str:
    """The hub's cache keeps a model in models--OWNER--NAME/snapshots/COMMIT."""
    is_snapshot = folder.match("models--*/snapshots/*")
    return folder.parents[1].name.rpartition("--")[2] if is_snapshot else folder.name


def _repository(download: Download, origin: str | None) -> str:
    if origin and download.sizes and re.fullmatch(r"\w[\w.-]*", origin):
        return download.sizes.format(origin)
    # A mistyped folder must not be looked up on another site.
    if origin and (not re.fullmatch(r"\w[\w.-]*/[\w.-]+", origin) or Path(origin).parent.exists()):
        raise InvalidError("invalid_model", f"There is no folder {origin}.")
    return origin or download.repository


def _fetch(download: Download, repository: str, origin: str | None) -> Path:
    """The hub's client shows its own progress. The folder is named after the commit."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import snapshot_download

    Terminal().say(f"Fetching {repository}.")
    revision = download.revision if repository == download.repository else None
    try:
        return Path(snapshot_download(repository, revision=revision, allow_patterns=[*_PUBLISHED]))
    except Exception as error:
        cause = str(error).strip().splitlines()[0]
        advice = "Without a network, give its files with --from FOLDER."
        no_folder = f"There is no folder {origin}, and " if origin else ""
        message = f"{no_folder}{repository} can't be fetched: {cause} {advice}"
        raise InvalidError("invalid_model", message) from None
