"""Bundles: comparing, activating and rolling back."""

from collections import Counter

from fastapi import Response
from pydantic import Field

from reelguard.models.service import Bundles
from reelguard.reviews.comparison import ModelComparison
from reelguard.reviews.examples import TrainingExamples
from reelguard.values import Value
from reelguard_app.api import models as api
from reelguard_app.dashboard.visiting import VisitDep, parsed, signed_in_router

router = signed_in_router()


class _Sampling(Value):
    percent: float = Field(0, ge=0, le=100)


@router.get("/models")
def models_page(visit: VisitDep) -> Response:
    lessons = visit.caller.ledger(TrainingExamples)
    return visit.page(
        "models.html",
        models=api.list_models(visit.caller).items[::-1],
        can_roll_back=visit.caller.ledger(Bundles).can_roll_back(),
        lessons=Counter(lesson.label for lesson in lessons.all()),
        keep_safe=lessons.keep_safe(),
    )


@router.post("/models/sampling")
def set_sampling(visit: VisitDep) -> Response:
    visit.caller.ledger(TrainingExamples).set_keep_safe(
        parsed(_Sampling, visit.form.items()).percent / 100
    )
    return visit.go("/models", said="saved")


@router.post("/models/rollback")
def roll_back(visit: VisitDep) -> Response:
    api.roll_back_model(visit.caller)
    return visit.go("/models", said="rolled_back")


@router.get("/models/{version}")
def comparison_page(version: str, visit: VisitDep) -> Response:
    contest = ModelComparison(visit.caller.service, visit.caller.ledger(TrainingExamples), version)
    return visit.page("comparison.html", contest=contest, standing=contest.standing())


@router.post("/models/{version}/comparison")
def compare(version: str, visit: VisitDep) -> Response:
    api.start_comparison(version, visit.caller)
    return visit.go(f"/models/{version}")


@router.post("/models/{version}/activate")
def activate(version: str, visit: VisitDep) -> Response:
    api.activate_model(version, visit.caller)
    return visit.go("/models", said="activated")
