"""`reelguard evaluate` with a detector or a bundle: thresholds, and a policy for a recall."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter, ValidationError

from reelguard.errors import InvalidError
from reelguard.models.schemas import catalogue_of_folders, read_manifest
from reelguard.policies.loading import BUILT_IN, as_toml, load_policy
from reelguard.policy import Policy, PolicyName
from reelguard.settings import Settings
from reelguard_app.cli.terminal import Terminal, show_table
from reelguard_worker.training.thresholds import Point, Sweep, Tuner, tuned_policy
from reelguard_worker.training.video_list import classes_of, list_videos


@dataclass(frozen=True)
class TuningRequest:
    base: Policy
    labels: tuple[str, ...]
    recall: float | None
    target: Path
    settings: Settings

    @classmethod
    def of(
        cls,
        policy: str,
        recall: str | None,
        target: Path | None,
        model: Path | None,
        settings: Settings,
    ) -> Self:
        """Check the options, so that a mistake shows before the videos are read."""
        if target and not recall:
            raise InvalidError("invalid_request", "--write-policy needs --recall, as in 0.95.")
        target = target or Path("tuned.toml")
        if recall and target.exists():
            raise InvalidError("cannot_write", f"{target} exists. Choose another --write-policy.")
        if recall and not target.parent.is_dir():
            raise InvalidError("cannot_write", f"There is no folder {target.parent}.")
        settings = settings.model_copy(update={"models": (str(model),) if model else ()})
        catalogue = catalogue_of_folders(settings)
        base = load_policy(policy, catalogue)
        known = read_manifest(model).labels if model else catalogue.labels
        labels = tuple(label for label in base.rules[0].labels if label in known)
        if not labels:
            raise InvalidError("invalid_policy", f"The first rule has none of {model}'s classes.")
        return cls(base, labels, _share(recall) if recall else None, target, settings)


def show_thresholds(data: Path, request: TuningRequest, as_json: bool) -> dict[str, object]:
    entries, terminal = list_videos(data), Terminal()
    if request.recall:
        classes_of({entry.label for entry in entries})
    tuner = Tuner(request.base, request.labels, request.settings, terminal)
    sweep = tuner.sweep(entries)
    figures: dict[str, object] = {"thresholds": sweep.model_dump(mode="json")}
    if not as_json:
        title = f"{sweep.harmful_videos} harmful videos, and {sweep.safe_videos} safe"
        _show(f"{title} ({sweep.safe_hours:.2f} h)", sweep.points)
    if request.recall:
        chosen = _write_policy(tuner, sweep, request.recall, request)
        figures["chosen"] = chosen.model_dump(mode="json") | {"policy": str(request.target)}
        if not as_json:
            _show("As a job runs it", [chosen])
        terminal.say(f"The policy is in {request.target}.")
    return figures


def _write_policy(tuner: Tuner, sweep: Sweep, recall: float, request: TuningRequest) -> Point:
    if not sweep.harmful_videos:
        raise InvalidError("invalid_data", "None of the harmful videos can be read.")
    chosen = tuner.confirm(sweep, recall)
    name = _policy_name(request.target.stem)
    request.target.write_text(as_toml(tuned_policy(request.base, name, sweep, chosen)), "utf-8")
    return chosen


def _policy_name(stem: str) -> str:
    with suppress(ValidationError):
        if stem not in BUILT_IN:
            return TypeAdapter[str](PolicyName).validate_python(stem)
    return "tuned"


def _share(text: str) -> float:
    number = re.fullmatch(r"(\d*\.?\d+) ?(%?)", text.strip().replace(",", "."))
    share = float(number[1]) / (100 if number[2] or float(number[1]) > 1 else 1) if number else 0
    if not 0 < share <= 1:
        raise InvalidError("invalid_request", f"--recall is like 0.95 or 95%, not {text!r}.")
    return share


def _show(title: str, points: list[Point]) -> None:
    rows = [
        [
            f"{point.threshold:.2f}",
            "-" if point.recall is None else f"{point.recall:.1%} ({point.found})",
            "-" if point.false_alarms_per_hour is None else f"{point.false_alarms_per_hour:.1f}",
            str(point.safe_videos_held),
        ]
        for point in points
    ]
    show_table(title, ["threshold", "recall", "false alarms an hour", "safe videos held"], rows)
