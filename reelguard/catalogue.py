"""The detectors that are switched on, as far as policies and the API need to know them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from reelguard.errors import InvalidError
from reelguard.evidence import Model
from reelguard.manifest import Bundle, Manifest, read_manifest
from reelguard.nudenet import NUDITY_LABELS, nudenet_model
from reelguard.settings import Settings


@dataclass(frozen=True)
class Catalogue:
    nudity: bool = True
    manifests: tuple[Manifest, ...] = ()

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """`settings.models` must be folders by now."""
        catalogue = cls(settings.nudity, tuple(read_manifest(Path(x)) for x in settings.models))
        catalogue.require_usable()
        return catalogue

    def require_usable(self) -> None:
        names = [manifest.name for manifest in self.manifests]
        if not names and not self.nudity:
            raise InvalidError("no_detector", "With nudity off, give a --model.")
        if sum(isinstance(manifest, Bundle) for manifest in self.manifests) > 1:
            raise InvalidError("invalid_model", "Only one bundle can be loaded at a time.")
        if len({*names, "nudity"}) <= len(names):
            raise InvalidError("invalid_model", f"Models must have different names: {names}.")

    @property
    def labels(self) -> tuple[str, ...]:
        own = (label for manifest in self.manifests for label in manifest.labels)
        return (*(NUDITY_LABELS if self.nudity else ()), *own)

    @property
    def harmful(self) -> tuple[str, ...]:
        """The labels, beside NudeNet's, that the built-in policies act on."""
        return tuple(label for manifest in self.manifests for label in manifest.harmful)

    @property
    def serves_built_ins(self) -> bool:
        return self.nudity or bool(self.harmful)

    @property
    def models(self) -> tuple[Model, ...]:
        own = (manifest.model for manifest in self.manifests)
        return (nudenet_model(), *own) if self.nudity else tuple(own)


DEFAULT_CATALOGUE = Catalogue()
