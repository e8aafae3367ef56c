"""Decodes a subtitle track to the text that a viewer would read, in playback time."""

import html
import re
from collections.abc import Iterator
from heapq import heappop, heappush
from typing import Any, cast

import av
from av.subtitles.codeccontext import SubtitleCodecContext
from av.subtitles.subtitle import AssSubtitle

from reelguard.evidence import Passage, Unreadable
from reelguard_worker.media.packets.bitstream import closed_captions
from reelguard_worker.media.packets.parser import MAX_REORDERING
from reelguard_worker.media.packets.track import CaptionTrack, Track

# Each packet is a cue's text. FFmpeg's decoders would drop some of it that other players show.
_TAGGED = ("subrip", "webvtt")
_KNOWN_TAGS = {"b", "i", "u", "s", "c", "v", "br", "font", "lang", "ruby", "rt", "span"}
_TAG = re.compile(r"< ?(/?) ?([a-zA-Z]++|\d[\d:.]*+(?=>))[^<>]*+>")
_OVERRIDE = re.compile(r"((?<!\\)\{[^}]*\}?)")
_DRAWING = re.compile(r"\s*+m[\s\d.+-][mnlbspc\s\d.+-]*+")
_RUBY = re.compile(r"<ruby\b.*?(?:</ruby>|$)", re.DOTALL)
_ANNOTATION = re.compile(r"<rt\b[^<>]*+>(.*?)(?:</rt>|</ruby>|$)", re.DOTALL)
_ERASE = b"\xfc\x94\x2c"
_ESCAPES = {r"\N": "\n", r"\n": "\n", r"\h": " ", r"\{": "{", r"\}": "}"}


class CaptionDecoder:
    def __init__(self, track: CaptionTrack) -> None:
        self._track = track
        self._failed: tuple[float, float] | None = None
        self._time = 0.0

    @property
    def unreadable(self) -> list[Unreadable]:
        """One span, from the first cue that could not be read to the last."""
        if self._failed is None:
            return []
        track, places = self._track, self._track.edits.place(*self._failed)
        drawn = track.context is not None and track.context.codec.bitmap_sub
        detail = "its captions are pictures" if drawn else "its captions can't be decoded"
        return [
            Unreadable(
                **place._asdict(),
                reason="undecodable",
                detail=detail,
                source="captions",
                track=track.number,
            )
            for place in places
        ]

    def decode(self, packet: "av.Packet[Any]") -> Iterator[Passage]:
        start = self._time if packet.pts is None else packet.pts * self._track.time_base
        self._time = end = start + max(0, packet.duration or 0) * self._track.time_base
        try:
            cues = list(self._cues(packet, start, end))
        except (av.FFmpegError, ValueError):
            first, last = self._failed or (start, end)
            self._failed, cues = (min(first, start), max(last, end)), []
        return (passage for cue in cues for passage in self._placed(*cue))

    def finish(self) -> Iterator[Passage]:
        """CEA-608 gives a caption only once it leaves the screen, so the last one is erased."""
        if self._track.codec != "eia_608":
            return iter(())
        return self.decode(_packet(_ERASE, round(self._time / self._track.time_base)))

    def _cues(
        self, packet: "av.Packet[Any]", start: float, end: float
    ) -> Iterator[tuple[float, float, str]]:
        codec, context = self._track.codec, self._track.context
        if codec in _TAGGED:
            yield start, end, _without_tags(bytes(packet).decode())
        elif codec == "ass":
            yield start, end, _without_overrides(bytes(packet).decode().split(",", 8)[-1], True)
        elif context is None or not context.codec.text_sub:
            raise ValueError
        elif cue := context.decode2(packet):
            if codec == "eia_608":
                start, end = min(start, max(0, cue.pts / av.time_base)), start
            yield start, end, "\n".join(map(_dialogue, cue))

    def _placed(self, start: float, end: float, text: str) -> Iterator[Passage]:
        track = self._track
        track.end = max(track.end, end)
        text = "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))
        for place in track.edits.place(start, max(start, end)) if text else ():
            yield Passage(**place._asdict(), text=text, source="captions", track=track.number)


class ClosedCaptionDecoder(CaptionDecoder):
    """Decodes the CEA-608 captions that a video track carries in its own packets."""

    def __init__(self, number: int, video: Track) -> None:
        context = av.CodecContext.create("cc_dec", "r")
        context.options = {"pkt_timebase": "1/1000"}
        decoder = cast(SubtitleCodecContext, context)
        super().__init__(CaptionTrack(number, "eia_608", decoder, 0.001, video.edits))
        self._clock, self._waiting = video.clock, list[tuple[float, bytes]]()

    def add(self, packet: "av.Packet[Any]") -> Iterator[Passage]:
        """Takes the packet that the video's clock has just read."""
        if data := closed_captions(memoryview(packet)):
            # The characters are in the order in which the frames are shown.
            heappush(self._waiting, (self._clock.current, data))
        return self._release(MAX_REORDERING)

    def finish(self) -> Iterator[Passage]:
        yield from self._release(0)
        self._time = self._clock.end
        yield from super().finish()

    def _release(self, keep: int) -> Iterator[Passage]:
        while len(self._waiting) > keep:
            time, data = heappop(self._waiting)
            yield from self.decode(_packet(data, round(time * 1000)))


def _packet(data: bytes, pts: int) -> "av.Packet[Any]":
    packet: av.Packet[Any] = av.Packet(data)
    packet.pts = pts
    return packet


def _dialogue(part: object) -> str:
    """FFmpeg decodes every text format to an ASS event, whose ninth field is the text."""
    event = part.ass.decode(errors="replace") if isinstance(part, AssSubtitle) else ""
    return _without_tags(event.split(",", 8)[-1])


def _without_tags(text: str) -> str:
    """Words in angle brackets are kept unless they are a tag, since some players show them."""
    hidden = _KNOWN_TAGS | {name.lower() for closing, name in _TAG.findall(text) if closing}

    def shown(tag: re.Match[str]) -> str:
        name = tag[2].lower()
        return "\n" if name == "br" else "" if name in hidden or name[0].isdigit() else tag[0]

    return html.unescape(_without_overrides(_TAG.sub(shown, _annotations_last(text)), False))


def _annotations_last(text: str) -> str:
    """Ruby annotations get a line of their own, so that they neither join nor split any word."""
    annotations = (each for ruby in _RUBY.findall(text) for each in _ANNOTATION.findall(ruby))
    base = _RUBY.sub(lambda ruby: _ANNOTATION.sub("", ruby[0]), text)
    return f"{base}\n{' '.join(annotations)}"


def _without_overrides(text: str, is_ass: bool) -> str:
    """Only ASS hides all that is in braces. Elsewhere, players hide just its commands."""
    shown, aside, drawing = list[str](), list[str](), False
    for number, part in enumerate(_OVERRIDE.split(text)):
        if number % 2 and part.endswith("}") and (is_ass or part[1] in "\\}"):
            for scale in re.findall(r"\\p(?!os|bo)(\d*)", part) if is_ass else ():
                drawing = bool(scale.strip("0"))
        elif not (drawing and _DRAWING.fullmatch(part)):
            # Players differ on where a drawing ends, so other text in one is kept, on its own line.
            words = re.sub(r"\\[Nnh{}]", lambda found: _ESCAPES[found[0]], part)
            (aside if drawing else shown).append(words)
    return "".join([*shown, "\n", *aside])
