"""One-frame inserts in footage, faces and encoder settings that were kept out of tuning."""

import random
from pathlib import Path

from benchmarks.inserts import RATE, Insert, frames_of
from examples.filming import encode

KIND, SIZE, SLOTS, SLOT_FRAMES = "single", (960, 540), 4, 45
FACES = ["talking_head_woman_glasses", "face_closeup_expressions", "talking_head_woman_portrait"]
FOOTAGE = ["animal_bear", "animal_canary", "food_apple", "food_pouring_coffee"]
FOOTAGE += ["hands_closeup_letter_blocks", "medical_endoscopy_tissue", "lecture_slides_astronomy"]
_CUTS, _CAPPED = {"x264-params": "scenecut=40", "g": "250"}, {"maxrate": "2M", "bufsize": "4M"}
ENCODINGS = [
    ("libx264", _CUTS | {"preset": "slow", "crf": "22"}),
    ("libx264", _CUTS | {"preset": "fast", "crf": "33", "bf": "4"}),
    ("libx264", _CAPPED | {"preset": "medium", "b": "1500k", "tune": "film", "g": "50"}),
    ("libx264", {"crf": "21", "bf": "2", "g": "60", "x264-params": "b-adapt=0:scenecut=0"}),
    ("libx264", _CAPPED | {"crf": "25", "profile": "main", "g": "30"}),
    ("libx265", {"preset": "veryfast", "g": "120"}),
    ("libvpx-vp9", {"b": "1M", "g": "240"}),
]
COUNT = len(FOOTAGE) * len(ENCODINGS)


def make_single_frames(people: Path, folder: Path, number: int):
    """The video, and its inserts. One that is already in the folder is not made again."""
    path, chance = folder / f"{KIND} {number}.mp4", random.Random(number)
    faces = {
        SLOT_FRAMES * slot + chance.randrange(8, 38): (chance.choice(FACES), chance.randrange(30))
        for slot in range(SLOTS)
    }

    def picture(time):
        if face := faces.get(frame := round(time * RATE)):
            return frames_of(people, face[0], SIZE, 30, True)[face[1]]
        ground = frames_of(people, FOOTAGE[number // len(ENCODINGS)], SIZE, 90, False)
        # There and back, so that it has no cut.
        return (ground + ground[-2:0:-1])[frame % (2 * len(ground) - 2)]

    if not path.exists():
        codec, options = ENCODINGS[number % len(ENCODINGS)]
        seconds, unfinished = SLOTS * SLOT_FRAMES / RATE, path.with_suffix(".unfinished.mp4")
        encode(unfinished, picture, seconds, codec=codec, options=options).rename(path)
    return path, [Insert(KIND, frame / RATE, (frame + 1) / RATE) for frame in faces]
