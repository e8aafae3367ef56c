"""Two lower bounds on Reelguard's time: scoring only the regular frames, and only decoding them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue
from unittest.mock import patch

import av
from av.codec.context import Flags

from reelguard.evidence import ScanOptions
from reelguard.values import WHOLE_PICTURE
from reelguard_worker.media.decoding.decoder import Decoder, copy_context


@contextmanager
def regular_frames_only():
    """Only the regular frames: no extra frames, windows, undone disguises or rechecks."""
    changes = {
        "reelguard_worker.media.sampling.planning._around_large_packets": lambda frames: (),
        "reelguard_worker.media.decoding.shots.ShotDetector.add_extra_frames": lambda _, each: each,
        "reelguard_worker.detectors.frames.scoring.find_windows": lambda *_: [],
        "reelguard_worker.detectors.frames.scoring.find_tiles": lambda *_: [],
        "reelguard_worker.detectors.frames.scoring.find_rectangles": lambda pixels: [],
        "reelguard_worker.detectors.frames.disguises.signs_in": lambda pixels: [],
        "reelguard_worker.detectors.frames.scoring.without_bars": lambda pixels: WHOLE_PICTURE,
    }
    with ExitStack() as stack:
        for target, change in changes.items():
            stack.enter_context(patch(target, change))
        stack.enter_context(patch.object(ScanOptions, "needs_recheck", lambda *_: False))
        yield


def floor_of(run, threads):
    """A function that only decodes what `run` needs for its regular frames, from memory."""
    feeds, feed, begin = [], Decoder.feed, Decoder.__init__
    options = {}

    def noting_options(decoder, context, settings, given, *rest):
        begin(decoder, context, settings, given, *rest)
        options[decoder] = copy_context(context), given

    def noting(decoder, coded_frames, wanted=None):
        if wanted is not None:
            feeds.append((*options[decoder], [(f.packet, f in wanted) for f in coded_frames]))
        return feed(decoder, coded_frames, wanted)

    with regular_frames_only(), patch.multiple(Decoder, feed=noting, __init__=noting_options):
        run()
    return lambda: _decode(feeds, threads)


def _decode(feeds, threads):
    idle = {repr(options): SimpleQueue() for _, options, _ in feeds}

    def decode(template, options, packets):
        if idle[repr(options)].empty():
            context = copy_context(template)
            context.thread_count, context.options = 1, dict(options)
            context.flags |= Flags.output_corrupt
        else:
            context = idle[repr(options)].get()
        for packet, wanted in [*packets, (None, True)]:
            context.skip_frame = "DEFAULT" if wanted else "NONREF"
            with suppress(av.FFmpegError):
                context.decode(packet)
        context.flush_buffers()
        idle[repr(options)].put(context)

    with ThreadPoolExecutor(threads) as pool:
        for future in [pool.submit(decode, *feed) for feed in feeds]:
            future.result()
