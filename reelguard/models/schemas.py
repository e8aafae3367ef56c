"""The manifest of a model's folder. It is stored, so a change here needs a new `format`."""

import hashlib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from reelguard.catalogue import Catalogue
from reelguard.errors import InvalidError, describe
from reelguard.evidence import Model
from reelguard.models.metrics import Metrics
from reelguard.models.recipe import Recipe
from reelguard.settings import Settings
from reelguard.values import Value

MANIFEST = "manifest.json"
TRAINED_ON = "videos.txt"
SAFE = "safe"
# Raise this when the same video would give a network other input than before.
PREPROCESSING_VERSION = 1


class Counts(Value):
    """Videos of each class."""

    training: dict[str, int]
    validation: dict[str, int]
    unreadable: int
    seconds: int


class _Manifest(Value):
    format: Literal[1, 2] = 1
    """The second adds `reviewed_labels`. The version leaves defaults out, so this one must stay."""
    name: str
    labels: tuple[str, ...]
    """What it scores. For a bundle, every class but `safe`."""
    files: dict[Annotated[str, Field(pattern=r"^\w[\w.-]*$")], str]
    """The SHA-256 of each."""
    bf16: bool
    """Whether its scores were seen to hold in bf16."""

    @property
    def model(self) -> Model:
        digest = hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()
        return Model(name=self.name, version=digest[:12])


class Bundle(_Manifest):
    kind: Literal["bundle"]
    preprocessing: int
    recipe: Recipe
    calibration: dict[str, tuple[tuple[float, float], ...]]
    """For each head, a slope and an offset for each label."""
    data: Counts
    validation: dict[str, Metrics]
    """For each stream and `fused`."""
    reviewed_labels: tuple[str, ...] = ()
    """Labels that were found both in approved and in rejected videos that it was trained on."""


class Classifier(_Manifest):
    kind: Literal["classifier"]
    architecture: str
    arguments: dict[str, Any]
    size: int
    mean: tuple[float, ...]
    std: tuple[float, ...]


class Downloaded(_Manifest):
    """An installed detector's model, which `reelguard models add` has converted."""

    kind: Literal["download"]
    detector: str
    repository: str | None
    """None if it came from a folder."""
    revision: str | None
    originals: dict[str, str]
    """The SHA-256 of each of the publisher's files."""


Manifest = Bundle | Classifier | Downloaded


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(16)
def parse_manifest(text: str | bytes) -> Manifest:
    adapter: TypeAdapter[Manifest] = TypeAdapter(Annotated[Manifest, Field(discriminator="kind")])
    return adapter.validate_json(text)


def read_manifest(folder: Path) -> Manifest:
    try:
        manifest = parse_manifest((folder / MANIFEST).read_bytes())
    except OSError as error:
        raise _invalid(folder, f"{MANIFEST} can't be read ({error.strerror})") from None
    except ValidationError as error:
        raise _invalid(folder, describe(error.errors())) from None
    if isinstance(manifest, Bundle) and manifest.preprocessing != PREPROCESSING_VERSION:
        raise _invalid(folder, "it was trained with another version's preprocessing")
    return manifest


def require_whole(folder: Path, files: Mapping[str, str]) -> None:
    for name, digest in files.items():
        if not (folder / name).is_file() or digest_of(folder / name) != digest:
            raise _invalid(folder, f"{name} is missing or has changed")


def _invalid(folder: Path, why: str) -> InvalidError:
    return InvalidError("invalid_model", f"{folder} is not a usable model: {why}.")


def downloads_folder(settings: Settings) -> Path:
    return settings.cache_dir / "models"


def downloaded_folders(settings: Settings) -> list[Path]:
    return [path.parent for path in sorted(downloads_folder(settings).glob(f"[!.]*/{MANIFEST}"))]


def model_folders(settings: Settings) -> list[Path]:
    return [*downloaded_folders(settings), *map(Path, settings.models)]


def catalogue_of_folders(settings: Settings) -> Catalogue:
    """With no database: the models are those in `model_folders`."""
    manifests = map(read_manifest, model_folders(settings))
    catalogue = Catalogue.of(settings.disabled_detectors, manifests)
    catalogue.require_usable()
    return catalogue
