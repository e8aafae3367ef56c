"""Times Reelguard and its peers in one run, and prints the tables of docs/speed.md.

It needs ffmpeg on PATH, and for the part `api` the servers that the tests use.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import interfaces, pages, speed

PARTS = {
    "peers": lambda videos, runs, work: speed.against_peers(videos, runs),
    "vectors": lambda videos, runs, work: speed.motion_vectors(videos, runs),
    "api": interfaces.through_the_api,
    "batch": interfaces.batch,
    "start-up": interfaces.start_up,
    "memory": interfaces.memory,
    "learning": interfaces.learning,
    "dashboard": pages.dashboard,
}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path, help="files or folders")
    parser.add_argument(
        "--only", action="append", choices=[*PARTS, "three-stream"], help="repeatable"
    )
    parser.add_argument("--bundle", type=Path, help="a three-stream bundle, to time that too")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    videos = [
        v.resolve() for p in arguments.videos for v in (sorted(p.iterdir()) if p.is_dir() else [p])
    ]

    for name in (name for name in arguments.only or PARTS if name in PARTS):
        with TemporaryDirectory(prefix="reelguard-benchmark-") as work:
            PARTS[name](videos, arguments.runs, Path(work))
    if arguments.bundle:
        # Last, since torch would stay in memory beside the other parts.
        from benchmarks.three_stream import against_plain

        against_plain(arguments.bundle, videos, arguments.runs)


if __name__ == "__main__":
    main()
