"""What a person decides about a video."""

import re
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from reelguard.values import Value

Outcome = Literal["publish", "block", "hold"]
Decision = Literal["approve", "reject"]


def _class_name(label: str) -> str | None:
    name = "_".join(label.lower().split())
    if name and not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise ValueError("a label is up to 64 letters, digits, spaces, - and _")
    return name or None


Note = Annotated[str, Field(max_length=4000, pattern=r"^[^\x00]*$")]


class DecisionInput(Value):
    """A decision as the reviewer gives it."""

    decision: Decision
    note: Note = ""
    """For reviewers only."""
    reason: Note = ""
    """For the platform, which may pass it on to the uploader."""
    label: Annotated[str, AfterValidator(_class_name)] | None = None
    """What the video shows. A rejection's label is its class in training."""
    context: bool = False
    """Holds only in the job's collection, as for an anatomy lecture. Kept out of training."""

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.decision == "reject" and self.label == "safe":
            raise ValueError("a rejection can't be labelled safe")
        return self


class Reopening(Value):
    note: str
    """For reviewers only. Later complaints are added to it, a line each."""
    by: str
    at: datetime


class Review(DecisionInput):
    note: str = ""
    by: str
    """The name of the key that sent it."""
    at: datetime
    inherited_from: str | None = None
    """The job on which the decision was made, if that is another with the same bytes."""
    reopened: Reopening | None = None
    """The complaint or appeal that it answers."""
