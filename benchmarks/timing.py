"""Times each implementation in turn, so that changes in the machine's load affect all alike."""

import statistics
import time
from pathlib import Path

from reelguard.judging import judge
from reelguard.models.schemas import catalogue_of_folders
from reelguard.policies.loading import load_policy
from reelguard_worker.detectors.loading import load_detectors
from reelguard_worker.examine import examine
from reelguard_worker.media.video import open_video


def reelguard_with(settings):
    """What `scan` and a worker do with a file, once their models are loaded."""
    policy = load_policy("default", catalogue_of_folders(settings))
    detectors = load_detectors(settings, policy)

    def reelguard(path: Path):
        with path.open("rb") as file, open_video(file, settings) as video:
            return judge(examine(video, detectors, policy.scan_options), policy)

    return reelguard


def medians(candidates, runs):
    """Seconds for each, by name."""
    times = {name: [] for name in candidates}
    for _ in range(runs):
        for name, run in candidates.items():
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
