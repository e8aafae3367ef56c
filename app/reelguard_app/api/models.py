"""The model routes."""

from pydantic import Field

from reelguard.catalogue import Catalogue
from reelguard.evidence import Model
from reelguard.models.schemas import Manifest
from reelguard.models.service import Bundles, Models
from reelguard.reviews.comparison import ModelComparison
from reelguard.reviews.examples import TrainingExamples
from reelguard.reviews.schemas import Comparison
from reelguard.values import Value
from reelguard_app.api.access import ANY_ROLE, CallerDep, guarded_router
from reelguard_app.api.problems import problems

router = guarded_router("models")


class ListedModel(Model):
    active: bool
    """Whether it examines each new job."""
    labels: tuple[str, ...]
    manifest: Manifest | None
    """A bundle's recipe, data counts and validation figures. A detector from a package has none."""


class ModelList(Value):
    items: list[ListedModel]


class TrainingShare(Value):
    keep_safe: float = Field(ge=0, le=1, strict=True)
    """The share of safe uploads that are kept for training, for as long as any other upload."""


@router.get("", openapi_extra=ANY_ROLE)
def list_models(caller: CallerDep) -> ModelList:
    disabled = caller.service.settings.disabled_detectors
    items = []
    # A downloaded model is listed with its manifest, and a reader of text scores no label.
    for spec in (spec for spec in Catalogue.of().specs if spec.labels and not spec.download):
        about, active = dict(spec.model), spec.name not in disabled
        items.append(ListedModel(**about, active=active, labels=(*spec.labels,), manifest=None))
    for manifest, active in Models(caller.service.database).all(caller.key.tenant):
        about = dict(manifest.model)
        items.append(ListedModel(**about, active=active, labels=manifest.labels, manifest=manifest))
    return ModelList(items=items)


@router.post("/rollback", responses=problems(409))
def roll_back_model(caller: CallerDep) -> ModelList:
    """Undo this tenant's latest activation."""
    caller.scoped(Bundles).roll_back(caller.service.settings.disabled_detectors)
    return list_models(caller)


@router.get("/sampling")
def get_sampling(caller: CallerDep) -> TrainingShare:
    return TrainingShare(keep_safe=caller.scoped(TrainingExamples).keep_safe())


@router.put("/sampling", responses=problems(413, 415))
def set_sampling(body: TrainingShare, caller: CallerDep) -> TrainingShare:
    caller.scoped(TrainingExamples).set_keep_safe(body.keep_safe)
    return body


@router.post("/{version}/activate", responses=problems(409))
def activate_model(version: str, caller: CallerDep) -> ModelList:
    """Use this bundle for this tenant's jobs, from the next one on."""
    caller.scoped(Bundles).activate(version, caller.service.settings.disabled_detectors)
    return list_models(caller)


@router.post("/{version}/comparison", status_code=202)
def start_comparison(version: str, caller: CallerDep) -> Comparison:
    """Have this bundle and the live one examine decided videos that neither was trained on."""
    comparison = ModelComparison(caller.service, caller.scoped(TrainingExamples), version)
    if comparison.start():
        caller.service.wake_workers()
    return comparison.standing()


@router.get("/{version}/comparison")
def get_comparison(version: str, caller: CallerDep) -> Comparison:
    return ModelComparison(caller.service, caller.scoped(TrainingExamples), version).standing()
