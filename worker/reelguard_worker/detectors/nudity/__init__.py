"""NudeNet: 18 body-part labels, with boxes."""

from pathlib import Path

from reelguard.plugins import DetectorSpec, FrameDetector, Label, Sampling, Settings

# In the order of the network's outputs.
LABELS = (
    "female_genitalia_covered",
    "face_female",
    "buttocks_exposed",
    "female_breast_exposed",
    "female_genitalia_exposed",
    "male_breast_exposed",
    "anus_exposed",
    "feet_exposed",
    "belly_covered",
    "feet_covered",
    "armpits_covered",
    "armpits_exposed",
    "face_male",
    "belly_exposed",
    "male_genitalia_exposed",
    "anus_covered",
    "female_breast_covered",
    "buttocks_covered",
)
_BODY_PART = Label(part_of=("nudity", "nsfw", "explicit", "porn", "pornography"))


def _build(settings: Settings, folder: Path) -> FrameDetector:
    from reelguard_worker.detectors.nudity.detector import NudityDetector

    return NudityDetector(settings)


SPEC = DetectorSpec(
    name="nudity",
    model_name="nudenet-320n",
    version="c15d8273adad",
    labels={name: Label() if name.startswith("face_") else _BODY_PART for name in LABELS},
    build=_build,
    sampling=Sampling(size=320, crops=True, rechecks=True),
    requires=("nudenet",),
    install="pip install nudenet==3.4.2",
    step_seconds=0,
)
