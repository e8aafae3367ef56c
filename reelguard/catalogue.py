"""The detectors that are installed and switched on, and which of them a policy needs."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from typing import Any, Self

from reelguard.errors import InvalidError
from reelguard.plugins import DetectorSpec
from reelguard.policy import Policy
from reelguard.words.lists import BUILT_IN_LISTS

GROUP = "reelguard.detectors"


@cache
def entry_point_objects() -> dict[str, DetectorSpec | Callable[[Any], DetectorSpec]]:
    """A function among them makes a spec from a manifest of the kind that it is named after."""
    found = {}
    for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
        try:
            if entry.name in found:
                raise ValueError("another package has a detector of that name")
            found[entry.name] = entry.load()
        except Exception as error:
            package = entry.dist.name if entry.dist else entry.module
            message = f"The detector {entry.name!r}, from {package}, can't be loaded: {error!r}"
            raise InvalidError("invalid_detector", message) from error
    return found


@dataclass(frozen=True)
class Catalogue:
    specs: tuple[DetectorSpec, ...]

    @classmethod
    def of(cls, disabled: Collection[str] = (), manifests: Iterable[Any] = ()) -> Self:
        """The installed detectors but for those disabled, then one for each model's manifest."""
        found = entry_point_objects()
        specs = [x for x in found.values() if isinstance(x, DetectorSpec)]
        makers = {kind: x for kind, x in found.items() if not isinstance(x, DetectorSpec)}
        specs = [spec for spec in specs if spec.name not in disabled]
        for manifest in manifests:
            if manifest.kind != "download":
                specs.append(makers[manifest.kind](manifest))
                continue
            own = {"model_name": manifest.name, "version": manifest.model.version}
            specs = [
                replace(spec, **own, files=manifest.files)
                if spec.name == manifest.detector
                else spec
                for spec in specs
            ]
        return cls(tuple(specs))

    @property
    def labels(self) -> tuple[str, ...]:
        return (*(label for spec in self.specs for label in spec.labels), *BUILT_IN_LISTS)

    @property
    def harmful(self) -> tuple[str, ...]:
        return tuple(label for spec in self.specs for label in spec.harmful)

    def for_policy(self, policy: Policy) -> list[DetectorSpec]:
        sources = policy.text_sources(x for s in self.specs if "text" in s.needs for x in s.labels)
        labels = set(policy.detected_labels)
        return [
            s for s in self.specs if s.always or s.source in sources or labels & s.labels.keys()
        ]

    def require_usable(self) -> None:
        if sum(spec.always for spec in self.specs) > 1:
            raise InvalidError("invalid_model", "Only one bundle can be loaded at a time.")
        # Names are the keys of a report's scores, except a bundle's, whose streams' names are.
        for name, count in Counter(spec.name for spec in self.specs if not spec.always).items():
            if count > 1:
                raise InvalidError("invalid_model", f"Two detectors are named {name!r}.")

    def require_labels(self, policy: Policy) -> None:
        known = self.labels
        for label in policy.detected_labels:
            if label not in known:
                close = get_close_matches(label.lower(), known, n=1)
                hint = f"Did you mean {close[0]!r}?" if close else f"Use: {', '.join(known[:40])}."
                raise InvalidError("invalid_policy", f"Unknown label {label!r}. {hint}")

    def require_installed(self, policy: Policy) -> None:
        needed = self.for_policy(policy)
        lacking = [
            spec for spec in needed if not all(find_spec(x.split(".")[0]) for x in spec.requires)
        ]
        unfetched = [spec for spec in needed if spec.download and not spec.files]
        if names := [spec.name for spec in needed if spec in lacking or spec in unfetched]:
            commands = list(dict.fromkeys(spec.install for spec in lacking if spec.install))
            if unfetched:
                commands.append(f"reelguard models add {' '.join(spec.name for spec in unfetched)}")
            message = f"The policy {policy.name!r} needs what is not installed: {', '.join(names)}."
            advice = f" Install it with: {' && '.join(commands)}" * bool(commands)
            raise InvalidError("not_installed", message + advice)
