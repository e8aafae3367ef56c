"""One-frame inserts in busy H.264 with B-frames, whose packets are no larger than the others."""

import cv2
import numpy as np

from reelguard_worker.media.packets.sizes import PacketSizes
from reelguard_worker.media.packets.track import CodedFrame
from tests.footage import HEIGHT, WIDTH, film, portrait, scene

INSERTS = (50, 111, 173, 232)


def picture(time):
    number = round(time * 30)
    if number in INSERTS:
        pixels = np.full((HEIGHT, WIDTH, 3), 190, np.uint8)
        pixels[46:226, 150:330] = portrait(180)
        return pixels
    grain = np.random.default_rng(number).normal(0, 6, (HEIGHT // 4, WIDTH // 4, 1))
    grain = cv2.resize(grain, (WIDTH, HEIGHT))[..., None]
    return np.clip(scene(time) + grain, 0, 255).astype(np.uint8)


def test_plain_frame_in_busy_footage_is_found(scan, tmp_path):
    options = {"b": "900k", "preset": "faster", "g": "60"}
    report = scan(film(tmp_path / "v.mp4", picture, 8, options=options))
    assert [round(segment.peak_at * 30) for segment in report.segments] == list(INSERTS)


def test_b_frame_stands_out_from_its_own_kind_though_reference_b_frames_are_as_large():
    sizes, marked = PacketSizes(WIDTH * HEIGHT), []
    sizes.mark(CodedFrame(None, 0, 0, 0, random_access=True, lead=1), 40_000)
    for run in [(9000, 5000, 2500, 2500)] * 8 + [(9000, 5000, 2500, 6000)]:
        for number, size in enumerate(run):
            sizes.mark(frame := CodedFrame(None, 0, 0, 0, lead=-1 if number else 1), size)
            marked.append(frame.large)
    assert marked[-16:] == [False] * 15 + [True]
