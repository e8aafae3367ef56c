"""A first look at a container, with nothing decoded, to refuse early what is past a limit."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, pairwise
from typing import BinaryIO

import av
from av.container import InputContainer

from reelguard.errors import UnreadableError
from reelguard.settings import Settings
from reelguard_worker.media.packets.clock import LEAP, Clock
from reelguard_worker.media.packets.edits import UNEDITED
from reelguard_worker.media.sources.damage import BROADCAST
from reelguard_worker.media.sources.endings import MAX_PADDING, TAIL, unpadded_size
from reelguard_worker.media.sources.limits import (
    require_duration,
    require_samples,
    require_total_pixels,
    require_tracks,
)
from reelguard_worker.media.sources.opening import open_container
from reelguard_worker.media.sources.structure.matroska import is_encrypted
from reelguard_worker.media.sources.structure.mp4 import Layout, read_layout
from reelguard_worker.media.sources.structure.ranges import (
    read_at,
    size_of,
    size_without_zeros,
    window,
)
from reelguard_worker.media.sources.structure.streams import ASF_HEADER

# Streams with no timestamps, whose length shows only in the number of their frames.
RAW = ("h264", "hevc", "vvc", "m4v", "mpegvideo", "obu", "av1")
# Places at which a broadcast stream's clock is read. If it restarts or leaps, every packet is.
PROBES = 128
_ASF_ENCRYPTION = (bytes.fromhex("fbb3112223bdd211"), bytes.fromhex("14e68a292226174c"))


def inspect(file: BinaryIO, settings: Settings) -> tuple[BinaryIO, Layout]:
    """Returns the file without the zeros that pad it, and its boxes."""
    layout, head = read_layout(file), read_at(file, 0, TAIL)
    padding = size_of(file) - layout.end
    # More zeros than these may stand for fragments that are missing.
    most = min(MAX_PADDING, layout.end / 2) if layout.fragmented else padding
    if layout.movies and 0 < padding <= most and size_without_zeros(file) <= layout.end:
        layout = read_layout(file := window(file, 0, layout.end))
    locked_asf = head.startswith(ASF_HEADER) and any(key in head for key in _ASF_ENCRYPTION)
    if layout.encrypted or locked_asf or (head.startswith(b"\x1aE\xdf\xa3") and is_encrypted(file)):
        raise encrypted()
    require_samples(layout.samples, size_of(file))
    readable = window(file, 0, layout.readable)
    with av.logging.Capture(), open_container(readable, settings, decoding=False) as container:
        name, videos = container.format.name.split(",")[0], container.streams.video
        require_tracks(len(videos), settings)
        require_total_pixels(video_sizes(container), settings)
        if videos:
            with suppress(av.FFmpegError, IndexError):
                require_duration(_least_duration(container, readable, layout, settings), settings)
        if name == "mov":
            return file, layout
        seconds = (container.duration or 0) / av.time_base
        size = unpadded_size(file, name, {stream.id for stream in videos}, seconds)
    return window(file, 0, size), Layout()


def encrypted() -> UnreadableError:
    return UnreadableError("encrypted", "The video is encrypted (DRM).")


def video_sizes(container: InputContainer) -> list[tuple[int, int]]:
    contexts = (stream.codec_context for stream in container.streams.video)
    return [(context.width, context.height) for context in contexts if context is not None]


def _least_duration(
    container: InputContainer, file: BinaryIO, layout: Layout, settings: Settings
) -> float:
    """From packets, since headers lie. 0 where there is no reason to look."""
    name, limit = container.format.name.split(",")[0], settings.max_duration_seconds
    stream, claimed = container.streams.video[0], (container.duration or 0) / av.time_base
    if name in BROADCAST:
        steps = [b - a for a, b in pairwise(_probed_times(container, size_of(file)))]
        if all(0 <= step < LEAP for step in steps):
            return sum(steps)
        container.seek(0, unsupported_byte_offset=True)
    if name in (*BROADCAST, *RAW):
        clock = Clock(float(stream.time_base or 1), 0, 0, may_jump=True)
        for frame in container.demux(stream):
            if frame.size and clock.read(frame)[1] - clock.start > limit + 1:
                break
        return max(0, clock.end - clock.start)
    plausible = 0 < claimed <= limit
    if plausible and name != "mov":
        return 0
    start, latest = (container.start_time or 0) / av.time_base, 0.0
    # A file that can't be sought in is read up to there instead.
    with suppress(av.FFmpegError):
        container.seek(round((start + limit + 2) * av.time_base), any_frame=plausible)
    for packet in islice(container.demux(), 1 if plausible else None):
        if (stamp := packet.pts or packet.dts) is not None:
            shift = layout.edits.get(packet.stream.id, UNEDITED)[0].shift
            latest = max(latest, float(stamp * packet.time_base) + min(0, shift) - start)
        if latest > limit + 1:
            break
    return latest


def _probed_times(container: InputContainer, size: int) -> Iterator[float]:
    stream = container.streams.video[0]
    for number in range(PROBES):
        container.seek(size * number // PROBES, unsupported_byte_offset=True)
        packets = (p for p in islice(container.demux(), 256) if p.stream_index == stream.index)
        stamp = next((packet.dts for packet in packets if packet.dts is not None), None)
        if stamp is not None:
            yield float(stamp * (stream.time_base or 0))
