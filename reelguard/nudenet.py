"""What can be known of the default detector without loading it."""

import hashlib
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from reelguard.evidence import Model

# In the order of NudeNet's outputs.
NUDITY_LABELS = (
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
BODY_LABELS = tuple(label for label in NUDITY_LABELS if not label.startswith("face_"))
# What other models call the whole of what those labels show in parts.
NUDITY_CLASSES = ("nudity", "nsfw", "explicit", "porn", "pornography")


def nudenet_weights() -> Path:
    # Importing the package would load ONNX Runtime too, for nothing.
    return Path(str(distribution("nudenet").locate_file("nudenet/320n.onnx")))


@cache
def nudenet_model() -> Model:
    digest = hashlib.sha256(nudenet_weights().read_bytes()).hexdigest()
    return Model(name="nudenet-320n", version=digest[:12])
