"""How many words on slides and in burnt-in captions are read, and how fast, beside RapidOCR.

python -m benchmarks.screen_text words PEOPLE FOLDER [--tuning] [--peer]
python -m benchmarks.screen_text speed VIDEO... [--peer]
"""

import argparse
import json
import os
import random
import re
import time
from collections import defaultdict
from itertools import product
from pathlib import Path
from pydoc_data.topics import topics

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from benchmarks.concealed import HELD_OUT, TUNING
from benchmarks.inserts import frames_of
from benchmarks.timing import heading, row
from examples.filming import encode
from reelguard.policy import Policy, Rule
from reelguard.settings import Settings
from reelguard_worker.detectors.loading import LoadedDetector
from reelguard_worker.detectors.screen_text import SPEC
from reelguard_worker.examine import examine
from reelguard_worker.media.video import open_video

TUNING_FONTS = ["DejaVuSans", "DejaVuSerif", "DejaVuSansMono", "DejaVuSansCondensed-Bold"]
HELD_OUT_FONTS = [
    *("NotoSans-Regular", "NotoSans-Bold", "NotoSerif-Regular", "NotoSans-Italic"),
    *("LiberationSans-Regular", "LiberationSerif-Regular", "LiberationMono-Regular"),
]
SHAPES = [(640, 360), (1280, 720), (1920, 1080), (3840, 2160), (720, 1280)]
KINDS = ["light slide", "dark slide", "outlined caption", "boxed caption"]
# Font sizes, as shares of the picture's height. Each has one page of a clip.
SIZES = [0.02, 0.02, 0.025, 0.03, 0.05, 0.08]
RATE, PAGE_FRAMES = 10, 11
WORDS = sorted(set(re.findall(r"\b[a-z]{3,10}\b", " ".join(topics.values()))))
PEER_SECONDS = 20


def draw_page(chance, kind, shape, share, fonts):
    """A transparent picture of some lines of words, and those words."""
    (width, height), size = shape, round(share * shape[1])
    font = ImageFont.truetype(f"{chance.choice(fonts)}.ttf", size)
    page, slide = Image.new("RGBA", shape), "slide" in kind
    dark = kind == "light slide" or (not slide and chance.random() < 0.3)
    ink = tuple(chance.randrange(90) if dark else 255 - chance.randrange(70) for _ in "rgb")
    behind = (255, 255, 255) if dark else (0, 0, 0)
    pen, words, step = ImageDraw.Draw(page), [], size * chance.uniform(1.2, 1.7)
    count = chance.randint(3, 5) if slide else chance.randint(1, 2)
    top = chance.uniform(0.03, 0.97 - count * step / height) * height
    left = chance.uniform(0.02, 0.15) * width
    for y in np.arange(count) * step + top:
        line = chance.choice([str.lower, str.capitalize, str.title, str.upper])(
            " ".join(chance.sample(WORDS, chance.randint(2, 8)))
        )
        while font.getlength(line) > 0.62 * width + 0.2 * width * (not slide):
            line = line.rpartition(" ")[0]
        x = left if slide else (width - font.getlength(line)) / 2
        if kind == "boxed caption":
            right = x + font.getlength(line) + size / 3
            pen.rectangle((x - size / 3, y, right, y + step), (*behind, 190))
        stroke = max(1, round(size / 14)) * (kind == "outlined caption")
        pen.text((x, y), line, ink, font, stroke_width=stroke, stroke_fill=behind)
        words += line.lower().split()
    return page, words


