"""Times Reelguard and its peers on the same videos, in turn, with start-up left out on all sides.

Usage: python -m benchmarks.speed [--runs 3] VIDEO...    The second peer needs ffmpeg on PATH.
"""

import argparse
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from reelguard.catalogue import Catalogue
from reelguard.judging import judge
from reelguard.policy import load_policy
from reelguard.settings import Settings, load_settings
from worker.detectors.loading import load_detectors
from worker.examine import examine
from worker.media.video import Video


def opencv_loop(detector: Any, path: Path) -> None:
    capture = cv2.VideoCapture(str(path))
    step, index = max(1, round(capture.get(cv2.CAP_PROP_FPS))), 0
    while capture.grab():
        if index % step == 0:
            detector.detect(capture.retrieve()[1])
        index += 1


def ffmpeg_pipe(detector: Any, path: Path) -> None:
    # PPM frames carry their own size, which saves this peer a probe.
    command = ["ffmpeg", "-nostdin", "-v", "error", "-i", str(path), "-an"]
    command += ["-vf", "fps=1,scale=320:-2", "-pix_fmt", "rgb24", "-f", "image2pipe", "-c:v", "ppm"]
    with subprocess.Popen([*command, "-"], stdout=subprocess.PIPE) as ffmpeg:
        pipe = ffmpeg.stdout
        while pipe.readline():
            width, height = map(int, pipe.readline().split())
            pipe.readline()
            pixels = np.frombuffer(pipe.read(width * height * 3), np.uint8)
            detector.detect(pixels.reshape(height, width, 3))


def reelguard_with(settings: Settings) -> Callable[[Path], object]:
    detectors, policy = load_detectors(settings), load_policy("default", Catalogue.of(settings))

    def reelguard(path: Path) -> object:
        with path.open("rb") as file, Video(file, settings) as video:
            return judge(examine(video, detectors, policy.scrutiny), policy)

    return reelguard


def seconds(run: Callable[[Path], object], path: Path) -> float:
    # ONNX Runtime's threads spin for a while after a run, which would slow the next contender.
    time.sleep(0.2)
    started = time.perf_counter()
    run(path)
    return time.perf_counter() - started


def compare(runners: dict[str, Callable[[Path], object]], videos: list[Path], runs: int) -> None:
    """The last runner is Reelguard."""
    ratios, columns = [], len(runners) + 2
    print(f"| video | {' | '.join(runners)} | against the faster peer |\n{'| --- ' * columns}|")
    for path in videos:
        rounds = [[seconds(run, path) for run in runners.values()] for _ in range(runs)]
        *peers, ours = medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
        ratios.append(min(peers) / ours)
        cells = " | ".join(f"{median:.2f} s" for median in medians)
        print(f"| {path.name} | {cells} | {ratios[-1]:.1f}x |", flush=True)
    print(f"| geometric mean {'| ' * (columns - 1)}{statistics.geometric_mean(ratios):.2f}x |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()

    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from nudenet import NudeDetector

    theirs = NudeDetector()
    runners = {
        "OpenCV loop": partial(opencv_loop, theirs),
        "ffmpeg pipe": partial(ffmpeg_pipe, theirs),
        "Reelguard": reelguard_with(load_settings()),
    }
    compare(runners, arguments.videos, arguments.runs)


if __name__ == "__main__":
    main()
