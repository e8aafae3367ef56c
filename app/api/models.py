"""The models route."""

from app.api.access import CallerDep, guarded_router
from reelguard.evidence import Model
from reelguard.manifest import Manifest
from reelguard.nudenet import NUDITY_LABELS
from reelguard.values import Value

router = guarded_router("models")


class LoadedModel(Model):
    labels: tuple[str, ...]
    manifest: Manifest | None
    """A bundle's recipe, data counts and validation figures. NudeNet has none."""


class ModelList(Value):
    items: list[LoadedModel]


@router.get("")
def list_models(caller: CallerDep) -> ModelList:
    """The models that examine each new job."""
    catalogue = caller.service.catalogue
    manifests = {manifest.model: manifest for manifest in catalogue.manifests}
    return ModelList(
        items=[
            LoadedModel(
                **model.model_dump(),
                labels=manifests[model].labels if model in manifests else NUDITY_LABELS,
                manifest=manifests.get(model),
            )
            for model in catalogue.models
        ]
    )
