"""The models route."""

from app.api.access import ANY_ROLE, CallerDep, guarded_router
from reelguard.evidence import Model
from reelguard.ledger.models import Models
from reelguard.manifest import Manifest
from reelguard.nudenet import NUDITY_LABELS, nudenet_model
from reelguard.values import Value

router = guarded_router("models")


class ListedModel(Model):
    active: bool
    """Whether it examines each new job."""
    labels: tuple[str, ...]
    manifest: Manifest | None
    """A bundle's recipe, data counts and validation figures. NudeNet has none."""


class ModelList(Value):
    items: list[ListedModel]


@router.get("", openapi_extra=ANY_ROLE)
def list_models(caller: CallerDep) -> ModelList:
    on = caller.service.settings.nudity
    items = [ListedModel(**dict(nudenet_model()), active=on, labels=NUDITY_LABELS, manifest=None)]
    for manifest, active in Models(caller.service.database).all():
        about = dict(manifest.model)
        items.append(ListedModel(**about, active=active, labels=manifest.labels, manifest=manifest))
    return ModelList(items=items)
