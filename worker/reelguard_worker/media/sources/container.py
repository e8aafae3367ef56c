"""The tracks and packets of a container that FFmpeg reads."""

import math
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from itertools import chain
from typing import Any, BinaryIO, cast

import av
from av.stream import Discard, Disposition, Stream
from av.subtitles.codeccontext import SubtitleCodecContext
from av.video.codeccontext import VideoCodecContext

from reelguard.settings import Settings
from reelguard_worker.media.packets.bitstream import closed_captions
from reelguard_worker.media.packets.clock import Clock
from reelguard_worker.media.packets.edits import UNEDITED, EditList
from reelguard_worker.media.packets.track import CaptionTrack, Loss, SoundTrack, Track
from reelguard_worker.media.sources import limits, opening
from reelguard_worker.media.sources.damage import DamageCheck, DemuxerError
from reelguard_worker.media.sources.endings import PacketRanges
from reelguard_worker.media.sources.formats import SIGNATURE, parse_image
from reelguard_worker.media.sources.ranges import byte_range, read_at, size_of
from reelguard_worker.media.sources.regions import ImageLayout, Part
from reelguard_worker.media.sources.source import Packets
from reelguard_worker.media.sources.structure.containers import container_parts
from reelguard_worker.media.sources.structure.matroska import attachment_position
from reelguard_worker.media.sources.structure.mp4 import Mp4Layout

# After this many errors in a row, the demuxer is not going to recover.
MAX_ERRORS = 100
# Packets without these signatures are trailing data, and not a damaged second picture.
_SIGNATURES = {"png_pipe": b"\x89PNG", "jpeg_pipe": b"\xff\xd8"}
_BRANDS = {"qt": "mov", "3g": "3gp", "av": "avif", "he": "heif", "ms": "heif"}
# FFmpeg's own decoders pass over the alpha layer, which Matroska carries beside each packet.
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
_ALPHA_ID = (1).to_bytes(8)


class _AlphaTrack(Track):
    @property
    def restartable(self) -> bool:
        """The alpha layer has keyframes of its own, so no packet is a place to start."""
        return False


