"""Measures how far skipping the loop filter moves NudeNet's scores, GOP by GOP.

Usage: python benchmarks/loop_filter.py VIDEO...
"""

import statistics
import sys
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

from reelguard.evidence import ScanOptions
from reelguard.policies.loading import load_policy
from reelguard.settings import load_settings
from reelguard_worker.detectors.loading import load_detectors
from reelguard_worker.examine import examine
from reelguard_worker.media.decoding.decoder import DecoderPool
from reelguard_worker.media.video import open_video

# Weaker detections come and go with any change of a pixel, and no built-in policy acts on them.
NOTABLE = 0.4


def best(seen, label):
    return max((d.score for d in seen.detections if d.label == label), default=0)


def main() -> None:
    settings = load_settings(precision="f32")
    detectors, usual = (
        load_detectors(settings, load_policy("default")),
        DecoderPool.can_skip_loop_filter,
    )

    def observations(path, rule):
        with patch.object(DecoderPool, "can_skip_loop_filter", rule), path.open("rb") as file:
            options = ScanOptions(thresholds={}, floor=0.01)
            with open_video(file, settings) as video:
                return examine(video, detectors, lambda labels: options).findings[0].items

    changes = defaultdict(list)
    for path in map(Path, sys.argv[1:]):
        exact = observations(path, lambda *_: False)
        for name, rule in (("as Reelguard skips it", usual), ("always skipped", lambda *_: True)):
            for before, after in zip(exact, observations(path, rule), strict=True):
                for label in {d.label for d in before.detections if d.score >= NOTABLE}:
                    changes[name].append(best(before, label) - best(after, label))
    print(
        "| loop filter | detections | mean loss | 99th percentile | worst |\n" + "| --- " * 5 + "|"
    )
    for name, losses in changes.items():
        figures = statistics.mean(losses), statistics.quantiles(losses, n=100)[-1], max(losses)
        print(f"| {name} | {len(losses)} | {' | '.join(f'{x:.3f}' for x in figures)} |")


if __name__ == "__main__":
    main()
