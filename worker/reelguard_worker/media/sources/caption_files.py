"""A WebVTT, SRT or ASS file as a source with one caption track."""

import json
import re
import warnings
from collections.abc import Iterator
from io import StringIO
from typing import BinaryIO

import av
from pysubs2 import SSAEvent, SSAFile
from pysubs2.formats.substation import SubstationFormat
from pysubs2.formats.webvtt import WebVTTFormat

from reelguard.errors import UnreadableError
from reelguard_worker.media.packets.edits import EditList
from reelguard_worker.media.packets.track import CaptionTrack, Loss, SoundTrack, Track
from reelguard_worker.media.sources.ranges import read_at, size_of
from reelguard_worker.media.sources.regions import Part
from reelguard_worker.media.sources.source import Packets

# Twelve hours of captions take about 2 MB and 70,000 lines.
MAX_BYTES, MAX_LINES = 16 * 2**20, 500_000
_TIME = r"(\d{1,4}:)?(\d\d?):(\d\d?)[.,](\d{1,3})"
_TIMING = re.compile(rf"{_TIME}\s*-->\s*{_TIME}(\s+\w+:\S+)*")
# A line that is meant as a cue's times, however it is typed.
_MEANT_AS_TIMING = re.compile(r"-?\d+:\d[\d:., ]*+[-\u2013\u2014=]+>|\d+:\d+(:\d+)?[.,]\d+\W+\d+:")


class _CueFormat(WebVTTFormat):
    """SRT and WebVTT alike. A time within a cue's text doesn't start another cue."""

    TIMESTAMP = re.compile(rf"(?:^|-->\s*){_TIME}")


class CaptionFile:
    """It is parsed only when its packets are read, so a policy with no use for it never fails."""

    pixels = late_sounds = late_captions = 0
    progress = held_until = 0.0
    still = cut_short = captions_in_video = False

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self.name = file, name
        self.tracks, self.sounds = list[Track](), list[SoundTrack]()
        self.captions = [CaptionTrack(0, name.replace("srt", "subrip"), None, 0.001, EditList())]

    def packets(self) -> Packets:
        lines = re.split(r"\r{0,2}\n|\r", self._text(), maxsplit=MAX_LINES)
        if len(lines) > MAX_LINES:
            message = f"The caption file has more lines than the limit of {MAX_LINES:,}."
            raise UnreadableError("too_much_text", message)
        lines, is_ass = [line.strip() for line in lines], self.name == "ass"
        cues = _ass_cues(lines) if is_ass else _timed_cues(lines, self.name == "webvtt")
        # Cues that start together keep the file's order, whenever they end.
        for cue in sorted(cues, key=lambda cue: cue.start):
            # As in Matroska, eight fields come before an ASS event's text.
            packet = av.Packet(f"{',' * 8 * is_ass}{cue.text} ".encode())
            packet.pts, packet.duration = max(0, cue.start), cue.end - max(0, cue.start)
            yield self.captions[0], packet

    def losses(self, track: Track) -> Iterator[Loss]:
        return iter(())

    def parts(self) -> Iterator[Part]:
        return iter(())

    def close(self) -> None:
        pass

    def _text(self) -> str:
        if size_of(self._file) > MAX_BYTES:
            message = f"The caption file is larger than the limit of {MAX_BYTES // 2**20} MiB."
            raise UnreadableError("too_much_text", message)
        data = read_at(self._file, 0, MAX_BYTES)
        try:
            return data.decode(json.detect_encoding(data))
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise _bad_line(line, "is not UTF-8 or UTF-16. Save the file as UTF-8") from None


def _timed_cues(lines: list[str], is_webvtt: bool) -> list[SSAEvent]:
    """Every line but a header, a comment or a cue's name is text, even outside any cue."""
    # pysubs2 takes the number that ends a cue for the next one's, so each cue is given one.
    kept, in_comment = ["0:00.000 --> 0:00.000", ""], False
    neighbours = zip(["", *lines], lines, [*lines[1:], ""], strict=False)
    for number, (before, line, after) in enumerate(neighbours, 1):
        if is_webvtt and line and not before:
            in_comment = bool(re.match(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)", line))
        is_name = (line.isdigit() or (is_webvtt and not before)) and _TIMING.fullmatch(after)
        if _TIMING.fullmatch(line):
            kept += ["", "0", line]
            in_comment = False
        elif _MEANT_AS_TIMING.match(line) or len(_CueFormat.TIMESTAMP.findall(line)) == 2:
            example = "00:01:02.500 --> 00:01:04.000"
            raise _bad_line(number, f"should hold only a cue's times, as in {example}")
        elif line and not (in_comment or is_name):
            kept.append(line)
    cues = SSAFile()
    _CueFormat.from_file(cues, StringIO("\n".join([*kept, "", "0"])), "srt", keep_html_tags=True)
    return cues.events


def _ass_cues(lines: list[str]) -> Iterator[SSAEvent]:
    """Each line is parsed alone, so that none is passed over and an error can name it."""
    cues = SSAFile()
    for number, line in enumerate(lines, 1):
        kind, _, fields = line.partition(":")
        kind = kind.strip().lower()
        if kind == "format" and "start" in fields.lower() and fields.count(",") != 9:
            raise _bad_line(number, "should list the ten usual fields of an event")
        if kind == "dialogue":
            try:
                with warnings.catch_warnings(action="ignore"):
                    SubstationFormat.from_file(cues, StringIO(f"Dialogue:{fields}"), "ass")
            except ValueError:
                raise _bad_line(number, "should have times such as 0:01:02.50") from None
            if fields.count(",") < 9:
                raise _bad_line(number, "should have ten fields, of which the text is the last")
            yield cues.events.pop()


def _bad_line(number: int, problem: str) -> UnreadableError:
    """It never quotes the line, since captions are personal data."""
    return UnreadableError("damaged_file", f"Line {number} of the caption file {problem}.")