class ContainerSource:
    def __init__(
        self, file: BinaryIO, settings: Settings, image: ImageLayout | None = None
    ) -> None:
        self._image = image
        self._ranges, self._inner = PacketRanges(), list[Part]()
        if image:
            limits.require_frames(image, settings)
        file, layout = (image.file, Mp4Layout()) if image else opening.inspect(file, settings)
        self._file, self._size = file, size_of(file)
        with av.logging.Capture() as logs:
            readable = byte_range(file, 0, layout.readable or None)
            self._container = container = opening.open_container(
                readable, settings, image.format if image else None
            )
        self._format = opening.format_of(container)
        self._layout = layout if self._format == "mov" else Mp4Layout()
        self.name = self._name()

        videos, audios = container.streams.video, container.streams.audio
        limits.require_tracks(len(videos), settings)
        for _, _, message in logs:
            limits.require_logged_pixels(message, settings)
        sizes = opening.video_sizes(container)
        limits.require_total_pixels(sizes, settings)
        self.pixels = sum(map(math.prod, (image and image.sizes) or sizes))
        self._origin = min(self._playback_starts([*videos, *audios]), default=0)
        self._tracks = {s.index: self._track(n, s) for n, s in enumerate(videos)}
        for stream in container.streams:
            # A chapter track is discarded by default, and can hold as much video as any other.
            stream.discard = Discard.none
        self._sounds = {
            s.index: SoundTrack(n, s.codec_context, self._clock(s, 0.02), self._edits(s))
            for n, s in sorted(
                enumerate(audios), key=lambda pair: not pair[1].disposition & Disposition.default
            )
        }
        subtitles = container.streams.subtitles
        self._captions = {s.index: self._caption_track(n, s) for n, s in enumerate(subtitles)}
        self.captions, self.captions_in_video = list(self._captions.values()), False
        self.tracks = [self._tracks[s.index] for s in sorted(videos, key=_preference)]
        self.sounds = list(self._sounds.values())
        # MP4's own errors are about metadata: its index shows what is missing.
        messages = self._own_errors(logs) if self._format != "mov" else []
        self._errors = [DemuxerError(message, None) for message in messages]
        found = self.tracks, self.sounds, self._errors, self._ranges
        self._damage = DamageCheck(file, self._format, container, self._layout, *found)

    @property
    def still(self) -> bool:
        picture = self._format.endswith("_pipe") or self._format in ("gif", "apng")
        return picture and self.tracks[0].clock.packets <= 1

    @property
    def progress(self) -> float:
        return min(1, self._ranges.end / self._size)

    @property
    def cut_short(self) -> bool:
        return self._damage.cut_short

    @property
    def late_sounds(self) -> int:
        late = self._format in opening.LATE_TRACKS
        return late and len(opening.listed_tracks(self._container, "Audio:")) - len(self.sounds)

    @property
    def late_captions(self) -> int:
        """FFmpeg takes WebVTT in an MP4 for a track of data."""
        if self._format not in opening.LATE_TRACKS and not self._container.streams.data:
            return 0
        listed = opening.listed_tracks(self._container, r"(Subtitle:|Data: none \(wvtt)")
        return len(listed) - len(self.captions)

    @property
    def held_until(self) -> float:
        return max(0, self._damage.held_until - self._origin) if self.tracks else 0

    def packets(self) -> Packets:
        owners: dict[int, Track | SoundTrack] = self._tracks | self._sounds
        signature = _SIGNATURES.get(self._format, b"")
        for packet in self._demux():
            if not self._ranges.total and packet.has_sidedata("encryption_info"):
                raise opening.encrypted()
            if not packet.size or (signature and not bytes(packet).startswith(signature)):
                continue
            index, size = packet.stream_index, packet.size
            owner = owners.get(index)
            searched = owner is None and len(self._inner) <= limits.MAX_EMBEDDED
            if searched and SIGNATURE.match(bytes(packet)):
                self._inner.append(Part(BytesIO(bytes(packet)), "the packets of a data track"))
            if self._format == "matroska" and packet.has_sidedata("matroska_block_additional"):
                addition = bytes(packet.get_sidedata("matroska_block_additional"))
                # An alpha layer that is not decoded is left over.
                if type(owner) is not Track or not addition.startswith(_ALPHA_ID):
                    size += len(addition)
            if isinstance(owner, _AlphaTrack):
                packet.is_keyframe = False
            if isinstance(owner, Track) and owner.cover:
                self._add_cover(packet)
            else:
                self._ranges.add(index, packet.pos, size, packet.is_corrupt)
            if isinstance(owner, Track) and not self.captions_in_video:
                # They come before the picture, and every policy pays for this search.
                self.captions_in_video = bool(closed_captions(memoryview(packet)[:512]))
            if track := owner or self._captions.get(index):
                yield track, packet

    def losses(self, track: Track) -> Iterator[Loss]:
        stream = next(s for s in self._container.streams.video if self._tracks[s.index] is track)
        yield from self._damage.in_track(track, stream)
        if track is self.tracks[0]:
            yield from self._damage.in_file(stream)

    def parts(self) -> Iterator[Part]:
        if self._image:
            return iter(self._image.parts)
        cut = self._ranges.last_is_short or any(each.is_cut for each in self._errors)
        parts = container_parts(self._file, self._format, self._ranges, cut)
        return chain(self._inner, parts)

    def close(self) -> None:
        self._container.close()

    def _add_cover(self, packet: "av.Packet[Any]") -> None:
        """A cover's track shows one frame, but the cover is a file that may hold more."""
        data = bytes(packet)
        layout = parse_image(BytesIO(data))
        if layout and len(layout.sizes) < 2:
            self._inner += [replace(p, name=f"{p.name} of the cover") for p in layout.parts]
        elif layout:
            self._inner.append(Part(BytesIO(data), "the frames of the cover"))
        position = packet.pos
        if position is None and self._format == "matroska":
            position = attachment_position(self._file, data)
        self._ranges.exclude(position, len(data))

    def _demux(self) -> Iterator["av.Packet[Any]"]:
        """Carry on past errors, noting where each was."""
        packets, errors = self._container.demux(), 0
        capture = av.logging.Capture()
        while errors < MAX_ERRORS:
            packet, messages = None, []
            with capture as logs:
                try:
                    packet, errors = next(packets), 0
                # PyAV raises IndexError at the end if a track began after the file was opened.
                except (StopIteration, IndexError):
                    errors = MAX_ERRORS
                except av.FFmpegError as error:
                    packets, errors = self._container.demux(), errors + 1
                    messages = [str(error.strerror)] if errors == 1 else []
            if logs or messages:
                for message in (self._own_errors(logs) or messages)[:1]:
                    self._errors.append(DemuxerError(message, self._time))
                logs.clear()
            if packet is not None:
                yield packet

    @property
    def _time(self) -> float:
        return self.tracks[0].clock.end if self.tracks else 0

    def _own_errors(self, logs: list[tuple[int, str, str]]) -> list[str]:
        return [message.strip() for _, name, message in logs if name == self._container.format.name]

    def _track(self, number: int, stream: av.VideoStream) -> Track:
        context, aspect = stream.codec_context, stream.sample_aspect_ratio
        clock = self._clock(stream, 1 / min(max(float(stream.guessed_rate or 25), 1), 120))
        cover = bool(stream.disposition & Disposition.attached_pic)
        edits = EditList([]) if cover else self._edits(stream)
        if context is None:
            codec = opening.listed_video_codecs(self._container)[number]
            return Track(number, codec, None, clock, edits, cover=cover)
        override = float(aspect) if aspect and aspect != context.sample_aspect_ratio else None
        codec = context.codec.canonical_name
        if codec in _ALPHA_DECODERS and stream.metadata.get("alpha_mode", "0") != "0":
            return _AlphaTrack(number, codec, _alpha_decoder(context), clock, edits, override)
        return Track(number, codec, context, clock, edits, override, cover)

    def _caption_track(self, number: int, stream: Stream) -> CaptionTrack:
        context = cast(SubtitleCodecContext | None, stream.codec_context)
        codec = context.codec.canonical_name if context else "none"
        time_base = float(stream.time_base or 1)
        return CaptionTrack(number, codec, context, time_base, self._edits(stream))

    def _clock(self, stream: Stream, step: float) -> Clock:
        time_base = float(stream.time_base or 1)
        may_jump = self._format in opening.BROADCAST
        return Clock(time_base, step, (stream.start_time or 0) * time_base, may_jump)

    def _edits(self, stream: Stream) -> EditList:
        return EditList(self._layout.edits.get(stream.id, UNEDITED), self._origin)

    def _playback_starts(self, streams: list[Stream]) -> Iterator[float]:
        for stream in streams:
            if stream.start_time is not None and not stream.disposition & Disposition.attached_pic:
                edit = self._layout.edits.get(stream.id, UNEDITED)[0]
                start = stream.start_time * float(stream.time_base or 1)
                # FFmpeg's start is the first keyframe's, and other frames may be shown before it.
                exact = stream.id in self._layout.edits and not self._layout.fragmented
                yield (edit.start if exact else max(start, edit.start)) + edit.shift

    def _name(self) -> str:
        if self._format == "mov":
            brand = self._container.metadata.get("major_brand", "qt")
            return _BRANDS.get(brand[:2], "mp4") if brand != "avc1" else "mp4"
        if self._format == "matroska":
            return "webm" if b"webm" in read_at(self._file, 0, 64) else "matroska"
        return self._format.removesuffix("_pipe")


def _alpha_decoder(original: VideoCodecContext) -> VideoCodecContext:
    name = _ALPHA_DECODERS[original.codec.canonical_name]
    context = cast(VideoCodecContext, av.CodecContext.create(name, "r"))
    for field in ("width", "height", "sample_aspect_ratio", "color_trc"):
        if (value := getattr(original, field)) is not None:
            setattr(context, field, value)
    return context


def _preference(stream: av.VideoStream) -> tuple[bool, ...]:
    empty = stream.codec_context is not None and stream.codec_context.pix_fmt is None
    cover = bool(stream.disposition & Disposition.attached_pic)
    return cover, empty, stream.frames == 1, not stream.disposition & Disposition.default