def make_clip(people, stem, kind, shape, tuning):
    chance = random.Random(stem.name)
    material, fonts = (TUNING, TUNING_FONTS) if tuning else (HELD_OUT, HELD_OUT_FONTS)
    sizes, (width, height) = chance.sample(SIZES, len(SIZES)), shape
    pages = [draw_page(chance, kind, shape, share, fonts) for share in sizes]
    footage = frames_of(people, chance.choice(material.footage), (960, 540), 66, False)
    level = 225 if kind == "light slide" else 0
    paper = np.uint8([[[level + chance.randrange(30) for _ in "rgb"]] * 2 for _ in range(2)])

    def picture(seconds):
        index = round(seconds * RATE)
        pixels = cv2.resize(paper if "slide" in kind else footage[index % len(footage)], shape)
        if "slide" in kind:
            corner = pixels[-height // 5 :, -width // 5 :]
            corner[:] = cv2.resize(footage[index % len(footage)], corner.shape[1::-1])
        image, page = Image.fromarray(pixels), pages[index // PAGE_FRAMES][0]
        image.paste(page, mask=page)
        return np.asarray(image)

    suffix, codec, options = chance.choice(material.encodings)
    path, each = stem.with_suffix(f".{suffix}"), PAGE_FRAMES / RATE
    encode(path, picture, len(pages) * each, rate=RATE, codec=codec, options=options)
    truth = [(n * each, (n + 1) * each, sizes[n], words) for n, (_, words) in enumerate(pages)]
    stem.with_suffix(".json").write_text(json.dumps([path.name, truth]))


def reelguard():
    detector = LoadedDetector(SPEC, Settings(), Path(), lambda: None)
    policy = Policy(name="x", rules=[Rule(label="x", words=["glacier"], sources=["screen_text"])])

    def read(path):
        with path.open("rb") as file, open_video(file, Settings()) as video:
            (findings,) = examine(video, [detector], policy.scan_options).findings
        return [(item.start, item.end, item.text) for item in findings.items]

    return read


def rapidocr():
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR

    # With more threads it would also be charged for the time that they spin.
    one_thread = {"EngineConfig.onnxruntime.intra_op_num_threads": 1}
    engine = RapidOCR(params={"Global.log_level": "error"} | one_thread)

    def read(path):
        capture, lines = cv2.VideoCapture(str(path)), []
        rate = round(capture.get(cv2.CAP_PROP_FPS))
        for index in range(PEER_SECONDS * rate):
            if capture.grab() and index % rate == 0:
                texts = engine(capture.retrieve()[1]).txts or ()
                lines += [(index / rate, (index + 1) / rate, text) for text in texts]
        return lines

    return read


def words(read, people, folder, tuning):
    folder.mkdir(parents=True, exist_ok=True)
    tallies, unknown = defaultdict(list), 0
    for kind, shape in product(KINDS, SHAPES):
        stem = folder / f"{'tuning' if tuning else 'held out'} {kind} {shape[0]}x{shape[1]}"
        if not stem.with_suffix(".json").exists():
            make_clip(people, stem, kind, shape, tuning)
        name, truth = json.loads(stem.with_suffix(".json").read_text())
        lines = [
            (a, b, set(re.findall(r"\w+", text.lower()))) for a, b, text in read(folder / name)
        ]
        for start, end, share, drawn in truth:
            found = set().union(*(own for a, b, own in lines if a < end and b > start))
            pixels = "under 10 pixels" if share * shape[1] < 9.5 else "10 pixels or more"
            for group in ("all", kind, f"{shape[0]}x{shape[1]}", f"{share:.1%}", pixels):
                tallies[group] += [word in found for word in drawn]
        all_drawn = {word for *_, drawn in truth for word in drawn}
        unknown += len(set().union(*(own for *_, own in lines)) - all_drawn)
    heading("text", "words", "read")
    for group, found in sorted(tallies.items()):
        row(group, len(found), f"{np.mean(found):.1%}")
    print(f"\n{unknown} words were read that had not been drawn.")


def speed(read, videos, peer):
    heading("video", "seconds", "core-seconds", "lines")
    for path in videos:
        capture = cv2.VideoCapture(str(path))
        seconds = capture.get(cv2.CAP_PROP_FRAME_COUNT) / capture.get(cv2.CAP_PROP_FPS)
        started, lines = time.process_time(), read(path)
        # The peer reads only the start, and its time is scaled to the whole.
        taken = (time.process_time() - started) * max(1, peer * seconds / PEER_SECONDS)
        row(path.name, round(seconds), f"{taken:.1f}", len(lines))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("measure", choices=["words", "speed"])
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--peer", action="store_true")
    arguments = parser.parse_args()
    reader = rapidocr() if arguments.peer else reelguard()
    if arguments.measure == "words":
        words(reader, *arguments.paths, arguments.tuning)
    else:
        speed(reader, arguments.paths, arguments.peer)
