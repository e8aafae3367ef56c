"""Reelguard and its peers on the same videos, with start-up left out on all sides."""

import statistics
import time
from functools import partial
from unittest.mock import patch

from benchmarks.floor import floor_of, regular_frames_only
from benchmarks.peers import ffmpeg_pipe, nudenet, opencv_loop
from benchmarks.timing import heading, medians, reelguard_with, row
from reelguard.chunks import TickView
from reelguard.settings import load_settings
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.media.video import open_video


def against_peers(videos, runs):
    settings, theirs, table = load_settings(), nudenet(), []
    ours, exact = reelguard_with(settings), reelguard_with(load_settings(precision="f32"))
    heading(
        *("video", "OpenCV loop", "ffmpeg pipe", "Reelguard", "against the faster peer"),
        *(
            "without bf16",
            "against regular frames alone",
            "against the floor",
            "core-seconds an hour",
        ),
    )
    for path in videos:
        # These also compile the network for this shape of picture.
        ours(path), exact(path)
        started, hours = time.process_time(), ours(path).media.duration / 3600
        cost = (time.process_time() - started) / hours
        contenders = {
            "loop": partial(opencv_loop, theirs, path),
            "pipe": partial(ffmpeg_pipe, theirs, path),
            "ours": partial(ours, path),
            "f32": partial(exact, path),
            "regular": regular_frames_only()(partial(ours, path)),
            "floor": floor_of(partial(ours, path), settings.threads),
        }
        took = medians(contenders, runs)
        peer = min(took["loop"], took["pipe"])
        ratios = [peer / took["ours"], peer / took["f32"]]
        ratios += [took["ours"] / took["regular"], took["ours"] / took["floor"]]
        table.append(ratios)
        seconds = (f"{took[name]:.2f} s" for name in ("loop", "pipe", "ours"))
        row(path.name, *seconds, *(f"{ratio:.2f}x" for ratio in ratios), f"{cost:.0f}")
    means = (f"{statistics.geometric_mean(column):.2f}x" for column in zip(*table, strict=True))
    row("geometric mean", "", "", "", *means, "")


def motion_vectors(videos, runs):
    """The same frames are decoded both times: only the export, and painting its maps, differ."""
    settings, needs = load_settings(), Needs(ticks=frozenset([TickView(224)]), motion=True)

    def decode(path):
        with path.open("rb") as file, open_video(file, settings) as video:
            return sum(t.vectors is not None for s in video.chunks(needs) for t in s.ticks)

    heading("video", "decoding", "with motion vectors", "more")
    for path in filter(decode, videos):
        without = patch("reelguard_worker.media.decoding.decoder.EXPORT_VECTORS", {})(
            partial(decode, path)
        )
        took = medians({"without": without, "with": partial(decode, path)}, runs)
        row(
            path.name,
            *(f"{x:.2f} s" for x in took.values()),
            f"{took['with'] / took['without'] - 1:.0%}",
        )
