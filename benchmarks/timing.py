"""Times contenders in turn, so that a machine's moods fall on all of them alike."""

import statistics
import time
from pathlib import Path

from reelguard.catalogue import Catalogue
from reelguard.judging import judge
from reelguard.policy import load_policy
from worker.detectors.loading import load_detectors
from worker.examine import examine
from worker.media.video import Video


def reelguard_with(settings):
    """What `scan` and a worker do with a file, once their models are loaded."""
    detectors, policy = load_detectors(settings), load_policy("default", Catalogue.of(settings))

    def reelguard(path: Path):
        with path.open("rb") as file, Video(file, settings) as video:
            return judge(examine(video, detectors, policy.scrutiny), policy)

    return reelguard


def medians(contenders, runs):
    """Seconds for each, by name."""
    times = {name: [] for name in contenders}
    for _ in range(runs):
        for name, run in contenders.items():
            # ONNX Runtime's threads spin for a while after a run, which would slow the next one.
            time.sleep(0.2)
            started = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - started)
    return {name: statistics.median(each) for name, each in times.items()}


def heading(*cells):
    print(f"\n| {' | '.join(cells)} |\n{'| --- ' * len(cells)}|", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
