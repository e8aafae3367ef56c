"""Runs detectors that a test has written."""

from pathlib import Path

from reelguard.plugins import DetectorSpec, Label
from reelguard.policy import Policy, Rule
from reelguard.settings import Settings
from reelguard_worker.detectors.loading import LoadedDetector
from reelguard_worker.examine import examine
from reelguard_worker.media.video import open_video


def spec_for(detector, label="thing", **fields):
    usual = {"name": label, "version": "1", "labels": {label: Label()}}
    return DetectorSpec(build=lambda settings, folder: detector, **usual | fields)


def policy_for(*specs, **fields):
    """It runs these detectors. One that judges text has only the title to read."""
    rules = [
        Rule(labels=[*spec.labels], **{"sources": ["title"]} if "text" in spec.needs else {})
        if spec.labels
        else Rule(label="listed", words=["glacier"], sources=[spec.source])
        for spec in specs
    ]
    return Policy(name="trial", rules=rules, **fields)


def run(path, *specs, **more):
    detectors = [LoadedDetector(spec, Settings(), Path(), lambda: None) for spec in specs]
    return run_loaded(path, detectors, **more)


def run_loaded(path, detectors, on_progress=lambda done: None, **more):
    policy = policy_for(*(detector.spec for detector in detectors))
    with path.open("rb") as file, open_video(file, Settings(), on_progress) as video:
        return examine(video, detectors, policy.scan_options, **more)
