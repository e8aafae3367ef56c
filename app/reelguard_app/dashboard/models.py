"""Bundles: comparing, activating and rolling back."""

from collections import Counter

from fastapi import Response
from pydantic import Field

from reelguard.models.service import Bundles
from reelguard.reviews.comparison import ModelComparison
from reelguard.reviews.examples import TrainingExamples
from reelguard.values import Value
from reelguard_app.api import models as api
from reelguard_app.dashboard.views import ViewDep, parsed, signed_in_router

router = signed_in_router()


class _TrainingShareForm(Value):
    percent: float = Field(0, ge=0, le=100)


@router.get("/models")
def models_page(view: ViewDep) -> Response:
    examples = view.caller.scoped(TrainingExamples)
    return view.render(
        "models.html",
        models=api.list_models(view.caller).items[::-1],
        can_roll_back=view.caller.scoped(Bundles).can_roll_back(),
        examples=Counter(example.label for example in examples.all()),
        keep_safe=examples.keep_safe(),
    )


@router.post("/models/sampling")
def set_sampling(view: ViewDep) -> Response:
    share = parsed(_TrainingShareForm, view.form.items()).percent / 100
    view.caller.scoped(TrainingExamples).set_keep_safe(share)
    return view.redirect("/models", said="saved")


@router.post("/models/rollback")
def roll_back(view: ViewDep) -> Response:
    api.roll_back_model(view.caller)
    return view.redirect("/models", said="rolled_back")


@router.get("/models/{version}")
def comparison_page(version: str, view: ViewDep) -> Response:
    comparison = ModelComparison(view.caller.service, view.caller.scoped(TrainingExamples), version)
    return view.render("comparison.html", comparison=comparison, results=comparison.standing())


@router.post("/models/{version}/comparison")
def compare(version: str, view: ViewDep) -> Response:
    api.start_comparison(version, view.caller)
    return view.redirect(f"/models/{version}")


@router.post("/models/{version}/activate")
def activate(version: str, view: ViewDep) -> Response:
    api.activate_model(version, view.caller)
    return view.redirect("/models", said="activated")
